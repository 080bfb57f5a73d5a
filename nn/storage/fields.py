"""The plain data in a model's fields, such as a stored mean: find it, and put it back.

A field is saved in its own nesting, with `...` in place of each part that is no plain data.
"""

import copy
from typing import Any

from autograd import Node
from autograd.arrays import warn
from autograd.calculus import leaves

from ..module import CONTAINERS, Module
from ..tables import is_table
from .packing import can_pack
from .structure import settings

type Fields = dict[str, dict[str, Any]]  # by a module's path, and then by name


def is_constant(item: object) -> bool:
    """Whether this is a Value or a Tensor that is neither trained nor a layer's own."""
    if not isinstance(item, Node):
        return False
    return not item.requires_grad and item.role in ("", "parameter", "input")


def found_in(model: Module) -> Fields:
    found: Fields = {}
    for path, module in model.named_modules():
        for name, field in vars(module).items():
            if name in settings(module) or isinstance(field, str):  # such as a path, or a key
                continue
            outline = _outline(field, name, ())
            if any(part is not ... and part is not None for part in leaves(outline)):
                found.setdefault(path, {})[name] = outline
    return found


def put_back(model: Module, saved: Fields) -> None:
    """Set each field to what was saved for it, even one that the model has yet to make."""
    for path, module in model.named_modules():
        for name, outline in saved.get(path, {}).items():
            if name not in settings(module) and not callable(getattr(type(module), name, None)):
                vars(module)[name] = _merged(outline, vars(module).get(name))


def _outline(item: Any, name: str, inside: tuple[int, ...]) -> Any:
    if isinstance(item, CONTAINERS) and id(item) not in inside:
        inside = (*inside, id(item))
        if isinstance(item, (dict, frozendict)):
            return {key: _outline(x, name, inside) for key, x in item.items() if can_pack(key)}
        parts = [_outline(part, name, inside) for part in item]
        return parts if isinstance(item, list) else tuple(parts)
    if isinstance(item, (*CONTAINERS, Node)):
        return item if is_constant(item) else ...
    if can_pack(item):
        return item
    if is_table(item):
        warn(f"{name} was not saved: make its cells and labels numbers or text.", UserWarning)
    return ...


def _merged(saved: Any, item: Any) -> Any:
    """The saved data, with the item's own layers and weights. A container is never changed."""
    if saved is ...:
        return item
    if isinstance(saved, dict) and isinstance(item, frozendict):
        return frozendict(_merged(saved, dict(item)))
    if isinstance(saved, dict) and (isinstance(item, dict) or not _is_needed(item)):
        old = item if isinstance(item, dict) else {}
        new = copy.copy(old)
        for key in old.keys() - saved.keys():
            if can_pack(key) and not _is_needed(old[key]):
                del new[key]
        new.update({key: _merged(part, old.get(key)) for key, part in saved.items()})
        return new
    if isinstance(saved, (list, tuple)) and (
        isinstance(item, (list, tuple)) or not _is_needed(item)
    ):
        olds = item if isinstance(item, (list, tuple)) else type(saved)()
        parts = [_merged(part, olds[i] if i < len(olds) else None) for i, part in enumerate(saved)]
        parts += filter(_is_needed, olds[len(saved) :])
        return getattr(type(olds), "_make", type(olds))(parts)  # a namedtuple has _make
    is_filled = isinstance(item, Node) and isinstance(saved, Node) and item.shape == saved.shape
    return item if _is_needed(item) or (is_filled and item.is_leaf) else saved


def _is_needed(item: object) -> bool:
    """Whether this holds a layer, a function or a weight."""
    return any(
        callable(part) or (isinstance(part, Node) and part.is_leaf and not is_constant(part))
        for part in leaves(item)
    )
