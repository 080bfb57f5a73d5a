"""A whole sum, or a whole sum of products, as one node: what a neuron computes."""

import operator
from collections.abc import Iterable
from math import isfinite
from typing import Any, NamedTuple

from . import array_ops, convert, dispatch, modes
from .graph import Node
from .ops import Function, Op
from .value import Value, result


class Fused(Value):
    """The result of a fused op. It has many inputs, and gets all their derivatives in one call."""

    __slots__ = ()

    def _pass_back(self, saved: tuple, grads: dict, patches: dict) -> None:
        upstream = grads[self]
        for source, local in zip(self._sources, self.op.rules[0](saved), strict=False):
            if source in grads:
                grads[source] += upstream * local


class FusedOp(Op):
    makes = Fused

    def __init__(self, name: str, kernel: Function, derivatives: Function) -> None:
        super().__init__(name, "", kernel, kernel, derivatives)

    def locals(self, saved: tuple, wanted: list[int]) -> list:
        every = self.rules[0](saved)
        return [every[i] for i in wanted]


# The operands are x1..xn, then y1..yn, then perhaps a bias.
def _dot(*args: Any) -> Any:
    n = len(args) // 2
    return sum(map(operator.mul, args[:n], args[n : 2 * n])) + sum(args[2 * n :])


def _dot_derivatives(saved: tuple) -> tuple:
    n = (len(saved) - 1) // 2
    return (*saved[n : 2 * n], *saved[:n], 1.0)  # each x gets its y, each y its x, the bias 1


dot_op = FusedOp("dot", _dot, _dot_derivatives)
sum_op = FusedOp("sum", lambda *args: sum(args), lambda saved: (1.0,) * len(saved))


class Row(NamedTuple):
    """Some Values and numbers, looked at once so that many dot products can use them."""

    operands: tuple
    sources: tuple
    data: tuple


def row(items: Iterable) -> Row:
    items = tuple(items)
    operands = tuple([x if isinstance(x, Value) else None for x in items])
    sources = tuple([x if x is not None and x._tracked else None for x in operands])
    data = tuple([x._data if isinstance(x, Value) else convert.number(x) for x in items])
    return Row(operands, operands if all(map(operator.is_, sources, operands)) else sources, data)


NOTHING = Row((), (), ())


def dot_rows(xs: Row, ys: Row, bias: Row = NOTHING) -> Any:
    out = sum(map(operator.mul, xs.data, ys.data)) + sum(bias.data)
    operands = xs.operands + ys.operands + bias.operands
    data = xs.data + ys.data + bias.data
    if xs.sources is xs.operands and ys.sources is ys.operands and bias.sources is bias.operands:
        sources = operands
    else:
        sources = xs.sources + ys.sources + bias.sources
    if not (operands and sources[0] is not None and isfinite(out) and modes.recording()):
        given = [x if node is None else node for node, x in zip(operands, data, strict=True)]
        return dispatch.apply(dot_op, given)  # anything but the everyday case
    node = result(dot_op, sources, (*data, out), out, Fused)
    node._operands = operands
    return node


def dot(xs: Any, ys: Any, *, bias: Any = None) -> Any:
    """x1*y1 + x2*y2 + ... (+ bias), as a single node.

    >>> dot([Value(2.0), Value(3.0)], [10, 100], bias=1).data
    321.0
    """
    xs, ys = [v if isinstance(v, Node) or hasattr(v, "shape") else list(v) for v in (xs, ys)]
    if len(xs) != len(ys):
        raise ValueError(f"dot needs two sequences of one length, not {len(xs)} and {len(ys)}.")
    extra = [] if bias is None else [bias]
    if all(map(_scalars, (xs, ys, extra))):
        return dot_rows(row(xs), row(ys), row(extra))
    xs, ys = array_ops.as_tensor(xs), array_ops.as_tensor(ys)
    if xs.ndim != 1 or ys.ndim != 1:
        raise ValueError(f"dot takes two vectors, not shapes {xs.shape} and {ys.shape}: use @.")
    return sum(extra, xs @ ys)


def _scalars(items: Any) -> bool:
    return not isinstance(items, Node) and all(isinstance(x, (Value, *convert.REAL)) for x in items)


def total(values: Iterable) -> Any:
    """The sum of Values as a single node, where Python's `sum` makes one for each `+`.

    >>> len(total([Value(1.0), Value(2.0), Value(3.0)]).inputs)
    3
    """
    values = list(values)
    return dispatch.apply(sum_op, values) if _scalars(values) else sum(values[1:], values[0])
