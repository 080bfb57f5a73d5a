"""Which boxes and edges a picture has: one graph at three levels, and folded if it is large."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from .neurons import Neuron
from .snapshot import Item, Snapshot

LEVELS = ("operations", "neurons", "layers")
FOLD_ABOVE = 60  # boxes
MAX_BOXES, MAX_EDGES = 200, 1200  # even when a level is asked for


@dataclass(eq=False)
class Box:
    kind: str  # "value", "neuron", "layer" or "group"
    items: list[Item]  # all that it stands for; the last is what it gives out
    neurons: list[Neuron] = field(default_factory=list)


@dataclass
class Edge:
    start: Box
    end: Box
    use: tuple[Item, int] | None = None  # the one use that it stands for, if it is just one
    weight: Item | None = None


@dataclass
class View:
    level: str
    boxes: list[Box]
    edges: list[Edge]
    notes: list[str]


def view(snapshot: Snapshot, level: str | None, focus: Any) -> View:
    if level not in (None, *LEVELS):
        raise ValueError(f"level is 'operations', 'neurons' or 'layers', not {level!r}.")
    items = snapshot.downstream(focus)
    shown = set(items)
    apart = {*snapshot.roots, *([] if focus is None else items[:1])}
    notes = []
    if hidden := len(snapshot.items) - len(items):
        notes.append(f"Only the paths from {items[0].name}: {hidden:,} other values are left out.")
    neurons = [n for n in snapshot.neurons if n.net in shown and n.net is not items[0]]
    neurons = [n for n in neurons if not any(x and x.op for x in (n.unit, n.bias))]
    scalar = [n for n in neurons if not n.net.shape]
    several_samples = len({n.unit for n in scalar}) < len(scalar)
    first = 0 if focus is not None else 2 if _spans(items) else 1 if len(scalar) >= 3 else 0
    for tried in [level] if level else LEVELS[first:]:
        folded = {"operations": [], "neurons": scalar, "layers": neurons}[tried]
        boxes = _boxes(items, folded, tried, apart)
        limit = MAX_BOXES if level and tried != "layers" else FOLD_ABOVE
        limit //= 3 if level is None and tried == "neurons" and several_samples else 1  # a tangle
        if len(boxes) <= limit and len(edges := _edges(boxes)) <= MAX_EDGES:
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
    if len(boxes) < len(items):
        kinds = Counter(box.kind for box in boxes if box.kind != "value")
        into = " and ".join(f"{n} {kind}{'s' * (n > 1)}" for kind, n in kinds.items())
        count = len(items) - (len(boxes) - kinds.total())
        notes.append(f"{count:,} values are folded into {into}.")
    return View(tried, boxes, edges, notes)


def _spans(items: list[Item]) -> dict[Item, Box]:
    """The insides of layers that are built from many ops, such as a convolution."""
    home: dict[Item, Box] = {}
    for out in reversed(items):
        if out.shape and (span := out.node.span) and out not in home:
            home[out], inside = Box("layer", []), [out]
            for item in inside:
                for x in item.operands:
                    own = x and (x.node.born > span.start or x.node.role in ("weight", "bias"))
                    if own and x not in home:
                        home[x] = home[out]
                        inside.append(x)
    return home


def _boxes(items: list[Item], neurons: list[Neuron], level: str, apart: set) -> list[Box]:
    shown, home = set(items), _spans(items) if level == "layers" else {}
    groups: dict[Any, Box] = {}
    inside = {part for neuron in neurons for part in neuron.parts}
    absorbed: dict[Item, bool] = {}
    for neuron in neurons:
        key = (neuron.owner is None, neuron.layer) if level == "layers" else neuron
        box = groups.setdefault(key, Box(level[:-1], []))
        box.neurons.append(neuron)
        for leaf in [*(w for w, _ in neuron.pairs), neuron.bias]:
            if leaf in shown and leaf not in apart and leaf not in absorbed:
                # In a layer always; in a neuron, unless something else has an edge from it.
                absorbed[leaf] = level == "layers" or all(user in inside for user, _ in leaf.uses)
                if absorbed[leaf]:
                    home[leaf] = box
        home.update(dict.fromkeys((*neuron.parts, neuron.out), box))
    if level == "neurons":  # a leaf that is some neuron's input needs a box for that edge
        for neuron in neurons:
            for _, x in neuron.pairs:
                if x and x.op is None:
                    home.pop(x, None)
    else:
        fed = {x for neuron in neurons for _, x in neuron.pairs if x in shown and x.op is None}
        if len(fed := fed - apart - set(home)) > 1:
            home.update(dict.fromkeys(fed, Box("group", [])))
    for item in items:
        if item not in home:
            home[item] = Box("value", [])
        home[item].items.append(item)
    return list({home[item]: None for item in items})


def _edges(boxes: list[Box]) -> list[Edge]:
    home = {item: box for box in boxes for item in box.items}
    edges, joined = [], set()
    for box in boxes:
        if box.kind == "neuron":
            (neuron,) = box.neurons
            edges += [Edge(home[x], box, None, w) for w, x in neuron.pairs if x in home]
            apart = [w for w, x in neuron.pairs if x not in home] + [neuron.bias]
            edges += [Edge(home[x], box) for x in apart if x in home and home[x].kind == "value"]
            continue
        for item in box.items:
            for i, operand in enumerate(item.operands):
                start = home.get(operand)
                if start and box.kind == "value" and start.kind in ("value", "neuron"):
                    edges.append(Edge(start, box, (item, i)))
                elif start and start is not box and (start, box) not in joined:
                    joined.add((start, box))
                    edges.append(Edge(start, box))
    return edges


def depths(boxes: list[Box]) -> dict[Box, int]:
    """How many boxes lie on the longest way from a leaf to each box."""
    home = {x: box for box in boxes for x in box.items if x.op or box.kind in ("value", "group")}
    depth: dict[Box, int] = {}
    for box in sorted(boxes, key=lambda box: (bool(box.items[-1].op), box.items[-1].node.born)):
        before = {home.get(x) for item in box.items for x in item.operands}
        depth[box] = 1 + max((depth.get(x, -1) for x in before if x), default=-1)
    return depth


def _folded(boxes: list[Box], apart: set) -> list[Box]:
    """Keep the layers and both ends. Merge the crowded depths, and the whole of a long middle."""
    depth = depths(boxes)
    few_layers = sum(box.kind == "layer" for box in boxes) <= 12
    kept = [b for b in boxes if (b.kind == "layer" and few_layers) or b.items[-1] in apart]
    kept = kept if len(kept) <= 30 else []  # a crowd of results is folded like any other
    loose = [box for box in boxes if box not in kept]
    levels = sorted({depth[box] for box in loose})
    middle = set(levels[3:-2]) if len(levels) > 6 else set()
    groups: dict[Any, list] = defaultdict(list)
    for box in loose:
        last = box.items[-1]
        groups["middle" if depth[box] in middle else (depth[box], last.op or last.kind)].append(box)
    if len(groups) > 24:  # too many kinds of op side by side
        merged: dict[Any, list] = defaultdict(list)
        for key, group in groups.items():
            merged[key[0]] += group
        groups = merged
    folded = list(kept)
    for group in groups.values():
        items = sorted((x for box in group for x in box.items), key=lambda item: item.node.born)
        folded += group if len(group) <= 3 else [Box("group", items)]
    return sorted(folded, key=lambda box: box.items[0].node.born)
