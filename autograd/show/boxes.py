"""What a view looks like, in Graphviz's DOT language.

Boxes and labels are opaque and edges are mid-grey, so a picture reads on any background. Whatever
a colour says, a word or a line style says too.
"""

import textwrap
from collections import Counter, defaultdict
from itertools import pairwise
from typing import Any

import graphviz
import numpy as np

from ..arrays import ArrayOp
from ..scalar import ops
from .flow import local_derivatives
from .formulas import equation, extent, number
from .labels import (
    ALARM,
    FAINT,
    GRAD,
    INK,
    LINE,
    MOST_SQUARES,
    PAPER,
    heat,
    matrix,
    row,
    table,
    words,
)
from .snapshot import Item, is_bad
from .views import Box, Edge, View, depths

FONT = "Helvetica,Arial,sans-serif"
FILL = {"input": "#dff2e1", "parameter": "#dcebfc", "result": "#ffe9b3", "inner": "#eceff3"}
BLANK = "______"


class Painter:
    """`mode` is "still"; "blank", for a worksheet; "weights", for a model; or "live".

    A live picture has slots for a page to fill in. `room` is the longest text that each will hold.
    """

    direction: str | None = None  # "right" or "down"; by default, down only if the graph is deep

    def __init__(
        self, view: View, grads: dict, mode: str = "still", local: bool = False, room: Any = None
    ) -> None:
        self.view, self.grads, self.mode, self.local, self.room = view, grads, mode, local, room
        self.weights = [edge.weight for edge in view.edges if edge.weight]
        self.crowded = len(self.weights) > 24
        self.widths = Counter(neuron.layer for box in view.boxes for neuron in box.neurons)
        self.slots: dict[tuple[str, Item], int] = {}
        self.heat_maps = 0  # the longest side of any

    def source(self) -> str:
        view, depth = self.view, depths(self.view.boxes)
        tall = max(depth.values()) >= 8 and view.level != "neurons"
        tall = self.direction == "down" if self.direction and not self.weights else tall
        no_skips = all(depth[edge.end] == depth[edge.start] + 1 for edge in view.edges)
        straight = self.crowded or (self.weights and no_skips)
        font = {"fontname": FONT, "fontsize": "10", "fontcolor": INK}
        graph = graphviz.Digraph(
            graph_attr={
                "rankdir": "TB" if tall else "LR", "bgcolor": "transparent", "pad": "0.08",
                "nodesep": "0.08" if self.crowded else "0.18", "outputorder": "edgesfirst",
                "ranksep": "0.7" if self.crowded else "0.1" if self.weights else "0.32",
                "splines": "line" if straight else "spline", **font,
            },
            node_attr={"shape": "plain", **font},
            edge_attr={"color": LINE, "arrowsize": "0.6", **font},
        )  # fmt: skip
        ids = {box: f"n{k}" for k, box in enumerate(view.boxes)}
        for box, name in ids.items():
            graph.node(name, f"<{self._box(box)}>", **{"class": name})
        columns = self._edges(graph, ids)
        for box in view.boxes:
            if box.kind == "neuron":
                columns["neurons", depth[box]].append(ids[box])
        for names in columns.values():  # keep a layer's neurons, and its weights, in order
            with graph.subgraph(graph_attr={"rank": "same"}, edge_attr={"style": "invis"}) as same:
                same.edges(pairwise(names))
        if notes := self.notes():
            rows = [row(words(line, FAINT)) for note in notes for line in textwrap.wrap(note, 95)]
            graph.attr(label=f"<{table(rows, border=0)}>", labelloc="b")
        return graph.source

    def notes(self) -> list[str]:
        notes = list(self.view.notes)
        if self.weights:
            notes.append("Edges are weights: thicker is larger, and dashed is negative.")
        if self.heat_maps:
            notes.append("Heat maps: blue is positive, orange negative, and darker is larger.")
        if self.heat_maps > MOST_SQUARES:
            notes.append("In a large array, each square shows the largest of the cells it covers.")
        unknown = (x.tracked and x not in self.grads for b in self.view.boxes for x in b.items)
        if self.mode == "still" and any(unknown):
            notes.append("? is a gradient that is not computed yet: call backward().")
        return notes

    def _edges(self, graph: Any, ids: dict) -> dict:
        """Draw the edges. Returns the weights' labels, by the column that they stand in."""
        largest = max((abs(w.value) for w in self.weights if not is_bad(w)), default=0) or 1
        boxed = {box.items[0]: name for box, name in ids.items() if box.kind == "value"}
        depth, columns = depths(self.view.boxes), defaultdict(list)
        gap = "2" if self.weights and not self.crowded else None
        for k, edge in enumerate(self.view.edges):
            start, end, w = ids[edge.start], ids[edge.end], edge.weight
            if not w:
                graph.edge(start, end, label=self._local(edge), minlen=gap)
                continue
            share = 1.0 if is_bad(w) else abs(w.value) / largest
            look = {"penwidth": f"{0.5 + 1.3 * share:.2f}", "style": "dashed" * (w.value < 0)}
            if self.crowded:
                colour = heat(np.sign(w.value) * 0.85) + "b0"
                graph.edge(f"{start}:e", f"{end}:w", arrowhead="none", color=colour, **look)
                if w in boxed:
                    graph.edge(boxed[w], end)
                continue
            # The edge runs through the weight's label, or through its box if it has one.
            label = boxed.pop(w, None) or self._label(graph, f"w{k}", w)
            columns["weights", depth[edge.end]].append(label)
            fan = self.widths[edge.end.neurons[0].layer]  # more room where more edges cross
            crossing = "8" if len(self.weights) > 8 else "3" if fan > 1 else "1"
            graph.edge(f"{start}:e", f"{label}:w", arrowhead="none", minlen=crossing, **look)
            graph.edge(f"{label}:e", end, minlen="2", **look)
        return columns

    def _label(self, graph: Any, name: str, w: Item) -> str:
        fill = FILL["parameter"]
        rows = [row(words(w.name), self._number("value", w, fill))]
        if grad := self._number("grad", w, fill):
            rows.append(row(words("grad", FAINT), grad))
        graph.node(name, f"<{table(rows, border=0, fill=fill)}>")
        return name

    def _local(self, edge: Edge) -> str | None:
        if not (self.local and edge.use):
            return None
        item, i = edge.use
        if i not in item.wanted or isinstance(item.op, ArrayOp):
            return None
        text = f"local {number(local_derivatives(item)[i])}"
        return f"<{table([row(words(text, GRAD))], border=0)}>"

    def _box(self, box: Box) -> str:
        last = box.items[-1]
        kind = last.kind if box.kind != "group" or last.op is None else "inner"
        marks = [] if self.mode in ("blank", "weights") else warnings(box)
        bad = "not finite" in marks
        if box.kind == "neuron" and self.crowded and self.widths[box.neurons[0].layer] > 4:
            how = marks[0].split(":")[0] if marks else last.op.name.replace("dot", "sum")
            cells = [words(f"{last.name} {how}", bold=True, WIDTH=58, BGCOLOR=FILL[kind])]
            value, grad = (
                self._number(what, last, WIDTH=66 if what == "grad" and self.room else 50)
                for what in ("value", "grad")
            )
            rows = [row(*cells, value, words("grad", FAINT) * bool(grad), grad)]
        else:
            title = title_of(box) + f", shape {last.shape}" * (
                box.kind == "value" and bool(last.shape)
            )
            rows = [row(words(title, span=3, bold=True, BGCOLOR=FILL[kind]))]
            rows += getattr(self, f"_{box.kind}")(box)
            rows += [row(words(mark, ALARM if bad else FAINT, 3)) for mark in marks]
        border = 3 if bad or kind == "result" else 1
        return table(rows, border, ALARM if bad else LINE, dashed=bool(marks) and not bad)

    def _value(self, box: Box) -> list[str]:
        (item,) = box.items
        if item.shape:
            return self._array("", item)
        cells = {what: self._number(what, item) for what in ("value", "grad")}
        return [row(words(what, FAINT), found) for what, found in cells.items() if found]

    def _neuron(self, box: Box) -> list[str]:
        (neuron,) = box.neurons
        loose = [w for w, x in neuron.pairs if x is None]  # these have no edge to sit on
        shown = dict.fromkeys(filter(None, [*loose[:8], neuron.bias, neuron.net, neuron.out]))
        rows = [[words(x.name), self._number("value", x), self._number("grad", x)] for x in shown]
        header = (
            [] if self.mode == "weights" else [[words(k, FAINT) for k in ("", "value", "grad")]]
        )
        return [row(*cells) for cells in header + rows if cells[1]]

    def _layer(self, box: Box) -> list[str]:
        if box.items[-1].shape:
            shown = [x for x in box.items if x.node.role == "weight"][:1] + box.items[-1:]
            return [line for x in shown for line in self._array(x.name, x)]
        units = defaultdict(list)
        for neuron in box.neurons:
            units[neuron.unit].append(neuron)
        columns = zip(*[[w for w, _ in same[0].pairs] for same in units.values()], strict=False)
        outputs = zip(*[[n.out for n in same] for same in units.values()], strict=False)
        weights = list(zip(*columns, strict=True))
        return self._array("weights", weights) + self._array("outputs", list(outputs))

    def _group(self, box: Box) -> list[str]:
        names = [item.name for item in box.items]
        lines = [", ".join(names) if len(names) <= 3 else f"{names[0]} ... {names[-1]}"]
        if self.mode == "still" and not any(item.shape for item in box.items):
            lines.append("values " + extent([item.value for item in box.items]))
            if any(item.tracked for item in box.items):
                known = [self.grads[item] for item in box.items if item in self.grads]
                lines.append("grads " + extent(known))
        return [row(words(line, span=3)) for line in lines]

    def _number(self, what: str, item: Item, fill: str = PAPER, **look: Any) -> str:
        """The cell for a value or a gradient; nothing if there is none to show."""
        weight = what == "value" and item.kind == "parameter"
        if (what == "grad" and not item.tracked) or (self.mode == "weights" and not weight):
            return ""
        colour, computed = GRAD if what == "grad" else INK, what == "grad" or item.op
        if self.mode == "live" and computed:
            slot = self.slots.setdefault((what, item), len(self.slots))
            room = self.room.get((what, item.name), "?")
            return words(room, colour, HREF=f"#slot{slot}", BGCOLOR=fill, **look)
        if self.mode == "blank" and computed:
            return words(BLANK, LINE)
        x = item.value if what == "value" else self.grads.get(item)
        return words(number(x), FAINT if x is None else colour, **look)

    def _array(self, name: str, what: Any) -> list[str]:
        """Heat maps of the values and gradients of a Tensor, or of a grid of single items."""
        whole = isinstance(what, Item)
        items = [what] if whole else [item for line in what for item in line]
        shape = what.shape if whole else (len(what), len(what[0]))
        if self.mode == "weights" and items[0].kind != "parameter":
            return []
        parts: dict[str, Any] = {"value": [item.value for item in items]}
        if any(item.tracked for item in items) and self.mode != "weights":
            known = any(item in self.grads for item in items)
            parts["grad"] = [self.grads.get(item, 0.0) for item in items] if known else None
        rows = [row(words(f"{name}, shape {shape}", span=3))] * bool(name)
        for word, numbers in parts.items():
            if self.mode == "live" and (word == "grad" or items[0].op):
                shown = self._number(word, what) if whole else words("in the steps")
            elif numbers is None or not np.size(numbers):
                shown = words("?" if numbers is None else "empty", FAINT)
            else:
                grid = np.reshape(numbers, (-1, shape[-1]))
                self.heat_maps = max(self.heat_maps, max(grid.shape) * (max(grid.shape) > 3))
                shown = matrix(grid, GRAD if word == "grad" else INK)
            rows.append(row(words(word, FAINT), shown))
        return rows


def title_of(box: Box) -> str:
    last = box.items[-1]
    if box.kind == "value":
        return equation(last, 34) if last.op else f"{last.name}, {last.kind}"
    if box.kind == "group":
        kinds = Counter(item.op.name if item.op else item.kind for item in box.items)
        parts = [f"{n:,} x {kind}" for kind, n in kinds.most_common(3)]
        return ", ".join(parts) + f" and {len(kinds) - 3} more kinds" * (len(kinds) > 3)
    if not box.neurons:
        return last.node.span.title
    neuron = box.neurons[0]
    if box.kind == "neuron":
        return f"{last.name} = weighted sum" if neuron.out is neuron.net else equation(last)
    how = "linear" if neuron.out is neuron.net else neuron.out.op.name
    nout, nin = (len({n.unit for n in box.neurons}), len(neuron.pairs))
    nout, nin = neuron.unit.shape if neuron.net.shape else (nout, nin)
    return f"layer {neuron.layer}: {nin} -> {nout}, {how}"


def warnings(box: Box) -> list[str]:
    marks = ["not finite"] * any(map(is_bad, box.items))
    units: dict = {}
    for key, item in [(n.unit, n.out) for n in box.neurons] or [(0, box.items[-1])]:
        if item.op is ops.relu and box.kind != "group":
            on = np.atleast_2d(item.value != 0).any(axis=0) if np.ndim(item.value) < 3 else [True]
            units[key] = units.get(key, False) | np.asarray(on)
    on = np.concatenate([[], *units.values()])
    if dead := int((on == 0).sum()):
        marks.append("dead: slope 0" if len(on) == 1 else f"dead: {dead} of {len(on)} units")
    return marks
