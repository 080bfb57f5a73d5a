"""The backward pass over a snapshot, edge by edge. The engine does the sums; nothing is written."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ... import hooks
from ...arrays import masked
from ...arrays.chain import unbroadcast
from ...arrays.convert import Array
from ...arrays.ieee import as_ieee, quiet
from ...arrays.kernels import kernel
from ...arrays.ops import ArrayOp, OpaqueOp
from ...calculus.derivatives import grad
from ...engine import Node, backpropagate, order
from ...scalar.modes import muted, setting
from ...scalar.sums import slopes
from ..maths.numerals import Numbers, Position, subscript, tidy
from .items import Item, Use
from .snapshot import Snapshot, Target

MAX_PROBES = 256  # calls of a user's `backward`, to spell out one cell


class Flow:
    """`grads` has the gradient of the snapshot's one root at every item that gets one."""

    @quiet
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, (self.root,) = snapshot, snapshot.roots
        root = self.root.node
        if not self.root.tracked:
            raise RuntimeError(hooks.NOTHING_TRACKED)
        upstream = root.first_gradient()
        self.seed, nodes = tidy(upstream), order(root)
        self.masked: dict[tuple[Node, int], Numbers] = {}  # by edge, if the pass met inf or nan
        grads = masked.attempt(backpropagate, nodes, upstream)
        if not masked.came_out_finite(grads, nodes):
            careful = masked.MaskedPass(nodes, upstream)
            grads, self.masked = careful.grads, careful.pieces
        self.grads: dict[Item, Numbers] = {}
        for node, gradient in grads.items():
            if item := snapshot.of.get(node):
                self.grads[item] = tidy(self.grads.get(item, 0.0) + item.unfrozen(gradient))
        self._locals: dict[Item, dict[int, Numbers]] = {}
        self._flows: dict[Item, dict[Use, int]] = {}
        self._totals: dict[Item, tuple[list[Use], list[Numbers]]] = {}

    @property
    def result(self) -> float:
        """The root's one number."""
        return np.asarray(self.root.value).item()

    def with_gradient(self, what: Target, cell: Position = ()) -> tuple[Item, Position]:
        """The item and position for a name or a node, which must be one that gets a gradient."""
        item, at = self.snapshot.locate(what)
        at = cell or at
        if at and not _is_inside(at, item.shape):
            raise ValueError(f"{item.name} has shape {item.shape}, so it has no cell {list(at)}.")
        if item not in self.grads or item.frozen_at(at):
            name = item.name + subscript(at)
            raise ValueError(f"{name} gets no gradient: it is a plain input, or frozen.")
        return item, at

    def local(self, item: Item, i: int) -> Numbers:
        """The local derivative for operand i, of a single number or an elementwise op."""
        if item not in self._locals:
            self._locals[item] = local_derivatives(item)
        return self._locals[item][i]

    @quiet
    def through(self, item: Item, i: int, upstream: Any) -> Array:
        """What operand i receives from `upstream`, in its own shape. It runs on nodes too."""
        if not isinstance(upstream, Node):
            upstream = np.asarray(upstream)
        if isinstance(item.op, ArrayOp) and not item.is_scalar_step:
            (piece,) = item.op.vjps(upstream, as_ieee(item.saved), [i])
        else:
            piece = upstream * self.local(item, i)
        return unbroadcast(piece, item.source(i).shape)

    @quiet
    def piece(self, item: Item, i: int) -> Numbers:
        """What went along this edge in the real pass."""
        source, piece = item.source(i), self.masked.get((item.node, i))
        if piece is None:
            piece = self.through(item, i, self.grads[item])
        return tidy(source.unfrozen(unbroadcast(np.asarray(piece), source.shape)))

    def flows(self, source: Item) -> dict[Use, int]:
        """The edges that bring `source` its gradient, numbered in the order that they arrive."""
        if source not in self._flows:
            edges = [(user, i) for user, i in source.flows if user in self.grads]
            self._flows[source] = {edge: turn for turn, edge in enumerate(edges)}
        return self._flows[source]

    @quiet
    def after(self, source: Item, uses: int) -> Numbers:
        """The gradient of `source` once so many of its uses have added in."""
        if source not in self._totals:
            self._totals[source] = list(self.flows(source)), [0.0]
        edges, totals = self._totals[source]
        for edge in edges[len(totals) - 1 : uses]:
            totals.append(totals[-1] + self.piece(*edge))
        return tidy(totals[uses])

    def total(self, item: Item) -> Numbers:
        """The item's gradient as the steps add it up."""
        return tidy(self.seed) if item is self.root else self.after(item, len(self.flows(item)))

    def terms(self, item: Item, i: int, at: Position) -> dict[Position, float]:
        """The cells of `item` that one cell of its operand went into, with the slope of each."""
        column = self._column(item, i, at)
        return {
            tuple(map(int, np.unravel_index(k, item.shape))): column[k]
            for k in np.flatnonzero(column)
        }

    def _column(self, item: Item, i: int, at: Position) -> list[float]:
        """The slope of each cell of `item` for one cell of its operand, if it can be found."""

        def received(upstream: Array) -> Array:
            return self.through(item, i, upstream.reshape(item.shape))[at]

        size = np.size(item.value)
        if isinstance(item.op, OpaqueOp):  # its rule need not run on nodes, so ask cell by cell
            column = [float(received(one)) for one in np.eye(size)] if size <= MAX_PROBES else []
            return column if np.isfinite(column).all() else []
        try:
            with setting(muted, True):
                return grad(received)(np.ones(size)).tolist()
        except FloatingPointError:  # a slope is inf or nan
            return []

    def replay(self, changed: dict[Item, Numbers]) -> float:
        """The result if these items had other values, along the same branches as before."""
        return np.asarray(replayed(self.snapshot.items, changed).get(self.root, self.result)).item()


@quiet
def replayed(items: Iterable[Item], changed: dict[Item, Numbers]) -> dict[Item, Numbers]:
    """The changed values, and those of the items that follow from them."""
    values = dict(changed)
    for item in items:
        if item not in values and any(operand in values for operand in item.inputs):
            values[item] = saved_with(item, values)[-1]
    return values


def saved_with(item: Item, values: dict[Item, Numbers]) -> tuple[Any, ...]:
    """What the item would have saved, had some of its operands had these values."""
    pairs = zip(item.operands, item.saved, strict=False)
    given = as_ieee(values.get(operand, old) if operand else old for operand, old in pairs)
    settings = item.saved[len(given) : -1]
    return (*given, *settings, kernel(item.made_by)(*given, *settings))


@quiet
def handed_back(item: Item, upstream: Numbers, saved: tuple[Any, ...]) -> dict[int, Array]:
    """What each operand that gets a gradient receives, in its own shape."""
    op, saved = item.made_by, as_ieee(saved)
    if isinstance(op, ArrayOp):
        found = op.vjps(np.asarray(upstream), saved, item.wanted)
    else:
        found = [upstream * local for local in slopes(op, saved, item.wanted)]
    pairs = zip(item.wanted, found, strict=True)
    return {i: unbroadcast(np.asarray(piece), item.source(i).shape) for i, piece in pairs}


@quiet
def local_derivatives(item: Item, saved: tuple[Any, ...] | None = None) -> dict[int, Numbers]:
    """The slope for each operand that gets a gradient."""
    saved = as_ieee(saved or item.saved)
    if not item.has_slopes:
        return {i: tidy(piece) for i, piece in handed_back(item, 1.0, saved).items()}
    return dict(zip(item.wanted, map(tidy, slopes(item.made_by, saved, item.wanted)), strict=True))


def _is_inside(at: Position, shape: tuple[int, ...]) -> bool:
    return len(at) == len(shape) and all(
        isinstance(i, int) and -length <= i < length for i, length in zip(at, shape, strict=True)
    )
