"""Array ops that combine the cells along some axes: sums, extremes, spread and softmax."""

import math
import sys
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.lib.array_utils import normalize_axis_tuple

import autograd as ag

from . import convert, ops
from .array_ops import ArrayOp, as_tensor, broadcast, ones, times
from .graph import Node


def axes_of(x: Any, axis: Any) -> tuple:
    return (
        tuple(range(x.ndim)) if axis is None or not x.ndim else normalize_axis_tuple(axis, x.ndim)
    )


def _count(x: Any, axis: Any) -> int:
    """How many cells go into each result."""
    return x.size if axis is None else math.prod(x.shape[i] for i in axes_of(x, axis))


def _kept(result: Any, x: Any, axis: Any) -> Any:
    """A result with its lost axes put back at length 1, so that it lines up with x."""
    if axis is None or result.ndim == x.ndim:
        return result
    axes = axes_of(x, axis)
    return result.reshape([1 if i in axes else n for i, n in enumerate(x.shape)])


def _spread(g: Any, x: Any, axis: Any) -> Any:
    return broadcast(_kept(g, x, axis), x.shape)


def _mean(x: Any, axis: Any, keepdims: bool) -> Any:
    return x.sum(axis=axis, keepdims=keepdims) / _count(x, axis)


def _extreme(g: Any, x: Any, axis: Any, keepdims: bool, out: Any) -> Any:
    winners = ops.equal(x, _kept(out, x, axis))
    return _kept(g, x, axis) / winners.sum(axis=axis, keepdims=True) * winners


def _prod(g: Any, x: Any, axis: Any, keepdims: bool, out: Any) -> Any:
    axes = axes_of(x, axis)
    order = [i for i in range(x.ndim) if i not in axes] + list(axes)
    rows = x.transpose(order)
    others = _others(rows.reshape(out.size, _count(x, axis))).reshape(rows.shape)
    return _kept(g, x, axis) * others.transpose(np.argsort(order).tolist())


def _others(rows: Any) -> Any:
    """For each cell, the product of the others in its row. It never divides, so zeros are fine."""
    m, n = rows.shape
    if n <= 1:
        return np.ones((m, n))
    if n % 2:
        rows = np.concatenate([rows, np.ones((m, 1))], axis=1)
    left, right = rows[:, 0::2], rows[:, 1::2]
    rest = _others(left * right)
    return np.stack([rest * right, rest * left], axis=-1).reshape(rows.shape)[:, :n]


def _centred(x: Any, axis: Any) -> Any:
    return x - mean(x, axis, True)


def _var(x: Any, axis: Any, keepdims: bool, ddof: int) -> Any:
    gap = _centred(x, axis)
    return (gap * gap).sum(axis=axis, keepdims=keepdims) / max(_count(x, axis) - ddof, 0)


def _var_rule(g: Any, x: Any, axis: Any, keepdims: bool, ddof: int, out: Any) -> Any:
    return 2 * _kept(g, x, axis) / (_count(x, axis) - ddof) * _centred(x, axis)


def _std_rule(g: Any, x: Any, axis: Any, keepdims: bool, ddof: int, out: Any) -> Any:
    # Where all cells are equal, std has a corner like that of abs, and the slope is 0.
    return _var_rule(0.5 * g / (out + ops.equal(out, 0)), x, axis, keepdims, ddof, out)


def _short_rows(x: Any, axis: Any) -> bool:
    """NumPy is slow along a short last axis, which is just where a softmax works."""
    return axis == -1 and type(x) is ndarray and x.ndim > 1 and 0 < x.shape[-1] <= 64


def _sum(x: Any, axis: Any) -> Any:
    if _short_rows(x, axis):
        return x.reshape(-1, x.shape[-1]).dot(ones(x.shape[-1])).reshape(*x.shape[:-1], 1)
    return x.sum(axis=axis, keepdims=True)


def _shifted(x: Any, axis: Any) -> Any:
    """x less its largest cell. That changes no softmax, and keeps exp from overflowing."""
    if _short_rows(x, axis):
        return x - np.maximum.reduce(x.T.copy()).T[..., None]
    return x - x.max(axis=axis, keepdims=True)


def _softmax(x: Any, axis: Any) -> Any:
    weights = np.exp(_shifted(x, axis))
    weights /= _sum(weights, axis)
    return weights


def _log_softmax(x: Any, axis: Any) -> Any:
    shifted = _shifted(x, axis)
    shifted -= np.log(_sum(np.exp(shifted), axis))
    return shifted


def _logsumexp(x: Any, axis: Any, keepdims: bool) -> Any:
    top = np.clip(x.max(axis=axis, keepdims=True), -sys.float_info.max, sys.float_info.max)
    out = np.log(np.exp(x - top).sum(axis=axis, keepdims=keepdims))
    return out + top.reshape(out.shape)


def _squared_error(a: Any, b: Any, n: int) -> Any:
    gap = (a - b).reshape(-1)
    return times(gap, gap) / n


def _weighted_sum(x: Any, weights: Any, n: int) -> Any:
    if type(x) is type(weights) is ndarray and math.isfinite(total := np.vdot(x, weights)):
        return total / n
    kept = np.where(weights, x, 0.0)  # a weight of 0 leaves out even an infinite x
    return times(kept.reshape(-1), weights.reshape(-1)) / n


def _reduction(name: str, ufunc: Any, rule: Any, selects: bool = False) -> ArrayOp:
    def kernel(x: Any, axis: Any, keepdims: bool) -> Any:
        return ufunc.reduce(x, axis, None, None, keepdims)

    return ArrayOp(name, f"{{}}.{name}(axis={{}}, keepdims={{}})", kernel, rule, selects=selects)


# fmt: off
total = _reduction("sum", np.add, lambda g, x, axis, keepdims, out: _spread(g, x, axis))
largest = _reduction("max", np.maximum, _extreme, selects=True)
smallest = _reduction("min", np.minimum, _extreme, selects=True)
prod = _reduction("prod", np.multiply, _prod)
mean = ArrayOp("mean", "{}.mean(axis={}, keepdims={})", _mean,
               lambda g, x, axis, keepdims, out: _spread(g / _count(x, axis), x, axis),
               compound=True)
var = ArrayOp("var", "{}.var(axis={}, keepdims={}, ddof={})", _var, _var_rule, compound=True)
std = ArrayOp("std", "{}.std(axis={}, keepdims={}, ddof={})", lambda *a: np.sqrt(_var(*a)),
              _std_rule, compound=True)
norm = ArrayOp("norm", "norm({}, axis={}, keepdims={})",
               lambda x, axis, keepdims: np.sqrt((x * x).sum(axis=axis, keepdims=keepdims)),
               lambda g, x, axis, keepdims, out: _kept(g / out, x, axis) * x, compound=True)
soft = ArrayOp("softmax", "softmax({}, axis={})", _softmax,
               lambda g, x, axis, out: out * (g - _sum(g * out, axis)), compound=True)
log_soft = ArrayOp("log_softmax", "log_softmax({}, axis={})", _log_softmax,
                   lambda g, x, axis, out: g - ops.exp(out) * _sum(g, axis), compound=True)
log_sum = ArrayOp("logsumexp", "logsumexp({}, axis={}, keepdims={})", _logsumexp,
                  lambda g, x, axis, keepdims, out: _kept(g, x, axis) * soft(x, axis),
                  compound=True)
# The last step of a loss, as one node.
squared_error = ArrayOp("squared_error", "(({} - {})**2).sum() / {}", _squared_error,
                        lambda g, a, b, n, out: (a - b) * (g * (2 / n)),
                        lambda g, a, b, n, out: (b - a) * (g * (2 / n)), compound=True)
weighted_sum = ArrayOp("weighted_sum", "({} * {}).sum() / {}", _weighted_sum,
                       lambda g, x, weights, n, out: weights * (g / n),
                       lambda g, x, weights, n, out: x * (g / n), compound=True)
# fmt: on


def _like_input(op: ArrayOp, x: Any, *params: Any) -> Any:
    out = ag.tensor.apply(op, (as_tensor(x),), *params)
    return out.values() if not isinstance(x, Node) and convert.holds_nodes(x) else out


def softmax(x: Any, axis: Any = -1) -> Any:
    """Turn scores into probabilities. A Tensor gives a Tensor; a list of Values, a list.

    >>> softmax(Tensor([3, 3]))
    Tensor([0.5, 0.5])
    """
    return _like_input(soft, x, axis)


def log_softmax(x: Any, axis: Any = -1) -> Any:
    """The log of softmax, exact even where the probability itself would round to 0.

    >>> log_softmax(Tensor([900, 0]))
    Tensor([   0., -900.])
    """
    return _like_input(log_soft, x, axis)


def logsumexp(x: Any, axis: Any = -1, *, keepdims: bool = False) -> Any:
    """log(sum(exp(x))) without overflow: a smooth maximum.

    >>> logsumexp([Value(1000.0), Value(0.0)]).data
    1000.0
    """
    return _like_input(log_sum, x, axis, keepdims)
