"""All that we know of `nn`, which builds on this package and so cannot be imported by it."""

import re
from collections.abc import Sequence
from types import FunctionType
from typing import Protocol, runtime_checkable

from ...arrays.convert import Data
from ...arrays.ops import ArrayOp
from ...engine import Node, Op
from ..groups import Group
from ..letters import printable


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


def is_loss(group: Group) -> bool:
    return isinstance(group.owner, FunctionType)


def is_built_in(group: Group) -> bool:
    """Whether it is a loss, or a module of nn's own."""
    return is_loss(group) or type(group.owner).__module__.startswith("nn.")


def title_of(group: Group) -> str:
    """The name given to `group`, the loss's name, or the likes of "Conv2d(1, 8, (3, 3))"."""
    owner = group.owner
    if isinstance(owner, (str, FunctionType)):
        return printable(owner if isinstance(owner, str) else owner.__name__)
    shown = repr(owner) if is_built_in(group) else ""
    if "\n" in shown or "(" not in shown or shown.endswith("()"):
        return printable(type(owner).__name__)
    return printable(re.sub(r"activation=|, activation=None|'", "", shown))


def field_of(group: Group) -> str:
    """The field that holds this module in the one that called it, unless that is just a number."""
    caller = group.parent
    while caller and not isinstance(caller.owner, Model):
        caller = caller.parent
    modules = caller.owner.named_modules() if caller and isinstance(caller.owner, Model) else ()
    path = next((path for path, module in modules if module is group.owner), "")
    return "" if path.startswith("layers.") else printable(path)


def is_linear(op: Op | None) -> bool:
    """Whether this is a dense layer's op, x @ W.T + b. Its operands are x, W and any b."""
    return type(op) is ArrayOp and op.name == "linear"
