"""Picking cells out of a Tensor, and its mirror image: adding gradients back where they belong."""

import math
from typing import Any

import numpy as np

from . import convert, dispatch, graph, modes, ops
from .array_ops import ArrayOp

BASIC = (int, slice, type(None), type(...))  # an index made of these picks no cell twice


def _scatter(*args: Any) -> np.ndarray:
    """Zeros, with each piece added in at its index."""
    *pieces, indices, shape = args
    out = np.zeros(shape)
    flat = positions = None
    for at, piece in zip(indices, pieces, strict=True):
        if all(type(part) in BASIC for part in at):
            out[at] += piece
        else:
            if positions is None:
                flat, positions = out.reshape(-1), np.arange(out.size).reshape(shape)
            np.add.at(flat, np.ravel(positions[at]), np.ravel(piece))  # type: ignore[arg-type]
    return out


def _put(rows: Any, ids: Any, n: int) -> np.ndarray:
    return _scatter(rows, [(ids.astype(np.intp),)], (n, *rows.shape[ids.ndim :]))


# fmt: off
index = ArrayOp("index", "{}[{}]", lambda x, at: x[at],
                lambda g, x, at, out: scatter(g, [at], x.shape), moves=True)
scatter = ArrayOp("scatter", "scatter([{}], {}, {})", _scatter,
                  lambda i, g, saved: g[saved[-3][i]], variadic=True)
# The same pair for whole rows, with the row numbers as an operand, so that jit can vary them.
take = ArrayOp("take", "{}[{}]", lambda x, ids: x.take(ids.astype(np.intp), axis=0),
               lambda g, x, ids, out: put(g, ids, len(x)), None)
put = ArrayOp("put", "put({}, {}, {})", _put,
              lambda g, rows, ids, n, out: take(g, ids), None)
# fmt: on


def getitem(x: Any, at: Any) -> Any:
    parts = at if isinstance(at, tuple) else (at,)
    if modes.trace() and any(isinstance(part, graph.Node) for part in parts):
        return _traced(x, parts)
    return dispatch.apply(index, (x,), tuple(map(_private, parts)))


def _private(part: Any) -> Any:
    """One part of an index, copied so that a later change to it cannot reach the graph."""
    if type(part) in BASIC:
        return part
    if isinstance(part, graph.Node):
        part = np.asarray(part._now())
        return part.astype(np.intp) if np.all(part % 1 == 0) else part
    if isinstance(part, np.integer):
        return int(part)
    array = np.array(part)
    return array if array.size or array.dtype == bool else array.astype(np.intp)


def _traced(x: Any, parts: tuple) -> Any:
    """An index that changes from run to run: turn it into row numbers, and take those rows."""
    while parts and isinstance(parts[-1], slice) and parts[-1] == slice(None):
        parts = parts[:-1]
    if any(
        dispatch.is_mask(part) or not isinstance(part, (graph.Node, int, *ARRAYS)) for part in parts
    ):
        raise modes.TraceError(
            "jit can compile a changing index only as whole numbers for the first axes, as in "
            "t[ids] or t[rows, columns]. For a mask write where(mask, t, 0); for a later axis, "
            "transpose first."
        )
    rows: Any = 0
    for part, n in zip(parts, x.shape[: len(parts)], strict=True):
        part = dispatch.operand_of(part)
        inside = ops.equal(ops.floor(part), part) * ops.less(part, n) * ops.less_equal(-n, part)
        convert.require(
            inside, part, f"Index {{}} is not a position on an axis of length {n}.", IndexError
        )
        with modes.setting(modes.IN_RULE, True):  # a column of rows by a row of columns is fine
            rows = rows * n + part + n * ops.less(part, 0)
    return take(x.reshape(math.prod(x.shape[: len(parts)]), *x.shape[len(parts) :]), rows)


ARRAYS = (np.ndarray, np.integer, list, range)
