"""The door for arrays: turn what users bring into float64, or say why that cannot be done."""

import reprlib
from collections.abc import Callable, Iterable, Sized
from typing import Any, SupportsFloat

import numpy as np

from ..engine import Node
from ..scalar.convert import TIME_REMEDY, as_float, remedy

Array = np.ndarray
type Data = SupportsFloat | Iterable[Any]  # a number or a node, or a list, array or table
type Function = Callable[..., Any]


def as_array(data: object, what: str = "the data", *, copy: bool = True) -> Array:
    """Real numbers in any container as a float64 array. Errors speak of it as `what`."""
    array = data if type(data) is np.ndarray else _unwrapped(data, what)
    if array.dtype.kind in "biuf":
        return array.astype(float, copy=copy)
    return _by_cell(array, what, getattr(data, "columns", None))


def numbers(data: object) -> Array:
    """The numbers in a node, a float or an array, in a type that follows IEEE. It makes no copy."""
    found = data.peek() if isinstance(data, Node) else data
    return found if type(found) is np.ndarray and found.ndim else np.asarray(found)[()]


def is_floating(dtype: Any) -> bool:
    """Whether this names some kind of float, for which float64 will do."""
    return not isinstance(dtype, int) and np.dtype(dtype).kind == "f"


def holds_nodes(data: object) -> bool:
    """Whether this is a list, tuple or object array with a node in it, at any depth."""
    if isinstance(data, np.ndarray):
        return data.dtype == object and holds_nodes(data.ravel().tolist())
    if not isinstance(data, (list, tuple)) or set(map(type, data)) <= {float, int}:
        return False
    return any(isinstance(item, Node) or holds_nodes(item) for item in data)


def position(index: tuple[int, ...], columns: Iterable[object] | None = None) -> str:
    """Words for a cell of a table, such as "in row 3, column 'age' of"."""
    if len(index) == 2:
        column = int(index[1]) if columns is None else list(columns)[index[1]]
        return f"in row {index[0]}, column {column!r} of"
    return f"in row {index[0]} of" if index else "as"


def _unwrapped(data: Any, what: str) -> Array:
    if isinstance(data, Node):
        raise TypeError(f"Expected plain numbers for {what}. {remedy(data)}")
    if type(data).__module__.startswith("polars"):  # it hands NumPy its dates as plain counts
        for name, dtype in getattr(data, "schema", {}).items():
            if dtype.is_temporal():
                raise TypeError(f"Column {name!r} of {what} is of type {dtype}. {TIME_REMEDY}")
    try:
        array = np.asarray(data)
    except ValueError:
        raise ValueError(f"The rows of {what} differ in length: {_ragged(data)}.") from None
    if isinstance(data, np.ndarray) and np.ma.is_masked(data):  # asarray has dropped the mask
        raise ValueError(f"Some cells of {what} are masked: fill them in, or drop those rows.")
    if array.dtype.kind in "biufmM":
        return array
    for row in data if isinstance(data, (list, tuple)) else ():
        if isinstance(row, np.ndarray) and row.dtype.kind in "mM":  # as objects, also plain counts
            return row
    return np.asarray(data, dtype=object)  # among text, a number would have become text too


def _ragged(rows: Iterable[object]) -> str:
    sizes = [f"length {len(row)}" if isinstance(row, Sized) else "a bare number" for row in rows]
    for i, size in enumerate(sizes):
        if size != sizes[0]:
            return f"row {i} has {size}, but row 0 has {sizes[0]}. Make them all alike"
    return "their inner lists do not match. Make them all alike"


def _by_cell(cells: Array, what: str, columns: Iterable[object] | None) -> Array:
    array = np.empty(cells.shape)
    for index, cell in np.ndenumerate(cells):
        try:
            array[index] = as_float(cell)
        except TypeError:
            raise TypeError(
                f"Found {reprlib.repr(cell)} {position(index, columns)} {what}, where a real "
                f"number belongs. {remedy(cell, inside_list=bool(index))}"
            ) from None
    return array
