"""Numbers as text, and as a learner types them."""

import math
import re
from collections.abc import Sequence

import numpy as np

from ...arrays.convert import Array

type Numbers = float | Array
type Position = tuple[int, ...]  # of a cell in an array; () for the whole

TYPED = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"  # the page reads answers with it too


def number(x: Numbers | None, digits: int = 4) -> str:
    """Four significant figures. Trailing zeros show that a number was rounded."""
    if x is None:
        return "?"
    if np.ndim(x):
        return summary(np.asarray(x), digits)
    x = float(x) + 0.0  # so that -0.0 prints as 0
    short = f"{x:.{digits}g}"
    if not math.isfinite(x) or (math.isclose(float(short), x, rel_tol=1e-13) and "e+" not in short):
        return short
    if 10**digits / 10 <= abs(x) < 10 ** (digits + 2):
        return f"{x:.0f}"
    return short if float(short) == x else f"{x:#.{digits}g}"


def as_printed(x: Numbers, digits: int = 4) -> Numbers:
    """What a reader takes a number, or each cell of an array, to be."""
    cells = [float(number(cell, digits)) for cell in np.ravel(x)]
    return np.reshape(cells, np.shape(x)) if np.ndim(x) else cells[0]


def telling_digits(old: Numbers, new: Numbers, digits: int) -> int:
    """So many digits that the step from old to new shows, to 1%."""
    for more in range(digits, 17):
        if not largest(as_printed(new, more) - new) > 0.01 * largest(new - old) > 0:
            break
    return more


def summary(array: Array, digits: int = 4) -> str:
    if array.size <= 4:
        return "[" + ", ".join(number(row, digits) for row in array) + "]"
    return f"shape {array.shape}, {extent(array, digits)}"


def extent(numbers: Numbers | Sequence[Numbers], digits: int = 4) -> str:
    array = np.asarray(numbers)
    if not array.size:
        return "?"
    low, high = number(array.min(), digits), number(array.max(), digits)
    if low != high:
        return f"{low} to {high}"
    return "with nan" if low == "nan" else f"all {low}"


def largest(numbers: Numbers) -> float:
    """The size of the largest finite cell."""
    array = np.asarray(numbers)
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))


def read_number(typed: str) -> float:
    """0.5, 0,5 or 1/2, with a plain or a typeset minus. nan if it is none of those."""
    parts = [part.strip() for part in typed.replace("−", "-").split("/")]
    if len(parts) > 2 or not all(re.fullmatch(TYPED, part) for part in parts):
        return math.nan
    top, bottom = (float(part.replace(",", ".")) for part in [*parts, "1"][:2])
    return top / bottom if bottom else math.nan


def tidy(numbers: Numbers) -> Numbers:
    """A float, or an array of the reader's own."""
    return np.array(numbers, float) if np.ndim(numbers) else float(numbers)


def subscript(at: Position) -> str:
    """[1, 0], to follow a name; nothing for the whole."""
    return str(list(at)) if at else ""


def elided(parts: list[str], between: str) -> str:
    if len(parts) > 10:
        parts = [*parts[:4], f"({len(parts) - 7:,} more)", *parts[-3:]]
    return between.join(parts)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
