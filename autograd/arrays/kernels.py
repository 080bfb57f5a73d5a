"""How to compute each elementwise op on arrays, and a few helpers tuned to NumPy's quirks.

No calculus lives here, and nothing that you need in order to understand backprop.
"""

import ctypes
import math
import operator
import sys
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ..engine import Node, Op
from ..scalar import kernels, ops
from .convert import Array

REACH, PER_UNIT = 39, 1024  # of the table for normal_cdf; beyond 39 it is exactly 0 or 1
_zeros, _ones = lru_cache(maxsize=16)(np.zeros), lru_cache(maxsize=32)(np.ones)

# A graph holds all of its arrays until it is done with, and then frees them at once. glibc would
# hand that memory back to the system, and fetching it again makes the next graph three times as
# slow. So ask it to keep up to 256 MB, in blocks of up to 32 MB.
if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
    M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
    mallopt(M_TRIM_THRESHOLD, 2**28)
    mallopt(M_MMAP_THRESHOLD, 2**25)


def all_finite(x: Node | Array | float) -> bool:
    if isinstance(x, float):
        return math.isfinite(x)
    if isinstance(x, Node):
        return all_finite(x.peek())
    cells = x.ravel("K")
    return math.isfinite(np.vdot(cells, cells)) or bool(np.isfinite(x).all())  # a quick test first


def sum_along(x: Array, axis: int) -> Array:
    """x.sum(axis, keepdims=True). NumPy is slow along a short last axis, where a softmax works."""
    if _has_short_rows(x, axis):
        return x.reshape(-1, x.shape[-1]).dot(_ones(x.shape[-1])).reshape(*x.shape[:-1], 1)
    return x.sum(axis=axis, keepdims=True)


def max_along(x: Array, axis: int) -> Array:
    """x.max(axis, keepdims=True), likewise."""
    if _has_short_rows(x, axis):
        return np.maximum.reduce(x.T.copy()).T[..., None]
    return x.max(axis=axis, keepdims=True)


def _has_short_rows(x: Array, axis: int) -> bool:
    return axis == -1 and type(x) is np.ndarray and x.ndim > 1 and 0 < x.shape[-1] <= 64


def rolled(x: Array, shift: int, axis: int) -> Array:
    """np.roll along one axis, without the set-up that takes most of its time on a small array."""
    before, cut = (slice(None),) * axis, -shift % max(x.shape[axis], 1)
    return np.concatenate([x[*before, cut:], x[*before, :cut]], axis)


def _relu(x: Array) -> Array:
    # NumPy's maximum is three times as fast against an array of zeros as against one zero.
    return np.maximum(x, _zeros(x.shape) if x.size <= 2**16 and x.flags.c_contiguous else 0.0)


def _normal_cdf(x: Array) -> Array:
    if np.size(x) < 200:  # NumPy has no erfc
        return np.reshape([*map(kernels.normal_cdf, np.ravel(x).tolist())], np.shape(x))
    # Look up the nearest point in a table, and add the area of the thin strip from there to x, by
    # the midpoint rule with its first correction. Even the far tail keeps 11 digits.
    x = np.minimum(np.maximum(x, -REACH), REACH)
    nearest = np.rint(x * PER_UNIT)
    width = x - nearest / PER_UNIT
    square = (x - width / 2) ** 2
    height = np.exp(-0.5 * square) / kernels.SQRT_2PI
    strip = height * width * (1 + (square - 1) * width * width / 24)
    return _cdf_table().take(nearest.astype(np.intp) + REACH * PER_UNIT, mode="clip") + strip


@cache
def _cdf_table() -> Array:
    points = range(-REACH * PER_UNIT, REACH * PER_UNIT + 1)
    return np.array([kernels.normal_cdf(k / PER_UNIT) for k in points])


# fmt: off
KERNELS: dict[Op, Callable[..., Any]] = {
    ops.add: np.add, ops.sub: np.subtract, ops.mul: np.multiply, ops.div: np.divide,
    ops.neg: np.negative, ops.power: operator.pow, ops.exponential: operator.pow,
    ops.exp: np.exp, ops.log: np.log, ops.sqrt: np.sqrt, ops.tanh: np.tanh,
    ops.sin: np.sin, ops.cos: np.cos, ops.tan: np.tan, ops.atan: np.arctan,
    ops.sign: np.sign, ops.floor: np.floor, ops.absolute: np.abs,
    ops.greater: np.greater, ops.greater_equal: np.greater_equal, ops.equal: np.equal,
    ops.less: np.less, ops.less_equal: np.less_equal, ops.not_equal: np.not_equal,
    ops.maximum: np.maximum, ops.first_max: np.maximum, ops.minimum: np.minimum,
    ops.clip: np.clip, ops.where: np.where, ops.relu: _relu, ops.normal_cdf: _normal_cdf,
    ops.identity: lambda x: x,
    ops.detach: lambda x: x,
    ops.leaky_relu: lambda x, slope: np.where(x > 0, x, slope * x),
    ops.sigmoid: lambda x: 1 / (1 + np.exp(-x)),
    ops.softplus: lambda x: np.maximum(x, 0.0) + np.log1p(np.exp(-np.abs(x))),
    ops.gelu: lambda x: x * _normal_cdf(x),
}
# fmt: on


def kernel(op: Op) -> Callable[..., Any]:
    """The op's forward function for arrays. One that is not in the table takes them as it is."""
    return KERNELS.get(op, op.forward)
