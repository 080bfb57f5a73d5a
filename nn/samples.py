"""One sample is a list of Values, and a batch is a Tensor. This file tells them apart."""

import math
import operator
from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any

import numpy as np

from autograd import Node, Tensor, Value
from autograd.arrays import Array, Data, as_tensor, holds_nodes
from autograd.calculus import leaves

type Function = Callable[[Any], Any]


class Sample(list[Value]):
    """One sample's Values. Arithmetic on it goes cell by cell, as it would on a batch."""

    # fmt: off
    def __add__(self, other: Any) -> Any: return _each(operator.add, self, other)
    def __sub__(self, other: Any) -> Any: return _each(operator.sub, self, other)
    def __mul__(self, other: Any) -> Any: return _each(operator.mul, self, other)
    def __truediv__(self, other: Any) -> Any: return _each(operator.truediv, self, other)
    def __pow__(self, other: Any) -> Any: return _each(operator.pow, self, other)
    def __radd__(self, other: Any) -> Any: return _each(operator.add, other, self)
    def __rsub__(self, other: Any) -> Any: return _each(operator.sub, other, self)
    def __rmul__(self, other: Any) -> Any: return _each(operator.mul, other, self)
    def __neg__(self) -> Sample: return Sample(-value for value in self)
    def copy(self) -> Sample: return Sample(self)
    __iadd__, __imul__ = __add__, __mul__
    # fmt: on

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Sample(found) if isinstance(index, slice) else found


def _each(combine: Callable[[Any, Any], Any], *operands: Any) -> Any:
    if any(isinstance(x, (Tensor, np.ndarray)) for x in operands):
        return combine(*map(as_tensor, operands))
    lists = [x for x in operands if isinstance(x, (list, tuple))]
    size = len(lists[0])
    if not all(isinstance(x, Sample) and len(x) == size for x in lists):
        raise TypeError(
            "A layer's outputs for one sample pair up only with a number, or with as many outputs. "
            "For arithmetic, make Tensors with stack(a) and stack(b). To join them, write [*a, *b]."
        )
    columns = [x if isinstance(x, Sample) else [x] * size for x in operands]
    return Sample(map(combine, *columns, strict=True))


def sample_or_batch(x: Data, nin: int) -> Sample | Tensor | Array:
    """The input of a dense layer, checked to have `nin` numbers for each sample."""
    given = x if isinstance(x, Sample) else _converted(x)
    shape = (len(given),) if isinstance(given, Sample) else given.shape
    if shape[-1] == nin:
        return given
    remedy = f"Fix the data, or build the layer with nin={shape[-1]}."
    if len(shape) > 2:
        remedy = (
            "To flatten each sample, put nn.Flatten() before the layer, or write "
            f"X.reshape(len(X), -1). That gives nin={math.prod(shape[1:])}."
        )
    elif nin == 1:
        remedy = "For many samples, give one row each: X[:, None]."
    elif math.prod(shape) == nin:
        remedy = "If that is one sample, flatten it to one row: x.reshape(1, -1)."
    raise ValueError(
        f"This layer takes {'1 input' if nin == 1 else f'{nin} inputs'} per sample, but was given "
        f"{shape[-1]}, in shape {shape}. {remedy}"
    )


def _converted(x: Any) -> Sample | Tensor | Array:
    if isinstance(x, (Tensor, np.ndarray)) and x.ndim > 1:
        return x if isinstance(x, Tensor) else as_tensor(x)
    if isinstance(x, (Value, Real)):
        x = [x]
    elif isinstance(x, Iterator) or (isinstance(x, np.ndarray) and x.dtype == object):
        x = list(x)
    if not isinstance(x, (list, tuple)) or not all(isinstance(v, (Value, Real)) for v in x):
        x = as_tensor(x)
        if x.ndim > 1:
            return x
        if isinstance(x, Tensor):
            return Sample(x.values() if x.ndim else [x.values()])
        x = x.reshape(-1).tolist()
    return Sample(v if isinstance(v, Value) else _input(v) for v in x)


def _input(number: float) -> Value:
    value = Value(number, requires_grad=False)
    value.role = "input"
    return value


def as_outputs(values: Any) -> Any:
    """A list of Values as a layer returns it: a Sample, or the Value itself if it is alone."""
    if not isinstance(values, list):
        return values
    return values[0] if len(values) == 1 else Sample(values)


def nodes_in(tree: object) -> list[Node]:
    """The nodes in nested lists, tuples, dicts and arrays of objects."""
    found = []
    for item in leaves(tree):
        found += list(item.flat) if holds_nodes(item) else [item]
    return [item for item in found if isinstance(item, Node)]


def on_values(function: Function, values: list[Any]) -> Any:
    """Apply a user's function to each Value, or to all at once if it needs a whole array."""
    try:  # nothing but trying tells whether it uses something that a Value lacks, as z.mean() does
        first = function(values[0])
    except AttributeError, TypeError, ValueError:
        first = None
    if isinstance(first, Value):  # anything that looks across cells, as softmax does, is a Tensor
        return Sample([first, *map(function, values[1:])])
    return like_sample(function, values)


def like_sample(function: Function, x: Data) -> Any:
    """Apply a function of Tensors. One sample's Values come back as Values."""
    if not isinstance(x, (list, tuple, Value)):
        return function(x)
    out = function(as_tensor([x] if isinstance(x, Value) else x))
    if not isinstance(out, Tensor) or out.ndim != 1:
        return out
    return as_outputs(out.values())
