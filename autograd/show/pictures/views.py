"""Which boxes and edges a picture has."""

from dataclasses import dataclass, field
from typing import Literal

from ..reading.items import Item, Use
from ..reading.snapshot import Snapshot, Target
from . import networks
from .folding import MOST, arranged, with_groups_opened
from .leaves import with_leaves
from .parts import Box, by_group

type Level = Literal["operations", "neurons", "layers"]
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
    chooser = Chooser(snapshot, focus)
    if level is None:
        return chooser.default()
    if level == "layers":
        found: View | None = chooser.layers(joins_neurons=True)
    else:
        found = chooser.neurons(MAX_BOXES) if level == "neurons" else chooser.operations(MAX_BOXES)
    if found is None:
        raise ValueError(
            f"At this level the picture has more than {MAX_BOXES} boxes or {MAX_EDGES:,} edges. "
            "Leave out level= for a summary, or pass focus=node for just the paths from that node."
        )
    found.level = level
    return found


class Chooser:
    """The view at each level; or None, if it would have more than `most` boxes."""

    def __init__(self, snapshot: Snapshot, focus: Target | None) -> None:
        self.snapshot, self.has_focus = snapshot, focus is not None
        self.items = snapshot.downstream(focus)
        self.ops = [item for item in self.items if item.op]
        ends = {*snapshot.roots, self.items[0]} if self.has_focus else set(snapshot.roots)
        self.apart = [item for item in self.items if item in ends and not item.op]
        self.has_groups = any(item.groups for item in self.ops)
        self.units = networks.drawable(snapshot.neurons, self.items)

    def default(self) -> View:
        if any(isinstance(group.owner, str) for unit in self.units for group in unit.net.groups):
            return self.layers(joins_neurons=False)  # the user has said how to fold them
        is_network, found = len(self.units) >= 3 and not self.has_focus, None
        if not is_network and (self.has_focus or not self.has_groups):
            found = self.operations(MOST if self.has_groups and not self.units else FOLD_ABOVE)
        if not found and self.units and (is_network or len(self.items) > FOLD_ABOVE):
            several_samples = len({neuron.unit for neuron in self.units}) < len(self.units)
            found = self.neurons(MOST if several_samples else FOLD_ABOVE)  # a tangle sooner
        return found or self.layers(joins_neurons=is_network)

    def operations(self, most: int) -> View | None:
        return self._unfolded([Box("value", [item]) for item in self.ops[: most + 1]], most)

    def neurons(self, most: int) -> View | None:
        if not self.units:
            return self.operations(most)
        return self._unfolded(networks.by_neuron(self.ops, self.units), most)

    def layers(self, joins_neurons: bool) -> View:
        parts = None
        if joins_neurons and self.units:
            parts = networks.by_layer(networks.by_neuron(self.ops, self.units))
        most = MOST if self.has_groups or len(self.items) > FOLD_ABOVE else FOLD_ABOVE
        parts = with_groups_opened(arranged(parts or by_group(self.ops, 0), most))
        return View(self.snapshot, self.items, parts, self.apart)

    def _unfolded(self, parts: list[Box], most: int) -> View | None:
        if len(parts) > most:
            return None
        found = View(self.snapshot, self.items, parts, self.apart, may_bundle=False)
        return found if len(found.boxes) <= most and len(found.edges) <= MAX_EDGES else None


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
