"""The forward kernels that are too long for a row of the op table. No calculus lives here."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

ZERO = np.zeros(())  # NumPy takes this faster than it takes 0.0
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
    cells = np.ravel(x / -SQRT_2).tolist()  # NumPy has no erfc
    return 0.5 * np.fromiter(map(math.erfc, cells), float, len(cells)).reshape(np.shape(x))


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
