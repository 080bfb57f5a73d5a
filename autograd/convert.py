"""The door: turn what users bring into float64, or say why that cannot be done."""

import reprlib
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy import ndarray

from . import graph, modes

REAL = (float, int, Real, Decimal, np.bool_)


def number(data: Any) -> float:
    """One real number as a float."""
    if type(data) is float:
        return data
    if type(data) is not int and type(data) is not np.float64:
        data = data[()] if isinstance(data, np.ndarray) else data
        if not isinstance(data, REAL):
            raise TypeError(f"Expected one real number, not {reprlib.repr(data)}. {_remedy(data)}")
    try:
        return float(data)
    except OverflowError:
        raise ValueError("This number is too large for float64: scale it below 1.8e308.") from None


def as_array(data: Any, what: str = "the data", *, copy: bool = True) -> np.ndarray:
    """Real numbers in any container as a float64 array."""
    if type(data) is not ndarray:
        data = _unwrap(data, what)
    return data.astype(float, copy=copy) if data.dtype.kind in "biuf" else _by_cell(data, what)


def numbers(x: Any) -> Any:
    """The numbers in a node, a float or an array, in a type that follows IEEE."""
    return np.asarray(x._now() if isinstance(x, graph.Node) else x)[()]


def require(ok: Any, shown: Any, message: str, error: type = ValueError) -> None:
    """Raise unless `ok` holds in every cell. `jit` repeats the check on every call.

    The message's {} is filled with the cell of `shown` at the first failure.
    """
    if isinstance(ok, graph.Node):
        if trace := modes.trace():
            trace.true.append(ok)
        ok = ok._now()
    if np.count_nonzero(ok) != getattr(ok, "size", 1):
        culprit = np.broadcast_to(numbers(shown), np.shape(ok))[np.equal(ok, 0)][0]
        raise error(message.format(f"{culprit:g}"))


def holds_nodes(data: Any) -> bool:
    """Whether this is a list, tuple or object array with a node in it, at any depth."""
    if isinstance(data, np.ndarray):
        return data.dtype == object and holds_nodes(data.ravel().tolist())
    if not isinstance(data, (list, tuple)) or set(map(type, data)) <= {float, int}:
        return False
    return any(isinstance(item, graph.Node) or holds_nodes(item) for item in data)


def _unwrap(data: Any, what: str) -> np.ndarray:
    if isinstance(data, graph.Node):
        raise TypeError(f"Expected plain numbers for {what}. {_remedy(data)}")
    try:
        array = np.asarray(data)
    except ValueError:
        raise ValueError(f"The rows of {what} differ in length: {_ragged(data)}.") from None
    if np.any(getattr(data, "_mask", False)):  # asarray would unmask a NumPy masked array
        raise ValueError(f"Some cells of {what} are masked: fill them in, or drop those rows.")
    if array.dtype.kind in "biuf":
        return array
    return _by_cell(np.asarray(data, dtype=object), what, getattr(data, "columns", None))


def _ragged(rows: Any, at: str = "row ") -> str:
    sizes = [len(row) if hasattr(row, "__len__") else None for row in rows]
    for i, size in enumerate(sizes):
        if size != sizes[0]:
            has = ["a bare number" if n is None else f"length {n}" for n in (size, sizes[0])]
            return f"{at}{i} has {has[0]}, but {at}0 has {has[1]}. Make them all alike"
    return "their inner lists do not match. Make them all alike"


def _by_cell(cells: np.ndarray, what: str, columns: Any = None) -> np.ndarray:
    array = np.empty(cells.shape)
    for index, cell in np.ndenumerate(cells):
        try:
            array[index] = number(cell)
        except TypeError:
            raise TypeError(
                f"Found {reprlib.repr(cell)} {position(index, columns)} {what}, where a real "
                f"number belongs. {_remedy(cell, inside=bool(index))}"
            ) from None
    return array


def position(index: tuple, columns: Any = None) -> str:
    """Words for a cell of a table, such as "in row 3, column 'age' of"."""
    if len(index) == 2:
        column = int(index[1]) if columns is None else list(columns)[index[1]]
        return f"in row {index[0]}, column {column!r} of"
    return f"in row {index[0]} of" if index else "as"


def _remedy(data: Any, inside: bool = False) -> str:
    if isinstance(data, graph.Node):
        keep = "stack([...]) to join nodes" if inside else "the node itself to keep its gradient"
        return f"It is already a node: use {keep}, or .data or .detach() to leave the graph."
    if isinstance(data, (str, bytes)):
        return (
            "Convert text with float(...). Encode categories with pd.get_dummies, and class "
            "labels with pd.factorize."
        )
    if hasattr(data, "toordinal"):
        return "Turn dates into numbers, such as the days since the first."
    if isinstance(data, (complex, np.complexfloating)):
        return "Complex numbers are not supported: use .real or abs()."
    if hasattr(data, "__iter__"):
        return "For several numbers use a Tensor, made from a list or an array."
    return "Use a number such as 0.0; fill in or drop missing values."
