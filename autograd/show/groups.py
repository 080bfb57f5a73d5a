"""Groups: each node remembers the Module call, loss or `with group(...)` that it was made in."""

import weakref
from collections.abc import Callable
from functools import wraps

import numpy as np

from .. import hooks
from ..arrays.convert import Array
from ..engine import Node

running = hooks.group


class Group:
    """One run of some code. What is made while `running` is set to it belongs to it.

    It holds no node, and a module only weakly, so that it keeps no graph alive.

    owner   whose code it is: a Module's class, a loss function, or the name given to `group`
    parent  the group that it ran in
    """

    data: Array | None = None  # see note_data
    becomes = ""

    def __init__(self, owner: object, module: object = None) -> None:
        self.owner, self.module = owner, None if module is None else weakref.ref(module)
        self.parent: Group | None = running.get()

    def nesting(self) -> tuple[Group, ...]:
        """The groups that it ran in, outermost first, and then itself."""
        groups = [self]
        while groups[-1].parent:
            groups.append(groups[-1].parent)
        return tuple(reversed(groups))


class group:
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
        self.name, self._runs = name, list[Group]()

    def __call__[**P, T](self, function: Callable[P, T]) -> Callable[P, T]:
        return _in_group(self.name, function)

    def __enter__(self) -> None:
        self._runs.append(Group(self.name))
        running.set(self._runs[-1])

    def __exit__(self, *error: object) -> None:
        """A generator's block may end out of turn, inside another that must go on."""
        run, current = self._runs.pop(), running.get()
        if current is run:
            running.set(run.parent)
        for inner in current.nesting() if current else ():
            if inner.parent is run:
                inner.parent = run.parent


def as_loss[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Decorate a loss, so that it is one box and one step under its own name."""
    return _in_group(function, function)


def _in_group[**P, T](owner: object, function: Callable[P, T]) -> Callable[P, T]:
    @wraps(function)
    def grouped(*args: P.args, **kwargs: P.kwargs) -> T:
        token = running.set(Group(owner))
        try:
            return function(*args, **kwargs)
        finally:
            running.reset(token)

    return grouped


def note_data(data: object, becomes: str = "") -> None:
    """Say which plain data the running group was given, so that it gets a box and a name.

    The group may rearrange it before it meets a node. `becomes` is a name for what it is then.
    """
    if isinstance(data, np.ndarray) and hooks.recording.get() and (current := running.get()):
        current.data, current.becomes = data.copy(), becomes


def group_of(node: Node) -> Group | None:
    """The innermost group that a node was computed in."""
    return getattr(node, "group", None)
