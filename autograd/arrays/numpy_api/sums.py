"""Totals, running totals and differences along an axis."""

from functools import partial
from typing import Any

import numpy as np

from ...engine import Node
from .. import reductions
from ..apply import as_tensor
from ..comparisons import is_mask
from ..convert import Array, Data, Function
from ..indexing import along, put
from ..ops import ArrayOp, in_a_row
from ..reductions import Axis


def _cumsum_rule(g: Array, x: Array, axis: int, out: Array) -> Array:
    return np.flip(np.cumsum(np.flip(g, axis), axis), axis)  # a cell went into all from there on


def _cumprod_rule(g: Array, x: Array, axis: int, out: Array) -> Array:
    """The product of the cells before each, times what follows from it. It never divides."""
    g, x, out = (np.moveaxis(array, axis, 0) for array in (g, x, out))
    before = np.concatenate([np.ones(x[:1].shape), out[:-1]])
    return np.moveaxis(before * _tails(g, _next(x)), 0, axis)


def _tails(g: Array, factors: Array) -> Array:
    """tail[i] = g[i] + factors[i] * tail[i + 1]. Taking cells in pairs halves the problem."""
    n = len(g)
    if n <= 1:
        return g
    if n % 2:
        g, factors = (np.concatenate([x, np.zeros(x[:1].shape)]) for x in (g, factors))
    even = _tails(g[0::2] + factors[0::2] * g[1::2], factors[0::2] * factors[1::2])
    odd = g[1::2] + factors[1::2] * _next(even)
    return np.stack([even, odd], axis=1).reshape(g.shape)[:n]


def _next(x: Array) -> Array:
    """Each row's successor, and 0 after the last."""
    return np.concatenate([x[1:], np.zeros(x[:1].shape)])


cumsum = ArrayOp("cumsum", "{}.cumsum(axis={})", np.cumsum, _cumsum_rule)
cumprod = ArrayOp("cumprod", "{}.cumprod(axis={})", np.cumprod, _cumprod_rule)


def _running(op: ArrayOp, x: Data, axis: int | None = None) -> Array:
    tensor = as_tensor(x)
    return op(in_a_row(tensor), 0) if axis is None or not tensor.ndim else op(tensor, axis)


def _reduce(op: ArrayOp, x: Data, axis: Axis = None, keepdims: bool = False) -> Array:
    return op(as_tensor(x), axis, keepdims)


def _diff(
    x: Data, n: int = 1, axis: int = -1, prepend: Data | None = None, append: Data | None = None
) -> Array:
    tensor = as_tensor(x)
    if n < 0:
        raise ValueError(f"np.diff takes differences n times, so n cannot be {n}.")
    if n and (prepend is not None or append is not None):
        parts = [as_tensor(part) for part in (prepend, tensor, append) if part is not None]
        edge = along(np.empty(tensor.shape), axis, slice(1)).shape
        tensor = np.concatenate([x if x.ndim else np.broadcast_to(x, edge) for x in parts], axis)
    for _ in range(n):
        later, earlier = along(tensor, axis, slice(1, None)), along(tensor, axis, slice(-1))
        tensor = later != earlier if is_mask(tensor) else later - earlier  # as NumPy has it
    return tensor


def _bincount(ids: Any, weights: Array | None = None, minlength: int = 0) -> Any:
    whole = np.asarray(ids, int) if isinstance(ids, Node) else np.asarray(ids)
    counts = np.bincount(whole, minlength=minlength)
    if weights is not None and np.shape(weights) != whole.shape:
        raise ValueError(f"np.bincount got {len(whole)} ids, and weights of {np.shape(weights)}.")
    return counts if weights is None else put(as_tensor(weights), whole, len(counts))


REDUCTIONS = {
    "add": reductions.total,
    "multiply": reductions.prod,
    "maximum": reductions.largest,
    "minimum": reductions.smallest,
    "logaddexp": reductions.logsumexp,
}
TABLE: dict[str, Function] = {
    **{f"np.{name}.reduce": partial(_reduce, op, axis=0) for name, op in REDUCTIONS.items()},
    **dict.fromkeys(["np.max", "np.amax"], partial(_reduce, reductions.largest)),
    **dict.fromkeys(["np.min", "np.amin"], partial(_reduce, reductions.smallest)),
    **dict.fromkeys(["np.cumsum", "np.cumulative_sum"], partial(_running, cumsum)),
    **dict.fromkeys(["np.cumprod", "np.cumulative_prod"], partial(_running, cumprod)),
    "np.add.accumulate": partial(_running, cumsum, axis=0),
    "np.multiply.accumulate": partial(_running, cumprod, axis=0),
    "np.sum": partial(_reduce, reductions.total),
    "np.prod": partial(_reduce, reductions.prod),
    "np.mean": partial(_reduce, reductions.mean),
    "np.bincount": _bincount,
    "np.diff": _diff,
    "np.ediff1d": lambda x: _diff(np.ravel(x)),
}
