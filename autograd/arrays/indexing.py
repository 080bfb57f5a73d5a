"""Picking cells out of a Tensor, and its mirror image: adding gradients back where they belong."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..engine import Node
from .convert import Array
from .ops import ArrayOp, JoiningOp

BASIC = (int, slice, type(None), type(...))  # an index made of these picks no cell twice


def _scatter(*args: Any) -> Array:
    """Zeros, with each piece added in at its index."""
    *pieces, indices, shape = args
    out = np.zeros(shape)
    positions = None
    for at, piece in zip(indices, pieces, strict=True):
        if all(type(part) in BASIC for part in at):
            out[at] += piece
            continue
        if positions is None:
            positions = np.arange(out.size).reshape(shape)
        np.add.at(out.reshape(-1), np.ravel(positions[at]), np.ravel(piece))
    return out


def _put(rows: Array, ids: Array, n: int) -> Array:
    return _scatter(rows, [(ids.astype(np.intp),)], (n, *rows.shape[ids.ndim :]))


# fmt: off
scatter = JoiningOp("scatter", "scatter([{}], {}, {})", _scatter,
                    lambda i, g, saved: g[saved[-3][i]])
index = ArrayOp("index", "{}[{}]", lambda x, at: x[at],
                lambda g, x, at, out: scatter(g, [at], x.shape), moves=True)
# The same pair for whole rows, with the row numbers as an operand, so that they can vary.
take: ArrayOp = ArrayOp("take", "{}[{}]", lambda x, ids: x.take(ids.astype(np.intp), axis=0),
                        lambda g, x, ids, out: put(g, ids, len(x)),
                        lambda g, x, ids, out: np.zeros(ids.shape), looks_up=True)
put: ArrayOp = ArrayOp("put", "put({}, {}, {})", _put,
                       lambda g, rows, ids, n, out: take(g, ids),
                       lambda g, rows, ids, n, out: np.zeros(ids.shape), looks_up=True)
# fmt: on


def along(x: Array, axis: int, part: Any) -> Array:
    """x[:, :, part], with the part on this axis."""
    return x[(slice(None),) * normalize_axis_index(axis, x.ndim) + (part,)]


def private_copy(part: Any) -> Any:
    """One part of an index, copied so that a later change to it cannot reach the graph."""
    if type(part) in BASIC:
        return part
    if isinstance(part, Node):
        part = np.asarray(part.peek())
        return part.astype(np.intp) if np.all(part % 1 == 0) else part
    if isinstance(part, np.integer):
        return int(part)
    array = np.array(part)
    return array if array.size or array.dtype == bool else array.astype(np.intp)
