"""Groups: each node remembers the Module call, loss or `with group(...)` that it was made in."""

from collections.abc import Callable
from contextlib import ContextDecorator
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from .. import hooks
from ..arrays.convert import Array
from ..engine import Node

P = ParamSpec("P")
T = TypeVar("T")


class Group:
    """One run of some code. It holds no node, so that it never keeps an old graph alive.

    owner   whose code it is: a Module, a loss function, or the name given to `group`
    parent  the group that it ran in
    """

    data: Array | None = None  # see note_data
    becomes = ""

    def __init__(self, owner: object) -> None:
        self.owner = owner
        self.parent: Group | None = hooks.group.get()

    def nesting(self) -> "tuple[Group, ...]":
        """The groups that it ran in, outermost first, and then itself."""
        groups = [self]
        while groups[-1].parent:
            groups.append(groups[-1].parent)
        return tuple(reversed(groups))


class group(ContextDecorator):
    """What is made in this `with` block, or decorated function, is drawn as one box that opens.

    >>> x = Value(3.0)
    >>> with group("square"):
    ...     y = x * x + 0
    >>> draw(y).open("square")
    name           value   grad
    x, parameter   3       ?
    v1 = x * x     9       ?
    y = v1 + 0     9       ?
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str) or not name.strip():
            raise TypeError(f'A group needs a name, as in group("encoder"), not {name!r}.')
        self.name = name

    def __enter__(self) -> None:
        hooks.group.set(Group(self.name))

    def __exit__(self, *error: object) -> None:
        if current := hooks.group.get():
            hooks.group.set(current.parent)


def call_in_group(owner: object, function: Callable[..., T], args: Any, kwargs: Any) -> T:
    """function(*args, **kwargs), with what it makes drawn as one box."""
    token = hooks.group.set(Group(owner))
    try:
        return function(*args, **kwargs)
    finally:
        hooks.group.reset(token)


def as_loss(function: Callable[P, T]) -> Callable[P, T]:
    """Decorate a loss, so that it is one box and one step under its own name."""

    @wraps(function)
    def loss(*args: P.args, **kwargs: P.kwargs) -> T:
        return call_in_group(function, function, args, kwargs)

    return loss


def note_data(data: object, becomes: str = "") -> None:
    """Say which plain data the running group was given, so that it gets a box and a name.

    The group may rearrange it before it meets a node. `becomes` is a name for what it is then.
    """
    if isinstance(data, np.ndarray) and hooks.recording.get() and (current := hooks.group.get()):
        current.data, current.becomes = data.copy(), becomes


def group_of(node: Node) -> Group | None:
    """The innermost group that a node was computed in."""
    return getattr(node, "group", None)
