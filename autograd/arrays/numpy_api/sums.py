"""Totals, running totals and differences along an axis, and curves through points."""

from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ...engine import Node
from ...scalar import ops
from .. import reductions
from ..apply import as_operand, as_tensor, call
from ..comparisons import is_mask
from ..convert import Array, Data, Function
from ..indexing import along, put, take
from ..ops import ArrayOp, in_a_row
from ..reductions import Axis
from ..refusals import no_rule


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


def _first(x: Any, axis: int) -> Any:
    """x with this axis in front."""
    return x if normalize_axis_tuple(axis, x.ndim) == (0,) else np.moveaxis(x, axis, 0)


def _back(rows: Any, axis: int) -> Any:
    return rows if axis % rows.ndim == 0 else np.moveaxis(rows, 0, axis)


def _gradient(f: Data, *spacings: Data, axis: Axis = None, edge_order: int = 1) -> Any:
    tensor = as_tensor(f)
    axes = reductions.axes_of(tensor, axis)
    steps = [as_tensor(spacing) for spacing in spacings or [1.0]]
    if len(steps) == 1 and not steps[0].ndim:
        steps *= len(axes)
    if len(steps) != len(axes) or edge_order not in (1, 2):
        raise TypeError(
            "np.gradient takes one spacing, or one for each axis; edge_order is 1 or 2."
        )
    pairs = zip(axes, steps, strict=True)
    found = tuple(_back(_slopes(_first(tensor, i), step, edge_order), i) for i, step in pairs)
    return found if len(found) > 1 else found[0]


def _slopes(rows: Array, spacing: Array, edge_order: int) -> Array:
    """At each row, the slope of the parabola through it and its two neighbours."""
    if len(rows) <= edge_order or spacing.shape not in ((), rows.shape[:1]):
        raise ValueError(
            f"np.gradient needs at least {edge_order + 1} points along an axis, and one spacing or "
            f"a position for each. It got {len(rows)} points and spacings of shape {spacing.shape}."
        )
    if spacing.ndim:
        width = np.diff(spacing).reshape(-1, *[1] * (rows.ndim - 1))
        chord = (rows[1:] - rows[:-1]) / width
        inner = (width[1:] * chord[:-1] + width[:-1] * chord[1:]) / (width[:-1] + width[1:])
        first, last = chord[:1], chord[-1:]
    else:
        inner = (rows[2:] - rows[:-2]) / (2 * spacing)
        first, last = (rows[1:2] - rows[:1]) / spacing, (rows[-1:] - rows[-2:-1]) / spacing
    if edge_order == 2:  # a parabola's chord has the mean of the slopes at its two ends
        first, last = 2 * first - inner[:1], 2 * last - inner[-1:]
    return np.concatenate([first, inner, last])


def _trapezoid(y: Data, x: Data | None = None, dx: Data = 1.0, axis: int = -1) -> Array:
    heights, widths = as_tensor(y), as_tensor(dx if x is None else x)
    if x is not None:
        if widths.ndim == 1 and heights.ndim > 1:
            widths = _back(widths.reshape(-1, *[1] * (heights.ndim - 1)), axis)
        widths = np.diff(widths, axis=axis)
    sums = along(heights, axis, slice(1, None)) + along(heights, axis, slice(-1))
    return (widths * sums / 2).sum(axis=axis)


def _linspace(
    start: Data,
    stop: Data,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    axis: int = 0,
) -> Any:
    first, last = as_tensor(start), as_tensor(stop)
    if first.shape != last.shape:
        first, last = np.broadcast_arrays(first, last)
    steps = num - 1 if endpoint else num
    step = (last - first) / max(steps, 1)
    count = np.linspace(0, num - 1, num).reshape(-1, *[1] * first.ndim)
    points = first + count * (step[None] if step.ndim else step)
    if endpoint and num > 1:
        points = np.concatenate([points[:-1], last[None]])  # exactly, whatever the rounding
    return (_back(points, axis), step) if retstep else _back(points, axis)


def _logspace(
    start: Data, stop: Data, num: int = 50, endpoint: bool = True, base: float = 10.0, axis: int = 0
) -> Array:
    if np.ndim(base):
        raise no_rule("np.logspace", "an array as its base")
    return base ** _linspace(start, stop, num, endpoint, axis=axis)


def _interp_rule(i: int, g: Array, x: Array, xp: Array, fp: Array, out: Array) -> Array:
    """Each x lies between two points, and each of those has its share in the result."""
    before = as_tensor(np.maximum(call(segment, x, xp), 0))
    after = as_tensor(np.minimum(before + 1, len(xp) - 1))
    start, end = take(xp, before), take(xp, after)
    width = end - start + (end == start)
    if i < 2:  # to move a point to the right is to move x to the left
        g = g * (x >= xp[0]) * (take(fp, after) - take(fp, before)) / width
    if i == 0:
        return g
    share = (np.clip(x, start, end) - start) / width
    shared = put(g * (1 - share), before, len(xp)) + put(g * share, after, len(xp))
    return -shared if i == 1 else shared


# For each x, the last point of xp that is not beyond it. A position has no slope, so no rule.
segment = ArrayOp("segment", "segment({})", lambda x, xp: np.searchsorted(xp, x, "right") - 1)
interp = ArrayOp(
    "interp",
    "interp({}, {}, {})",
    np.interp,
    *(partial(_interp_rule, i) for i in range(3)),
    looks_up=True,
)


def _interp(
    at: Data, xp: Data, fp: Data, left: Array | None = None, right: Array | None = None
) -> Array:
    x, xs, ys = map(as_tensor, (at, xp, fp))
    found = interp(x, xs, ys)
    if left is not None:
        found = np.where(x < xs[0], left, found)
    return found if right is None else np.where(x > xs[-1], right, found)


def _polyval(coefficients: Any, at: Data) -> Any:
    x: Any = as_operand(at)
    terms: list[Any] = [as_operand(term) for term in coefficients] or [0.0]
    total = terms[0] if len(terms) > 1 else terms[0] + call(ops.mul, x, 0.0)
    for term in terms[1:]:
        total = total * x + term
    return total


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
    "np.gradient": _gradient,
    "np.trapezoid": _trapezoid,
    "np.linspace": _linspace,
    "np.logspace": _logspace,
    "np.interp": _interp,
    "np.polyval": _polyval,
}
