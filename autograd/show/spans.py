"""Mark the nodes that a layer makes, so that a picture can draw them as one box."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from ..arrays.tensor import Tensor
from ..engine import birthdays

X = TypeVar("X")
Y = TypeVar("Y")


class Span(NamedTuple):
    """What a layer's output keeps in `.span`: the nodes born after `start` are the layer's."""

    title: str
    start: int


def as_layer(title: object, function: Callable[[X], Y], x: X) -> Y:
    """function(x), with the nodes that it makes marked to be drawn as one box."""
    start = next(birthdays)
    out = function(x)
    if isinstance(out, Tensor) and out.op is not None and out.born > start:
        out.span = Span(str(title), start)
    return out
