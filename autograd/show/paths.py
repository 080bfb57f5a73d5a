"""explain: a gradient is a sum over paths, of the product of the local derivatives along each."""

import heapq
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..arrays import ArrayOp
from .document import Blocks, Heading, Maths, Shown, Table
from .flow import Flow, quiet, tidy, unfrozen
from .formulas import bracket, elided, number, signed
from .snapshot import Item, Snapshot, root_of
from .steps import Narrator

MANY = 10**15


class Path(NamedTuple):
    names: list[str]  # from the node to the loss
    locals: list  # a local derivative for each hop; None where a hop is between arrays
    product: Any


@dataclass(repr=False)
class Explanation(Shown):
    """The products of `.paths`, plus `.remainder` for all the other paths, make `.gradient`."""

    title: str
    gradient: Any
    paths: list[Path]
    remainder: Any
    count: int  # of all paths, up to 10**15
    details: list[str]

    def blocks(self) -> Blocks:
        rows = [[elided(p.names, " -> "), _factors(p), number(p.product)] for p in self.paths]
        many = f"{self.count:,}" if self.count < MANY else "over 10**15"
        if others := self.count - len(self.paths):
            rest = f"the other {others:,}" if self.count < MANY else "all the others"
            rows.append([rest, "", number(self.remainder)])
        return [
            Heading(f"{self.title} = {number(self.gradient)}"),
            f"Multiply the local derivatives along a path, and add up the paths. There "
            f"{'is' if self.count == 1 else 'are'} {many}.",
            Table(["path", "local derivatives", "product"], rows),
            *map(Maths, self.details),
        ]


def _factors(path: Path) -> str:
    if None in path.locals:
        return "array rules, one after another"
    return elided([bracket(signed(x)) for x in path.locals], " x ") or "1"


@quiet
def explanation(loss: Any, node: Any, most: int) -> Explanation:
    snapshot = Snapshot([root_of(loss, "explain")])
    flow = Flow(snapshot)
    start, at = flow.with_gradient(node)

    # Keep, for every item, only its few largest paths to the loss. That takes linear time.
    best: dict[Item, list] = {flow.root: [(0.0, None, None)]}
    count = {flow.root: 1}
    for item in reversed(snapshot.downstream(node)):
        if item is not flow.root and item in flow.grads:
            flows = flow.flows(item)
            count[item] = min(MANY, sum(count[user] for user, _ in flows))
            sizes = {edge: _log_size(flow, *edge) for edge in flows}
            ways = ((way[0] + size, e, way) for e, size in sizes.items() for way in best[e[0]])
            best[item] = heapq.nlargest(most, ways, key=lambda way: way[0])

    paths = [_follow(flow, start, way, at) for way in best[start]]
    paths.sort(key=lambda path: -np.abs(path.product).sum())
    gradient = tidy(np.asarray(flow.grads[start])[at])
    remainder = gradient - sum(path.product for path in paths)
    tell = Narrator(flow, [], None, 4)
    edges = list(flow.flows(start))[:most] if at else []
    details = [f"From {user.name}, {tell.cell(user, i, at)}" for user, i in edges]
    title = tell.d(start) + (str(list(at)) if at else "")
    return Explanation(title, gradient, paths, remainder, count[start], details)


def _single(item: Item) -> bool:
    return not isinstance(item.op, ArrayOp) and not item.shape


def _log_size(flow: Flow, item: Item, i: int) -> float:
    """How much an edge scales the gradient: exactly for numbers, and roughly for arrays."""
    if _single(item):
        size = abs(flow.local(item, i))
    else:
        size = np.linalg.norm(flow.piece(item, i)) / np.linalg.norm(flow.grads[item])
    return math.log(size) if 0 < size < math.inf else -math.inf


def _follow(flow: Flow, start: Item, way: tuple, at: tuple) -> Path:
    edges = []
    while way[1]:
        edges.append(way[1])
        way = way[2]
    g = flow.seed
    for item, i in reversed(edges):
        g = g * flow.local(item, i) if _single(item) else flow.through(item, i, g)
        if flow.masked:  # what was not selected contributes nothing, even where it is nan
            g = np.where(np.isfinite(g) | (flow.piece(item, i) != 0), g, 0.0)
    locals_ = [flow.local(item, i) if _single(item) else None for item, i in edges]
    return Path(
        [start.name, *(item.name for item, _ in edges)],
        locals_,
        tidy(np.asarray(unfrozen(start, g))[at]),
    )
