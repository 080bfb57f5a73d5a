"""A kernel is one nest of loops, with every size and stride a constant. This writes its code.

There is only one kind. For each tile of its result it may first *fold* an axis away, as a sum, a
maximum or a matrix product does. Then it takes some elementwise steps, and stores what is wanted.
It runs once for each row of a table, which says where in the buffer its operands start.
"""

import math
from contextlib import ExitStack
from functools import reduce
from typing import Any, NamedTuple

from ..engine import Op
from ..scalar import ops
from .code import DOUBLE, INT, POSITION, Code, ir
from .formulas import FORMULAS
from .lanes import Lanes, multiply_add

ROWS, COLUMNS, DEPTH = -3, -2, -1  # the last three axes. A vector lies along the columns
NEUTRAL = {ops.add: 0.0, ops.maximum: -math.inf, ops.minimum: math.inf}


class Formula(NamedTuple):
    """What a kernel computes. Its values are numbered: the reads, the fold if any, the steps."""

    reads: int
    steps: tuple[tuple[Op, tuple[int, ...]], ...]
    stores: tuple[int, ...]
    checks: tuple[int, ...] = ()  # the kernel fails unless these are finite
    fold: Op | None = None  # joins the products of the factors, all along the depth


class Lookup(NamedTuple):
    """These operands move on by a number of rows, which a last operand holds."""

    operands: tuple[int, ...]
    stride: int
    rows: int


class Kernel(NamedTuple):
    formula: Formula
    sizes: tuple[int, ...]
    strides: tuple[tuple[int, ...], ...]  # for each operand: the reads, the stores, the factors
    tile: tuple[int, int, int]  # how many rows, columns and cells of the depth are done at once
    lookup: Lookup | None = None


class Cursor(NamedTuple):
    """Where the loops have got to in one operand."""

    code: Code
    pointer: Any
    strides: tuple[int, ...]

    def moved(self, axis: int, i: Any) -> Cursor:
        code, stride = self.code, self.strides[axis]
        if not stride:
            return self
        cells = i * stride if isinstance(i, int) else code.mul(i, INT(stride), flags=["nsw"])
        return Cursor(code, code.at(self.pointer, cells), self.strides)

    def load(self, axis: int, width: int) -> Lanes:
        return Lanes.load(self.code, self.pointer, width, self.strides[axis])


def write(kernel: Kernel, code: Code) -> None:
    formula, (rows, width, _) = kernel.formula, kernel.tile
    folded = Cursor(code, code.scratch(rows * width), (width, 1, 0))
    with ExitStack() as loops:
        cursors = _operands(kernel, code, loops.enter_context(code.loop(code.function.args[2])))
        for axis, size in enumerate(kernel.sizes[:DEPTH], start=-len(kernel.sizes)):
            step = kernel.tile[axis] if axis >= ROWS else 1
            if size > step:
                i = loops.enter_context(code.loop(INT(size), step))
                if size % step:  # the last tile overlaps the one before, and so needs no own code
                    i = code.call_named("llvm.smin.i64", INT, i, INT(size - step))
                cursors = [cursor.moved(axis, i) for cursor in cursors]
        n = formula.reads + len(formula.stores)
        reads, stores, factors = cursors[: formula.reads], cursors[formula.reads : n], cursors[n:]
        if formula.fold:
            for row, total in enumerate(_fold(kernel, formula.fold, factors)):
                total.store(folded.moved(ROWS, row).pointer, 1)
            reads.append(folded)
        if rows > 1:
            row = loops.enter_context(code.loop(INT(rows)))
            reads, stores = ([x.moved(ROWS, row) for x in group] for group in (reads, stores))
        _finish(formula, [cursor.load(COLUMNS, width) for cursor in reads], stores)
    code.ret(INT(0))


def _operands(kernel: Kernel, code: Code, row: Any) -> list[Cursor]:
    buffer, table, _ = code.function.args
    n = len(kernel.strides) + bool(kernel.lookup)
    table = code.at(table, row, ir.ArrayType(POSITION, n))
    starts = [code.load(code.at(table, i, POSITION), typ=POSITION) for i in range(n)]
    pointers = [code.at(buffer, start) for start in starts]
    if lookup := kernel.lookup:
        number = code.load(pointers.pop(), typ=DOUBLE)
        for symbol, limit in (("<", 0), (">=", lookup.rows)):
            with code.when(number, symbol, DOUBLE(limit)):
                code.ret(INT(1))
        cells = code.mul(code.fptosi(number, INT), INT(lookup.stride))
        for i in lookup.operands:
            pointers[i] = code.at(pointers[i], cells)
    return [Cursor(code, *pair) for pair in zip(pointers, kernel.strides, strict=True)]


def _fold(kernel: Kernel, op: Op, factors: list[Cursor]) -> list[Lanes]:
    """A total for each row of the tile. They stay in registers all along the depth."""
    (rows, columns, deep), depth, code = kernel.tile, kernel.sizes[DEPTH], factors[0].code

    def run(totals: list[Lanes], start: int, stop: int, step: int) -> list[Lanes]:
        axis, width, before = DEPTH if deep > 1 else COLUMNS, totals[0].width, code.block
        with code.loop(INT(stop), step, INT(start)) as k:
            carried = [Lanes(code, code.phi(total.value.type)) for total in totals]
            here = [factor.moved(DEPTH, k) for factor in factors]
            cells, new = [x.load(axis, width) for x in here], []
            for row, total in enumerate(carried):
                for i, factor in enumerate(here):
                    if row and factor.strides[ROWS]:  # otherwise all rows share one load
                        cells[i] = factor.moved(ROWS, row).load(axis, width)
                new.append((multiply_add if len(cells) == 2 else FORMULAS[op])(*cells, total))
                total.value.add_incoming(totals[row].value, before)
                total.value.add_incoming(new[-1].value, code.block)
        return new

    start = Lanes.full(code, columns * deep, NEUTRAL[op])
    totals = run([start] * rows, 0, whole := depth - depth % deep, deep)
    while (half := totals[0].width // 2) and deep > 1:  # the vectors lay along the depth
        totals = [FORMULAS[op](x.pick(range(half)), x.pick(range(half, 2 * half))) for x in totals]
    return run(totals, whole, depth, 1) if whole < depth else totals


def _finish(formula: Formula, values: list[Lanes], stores: list[Cursor]) -> None:
    for op, inputs in formula.steps:
        values.append(FORMULAS[op](*[values[i] for i in inputs]))
    for i, cursor in zip(formula.stores, stores, strict=True):
        values[i].store(cursor.pointer, cursor.strides[COLUMNS])
    if formula.checks:
        total = reduce(FORMULAS[ops.add], [values[i] for i in formula.checks])
        code, zero = total.code, total - total  # but nan for inf and nan
        bad = code.bitcast((zero != zero).value, ir.IntType(total.width))
        with code.when(bad, "!=", bad.type(0)):
            code.ret(INT(1))
