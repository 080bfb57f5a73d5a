"""Sorting, the statistics that follow from it, and averages."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ...scalar import ops
from .. import reductions
from ..apply import as_tensor, call
from ..convert import Array, Data, Function
from ..indexing import take
from ..ops import ArrayOp, in_a_row
from ..reductions import Axis, axes_of


def _sorted_places(x: Array, axis: int) -> Array:
    """For each cell, its place among all the cells once they are sorted along this axis."""
    found = np.empty(x.shape)
    places = np.arange(x.size).reshape(x.shape)
    np.put_along_axis(found, np.argsort(x, axis, stable=True), places, axis)
    return found


# The order is an op too, though it has no slope. So jit finds it afresh on every call.
sorted_places = ArrayOp("sorted_places", "sorted_places({}, axis={})", _sorted_places)
sort = ArrayOp(
    "sort",
    "sort({}, axis={})",
    np.sort,
    lambda g, x, axis, out: take(g.reshape(-1), call(sorted_places, x, settings=(axis,))),
    selects=True,
)


def _sort(x: Array, axis: int | None = -1) -> Array:
    return sort(in_a_row(as_tensor(x)), 0) if axis is None else sort(x, axis)


def _ranked(x: Data, axis: Axis, keepdims: bool) -> tuple[Array, tuple[int, ...]]:
    """A sorted row for each result, and the result's shape."""
    tensor = as_tensor(x)
    axes = axes_of(tensor, axis)
    kept = [1 if i in axes else n for i, n in enumerate(tensor.shape) if keepdims or i not in axes]
    if not (length := math.prod(tensor.shape[i] for i in axes)):
        raise ValueError(f"Shape {tensor.shape} has no cells to take a median or a quantile of.")
    rows = sort(np.moveaxis(tensor, axes, range(-len(axes), 0)).reshape(-1, length), 1)
    return rows, tuple(kept)


def _unless_nan(rows: Array, found: Array) -> Array:
    last = rows[:, -1:]  # where sorting puts a nan
    return np.where(np.isnan(last), last, found)


def _median(x: Data, axis: Axis = None, keepdims: bool = False) -> Array:
    rows, shape = _ranked(x, axis, keepdims)
    n = rows.shape[1]
    middle = rows[:, (n - 1) // 2 : n // 2 + 1].mean(axis=1, keepdims=True)
    return _unless_nan(rows, middle).reshape(shape)


def _quantile(whole: int, x: Data, q: Data, axis: Axis = None, keepdims: bool = False) -> Array:
    rows, shape = _ranked(x, axis, keepdims)
    shares = np.asarray(q, float) / whole
    if not np.all((shares >= 0) & (shares <= 1)):
        raise ValueError(f"q must be from 0 to {whole}, not {q}.")
    place = shares.reshape(1, -1) * (rows.shape[1] - 1)
    low, high = rows[:, np.floor(place[0]).astype(int)], rows[:, np.ceil(place[0]).astype(int)]
    between = np.where(place % 1 == 0, low, low + (place % 1) * (high - low))
    return _unless_nan(rows, between).T.reshape(shares.shape + shape)


def _spread(
    op: ArrayOp,
    x: Data,
    axis: Axis = None,
    ddof: int = 0,
    keepdims: bool = False,
    correction: int = 0,
) -> Array:
    return op(as_tensor(x), axis, keepdims, ddof or correction)


def _average(
    x: Data,
    axis: Axis = None,
    weights: Data | None = None,
    returned: bool = False,
    keepdims: bool = False,
) -> Any:
    tensor = as_tensor(x)
    shares = np.ones(tensor.shape) if weights is None else as_tensor(weights)
    if shares.shape != tensor.shape:
        axes = () if axis is None else normalize_axis_tuple(axis, tensor.ndim)
        if axis is None or shares.shape != tuple(tensor.shape[i] for i in axes):
            raise ValueError(
                f"Weights of shape {shares.shape} do not fit shape {tensor.shape}: give one for "
                "each cell, or an axis= of their length."
            )
        shares = shares.reshape(shares.shape + (1,) * (tensor.ndim - len(axes)))
        shares = np.broadcast_to(np.moveaxis(shares, range(len(axes)), axes), tensor.shape)
    total = shares.sum(axis=axis, keepdims=keepdims)
    average = (tensor * shares).sum(axis=axis, keepdims=keepdims) / total
    return (average, total) if returned else average


def _ptp(x: Array, axis: Axis = None, keepdims: bool = False) -> Array:
    return np.max(x, axis, keepdims=keepdims) - np.min(x, axis, keepdims=keepdims)


def _nansum(x: Array, axis: Axis = None, keepdims: bool = False) -> Array:
    return np.sum(np.where(np.isnan(x), 0.0, x), axis, keepdims=keepdims)


def _nanmean(x: Array, axis: Axis = None, keepdims: bool = False) -> Array:
    return _nansum(x, axis, keepdims) / np.sum(np.where(np.isnan(x), 0, 1), axis, keepdims=keepdims)


def _cov(
    x: Data, y: Data | None = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None
) -> Array:
    given = [as_tensor(table) for table in (x, y) if table is not None]
    if any(table.ndim > 2 for table in given):
        raise ValueError(f"np.cov takes tables, not shapes {[table.shape for table in given]}.")
    rows = np.concatenate([np.atleast_2d(table if rowvar else table.T) for table in given])
    gaps = rows - rows.mean(axis=1, keepdims=True)
    lost = int(not bias) if ddof is None else ddof
    return (gaps @ gaps.T / max(rows.shape[1] - lost, 0)).squeeze()


def _corrcoef(x: Data, y: Data | None = None, rowvar: bool = True) -> Array:
    covariance = np.atleast_2d(_cov(x, y, rowvar))
    spread = np.sqrt(np.diagonal(covariance))
    found = covariance / spread[:, None] / spread
    rounding = ops.detach(np.clip(found, -1, 1) - found)  # or it may come out just past 1
    return (found + rounding).squeeze()


TABLE: dict[str, Function] = {
    "np.sort": _sort,
    "np.partition": lambda x, kth, axis=-1: _sort(x, axis),  # sorted cells are partitioned too
    "np.median": _median,
    "np.quantile": partial(_quantile, 1),
    "np.percentile": partial(_quantile, 100),
    "np.ptp": _ptp,
    "np.var": partial(_spread, reductions.var),
    "np.std": partial(_spread, reductions.std),
    "np.average": _average,
    "np.nansum": _nansum,
    "np.nanmean": _nanmean,
    "np.cov": _cov,
    "np.corrcoef": _corrcoef,
}
