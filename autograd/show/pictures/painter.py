"""A view in Graphviz's DOT language.

Boxes and labels are opaque and edges are mid-grey, so a picture reads on any background.
"""

import textwrap
from collections import Counter, defaultdict
from itertools import pairwise
from typing import Literal

import graphviz
import numpy as np

from ..maths.numerals import number
from ..reading.flow import local_derivatives
from ..reading.items import Item
from .boxes import Labeller
from .labels import FAINT, FILL, GRAD, INK, LINE, heat, row, table, words
from .layout import depths, rows_of
from .numbers import Figures
from .parts import Box
from .views import Edge

type Direction = Literal["right", "down"]

FONT = "Helvetica,Arial,sans-serif"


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
        self.labels = {box: self.label(box, self._is_one_line(box)) for box in self.ids}
        in_rows = not direction and self.view.level == "layers"
        self.row = rows_of(self.depth, self.labels) if in_rows else {}

    def source(self) -> str:
        self.tags: dict[tuple[int, Box, str], str] = {}
        font = {"fontname": FONT, "fontsize": "10", "fontcolor": INK}
        graph = graphviz.Digraph(
            graph_attr=self._layout() | font,
            node_attr={"shape": "plain", **font},
            edge_attr={"color": LINE, "arrowsize": "0.6", **font},
        )
        for box, name in self.ids.items():
            graph.node(name, f"<{self.labels[box]}>", **{"class": name})
        if not self.row:
            self._frames(graph, self.view.boxes, 0)
        for which in sorted(set(self.row.values()), reverse=True):  # they pile upward
            with graph.subgraph(name=f"cluster_row{which}") as line:
                line.attr(style="invis", margin="0", label="")
                self._frames(line, [box for box in self.ids if self.row[box] == which], 0)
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

    def _is_one_line(self, box: Box) -> bool:
        most = 1 if self.figures.mode == "live" else 4  # a page has less height to spare
        return self.crowded and box.kind == "neuron" and self.widths[box.neurons[0].layer] > most

    def _layout(self) -> dict[str, str]:
        view, depth = self.view, self.depth
        if self.direction and not self.weights:
            tall = self.direction == "down"
        else:
            tall = max(depth.values()) >= 8 and view.level == "operations"
        no_skips = all(depth[edge.end] == depth[edge.start] + 1 for edge in view.edges)
        gap = "0.18" if view.level == "layers" else "0.32"
        wide = "1.9" if self.figures.mode == "live" else "0.7"  # a page writes on these edges
        straight = self.crowded or (self.weights and no_skips)
        return {
            "rankdir": "TB" if tall else "LR",
            "bgcolor": "transparent",
            "pad": "0.08",
            "nodesep": "0.08" if self.crowded else "0.18",
            "ranksep": wide if self.crowded else "0.1" if self.weights else gap,
            "outputorder": "edgesfirst",
            "splines": "line" if straight else "spline",
        } | ({"pack": "8", "packmode": "array_cit1"} if self.row else {})

    def _frames(self, graph: graphviz.Digraph, boxes: list[Box], depth: int) -> None:
        """Draw a line round the boxes of each opened group."""
        framed = defaultdict(list)
        for box in boxes:
            if len(box.frames) > depth:
                framed[box.frames[depth]].append(box)
            else:
                graph.node(self.ids[box])
        for frame, inside in framed.items():
            title = table([row(words(self.label.title(frame), FAINT, bold=True))], 0, padding=0)
            with graph.subgraph(name=f"cluster_{self.ids[inside[0]]}_{depth}") as cluster:
                look = {"style": "rounded", "color": LINE, "labeljust": "l", "labelloc": "t"}
                is_first = not self.row or self.row[inside[0]] == self._first_row(frame)
                cluster.attr(label=f"<{title}>" if is_first else "", margin="5", **look)
                self._frames(cluster, inside, depth + 1)

    def _first_row(self, frame: Box) -> int:
        return min(self.row[box] for box in self.ids if frame in box.frames)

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
                if self.row.get(edge.start) != self.row.get(edge.end):
                    start = self._carried_over(graph, edge)
                label = self._on_edge(edge)
                if label and self.row:
                    look["minlen"] = "2"  # or Graphviz, packing the rows, leaves the label out
                elif label and self.view.level == "layers":
                    look["weight"] = "0"  # so that a shared weight pulls no step out of line
                graph.edge(start, end, label=label, **{"minlen": gap, **look})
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
            stop = boxed.pop(weight, None) or self._weight(graph, f"w{i}", weight, edge)
            columns[self.depth[edge.end]].append(stop)
            fan = self.widths[edge.end.neurons[0].layer]  # more room where more edges cross
            crossing = "8" if len(self.weights) > 8 else "3" if fan > 1 else "1"
            graph.edge(f"{start}:e", f"{stop}:w", arrowhead="none", minlen=crossing, **look)
            graph.edge(f"{stop}:e", end, minlen="2", **look)
        return list(columns.values())

    def _carried_over(self, graph: graphviz.Digraph, edge: Edge) -> str:
        """An edge to a later row ends in the name of what it carries, and starts again from it."""
        carried = {user.source(i).name: None for user, i in edge.uses} or [edge.start.out.name]
        name = ", ".join(carried) if len(carried) <= 2 else self.label.title(edge.start)
        tag = f"<{table([row(words(name, FAINT, bold=True))], border=0)}>"
        ends = [(self.row[box], edge.start, name) for box in (edge.start, edge.end)]
        for end in (end for end in ends if end not in self.tags):
            self.tags[end] = f"t{len(self.tags)}"
            graph.node(self.tags[end], tag)
            if end is ends[0]:
                graph.edge(self.ids[edge.start], self.tags[end])
        return self.tags[ends[1]]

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
                rows.append(row(words(f"local {number(local_derivatives(item)[i])}", GRAD)))
        if share := self.figures.share(edge.uses):
            rows += [row(words("share", FAINT)), row(share)]
        return f"<{table(rows, border=0, padding=1)}>" if rows else None
