"""Integer data, as code of the user's gets it: able to index, and unable to wrap round."""

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.arrays import Array
from autograd.calculus import leaves, rebuild

ARITHMETIC = (
    *(np.add, np.subtract, np.multiply, np.power, np.square, np.reciprocal, np.matmul),
    *(np.dot, np.outer, np.einsum, np.prod, np.cumprod, np.vander, np.polyval),
)


def as_input(array: Array, *, may_index: bool, copy: bool = True) -> Array:
    """Numbers of any type as float64; but integers stay so if they may be used as an index."""
    array = np.asarray(array)
    if may_index and array.dtype.kind in "iu" and _are_exact(array):
        return array.astype(np.int64, copy=copy).view(Whole)
    return array.astype(float, copy=copy)


class Whole(np.ndarray):
    """Integers whose arithmetic is done in float64. A result that is whole is integers again."""

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **options: Any) -> Any:
        out = options.pop("out", None)
        in_floats = ufunc in ARITHMETIC and method != "at"
        result = _compute(getattr(ufunc, method), args, options, in_floats)
        if out is None:
            return result
        out[0].view(Whole)[...] = result
        return out[0]

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return _compute(function, args, options, function in ARITHMETIC)

    def __getitem__(self, index: Any) -> Any:
        return _guarded(super().__getitem__(index))

    def __setitem__(self, index: Any, new: Any) -> None:
        if self.dtype.kind == "i" and not _are_exact(np.asarray(new)):
            raise TypeError(
                "This array holds integers, as the data did, so these numbers would be cut off. "
                "Write x = x.astype(float) first."
            )
        super().__setitem__(index, new)


def _compute(function: Callable[..., Any], args: Any, options: Any, in_floats: bool) -> Any:
    def bare(x: Any) -> Any:
        return np.asarray(x, float if in_floats else None) if isinstance(x, Whole) else x

    given = leaves((args, options))
    args, options = rebuild((args, options), map(bare, given))
    result = function(*args, **options)
    if in_floats and isinstance(result, (np.ndarray, np.floating)):
        had_floats = any(np.asarray(x).dtype.kind == "f" for x in given)
        if not had_floats and _are_exact(result):
            result = result.astype(np.int64)
    return _guarded(result)


def _guarded(x: Any) -> Any:
    if isinstance(x, np.int64):
        return int(x)  # Python's own cannot overflow
    return x.view(Whole) if isinstance(x, np.ndarray) and x.dtype == np.int64 else x


def _are_exact(x: Any) -> bool:
    """Whether these are whole numbers that float64 can hold exactly."""
    is_whole = x.dtype.kind != "f" or bool(np.all(x == np.floor(x)))
    return is_whole and float(x.min(initial=0)) > -(2**53) and float(x.max(initial=0)) < 2**53
