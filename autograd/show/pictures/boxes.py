"""What a view looks like, in Graphviz's DOT language.

Boxes and labels are opaque and edges are mid-grey, so a picture reads on any background. Whatever
a colour says, a word or a line style says too.
"""

import textwrap
from collections import Counter, defaultdict
from itertools import pairwise
from typing import Literal, TypeAlias

import graphviz
import numpy as np

from ...arrays.convert import Array
from ...scalar import ops
from ..reading.flow import local_derivatives
from ..reading.formulas import equation, extent, number
from ..reading.items import Item, Numbers
from ..reading.neurons import Neuron
from .labels import (
    ALARM,
    FAINT,
    GRAD,
    INK,
    LINE,
    MOST_NUMBERS,
    MOST_SQUARES,
    PAPER,
    heat,
    matrix,
    row,
    table,
    words,
)
from .views import Box, Edge, View, depths

Mode: TypeAlias = Literal["still", "blank", "weights", "live"]
Direction: TypeAlias = Literal["right", "down"]
Part: TypeAlias = Literal["value", "grad"]  # the two numbers of an item

PARTS: tuple[Part, ...] = ("value", "grad")
FONT = "Helvetica,Arial,sans-serif"
FILL = {"input": "#dff2e1", "parameter": "#dcebfc", "result": "#ffe9b3", "inner": "#eceff3"}
BLANK = "______"


class Painter:
    """`mode` is "still"; "blank", for a worksheet; "weights", for a model; or "live".

    A live picture has slots for a page to fill in. `room` is the longest text that each will hold,
    by part and name. Unless it is given a direction, a picture runs down only if it is deep.
    """

    def __init__(
        self,
        view: View,
        grads: dict[Item, Numbers],
        mode: Mode = "still",
        *,
        local: bool = False,
        direction: Direction | None = None,
        room: dict[tuple[Part, str], str] | None = None,
    ) -> None:
        self.view, self.grads, self.mode = view, grads, mode
        self.local, self.direction, self.room = local, direction, room or {}
        self.depth = depths(view.boxes)
        self.weights = [edge.weight for edge in view.edges if edge.weight]
        self.crowded = len(self.weights) > 24
        self.widths = Counter(neuron.layer for box in view.boxes for neuron in box.neurons)
        self.slots: dict[tuple[Part, Item], int] = {}
        self.longest_side = 0  # of any matrix so far

    def source(self) -> str:
        font = {"fontname": FONT, "fontsize": "10", "fontcolor": INK}
        graph = graphviz.Digraph(
            graph_attr=self._layout() | font,
            node_attr={"shape": "plain", **font},
            edge_attr={"color": LINE, "arrowsize": "0.6", **font},
        )
        ids = {box: f"n{i}" for i, box in enumerate(self.view.boxes)}
        for box, name in ids.items():
            graph.node(name, f"<{self._box(box)}>", **{"class": name})
        weight_columns = self._edges(graph, ids)
        neuron_columns = defaultdict(list)
        for box in self.view.boxes:
            if box.kind == "neuron":
                neuron_columns[self.depth[box]].append(ids[box])
        for names in (*weight_columns, *neuron_columns.values()):  # keep each column in order
            with graph.subgraph(graph_attr={"rank": "same"}, edge_attr={"style": "invis"}) as same:
                same.edges(pairwise(names))
        if notes := self._notes():
            rows = [row(words(line, FAINT)) for note in notes for line in textwrap.wrap(note, 95)]
            graph.attr(label=f"<{table(rows, border=0)}>", labelloc="b")
        return graph.source

    def _layout(self) -> dict[str, str]:
        view, depth = self.view, self.depth
        if self.direction and not self.weights:
            tall = self.direction == "down"
        else:
            tall = max(depth.values()) >= 8 and view.level != "neurons"
        no_skips = all(depth[edge.end] == depth[edge.start] + 1 for edge in view.edges)
        straight = self.crowded or (self.weights and no_skips)
        return {
            "rankdir": "TB" if tall else "LR",
            "bgcolor": "transparent",
            "pad": "0.08",
            "nodesep": "0.08" if self.crowded else "0.18",
            "ranksep": "0.7" if self.crowded else "0.1" if self.weights else "0.32",
            "outputorder": "edgesfirst",
            "splines": "line" if straight else "spline",
        }

    def _notes(self) -> list[str]:
        notes = list(self.view.notes)
        if self.weights:
            notes.append("Edges are weights: thicker is larger, and dashed is negative.")
        if self.longest_side > MOST_NUMBERS:
            notes.append("Heat maps: blue is positive, orange negative, and darker is larger.")
        if self.longest_side > MOST_SQUARES:
            notes.append("In a large array, each square shows the largest of the cells it covers.")
        tracked = (item for box in self.view.boxes for item in box.items if item.tracked)
        if self.mode == "still" and any(item not in self.grads for item in tracked):
            notes.append("? is a gradient that is not computed yet: call backward().")
        return notes

    def _edges(self, graph: graphviz.Digraph, ids: dict[Box, str]) -> list[list[str]]:
        """Draw the edges. Returns the weights' labels, by the column that they stand in."""
        sizes = {weight: abs(float(weight.value)) for weight in self.weights if weight.is_finite}
        largest = max(sizes.values(), default=0) or 1
        boxed = {box.out: name for box, name in ids.items() if box.kind == "value"}
        columns = defaultdict(list)
        gap = "2" if self.weights and not self.crowded else None
        for i, edge in enumerate(self.view.edges):
            start, end, weight = ids[edge.start], ids[edge.end], edge.weight
            if not weight:
                graph.edge(start, end, label=self._local(edge), minlen=gap)
                continue
            share = sizes.get(weight, largest) / largest
            style = "dashed" if weight.value < 0 else ""
            look = {"penwidth": f"{0.5 + 1.3 * share:.2f}", "style": style}
            if self.crowded:
                colour = heat(float(np.sign(weight.value)) * 0.85) + "b0"
                graph.edge(f"{start}:e", f"{end}:w", arrowhead="none", color=colour, **look)
                if weight in boxed:
                    graph.edge(boxed[weight], end)
                continue
            # The edge runs through the weight's label, or through its box if it has one.
            label = boxed.pop(weight, None) or self._label(graph, f"w{i}", weight)
            columns[self.depth[edge.end]].append(label)
            fan = self.widths[edge.end.neurons[0].layer]  # more room where more edges cross
            crossing = "8" if len(self.weights) > 8 else "3" if fan > 1 else "1"
            graph.edge(f"{start}:e", f"{label}:w", arrowhead="none", minlen=crossing, **look)
            graph.edge(f"{label}:e", end, minlen="2", **look)
        return list(columns.values())

    def _label(self, graph: graphviz.Digraph, name: str, weight: Item) -> str:
        fill = FILL["parameter"]
        rows = [row(words(weight.name), self._number("value", weight, fill))]
        if grad := self._number("grad", weight, fill):
            rows.append(row(words("grad", FAINT), grad))
        graph.node(name, f"<{table(rows, border=0, fill=fill)}>")
        return name

    def _local(self, edge: Edge) -> str | None:
        if not (self.local and edge.use):
            return None
        item, i = edge.use
        if i not in item.wanted or not item.has_slopes:
            return None
        text = f"local {number(local_derivatives(item)[i])}"
        return f"<{table([row(words(text, GRAD))], border=0)}>"

    def _box(self, box: Box) -> str:
        kind = "inner" if box.kind == "group" and box.out.op else box.out.kind
        marks = [] if self.mode in ("blank", "weights") else warnings(box)
        bad = "not finite" in marks
        if box.kind == "neuron" and self.crowded and self.widths[box.neurons[0].layer] > 4:
            rows = [self._one_line(box.out, marks, FILL[kind])]
        else:
            title = title_of(box)
            if box.kind == "value" and box.out.shape:
                title += f", shape {box.out.shape}"
            rows = [row(words(title, span=3, bold=True, BGCOLOR=FILL[kind])), *self._inside(box)]
            rows += [row(words(mark, ALARM if bad else FAINT, 3)) for mark in marks]
        border = 3 if bad or kind == "result" else 1
        return table(rows, border, ALARM if bad else LINE, dashed=bool(marks) and not bad)

    def _one_line(self, out: Item, marks: list[str], fill: str) -> str:
        """A neuron of a wide layer."""
        how = marks[0].split(":")[0] if marks else out.made_by.name.replace("dot", "sum")
        cells = [
            words(f"{out.name} {how}", bold=True, width=58, BGCOLOR=fill),
            self._number("value", out, width=50),
        ]
        if grad := self._number("grad", out, width=66 if self.room else 50):
            cells += [words("grad", FAINT), grad]
        return row(*cells)

    def _inside(self, box: Box) -> list[str]:
        """The rows below a box's title."""
        if box.kind == "value":
            return self._value(box.out)
        if box.kind == "neuron":
            return self._neuron(box.neurons[0])
        if box.kind == "layer":
            return self._layer(box)
        return self._group(box.items)

    def _value(self, item: Item) -> list[str]:
        if item.shape:
            return self._array("", [item], item.shape)
        cells = {part: self._number(part, item) for part in PARTS}
        return [row(words(part, FAINT), found) for part, found in cells.items() if found]

    def _neuron(self, neuron: Neuron) -> list[str]:
        loose = [weight for weight, given in neuron.pairs if given is None]  # no edge to sit on
        rows = []
        if self.mode != "weights":
            rows.append(row(*(words(heading, FAINT) for heading in ("", *PARTS))))
        for item in dict.fromkeys(filter(None, [*loose[:8], neuron.bias, neuron.net, neuron.out])):
            if value := self._number("value", item):
                rows.append(row(words(item.name), value, self._number("grad", item)))
        return rows

    def _layer(self, box: Box) -> list[str]:
        if box.out.shape:
            weights = [item for item in box.items if item.node.role == "weight"]
            shown = [*weights[:1], box.out]
            return [line for item in shown for line in self._array(item.name, [item], item.shape)]
        units = defaultdict(list)  # each unit's neuron, on each sample
        for neuron in box.neurons:
            units[neuron.unit].append(neuron)
        firsts = [same[0] for same in units.values()]
        nin = min(len(neuron.pairs) for neuron in firsts)
        samples = min(map(len, units.values()))
        weights = [weight for neuron in firsts for weight in neuron.weights[:nin]]
        outputs = [same[sample].out for sample in range(samples) for same in units.values()]
        return [
            *self._array("weights", weights, (len(units), nin)),
            *self._array("outputs", outputs, (samples, len(units))),
        ]

    def _group(self, items: list[Item]) -> list[str]:
        names = [item.name for item in items]
        lines = [", ".join(names) if len(names) <= 3 else f"{names[0]} ... {names[-1]}"]
        if self.mode == "still" and not any(item.shape for item in items):
            lines.append("values " + extent([item.value for item in items]))
            if any(item.tracked for item in items):
                known = [self.grads[item] for item in items if item in self.grads]
                lines.append("grads " + extent(known))
        return [row(words(line, span=3)) for line in lines]

    def _number(self, part: Part, item: Item, fill: str = PAPER, width: int = 0) -> str:
        """The cell for a value or a gradient; nothing if there is none to show."""
        is_weight = part == "value" and item.kind == "parameter"
        if (part == "grad" and not item.tracked) or (self.mode == "weights" and not is_weight):
            return ""
        colour = GRAD if part == "grad" else INK
        computed = part == "grad" or item.op is not None
        if self.mode == "live" and computed:
            slot = self.slots.setdefault((part, item), len(self.slots))
            room = self.room.get((part, item.name), "?")
            return words(room, colour, width=width, HREF=f"#slot{slot}", BGCOLOR=fill)
        if self.mode == "blank" and computed:
            return words(BLANK, LINE)
        shown = item.value if part == "value" else self.grads.get(item)
        return words(number(shown), FAINT if shown is None else colour, width=width)

    def _array(self, name: str, items: list[Item], shape: tuple[int, ...]) -> list[str]:
        """The rows for one Tensor, or for single items that fill a grid of this shape."""
        if self.mode == "weights" and items[0].kind != "parameter":
            return []
        rows = [row(words(f"{name}, shape {shape}", span=3))] if name else []
        rows.append(row(words("value", FAINT), self._matrix("value", items, shape)))
        if self.mode != "weights" and any(item.tracked for item in items):
            rows.append(row(words("grad", FAINT), self._matrix("grad", items, shape)))
        return rows

    def _matrix(self, part: Part, items: list[Item], shape: tuple[int, ...]) -> str:
        first = items[0]
        if self.mode == "live" and (part == "grad" or first.op):
            return self._number(part, first) if first.shape else words("in the steps")
        if part == "grad" and not any(item in self.grads for item in items):
            return words("?", FAINT)
        if 0 in shape:
            return words("empty", FAINT)
        numbers = [item.value if part == "value" else self.grads.get(item, 0.0) for item in items]
        grid = np.array(numbers).reshape(-1, shape[-1])
        self.longest_side = max(self.longest_side, *grid.shape)
        return matrix(grid, GRAD if part == "grad" else INK)


def title_of(box: Box) -> str:
    out = box.out
    if box.kind == "value":
        return equation(out, 34) if out.op else f"{out.name}, {out.kind}"
    if box.kind == "group":
        kinds = Counter(item.op.name if item.op else item.kind for item in box.items)
        title = ", ".join(f"{count:,} x {kind}" for kind, count in kinds.most_common(3))
        return title if len(kinds) <= 3 else f"{title} and {len(kinds) - 3} more kinds"
    if not box.neurons:
        return box.title
    first = box.neurons[0]
    if box.kind == "neuron":
        return f"{out.name} = weighted sum" if first.out is first.net else equation(out)
    how = "linear" if first.out is first.net else first.out.made_by.name
    if first.net.shape:
        nout, nin = first.unit.shape
    else:
        nout, nin = len({neuron.unit for neuron in box.neurons}), len(first.pairs)
    return f"layer {first.layer}: {nin} -> {nout}, {how}"


def warnings(box: Box) -> list[str]:
    marks = [] if all(item.is_finite for item in box.items) else ["not finite"]
    alive = _relus_alive(box)
    if dead := alive.count(False):
        marks.append("dead: slope 0" if len(alive) == 1 else f"dead: {dead} of {len(alive)} units")
    return marks


def _relus_alive(box: Box) -> list[bool]:
    """For each relu unit that the box gives out, whether some sample switches it on."""
    if box.kind == "group":
        return []
    units: dict[Item, Array] = {}
    for unit, out in [(neuron.unit, neuron.out) for neuron in box.neurons] or [(box.out, box.out)]:
        if out.op is ops.relu and len(out.shape) < 3:  # in an image, a column is no unit
            on = np.atleast_2d(out.value != 0).any(axis=0)
            units[unit] = np.logical_or(on, units.get(unit, False))
    return [bool(on) for columns in units.values() for on in columns]
