"""Cells: Values that are windows on a Tensor. This is how one weight is both things at once."""

from typing import Any, SupportsFloat

import numpy as np

from .. import hooks
from ..engine import Grads, Node, Value, birthdays
from ..scalar.convert import as_float
from .indexing import index
from .parts import Parts
from .storage import ArrayNode


class Cell(Value):
    """A Value that keeps nothing of its own: it reads and writes `owner[at]`.

    It is not a NumPy view, since a copy of the model would sever that.
    """

    __slots__ = ("at", "owner")

    def __init__(self, owner: ArrayNode, at: tuple[int, ...], label: str = "") -> None:
        self.owner, self.at, self.label, self.born = owner, at, label, next(birthdays)
        self.op, self.operands, self.wanted, self.saved = index, (owner,), (0,), (None, at, None)
        if owner.op is not None:
            self.group = hooks.group.get()

    def hand_back(self, grads: Grads) -> None:
        Parts.of(self.owner, grads).add(self.at, grads[self])

    @property
    def _data(self) -> float:
        return self.owner.storage.latest.item(self.at)

    @_data.setter
    def _data(self, data: float) -> None:
        self.owner.storage.replace_at(self.at, data)

    @property
    def grad(self) -> float:
        hooks.on_access(".grad")
        return self.owner.grad_at(self.at)

    @grad.setter
    def grad(self, grad: SupportsFloat | None) -> None:
        hooks.on_access(".grad")
        self.assign_grad(None if grad is None else as_float(grad))

    def assign_grad(self, grad: float | None) -> None:
        if grad is not None or self.owner.grad_at(self.at):
            self.owner.assign_grad_at(self.at, grad or 0.0)

    @property
    def is_leaf(self) -> bool:
        return self.owner.is_leaf

    def peek_grad(self) -> float | None:
        whole = self.owner.peek_grad()
        return None if whole is None else float(whole[self.at])

    @property
    def requires_grad(self) -> bool:
        trainable = self.owner.trainable
        return trainable if type(trainable) is bool else trainable.item(self.at)

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        mask = np.full(self.owner.shape, self.owner.trainable)
        mask[self.at] = wanted
        self.owner.trainable = mask if mask.any() and not mask.all() else bool(wanted)

    @property
    def role(self) -> str:
        return self.owner.role

    @role.setter
    def role(self, role: str) -> None:
        self.owner.role = role

    @property
    def inputs(self) -> tuple[Node, ...]:
        return () if self.role else (self.owner,)  # a model's weight is a leaf in its own right

    def __reduce__(self) -> tuple[Any, ...]:
        return Cell, (self.owner, self.at, self.label)


def open_up(owner: ArrayNode, at: tuple[int, ...] = ()) -> Any:
    """A Tensor's cells, in nested lists."""
    if len(at) == len(owner.shape):
        return Cell(owner, at)
    return [open_up(owner, (*at, i)) for i in range(owner.shape[len(at)])]


def home(node: Node) -> tuple[Node, tuple[int, ...]]:
    """The Tensor and the position behind a cell; for any other node, itself and ()."""
    return (node.owner, node.at) if isinstance(node, Cell) else (node, ())
