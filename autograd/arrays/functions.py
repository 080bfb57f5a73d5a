"""The functions that users call on nodes or plain data, and those behind a node's methods."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..engine import Node, Op, Value
from ..scalar import ops, sums
from ..scalar.convert import REAL
from ..spellings import hint_options
from . import reductions
from .apply import as_operand, as_tensor, call
from .comparisons import compare, equality, logic
from .convert import Data, holds_nodes
from .ops import joined, matmul
from .reductions import Axis
from .tensor import Tensor

type Result = Value | Tensor  # or plain numbers, if there is no node among the inputs


def where(cond: Data, a: Data, b: Data) -> Result:
    """a where the condition holds, else b. The one that was not chosen gets no gradient.

    >>> x = Tensor([-4, 4])
    >>> where(x > 0, x, 0)
    Tensor([0., 4.])
    """
    return call(ops.where, untracked(cond), a, b)


def untracked(data: Data) -> Any:
    """An operand that is to get no gradient."""
    operand = as_operand(data) if holds_nodes(data) else data
    if not isinstance(operand, Node) or not operand.requires_grad:
        return operand
    twin = operand.detach()
    twin.label = operand.label
    return twin


def first_max(a: Tensor, b: Tensor) -> Tensor:
    """`maximum`, except that at a tie `a` gets the whole gradient."""
    return call(ops.first_max, a, b)


def power(base: Data, exponent: Data) -> Any:
    operand = as_operand(exponent)
    varies = isinstance(operand, Node) and operand.requires_grad
    return call(ops.exponential if varies else ops.power, base, operand)


def clip(x: Data, low: Data | None, high: Data | None) -> Any:
    return call(ops.clip, x, -math.inf if low is None else low, math.inf if high is None else high)


def dot(xs: Iterable[Data], ys: Iterable[Data], *, bias: Data | None = None) -> Result:
    """x1*y1 + x2*y2 + ... (+ bias), as a single node.

    >>> dot([Value(2.0), Value(3.0)], [10, 100], bias=1).data
    321.0
    """
    left = xs if isinstance(xs, (Tensor, np.ndarray)) else tuple(xs)
    right = ys if isinstance(ys, (Tensor, np.ndarray)) else tuple(ys)
    if len(left) != len(right):
        raise ValueError(
            f"dot needs two sequences of one length, not {len(left)} and {len(right)}."
        )
    if not isinstance(left, Tensor) and not isinstance(right, Tensor):
        inputs = (*left, *right) if bias is None else (*left, *right, bias)
        if _are_values(inputs):
            return sums.dot(*inputs)
    a, b = as_tensor(left), as_tensor(right)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"dot takes two vectors, not shapes {a.shape} and {b.shape}: use @.")
    product = call(matmul, a, b)
    return product if bias is None else product + bias


def total(values: Iterable[Data]) -> Result:
    """The sum of Values as a single node, where Python's `sum` makes one for each `+`.

    >>> len(total([Value(1.0), Value(2.0), Value(3.0)]).inputs)
    3
    """
    terms: list[Any] = [as_operand(value) for value in values] or [0.0]
    return sums.total(*terms) if _are_values(terms) else sum(terms[1:], terms[0])


def _are_values(items: Iterable[object]) -> bool:
    """Whether these are all single numbers, with a Value among them."""
    kinds = set(map(type, items))
    others = [kind for kind in kinds if not issubclass(kind, Value)]
    return len(others) < len(kinds) and all(issubclass(kind, REAL) for kind in others)


@hint_options
def concatenate(nodes: Iterable[Data], axis: int | None = 0) -> Tensor:
    """Join Tensors end to end along an axis that they already have.

    >>> concatenate([Tensor([1, 2]), Tensor([3])])
    Tensor([1., 2., 3.])
    """
    parts = [as_tensor(node) for node in nodes]
    if not parts:
        raise ValueError("There is nothing to concatenate: give at least one Tensor.")
    if axis is None:
        parts, axis = [part.reshape(-1) for part in parts], 0
    if len({part.ndim for part in parts}) > 1 or not parts[0].ndim:
        raise ValueError(
            f"Cannot concatenate shapes {list(dict.fromkeys(part.shape for part in parts))}: they "
            "need the same number of axes, at least one. Use stack() to join single numbers."
        )
    axis = normalize_axis_index(axis, parts[0].ndim)
    ends = [0, *accumulate(part.shape[axis] for part in parts)]
    return call(joined, *parts, settings=(axis, [slice(*pair) for pair in pairwise(ends)]))


@hint_options
def softmax[Scores: Data](x: Scores, axis: Axis = -1) -> Scores:
    """Turn scores into probabilities. A Tensor gives a Tensor; a list of Values, a list.

    >>> softmax(Tensor([3, 3]))
    Tensor([0.5, 0.5])
    """
    return _like_input(reductions.softmax, x, axis)


@hint_options
def log_softmax[Scores: Data](x: Scores, axis: Axis = -1) -> Scores:
    """The log of softmax, exact even where the probability itself would round to 0.

    >>> log_softmax(Tensor([900, 0]))
    Tensor([   0., -900.])
    """
    return _like_input(reductions.log_softmax, x, axis)


@hint_options
def logsumexp(x: Data, axis: Axis = -1, *, keepdims: bool = False) -> Result:
    """log(sum(exp(x))) without overflow: a smooth maximum.

    >>> logsumexp([Value(1000.0), Value(0.0)]).data
    1000.0
    """
    return _like_input(reductions.logsumexp, x, axis, keepdims)


def _like_input(op: Op, x: Data, *settings: object) -> Any:
    out = call(op, as_tensor(x), settings=settings)
    if not holds_nodes(x):
        return out
    return type(x)(out.values()) if isinstance(x, list) and out.ndim else out.values()


# fmt: off
METHODS: dict[str, Callable[..., Any]] = {
    **{op.name: partial(call, op) for op in (
        ops.exp, ops.log, ops.sqrt, ops.sin, ops.cos, ops.tan, ops.atan, ops.tanh, ops.sigmoid,
        ops.relu, ops.leaky_relu, ops.softplus, ops.gelu, ops.maximum, ops.minimum, ops.absolute,
        ops.detach)},
    **{op.name: partial(compare, op) for op in (
        ops.less, ops.less_equal, ops.greater, ops.greater_equal)},
    "equal": partial(equality, ops.equal),
    "not_equal": partial(equality, ops.not_equal),
    "and": partial(logic, ops.minimum),
    "or": partial(logic, ops.maximum),
    "not": lambda mask: logic(ops.equal, mask, False),
    "power": power,
    "clip": clip,
}
# fmt: on
