// Moving between the steps. The address holds the step, so a link or a reload comes back to it.
const main = document.querySelector("main");
const [back, play, next, slider, predict, panel] =
  ["back", "play", "next", "slider", "predict", "steps"].map((id) => document.getElementById(id));
const sections = [...panel.children];
const last = sections.length - 1;
const isFramed = window.self !== window.top;
let at = 0;
let seen = 0; // in predict mode, no step after this one has been shown
let timer = null;

const isOpen = (step) => predict.checked && step > seen && sections[step].querySelector("form input:not([readonly])");
const known = () => (isOpen(at) ? at - 1 : at);

function show(step, remember = "replaceState") {
  const barrier = sections.findIndex((_, i) => isOpen(i));
  const before = at;
  at = Math.max(0, Math.min(barrier < 0 ? last : barrier, step));
  sections.forEach((section, i) => {
    section.classList.toggle("current", i === at);
    section.classList.toggle("asking", i === barrier);
    section.classList.toggle("asked", predict.checked && i > seen);
  });
  slider.value = at;
  back.disabled = at === 0;
  next.disabled = at === last;
  prepareCells(sections[at]);
  share();
  showPicture(walk.steps[at], at, known());
  bringIntoView(sections[at]);
  if (at === barrier) isOpen(at).focus();
  if (at === barrier || at === last) pause();
  const address = `#step=${at}${predict.checked ? "&predict" : ""}`;
  if (!isFramed) history[at === before ? "replaceState" : remember](null, "", address);
}

// After the setup the picture keeps one height, and matrices need most of the rest.
function share() {
  if (isFramed) return;
  const room = figure.offsetHeight + panel.offsetHeight;
  const { width, height } = svgs[0].viewBox.baseVal;
  const whole = height * Math.max(0.95, Math.min(figure.clientWidth / width, 2.4)) + 4;
  const part = !panel.querySelector(".grid") ? 0.46 : at > 0 ? 0.25 : 0.55;
  figure.style.height = `${Math.min(whole, part * room)}px`;
}

function bringIntoView(section) {
  panel.scrollTop = 0;
  const result = section.querySelector(":scope:not(.asking) > .body > .beside [data-working]");
  if (!result) return;
  const [card, frame] = [result.parentNode, panel].map((element) => element.getBoundingClientRect());
  if (result.getBoundingClientRect().bottom > frame.bottom) {
    const heading = section.querySelector("h2").offsetHeight;
    panel.scrollTop = Math.min(card.bottom - frame.bottom, card.top - frame.top - heading);
  }
  const example = result.nextElementSibling.dataset.cell;
  if (!section.querySelector(".pointed")) pointAt(result, Number(example));
}

function check() {
  const open = markAnswers(sections[at], walk.asks[at]);
  if (open) {
    open.focus();
    open.select();
  } else {
    show(at);
    next.focus({ preventScroll: true });
  }
}

function forward(remember) {
  const open = isOpen(at);
  if (!open) return show(at + 1, remember);
  if (!open.value) settle(open, "wrong", "Answer this first, or press Show me.");
  check();
}

function pause() {
  clearInterval(timer);
  timer = null;
  play.textContent = "Play";
}

function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const step = asked.has("step") ? Math.trunc(Number(asked.get("step"))) || 0 : walk.start;
  if (asked.has("predict") !== predict.checked) seen = step - 1;
  predict.checked = asked.has("predict");
  show(step);
}

const byHand = (move) => (event) => { pause(); move(event); };
back.onclick = byHand(() => show(at - 1, "pushState"));
next.onclick = byHand(() => forward("pushState"));
slider.oninput = byHand(() => show(Number(slider.value)));
predict.onchange = () => { seen = at; show(at); };
main.onsubmit = (event) => { event.preventDefault(); check(); };
panel.onclick = ({ target }) => {
  if (!target.matches(".tell")) return;
  tellAnswers(sections[at], walk.asks[at]);
  check();
};
panel.addEventListener("toggle", ({ target }) => target.scrollIntoView({ block: "nearest" }), true);
play.onclick = () => {
  if (timer) return pause();
  if (at === last) show(0);
  play.textContent = "Pause";
  timer = setInterval(() => forward(), 1500);
  forward();
};
figure.onclick = byHand(({ target }) => {
  const { picture, step } = clicked(target);
  if (picture !== undefined) showPicture(picture, at, known());
  if (step !== undefined) show(step, "pushState");
});
document.onkeydown = (event) => {
  const steps = { ArrowLeft: at - 1, Home: 0, End: last, ArrowRight: at + 1 };
  if (!(event.key in steps) || event.altKey || event.metaKey || event.target.matches("form input")) return;
  event.preventDefault();
  pause();
  show(steps[event.key], "pushState");
};
window.onpopstate = followAddress;
window.onresize = () => { share(); showPicture(drawn, at, known()); };
window.onbeforeprint = () => { sections.forEach(prepareCells); showPicture(0, -1, last); };
window.onafterprint = () => show(at);
document.body.classList.toggle("framed", isFramed);
followAddress();
