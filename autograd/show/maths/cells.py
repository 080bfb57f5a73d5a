"""One cell of a matrix formula, spelled out: which cells it is made from, and the arithmetic.

The cells of a result are all made in the same way, so the text is written once, with holes. A
*point* fills them in: the counters of the sums that a hole is in, innermost first, and then the
cell's position. An *index* is an array of whole numbers to look the point up in, lined up from the
right as in broadcasting. The page fills in the same holes under the pointer.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from ...arrays import reductions
from ...arrays.convert import Array
from ...arrays.ops import ArrayOp, JoiningOp, matmul
from ...engine import Op
from ...scalar import ops
from .formulas import Call, Formula, Number, Symbol, times, traced
from .notation import PRODUCT, SUM, Piece, Text
from .numerals import Position

type Indices = tuple[Array, ...]  # one index for each axis of an array

MOST_TERMS = 8  # of a sum that is written out in full
HOLE = re.compile("\0(\\d+)\0")
TEXTBOOK: dict[Op, Callable[..., Array]] = {  # without the shift that guards against overflow
    reductions.softmax: lambda x, axis: np.exp(x) / np.exp(x).sum(axis, keepdims=True),
    reductions.log_softmax: lambda x, axis: x - np.log(np.exp(x).sum(axis, keepdims=True)),
    reductions.logsumexp: lambda x, axis, keep: np.log(np.exp(x).sum(axis, keepdims=keep)),
}
TEXTBOOK[reductions.shares] = TEXTBOOK[reductions.softmax]


class Pick(NamedTuple):
    """A hole for the number in one cell."""

    source: Symbol | Number
    indices: Indices


class Place(NamedTuple):
    """A hole for a position along one axis."""

    along: Array


class Repeat(NamedTuple):
    """A hole for the terms of a sum."""

    body: str
    times: int
    between: str


class Template:
    """`names` and `numbers` spell out any cell of a formula; both are "" if an op cannot say."""

    def __init__(self, formula: Formula, notation: Text) -> None:
        self.notation, self.axes = notation, np.ndim(formula.value)
        self.holes: list[Pick | Place | Repeat] = []
        whole = np.indices(np.shape(formula.value), sparse=True)
        spelled = self._spell(formula, tuple(whole), self.axes)
        self.names, self.numbers = (piece.words for piece in spelled or [Piece(""), Piece("")])

    def fill(self, words: str, point: Position, digits: int) -> str:
        """`names` or `numbers`, for one cell."""

        def filled(match: re.Match[str]) -> str:
            hole = self.holes[int(match[1])]
            if isinstance(hole, Place):
                return str(_look_up(hole.along, point))
            if isinstance(hole, Pick):
                at = tuple(_look_up(index, point) for index in hole.indices)
                found = Number(np.asarray(hole.source.value)[at], digits)
                return self.notation.bracket(self.notation.piece(found))
            shown = hole.times if hole.times <= MOST_TERMS else MOST_TERMS // 2
            terms = [self.fill(hole.body, (k, *point), digits) for k in range(shown)]
            if shown < hole.times:
                terms.append(self.notation.words(f"... ({hole.times - shown} more)"))
            return hole.between.join(terms)

        return re.sub(r"\((\(-[^()]*\))\)", r"\1", HOLE.sub(filled, words))

    def _hole(self, hole: Pick | Place | Repeat) -> str:
        self.holes.append(hole)
        return f"\0{len(self.holes) - 1}\0"

    def _spell(self, formula: Formula, at: Indices, axes: int) -> tuple[Piece, Piece] | None:
        """The cell `at`, in names and in numbers. A point has this many `axes` here."""
        if not np.size(formula.value):
            return None
        if not isinstance(formula, Call):
            if isinstance(formula, Number) and not at:
                return self.notation.piece(formula), self.notation.piece(formula)
            picked = Piece(self._hole(Pick(formula, at)))
            return picked if isinstance(formula, Number) else self._named(formula, at), picked
        op = formula.op
        if not isinstance(op, ArrayOp):
            return self._each(formula, [_stretched(arg, at) for arg in formula.args], axes)
        if op is matmul:
            return self._dot(formula, at, axes)
        if op.moves and not isinstance(op, JoiningOp):
            return self._spell(formula.args[0], _before_move(formula, at), axes)
        if op.compound and op is not reductions.mean:
            opened = traced(TEXTBOOK.get(op, op.forward), *formula.args, *formula.settings)
            is_same = opened and np.allclose(opened.value, formula.value, rtol=1e-9, atol=1e-300)
            return self._spell(opened, at, axes) if opened and is_same else None
        return self._gathered(formula, at, axes) if isinstance(op, reductions.Reduction) else None

    def _named(self, symbol: Symbol, at: Indices) -> Piece:
        """H[2, 3]; or, inside a sum, the likes of "column 3 of H"."""
        words, name = self.notation.words, self.notation.bracket(self.notation.piece(symbol))
        own = [index.shape[max(index.ndim - self.axes, 0) :] for index in at]  # but for the sums
        is_summed = [prod(shape) < index.size for shape, index in zip(own, at, strict=True)]
        places = [
            words(":") if summed else self._hole(Place(index.reshape(shape)))
            for index, shape, summed in zip(at, own, is_summed, strict=True)
        ]
        if all(is_summed):
            return Piece(name)
        if len(at) == 2 and any(is_summed):
            line, place = ("column ", places[1]) if is_summed[0] else ("row ", places[0])
            return Piece(words(line) + place + words(" of ") + name)
        return Piece(f"{name}[{', '.join(places)}]")

    def _each(self, formula: Call, ats: list[Indices], axes: int) -> tuple[Piece, Piece] | None:
        """An op on one cell of each of its arguments."""
        spelled = [self._spell(arg, at, axes) for arg, at in zip(formula.args, ats, strict=True)]
        if None in spelled:
            return None
        if formula.op is ops.mul:
            formula = replace(formula, op=times)
        names, numbers = zip(*filter(None, spelled), strict=True)
        return self.notation.call(formula, list(names)), self.notation.call(formula, list(numbers))

    def _dot(self, formula: Call, at: Indices, axes: int) -> tuple[Piece, Piece] | None:
        left, right = formula.args
        length = np.shape(left.value)[-1]
        k = _counter(np.arange(length), axes)
        rest = list(at)
        column = [rest.pop()] if np.ndim(right.value) > 1 else []
        row = [rest.pop()] if np.ndim(left.value) > 1 else []
        a = self._spell(left, _stretched(left, (*rest, *row, k)), axes + 1)
        b = self._spell(right, _stretched(right, (*rest, k, *column)), axes + 1)
        if not a or not b:
            return None
        names = self.notation.bracket(a[0]) + self.notation.inner + self.notation.bracket(b[0])
        term = self.notation.call(replace(formula, op=times), [a[1], b[1]])
        return Piece(names, PRODUCT), Piece(self._hole(Repeat(term.words, length, " + ")), SUM)

    def _gathered(self, formula: Call, at: Indices, axes: int) -> tuple[Piece, Piece] | None:
        """A sum, a mean or the like."""
        (source,), notation = formula.args, self.notation
        shape = np.shape(source.value)
        over = reductions.axes_of(np.asarray(source.value), formula.settings[0])
        lengths = [shape[axis] for axis in over]
        if not np.size(source.value) or not over:
            return self._spell(source, at, axes)
        flat = np.unravel_index(np.arange(prod(lengths)), lengths)
        counters = {axis: _counter(k, axes) for axis, k in zip(over, flat, strict=True)}
        kept = (i for axis, i in enumerate(at) if len(at) < len(shape) or axis not in over)
        inner = tuple(counters[axis] if axis in over else next(kept) for axis in range(len(shape)))
        if not (spelled := self._spell(source, inner, axes + 1)):
            return None
        name, term = formula.op.name, notation.bracket(spelled[1], PRODUCT)
        adds = formula.op in (reductions.total, reductions.mean)
        terms = self._hole(Repeat(term, prod(lengths), " + " if adds else ", "))
        numbers = Piece(terms, SUM) if adds else notation.function(name, [Piece(terms)])
        if formula.op is reductions.mean:
            numbers = Piece(f"({terms}) / {prod(lengths)}", PRODUCT)
        return notation.function(name, [spelled[0]]), numbers


def _look_up(index: Array, point: Position) -> int:
    mine = point[len(point) - index.ndim :]
    return int(index[tuple(i if n > 1 else 0 for i, n in zip(mine, index.shape, strict=True))])


def _counter(positions: Array, axes: int) -> Array:
    """An index that runs through these positions as a new sum's counter goes up."""
    return positions.reshape(-1, *[1] * axes)


def _stretched(formula: Formula, at: Indices) -> Indices:
    """The cell of an operand that broadcasting puts at this place."""
    shape = np.shape(formula.value)
    mine = at[len(at) - len(shape) :]
    return tuple(i if n > 1 else np.array(0) for i, n in zip(mine, shape, strict=True))


def _before_move(formula: Call, at: Indices) -> Indices:
    """Where a cell came from. To find out, move the positions themselves."""
    shape = np.shape(formula.args[0].value)
    moved = (formula.op.forward(along, *formula.settings) for along in np.indices(shape))
    return tuple(_trimmed(np.asarray(np.asarray(along)[at])) for along in moved)


def _trimmed(index: Array) -> Array:
    """The same index, cut to length 1 along each axis that makes no difference."""
    for axis in range(index.ndim):
        first = index.take([0], axis)
        if (index == first).all():
            index = first
    return index
