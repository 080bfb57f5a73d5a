"""The graph: what a node remembers, the order of the nodes, and the backward pass."""

from itertools import count, repeat
from operator import attrgetter
from typing import Any

import autograd as ag

from . import modes
from .methods import Methods
from .modes import quietly

next_id = count().__next__  # a node is always made after its inputs, so ids give a valid order
by_id = attrgetter("_id")
NONE_YET = float("0")  # this very object, where a gradient has not been computed
GRAD = repeat("_grad")


class Node(Methods):
    """What a Value and a Tensor share: a place in the graph.

    >>> x = Value(3.0)
    >>> isinstance(x, Node), (x * x).inputs == (x, x)
    (True, True)
    """

    __slots__ = (
        "_data",
        "_grad",
        "_id",
        "_operands",  # the node behind each operand; None for a constant
        "_role",  # its part in a model, such as "weight"; "" otherwise
        "_saved",  # the operands' numbers and then the result, as the forward pass saw them
        "_sources",  # the same as _operands, but None wherever no gradient is wanted
        "_tracked",
        "label",
        "op",  # the op that made this node; None for a leaf
    )

    def __init__(self, data: Any, label: str, requires_grad: bool) -> None:
        self._data = data
        self._grad: Any = NONE_YET
        self._id = next_id()
        self._operands: tuple = ()
        self._sources: tuple = ()
        self._saved: tuple = ()
        self._tracked = bool(requires_grad)
        self._role = ""
        self.label = label
        self.op: Any = None

    @property
    def inputs(self) -> tuple["Node", ...]:
        """The nodes that this one was computed from. A constant is no node.

        >>> x = Value(3.0)
        >>> (2 * x).inputs
        (Value(data=3.0, grad=0.0),)
        """
        return tuple(node for node in self._operands if node is not None)

    def backward(self) -> None:
        """Find the slope of this result with respect to everything that it was computed from.

        Each slope goes to that node's `.grad`. A leaf adds it to what is already there.

        >>> x = Value(3.0)
        >>> (x * x).backward()
        >>> x.grad
        6.0
        """
        if not self._tracked or modes.trace():
            raise modes.cannot_go_backward()
        seed = self._seed()  # dL/dL = 1
        nodes = order(self)
        try:
            grads = quietly(_totals, backpropagate, nodes, seed)
        except (ArithmeticError, ValueError):  # met inf or nan: look closer
            grads = quietly(_totals, ag.nonfinite.backpropagate, nodes, seed)
        # One call that runs no Python code, so that not even Ctrl-C leaves it half done.
        any(map(setattr, grads, GRAD, grads.values()))

    def _seed(self) -> Any:
        """The gradient that a pass starts from, if one can start here."""
        raise NotImplementedError

    def _pass_back(self, saved: tuple, grads: dict, patches: dict) -> None:
        """Hand this node's gradient on to its sources."""
        raise NotImplementedError

    def _grad_plus(self, grad: Any) -> Any:
        """What a leaf's `.grad` becomes after a pass. Raises if that is not finite."""
        raise NotImplementedError


def order(root: Node, since: int = 0) -> list[Node]:
    """The root and all that it depends on, newest first: each node comes after all its uses.

    It does not look behind nodes whose id is below `since`.
    """
    nodes = [root]
    seen = {root, None}
    for node in nodes:  # the list grows as we go, so depth costs no recursion
        for source in node._sources if node._id >= since else ():
            if source not in seen:
                seen.add(source)
                nodes.append(source)
    nodes.sort(key=by_id, reverse=True)
    return nodes


def backpropagate(nodes: list[Node], seed: Any, saved_of: Any = None) -> dict[Node, Any]:
    """The gradient of `nodes[0]` at every node. By a node's turn, all its uses have added in."""
    grads = dict.fromkeys(nodes, NONE_YET)
    grads[nodes[0]] = seed
    patches: dict = {}  # gradients for just a part of a Tensor wait here until its turn
    for node in nodes:
        if node._sources or patches:  # a leaf has nothing to hand on
            node._pass_back(saved_of(node) if saved_of else node._saved, grads, patches)
    return grads


def _totals(run: Any, nodes: list[Node], seed: Any) -> dict[Node, Any]:
    """Run a pass. Leaves accumulate; inner nodes show this pass alone."""
    grads = run(nodes, seed)
    for node in nodes:
        if node.op is None:
            grads[node] = node._grad_plus(grads[node])
    return grads
