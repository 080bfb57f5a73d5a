"""A view in Graphviz's DOT language.

Boxes and labels are opaque and edges are mid-grey, so a picture reads on any background.
"""

import textwrap
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from itertools import pairwise
from math import ceil
from typing import Literal, TypeAlias

import graphviz
import numpy as np

from ..maths.numerals import number
from ..reading.flow import local_derivatives
from ..reading.items import Item
from .boxes import Labeller
from .labels import FAINT, FILL, GRAD, INK, LINE, heat, row, table, words
from .numbers import Figures
from .parts import Box
from .views import Edge, View

Direction: TypeAlias = Literal["right", "down"]

FONT = "Helvetica,Arial,sans-serif"
IN_A_ROW = 5  # closed boxes, one after another, before the picture goes on in a new row


class Painter:
    """Unless it is given a direction, a deep picture runs down; or in rows, if it is folded."""

    def __init__(
        self, figures: Figures, *, local: bool = False, direction: Direction | None = None
    ) -> None:
        self.figures, self.view, self.label = figures, figures.view, Labeller(figures)
        self.local, self.direction = local, direction
        self.ids = {box: f"n{i}" for i, box in enumerate(self.view.boxes)}
        self.depth = depths(self.view)
        self.weights = [edge.weight for edge in self.view.edges if edge.weight]
        self.crowded = len(self.weights) > 24
        self.widths = Counter(neuron.layer for box in self.ids for neuron in box.neurons)
        self.in_rows = not direction and self.view.level == "layers"
        self.row = self._rows()

    def source(self) -> str:
        font = {"fontname": FONT, "fontsize": "10", "fontcolor": INK}
        graph = graphviz.Digraph(
            graph_attr=self._layout() | font,
            node_attr={"shape": "plain", **font},
            edge_attr={"color": LINE, "arrowsize": "0.6", **font},
        )
        for box, name in self.ids.items():
            is_wide = box.kind == "neuron" and self.widths[box.neurons[0].layer] > 4
            graph.node(name, f"<{self.label(box, self.crowded and is_wide)}>", **{"class": name})
        self._frames(graph, self.view.boxes, 0)
        weight_columns = self._edges(graph)
        neuron_columns = defaultdict(list)
        for box, name in self.ids.items():
            if box.kind == "neuron":
                neuron_columns[self.depth[box]].append(name)
        for names in (*weight_columns, *neuron_columns.values()):  # keep each column in order
            with graph.subgraph(graph_attr={"rank": "same"}, edge_attr={"style": "invis"}) as same:
                same.edges(pairwise(names))
        if notes := self._notes():
            rows = [row(words(line, FAINT)) for note in notes for line in textwrap.wrap(note, 95)]
            graph.attr(label=f"<{table(rows, border=0, padding=1)}>", labelloc="b")
        return graph.source

    def _rows(self) -> dict[Box, int]:
        ranks = 1 + max(self.depth.values())
        most = IN_A_ROW + (3 if self.figures.mode == "live" else 0)
        rows = ceil(ranks / most) if self.in_rows and ranks > most + 1 else 1
        return {box: depth // ceil(ranks / rows) for box, depth in self.depth.items()}

    def _layout(self) -> dict[str, str]:
        view, depth = self.view, self.depth
        if self.direction and not self.weights:
            tall = self.direction == "down"
        else:
            tall = max(depth.values()) >= 8 and view.level == "operations"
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

    def _frames(self, graph: graphviz.Digraph, boxes: list[Box], depth: int) -> None:
        """Draw a line round the boxes of each opened group."""
        framed = defaultdict(list)
        for box in boxes:
            if len(box.frames) > depth:
                framed[box.frames[depth]].append(box)
            elif depth:
                graph.node(self.ids[box])
        for frame, inside in framed.items():
            title = table([row(words(self.label.title(frame), FAINT, bold=True))], border=0)
            with graph.subgraph(name=f"cluster_{self.ids[inside[0]]}_{depth}") as cluster:
                look = {"style": "rounded", "color": LINE, "labeljust": "l", "labelloc": "t"}
                cluster.attr(label=f"<{title}>", margin="6", **look)
                self._frames(cluster, inside, depth + 1)

    def _notes(self) -> list[str]:
        figures, notes = self.figures, []
        if figures.mode != "live" or self.view.shown is not self.view.snapshot.items:
            notes += self.view.notes()
        closed = [box for box in self.ids if self.label.is_closed(box)]
        if closed and figures.mode in ("still", "weights"):
            name = self.label.title(closed[0]).partition(":")[0]
            notes[-1] += f' One with [+] opens: .open("{name}").'
        notes += self.view.surprises
        if self.weights:
            notes.append("Edges are weights: thicker is larger, and dashed is negative.")
        if figures.has_heat:
            scale = " All gradients share one scale." if figures.grads else ""
            notes.append(f"Heat maps: blue is positive, orange negative, darker is larger.{scale}")
        if figures.is_shrunk:
            notes.append(
                "A large array shows its first tiles, and the largest cell under each square."
            )
        tracked = (item for box in self.ids for item in box.items if item.tracked)
        if figures.mode == "still" and any(item not in figures.grads for item in tracked):
            notes.append("? is a gradient that is not computed yet: call backward().")
        return notes

    def _edges(self, graph: graphviz.Digraph) -> list[list[str]]:
        """Draw the edges. Returns the weights' labels, by the column that they stand in."""
        sizes = {weight: abs(float(weight.value)) for weight in self.weights if weight.is_finite}
        largest = max(sizes.values(), default=0) or 1
        boxed = {box.out: name for box, name in self.ids.items() if box.kind == "value"}
        columns = defaultdict(list)
        gap = "2" if self.weights and not self.crowded else None
        for i, edge in enumerate(self.view.edges):
            start, end, weight = self.ids[edge.start], self.ids[edge.end], edge.weight
            look = {"class": f"e{i}"}
            if not weight:
                if self.row[edge.start] != self.row[edge.end]:
                    look["constraint"] = "false"
                graph.edge(start, end, label=self._on_edge(edge), minlen=gap, **look)
                continue
            share = sizes.get(weight, largest) / largest
            look |= {"penwidth": f"{0.5 + 1.3 * share:.2f}"}
            look |= {"style": "dashed" if weight.value < 0 else ""}
            if self.crowded:
                colour = heat(float(np.sign(weight.value)) * 0.85) + "b0"
                graph.edge(f"{start}:e", f"{end}:w", arrowhead="none", color=colour, **look)
                if weight in boxed:
                    graph.edge(boxed[weight], end)
                continue
            # The edge runs through the weight's label, or through its box if it has one.
            label = boxed.pop(weight, None) or self._weight(graph, f"w{i}", weight, edge)
            columns[self.depth[edge.end]].append(label)
            fan = self.widths[edge.end.neurons[0].layer]  # more room where more edges cross
            crossing = "8" if len(self.weights) > 8 else "3" if fan > 1 else "1"
            graph.edge(f"{start}:e", f"{label}:w", arrowhead="none", minlen=crossing, **look)
            graph.edge(f"{label}:e", end, minlen="2", **look)
        return list(columns.values())

    def _weight(self, graph: graphviz.Digraph, name: str, weight: Item, edge: Edge) -> str:
        fill = FILL["parameter"]
        rows = [row(words(weight.name), self.figures.single("value", weight, fill))]
        if share := self.figures.share(edge.uses, fill):
            rows.append(row(words("share", FAINT), share))
        elif grad := self.figures.single("grad", weight, fill):
            rows.append(row(words("grad", FAINT), grad))
        graph.node(name, f"<{table(rows, border=0, fill=fill)}>")
        return name

    def _on_edge(self, edge: Edge) -> str | None:
        rows = []
        if self.local and len(edge.uses) == 1 and edge.end.kind == "value":
            item, i = edge.uses[0]
            if i in item.wanted and item.has_slopes:
                rows.append(row(words(f"local {number(local_derivatives(item)[i])}", GRAD, 2)))
        if share := self.figures.share(edge.uses):
            rows.append(row(words("share", FAINT), share))
        return f"<{table(rows, border=0)}>" if rows else None


def depths(view: View) -> dict[Box, int]:
    """How many boxes lie on the longest way to each. A leaf stands just before its first use."""
    before: dict[Box, set[Box]] = {box: set() for box in view.boxes}
    for edge in view.edges:
        before[edge.end].add(edge.start)
    depth: dict[Box, int] = {}
    for box in TopologicalSorter(before).static_order():
        depth[box] = 1 + max((depth[start] for start in before[box]), default=-1)
    uses = defaultdict(list)
    for edge in view.edges:
        if not before[edge.start]:
            uses[edge.start].append(depth[edge.end] - 1)
    return depth | {leaf: min(ranks) for leaf, ranks in uses.items()}
