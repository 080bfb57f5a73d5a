"""Derivatives as functions: function in, function out. Nobody's `.grad` is touched."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeAlias

import numpy as np

from .. import hooks
from ..arrays.apply import as_operand, stack
from ..arrays.convert import numbers
from ..arrays.tensor import Tensor
from ..engine import Node, Value, birthdays
from ..scalar import ops
from ..scalar.modes import observer, plain_type, setting
from .slopes import gradients, history, like
from .trees import leaves, rebuild, tree_map

Function: TypeAlias = Callable[..., Any]
Argnums: TypeAlias = int | Sequence[int]

nested = ContextVar("nested", default=False)  # inside a function that is being differentiated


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

    >>> jacobian(lambda v: v * v[0])(np.array([2.0, 3.0]))
    array([[4., 0.],
           [3., 2.]])
    """

    @wraps(fn, updated=())
    def table(*args: Any, **kwargs: Any) -> Any:
        call = Call(fn, argnums, args, kwargs)
        outputs = call.outputs
        if isinstance(call.inputs, Tensor) and isinstance(outputs, list):
            with setting(hooks.recording, True):
                outputs = _as_node(stack(outputs))

        def block(out: Node) -> Any:
            rows = [call.slopes(cell) for cell in cells_of(out)]
            if not out.shape:
                return rebuild(call.inputs, rows[0])
            columns = [
                (stack([row[i] for row in rows]) if rows else np.zeros(0)).reshape(
                    out.shape + variable.shape
                )
                for i, variable in enumerate(call.variables)
            ]
            return rebuild(call.inputs, columns)

        return call.hand_over(tree_map(block, outputs))

    return table


def hessian(fn: Function, argnums: Argnums = 0) -> Function:
    """The table of second derivatives: the Jacobian of the gradient.

    >>> hessian(lambda v: v[0] ** 2 * v[1])(np.array([3.0, 5.0]))
    array([[10.,  6.],
           [ 6.,  0.]])
    """
    return jacobian(grad(fn, argnums), argnums)


def cells_of(out: Node) -> list[Node]:
    """Each of a result's numbers as a node of its own."""
    if not isinstance(out, Tensor) or not out.shape:
        return [out]
    with setting(hooks.recording, True):
        return [out[at] for at in np.ndindex(out.shape)]


class Call:
    """One run of a function, with nodes of its own in place of the chosen arguments."""

    def __init__(
        self, fn: Function, argnums: Argnums, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        chosen = _positions(argnums, len(args))
        self.start = next(birthdays)
        with setting(hooks.recording, True), setting(nested, True):
            given = [tree_map(_variable, arg) if i in chosen else arg for i, arg in enumerate(args)]
            inputs = tuple(given[i] for i in chosen)
            self.variables: list[Node] = leaves(inputs)
            inputs = rebuild(inputs, self.variables)  # a copy, since fn may change its lists
            self.inputs = inputs if isinstance(argnums, Sequence) else inputs[0]
            self.outputs = tree_map(_as_node, fn(*given, **kwargs))
        picked = leaves([args[i] for i in chosen])
        given_nodes = any(isinstance(x, Node) and not plain_type(x) for x in picked)
        # Whether the results belong to a larger graph, so that gradients must flow through them.
        self.linked = hooks.recording.get() and (nested.get() or given_nodes or self._looks_out())
        self.as_nodes = self.linked or observer() is not None

    def _looks_out(self) -> bool:
        """Whether an output depends on a tracked node from before the call."""
        return any(
            node.born < self.start and node.requires_grad
            for out in leaves(self.outputs)
            for node in history(out, self.start)
        )

    def slopes(self, out: Node) -> list[Any]:
        """d out / d variable for each variable; zeros for one that `out` does not depend on."""
        found = gradients(out, self.variables, as_nodes=self.as_nodes)
        return [found[x] if x in found else like(x, 0.0, self.as_nodes) for x in self.variables]

    def hand_over(self, results: Any) -> Any:
        """Under an observer, what would be plain numbers is still nodes. Tell it which."""
        watching = observer()
        if self.linked or not watching:
            return results
        return tree_map(lambda x: watching.as_plain(x) if isinstance(x, Node) else x, results)


def _positions(argnums: Argnums, count: int) -> list[int]:
    chosen = list(argnums) if isinstance(argnums, Sequence) else [argnums]
    if not all(-count <= i < count for i in chosen):
        raise TypeError(
            f"argnums={argnums} asks for an argument that is not there: the call has {count}. "
            "Pass the arguments to differentiate by position."
        )
    return [i % count for i in chosen]


def _variable(argument: object) -> Node:
    """A node of this call's own, so that an inner `grad` cannot confuse it with an outer one's."""
    operand = as_operand(argument)
    node = ops.identity(operand) if isinstance(operand, Node) else _as_node(operand)
    node.requires_grad = True
    return node


def _as_node(data: object) -> Node:
    if data is None:
        raise TypeError("The function returned None. Make it return the number to differentiate.")
    operand = as_operand(data)
    if isinstance(operand, Node):
        return operand
    if isinstance(operand, float):
        return Value(operand, requires_grad=False)
    return Tensor.around(operand)
