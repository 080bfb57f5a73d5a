// Pointing at a cell shows its arithmetic, and lights the cells that made it.
// The holes of a template are explained in maths/cells.py.
const HOLE = /\0(\d+)\0/g;
const cellsOf = (array) => (array.list ??= array.cells.split(" "));
const flatten = (at, shape) => at.reduce((flat, i, axis) => flat * shape[axis] + i, 0);

function unflatten(flat, shape) {
  const at = [];
  for (const length of [...shape].reverse()) {
    at.unshift(flat % length);
    flat = Math.floor(flat / length);
  }
  return at;
}

function lookUp({ shape, cells }, point) {
  const mine = point.slice(point.length - shape.length);
  return cells[flatten(mine.map((i, axis) => (shape[axis] > 1 ? i : 0)), shape)];
}

// `use` is told of each cell that goes in, those of terms that are not written out too.
function fill(words, holes, point, use) {
  const filled = words.replace(HOLE, (_, n) => {
    const hole = holes[n];
    if (hole.along) return lookUp(hole.along, point);
    if (hole.indices) {
      const array = walk.arrays[hole.array];
      const flat = flatten(hole.indices.map((index) => lookUp(index, point)), array.shape);
      use(array, flat);
      const digits = cellsOf(array)[flat];
      return digits[0] === "-" ? `(${digits})` : digits;
    }
    const terms = Array.from({ length: hole.times }, (_, k) => fill(hole.body, holes, [k, ...point], use));
    const shown = hole.times <= walk.mostTerms ? hole.times : walk.mostTerms / 2;
    if (shown < hole.times) terms.splice(shown, Infinity, `... (${hole.times - shown} more)`);
    return terms.join(hole.between);
  });
  return filled.replace(/\((\(-[^()]*\))\)/g, "$1");
}

// A heat map has a pixel for each cell, and one between tiles.
function tiling(shape) {
  const [across = 1, rows = 1, columns] = [undefined, undefined, ...shape].slice(-3);
  const down = shape.reduce((a, b) => a * b) / (across * rows * columns);
  return { lengths: [down, across, rows, columns], width: across * (columns + 1) - 1 };
}

function light(grid, flats, look) {
  const image = grid.querySelector("img");
  const cells = grid.querySelectorAll("td");
  if (!image) return flats.forEach((flat) => cells[flat].classList.add(look));
  const { lengths, width } = tiling(walk.arrays[grid.dataset.array].shape);
  const frames = new Map(); // one round the lit cells of each tile
  for (const flat of flats) {
    const [down, across, row, column] = unflatten(flat, lengths);
    const [x, y] = [across * (lengths[3] + 1) + column, down * (lengths[2] + 1) + row];
    const [left, top, right, bottom] = frames.get(`${down},${across}`) ?? [x, y, x, y];
    frames.set(`${down},${across}`, [Math.min(left, x), Math.min(top, y), Math.max(right, x), Math.max(bottom, y)]);
  }
  const pixel = image.width / width;
  for (const [left, top, right, bottom] of frames.values()) {
    const frame = Object.assign(document.createElement("i"), { className: look });
    const sides = { left, top, width: right - left + 1, height: bottom - top + 1 };
    for (const [side, length] of Object.entries(sides)) frame.style[side] = `${length * pixel}px`;
    image.after(frame);
  }
}

function pointAt(grid, flat) {
  const section = grid.closest("section");
  section.querySelectorAll(".cells i").forEach((frame) => frame.remove());
  section.querySelectorAll(".lit, .pointed").forEach((cell) => cell.classList.remove("lit", "pointed"));
  const array = walk.arrays[grid.dataset.array];
  const at = unflatten(flat, array.shape);
  const [place, value] = [`[${at.join(", ")}]`, cellsOf(array)[flat]];
  light(grid, [flat], "pointed");
  if (grid.querySelector("img")) grid.querySelector(".reading").textContent = `${place} = ${value}`;
  const working = walk.workings[grid.dataset.working];
  if (!working) return;
  const template = working.whole ?? working.each?.[flat];
  const used = new Map();
  const key = ({ name, shape }) => `${name} ${shape}`; // an array may be shown to more digits
  const use = (source, cell) => used.set(key(source), (used.get(key(source)) ?? new Set()).add(cell));
  const sides = template ? [template.names, template.numbers].map((x) => fill(x, template.holes, at, use)) : [];
  const distinct = new Set([working.name.join(place), ...sides].filter((x) => x !== value && x !== `(${value})`));
  grid.nextElementSibling.textContent = [...distinct, value].join(" = ");
  for (const other of (grid.closest("details") ?? section).querySelectorAll("[data-array]")) {
    const flats = used.get(key(walk.arrays[other.dataset.array]));
    if (flats) light(other, flats, "lit");
  }
}

function cellUnder({ target, offsetX, offsetY }, grid) {
  if (target.matches("td")) return [...grid.querySelectorAll("td")].indexOf(target);
  if (!target.matches("img")) return null;
  const { lengths, width } = tiling(walk.arrays[grid.dataset.array].shape);
  const [x, y] = [offsetX, offsetY].map((offset) => Math.max(0, Math.floor((offset * width) / target.width)));
  const [rows, columns] = [lengths[2] + 1, lengths[3] + 1];
  const at = [Math.floor(y / rows), Math.floor(x / columns), y % rows, x % columns];
  return at.every((i, axis) => i < lengths[axis]) ? flatten(at, lengths) : null;
}

function prepareCells(section) {
  for (const image of section.querySelectorAll("img:not([src])")) image.src = walk.images[image.dataset.image];
}

document.onpointermove = document.onpointerdown = (event) => {
  const grid = event.target.closest?.("[data-array]");
  const flat = grid && cellUnder(event, grid);
  if (flat !== null && flat !== undefined) pointAt(grid, flat);
};
