"""A whole sum, or a whole sum of products, as one node: what a neuron computes."""

import operator
from collections.abc import Callable
from typing import Any

from ..engine import Op


class Sum(Op):
    """An op with any number of inputs. They share one rule, `(i, saved)`.

    It is handed `saved` whole: spreading that out for every input would take quadratic time.
    """

    def __init__(self, name: str, forward: Callable[..., Any], rule: Callable[..., Any]) -> None:
        super().__init__(name, forward, rule)
        self.slope = rule  # type: ignore[method-assign]


def _dot(*inputs: float) -> float:
    """The inputs are x1..xn, then y1..yn, then perhaps a bias."""
    n = len(inputs) // 2
    return sum(map(operator.mul, inputs[:n], inputs[n:])) + sum(inputs[2 * n :])


def _dot_slope(i: int, saved: tuple[float, ...]) -> float:
    n = (len(saved) - 1) // 2
    if i < n:
        return saved[i + n]  # the slope for an x is its y
    if i < 2 * n:
        return saved[i - n]  # and for a y, its x
    return 1.0


dot = Sum("dot", _dot, _dot_slope)
total = Sum("sum", lambda *inputs: sum(inputs), lambda i, saved: 1.0)
