"""Value: one number that remembers how it was computed."""

from math import isfinite, nan
from typing import Any

import numpy as np

import autograd as ag

from . import dispatch, modes, nonfinite
from .convert import number
from .graph import NONE_YET, Node, next_id
from .modes import recording


class Value(Node):
    """A number that can tell you its gradient.

    >>> w = Value(2.0, "w")
    >>> loss = (3 * w - 5) ** 2
    >>> loss.backward()
    >>> w
    Value(data=2.0, grad=6.0, label='w')
    """

    __slots__ = ()
    shape: tuple[int, ...] = ()

    def __init__(self, data: Any, label: str = "", *, requires_grad: bool = True) -> None:
        Node.__init__(self, number(data), label, requires_grad)

    def _pass_back(self, saved: tuple, grads: dict, patches: dict) -> None:
        upstream = grads[self]
        i = 0
        for source in self._sources:
            if source in grads:
                local = self.op.rules[i](*saved)
                grads[source] += upstream * local  # the chain rule
            i += 1  # noqa: SIM113 (enumerate would slow the whole pass by a fifth)

    def _seed(self) -> float:
        if not isfinite(self._data):
            raise nonfinite.error(self)
        return 1.0

    def _grad_plus(self, grad: float) -> float:
        total = self._grad + grad if self._tracked else self._grad
        if not isfinite(total):
            raise nonfinite.overflowed()
        return total

    def _now(self) -> float:
        return self._data

    @property
    def data(self) -> float:
        """The number itself. Assigning to it leaves earlier results and their gradients alone.

        >>> w = Value(2.0)
        >>> w.data -= 0.5
        >>> w.data
        1.5
        """
        modes.refuse_in_trace(".data")
        return self._data

    @data.setter
    def data(self, data: Any) -> None:
        modes.refuse_in_trace(".data")
        self._data = number(data)

    @property
    def grad(self) -> float:
        """The slope that `backward()` found here. It starts at 0.

        >>> Value(2.0).grad
        0.0
        """
        modes.refuse_in_trace(".grad")
        return float(self._grad) if self.op is None or isfinite(self._grad) else 0.0

    @grad.setter
    def grad(self, grad: Any) -> None:
        self._grad = NONE_YET if grad is None else number(grad)

    def __repr__(self) -> str:
        return f"Value(data={self._data!r}, grad={self._shown_grad()!r}{self._options()})"


# The forward pass. These take the everyday case, tracked Values and plain numbers with a finite
# result. Arrays go on to tensor.apply, and all the rest to dispatch.apply.


def unary(op: Any, a: Any) -> Any:
    if not isinstance(a, Value):
        return ag.tensor.apply(op, (a,))
    x = a._data
    try:
        out = op.scalar(x)
    except (ArithmeticError, ValueError):  # Python raises where IEEE has an answer
        out = nan
    if a._tracked and isfinite(out) and recording():
        return result(op, (a,), (x, out), out)
    return dispatch.apply(op, (a,))


def binary(op: Any, a: Any, b: Any) -> Any:
    sources: tuple
    if isinstance(a, Value) and isinstance(b, Value) and a._tracked and b._tracked:
        x, y, sources = a._data, b._data, (a, b)
    elif type(b) in NUMBERS and isinstance(a, Value) and a._tracked:
        x, y, sources = a._data, number(b), (a, None)
    elif type(a) in NUMBERS and isinstance(b, Value) and b._tracked:
        x, y, sources = number(a), b._data, (None, b)
    else:
        return ag.tensor.apply(op, (a, b))
    try:
        out = op.scalar(x, y)
    except (ArithmeticError, ValueError):
        out = nan
    if isfinite(out) and recording():
        return result(op, sources, (x, y, out), out)
    return dispatch.apply(op, (a, b))


def result(op: Any, sources: tuple, saved: tuple, out: float, kind: type = Value) -> Any:
    node = new(kind)
    node.op = op
    node._data = out
    node._grad = NONE_YET
    node._id = next_id()
    node._operands = node._sources = sources
    node._saved = saved
    node._tracked = True
    node._role = node.label = ""
    return node


NUMBERS = {float, int, np.float64}
new: Any = object.__new__  # skips __init__, which is for leaves
