"""Integer data goes to a model as float64, so that it cannot wrap round; unless it must index."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.arrays import Array

WANTS_INTEGERS = (LookupError, TypeError)  # what NumPy raises at table[x] or x & 1 with floats


def given_floats[R](function: Callable[[Array], R], data: Array) -> R:
    """`function` of a copy of the data. Only trying tells whether it indexes with them."""
    try:
        return function(data.astype(float))
    except WANTS_INTEGERS:
        if not are_integers(data):
            raise
    return function(as_indices(data))


def are_integers(data: Array) -> bool:
    return data.dtype.kind in "iu"


def as_indices(data: Array) -> Array:
    return data.astype(np.int64).view(Indices) if are_integers(data) else data.astype(float)


class Indices(np.ndarray):
    """Integers, of which a product or a power turns to floats where it would wrap round."""

    # fmt: off
    def __mul__(self, other: Any) -> Any: return _without_wrapping(operator.mul, self, other)
    def __pow__(self, other: Any) -> Any: return _without_wrapping(operator.pow, self, other)  # type: ignore[override]
    def __matmul__(self, other: Any) -> Any: return _without_wrapping(operator.matmul, self, other)
    __rmul__ = __mul__
    # fmt: on


def _without_wrapping(combine: Callable[[Any, Any], Any], left: Array, right: Any) -> Any:
    right = np.asarray(right) if isinstance(right, Indices) else right
    result = combine(np.asarray(left, float), right)
    if isinstance(result, np.ndarray) and np.abs(result).max(initial=0) < 2**62:
        return combine(np.asarray(left), right).view(Indices)
    return result
