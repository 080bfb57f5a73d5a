"use strict";
const main = document.querySelector("main");
const walk = JSON.parse(main.dataset.walk);
const [back, play, next, slider, predict] =
  ["back", "play", "next", "slider", "predict"].map((id) => document.getElementById(id));
const figure = main.querySelector("figure");
const svg = figure.querySelector("svg");
const sections = [...main.querySelectorAll("section")];
const slots = [...svg.querySelectorAll("[data-slot]")];
const last = sections.length - 1;
const halo = document.createElementNS(svg.namespaceURI, "rect");
let at = 0;
let timer = null;

// Shrink the picture to fit, but never below what can be read: then it scrolls.
function fit() {
  const { width, height } = svg.viewBox.baseVal;
  const room = parseFloat(getComputedStyle(figure).maxHeight) - 4;
  const scale = Math.max(0.95, Math.min(figure.clientWidth / width, room / height, 2.4));
  svg.style.width = `${Math.floor(width * scale)}px`;
}

function paint(upTo) {
  const shown = Object.assign({}, ...walk.steps.slice(0, upTo + 1).map((step) => step.slots));
  for (const slot of slots) {
    const [text, state] = shown[slot.dataset.slot] ?? ["?", "unknown"];
    const fresh = upTo === at && slot.dataset.slot in walk.steps[at].slots;
    slot.querySelector("text").textContent = text;
    slot.setAttribute("class", fresh ? `${state} fresh` : state);
  }
}

function mark(box) {
  halo.remove();
  const node = svg.querySelector(`.n${box}`);
  if (!node) return;
  const { x, y, width, height } = node.getBBox();
  const frame = { class: "halo", x: x - 3, y: y - 3, width: width + 6, height: height + 6, rx: 4 };
  for (const [name, value] of Object.entries(frame)) halo.setAttribute(name, value);
  node.parentNode.append(halo);
  const [inner, outer] = [halo, figure].map((element) => element.getBoundingClientRect());
  const beyond = (low, high) => Math.min(0, inner[low] - outer[low]) || Math.max(0, inner[high] - outer[high]);
  figure.scrollBy(beyond("left", "right"), beyond("top", "bottom"));
}

function show(step, ask = false) {
  at = Math.max(0, Math.min(last, step));
  const asking = ask && predict.checked && sections[at].querySelector("form") !== null;
  sections.forEach((section, i) => {
    section.classList.toggle("current", i === at);
    section.classList.toggle("asking", i === at && asking);
  });
  slider.value = at;
  back.disabled = at === 0;
  next.disabled = at === last;
  paint(asking ? at - 1 : at);
  mark(walk.steps[at].box);
  if (asking) sections[at].querySelector("input").focus({ preventScroll: true });
  if (asking || at === last) pause();
}

function forward() {
  if (sections[at].classList.contains("asking")) reveal();
  else show(at + 1, true);
}

function reveal() {
  for (const input of sections[at].querySelectorAll("form input")) {
    const [top, bottom = 1] = input.value.replace("−", "-").split("/").map(Number);
    const answer = Number(input.dataset.answer);
    const typed = input.value.trim() !== "";
    const right = typed && Math.abs(top / bottom - answer) <= walk.close * Math.abs(answer) + 1e-12;
    const output = input.nextElementSibling;
    output.className = right ? "right" : typed ? "wrong" : "";
    output.textContent = `${right ? "Yes:" : typed ? "Not quite: it is" : "It is"} ${input.dataset.shown}`;
  }
  show(at);
  next.focus({ preventScroll: true });
}

function pause() {
  clearInterval(timer);
  timer = null;
  play.textContent = "Play";
}

const byHand = (move) => (event) => { pause(); move(event); };
back.onclick = byHand(() => show(at - 1));
next.onclick = byHand(forward);
slider.oninput = byHand(() => show(Number(slider.value)));
predict.onchange = () => { main.classList.toggle("predicting", predict.checked); show(at); };
main.onsubmit = (event) => { event.preventDefault(); reveal(); };
play.onclick = () => {
  if (timer) return pause();
  if (at === last) show(0);
  play.textContent = "Pause";
  timer = setInterval(forward, 1500);
  forward();
};
svg.onclick = byHand(({ target }) => {
  const slot = target.closest("[data-slot]");
  const node = target.closest(".node");
  const box = node?.getAttribute("class").match(/\bn(\d+)/);
  const first = slot ?? (box ? null : node?.querySelector("[data-slot]"));
  if (first) show(walk.slots[first.dataset.slot]);
  else if (box) show(walk.boxes[box[1]]);
});
document.onkeydown = (event) => {
  const moves = { ArrowRight: forward, ArrowLeft: () => show(at - 1), Home: () => show(0), End: () => show(last) };
  if (!(event.key in moves) || event.altKey || event.metaKey || event.target.matches("form input")) return;
  event.preventDefault();
  byHand(moves[event.key])();
};
window.onresize = fit;
window.onbeforeprint = () => paint(last);
window.onafterprint = () => show(at);
document.body.classList.toggle("framed", window.self !== window.top);
fit();
show(0);
