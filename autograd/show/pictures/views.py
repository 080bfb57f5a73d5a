"""Which boxes and edges a picture has."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ..reading.items import Item, Use
from ..reading.snapshot import Snapshot, Target
from . import networks
from .folding import MOST, arranged, with_groups_opened
from .leaves import with_leaves
from .parts import Box, by_group

Level: TypeAlias = Literal["operations", "neurons", "layers"]
LEVELS: tuple[Level, ...] = ("operations", "neurons", "layers")
FOLD_ABOVE = 60  # boxes
MAX_BOXES, MAX_EDGES = 200, 1200  # even when a level is asked for


@dataclass
class Edge:
    start: Box
    end: Box
    uses: list[Use] = field(default_factory=list)  # that it stands for
    weight: Item | None = None


class View:
    """`shown` are all of the snapshot's items, or those in focus."""

    def __init__(
        self,
        snapshot: Snapshot,
        shown: list[Item],
        parts: list[Box],
        apart: list[Item],
        may_bundle: bool = True,
    ) -> None:
        self.snapshot, self.shown = snapshot, shown
        place = {item: i for i, item in enumerate(shown)}
        self.boxes = with_leaves(parts, set(shown), apart, may_bundle)
        self.boxes.sort(key=lambda box: place[box.out])
        self.computed = {item for part in parts for item in part.ops}
        self.edges = _edges(self.boxes, self.computed)
        self.surprises: list[str] = []  # more notes, on numbers that do not belong to this graph
        kinds = {box.kind for box in self.boxes}
        self.level: Level = "operations" if kinds == {"value"} else "layers"
        if "neuron" in kinds:
            self.level = "neurons"

    def opened(self, box: Box) -> View:
        """The view of what is inside one of its boxes."""
        return View(self.snapshot, self.shown, with_groups_opened(arranged(box.inside())), [])

    def notes(self) -> list[str]:
        notes = []
        if hidden := len(self.snapshot.items) - len(self.shown):
            first = self.shown[0].name
            notes.append(f"Only the paths from {first}: {hidden:,} other values are left out.")
        if closed := [box for box in self.boxes if box.kind != "value"]:
            into = "1 box" if len(closed) == 1 else f"{len(closed)} boxes"
            notes.append(
                f"{sum(len(box.items) for box in closed):,} values are folded into {into}."
            )
        return notes


def view(snapshot: Snapshot, level: Level | None, focus: Target | None) -> View:
    if level not in (None, *LEVELS):
        raise ValueError(f"level is 'operations', 'neurons' or 'layers', not {level!r}.")
    items = snapshot.downstream(focus)
    ops = [item for item in items if item.op]
    ends = set(snapshot.roots) if focus is None else {*snapshot.roots, items[0]}
    apart = [item for item in items if item in ends and not item.op]
    groups = {group for item in ops for group in item.groups}
    neurons = networks.drawable(snapshot.neurons, items)
    if not level and any(isinstance(g.owner, str) for n in neurons for g in n.net.groups):
        neurons = []  # the user has said how to fold them

    def attempt(parts: list[Box], most: int) -> View | None:
        found = (
            View(snapshot, items, parts, apart, may_bundle=False) if len(parts) <= most else None
        )
        return (
            found if found and len(found.boxes) <= most and len(found.edges) <= MAX_EDGES else None
        )

    is_network = len(neurons) >= 3 and focus is None
    flat = [Box("value", [item]) for item in ops[: MAX_BOXES + 1]]  # more would be refused too
    by_neuron = networks.by_neuron(ops, neurons) if neurons else flat
    if level in ("operations", "neurons"):
        found = attempt(flat if level == "operations" else by_neuron, MAX_BOXES)
        if found is None:
            raise ValueError(
                f"At this level the picture has more than {MAX_BOXES} boxes or {MAX_EDGES:,} "
                "edges. Leave out level= for a summary, or pass focus=node for just the paths "
                "from that node."
            )
    else:
        found = None
        if not level and not is_network and (focus is not None or not groups):
            found = attempt(flat, MOST if groups and not neurons else FOLD_ABOVE)
        if not level and not found and neurons and (is_network or len(items) > FOLD_ABOVE):
            several_samples = len({neuron.unit for neuron in neurons}) < len(neurons)
            found = attempt(by_neuron, MOST if several_samples else FOLD_ABOVE)  # a tangle sooner
    if found is None:
        by_layer = networks.by_layer(by_neuron) if neurons and (level or is_network) else None
        most = MOST if groups or len(items) > FOLD_ABOVE else FOLD_ABOVE
        parts = with_groups_opened(arranged(by_layer or by_group(ops, 0), most))
        found = View(snapshot, items, parts, apart)
    found.level = level or found.level
    return found


def _edges(boxes: list[Box], computed: set[Item]) -> list[Edge]:
    """One for each use between two values, and else one for each pair of boxes."""
    box_of: dict[Item | None, Box] = {item: box for box in boxes for item in box.items}
    edges: dict[object, Edge] = {}
    for box in boxes:
        if box.kind == "neuron":
            edges |= {id(edge): edge for edge in _edges_to_neuron(box, box_of)}
            continue
        for item in box.items:
            for i, operand in enumerate(item.operands if item in computed else ()):
                if (start := box_of.get(operand)) and start is not box:
                    is_single = box.kind == "value" and start.kind in ("value", "neuron")
                    edge = edges.setdefault(
                        (item, i) if is_single else (start, box), Edge(start, box)
                    )
                    edge.uses.append((item, i))
            if (start := box_of.get(item.origin)) and start is not box:
                edges.setdefault((start, box), Edge(start, box))
    return list(edges.values())


def _edges_to_neuron(box: Box, box_of: dict[Item | None, Box]) -> list[Edge]:
    """A weight is the edge from its input. Any other leaf has an edge if it has a box."""
    (neuron,) = box.neurons
    edges = [
        Edge(box_of[given], box, neuron.uses_of(weight), weight)
        for weight, given in neuron.pairs
        if given in box_of
    ]
    others = [weight for weight, given in neuron.pairs if given not in box_of]
    for leaf in filter(None, (*others, neuron.bias)):
        if leaf in box_of and not box_of[leaf].opens:
            edges.append(Edge(box_of[leaf], box, neuron.uses_of(leaf)))
    return edges
