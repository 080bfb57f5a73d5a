"""Task: one thing that a step works out.

A step shows its tasks, predict mode asks for them, and a worksheet leaves them blank.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ...arrays.ops import ArrayOp, matmul
from ..documents.blocks import APART, BECOMES, EQUALS, Beside, Blocks, Grid, Maths, Working, equal
from ..maths.formulas import Call, Formula, Number, Symbol, in_numbers, pieces
from ..maths.notation import is_flip, text
from ..maths.numerals import Numbers, Position, counted


@dataclass
class Task:
    """result = formula, for one number or for an array.

    kind       a forward value, a local derivative, a gradient, or a weight after the update
    words      stand in for a formula that is too long, or that the op cannot give
    otherwise  the formula of one cell, if that of the whole cannot be spelled out
    operands   those of the step's op that it is about
    start      the gradient that it adds to, or the weight that it changes
    """

    kind: Literal["value", "local", "gradient", "new"]
    result: Symbol
    formula: Formula | None
    digits: int
    words: str = ""
    otherwise: Callable[[Position], Formula | None] | None = None
    operands: tuple[int, ...] = ()
    start: Numbers = 0.0
    remark: str = ""

    @property
    def example(self) -> Position:
        """The cell that changes most."""
        change = np.abs(self.result.value - (self.start if self.kind == "new" else 0))
        change = np.where(np.isfinite(change), change, 0)
        return tuple(map(int, np.unravel_index(np.argmax(change), np.shape(change))))

    @cached_property
    def needs(self) -> list[Symbol]:
        formula = self.formula
        if formula is None and self.otherwise and np.size(self.result.value):
            formula = self.otherwise(self.example)
        return [part for part in pieces(formula) if isinstance(part, Symbol)] if formula else []

    @property
    def has_arrays(self) -> bool:
        return any(np.ndim(symbol.value) for symbol in (self.result, *self.needs))

    def working(self, at: Position) -> Working:
        return Working(self.result, at, self.digits, self.formula, self.otherwise)

    def line(self) -> Maths:
        """For single numbers: in names, in numbers, and the result."""
        numbers = self.formula and in_numbers(self.formula, self.digits)
        return equal(self.formula, numbers, Number(self.result.value, self.digits))

    def equation(self) -> Maths:
        return Maths(self.result, EQUALS, self.formula or self.words)

    def rule(self) -> Maths:
        """For arrays: the formula, and how its shapes fit."""
        if self.formula is None:
            return self.equation()
        rule = Maths(*self.equation().parts, APART)
        before = list({str(np.shape(x.value)): None for x in self.needs if np.ndim(x.value)})
        after = str(np.shape(self.result.value) or "one number")
        array_ops = [
            x.op for x in pieces(self.formula) if isinstance(x, Call) and isinstance(x.op, ArrayOp)
        ]
        if not array_ops and before == [after]:
            return Maths(*rule.parts, f"cell by cell, {after}")
        shapes = (
            text(_as_shapes(self.formula, is_whole=True))
            if matmul in array_ops
            else " with ".join(before)
        )
        return Maths(*rule.parts, shapes or counted(len(self.needs), "number"), BECOMES, after)


class Board:
    """Lays out tasks on arrays. Gradients share one colour scale, which ends at `darkest`."""

    def __init__(self, digits: int, darkest: float) -> None:
        self.digits, self.darkest = digits, darkest

    def grid(self, symbol: Symbol) -> Grid:
        return Grid(symbol, self.digits, self.darkest if symbol.top else None)

    def show(self, symbols: Iterable[Symbol]) -> Blocks:
        """The single numbers on one line, and then the arrays side by side."""
        distinct = {text(symbol): symbol for symbol in symbols}.values()
        parts: list[str | Formula] = []
        for single in (symbol for symbol in distinct if not np.ndim(symbol.value)):
            parts += [APART, single, EQUALS, Number(single.value, self.digits)]
        grids: list[Blocks] = [[self.grid(symbol)] for symbol in distinct if np.ndim(symbol.value)]
        blocks: Blocks = [Maths(*parts[1:])] if parts else []
        return [*blocks, Beside(grids)] if grids else blocks

    def worked(self, tasks: list[Task], also: Iterable[Symbol] = ()) -> Blocks:
        """The numbers that the tasks start from, and then each of them."""
        return [*self.show([*also, *given_to(tasks)]), Beside(list(map(self.card, tasks)))]

    def card(self, task: Task) -> Blocks:
        """The rule, the arithmetic of one cell, and the result."""
        if not task.has_arrays:
            return [Maths(task.result, EQUALS, *task.line().parts)]
        blocks: Blocks = [task.rule(), task.remark] if task.remark else [task.rule()]
        if not np.size(task.result.value):
            return blocks
        working = task.working(task.example)
        if np.ndim(task.result.value):
            blocks.append(replace(self.grid(task.result), digits=task.digits, working=working))
        return [*blocks, working]


def given_to(tasks: list[Task]) -> list[Symbol]:
    """What the tasks use, but for one another's results."""
    made = {text(task.result) for task in tasks}
    return [symbol for task in tasks for symbol in task.needs if text(symbol) not in made]


def _as_shapes(formula: Formula, is_whole: bool = False) -> Formula:
    if isinstance(formula, Call) and (is_whole or not is_flip(formula)):
        return replace(formula, args=tuple(map(_as_shapes, formula.args)))
    shape = np.shape(formula.value)
    return Symbol(0.0, str(shape)) if shape else formula
