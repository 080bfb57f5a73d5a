"""The plain data in a model's fields, such as a stored mean: find it, and put it back."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograd import Node

from ..module import Module
from .formats import is_series
from .structure import settings

NUMBERS = (bool, int, float, np.bool_, np.integer, np.floating)


def is_data(item: Any) -> bool:
    """Numbers, arrays and series, in any nesting; and collections of text, such as class names."""
    if is_series(item):
        labels = item.index.tolist()
        return is_data(item.to_numpy()) and all(type(x) in (str, int, float) for x in labels)
    if isinstance(item, np.ndarray):
        return item.dtype.kind in "biufU"
    if type(item) not in (list, tuple, dict):
        return isinstance(item, NUMBERS)
    parts = [part for _, part in _parts(item)]
    has_plain_keys = all(isinstance(key, (str, *NUMBERS)) for key, _ in _parts(item))
    is_text = all(isinstance(part, str) for part in parts)
    return bool(parts) and has_plain_keys and (is_text or all(map(is_data, parts)))


def found_in(model: Module) -> dict[str, Any]:
    def search(path: str, item: Any) -> Iterator[tuple[str, Any]]:
        if is_data(item):
            yield path, item
            return
        for key, part in _parts(item):
            yield from search(f"{path}.{key}", part)

    found: dict[str, Any] = {}
    for prefix, module in _prefixes(model):
        for name in vars(module).keys() - settings(module):
            found.update(search(prefix + name, vars(module)[name]))
    return dict(sorted(found.items()))


def put_back(model: Module, data: dict[str, Any]) -> None:
    """Set each field to what was saved for it, even one that the model has yet to make."""

    def restored(path: str, item: Any) -> Any:
        if path in data and not _is_part_of_the_model(item):
            return data[path]
        changed = {
            key: new
            for key, part in _parts(item)
            if (new := restored(f"{path}.{key}", part)) is not part
        }
        if not changed:
            return item
        if isinstance(item, tuple):
            parts = [changed.get(i, part) for i, part in enumerate(item)]
            return getattr(type(item), "_make", type(item))(parts)
        twin = copy.copy(item)  # something outside the model may hold this list or dict too
        for key, new in changed.items():
            twin[key] = new
        return twin

    for prefix, module in _prefixes(model):
        saved = {path.removeprefix(prefix) for path in data if path.startswith(prefix)}
        lacking = {
            n for n in saved if "." not in n and not callable(getattr(type(module), n, None))
        }
        for name in sorted((vars(module).keys() | lacking) - set(settings(module))):
            vars(module)[name] = restored(prefix + name, vars(module).get(name))


def _prefixes(model: Module) -> list[tuple[str, Module]]:
    return [(f"{path}." if path else "", module) for path, module in model.named_modules()]


def _parts(item: object) -> list[tuple[Any, Any]]:
    if isinstance(item, dict):
        return list(item.items())
    return list(enumerate(item)) if isinstance(item, (list, tuple)) else []


def _is_part_of_the_model(item: object) -> bool:
    if isinstance(item, Node):
        return item.is_leaf and item.requires_grad
    return callable(item) or any(_is_part_of_the_model(part) for _, part in _parts(item))
