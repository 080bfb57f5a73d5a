"""Array ops that combine the cells along some axes: sums, extremes, spread and softmax."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..scalar import ops
from .convert import Array
from .kernels import max_along, sum_along
from .ops import ArrayOp, broadcast

type Axis = int | tuple[int, ...] | None


class Reduction(ArrayOp):
    """An op whose first two settings are `axis` and `keepdims`."""


def axes_of(x: Array, axis: Axis) -> tuple[int, ...]:
    if axis is None or not x.ndim:
        return tuple(range(x.ndim))
    return normalize_axis_tuple(axis, x.ndim)


def _count(x: Array, axis: Axis) -> int:
    """How many cells go into each result."""
    return x.size if axis is None else math.prod(x.shape[i] for i in axes_of(x, axis))


def _kept(result: Array, x: Array, axis: Axis) -> Array:
    """A result with its lost axes put back at length 1, so that it lines up with x."""
    if axis is None or result.ndim == x.ndim:
        return result
    axes = axes_of(x, axis)
    return result.reshape([1 if i in axes else n for i, n in enumerate(x.shape)])


def _spread(g: Array, x: Array, axis: Axis) -> Array:
    return broadcast(_kept(g, x, axis), x.shape)


def _mean(x: Array, axis: Axis, keepdims: bool) -> Array:
    return x.sum(axis=axis, keepdims=keepdims) / _count(x, axis)


def _extreme_rule(g: Array, x: Array, axis: Axis, keepdims: bool, out: Array) -> Array:
    winners = ops.equal(x, _kept(out, x, axis))
    return _kept(g, x, axis) / winners.sum(axis=axis, keepdims=True) * winners


def _prod_rule(g: Array, x: Array, axis: Axis, keepdims: bool, out: Array) -> Array:
    axes = axes_of(x, axis)
    order = [i for i in range(x.ndim) if i not in axes] + list(axes)
    rows = x.transpose(order)
    slopes = others(rows.reshape(out.size, _count(x, axis))).reshape(rows.shape)
    return _kept(g, x, axis) * slopes.transpose(np.argsort(order).tolist())


def others(rows: Array) -> Array:
    """For each cell, the product of the others in its row. It never divides, so zeros are fine."""
    n = rows.shape[-1]
    if n <= 1:
        return np.ones(rows.shape)
    if n % 2:
        rows = np.concatenate([rows, np.ones((*rows.shape[:-1], 1))], axis=-1)
    left, right = rows[..., 0::2], rows[..., 1::2]
    rest = others(left * right)
    return np.stack([rest * right, rest * left], axis=-1).reshape(rows.shape)[..., :n]


def _centred(x: Array, axis: Axis) -> Array:
    return x - x.mean(axis=axis, keepdims=True) if x.size else x


def _var(x: Array, axis: Axis, keepdims: bool, ddof: int) -> Array:
    gap = _centred(x, axis)
    return (gap * gap).sum(axis=axis, keepdims=keepdims) / max(_count(x, axis) - ddof, 0)


def _var_rule(g: Array, x: Array, axis: Axis, keepdims: bool, ddof: int, out: Array) -> Array:
    return 2 * _kept(g, x, axis) / (_count(x, axis) - ddof) * _centred(x, axis)


def _std(x: Array, axis: Axis, keepdims: bool, ddof: int) -> Array:
    spread = np.sqrt(_var(x, axis, keepdims, ddof))
    if not x.size:
        return spread
    # The mean of equal cells may round, and their spread would then be not quite 0.
    return spread * (x.max(axis=axis, keepdims=keepdims) != x.min(axis=axis, keepdims=keepdims))


def _over_root(g: Array, out: Array) -> Array:
    """g / out. At 0, a root of squares has a corner like that of abs, and the slope is 0."""
    return g * (out != 0) / (out + (out == 0))


def _std_rule(g: Array, x: Array, axis: Axis, keepdims: bool, ddof: int, out: Array) -> Array:
    return _var_rule(_over_root(g, out) / 2, x, axis, keepdims, ddof, out)


def _softmax(x: Array, axis: int) -> Array:
    weights = np.exp(x - max_along(x, axis))  # the shift changes no softmax, and stops overflow
    return weights / sum_along(weights, axis)


def _shares(x: Array, axis: int) -> Array:
    """Softmax, except that scores which are all -inf share equally, as other ties do."""
    return _softmax(np.maximum(x, -sys.float_info.max), axis)


def _softmax_rule(g: Array, x: Array, axis: int, out: Array) -> Array:
    return out * (g - sum_along(g * out, axis))


def _log_softmax(x: Array, axis: int) -> Array:
    shifted = x - max_along(x, axis)
    return shifted - np.log(sum_along(np.exp(shifted), axis))


def _logsumexp(x: Array, axis: Axis, keepdims: bool) -> Array:
    top = np.clip(x.max(axis=axis, keepdims=True), -sys.float_info.max, sys.float_info.max)
    out = np.log(np.exp(x - top).sum(axis=axis, keepdims=keepdims))
    return out + top.reshape(out.shape)


def _by_ufunc(name: str, ufunc: Any, rule: Callable[..., Array], selects: bool = False) -> ArrayOp:
    def forward(x: Array, axis: Axis, keepdims: bool) -> Array:
        return ufunc.reduce(x, axis, keepdims=keepdims)

    prints = f"{{}}.{name}(axis={{}}, keepdims={{}})"
    return Reduction(name, prints, forward, rule, selects=selects)


# fmt: off
total = _by_ufunc("sum", np.add, lambda g, x, axis, keepdims, out: _spread(g, x, axis))
largest = _by_ufunc("max", np.maximum, _extreme_rule, selects=True)
smallest = _by_ufunc("min", np.minimum, _extreme_rule, selects=True)
prod = _by_ufunc("prod", np.multiply, _prod_rule)
mean = Reduction("mean", "{}.mean(axis={}, keepdims={})", _mean,
                 lambda g, x, axis, keepdims, out: _spread(g / _count(x, axis), x, axis),
                 compound=True)
var = Reduction("var", "{}.var(axis={}, keepdims={}, ddof={})", _var, _var_rule, compound=True)
std = Reduction("std", "{}.std(axis={}, keepdims={}, ddof={})", _std, _std_rule, compound=True)
norm = Reduction("norm", "norm({}, axis={}, keepdims={})",
                 lambda x, axis, keepdims: np.sqrt((x * x).sum(axis=axis, keepdims=keepdims)),
                 lambda g, x, axis, keepdims, out: _kept(_over_root(g, out), x, axis) * x,
                 compound=True)
softmax = ArrayOp("softmax", "softmax({}, axis={})", _softmax, _softmax_rule, compound=True)
shares = ArrayOp("softmax", "softmax({}, axis={})", _shares, _softmax_rule, compound=True)
log_softmax = ArrayOp("log_softmax", "log_softmax({}, axis={})", _log_softmax,
                      lambda g, x, axis, out: g - np.exp(out) * sum_along(g, axis), compound=True)
logsumexp = Reduction("logsumexp", "logsumexp({}, axis={}, keepdims={})", _logsumexp,
                      lambda g, x, axis, keepdims, out: _kept(g, x, axis) * shares(x, axis),
                      compound=True)
# fmt: on
