"""Plain data as JSON and arrays. All but a number, text, None or a list is {kind: contents}."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from autograd import Node, Tensor, Value
from autograd.arrays import Array, numbers

from ..tables import is_table

BUILDERS: dict[str, Callable[..., Any]] = {
    "kept": lambda: ...,
    "tuple": lambda *parts: parts,
    "dict": lambda *pairs: dict(pairs),
    "scalar": lambda array: array[()],
    "objects": lambda cells: np.array(cells, object),
    "Value": lambda array: Value(array).detach(),
    "Tensor": lambda array: Tensor(array).detach(),
    # Whoever builds a model with one of these in it has the library.
    "pandas Index": lambda cells: import_module("pandas").Index(cells),
    "pandas Series": lambda cells, index: import_module("pandas").Series(cells, index),
    "pandas DataFrame": lambda columns, index, names: (
        import_module("pandas").DataFrame(dict(enumerate(columns)), index).set_axis(names, axis=1)
    ),
    "polars Series": lambda name, cells: import_module("polars").Series(name, cells),
    "polars DataFrame": lambda *columns: import_module("polars").DataFrame(list(columns)),
}


def pack(item: Any, store: Callable[[Array], str]) -> Any:
    """`store(array)` keeps an array, and gives its key. Anything that is no data is a TypeError."""
    if type(item) in (bool, int, float, str, type(None)):
        return item
    if isinstance(item, list):
        return [pack(part, store) for part in item]
    if isinstance(item, np.ndarray) and item.dtype.kind in "biufUmM":
        return {"array": store(item)}
    kind, parts = _taken_apart(item)
    return {kind: pack(parts, store)}


def unpack(packed: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(packed, list):
        return [unpack(part, arrays) for part in packed]
    if not isinstance(packed, dict):
        return packed
    [(kind, contents)] = packed.items()
    return arrays[contents] if kind == "array" else BUILDERS[kind](*unpack(contents, arrays))


def can_pack(item: object) -> bool:
    try:
        pack(item, lambda _: "")
    except TypeError:
        return False
    return True


def _taken_apart(item: Any) -> tuple[str, list[Any]]:
    """Its kind, and what to give that kind's builder."""
    if item is ...:
        return "kept", []
    if isinstance(item, tuple):
        return "tuple", list(item)
    if isinstance(item, (dict, frozendict)):
        return "dict", [[key, value] for key, value in item.items()]
    if isinstance(item, np.generic) and item.dtype.kind in "biufUmM":
        return "scalar", [np.asarray(item)]
    if isinstance(item, np.ndarray) and item.dtype == object:
        if not any(isinstance(cell, Node) for cell in item.flat):
            return "objects", [item.tolist()]
    elif isinstance(item, (Value, Tensor)):
        return "Tensor" if isinstance(item, Tensor) else "Value", [np.asarray(numbers(item))]
    elif is_table(item):
        return _table_apart(item)
    raise TypeError(f"A {type(item).__name__} is no plain data.")


def _table_apart(item: Any) -> tuple[str, list[Any]]:
    is_flat = len(item.shape) == 1
    if type(item).__module__.startswith("polars"):
        if is_flat:
            return "polars Series", [item.name, item.to_list()]
        return "polars DataFrame", item.get_columns()
    if not is_flat:
        columns = [column.to_numpy() for _, column in item.items()]
        return "pandas DataFrame", [columns, item.index, item.columns]
    if hasattr(item, "iloc"):
        return "pandas Series", [item.to_numpy(), item.index]
    return "pandas Index", [item.to_numpy()]
