"""Backprop, whole, in the order in which it happens.

The *loss* is a result that we want to make small. A number's *gradient* is d(loss)/d(number): how
fast the loss moves when that number does. To find it, we keep a *graph* of what was made from what.

>>> w = Value(4.0)
>>> loss = (3 * w - 5) ** 2  # forward: three ops make three new nodes, holding 12, 7 and 49
>>> loss.backward()          # backward: each node hands its gradient to what it was made from
>>> w.grad                   # 2 * 7 * 3
42.0

This is the code that runs. Wherever it says `hooks.`, the rest of chalkgrad plugs in, to deal with
arrays, odd input, inf and nan, or to watch. You need not open any of that.
"""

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

    def __call__(self, *inputs: Any) -> Any:
        """Skip this at first. It lets a rule compute with an op, as the rule of `power` does."""
        for number in inputs:
            if type(number) not in (float, int, bool):
                return hooks.apply_to_others(self, inputs)
        return self.forward(*inputs)

    def __repr__(self) -> str:
        return f"<op {self.name}>"


# The slope of a * b is b for a, and a for b. To add an op, write a line here, and a method beside
# `tanh` in Value. A rule may call `math`; only to serve arrays must it keep to + - * / and ops.
add = Op("add", operator.add, lambda a, b, out: 1.0, lambda a, b, out: 1.0)
sub = Op("sub", operator.sub, lambda a, b, out: 1.0, lambda a, b, out: -1.0)
mul = Op("mul", operator.mul, lambda a, b, out: b, lambda a, b, out: a)
div = Op("div", operator.truediv, lambda a, b, out: 1 / b, lambda a, b, out: -out / b)
neg = Op("neg", operator.neg, lambda x, out: -1.0)
tanh = Op("tanh", math.tanh, lambda x, out: 1 - out * out)
relu = Op("relu", lambda x: 0.0 if x <= 0 else x, lambda x, out: x > 0)  # True is 1, False is 0
# x**n. Only x has a rule, since n is constant. The slope is n * x**(n - 1); but for n = 0 we use
# 0 * x**0, which is the same 0 and does not fail at x = 0.
power: Op = Op("pow", math.pow, lambda x, n, out: n * power(x, n - (n != 0)))

# 2. A node remembers where it came from. A Value is a node that holds one number.

birthdays = count()  # 0, 1, 2, ...


class Node(Methods):
    """A place in the graph: a Value, or a Tensor for a whole array. Methods adds only extras.

    >>> node = 3 * Value(4.0)
    >>> node.op.name, node.operands, node.saved
    ('mul', (3, Value(data=4.0, grad=0.0)), (3.0, 4.0, 12.0))
    """

    label: str  # a name, for pictures
    requires_grad: bool  # False for a number that we do not mean to adjust
    born: int  # counts up, so a node is always newer than those that it was made from
    op: Op | None  # what made it; a node that you made yourself, a *leaf*, has none
    operands: tuple[Any, ...]  # the op's inputs: nodes and plain numbers
    wanted: tuple[int, ...]  # positions in `operands` that need a gradient: (1,) for 3 * w
    # What the op's rules will be given: the inputs' numbers and then the output, as they were when
    # the op ran. So changing w.data afterwards cannot spoil the gradient of an earlier result.
    saved: tuple[Any, ...]
    # Python allows only the fields in __slots__, so that a misspelt one is an error.
    __slots__ = ("_grad", "born", "label", "op", "operands", "requires_grad", "saved", "wanted")


class Value(Node):
    """A number that can tell you its gradient.

    >>> Value(2.0) * 3
    Value(data=6.0, grad=0.0)
    """

    __slots__ = ("_data",)

    def __init__(self, data: SupportsFloat, label: str = "", *, requires_grad: bool = True) -> None:
        self._data = data if type(data) is float else hooks.as_float(data)
        self._grad = None  # until a backward pass gets here
        self.label, self.requires_grad, self.born = label, requires_grad, next(birthdays)
        self.op, self.operands, self.wanted, self.saved = None, (), (), ()

    @property
    def data(self) -> float:
        """The number itself."""
        hooks.on_access(".data")
        return self._data

    @data.setter
    def data(self, data: SupportsFloat) -> None:
        hooks.on_access(".data")
        self._data = hooks.as_float(data)

    @property
    def grad(self) -> float:
        """The gradient that `backward()` found for this number."""
        hooks.on_access(".grad")
        return 0.0 if self._grad is None else self._grad

    @grad.setter
    def grad(self, grad: SupportsFloat | None) -> None:
        hooks.on_access(".grad")
        self._grad = None if grad is None else hooks.as_float(grad)

    # Python turns a * b into a.__mul__(b), and 3 * b into b.__rmul__(3). `apply` is in part 3.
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
    def tanh(self) -> Value: return apply(tanh, self)  # this `tanh` is the Op from part 1
    def relu(self) -> Value: return apply(relu, self)
    # fmt: on

    def __pow__(self, n: Value | float) -> Value:
        if isinstance(n, (float, int)):
            return apply(power, self, n)
        return hooks.functions["power"](self, n)  # an exponent that needs a gradient of its own

    def backward(self, upstream: SupportsFloat | None = None) -> None:
        """Take this as the loss, and find each `.grad`. A leaf adds it to the one that it had."""
        # `upstream` is the gradient that arrives at a node. For the loss, d(loss)/d(loss) = 1.
        run_backward(self, 1.0 if upstream is None else hooks.as_float(upstream))


# 3. Forward: compute the number, and make a node for it.


def apply(op: Op, *operands: Value | float) -> Value:
    numbers: list[float] = []
    wanted = []
    for operand in operands:
        if isinstance(operand, Value):
            if operand.requires_grad:
                wanted.append(len(numbers))  # its position: how many came before it
            numbers.append(operand._data)
        elif isinstance(operand, (float, int)):
            numbers.append(hooks.as_float(operand))
        else:
            return hooks.apply_to_others(op, operands)  # such as an array
    try:
        out = op.forward(*numbers)
    except ArithmeticError, ValueError:  # as for 1 / 0
        out = math.nan
    if not math.isfinite(out):
        out = hooks.inf_or_nan(op, numbers)
    node = Value(out)
    numbers.append(node._data)
    saved = tuple(numbers)
    if wanted and op.rules and hooks.recording.get():  # recording is on, unless you turn it off
        node.op, node.operands, node.wanted, node.saved = op, operands, tuple(wanted), saved
        node.group = hooks.group.get()  # only for pictures: the layer that is running, if any
    else:  # no gradient will go back this way (`floor` has no rules), so remember nothing
        node.requires_grad = False
    if hooks.observer.get():  # normally nobody is watching
        hooks.observer.get().saw(node, op, operands, saved)
    return node


# 4. Order: a node hands its gradient back only once, so every node made from it must go first.


def order(loss: Node) -> list[Node]:
    """The loss and all that it depends on, newest first: a use is always newer than its operand."""
    nodes, seen = [loss], {loss}
    for node in nodes:  # the list grows as we go
        for i in node.wanted:
            operand = node.operands[i]
            if operand not in seen:
                seen.add(operand)
                nodes.append(operand)
    nodes.sort(key=operator.attrgetter("born"), reverse=True)
    return nodes


# 5. Backward: give each node one turn, in that order. Then write the results down.

type Grads = dict[Node, Any]  # every node's gradient so far
one_thread_at_a_time = threading.Lock()  # it matters only if your program has threads


def hand_back(node: Value, grads: Grads) -> None:
    """Pass a node's gradient on to its operands."""
    if node.op is not None:
        upstream = grads[node]  # how fast the loss moves when this node does
        for i in node.wanted:
            local = node.op.rules[i](*node.saved)  # how fast this node moves when operand i does
            # The chain rule. It adds, since an operand moves the loss through each of its uses.
            grads[node.operands[i]] += upstream * local


def backpropagate(nodes: list[Node], upstream: Any, step: Callable | None = None) -> Grads:
    """The gradient at every node, given the gradient at the first."""
    grads = dict.fromkeys(nodes, 0.0)
    grads[nodes[0]] = upstream
    for node in nodes:
        if step is not None:  # other parts of chalkgrad reuse this loop, with a step of their own
            step(node, grads)
        elif type(node) is Value:  # the usual case
            hand_back(node, grads)
        else:  # a Tensor has its own version, which also sees to shapes
            node.hand_back(grads)
    return grads


def run_backward(loss: Node, upstream: Any) -> None:
    hooks.on_access(".backward()")
    if not loss.requires_grad:
        raise RuntimeError(hooks.NOTHING_TRACKED)
    nodes = order(loss)
    leaves = [node for node in nodes if node.op is None]
    try:
        grads = backpropagate(nodes, upstream)
    except ArithmeticError, ValueError:  # as when a rule divides by 0
        grads = {}
    grads = hooks.keep_finite(grads, nodes, upstream, leaves)  # normally they come back unchanged
    with one_thread_at_a_time:
        # A leaf keeps what it had, so that several losses can add up. That is why you set
        # w.grad = 0 between training steps. Any other node shows just the latest pass.
        for leaf in leaves:
            grads[leaf] = hooks.accumulate(leaf, grads[leaf])  # leaf.grad + grads[leaf]
        for node, grad in grads.items():  # write only now, when nothing can fail any more
            node._grad = grad
