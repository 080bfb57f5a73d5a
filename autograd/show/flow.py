"""The backward pass over a snapshot, edge by edge. The engine does the sums; nothing is written."""

from typing import Any

import numpy as np

from .. import hooks
from ..arrays import ArrayOp, masked
from ..arrays.chain import unbroadcast
from ..arrays.ieee import as_ieee
from ..arrays.kernels import kernel
from ..calculus.derivatives import grad
from ..engine import Node, backpropagate, order
from ..scalar.modes import muted, setting
from .snapshot import Item, Snapshot

quiet = np.errstate(all="ignore")


class Flow:
    @quiet
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, (self.root,) = snapshot, snapshot.roots
        root = self.root.node
        if not self.root.tracked:
            raise RuntimeError(hooks.NOTHING_TRACKED)
        if np.size(self.root.value) != 1:
            root.first_gradient()  # raises, and says how to get one number
        nodes, self.seed = order(root), tidy(np.ones(root.shape))
        seed = np.asarray(self.seed) if hasattr(root, "ndim") else self.seed
        self.masked: dict = {}  # what went along each edge, if the pass met inf or nan
        grads = masked.attempt(backpropagate, nodes, seed, nodes)
        if grads is None:
            careful = masked.MaskedPass(nodes, seed)
            grads, self.masked = careful.grads, careful.pieces
        self.grads: dict[Item, Any] = {}
        for node, g in grads.items():
            if item := snapshot.of.get(node):
                self.grads[item] = tidy(self.grads.get(item, 0.0) + unfrozen(item, g))
        self._running: dict[Item, tuple] = {}
        self._locals: dict[Item, dict] = {}

    def with_gradient(self, what: Any, cell: tuple = ()) -> tuple[Item, tuple]:
        """The item and position for a name or a node, which must be one that gets a gradient."""
        item, at = self.snapshot.locate(what)
        at = cell or at
        inside = [isinstance(i, int) and -n <= i < n for i, n in zip(at, item.shape, strict=False)]
        if at and (len(at) != len(item.shape) or not all(inside)):
            raise ValueError(f"{item.name} has shape {item.shape}, so it has no cell {list(at)}.")
        if item not in self.grads or item.frozen_at(at):
            name = item.name + str(list(at)) * bool(at)
            raise ValueError(f"{name} gets no gradient: it is a plain input, or frozen.")
        return item, at

    def local(self, item: Item, i: int) -> Any:
        """The local derivative of an elementwise or fused op."""
        if item not in self._locals:
            self._locals[item] = local_derivatives(item)
        return self._locals[item][i]

    @quiet
    def through(self, item: Item, i: int, upstream: Any) -> Any:
        """What operand i receives from `upstream`, in its own shape. It runs on nodes too."""
        if not isinstance(upstream, Node):
            upstream = np.asarray(upstream)
        if isinstance(item.op, ArrayOp):
            (piece,) = item.op.vjps(upstream, as_ieee(item.saved), [i])
        else:
            piece = upstream * self.local(item, i)
        return unbroadcast(piece, item.operands[i].shape)

    @quiet
    def piece(self, item: Item, i: int) -> Any:
        """What went along this edge in the real pass."""
        piece = self.masked.get((item.node, i))
        if piece is None:
            piece = self.through(item, i, self.grads[item])
        piece = unbroadcast(np.asarray(piece), item.operands[i].shape)
        return tidy(unfrozen(item.operands[i], piece))

    def flows(self, source: Item) -> dict[tuple, int]:
        """The edges that bring `source` its gradient, numbered in the order that they arrive."""
        if source not in self._running:
            edges = [edge for edge in source.flows if edge[0] in self.grads]
            self._running[source] = ({edge: n for n, edge in enumerate(edges)}, edges, [])
        return self._running[source][0]

    @quiet
    def after(self, source: Item, n: int) -> Any:
        """The gradient of `source` once n of its uses have added in; None before the first."""
        self.flows(source)
        _, edges, totals = self._running[source]
        while len(totals) < n:
            totals.append((totals[-1] if totals else 0.0) + self.piece(*edges[len(totals)]))
        return totals[n - 1] if n else None

    def total(self, item: Item) -> Any:
        """The item's gradient as the steps add it up."""
        return tidy(self.seed if item is self.root else self.after(item, len(self.flows(item))))

    def terms(self, item: Item, i: int, at: tuple) -> list[tuple]:
        """(upstream, local) for each cell of `item` that one cell of its operand went into."""
        try:
            column = grad(lambda g: self.through(item, i, g.reshape(item.shape))[at])
            with setting(muted, True):
                locals_ = column(np.ones((1, *item.shape))).ravel()
        except FloatingPointError:
            return []
        pairs = zip(np.ravel(self.grads[item]).tolist(), locals_.tolist(), strict=True)
        return sorted((pair for pair in pairs if pair[1]), key=lambda pair: not pair[0])

    @quiet
    def replay(self, changed: dict[Item, Any]) -> float:
        """The result if these items had other values, along the same branches as before."""
        values = dict(changed)
        for item in self.snapshot.items:
            if item not in values and any(x in values for x in item.operands):
                given = [
                    values.get(x, old) for x, old in zip(item.operands, item.saved, strict=False)
                ]
                values[item] = kernel(item.op)(*as_ieee(given), *item.saved[len(given) : -1])
        return np.asarray(values.get(self.root, self.root.value)).item()


@quiet
def local_derivatives(item: Item) -> dict[int, Any]:
    saved = as_ieee(item.saved)
    found = [item.op.slope(i, saved) for i in item.wanted]
    return dict(zip(item.wanted, map(tidy, found), strict=True))


def tidy(x: Any) -> Any:
    """A float, or an array of the reader's own."""
    return np.array(x, float) if np.ndim(x) else float(x)


def unfrozen(item: Item, g: Any) -> Any:
    return g if item.trainable is None else np.where(item.trainable, g, 0.0)
