"""NumPy's own functions on nodes. NumPy hands such calls to us, and we answer with our ops.

Each file beside this one has a `TABLE` for one family, from NumPy's names to our functions. Ours
takes the required arguments by position, and the optional ones under NumPy's names. Like a rule,
it is written and typed for arrays, and runs on Tensors.
"""

import inspect
import sys
from collections.abc import Callable
from functools import cache
from inspect import Parameter
from typing import Any

import numpy as np

from ..convert import Function, is_floating
from ..refusals import no_rule, public_name

ONLY_FOR_SPEED = {"optimize", "overwrite_input", "kind", "stable", "casting", "subok"}


@cache
def table() -> dict[str, Function]:
    from .families import FAMILIES  # not at the top: `import autograd` stays quick

    return {name: ours for family in FAMILIES.values() for name, ours in family.items()}


def ufunc(asked: np.ufunc, method: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = _ufunc_name(asked)
    if method == "outer" and name in table():
        return _answer("ufunc.outer", (asked, *args), options)
    return _answer(name if method == "__call__" else f"{name}.{method}", args, options)


def function(asked: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name, required, optional = _describe(asked)
    if options or len(args) > len(required):
        given = dict(options)
        args += tuple(given.pop(key) for key in required[len(args) :])
        if optional:
            given.update(zip(optional, args[len(required) :], strict=False))
            args = args[: len(required)]
        options = {key: x for key, x in given.items() if x is not optional.get(key, Parameter)}
    return _answer(name, args, options)


def by_name(name: str, *args: object) -> Any:
    """What `np.name(*args)` gives."""
    return getattr(np, name)(*args)


def _answer(name: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    ours = table().get(name)
    if ours is None:
        raise no_rule(name)
    if not options:
        return ours(*args)
    if options.get("out") is not None:
        raise TypeError(f"{name} cannot write a node into an array: write a = a + t, not a += t.")
    known = _parameters(ours)
    if "options" not in known:
        for key in options.keys() - known.keys():
            value = options.pop(key)
            if not (
                value is None or key in ONLY_FOR_SPEED or (key == "dtype" and is_floating(value))
            ):
                raise no_rule(name, f"{key}=")
    return ours(*args, **options)


@cache
def _parameters(function: Callable[..., Any]) -> dict[str, Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except ValueError:  # before NumPy 2.4, a function written in C does not say
        return {}


@cache
def _describe(asked: Callable[..., Any]) -> tuple[str, list[str], dict[str, object]]:
    """Its name, its required arguments, and the defaults of those that we take by name."""
    parameters = _parameters(asked).values()
    required = [
        x.name for x in parameters if x.default is x.empty and x.kind <= x.POSITIONAL_OR_KEYWORD
    ]
    optional = {x.name: x.default for x in parameters if x.default is not x.empty}
    takes_any_number = any(x.kind is x.VAR_POSITIONAL for x in parameters)
    name = public_name(asked.__module__, asked.__name__)
    return name, required, {} if takes_any_number else optional


@cache
def _ufunc_name(asked: np.ufunc) -> str:
    for module in ("numpy", "scipy.special"):  # a ufunc does not say whose it is
        if getattr(sys.modules.get(module), asked.__name__, None) is asked:
            return public_name(module, asked.__name__)
    return asked.__name__
