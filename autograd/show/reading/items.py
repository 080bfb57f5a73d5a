"""Item: what a snapshot knows of one node."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ...arrays.cells import Cell
from ...arrays.convert import Array
from ...arrays.kernels import all_finite
from ...arrays.ops import ArrayOp
from ...engine import Node, Op
from ..groups import Group
from ..maths.numerals import Numbers, Position

type Use = tuple[Item, int]  # an edge: the item that uses another, and as which operand


@dataclass(eq=False, slots=True, repr=False)
class Item:
    node: Node
    value: Numbers
    tracked: bool
    op: Op | None = None  # None for a leaf
    operands: list[Item | None] = field(default_factory=list)  # None for a plain number
    inputs: list[Item] = field(default_factory=list)  # the same, without those
    is_scalar_step: bool = False  # whether it is one number, computed from single numbers
    saved: tuple[Any, ...] = ()  # the operands' numbers, the op's settings, and the result
    wanted: tuple[int, ...] = ()  # the operands that get a gradient
    uses: list[Use] = field(default_factory=list)  # in forward order
    trainable: Array | None = None  # a mask, if only some cells are frozen
    kind: Literal["data", "input", "parameter", "inner", "result"] = "inner"
    name: str = ""
    is_named: bool = False  # by the user, with a label or a variable
    groups: tuple[Group, ...] = ()  # that it was computed in, outermost first
    is_noted: bool = False  # whether it is the data that a layer or a loss was given
    origin: Item | None = None  # data that went into it before the graph began

    def connect(self, op: Op, operands: list[Item | None]) -> None:
        """Say what it is computed from."""
        self.op, self.operands, self.inputs = op, operands, [x for x in operands if x]
        self.is_scalar_step = not self.shape
        for i, operand in enumerate(operands):
            if operand:
                operand.uses.append((self, i))
                self.is_scalar_step &= not operand.shape

    @property
    def shape(self) -> tuple[int, ...]:
        return self.node.shape

    @property
    def made_by(self) -> Op:
        """The op of an item that is known to be no leaf."""
        assert self.op is not None
        return self.op

    def source(self, i: int) -> Item:
        """Operand i, which is known to be no plain number."""
        operand = self.operands[i]
        assert operand is not None
        return operand

    @property
    def has_slopes(self) -> bool:
        """Whether its op has a local derivative for each operand, as an array op has not."""
        return self.op is not None and not isinstance(self.op, ArrayOp)

    @property
    def is_reading(self) -> bool:
        """Whether this is a Cell of a leaf Tensor that the graph also uses whole."""
        return isinstance(self.node, Cell) and self.op is not None and self.source(0).op is None

    @property
    def is_finite(self) -> bool:
        return all_finite(self.value)

    @property
    def flows(self) -> list[Use]:
        """The uses that hand a gradient back, in backward order."""
        flows = [(user, i) for user, i in self.uses if user.tracked and i in user.wanted]
        return sorted(flows, key=lambda use: -use[0].node.born)

    def frozen_at(self, at: Position) -> bool:
        return self.trainable is not None and not self.trainable[at].any()

    def unfrozen(self, grad: Numbers) -> Numbers:
        """A gradient for this item, with 0 in its frozen cells."""
        return grad if self.trainable is None else np.where(self.trainable, grad, 0.0)
