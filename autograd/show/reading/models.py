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


def is_module(group: Group) -> bool:
    return isinstance(group.owner, type)


def is_built_in(group: Group) -> bool:
    """Whether it is a loss, or a module of nn's own."""
    return getattr(group.owner, "__module__", "").startswith("nn.")


def _module(group: Group | None) -> Model | None:
    """The module that ran, if it still exists."""
    found = group and group.module and group.module()
    return found if isinstance(found, Model) else None


def title_of(group: Group) -> str:
    """The name given to `group`, the loss's name, or the likes of "Conv2d(1, 8, (3, 3))"."""
    shown = repr(_module(group)) if is_built_in(group) else ""
    if "\n" in shown or "(" not in shown or shown.endswith("()"):
        return printable(getattr(group.owner, "__name__", str(group.owner)))
    return printable(re.sub(r"activation=|, activation=None|'", "", shown))


def field_of(group: Group) -> str:
    """The field that holds this module in the one that called it, unless that is just a number."""
    caller = _module(next(filter(is_module, reversed(group.nesting()[:-1])), None))
    own, modules = _module(group), caller.named_modules() if caller else ()
    path = next((path for path, module in modules if module is own), "")
    return "" if path.startswith("layers.") else printable(path)


def is_linear(op: Op | None) -> bool:
    """Whether this is a dense layer's op, x @ W.T + b. Its operands are x, W and any b."""
    return type(op) is ArrayOp and op.name == "linear"
