"""A formula is a tree of symbols, numbers and ops. Each part knows its own value.

The formula of a derivative is not written down anywhere. It comes from running the op's own rule
on nodes and reading the graph that results, so it cannot disagree with the gradient.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ... import hooks
from ...arrays.ieee import as_ieee, quiet
from ...arrays.indexing import index
from ...arrays.kernels import kernel
from ...arrays.ops import broadcast, reshape
from ...arrays.tensor import Tensor
from ...engine import Node, Op, Value
from ...scalar import ops
from ...scalar.modes import Observer, muted, setting
from .numerals import Numbers, as_printed

MAX_PIECES = 60  # of a formula. A graph that shares nodes can be far longer when written out.

times = Op("times", operator.mul)  # a product of plain numbers, written 2 x 3


@dataclass(frozen=True, eq=False)
class Number:
    value: Numbers
    digits: int = 6


@dataclass(frozen=True, eq=False)
class Symbol:
    """A name; or, given `top`, the derivative d(top)/d(name). Words may go around it."""

    value: Numbers
    name: str
    top: str = ""
    note: str = ""  # after it
    before: str = ""


@dataclass(frozen=True, eq=False)
class Call:
    value: Numbers
    op: Op
    args: tuple[Formula, ...]
    settings: tuple[Any, ...] = ()

    def __deepcopy__(self, memo: object) -> Call:
        return self  # it never changes, and a copy of an op would be another op


type Formula = Number | Symbol | Call


@quiet
def call(op: Op, *args: Formula, settings: tuple[Any, ...] = ()) -> Call:
    values = as_ieee(arg.value for arg in args)
    return Call(np.asarray(kernel(op)(*values, *settings), float)[()], op, args, settings)


def pieces(formula: Formula) -> Iterator[Formula]:
    """The formula and all of its parts."""
    yield formula
    for arg in formula.args if isinstance(formula, Call) else ():
        yield from pieces(arg)


def is_short(formula: Formula) -> bool:
    return all(count < MAX_PIECES for count, _ in enumerate(pieces(formula)))


def rewritten(formula: Formula, change: Callable[[Formula], Formula]) -> Formula:
    """The formula with `change` applied to each part, innermost first. Values are not redone."""
    if isinstance(formula, Call):
        formula = replace(formula, args=tuple(rewritten(arg, change) for arg in formula.args))
    return change(formula)


def evaluate(formula: Formula, read: Callable[[Number | Symbol], Numbers]) -> Numbers:
    """The formula's value, if `read` gives that of each number and symbol."""
    if not isinstance(formula, Call):
        return read(formula)
    args = (Number(evaluate(arg, read)) for arg in formula.args)
    return call(formula.op, *args, settings=formula.settings).value


def in_numbers(formula: Formula, digits: int) -> Formula:
    """A formula of single numbers, with each name replaced by its number.

    They get so many digits that whoever works it out from what is printed gets what is printed.
    """
    exact = float(formula.value)
    for more in range(digits, 17):
        again = from_printed(formula, more)
        if not np.isfinite(exact) or abs(again - exact) <= 10 ** (1 - digits) * abs(exact):
            break
    return _with_digits(formula, more)


def from_printed(formula: Formula, digits: int) -> Numbers:
    """The value that a reader gets, from the numbers as they are printed."""

    def read(part: Number | Symbol) -> Numbers:
        return as_printed(part.value, digits if isinstance(part, Symbol) else max(digits, 6))

    return evaluate(formula, read)


def _with_digits(formula: Formula, digits: int) -> Formula:
    def change(part: Formula) -> Formula:
        if isinstance(part, Call):
            return Number(part.value, digits) if part.op is index else part
        return Number(part.value, digits if isinstance(part, Symbol) else max(digits, part.digits))

    return rewritten(formula, change)


@quiet
def traced(
    function: Callable[..., Any], *args: object, as_values: bool = False, keep_numbers: bool = False
) -> Formula | None:
    """What a function does with these formulas and settings; None if it is long, or cannot say.

    A user's rule may use `if`, `math` or any of NumPy. Nothing but trying tells. Arithmetic
    on plain numbers is done at once, as in x**(2 - 1), unless `keep_numbers`.
    """
    known: dict[Node, Formula] = {}

    def stand_in(arg: object) -> object:
        if not isinstance(arg, (Number, Symbol, Call)):
            return arg
        if isinstance(arg, Number) and not np.ndim(arg.value) and not keep_numbers:
            return np.float64(arg.value)
        node = Value(arg.value) if as_values else Tensor.around(np.asarray(arg.value, float))
        known[node] = arg
        return node

    def read(part: Node | Numbers) -> Formula:
        if not isinstance(part, Node):
            return Number(np.asarray(part, float)[()])
        if part not in known:
            known[part] = read(part.peek()) if part.op is None else read_op(part, part.op)
        return known[part]

    def read_op(node: Node, op: Op) -> Formula:
        if op is ops.where and not node.shape:  # just the branch that applies here
            return read(node.operands[1] if node.saved[0] else node.operands[2])
        settings = node.saved[len(node.operands) : -1]
        return _simplified(Call(node.peek(), op, tuple(map(read, node.operands)), settings))

    with setting(hooks.observer, Observer()), setting(muted, True):
        try:
            formula = read(function(*map(stand_in, args)))
        except Exception:
            return None
    return formula if is_short(formula) else None


def product(left: Formula, right: Formula) -> Formula:
    return _simplified(call(ops.mul, left, right))


def _simplified(formula: Call) -> Formula:
    """The same, without what a person would not write: 1 * x, x**1, or a needless broadcast."""
    op, args = formula.op, formula.args
    if op is ops.identity or (op in (ops.power, ops.exponential, ops.div) and _is(args[1], 1)):
        return args[0]
    if op in (reshape, broadcast) and np.shape(args[0].value) == np.shape(formula.value):
        return args[0]
    if op is not ops.mul:
        return formula
    for one, other in (args, args[::-1]):
        if _is(one, 1):
            return other
        if _is(one, -1):
            return call(ops.neg, other)
        if not isinstance(one, Call):
            continue
        if one.op is ops.div and _is(one.args[0], 1):
            return call(ops.div, other, one.args[1])
        if one.op is broadcast and np.shape(other.value) == np.shape(formula.value):
            return product(one.args[0], other)
    return formula


def _is(formula: Formula, number: float) -> bool:
    return isinstance(formula, Number) and np.array_equal(formula.value, number)
