"""Which boxes and edges a picture has: one graph at three levels, and folded if it is large."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ...arrays.tensor import Tensor
from ..reading.formulas import counted
from ..reading.items import Item, Use
from ..reading.neurons import Neuron
from ..reading.snapshot import Snapshot, Target
from ..spans import Span

Level: TypeAlias = Literal["operations", "neurons", "layers"]
LEVELS: tuple[Level, ...] = ("operations", "neurons", "layers")
FOLD_ABOVE = 60  # boxes
MAX_BOXES, MAX_EDGES = 200, 1200  # even when a level is asked for


@dataclass(eq=False)
class Box:
    kind: Literal["value", "neuron", "layer", "group"]
    items: list[Item] = field(default_factory=list)  # all that it stands for
    neurons: list[Neuron] = field(default_factory=list)
    title: str = ""  # of a layer that is not made of neurons

    @property
    def out(self) -> Item:
        """What the box gives out."""
        return self.items[-1]


@dataclass
class Edge:
    start: Box
    end: Box
    use: Use | None = None  # the one use that it stands for, if it is just one
    weight: Item | None = None


@dataclass
class View:
    level: Level
    boxes: list[Box]
    edges: list[Edge]
    notes: list[str]


def view(snapshot: Snapshot, level: Level | None, focus: Target | None) -> View:
    if level not in (None, *LEVELS):
        raise ValueError(f"level is 'operations', 'neurons' or 'layers', not {level!r}.")
    items = snapshot.downstream(focus)
    shown = set(items)
    apart = set(snapshot.roots)  # these keep a box of their own
    if focus is not None:
        apart.add(items[0])
    neurons = [
        neuron
        for neuron in snapshot.neurons
        if neuron.net in shown and neuron.net is not items[0] and _has_own_weights(neuron)
    ]
    scalar = [neuron for neuron in neurons if not neuron.net.shape]
    foldable = {"operations": [], "neurons": scalar, "layers": neurons}

    for tried in (level,) if level else _levels_to_try(items, scalar, focus):
        boxes = _boxes(items, foldable[tried], tried, apart)
        edges = _edges(boxes) if len(boxes) <= _most_boxes(tried, level, scalar) else None
        if edges is not None and len(edges) <= MAX_EDGES:
            break
    else:
        if level in ("operations", "neurons"):
            raise ValueError(
                f"At this level the picture has {len(boxes):,} boxes; the limit is {MAX_BOXES} "
                f"boxes and {MAX_EDGES:,} edges. Leave out level= for a summary, or pass "
                "focus=node for just the paths from that node."
            )
        boxes = _folded(boxes, apart)
        edges = _edges(boxes)
    return View(tried, boxes, edges, _notes(snapshot, items, boxes))


def _has_own_weights(neuron: Neuron) -> bool:
    """Whether they are leaves, and not read out of a Tensor that has a box of its own."""
    return neuron.unit.op is None and (neuron.bias is None or neuron.bias.op is None)


def _levels_to_try(
    items: list[Item], scalar: list[Neuron], focus: Target | None
) -> tuple[Level, ...]:
    if focus is None and _spans(items):
        return ("layers",)
    if focus is None and len(scalar) >= 3:
        return ("neurons", "layers")
    return LEVELS


def _most_boxes(level: Level, asked_for: Level | None, scalar: list[Neuron]) -> int:
    if asked_for in ("operations", "neurons"):
        return MAX_BOXES
    several_samples = len({neuron.unit for neuron in scalar}) < len(scalar)
    if level == "neurons" and several_samples:  # their edges make a tangle
        return FOLD_ABOVE // 3
    return FOLD_ABOVE


def _notes(snapshot: Snapshot, items: list[Item], boxes: list[Box]) -> list[str]:
    notes = []
    if hidden := len(snapshot.items) - len(items):
        notes.append(f"Only the paths from {items[0].name}: {hidden:,} other values are left out.")
    if len(boxes) < len(items):
        kinds = Counter(box.kind for box in boxes if box.kind != "value")
        into = " and ".join(counted(count, kind) for kind, count in kinds.items())
        folded = len(items) - (len(boxes) - kinds.total())
        notes.append(f"{folded:,} values are folded into {into}.")
    return notes


def _spans(items: list[Item]) -> dict[Item, Box]:
    """The insides of layers that are built from many ops, such as a convolution."""
    box_of: dict[Item, Box] = {}
    for out in reversed(items):
        span: Span | None = out.node.span if isinstance(out.node, Tensor) else None
        if span is None or not out.shape or out in box_of:
            continue
        box_of[out], inside = Box("layer", title=span.title), [out]
        for item in inside:  # the list grows as we go
            for operand in item.inputs:
                own = operand.node.born > span.start or operand.node.role in ("weight", "bias")
                if own and operand not in box_of:
                    box_of[operand] = box_of[out]
                    inside.append(operand)
    return box_of


def _boxes(items: list[Item], neurons: list[Neuron], level: Level, apart: set[Item]) -> list[Box]:
    foldable = set(items) - apart
    box_of = _spans(items) if level == "layers" else {}
    layers: dict[tuple[bool, int], Box] = {}  # nn's layers are numbered apart from the user's
    inside = {part for neuron in neurons for part in neuron.parts}
    decided: set[Item] = set()
    for neuron in neurons:
        if level == "layers":
            box = layers.setdefault((neuron.owner is None, neuron.layer), Box("layer"))
        else:
            box = Box("neuron")
        box.neurons.append(neuron)
        for leaf in filter(None, [*neuron.weights, neuron.bias]):
            if leaf in foldable and leaf not in decided:
                decided.add(leaf)
                # In a layer always; in a neuron, unless something else has an edge from it.
                if level == "layers" or all(user in inside for user, _ in leaf.uses):
                    box_of[leaf] = box
        box_of.update(dict.fromkeys((*neuron.parts, neuron.out), box))

    fed = {given for neuron in neurons for given in neuron.inputs if given.op is None}
    if level == "neurons":  # a leaf that is some neuron's input needs a box for that edge
        for leaf in fed:
            box_of.pop(leaf, None)
    elif len(loose := (fed & foldable) - set(box_of)) > 1:
        box_of.update(dict.fromkeys(loose, Box("group")))
    for item in items:
        if item not in box_of:
            box_of[item] = Box("value")
        box_of[item].items.append(item)
    return list(dict.fromkeys(box_of[item] for item in items))


def _edges(boxes: list[Box]) -> list[Edge]:
    box_of: dict[Item | None, Box] = {item: box for box in boxes for item in box.items}
    edges, joined = [], set()
    for box in boxes:
        if box.kind == "neuron":
            edges += _edges_to_neuron(box, box_of)
            continue
        for item in box.items:
            for i, operand in enumerate(item.operands):
                start = box_of.get(operand)
                if start and box.kind == "value" and start.kind in ("value", "neuron"):
                    edges.append(Edge(start, box, (item, i)))
                elif start and start is not box and (start, box) not in joined:
                    joined.add((start, box))
                    edges.append(Edge(start, box))
    return edges


def _edges_to_neuron(box: Box, box_of: dict[Item | None, Box]) -> list[Edge]:
    """A weight is the edge from its input. Any other leaf has an edge if it has a box."""
    (neuron,) = box.neurons
    edges = [
        Edge(box_of[given], box, weight=weight) for weight, given in neuron.pairs if given in box_of
    ]
    others = [weight for weight, given in neuron.pairs if given not in box_of]
    starts = [box_of.get(leaf) for leaf in (*others, neuron.bias)]
    return edges + [Edge(start, box) for start in starts if start and start.kind == "value"]


def depths(boxes: list[Box]) -> dict[Box, int]:
    """How many boxes lie on the longest way from a leaf to each box."""
    box_of = {
        item: box
        for box in boxes
        for item in box.items
        if item.op or box.kind in ("value", "group")  # a shared weight ranks no neuron
    }
    depth: dict[Box, int] = {}
    for box in sorted(boxes, key=lambda box: (box.out.op is not None, box.out.node.born)):
        before = {box_of.get(operand) for item in box.items for operand in item.inputs}
        depth[box] = 1 + max((depth.get(start, -1) for start in before if start), default=-1)
    return depth


def _folded(boxes: list[Box], apart: set[Item]) -> list[Box]:
    """Keep the layers and both ends. Merge the crowded depths, and the whole of a long middle."""
    depth = depths(boxes)
    few_layers = sum(box.kind == "layer" for box in boxes) <= 12
    kept = [box for box in boxes if (box.kind == "layer" and few_layers) or box.out in apart]
    kept = kept if len(kept) <= 30 else []  # a crowd of results is folded like any other
    loose = [box for box in boxes if box not in kept]
    levels = sorted({depth[box] for box in loose})
    middle = set(levels[3:-2]) if len(levels) > 6 else set()

    def grouped(by_op: bool) -> list[list[Box]]:
        groups: dict[Hashable, list[Box]] = defaultdict(list)
        for box in loose:
            sort = (box.out.op or box.out.kind) if by_op else None
            groups["middle" if depth[box] in middle else (depth[box], sort)].append(box)
        return list(groups.values())

    groups = grouped(by_op=True)
    if len(groups) > 24:  # too many kinds of op side by side
        groups = grouped(by_op=False)
    for group in groups:
        items = [item for box in group for item in box.items]
        items.sort(key=lambda item: item.node.born)
        kept += group if len(group) <= 3 else [Box("group", items)]
    return sorted(kept, key=lambda box: box.items[0].node.born)
