"""Data is no node, and a graph holds only copies of it. So we know it by its numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...arrays.convert import Array
from .items import Item

MOST_LISTED = 100_000  # numbers in a list, and slices of one array, that are worth comparing


def variables_holding(data: list[Item], variables: list[tuple[str, Any]]) -> dict[Item, str]:
    """The name of a variable with the same numbers as each item; or else a slice, as X[:, 3]."""
    arrays = [(name, array) for name, held in variables if data and (array := _array(held)).size]
    unnamed = {
        _key(np.asarray(item.value)): item for item in sorted(data, key=lambda x: x.is_noted)
    }
    shapes = {shape for shape, _ in unnamed}
    names = {}
    for candidates in (iter(arrays), _slices(arrays, shapes)):
        for name, array in candidates:
            if array.squeeze().shape in shapes and (item := unnamed.pop(_key(array), None)):
                names[item] = name
            if not unnamed:
                return names
    return names


def _key(array: Array) -> tuple[tuple[int, ...], bytes]:
    return array.squeeze().shape, array.astype(float).tobytes()


def _array(held: Any) -> Array:
    """The numbers in an array, a table or nested lists. Anything else gives none."""
    first, size = held, 1
    while type(first) in (list, tuple) and first and size <= MOST_LISTED:
        first, size = first[0], size * len(first) + 1
    is_listed = first is not held and type(first) in (int, float, bool) and size <= MOST_LISTED
    if is_listed or type(held).__name__ in ("ndarray", "DataFrame", "Series"):
        try:
            array = np.asarray(held)
        except TypeError, ValueError:  # rows of several lengths, or nodes
            return np.empty(0)
        if array.dtype.kind in "biuf":
            return array
    return np.empty(0)


def _slices(
    arrays: list[tuple[str, Array]], shapes: set[tuple[int, ...]]
) -> Iterator[tuple[str, Array]]:
    """What a loop over the first or second axis would take."""
    for name, array in arrays:
        for axis, before in enumerate(["", ":, "] if array.ndim > 1 else []):
            steps = np.moveaxis(array, axis, 0)
            if steps[0].squeeze().shape in shapes and len(steps) <= MOST_LISTED:
                yield from ((f"{name}[{before}{i}]", step) for i, step in enumerate(steps))
