"""All that we know of `nn`, which builds on this package and so cannot be imported by it."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from ...arrays.convert import Data
from ...arrays.ops import ArrayOp
from ...engine import Node, Op


class Part(Protocol):
    """A module inside a model."""

    training: bool


@runtime_checkable
class Model(Protocol):
    """An `nn.Module`."""

    def __call__(self, inputs: Data, /) -> object: ...

    def named_modules(self) -> Sequence[tuple[str, Part]]: ...

    def named_tensors(self) -> Sequence[tuple[str, Node]]: ...


@runtime_checkable
class Dense(Protocol):
    """A module that takes a fixed number of inputs."""

    nin: int


@runtime_checkable
class Weighted(Protocol):
    """A module with weights of its own."""

    weight: object


def is_linear(op: Op | None) -> bool:
    """Whether this is a dense layer's op, x @ W.T + b. Its operands are x, W and any b."""
    return type(op) is ArrayOp and op.name == "linear"
