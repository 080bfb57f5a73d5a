"""Where a Tensor keeps its numbers and its gradient.

A graph must keep the numbers that its forward pass saw, yet users change `.data` in place. So the
array that graphs hold is never changed and never handed out: `.data` lends a copy.
"""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self

import numpy as np

from .. import hooks
from ..engine import Node, birthdays
from ..scalar.modes import setting
from .convert import Array, Data, as_array

_reads: ContextVar[list[Node] | None] = ContextVar("reads", default=None)


@contextmanager
def noting_reads() -> Iterator[list[Node]]:
    """A list that fills with each tracked result whose `.data` is read in the block."""
    read: list[Node] = []
    with setting(_reads, read):
        yield read


class Storage:
    """An array that users and compiled programs can write to, while graphs keep what they saw."""

    _loan: weakref.ref[Array] | None = None  # dead once nobody holds it, or a view of it
    _pin: Array | None = None  # a copy in a compiled program's buffer
    version = 0  # counts changes, so that a reader in another thread never puts old ones back

    def __init__(self, array: Array) -> None:
        self._kept = array  # what graphs hold
        self.latest = array  # the present numbers: that array, a copy on loan, or the pinned copy

    def snapshot(self) -> Array:
        """The present numbers, in an array that will never change."""
        version, kept, latest = self.version, self._kept, self.latest
        if latest is kept:
            return kept
        if latest.tobytes() != kept.tobytes():
            kept = latest.copy()
        is_borrowed = self.on_loan() is not None
        if version == self.version:
            self._kept, self.latest = kept, latest if is_borrowed else kept
        return kept

    def lend(self) -> Array:
        """An array that stands for the numbers, changes in place included, until `replace`."""
        version, loan, latest = self.version, self.on_loan(), self.latest
        if loan is None:
            if latest is self._kept or latest is self._pin:
                latest = np.array(latest, order="C")
            loan = np.asarray(latest.data)  # by way of a buffer, so that its views keep it alive
            reference = weakref.ref(loan)
            if version == self.version:
                self._loan, self.latest, self.version = reference, latest, version + 1
        return loan

    def on_loan(self) -> Array | None:
        """The array that stands for the numbers, if somebody still holds it."""
        loan, latest = self._loan, self.latest
        return None if loan is None or latest is self._kept or latest is self._pin else loan()

    def replace(self, array: Array) -> None:
        """Take new numbers. An array that was lent earlier keeps the old ones."""
        self._kept = self.latest = array
        self.version += 1

    def replace_at(self, at: tuple[int, ...], number: float) -> None:
        """Take one new number, likewise."""
        if self.on_loan() is not None:
            self.replace(self.latest.copy())
        self.lend()[at] = number

    def pin(self, array: Array) -> None:
        """Take new numbers in an array that native code owns, and may write to again."""
        self._pin = self.latest = array
        self.version += 1

    def copy_to(self, array: Array) -> None:
        """Copy the present numbers to such an array, which stands for them from now on."""
        version, array[...] = self.version, self.latest
        if self.on_loan() is None and version == self.version:  # a loan may change at any time
            self.pin(array)


class ArrayNode(Node):
    """The half of a Tensor that holds things: numbers, gradient, and which cells are frozen."""

    __slots__ = (
        "__weakref__",
        "_lent_grad",
        "_own_grad",
        "axis_added",
        "is_result",
        "passes",
        "shape",
        "storage",
        "trainable",
    )

    trainable: bool | Array  # a mask, once only some cells are frozen

    def __init__(self, data: Data, label: str = "", *, requires_grad: bool = True) -> None:
        self._hold(as_array(data, "the Tensor's data"), label, bool(requires_grad))
        self.is_result = False

    @classmethod
    def around(cls, array: Array) -> Self:
        """An untracked leaf around a float64 array that nobody will change: no check, no copy."""
        node = cls.__new__(cls)
        node._hold(array, "", False)
        node.is_result = True  # which `op` does not tell, if it is untracked
        return node

    def _hold(self, array: Array, label: str, requires_grad: bool) -> None:
        self.label, self.trainable, self.born = label, requires_grad, next(birthdays)
        self.op, self.operands, self.wanted, self.saved = None, (), (), ()
        self.storage, self.shape = Storage(array), array.shape
        self.axis_added = False  # whether it comes straight from reshape, keepdims or [:, None]
        self._grad: Array | None = None
        self.passes = 0  # how many have added to an earlier gradient since it was read or set
        self._lent_grad: Array | None = None  # the copy that `.grad` shows
        self._own_grad: Array | None = None  # a copy that nobody else holds, for cells to write to

    @property
    def requires_grad(self) -> bool:
        """Whether gradients are wanted here. Set it to False to freeze a weight."""
        return self.trainable is not False

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        self.trainable = bool(wanted)

    @property
    def data(self) -> Array:
        """The numbers. Changing them leaves earlier results and their gradients alone.

        >>> t = Tensor([1, 2])
        >>> t.data[0] = 9
        >>> t
        Tensor([9., 2.])
        """
        hooks.on_access(".data")
        if self.op is not None and (read := _reads.get()) is not None:
            read.append(self)
        return self.storage.lend()

    @data.setter
    def data(self, data: Data) -> None:
        hooks.on_access(".data")
        if data is None or data is not self.storage.on_loan():  # `t.data -= 1` works in place
            self.storage.replace(self._fitted(data, ".data"))

    @property
    def grad(self) -> Array:
        """The slopes that `backward()` found here, in the shape of the data."""
        hooks.on_access(".grad")
        grad, self.passes = self._grad, 0
        if grad is None:  # looking must not make it seem that a pass has been here
            if self._lent_grad is None:
                self._lent_grad = np.zeros(self.shape)
            return self._lent_grad
        if grad is self._lent_grad:
            return grad
        copy = np.array(grad, float, order="C")  # other nodes may share the pass's own array
        if self._grad is grad:  # unless another thread has been here meanwhile
            self._grad = self._lent_grad = copy
        return copy

    @grad.setter
    def grad(self, grad: Data | None) -> None:
        hooks.on_access(".grad")
        if grad is None or grad is not self._grad:  # `t.grad *= 2` works in place
            self.assign_grad(None if grad is None else self._fitted(grad, ".grad"))

    def grad_at(self, at: tuple[int, ...]) -> float:
        """One cell of the gradient."""
        whole = self._lent_grad if self._grad is None else self._grad
        return 0.0 if whole is None else float(whole[at])

    def assign_grad_at(self, at: tuple[int, ...], number: float) -> None:
        """Set one cell of the gradient, and leave any array that was read earlier alone."""
        whole = self.peek_grad()
        if whole is None or whole is not self._own_grad:
            whole = self._own_grad = np.full(self.shape, 0.0 if whole is None else whole)
            self.assign_grad(whole)
        whole[at] = number

    def _fitted(self, data: Data, what: str) -> Array:
        array = as_array(data, what, copy=False)
        if array.ndim and array.shape != self.shape:
            raise ValueError(
                f"{what} has shape {self.shape}, so it cannot take an array of shape "
                f"{array.shape}. Reshape the array, or make a new Tensor."
            )
        return np.full(self.shape, array)

    def peek(self) -> Array:
        return self.storage.snapshot()

    def peek_grad(self) -> Array | None:
        if self._grad is None and self._lent_grad is not None and self._lent_grad.any():
            return self._lent_grad  # the user has written into the zeros
        return self._grad

    def assign(self, numbers: Array) -> None:
        self.storage.replace(numbers)

    def assign_grad(self, grad: Array | None) -> None:
        self._grad, self._lent_grad, self.passes = grad, None, 0

    def _state(self) -> dict[str, object]:
        return {**super()._state(), "trainable": self.trainable, "is_result": self.is_result}
