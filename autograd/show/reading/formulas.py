"""Numbers and formulas as text.

The formula of a derivative is not written down anywhere. It comes from running the op's own rule
on nodes and printing the graph that results, so it cannot disagree with the gradient.
"""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ... import hooks
from ...arrays.convert import Array
from ...arrays.ieee import as_ieee, quiet
from ...arrays.indexing import index, take
from ...arrays.kernels import kernel
from ...arrays.ops import ArrayOp, JoiningOp, OpaqueOp, matmul, transpose
from ...arrays.tensor import Tensor
from ...engine import Node, Op, Value
from ...scalar import ops, sums
from ...scalar.modes import Observer, muted, setting
from .items import Item, Numbers
from .models import is_linear

LOOSE, TEST, SUM, PRODUCT, SIGN, POWER, ATOM = range(7)  # how tightly a piece of a formula binds
OPERATORS = {
    ops.add: ("{} + {}", SUM),
    ops.sub: ("{} - {}", SUM),
    ops.mul: ("{} * {}", PRODUCT),
    ops.div: ("{} / {}", PRODUCT),
    matmul: ("{} @ {}", PRODUCT),
    ops.neg: ("-{}", SIGN),
    ops.power: ("{}**{}", POWER),
    ops.exponential: ("{}**{}", POWER),
    ops.greater: ("{} > {}", TEST),
    ops.greater_equal: ("{} >= {}", TEST),
    ops.less: ("{} < {}", TEST),
    ops.less_equal: ("{} <= {}", TEST),
    ops.equal: ("{} == {}", TEST),
    ops.not_equal: ("{} != {}", TEST),
}
MAX_PIECES = 60  # of a formula. A graph that shares nodes can be far longer when written out.

Symbolic: TypeAlias = Node | Numbers  # what a rule gives when it is run on nodes


class Text(NamedTuple):
    """A piece of a formula."""

    words: str
    binds: int = ATOM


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


def elided(parts: list[str], between: str) -> str:
    if len(parts) > 10:
        parts = [*parts[:4], f"({len(parts) - 7:,} more)", *parts[-3:]]
    return between.join(parts)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def equal(*forms: str) -> str:
    """a = b = c, with no form said twice."""
    return " = ".join(dict.fromkeys(filter(None, forms)))


def signed(numbers: Numbers, digits: int = 4) -> Text:
    words = number(numbers, digits)
    return Text(words, SIGN if words.startswith("-") else ATOM)


def named(item: Item) -> Text:
    """A name such as "x + w" needs brackets wherever it is used."""
    is_expression = re.search(r"[-+*/<>=@ ]", re.sub(r"\[.*?\]", "", item.name))
    return Text(item.name, LOOSE if is_expression else ATOM)


def derivative(top: Item, bottom: Item) -> str:
    return f"d{bracket(named(top))}/d{bracket(named(bottom))}"


def bracket(text: Text, least: int = ATOM) -> str:
    return text.words if text.binds >= least else f"({text.words})"


def compose(op: Op, args: list[Text], settings: tuple[Any, ...] = ()) -> Text:
    """An op applied to these, with no more brackets than it needs."""
    if op is ops.identity or (op is index and not settings[0]):
        return args[0]
    if op in (ops.power, ops.exponential) and args[1].words == "1":
        return args[0]
    if isinstance(op, sums.Sum):
        half = len(args) // 2 if op is sums.dot else 0
        pairs = zip(args[:half], args[half:], strict=False)
        products = [f"{bracket(left)}*{bracket(right)}" for left, right in pairs]
        return Text(" + ".join([*products, *map(bracket, args[2 * half :])]), SUM)
    if op in OPERATORS:
        return _operator(*OPERATORS[op], args)
    if isinstance(op, ArrayOp) and not isinstance(op, OpaqueOp):
        return _array_op(op, args, settings)
    name = "maximum" if op is ops.first_max else op.name
    return Text(f"{name}({', '.join(arg.words for arg in args)})")


def _operator(template: str, binds: int, args: list[Text]) -> Text:
    first = bracket(args[0], ATOM if binds in (POWER, SIGN) else max(binds, SUM))
    rest = [bracket(arg, ATOM if arg.binds == SIGN else binds + 1) for arg in args[1:]]
    return Text(template.format(first, *rest), binds)


def _array_op(op: ArrayOp, args: list[Text], settings: tuple[Any, ...]) -> Text:
    if is_linear(op):
        return _operator(op.prints, SUM, args)
    if op is transpose and list(settings[0]) == [1, 0]:
        return Text(f"{bracket(args[0])}.T")
    arrays = [arg.words for arg in args]
    if op.prints.startswith(("{}.", "{}[")):
        arrays[0] = bracket(args[0])
    if isinstance(op, JoiningOp):
        arrays = [", ".join(arrays)]
    # Fill in the settings first, to leave out those at their defaults without touching a name.
    shown = [_index(settings[0])] if op is index else list(map(str, settings))
    template = op.prints.format(*["{}"] * len(arrays), *shown)
    template = re.sub(r"(, )?(axis=None|keepdims=False|ddof=0)", "", template)
    return Text(template.replace("(, ", "(").format(*arrays))


def _index(at: tuple[object, ...]) -> str:
    def written(part: object) -> str:
        if isinstance(part, slice):
            ends = ["" if end is None else str(end) for end in (part.start, part.stop, part.step)]
            return ":".join(ends if ends[2] else ends[:2])
        if isinstance(part, np.ndarray):
            return str(part.tolist()) if part.size <= 6 else f"array{part.shape}"
        return "..." if part is ... else str(part)

    return ", ".join(map(written, at))


def _constant(numbers: Numbers, digits: int) -> Text:
    if np.size(numbers) > 4:
        return Text(f"array{np.shape(numbers)}")
    return signed(numbers, max(digits, 6))


def formula(item: Item, digits: int = 4) -> str:
    """How the item was computed, in names."""
    pairs = zip(item.operands, item.saved, strict=False)
    args = [named(operand) if operand else _constant(data, digits) for operand, data in pairs]
    return compose(item.made_by, args, item.saved[len(args) : -1]).words


def equation(item: Item, width: int = 200) -> str:
    """name = formula, with a long formula cut down to its op."""
    op, count = item.made_by, len(item.operands)
    text = formula(item) if count <= 40 else ""
    if not text or len(text) > width:
        if op is sums.dot:
            text = f"sum of {count // 2} products{' + bias' if count % 2 else ''}"
        elif count > 3:
            text = f"{op.name} of {count} values"
        elif isinstance(op, ArrayOp):
            text = f"{op.name}(...)"
    return f"{item.name} = {text}"


@quiet
def enough_digits(function: Callable[..., float], numbers: Sequence[float], digits: int) -> int:
    """So many digits that whoever works it out from what is printed gets what is printed."""
    exact = float(function(*as_ieee(numbers)))
    for more in range(digits, 17):
        again = float(function(*as_ieee(float(number(x, more)) for x in numbers)))
        if not math.isfinite(exact) or abs(again - exact) <= 10 ** (1 - digits) * abs(exact):
            break
    return more


def in_numbers(item: Item, digits: int) -> str:
    """How a single number was computed, in numbers."""
    args = tuple(map(float, item.saved[:-1]))
    more = enough_digits(kernel(item.made_by), args, digits)
    return compose(item.made_by, [signed(arg, more) for arg in args]).words


def local_formula(item: Item, i: int, digits: int) -> tuple[str, str]:
    """The local derivative of a single number for operand i, in names and in numbers."""
    op, saved = item.made_by, tuple(map(float, item.saved))
    holders = [*item.operands, item]  # of each saved number
    if isinstance(op, sums.Sum):
        # Its rule only picks among its inputs, or gives 1.0. Given their positions, it picks one.
        (picked,) = sums.slopes(op, tuple(range(len(saved))), [i])
        holder = holders[picked] if isinstance(picked, int) else None
        in_digits = number(sums.slopes(op, saved, [i])[0], digits)
        return holder.name if holder else in_digits, in_digits
    symbols = [Value(x) if holder else x for holder, x in zip(holders, saved, strict=True)]
    local = _run(lambda: op.rules[i](*as_ieee(symbols)))
    more = enough_digits(op.rules[i], saved, digits)
    names: dict[Node, Text] = {}
    numbers: dict[Node, Text] = {}
    for symbol, holder in zip(symbols, holders, strict=True):
        if holder and isinstance(symbol, Node):
            names[symbol], numbers[symbol] = named(holder), signed(symbol.peek(), more)
    more = max(more, 6)
    return _written(local, names, more) or f"slope of {op.name}", _written(local, numbers, more)


def cellwise_formula(item: Item, i: int) -> str:
    """The local derivative of an elementwise op on Tensors, in names."""
    op, (saved, names) = item.made_by, _symbols(item)
    return _written(_run(lambda: op.rules[i](*saved)), names) or f"slope of {op.name}"


def array_formula(item: Item, i: int) -> str:
    """What operand i of an array op receives, in names."""
    op = item.op
    assert isinstance(op, ArrayOp)
    if op is index and not item.saved[1]:
        return "upstream"
    if op in (index, take):
        return "upstream, added back into the cells that were picked"
    saved, names = _symbols(item)
    upstream: Any = Tensor.around(np.ones(item.shape))  # a rule takes a Tensor for an array
    names[upstream] = Text("upstream")
    piece = _run(lambda: op.vjps(upstream, saved, [i])[0])
    text = _written(piece, names)
    return text if 0 < len(text) < 120 else f"upstream times the slopes of {op.name}"


def _symbols(item: Item) -> tuple[tuple[Any, ...], dict[Node, Text]]:
    """What a Tensor's op saved, with a node in place of each array, and those nodes' names."""
    saved, names = list(as_ieee(item.saved)), {}
    for i, holder in [*enumerate(item.operands), (-1, item)]:
        if holder or np.ndim(saved[i]):
            saved[i] = Tensor.around(np.asarray(saved[i]))
            names[saved[i]] = named(holder) if holder else _constant(item.saved[i], 6)
    return tuple(saved), names


@quiet
def _run(rule: Callable[[], Symbolic]) -> Symbolic | None:
    """The graph that a rule makes, or None if it needs plain numbers.

    A user's rule may use `if`, `math` or any of NumPy. Nothing but trying tells.
    """
    with setting(hooks.observer, Observer()), setting(muted, True):
        try:
            return rule()
        except Exception:
            return None


def _written(root: Symbolic | None, known: dict[Node, Text], digits: int = 6) -> str:
    """A rule's graph as a formula, down to the known nodes; "" if there is none that is short."""
    pieces = 0

    def text(part: Symbolic) -> Text:
        nonlocal pieces
        pieces += 1
        if pieces > MAX_PIECES:
            return Text("...")
        if not isinstance(part, Node):
            return _constant(part, digits)
        if part in known:
            return known[part]
        if part.op is None:
            return _constant(part.peek(), digits)
        if part.op is ops.where and not part.shape:  # just the branch that applies here
            return text(part.operands[1] if part.saved[0] else part.operands[2])
        settings = part.saved[len(part.operands) : -1]
        return compose(part.op, list(map(text, part.operands)), settings)

    if root is None:
        return ""
    whole = bracket(text(root), SUM)
    return whole if pieces <= MAX_PIECES else ""
