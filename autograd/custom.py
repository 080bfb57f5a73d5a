"""define_op: add a row to the table from outside."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from . import dispatch
from .graph import Node
from .ops import Op


def define_op(name: str, forward: Callable, *derivatives: Callable | None) -> Callable:
    """Make a new elementwise op from its formula and one local derivative per input.

    A derivative takes the inputs and, if it wants it, the output last. Write it with arithmetic
    and autograd's ops, and it will also serve second derivatives, walkthroughs and `jit`. Give
    None for an input that gets no gradient. `forward` sees plain numbers and may do anything.

    >>> cube = define_op("cube", lambda x: x**3, lambda x: 3 * x**2)
    >>> cube(Tensor([1, 2])), grad(grad(cube))(2.0)
    (Tensor([1., 8.]), 12.0)
    """
    n = len(derivatives)
    if not isinstance(name, str) or not n or not _accepts(forward, n):
        raise TypeError(
            "define_op takes a name, the function, and one derivative for each of its inputs, as "
            "in define_op('cube', lambda x: x**3, lambda x: 3 * x**2)."
        )
    kernel = _cell_by_cell(forward)

    def scalar(*args: float) -> float:
        return float(array(*map(np.float64, args)))

    def array(*args: Any) -> np.ndarray:
        shape = np.broadcast_shapes(*map(np.shape, args))
        try:
            with np.errstate(all="ignore"):
                out = np.array(np.broadcast_to(kernel(*args), shape), float)
        except ValueError as error:
            raise ValueError(f"{name} must give one number for each cell ({error})") from None
        if np.geterr()["invalid"] == "raise" and not np.isfinite(out).all():
            raise FloatingPointError  # as NumPy would, so that the user is warned
        return out

    prints = name.replace("{", "{{").replace("}", "}}") + f"({', '.join(['{}'] * n)})"
    op = Op(name, prints, scalar, array, *[rule and _rule(name, rule, n) for rule in derivatives])

    def function(*args: Any) -> Any:
        if len(args) != n:
            raise TypeError(f"{name} takes {n} input{'s' * (n > 1)}, not {len(args)}.")
        return dispatch.apply(op, args)

    function.__name__ = function.__qualname__ = name
    return function


def _accepts(function: Any, n: int) -> bool:
    try:
        inspect.signature(function).bind(*range(n))
    except TypeError:
        return False
    except ValueError:  # a built-in without a signature
        pass
    return True


def _rule(name: str, derivative: Callable, n: int) -> Callable:
    if not _accepts(derivative, n) and not _accepts(derivative, n + 1):
        raise TypeError(f"Each derivative of {name} must take its {n} input(s), and may take out.")
    count = n if _accepts(derivative, n) else n + 1
    on_numbers = _cell_by_cell(derivative)

    def rule(*saved: Any) -> Any:
        if any(isinstance(x, Node) for x in saved):
            return derivative(*saved[:count])
        local = on_numbers(*saved[:count])
        return np.array(local, float) if np.ndim(local) else float(local)

    return rule


def _cell_by_cell(function: Callable) -> Callable:
    """Let a function written for floats, with `if` or `math`, take arrays and follow IEEE."""

    def one(*args: float) -> float:
        try:
            return function(*map(np.float64, args))
        except (OverflowError, ValueError):  # math's way to say inf or nan
            return np.nan

    def any_shape(*args: Any) -> Any:
        if not any(map(np.ndim, args)):
            return one(*args)
        try:
            return function(*[np.broadcast_to(arg, np.shape(arg)) for arg in args])  # read-only
        except (TypeError, ValueError):
            return np.vectorize(one, otypes=[float])(*args)

    return any_shape
