"""Backprop, whole, in the order in which it happens.

>>> w = Value(2.0)
>>> loss = (3 * w - 5) ** 2  # forward: three ops make three new nodes
>>> loss.backward()          # backward: each node hands its gradient to what it was made from
>>> w.grad                   # raise w a little, and the loss rises 6 times as much
6.0

This is the code that runs. Each `hooks.` line is a place where the rest of chalkgrad plugs in, for
arrays, odd input, inf and nan. You can follow backprop without opening any of them.
"""

from __future__ import annotations

import math
import operator
import threading
from collections.abc import Callable
from itertools import count
from typing import Any, SupportsFloat

from . import hooks
from .methods import Methods

# 1. An op knows its slope: for each input, how fast the output moves when that input does.


class Op:
    """How to compute an output, and one rule for each input.

    A rule is given all the inputs and then the output, and returns the slope for its own input.
    """

    def __init__(self, name: str, forward: Callable[..., Any], *rules: Callable[..., Any]) -> None:
        self.name, self.forward, self.rules = name, forward, rules

    def slope(self, i: int, saved: tuple[Any, ...]) -> Any:
        """The slope for input number i, where `saved` is the inputs and then the output."""
        return self.rules[i](*saved)

    def __call__(self, *inputs: Any) -> Any:
        """A rule may call any op, as the rule of `power` does. Plain numbers give a plain one."""
        for number in inputs:
            if type(number) not in (float, int, bool):
                return hooks.apply_to_others(self, inputs)
        return self.forward(*inputs)


add = Op("add", operator.add, lambda a, b, out: 1.0, lambda a, b, out: 1.0)
sub = Op("sub", operator.sub, lambda a, b, out: 1.0, lambda a, b, out: -1.0)
mul = Op("mul", operator.mul, lambda a, b, out: b, lambda a, b, out: a)
div = Op("div", operator.truediv, lambda a, b, out: 1 / b, lambda a, b, out: -out / b)
neg = Op("neg", operator.neg, lambda x, out: -1.0)
tanh = Op("tanh", math.tanh, lambda x, out: 1 - out * out)
relu = Op("relu", lambda x: 0.0 if x <= 0 else x, lambda x, out: x > 0)  # True is 1, False is 0
# The textbook's n * x**(n - 1) for a constant n, except that n = 0 skips the "- 1": 0**-1 fails.
power: Op = Op("pow", math.pow, lambda x, n, out: n * power(x, n - (n != 0)))

# 2. A node remembers where it came from. A Value is a node that holds one number.

birthdays = count()  # 0, 1, 2, ...


class Node(Methods):
    """A place in the graph. Values and Tensors are both nodes.

    >>> x = Value(3.0)
    >>> (2 * x).op.name, (2 * x).inputs == (x,)
    ('mul', True)
    """

    __slots__ = ("_grad", "born", "label", "op", "operands", "requires_grad", "saved", "wanted")

    def __init__(self, label: str, requires_grad: bool) -> None:
        self.label = label
        self.requires_grad = requires_grad  # False for data, and for a frozen weight
        self.born = next(birthdays)
        self.op: Op | None = None  # what made it; a node that you made yourself, a leaf, has none
        self.operands: tuple[Any, ...] = ()  # what went into the op: nodes and plain numbers
        self.wanted: tuple[int, ...] = ()  # the positions of the operands that need a gradient
        # The operands' numbers and then the result, as they were when the op ran. The rules use
        # these, so changing w.data afterwards cannot spoil the gradient of an earlier result.
        self.saved: tuple[Any, ...] = ()
        self._grad: Any = None  # until a backward pass gets here

    def hand_back(self, grads: dict[Node, Any]) -> None:
        """Pass this node's gradient on to its operands. `grads` has every node's total so far."""
        upstream = grads[self]  # how fast the loss moves when this node does
        for i in self.wanted:
            local = self.op.slope(i, self.saved)  # type: ignore[union-attr]
            # The chain rule. It adds, since an operand moves the loss through each of its uses.
            grads[self.operands[i]] += upstream * local


class Value(Node):
    """A number that can tell you its gradient. Methods such as `exp` and `sin` are inherited.

    >>> Value(2.0, "w") * 3
    Value(data=6.0, grad=0.0)
    """

    __slots__ = ("_data",)
    shape: tuple[int, ...] = ()

    def __init__(self, data: SupportsFloat, label: str = "", *, requires_grad: bool = True) -> None:
        Node.__init__(self, label, requires_grad)
        self._data = data if type(data) is float else hooks.as_float(data)

    @property
    def data(self) -> float:
        """The number itself."""
        hooks.on_read(".data")
        return self._data

    @data.setter
    def data(self, data: SupportsFloat) -> None:
        hooks.on_read(".data")
        self._data = hooks.as_float(data)

    @property
    def grad(self) -> float:
        """How fast the loss moves when this number does, as found by `backward()`."""
        hooks.on_read(".grad")
        return 0.0 if self._grad is None else self._grad

    @grad.setter
    def grad(self, grad: SupportsFloat | None) -> None:
        self._grad = None if grad is None else hooks.as_float(grad)

    # Python turns a * b into a.__mul__(b), and 3 * b into b.__rmul__(3).
    # fmt: off
    def __add__(self, other: Value | float) -> Value: return apply(add, self, other)
    def __sub__(self, other: Value | float) -> Value: return apply(sub, self, other)
    def __mul__(self, other: Value | float) -> Value: return apply(mul, self, other)
    def __truediv__(self, other: Value | float) -> Value: return apply(div, self, other)
    def __radd__(self, other: float) -> Value: return apply(add, other, self)
    def __rsub__(self, other: float) -> Value: return apply(sub, other, self)
    def __rmul__(self, other: float) -> Value: return apply(mul, other, self)
    def __rtruediv__(self, other: float) -> Value: return apply(div, other, self)
    def __neg__(self) -> Value: return apply(neg, self)
    def tanh(self) -> Value: return apply(tanh, self)
    def relu(self) -> Value: return apply(relu, self)
    # fmt: on

    def __pow__(self, n: Value | float) -> Value:
        if isinstance(n, (float, int)):
            return apply(power, self, n)
        return hooks.functions["power"](self, n)  # an exponent that needs a gradient of its own

    def backward(self, upstream: SupportsFloat | None = None) -> None:
        """Put the slope of this result in the `.grad` of everything that went into it."""
        backward(self, 1.0 if upstream is None else hooks.as_float(upstream))  # dL/dL = 1


# 3. Forward: compute the number, and make a node for it.


def apply(op: Op, *operands: Value | float) -> Value:
    numbers, wanted = [], []
    for i, operand in enumerate(operands):
        if isinstance(operand, Value):
            numbers.append(operand._data)
            if operand.requires_grad:
                wanted.append(i)
        elif isinstance(operand, (float, int)):
            numbers.append(hooks.as_float(operand))
        else:
            return hooks.apply_to_others(op, operands)  # such as an array
    try:
        out = op.forward(*numbers)
    except (ArithmeticError, ValueError):  # as for 1 / 0
        out = math.nan
    if not math.isfinite(out):
        out = hooks.inf_or_nan(op, numbers)
    node = Value(out, requires_grad=False)
    record(node, op, operands, wanted, (*numbers, node._data))
    return node


def record(
    node: Node, op: Op, operands: tuple[Any, ...], wanted: list[int], saved: tuple[Any, ...]
) -> None:
    """Tell a new node where it came from, if a gradient will ever have to go back that way."""
    if wanted and op.rules and hooks.recording.get():  # not inside `with no_grad():`
        node.requires_grad = True
        node.op, node.operands, node.wanted, node.saved = op, operands, tuple(wanted), saved
    if observer := hooks.observer.get():
        observer.saw(node, op, operands, saved)


# 4. Order: a node must not hand its gradient back until all its uses have added to it.


def order(root: Node) -> list[Node]:
    """The root and all that it depends on, newest first: a use is always newer than its operand."""
    nodes, seen = [root], {root}
    for node in nodes:  # the list grows as we go
        for i in node.wanted:
            operand = node.operands[i]
            if operand not in seen:
                seen.add(operand)
                nodes.append(operand)
    return sorted(nodes, key=operator.attrgetter("born"), reverse=True)


# 5. Backward: give each node one turn, in that order. Then write the results down.

Step = Callable[[Node, dict[Node, Any]], None]
one_thread_at_a_time = threading.Lock()


def backpropagate(nodes: list[Node], upstream: Any, step: Step | None = None) -> dict[Node, Any]:
    """The gradient at every node, given the gradient at the first."""
    grads = dict.fromkeys(nodes, 0.0)
    grads[nodes[0]] = upstream
    for node in nodes:
        if step is None:
            node.hand_back(grads)
        else:
            step(node, grads)  # other parts of chalkgrad borrow this loop
    return grads


def backward(root: Node, upstream: Any) -> None:
    hooks.on_read(".backward()")
    if not root.requires_grad:
        raise RuntimeError(hooks.NOTHING_TRACKED)
    nodes = order(root)
    grads = hooks.keep_finite(backpropagate, nodes, upstream)  # backpropagate(nodes, upstream)
    with one_thread_at_a_time:
        for node in nodes:
            if node.op is None:  # a leaf adds up over passes; any other node shows the latest
                grads[node] = hooks.accumulate(node, grads[node])
        for node in nodes:  # only now, when nothing can fail any more
            node._grad = grads[node]
