"""Functions that are known at some points: grids, slopes, areas, and values in between."""

from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ...scalar import ops
from .. import reductions
from ..apply import as_operand, as_tensor, call
from ..convert import Array, Data, Function
from ..indexing import along, put, take
from ..ops import ArrayOp
from ..reductions import Axis
from ..refusals import no_rule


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


def _interpolate(x: Array, xp: Array, fp: Array) -> Array:
    if np.any(np.diff(xp) < 0):  # NumPy would not check, and its result would mean nothing
        raise ValueError("xp must not decrease, so sort the points first")
    return np.interp(x, xp, fp)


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
    _interpolate,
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


TABLE: dict[str, Function] = {
    "np.gradient": _gradient,
    "np.trapezoid": _trapezoid,
    "np.linspace": _linspace,
    "np.logspace": _logspace,
    "np.interp": _interp,
    "np.polyval": _polyval,
}
