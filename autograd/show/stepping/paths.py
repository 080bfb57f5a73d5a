"""explain: a gradient is a sum over paths, of the product of the local derivatives along each."""

import heapq
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays.ieee import quiet
from ...engine import Node
from ..documents.blocks import Blocks, Heading, Maths, Table
from ..documents.pages import Shown
from ..maths.formulas import Number
from ..maths.notation import text
from ..maths.numerals import Numbers, Position, elided, number, subscript, tidy
from ..reading.flow import Flow
from ..reading.items import Item, Use
from ..reading.snapshot import Target, snapshot_of
from .backward import Backward
from .narrator import Narrator

MANY = 10**15


class Path(NamedTuple):
    names: list[str]  # from the node to the loss
    locals: list[Numbers | None]  # a local derivative for each hop; None between arrays
    product: Numbers


class Route(NamedTuple):
    """A path while it is sought: its first edge, and the route on from there. At the loss, none."""

    log_size: float
    first: tuple[Use, Route] | None


@dataclass(repr=False)
class Explanation(Shown):
    """The products of `.paths`, plus `.remainder` for all the other paths, make `.gradient`."""

    title: str
    gradient: Numbers
    paths: list[Path]
    remainder: Numbers
    count: int  # of all paths, up to 10**15
    details: Blocks

    def blocks(self) -> Blocks:
        rows: list[list[str | Maths]] = [
            [elided(path.names, " -> "), _factors(path), number(path.product)]
            for path in self.paths
        ]
        many = f"{self.count:,}" if self.count < MANY else "over 10**15"
        if others := self.count - len(self.paths):
            rest = f"the other {others:,}" if self.count < MANY else "all the others"
            rows.append([rest, "", number(self.remainder)])
        return [
            Heading(f"{self.title} = {number(self.gradient)}"),
            f"Multiply the local derivatives along a path, and add up the paths. There "
            f"{'is' if self.count == 1 else 'are'} {many}.",
            Table(["path", "local derivatives", "product"], rows),
            *self.details,
        ]


def _factors(path: Path) -> str:
    factors = [
        text.bracket(text.piece(Number(local, 4))) for local in path.locals if local is not None
    ]
    if len(factors) < len(path.locals):
        return "array rules, one after another"
    return elided(factors, " x ") or "1"


@quiet
def explanation(loss: Node, node: Target, most: int) -> Explanation:
    snapshot = snapshot_of(loss, "explain")
    flow = Flow(snapshot)
    start, at = flow.with_gradient(node)

    # Keep, for every item, only its few largest routes to the loss. That takes linear time.
    best = {flow.root: [Route(0.0, None)]}
    count = {flow.root: 1}
    for item in reversed(snapshot.downstream(node)):
        if item is not flow.root and item in flow.grads:
            flows = flow.flows(item)
            count[item] = min(MANY, sum(count[user] for user, _ in flows))
            sizes = {edge: _log_size(flow, *edge) for edge in flows}
            routes = (
                Route(onward.log_size + size, ((user, i), onward))
                for (user, i), size in sizes.items()
                for onward in best[user]
            )
            best[item] = heapq.nlargest(most, routes, key=lambda route: route.log_size)

    paths = [_follow(flow, start, route, at) for route in best[start]]
    paths.sort(key=lambda path: -np.abs(path.product).sum())
    gradient = tidy(np.asarray(flow.grads[start])[at])
    remainder = gradient - sum(path.product for path in paths)
    narrator = Narrator(flow, snapshot.items, digits=4)
    edges = list(flow.flows(start))[:most] if at else []
    details: Blocks = [Backward(narrator, user).working(i, at) for user, i in edges]
    if np.size(gradient) > 4:
        details += narrator.board.show([narrator.gradient(start)])
    title = text(narrator.gradient(start)) + subscript(at)
    return Explanation(title, gradient, paths, remainder, count[start], details)


def _log_size(flow: Flow, item: Item, i: int) -> float:
    """How much an edge scales the gradient: exactly for numbers, and roughly for arrays."""
    if item.is_scalar_step:
        size = abs(float(flow.local(item, i)))
    else:
        size = float(np.linalg.norm(flow.piece(item, i)) / np.linalg.norm(flow.grads[item]))
    return math.log(size) if 0 < size < math.inf else -math.inf


def _follow(flow: Flow, start: Item, route: Route, at: Position) -> Path:
    edges = []
    while route.first:
        edge, route = route.first
        edges.append(edge)
    product = flow.seed
    for item, i in reversed(edges):
        if item.is_scalar_step:
            product = product * flow.local(item, i)
        else:
            product = flow.through(item, i, product)
        if flow.masked:  # what was not selected contributes nothing, even where it is nan
            product = np.where(np.isfinite(product) | (flow.piece(item, i) != 0), product, 0.0)
    return Path(
        [start.name, *(item.name for item, _ in edges)],
        [flow.local(item, i) if item.is_scalar_step else None for item, i in edges],
        tidy(np.asarray(start.unfrozen(product))[at]),
    )
