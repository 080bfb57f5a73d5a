"""Functions that only move cells: reshaping, splitting, joining, padding, flipping and the like.

The common ones are a reshape, a transpose, a slice or a concatenation, or say how they are undone.
So they need no array of positions, which the rest get from rearranging.py.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ...engine import Node
from ..apply import as_tensor, stack
from ..convert import Array, Data, Function, holds_nodes, numbers
from ..functions import concatenate
from ..indexing import along
from ..kernels import rolled
from ..ops import ArrayOp, broadcast, copy, in_a_row
from ..refusals import by_own_name, no_rule, own_name
from .rearranging import Rearrangement

roll: ArrayOp = ArrayOp(
    "roll",
    "roll({}, {}, axis={})",
    rolled,
    lambda g, x, shift, axis, out: roll(g, -shift, axis),
    moves=True,
)


def _roll(x: Array, shift: Any, axis: Any = None) -> Array:
    tensor = as_tensor(x)
    if axis is None:
        row = _roll(in_a_row(tensor), shift, 0)
        return row if tensor.ndim == 1 else row.reshape(tensor.shape)
    if type(shift) is int and type(axis) is int:
        return roll(tensor, shift, normalize_axis_index(axis, tensor.ndim))
    for by, i in np.broadcast(shift, axis):
        tensor = _roll(tensor, int(by), int(i))
    return tensor


def _axes_like(asked: Function, x: Data, *args: Any, **options: Any) -> Array:
    """Reorder the axes as NumPy does for an array whose axis i has length i."""
    tensor = as_tensor(x)
    return tensor.transpose(asked(np.empty(range(tensor.ndim)), *args, **options).shape)


def _shape_like(asked: Function, x: Data, *args: Any, **options: Any) -> Array:
    """Take the shape that NumPy gives to the same numbers."""
    tensor = as_tensor(x)
    return tensor.reshape(asked(numbers(tensor), *args, **options).shape)


def _each_shape_like(asked: Function, *arrays: Data) -> Array | tuple[Array, ...]:
    shaped = tuple(_shape_like(asked, x) for x in arrays)
    return shaped if len(shaped) > 1 else shaped[0]


def _reshape(x: Data, shape: Any, order: str = "C", copy: bool | None = None) -> Array:
    return as_tensor(x).reshape(shape, order=order)


def _split(asked: Function, x: Array, where: Any, axis: int = 0) -> list[Array]:
    """Slice where NumPy would split a row of that length."""
    runs = asked(np.arange(x.shape[normalize_axis_index(axis, x.ndim)]), where)
    ends = [(int(run[0]), int(run[-1]) + 1) if len(run) else (0, 0) for run in runs]
    return [along(x, axis, slice(*pair)) for pair in ends]


def _join(widen: Function, axis: int, arrays: Iterable[Data]) -> Any:
    parts = [widen(as_tensor(x)) for x in arrays]
    return concatenate(parts, axis=min(axis, parts[0].ndim - 1))


def _take(x: Data, indices: Any, axis: int | None = None) -> Array:
    at = indices if isinstance(indices, Node) else np.asarray(indices)
    if not isinstance(at, Node) and at.dtype == bool:  # here NumPy reads them as 0 and 1
        at = at.astype(int)
    return in_a_row(as_tensor(x))[at] if axis is None else along(as_tensor(x), axis, at)


def _take_along_axis(x: Data, indices: Any, axis: int | None = -1) -> Array:
    tensor = as_tensor(x) if axis is not None else as_tensor(x).reshape(-1)
    if np.ndim(indices) != tensor.ndim:
        raise ValueError(f"np.take_along_axis needs indices with {tensor.ndim} axes, as its array.")
    at = list(np.indices(tensor.shape, sparse=True))
    at[normalize_axis_index(axis or 0, tensor.ndim)] = indices
    return tensor[tuple(at)]


def _pad(x: Data, width: Any, mode: str = "constant", constant_values: Data | None = None) -> Any:
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise no_rule("np.pad", f"mode={mode!r}")
    options: dict[str, Any] = {} if mode == "constant" else {"mode": mode}
    if constant_values is not None:
        options["constant_values"] = constant_values
    return pad.answer(x, width, **options)


def _unpad(g: Array, x: Array, width: Any, mode: str = "constant") -> Array | None:
    if mode != "constant" or isinstance(width, dict):
        return None
    before = np.broadcast_to(width, (x.ndim, 2))[:, 0].tolist()
    return g[tuple(slice(start, start + n) for start, n in zip(before, x.shape, strict=True))]


def _untile(g: Array, x: Array, reps: Any) -> Array | None:
    if not g.size:
        return None
    tile = (1,) * (g.ndim - x.ndim) + x.shape
    pairs = [length for whole, n in zip(g.shape, tile, strict=True) for length in (whole // n, n)]
    return g.reshape(pairs).sum(axis=tuple(range(0, len(pairs), 2))).reshape(x.shape)


def _unrepeat(g: Array, x: Array, repeats: Any, axis: int | None = None) -> Array | None:
    if np.ndim(repeats) or not x.ndim:
        return None
    after = normalize_axis_index(-1 if axis is None else axis, x.ndim) + 1
    return g.reshape(*x.shape[:after], int(repeats), *x.shape[after:]).sum(axis=after)


def _undiag(g: Array, x: Array, k: int = 0) -> Array | None:
    if x.ndim == 1:
        return np.diag(g, k)
    return np.diag(g, k) if x.shape[0] == x.shape[1] > abs(k) else None


def _full_like(x: Array, fill: Data) -> Array:
    if holds_nodes([fill]):
        return np.broadcast_to(as_tensor(fill), x.shape)
    return np.full_like(np.empty_like(x), fill)


def _apply_along_axis(function: Function, axis: int, x: Array, *args: Any, **options: Any) -> Any:
    rows, axis = np.moveaxis(x, axis, -1), normalize_axis_index(axis, x.ndim)
    results: Any = stack(
        [function(rows[at], *args, **options) for at in np.ndindex(rows.shape[:-1])]
    )
    own = range(results.ndim - 1)
    results = results.reshape(rows.shape[:-1] + results.shape[1:])
    return np.moveaxis(results, [x.ndim - 1 + k for k in own], [axis + k for k in own])


# fmt: off
pad = Rearrangement(np.pad, 0, "constant_values", undo=_unpad)
REARRANGEMENTS = {
    **{f: Rearrangement(f, 0, undo=lambda g, x, *args, f=f, **options: f(g, *args, **options))
       for f in (np.flip, np.fliplr, np.flipud, np.tril, np.triu)},  # the same again undoes these
    **{f: Rearrangement(f, 0) for f in (
        np.diagflat, np.diagonal, np.linalg.diagonal, np.delete, np.resize, np.block,
        np.lib.stride_tricks.sliding_window_view, np.fft.fftshift, np.fft.ifftshift)},
    **{f: Rearrangement(f, 1) for f in (np.choose, np.compress, np.extract)},
    **{f: Rearrangement(f) for f in (np.meshgrid, np.broadcast_arrays)},
    np.diag: Rearrangement(np.diag, 0, undo=_undiag),
    np.insert: Rearrangement(np.insert, 0, 2),
    np.tile: Rearrangement(np.tile, 0, undo=_untile),
    np.repeat: Rearrangement(np.repeat, 0, undo=_unrepeat),
    np.rot90: Rearrangement(np.rot90, 0, undo=lambda g, x, k=1, axes=(0, 1): np.rot90(g, -k, axes)),
}
TABLE: dict[str, Function] = {
    **{own_name(f): op.answer for f, op in REARRANGEMENTS.items()},
    **by_own_name(_axes_like, np.transpose, np.swapaxes, np.moveaxis, np.rollaxis,
                  np.matrix_transpose, np.linalg.matrix_transpose),
    **by_own_name(_each_shape_like, np.atleast_1d, np.atleast_2d, np.atleast_3d),
    **by_own_name(_shape_like, np.expand_dims),
    **by_own_name(_split, np.split, np.array_split),
    "np.vsplit": np.split,
    "np.hsplit": lambda x, where: np.split(x, where, min(1, x.ndim - 1)),
    "np.dsplit": lambda x, where: np.split(x, where, 2),
    "np.unstack": lambda x, axis=0: tuple(np.moveaxis(x, axis, 0)),
    "np.stack": lambda arrays, axis=0: stack(arrays, axis),
    "np.concatenate": lambda arrays, axis=0: concatenate(arrays, axis),
    "np.append": lambda x, values, axis=None: concatenate([x, values], axis),
    "np.vstack": partial(_join, np.atleast_2d, 0),
    "np.hstack": partial(_join, np.atleast_1d, 1),
    "np.dstack": partial(_join, np.atleast_3d, 2),
    "np.column_stack": partial(_join, lambda x: x if x.ndim > 1 else x.reshape(-1, 1), 1),
    "np.reshape": _reshape,
    "np.ravel": lambda x, order="C": _reshape(x, -1, order),
    "np.squeeze": lambda x, axis=None: as_tensor(x).squeeze(axis),
    "np.copy": copy,
    "np.broadcast_to": lambda x, shape: broadcast(x, np.broadcast_to(x.peek(), shape).shape),
    "np.full_like": _full_like,
    "np.roll": _roll,
    "np.pad": _pad,
    "np.take": _take,
    "np.take_along_axis": _take_along_axis,
    "np.apply_along_axis": _apply_along_axis,
}
# fmt: on
