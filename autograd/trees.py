"""Numbers and arrays nested in lists, tuples and dicts."""

from collections.abc import Callable, Iterable
from typing import Any


def tree_map(function: Callable[[Any], object], tree: Any) -> Any:
    """The same nesting, with the function applied to each leaf."""
    if isinstance(tree, (dict, frozendict)):
        mapped = {key: tree_map(function, item) for key, item in tree.items()}
        return mapped if isinstance(tree, dict) else frozendict(mapped)
    if isinstance(tree, (list, tuple)):
        items = [tree_map(function, item) for item in tree]
        return getattr(type(tree), "_make", type(tree))(items)  # a namedtuple has _make
    return function(tree)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    tree_map(found.append, tree)
    return found


def rebuild(tree: Any, items: Iterable[object]) -> Any:
    """The nesting of `tree`, holding `items` in place of its leaves."""
    supply = iter(items)
    return tree_map(lambda _: next(supply), tree)
