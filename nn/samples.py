"""One sample is a list of Values, and a batch is a Tensor. This file tells them apart."""

from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any

import numpy as np

from autograd import Tensor, Value
from autograd.arrays import Array, Data, as_tensor

Function = Callable[[Any], Any]


class Sample(list[Value]):
    """The inputs of one sample, all made into Values."""


def sample_or_batch(x: Data, nin: int) -> Sample | Tensor | Array:
    """The input of a dense layer, checked to have `nin` numbers for each sample."""
    given = x if isinstance(x, Sample) else _converted(x)
    size = len(given) if isinstance(given, Sample) else given.shape[-1]
    if size == nin:
        return given
    if nin == 1:
        wants, remedy = "1 input", "For many samples, give one row each: X[:, None]."
    else:
        wants, remedy = f"{nin} inputs", f"Fix the data, or build the layer with nin={size}."
    raise ValueError(f"This layer takes {wants} per sample, but was given {size}. {remedy}")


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


def bare_if_alone(outputs: Any) -> Any:
    return outputs[0] if isinstance(outputs, list) and len(outputs) == 1 else outputs


def on_values(function: Function, values: list[Any]) -> Any:
    """Apply a user's function to each Value, or to all at once if it needs a whole array."""
    try:  # nothing but trying tells whether it uses something that a Value lacks, as z.mean() does
        first = function(values[0])
    except (AttributeError, TypeError, ValueError):
        first = None
    if isinstance(first, Value):  # anything that looks across cells, as softmax does, is a Tensor
        return [first, *map(function, values[1:])]
    return like_sample(function, values)


def like_sample(function: Function, x: Data) -> Any:
    """Apply a function of Tensors. One sample's Values come back as Values."""
    if not isinstance(x, (list, tuple, Value)):
        return function(x)
    out = function(as_tensor([x] if isinstance(x, Value) else x))
    if not isinstance(out, Tensor) or out.ndim != 1:
        return out
    return bare_if_alone(out.values())
