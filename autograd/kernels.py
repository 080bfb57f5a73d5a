"""The forward kernels that are too long for a row of the op table. No calculus lives here."""

import math
from functools import cache, lru_cache
from typing import Any

import numpy as np

ZERO = np.zeros(())  # NumPy takes this faster than it takes 0.0
REACH, PER_UNIT = 39, 1024  # of the table for normal_cdf; beyond 39 it is exactly 0 or 1
SQRT_2 = math.sqrt(2)
SQRT_2PI = math.sqrt(2 * math.pi)


def relu_array(x: Any) -> Any:
    # NumPy's maximum is three times as fast against an array of zeros as against one zero.
    return np.maximum(x, _zeros(x.shape) if x.size <= 2**16 and x.flags.c_contiguous else ZERO)


_zeros = lru_cache(maxsize=16)(np.zeros)


def positive_array(x: Any) -> Any:
    return (x > ZERO).astype(float)  # NumPy multiplies by floats faster than by booleans


def sigmoid(x: float) -> float:
    small = math.exp(-abs(x))  # never overflows
    return (1 if x >= 0 else small) / (1 + small)


def softplus(x: float) -> float:
    return max(x, 0.0) + math.log1p(math.exp(-abs(x)))


def softplus_array(x: Any) -> Any:
    return np.maximum(x, 0.0) + np.log1p(np.exp(-np.abs(x)))


def normal_cdf(x: float) -> float:
    return 0.5 * math.erfc(-x / SQRT_2)


def normal_cdf_array(x: Any) -> Any:
    if np.size(x) < 200:  # NumPy has no erfc
        return np.reshape([*map(normal_cdf, np.ravel(x).tolist())], np.shape(x))
    # Look up the nearest point in a table, and add the area of the thin strip from there to x, by
    # the midpoint rule with its first correction. Even the far tail keeps 11 digits.
    x = np.minimum(np.maximum(x, -REACH), REACH)
    nearest = np.rint(x * PER_UNIT)
    width = x - nearest / PER_UNIT
    square = (x - width / 2) ** 2
    strip = np.exp(-0.5 * square) * width / SQRT_2PI * (1 + (square - 1) * width * width / 24)
    return _cdf_table().take(nearest.astype(np.intp) + REACH * PER_UNIT, mode="clip") + strip


@cache
def _cdf_table() -> np.ndarray:
    points = range(-REACH * PER_UNIT, REACH * PER_UNIT + 1)
    return np.array([normal_cdf(k / PER_UNIT) for k in points])


def gelu(x: float) -> float:
    return x * (0.5 * math.erfc(-x / SQRT_2))


# Python's own max and min drop a nan, or not, depending on its position. These keep it.
def maximum(a: float, b: float) -> float:
    return a if a > b or a != a else b


def minimum(a: float, b: float) -> float:
    return a if a < b or a != a else b


def clip(x: float, low: float, high: float) -> float:
    raised = x if x > low or x != x else low
    return raised if raised < high or raised != raised else high
