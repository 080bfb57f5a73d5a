"""Derivatives as functions: function in, function out. Nobody's `.grad` is touched.

To differentiate a derivative, the backward pass runs each rule on nodes in place of numbers.
The gradient that comes out is then a graph like any other.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any

import numpy as np

from . import convert, dispatch, graph, modes, nonfinite, ops, tensor
from .array_ops import as_tensor, stack
from .graph import Node
from .tensor import Tensor
from .trees import leaves, rebuild, tree_map
from .value import Value

NESTED = ContextVar("nested", default=False)  # inside a function that is being differentiated


def grad(fn: Callable, argnums: Any = 0) -> Callable:
    """The gradient of a function that returns one number.

    The result has the form of the argument: a number, an array, or a list or dict of them.
    `argnums` picks the argument, or a tuple of them. Pass nodes in to get nodes out.

    >>> grad(lambda x: x**3)(2.0), grad(grad(lambda x: x**3))(2.0)
    (12.0, 12.0)
    """
    both = value_and_grad(fn, argnums)
    return wraps(fn, updated=())(lambda *args, **kwargs: both(*args, **kwargs)[1])


def value_and_grad(fn: Callable, argnums: Any = 0) -> Callable:
    """Like `grad`, but it returns the function's value too.

    >>> value_and_grad(lambda p: p["w"] * p["x"])({"w": 2.0, "x": 5.0})
    (10.0, {'w': 5.0, 'x': 2.0})
    """

    @wraps(fn, updated=())
    def both(*args: Any, **kwargs: Any) -> tuple:
        out, inputs, linked = _run(fn, argnums, args, kwargs)
        symbolic = linked or bool(modes.trace())
        if isinstance(out, (list, tuple, dict)) or np.size(out := _result(out)) != 1:
            kind = f"shape {out.shape}" if hasattr(out, "shape") else f"a {type(out).__name__}"
            raise ValueError(
                f"grad needs a function that returns one number, and this one gave {kind}. "
                "Reduce it with .sum(), or use jacobian."
            )
        slopes = gradients(out, leaves(inputs), symbolic)
        out = out if symbolic else np.asarray(_plain(out)).item()
        return _handed_back((out, rebuild(inputs, slopes)), linked)

    return both


def jacobian(fn: Callable, argnums: Any = 0) -> Callable:
    """The slope of every output with respect to every input. Output axes come first.

    >>> jacobian(lambda v: v * v[0])(np.array([2.0, 3.0]))
    array([[4., 0.],
           [3., 2.]])
    """

    @wraps(fn, updated=())
    def table(*args: Any, **kwargs: Any) -> Any:
        outs, inputs, linked = _run(fn, argnums, args, kwargs)
        symbolic = linked or bool(modes.trace())
        variables = leaves(inputs)
        if isinstance(inputs, Tensor) and isinstance(outs, list):
            with modes.setting(modes.RECORDING, True):
                outs = stack(outs)

        def block(out: Any) -> Any:
            out = _result(out)
            with modes.setting(modes.RECORDING, True):
                cells = [out[at] if at else out for at in np.ndindex(np.shape(out))]
            rows = [gradients(cell, variables, symbolic) for cell in cells]
            if not np.shape(out):
                return rebuild(inputs, rows[0])
            columns = [
                (stack([row[i] for row in rows]) if rows else np.zeros(0)).reshape(
                    out.shape + x.shape
                )
                for i, x in enumerate(variables)
            ]
            return rebuild(inputs, columns)

        return _handed_back(tree_map(block, outs), linked)

    return table


def hessian(fn: Callable, argnums: Any = 0) -> Callable:
    """The table of second derivatives: the Jacobian of the gradient.

    >>> hessian(lambda v: v[0] ** 2 * v[1])(np.array([3.0, 5.0]))
    array([[10.,  6.],
           [ 6.,  0.]])
    """
    return jacobian(grad(fn, argnums), argnums)


def _run(fn: Callable, argnums: Any, args: tuple, kwargs: dict) -> tuple:
    """Call fn with fresh nodes for the chosen arguments."""
    several = isinstance(argnums, (tuple, list))
    chosen = list(argnums) if several else [argnums]
    if not all(-len(args) <= i < len(args) for i in chosen):
        raise TypeError(
            f"argnums={argnums} asks for an argument that is not there: the call has {len(args)}. "
            "Pass the arguments to differentiate by position."
        )
    chosen = [i % len(args) for i in chosen]
    trace = modes.trace()
    plain = trace.plain if trace else ()
    given_nodes = [x for x in leaves([args[i] for i in chosen]) if isinstance(x, Node)]
    outer = NESTED.get() or any(x not in plain for x in given_nodes)
    outer = outer or any(isinstance(x, Node) and x._tracked for x in leaves([args, kwargs]))
    linked = outer and modes.recording()  # whether the results must stay in the caller's graph
    with modes.setting(modes.RECORDING, True), modes.setting(NESTED, True):
        given = [tree_map(_variable, arg) if i in chosen else arg for i, arg in enumerate(args)]
        inputs = tree_map(lambda x: x, tuple(given[i] for i in chosen))  # fn may change its lists
        return fn(*given, **kwargs), inputs if several else inputs[0], linked


def _variable(x: Any) -> Node:
    """A node of this call's own, so that an inner `grad` cannot confuse it with an outer one's."""
    x = dispatch.operand_of(x)
    node = ops.identity(x) if isinstance(x, Node) else _node(x)
    node._tracked = True
    if trace := modes.trace():
        trace.plain.pop(node, None)
    return node


def _handed_back(results: Any, linked: bool) -> Any:
    """In a trace, what would be plain numbers is still nodes. Cut those off as numbers would be."""
    trace = modes.trace()

    def cut(x: Any) -> Any:
        if trace and isinstance(x, Node):
            trace.plain[x := x.detach()] = False
        return x

    return results if linked or not trace else tree_map(cut, results)


def _node(x: Any) -> Node:
    return Value(x, requires_grad=False) if type(x) is float else tensor.wrap(np.asarray(x))


def _result(out: Any) -> Any:
    if out is None:
        raise TypeError("The function returned None. Make it return the number to differentiate.")
    with modes.setting(modes.RECORDING, True):
        return dispatch.operand_of(out)


def _plain(x: Any) -> Any:
    return x._now() if isinstance(x, Node) else x


def gradients(root: Any, variables: list, symbolic: bool, unused: bool = True) -> list:
    """d root / d variable for each variable: as nodes if `symbolic`, else as numbers.

    A variable that the root does not depend on gets zeros. If `unused` is False, such a Tensor gets
    None, which is how `backward()` leaves it for an optimiser.
    """
    grads: dict = {}
    trace = modes.trace()
    if isinstance(root, Node):
        seed = root._seed()
        if nodes := _between(variables, root):
            with np.errstate(all="ignore"), modes.setting(modes.IN_RULE, True):
                grads = _pass(nodes, seed, variables, _as_nodes if symbolic else None)
    slopes = [
        _like(x, grads.get(x, 0.0), symbolic) if unused or x in grads or type(x) is Value else None
        for x in variables
    ]
    if trace:  # a compiled run that breaks these is repeated eagerly, with masks and messages
        trace.finite += [x for x in (root, *slopes) if isinstance(x, Node)]
    return slopes


def _between(variables: list, root: Node) -> list:
    """The nodes on a path from some variable to the root, in backward order."""
    reached = set(variables)
    nodes = graph.order(root, since=min(map(graph.by_id, variables), default=0))
    for node in reversed(nodes):
        if not reached.isdisjoint(node._sources):
            reached.add(node)
    return [node for node in nodes if node in reached]


def _pass(nodes: list, seed: Any, ends: list, saved_of: Callable | None) -> dict:
    compiling = (trace := modes.trace()) and not trace.eager  # a mask would be baked in
    try:
        grads = graph.backpropagate(nodes, seed, saved_of)
        if compiling or all(nonfinite.all_finite(_plain(grads.get(x, 0.0))) for x in ends):
            return grads
    except (ArithmeticError, ValueError):
        if compiling:
            raise
    return nonfinite.backpropagate(nodes, seed, saved_of or nonfinite.forward_numbers, ends)


def _as_nodes(node: Any) -> tuple:
    """`node._saved`, with nodes in place of their numbers."""
    if not node._saved:
        return ()
    saved = list(nonfinite.ieee(node._saved))
    for i, operand in (*enumerate(node._operands), (-1, node)):
        if operand is None:
            continue
        now, then = operand._now(), saved[i]
        if now is not then and not (type(now) is float and now == then):
            operand = ops.identity(operand)  # assigned to since: go back to the numbers it had
            operand._data = float(then) if type(now) is float else then
        saved[i] = as_tensor(operand) if isinstance(node, Tensor) else operand
    return tuple(saved)


def _like(x: Node, slope: Any, symbolic: bool) -> Any:
    """A gradient in the same kind as its variable, sharing no memory with the graph."""
    if isinstance(slope, Node):
        return as_tensor(slope) if isinstance(x, Tensor) else slope
    slope = np.full(x.shape, slope) if isinstance(x, Tensor) else convert.number(slope)
    return _node(slope) if symbolic else slope
