"""The pieces that a step, a report or a worksheet is made of."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

import numpy as np

from ...arrays.convert import Array
from ..maths import notation
from ..maths.cells import Template
from ..maths.formulas import Formula, Number, Symbol
from ..maths.numerals import Position, subscript

MOST_SIDE, MOST_CELLS = 8, 96  # of an array whose numbers are written out
EQUALS, BECOMES, APART = " = ", " -> ", "    "  # a line is best broken at the last


class Heading(str):
    """A line that starts a part."""


class Maths:
    """A line of formulas, with words or signs between them."""

    def __init__(self, *parts: str | Formula) -> None:
        self.parts = parts

    def __str__(self) -> str:
        return "".join(p if isinstance(p, str) else notation.text(p) for p in self.parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Maths) and str(self) == str(other)


def equal(*forms: Formula | None, before: str = "") -> Maths:
    """a = b = c, with no form said twice."""
    distinct = {notation.text(form): form for form in forms if form}
    parts = [part for form in distinct.values() for part in (EQUALS, form)]
    return Maths(before, *parts[1:])


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str | Maths]]

    def lines(self) -> list[list[str | Maths]]:
        """The header, and then the rows."""
        return [[*self.header], *self.rows]

    def without_empty_columns(self) -> list[list[str | Maths]]:
        columns = [column for column in zip(*self.lines(), strict=True) if any(column)]
        return list(map(list, zip(*columns, strict=True)))


@dataclass
class Grid:
    """An array under its name: its numbers if it is small, and else a heat map.

    darkest  the size that gets the strongest colour; by default its own largest
    working  how its cells are made
    """

    symbol: Symbol
    digits: int = 4
    darkest: float | None = None
    working: Working | None = None
    blank: bool = False  # to be filled in by hand

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grid) and np.array_equal(self.array, other.array, equal_nan=True)

    @property
    def array(self) -> Array:
        return np.asarray(self.symbol.value)

    @property
    def is_small(self) -> bool:
        return is_small(self.array.shape)

    def tiles(self) -> Iterator[tuple[Position, Array]]:
        """The matrices along its last two axes, each with its place on the axes before them."""
        for at in np.ndindex(self.array.shape[:-2]):
            yield at, np.atleast_2d(self.array[at])


def is_small(shape: tuple[int, ...]) -> bool:
    return max(shape[-2:], default=1) <= MOST_SIDE and 0 < prod(shape) <= MOST_CELLS


@dataclass
class Working:
    """The arithmetic of the cell `at` of `result`.

    formula    gives all of the result
    otherwise  gives the formula of one cell, where that of the whole cannot be spelled out
    """

    result: Symbol
    at: Position
    digits: int
    formula: Formula | None
    otherwise: Callable[[Position], Formula | None] | None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Working) and self.sides(notation.text) == other.sides(
            notation.text
        )

    def whole(self, write: notation.Text) -> Template | None:
        """The template that serves every cell, if there is one."""
        template = Template(self.formula, write) if self.formula else None
        return template if template and template.names else None

    def single(self, write: notation.Text, at: Position) -> Template | None:
        formula = self.otherwise and self.otherwise(at)
        return Template(formula, write) if formula else None

    def name(self, write: notation.Text) -> tuple[str, str]:
        """What goes before and after a cell's position."""
        note = self.result.note
        return write(replace(self.result, note="")), write.words(f" {note}") if note else ""

    def sides(self, write: notation.Text) -> list[str]:
        """The cell's name, its factors by name, the same in numbers, and the result."""
        sides = [subscript(self.at).join(self.name(write))]
        if template := self.whole(write) or self.single(write, self.at):
            point = self.at if template.axes else ()
            sides += [
                template.fill(x, point, self.digits) for x in (template.names, template.numbers)
            ]
        result = write(Number(np.asarray(self.result.value)[self.at], self.digits))
        return [*dict.fromkeys(x for x in sides if x not in ("", result, f"({result})")), result]


class Beside(NamedTuple):
    """Columns that stand side by side where there is room."""

    columns: list[Blocks]


class Fold(NamedTuple):
    """More that a page keeps out of sight until it is asked for. Other forms leave it out."""

    title: str
    blocks: Blocks


type Plain = Heading | Maths | Table | Grid | Working | str
type Blocks = list[Plain | Beside | Fold]


def in_a_line(blocks: Blocks) -> Iterator[Plain]:
    """The blocks, for a form that can only go down the page."""
    for block in blocks:
        if isinstance(block, Beside):
            for column in block.columns:
                yield from in_a_line(column)
        elif not isinstance(block, Fold):
            yield block
