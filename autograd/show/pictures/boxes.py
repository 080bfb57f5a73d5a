"""What a box looks like. Whatever a colour says, a word or a line style says too."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ...arrays.convert import Array
from ...scalar import ops
from ..maths.formulas import Formula, is_short
from ..maths.notation import text
from ..maths.numerals import counted
from ..reading import models
from ..reading.items import Item
from ..reading.neurons import Neuron
from ..reading.rules import definition, equation, symbol
from .folding import only_moves
from .labels import ALARM, FAINT, FILL, LINE, cell, row, table, words
from .numbers import Figures, Part, Slot
from .parts import Box

PARTS: tuple[Part, ...] = ("value", "grad")
WIDTH = 40  # letters of a formula in a title


class Labeller:
    """Call it on a box, for its label."""

    def __init__(self, figures: Figures) -> None:
        self.figures, self.mode = figures, figures.mode
        self.neuron_of = {neuron.out: neuron for neuron in figures.view.snapshot.neurons}
        figures.arrays = [x for box in figures.view.boxes for x in self.shown(box) if x.shape]

    def __call__(self, box: Box, in_one_line: bool) -> str:
        kind = "inner" if box.kind == "gap" else box.out.kind
        marks = [] if self.mode in ("blank", "weights") else self.warnings(box)
        if in_one_line:
            rows = [self._one_line(box.out, [] if self.mode == "live" else marks, FILL[kind])]
        else:
            title = self.title(box)
            title = textwrap.fill(title, WIDTH - 8) if box.kind == "formula" else title
            title += " [+]" if self.is_closed(box) else ""
            rows = [row(words(title, span=4, bold=True, BGCOLOR=FILL[kind])), *self._inside(box)]
        is_bad = "not finite" in marks
        colour = ALARM if is_bad else FAINT
        if self.mode == "live" and marks:  # they would give the forward pass away
            slot = self.figures.slot(
                Slot("marks", (box.out,), said=", ".join(marks)), colour, span=4
            )
            rows, marks = [*rows, row(slot)] if not in_one_line else rows, []
        elif not in_one_line:
            rows += [row(words(mark, colour, 4)) for mark in marks]
        border = 3 if is_bad or kind == "result" else 1
        is_flat = any(mark.endswith("slope 0") for mark in marks)
        return table(rows, border, ALARM if is_bad else LINE, dashed=is_flat)

    def warnings(self, box: Box) -> list[str]:
        return warnings(box, all(root.is_finite for root in self.figures.view.snapshot.roots))

    def is_closed(self, box: Box) -> bool:
        return box.opens and not box.neurons

    def title(self, box: Box) -> str:
        out = box.out
        if box.kind == "value":
            is_computed = out in self.figures.view.computed
            if is_computed:
                return equation(out, WIDTH)
            return out.name if out.op else f"{out.name}, {out.kind}"
        if box.kind == "leaves":
            return counted(
                len(box.items), {"data": "array", "inner": "value"}.get(out.kind, out.kind)
            )
        if box.kind == "neuron":
            return f"{out.name} = weighted sum" if out is box.neurons[0].net else equation(out)
        if box.kind == "layer":
            return _layer_title(box.neurons, "")
        if box.group:
            field, dense = models.field_of(box.group), self.neuron_of.get(out)
            title = models.title_of(box.group)
            if field and field.lower() != title.lower():
                title = f"{field}: {title}"
            if (
                dense
                and dense.net.shape
                and dense.net is box.ops[0]
                and models.is_built_in(box.group)
            ):
                title = _layer_title([dense], field)
            return f"{title}, {box.turn}" if box.turn not in ("", title) else title
        return box.turn or _formula_title(box)

    def shown(self, box: Box) -> list[Item]:
        """The items whose numbers a box shows."""
        if box.kind in ("value", "neuron"):
            return [box.out]
        if box.kind in ("layer", "leaves"):
            return []
        is_innermost = all(item.groups[-1:] == (box.group,) for item in box.ops)
        weights = [x for x in box.items if x.node.role == "weight" and len(x.shape) > 1]
        outputs = [] if box.kind == "gap" else box.outputs
        return [*(weights[:1] if is_innermost else []), *(outputs if len(outputs) <= 3 else [])]

    def _one_line(self, out: Item, marks: list[str], fill: str) -> str:
        """A neuron of a wide layer."""
        how = marks[0].split(":")[0] if marks else out.made_by.name.replace("dot", "sum")
        cells = [
            words(f"{out.name} {how}", bold=True, width=58, BGCOLOR=fill),
            self.figures.single("value", out, width=50),
        ]
        if grad := self.figures.single("grad", out, width=66 if self.mode == "live" else 50):
            cells += [words("grad", FAINT), grad]
        return row(*cells)

    def _inside(self, box: Box) -> list[str]:
        """The rows below a box's title."""
        if box.kind == "value" and not box.out.shape:
            cells = {part: self.figures.single(part, box.out) for part in PARTS}
            return [row(words(part, FAINT), found) for part, found in cells.items() if found]
        if box.kind == "value":
            return self._arrays([("", [box.out], box.out.shape)])
        if box.kind == "neuron":
            return self._neuron(box.neurons[0])
        if box.kind == "layer":
            return self._layer(box)
        if box.kind == "leaves":
            return [row(words(_listed(box.items), span=3))]
        shown = self.shown(box)
        rows = self._singles([item for item in shown if not item.shape])
        rows += self._arrays([(x.name, [x], x.shape) for x in shown if x.shape])
        return rows or [row(words(f"{box.ops[0].name} ... {box.out.name}", FAINT, 3))]

    def _singles(self, items: list[Item], neuron: Neuron | None = None) -> list[str]:
        rows = []
        for item in items:
            share = self.figures.share(neuron.uses_of(item)) if neuron else ""
            if value := self.figures.single("value", item):
                name = f"{item.name} (share)" if share else item.name
                rows.append(row(words(name), value, share or self.figures.single("grad", item)))
        if rows and self.mode != "weights":
            rows.insert(0, row(*(words(heading, FAINT) for heading in ("", *PARTS))))
        return rows

    def _neuron(self, neuron: Neuron) -> list[str]:
        loose = [weight for weight, given in neuron.pairs if given is None]  # no edge to sit on
        items = filter(None, [*loose[:8], neuron.bias, neuron.net, neuron.out])
        return self._singles(list(dict.fromkeys(items)), neuron)

    def _layer(self, box: Box) -> list[str]:
        units = defaultdict(list)  # each unit's neuron, on each sample
        for neuron in box.neurons:
            units[neuron.unit].append(neuron)
        firsts = [same[0] for same in units.values()]
        nin = min(len(neuron.pairs) for neuron in firsts)
        samples = min(map(len, units.values()))
        weights = [weight for neuron in firsts for weight in neuron.weights[:nin]]
        outputs = [same[sample].out for sample in range(samples) for same in units.values()]
        shapes = (len(units), nin), (samples, len(units))
        return self._arrays([("weights", weights, shapes[0]), ("outputs", outputs, shapes[1])])

    def _arrays(self, arrays: list[tuple[str, list[Item], tuple[int, ...]]]) -> list[str]:
        """Numbers go under their array's name, and heat maps beside it."""
        rows, beside, has_grads = [], [], False
        for name, items, shape in arrays:
            cells = {part: self.figures.array(part, items, shape) for part in PARTS}
            if self.mode == "weights" and not cells["value"]:
                continue
            if self.mode == "live":
                grad = [words("grad", FAINT), cells["grad"]] if cells["grad"] else []
                rows.append(row(words(f"{name} {shape}".strip()), *grad))
            elif self.figures.is_written(shape) or self.mode == "blank":
                rows.append(row(words(f"{name}, shape {shape}".removeprefix(", "), span=4)))
                rows += [row(words(part, FAINT), found) for part, found in cells.items() if found]
            else:
                beside.append(row(words(f"{name}\n{shape}".strip()), *cells.values()))
                has_grads = has_grads or bool(cells["grad"])
        if has_grads:
            beside.insert(0, row(*(words(heading, FAINT) for heading in ("", *PARTS))))
        if beside:
            rows.append(row(cell(table(beside, border=0, padding=0), COLSPAN=4)))
        return rows


def _listed(items: list[Item]) -> str:
    names = [item.name for item in items]
    if len(names) > 12:
        return f"{names[0]} ... {names[-1]}"
    return ",\n".join(", ".join(names[i : i + 4]) for i in range(0, len(names), 4))


def _layer_title(neurons: Sequence[Neuron], field: str) -> str:
    first = neurons[0]
    how = "linear" if first.out is first.net else first.out.made_by.name
    if first.net.shape:
        nout, nin = first.unit.shape
    else:
        nout, nin = len({neuron.unit for neuron in neurons}), len(first.pairs)
    return f"{field or f'layer {first.layer}'}: {nin} -> {nout}, {how}"


def _formula_title(box: Box) -> str:
    """Its result in terms of what it is given; if need be, with its reshapes left out."""
    out, own = box.out, set(box.ops)
    for skips_moves in (False, True):
        written: dict[Item, Formula] = {}
        for item in box.ops if len(own) <= 40 else ():
            formula = definition(item, written)
            if skips_moves and only_moves(item):
                formula = written.get(item.source(0)) or symbol(item.source(0))
            if is_short(formula):
                written[item] = formula
        if out in written and len(shown := text(written[out])) <= 2 * WIDTH:
            return f"{out.name} = {shown}" + (", with reshapes" if skips_moves else "")
    given = {x: None for item in box.ops for x in item.inputs if x not in own and x.op}
    return f"{out.name}, from {_listed(list(given))}" if given else out.name


def warnings(box: Box, is_result_finite: bool) -> list[str]:
    """A ReLU is off for one sample. It is dead only if it is off for a whole batch."""
    spoiled = [np.asarray(item.value) for item in box.items if not item.is_finite]
    is_mask = is_result_finite and all((x < np.inf).all() for x in spoiled)  # as before a softmax
    marks = ["not finite"] if spoiled and not is_mask else []
    units: dict[Item, list[Array]] = defaultdict(list)  # whether it is on: a row for each sample
    for unit, out in [(neuron.unit, neuron.out) for neuron in box.neurons] or [(box.out, box.out)]:
        if out.op is ops.relu and len(out.shape) < 3:  # in an image, a column is no unit
            units[unit] += list(np.atleast_2d(out.value != 0))
    alive = [bool(on) for samples in units.values() for on in np.ravel(np.any(samples, axis=0))]
    if (off := alive.count(False)) and box.kind not in ("gap", "leaves"):
        noun = " cells" if len(box.out.shape) == 1 else " units"
        word = "dead" if min(map(len, units.values())) > 1 else "off"
        marks.append(
            f"{word}: slope 0" if len(alive) == 1 else f"{word}: {off} of {len(alive)}{noun}"
        )
    return marks
