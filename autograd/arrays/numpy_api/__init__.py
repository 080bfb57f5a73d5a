"""NumPy's own functions on nodes. NumPy hands such calls to us, and we answer with our ops.

Each file beside this one has a `TABLE` for one family, from NumPy's names to our functions. Ours
takes the required arguments by position, and the optional ones under NumPy's names. Like a rule,
it is written and typed for arrays, and runs on Tensors.
"""

import inspect
from functools import cache
from typing import Any

import numpy as np

from ..convert import Function, is_floating
from ..refusals import library_call, no_rule, own_name
lazy from .families import FAMILIES

ONLY_FOR_SPEED = {"optimize", "overwrite_input", "kind", "stable", "order", "casting", "subok"}


@cache
def table() -> dict[str, Function]:
    return {name: ours for family in FAMILIES.values() for name, ours in family.items()}


def ufunc(asked: np.ufunc, method: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if method == "__call__":
        return _route(asked).call(args, options)
    if method == "outer":
        return _route(asked, "ufunc.outer").call((asked, *args), options)
    return _route(asked, f"{own_name(asked)}.{method}").call(args, options)


def function(asked: Function, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return _route(asked).call(args, options)


def by_name(name: str, *args: object) -> Any:
    """What `np.name(*args)` gives."""
    return getattr(np, name)(*args)


class Route:
    """The way from one of NumPy's functions to ours.

    known     the options that ours takes; None if it passes them all on to NumPy
    required  NumPy's names for the first arguments; `defaults` has those of the rest
    is_fixed  whether each position has a name, as it has not in `np.einsum(*operands)`
    """

    def __init__(self, asked: Function, name: str = "") -> None:
        self.name = name or own_name(asked)
        if self.name not in table():
            raise no_rule(library_call() or self.name)
        self.ours = table()[self.name]
        ours = inspect.signature(self.ours).parameters
        self.known = None if "options" in ours else ours.keys()
        is_ufunc = isinstance(asked, np.ufunc)
        theirs = [] if is_ufunc else inspect.signature(asked).parameters.values()
        self.defaults = {x.name: x.default for x in theirs if x.default is not x.empty}
        self.required = [
            x.name for x in theirs if x.default is x.empty and x.kind < x.VAR_POSITIONAL
        ]
        self.is_fixed = bool(theirs) and all(x.kind is not x.VAR_POSITIONAL for x in theirs)

    def call(self, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        n = len(self.required)
        if len(args) < n:
            args += tuple(options.pop(key) for key in self.required[len(args) :])
        elif len(args) > n and self.is_fixed:
            options = dict(zip(self.defaults, args[n:], strict=False), **options)
            args = args[:n]
        if options.get("out") is not None:
            raise TypeError(
                f"{self.name} cannot write a node into an array. Take its result instead: "
                "a = a + t, not a += t or out=a."
            )
        if self.known is not None and not options.keys() <= self.known:
            for key in options.keys() - self.known:
                if not self._changes_nothing(key, options.pop(key)):
                    raise no_rule(self.name, f"{key}=")
        return self.ours(*args, **options)

    def _changes_nothing(self, key: str, value: Any) -> bool:
        if key == "dtype":
            return is_floating(value)
        default = self.defaults.get(key)
        return key in ONLY_FOR_SPEED or (type(value) is type(default) and value == default)


_route = cache(Route)
