// The picture above the steps: its numbers, the box and edges of the step, and boxes that open.
const figure = document.querySelector("figure");
const svgs = [...figure.querySelectorAll("svg")];
const numberIn = (element, letter) => element?.getAttribute("class").match(`\\b${letter}(\\d+)`)?.[1];
const latest = (changes, upTo) => changes.findLast(([step]) => step <= upTo);
let drawn = 0; // which picture

function addTo(parent, tag, attributes) {
  const element = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// Shrink the picture to fit, but never below what can be read: then it scrolls.
function fitPicture() {
  const { width, height } = svgs[drawn].viewBox.baseVal;
  const scale = Math.max(0.9, Math.min(figure.clientWidth / width, (figure.offsetHeight - 4) / height, 2.4));
  svgs[drawn].style.width = `${Math.floor(width * scale)}px`;
}

// `known` is the last step whose numbers may be seen.
function showPicture(which, at, known) {
  drawn = which;
  svgs.forEach((svg, i) => svg.classList.toggle("drawn", i === drawn));
  const [svg, picture] = [svgs[drawn], walk.pictures[drawn]];
  fitPicture();
  svg.querySelectorAll(".halo, .weight").forEach((mark) => mark.remove());
  for (const slot of svg.querySelectorAll("[data-slot]")) {
    const [step, text, state] = latest(picture.slots[slot.dataset.slot], known) ?? [-1, "?", "unknown"];
    slot.querySelector("text").textContent = text;
    slot.setAttribute("class", step === at && at > 0 ? `${state} fresh` : state);
  }
  for (const edge of svg.querySelectorAll(".edge")) {
    const isLit = picture.edges[numberIn(edge, "e")]?.includes(at) ?? false;
    edge.classList.toggle("lit", isLit);
    if (isLit && numberIn(edge, "e") in picture.weights) nameWeight(edge, picture, known);
  }
  markBox(svg.querySelector(`.n${picture.boxes.findIndex((steps) => steps.includes(at))}`));
  showTrail(picture.trail, (other) => showPicture(other, at, known));
}

function nameWeight(edge, picture, known) {
  const [name, changes] = picture.weights[numberIn(edge, "e")];
  const grad = latest(changes, known);
  const { x, y } = edge.querySelector("path").getPointAtLength(0);
  const label = addTo(edge.parentNode, "text", { class: "weight", x: x + 4, y: y + 3 });
  label.textContent = grad ? `${name}, grad ${grad[1]}` : name;
}

function markBox(node) {
  if (!node) return;
  const { x, y, width, height } = node.getBBox();
  const frame = { class: "halo", x: x - 3, y: y - 3, width: width + 6, height: height + 6, rx: 4 };
  const [inner, outer] = [addTo(node.parentNode, "rect", frame), figure].map((e) => e.getBoundingClientRect());
  const off = (low, high) => (inner[low] + inner[high] - outer[low] - outer[high]) / 2;
  const beyond = (low, high) => (inner[low] < outer[low] || inner[high] > outer[high] ? off(low, high) : 0);
  figure.scrollBy(beyond("left", "right"), beyond("top", "bottom"));
}

function showTrail(trail, open) {
  const buttons = trail.map(([name, picture]) =>
    Object.assign(document.createElement("button"), { textContent: name, onclick: () => open(picture) }));
  document.getElementById("trail").replaceChildren(...(trail.length > 1 ? buttons : []));
  document.getElementById("opening").hidden = walk.pictures[drawn].opens.every((inside) => inside === null);
}

// What a click in the picture asks for: another picture, or a step.
function clicked(target) {
  const [picture, node] = [walk.pictures[drawn], target.closest(".node")];
  const box = numberIn(node, "n");
  const slot = target.closest("[data-slot]") ?? (box ? null : node?.querySelector("[data-slot]"));
  if (slot) return { step: picture.slotSteps[slot.dataset.slot] };
  if (!box) return {};
  const title = node.querySelector("text");
  const isTitle = target === title || target === title.previousElementSibling;
  return isTitle && picture.opens[box] !== null ? { picture: picture.opens[box] } : { step: picture.boxSteps[box] };
}
