"""A whole sum, or a whole sum of products, as one node: what a neuron computes."""

import math
from collections.abc import Sequence
from typing import Any

from .. import engine
from ..engine import Grads, Op, Value


class Sum(Op):
    """An op with any number of inputs, and one rule: given `saved`, it gives all their slopes.

    A rule for each input, each handed all of the inputs, would take quadratic time.
    """

    def __call__(self, *inputs: Any) -> Value:
        node = engine.apply(self, *inputs)
        node.__class__ = SumValue  # the engine made a plain Value, whose turn expects many rules
        return node


class SumValue(Value):
    """The result of a Sum. It is a Value in all but how it asks for its slopes."""

    __slots__ = ()
    op: Sum | None

    def hand_back(self, grads: Grads) -> None:
        if self.op is None:
            return
        upstream, local = grads[self], self.op.rules[0](self.saved)
        for i in self.wanted:
            grads[self.operands[i]] += upstream * local[i]


def slopes(op: Op, saved: tuple[Any, ...], wanted: Sequence[int]) -> list[Any]:
    """The local derivatives of a Sum or an elementwise op, for the inputs at these positions."""
    if isinstance(op, Sum):
        every = op.rules[0](saved)
        return [every[i] for i in wanted]
    return [op.rules[i](*saved) for i in wanted]


def _dot(*inputs: float) -> float:
    """The inputs are x1..xn, then y1..yn, then perhaps a bias."""
    n = len(inputs) // 2
    return math.sumprod(inputs[:n], inputs[n : 2 * n]) + sum(inputs[2 * n :])


def _dot_slopes(saved: tuple[float, ...]) -> tuple[float, ...]:
    n = (len(saved) - 1) // 2
    return (*saved[n : 2 * n], *saved[:n], 1.0)  # for each x its y, for each y its x, the bias 1


dot = Sum("dot", _dot, _dot_slopes)
total = Sum("sum", lambda *inputs: sum(inputs), lambda saved: (1.0,) * len(saved))
