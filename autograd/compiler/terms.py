"""A term is a node as the compiler sees it: an op on other terms, without any numbers."""

import math
from enum import Enum, auto
from typing import Any

from ..arrays import indexing, reductions
from ..arrays.ops import ArrayOp, matmul
from ..scalar import ops
from .formulas import FORMULAS
from .places import Place

FOLDS = {
    matmul: ops.add,
    reductions.total: ops.add,
    reductions.largest: ops.maximum,
    reductions.smallest: ops.minimum,
}
LARGE_PRODUCT, THIN = 2**22, 16  # multiplications, and a side: above both, BLAS's threads pay


class Kind(Enum):
    GIVEN = auto()  # a constant, or numbers from outside
    MOVE = auto()  # it only rearranges cells
    NUMBER = auto()  # an elementwise op on single numbers
    CELLS = auto()  # the same on arrays
    FOLD = auto()  # a sum, a maximum or a matrix product
    LOOKUP = auto()  # rows that are chosen anew on each run
    OTHER = auto()  # left to NumPy


class Term:
    def __init__(
        self, op: Any, inputs: list[Term], shape: tuple[int, ...], params: tuple[Any, ...] = ()
    ) -> None:
        self.op, self.inputs, self.shape, self.params = op, inputs, shape, params
        self.kind = self._kind()
        self.level: int = 1 + max([x.level for x in inputs], default=0)
        self.users: list[Term] = []
        self.checked = False  # whether a run fails unless it is finite
        self.home: Place = None  # where it must be put, if it is a result
        self.place: Place = None  # where it is, once it has been computed

    def _kind(self) -> Kind:
        op, cells = self.op, math.prod(self.shape)
        if op is None:
            return Kind.GIVEN
        if op is indexing.scatter or (isinstance(op, ArrayOp) and op.moves):
            return Kind.MOVE
        if not cells or any(0 in x.shape for x in self.inputs):
            return Kind.OTHER
        if op in FORMULAS:
            return Kind.CELLS if self.shape else Kind.NUMBER
        if op is matmul:
            sides = [*self.shape[-2:], self.inputs[0].shape[-1]]
            if math.prod(sides) > LARGE_PRODUCT and min(sides) > THIN:
                return Kind.OTHER
        if op in (indexing.take, indexing.put):
            return Kind.LOOKUP
        return Kind.FOLD if op in FOLDS else Kind.OTHER

    def is_private(self) -> bool:
        """Whether nothing but one other term has any use for it."""
        return len(self.users) == 1 and self.home is None and not self.checked

    def can_wait(self) -> bool:
        """Whether all of its users take it cell by cell, so that the first can compute it."""
        alike = [x.kind is Kind.CELLS and x.shape == self.shape for x in self.users]
        return bool(alike) and all(alike)

    def is_needed_outside(self, group: list[Term]) -> bool:
        return self.home is not None or any(user not in group for user in self.users)
