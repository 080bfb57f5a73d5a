"""What the engine is doing just now, in this thread: recording, being observed, or muted."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from .. import hooks
from ..engine import Node, Op

muted = ContextVar("muted", default=False)
"""True while rules run on nodes. That is not the user's code, so it gets no warnings or guards."""


@contextmanager
def setting[T](mode: ContextVar[T], value: T) -> Iterator[None]:
    """Give a mode this value for a while."""
    token = mode.set(value)
    try:
        yield
    finally:
        mode.reset(token)


@contextmanager
def no_grad() -> Iterator[None]:
    """Compute without building a graph, in a `with` block or a decorated function.

    >>> with no_grad():
    ...     y = Value(3.0) * 2
    >>> y.requires_grad
    False
    """
    with setting(hooks.recording, False):
        yield


class Observer:
    """Told of each op and each read, while `setting(hooks.observer, ...)` has it switched on.

    It wants the whole computation as a graph. So every node keeps its history, tracked or not;
    comparisons and gradients stay nodes; and no number may be read.
    """

    one_off = True  # the graph need only be right for the numbers that it has now
    met_an_error = (
        False  # about the numbers. If the code caught it, the graph is of that case alone
    )

    def saw(self, node: Node, op: Op, operands: tuple[Any, ...], saved: tuple[Any, ...]) -> None:
        """An op has made this node."""
        node.op, node.operands, node.saved = op, operands, saved
        node.group = hooks.group.get()

    def read(self, what: str) -> None:
        """Something is about to take numbers out of the graph."""
        raise TypeError(f"A graph cannot show {what} of a node.")

    def plain_type(self, node: Node) -> type | None:
        """bool or float, if code that is not observed would hold plain data in place of this."""
        return None

    def as_plain(self, node: Node) -> Node:
        """A stand-in for the plain numbers that code would get here if it were not observed."""
        return node.detach()

    def expect_finite(self, nodes: Iterable[Node]) -> None:
        """Code that is not observed would raise if any of these were inf or nan."""

    def pick(self, tensor: Node, index: tuple[Any, ...]) -> Node | None:
        """`tensor[index]` for an index with nodes in it; None to use their present numbers."""
        return None


def observer() -> Observer | None:
    """The observer that is switched on, if any."""
    return hooks.observer.get()


def plain_type(node: Node) -> type | None:
    """bool or float if this node only stands in for plain data, for an observer's sake."""
    watching = observer()
    return watching.plain_type(node) if watching else None
