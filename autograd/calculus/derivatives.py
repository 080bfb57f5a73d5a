"""Derivatives as functions: function in, function out. Nobody's `.grad` is touched."""

import reprlib
from collections.abc import Callable, Collection, Mapping
from functools import wraps
from typing import Any

import numpy as np

from .. import hooks
from ..arrays.apply import as_operand, stack
from ..arrays.convert import Function, numbers
from ..arrays.tensor import Tensor
from ..engine import Node
from ..scalar.modes import setting
from ..trees import rebuild, tree_map
from . import tables
from .calls import Argnums, Call, as_node
from .slopes import like


def grad(fn: Function, argnums: Argnums = 0) -> Function:
    """The gradient of a function that returns one number.

    The result has the form of the argument: a number, an array, or a list or dict of them.
    `argnums` picks the argument, or a tuple of them. If you pass nodes in, or the function uses a
    tracked node from outside, you get nodes out; under `no_grad`, always plain numbers.

    >>> grad(lambda x: x**3)(2.0), grad(grad(lambda x: x**3))(2.0)
    (12.0, 12.0)
    """
    both = value_and_grad(fn, argnums)
    return wraps(fn, updated=())(lambda *args, **kwargs: both(*args, **kwargs)[1])


def value_and_grad(fn: Function, argnums: Argnums = 0) -> Callable[..., tuple[Any, Any]]:
    """Like `grad`, but it returns the function's value too.

    >>> value_and_grad(lambda p: p["w"] * p["x"])({"w": 2.0, "x": 5.0})
    (10.0, {'w': 5.0, 'x': 2.0})
    """

    @wraps(fn, updated=())
    def both(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        call = Call(fn, argnums, args, kwargs)
        out = call.outputs
        if not isinstance(out, Node) or numbers(out).size != 1:
            kind = f"shape {out.shape}" if isinstance(out, Node) else f"a {type(out).__name__}"
            raise ValueError(
                f"grad needs a function that returns one number, and this one gave {kind}. "
                "Reduce it with .sum(), or use jacobian."
            )
        slopes = rebuild(call.inputs, call.slopes(out))
        return call.hand_over((out if call.as_nodes else numbers(out).item(), slopes))

    return both


def jacobian(fn: Function, argnums: Argnums = 0) -> Function:
    """The slope of every output with respect to every input. Output axes come first.

    It takes one pass for each output, or for each input if there are far fewer of those.

    >>> jacobian(lambda v: v * v[0])(np.array([2.0, 3.0]))
    array([[4., 0.],
           [3., 2.]])
    """

    @wraps(fn, updated=())
    def table(*args: Any, **kwargs: Any) -> Any:
        call = Call(fn, argnums, args, kwargs)
        if isinstance(call.inputs, Tensor) and isinstance(call.outputs, list):
            with setting(hooks.recording, True):
                call.outputs = as_node(stack(call.outputs))
        return call.hand_over(tables.whole(call))

    return table


def hessian(fn: Function, argnums: Argnums = 0) -> Function:
    """The table of second derivatives: the Jacobian of the gradient.

    >>> hessian(lambda v: v[0] ** 2 * v[1])(np.array([3.0, 5.0]))
    array([[10.,  6.],
           [ 6.,  0.]])
    """
    return jacobian(grad(fn, argnums), argnums)


def jvp(fn: Function, x: Any, direction: Any) -> tuple[Any, Any]:
    """fn(x), and how fast it moves when x moves along `direction`: the Jacobian times that vector.

    The direction has the form of x, and the slope that of the result. It takes the time of a few
    gradients, however many outputs there are.

    >>> jvp(lambda v: v * v[0], np.array([2.0, 3.0]), [1, 0])
    (array([4., 6.]), array([4., 3.]))
    """
    steps = _matched(x, direction)
    call = Call(fn, 0, (x,), {}, steps)
    values = tree_map(
        lambda out: like(out, out if call.as_nodes else out.peek(), False), call.outputs
    )
    return call.hand_over((values, tables.along(call, steps)))


def _matched(x: Any, direction: Any) -> list[Any]:
    """The direction's part for each number or array in x."""
    if isinstance(x, Mapping) and isinstance(direction, Mapping) and x.keys() == direction.keys():
        return [part for key in x for part in _matched(x[key], direction[key])]
    if (
        isinstance(x, (list, tuple))
        and isinstance(direction, Collection)
        and len(x) == len(direction)
    ):
        return [part for pair in zip(x, direction, strict=True) for part in _matched(*pair)]
    if not isinstance(x, (Mapping, list, tuple)) and not isinstance(direction, Mapping):
        step = as_operand(direction)
        if np.shape(step) == np.shape(x):
            return [step]
    raise ValueError(
        f"The direction needs the form of x, with one number for each of its numbers, but "
        f"{reprlib.repr(direction)} stands for {reprlib.repr(x)}."
    )
