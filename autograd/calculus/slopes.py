"""A backward pass that returns its gradients, and writes to nobody's `.grad`.

To differentiate a derivative, the pass runs each rule on nodes in place of numbers. The gradient
that comes out is then a graph like any other.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..arrays import chain, masked
from ..arrays.apply import as_tensor
from ..arrays.convert import numbers
from ..arrays.ieee import quiet
from ..arrays.indexing import index
from ..arrays.tensor import Tensor
from ..engine import Grads, Node, Value, backpropagate
from ..scalar import ops
from ..scalar.convert import as_float
from ..scalar.modes import muted, observer, setting
from .walks import ancestors


@quiet  # inf and nan are looked for at the end
def gradients(
    root: Node, variables: Sequence[Node], *, as_nodes: bool, upstream: Any = None
) -> Grads:
    """d root / d variable, for each variable that the root depends on.

    A root of several numbers needs the `upstream` gradient at each, as an array or a Tensor.
    """
    if upstream is None:
        upstream = root.first_gradient()
    nodes = _between(variables, root)
    reached = set(nodes)
    ends = [variable for variable in variables if variable in reached]
    kept = set(ends)

    def step(node: Node, grads: Grads) -> None:
        wanted = [i for i in node.wanted if node.operands[i] in grads]
        saved = _saved_nodes(node) if as_nodes and wanted else node.saved
        chain.hand_back(node, grads, saved, wanted)
        if node not in kept:
            grads[node] = 0.0  # nobody will ask for it, so let its memory be used again

    run, watching = partial(backpropagate, step=step), observer()
    with setting(muted, True):
        if watching and not watching.one_off:  # a mask would hold for today's numbers alone
            grads = run(nodes, upstream)
        else:
            grads = masked.attempt(run, nodes, upstream)
            saved_of = _saved_nodes if as_nodes else masked.saved_numbers
            grads = masked.keep_finite(grads, nodes, upstream, ends, saved_of)
    slopes = {end: like(end, grads[end], as_nodes) for end in ends}
    if watching:
        watching.expect_finite([root, *slopes.values()])
    return slopes


def like(variable: Node, slope: Any, as_node: bool) -> Any:
    """A gradient in the same kind as its variable, sharing no memory with the graph."""
    if isinstance(slope, Node):
        return as_tensor(slope) if isinstance(variable, Tensor) else slope
    if isinstance(variable, Tensor):
        array = np.full(variable.shape, slope)
        return Tensor.around(array) if as_node else array
    return Value(slope, requires_grad=False) if as_node else as_float(slope)


def history(*roots: Node, since: int) -> list[Node]:
    """The engine's `order`, without looking behind the nodes that were born before `since`."""

    def sources(node: Node) -> list[Node]:
        return [node.operands[i] for i in node.wanted] if node.born >= since else []

    return ancestors(roots, sources)[::-1]


def _between(variables: Sequence[Node], root: Node) -> list[Node]:
    """The root and the nodes on a path to it from some variable, in backward order."""
    reached = set(variables)
    nodes = history(root, since=min((variable.born for variable in variables), default=root.born))
    for node in reversed(nodes):
        for i in node.wanted:
            if node.operands[i] in reached:
                reached.add(node)
    return [node for node in nodes if node in reached or node is root]


def _saved_nodes(node: Node) -> tuple[Any, ...]:
    """`node.saved`, with nodes in place of their numbers."""
    saved = list(masked.saved_numbers(node))
    if node.op is index:  # its gradient is only put in its place
        return tuple(saved)
    for i, operand in (*enumerate(node.operands), (-1, node)):
        if isinstance(operand, Node):
            operand = _as_it_was(operand, saved[i])
            saved[i] = as_tensor(operand) if isinstance(node, Tensor) else operand
    return tuple(saved)


def _as_it_was(node: Node, then: Any) -> Node:
    """The node; or if it has been assigned to since, a twin with the numbers that it had."""
    if node.peek() is then or (isinstance(node, Value) and numbers(node) == then):
        return node
    twin = ops.identity(node)
    twin.assign(then)
    return twin
