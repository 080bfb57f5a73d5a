"""Numbers and formulas as text.

The formula of a derivative is not written down anywhere. It comes from running the op's own rule
on nodes and printing the graph that results, so it cannot disagree with the gradient.
"""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import hooks
from ..arrays import ArrayOp, indexing
from ..arrays import ops as array_ops
from ..arrays.ieee import as_ieee
from ..arrays.kernels import kernel
from ..arrays.tensor import Tensor
from ..engine import Node, Value
from ..scalar import ops, sums
from ..scalar.modes import Observer, muted, setting
from .flow import quiet
from .neurons import is_linear
from .snapshot import Item

# How tightly each op binds. Anything else is a call, and needs no brackets.
ATOM, POWER, SIGN, PRODUCT, SUM, TEST = range(6, 0, -1)
BINDS = {
    **dict.fromkeys([ops.power, ops.exponential], POWER),
    **dict.fromkeys([ops.mul, ops.div, array_ops.matmul], PRODUCT),
    **dict.fromkeys([ops.add, ops.sub, sums.dot, sums.total], SUM),
    **dict.fromkeys(ops.COMPARISONS, TEST),
    ops.neg: SIGN,
}
PRINTS = {
    ops.add: "{} + {}", ops.sub: "{} - {}", ops.mul: "{} * {}", ops.div: "{} / {}", ops.neg: "-{}",
    ops.power: "{}**{}", ops.exponential: "{}**{}", ops.first_max: "maximum({}, {})",
    ops.greater: "{} > {}", ops.greater_equal: "{} >= {}", ops.equal: "{} == {}",
    ops.less: "{} < {}", ops.less_equal: "{} <= {}", ops.not_equal: "{} != {}",
}  # fmt: skip
Text = tuple[str, int]  # and how tightly it binds


def number(x: Any, digits: int = 4) -> str:
    """Four significant figures. Trailing zeros show that a number was rounded."""
    if x is None:
        return "?"
    if np.ndim(x):
        return summary(x, digits)
    x = float(x) + 0.0
    short = f"{x:.{digits}g}"
    if not math.isfinite(x) or (math.isclose(float(short), x, rel_tol=1e-13) and "e+" not in short):
        return short
    if 10**digits / 10 <= abs(x) < 10 ** (digits + 2):
        return f"{x:.0f}"
    return short if float(short) == x else f"{x:#.{digits}g}"


def summary(x: np.ndarray, digits: int = 4) -> str:
    if x.size <= 4:
        return "[" + ", ".join(number(row, digits) for row in x) + "]"
    return f"shape {x.shape}, {extent(x, digits)}"


def extent(x: Any, digits: int = 4) -> str:
    if not np.size(x):
        return "?"
    low, high = number(np.min(x), digits), number(np.max(x), digits)
    return f"{low} to {high}" if low != high else "with nan" if low == "nan" else f"all {low}"


def elided(parts: list[str], between: str) -> str:
    if len(parts) > 10:
        parts = [*parts[:4], f"({len(parts) - 7:,} more)", *parts[-3:]]
    return between.join(parts)


def equal(*forms: str) -> str:
    """a = b = c, with no form said twice."""
    return " = ".join(dict.fromkeys(filter(None, forms)))


def signed(x: Any, digits: int = 4) -> Text:
    text = number(x, digits)
    return text, SIGN if text[0] == "-" else ATOM


def named(item: Item) -> Text:
    """A name such as "x + w" needs brackets wherever it is used."""
    return item.name, 0 if re.search(r"[-+*/<>=@ ]", re.sub(r"\[.*?\]", "", item.name)) else ATOM


def derivative(top: Item, bottom: Item) -> str:
    return f"d{bracket(named(top))}/d{bracket(named(bottom))}"


def bracket(text: Text, least: int = ATOM) -> str:
    return text[0] if text[1] >= least else f"({text[0]})"


def compose(op: Any, args: list[Text], params: tuple = ()) -> Text:
    """An op applied to these, with no more brackets than it needs."""
    binds = SUM if is_linear(op) else BINDS.get(op, ATOM)
    if op in (sums.dot, sums.total):
        n = len(args) // 2 if op is sums.dot else 0
        terms = [f"{bracket(a)}*{bracket(b)}" for a, b in zip(args[:n], args[n:], strict=False)]
        return " + ".join(terms + [bracket(x) for x in args[2 * n :]]), binds
    if (
        op is ops.identity
        or (op is indexing.index and not params[0])
        or (binds == POWER and args[1][0] == "1")
    ):
        return args[0]
    if op is array_ops.transpose and list(params[0]) == [1, 0]:
        return f"{bracket(args[0])}.T", ATOM
    if not isinstance(op, ArrayOp) and op not in PRINTS:
        return f"{op.name}({', '.join(x[0] for x in args)})", ATOM
    template = op.prints if isinstance(op, ArrayOp) else PRINTS[op]
    if binds == ATOM:
        method = template.startswith(("{}.", "{}["))
        texts = [bracket(x) if method and i == 0 else x[0] for i, x in enumerate(args)]
    else:
        first = bracket(args[0], ATOM if binds in (POWER, SIGN) else max(binds, SUM))
        texts = [first, *(bracket(x, ATOM if x[1] == SIGN else binds + 1) for x in args[1:])]
    texts = (
        [", ".join(texts)] if isinstance(op, (array_ops.JoiningOp, array_ops.OpaqueOp)) else texts
    )
    settings = [_index(params[0])] if op is indexing.index else [str(x) for x in params]
    if isinstance(op, ArrayOp):  # fill in the settings alone, and leave out those at their defaults
        template = template.format(*["{}"] * len(texts), *settings)
        template = re.sub(r"(, )?(axis=None|keepdims=False|ddof=0)", "", template)
        binds = PRODUCT if " / " in template else binds
    return template.replace("(, ", "(").format(*texts), binds


def _index(at: tuple) -> str:
    def part(x: Any) -> str:
        if isinstance(x, slice):
            ends = ["" if end is None else str(end) for end in (x.start, x.stop, x.step)]
            return ":".join(ends if ends[2] else ends[:2])
        if isinstance(x, np.ndarray):
            return str(x.tolist()) if x.size <= 6 else f"array{x.shape}"
        return "..." if x is ... else str(x)

    return ", ".join(map(part, at))


def _constant(x: Any, digits: int) -> Text:
    return (f"array{x.shape}", ATOM) if np.size(x) > 4 else signed(x, max(digits, 6))


def formula(item: Item, digits: int = 4) -> str:
    """How the item was computed, in names."""
    pairs = zip(item.operands, item.saved, strict=False)
    args = [named(x) if x else _constant(data, digits) for x, data in pairs]
    return compose(item.op, args, item.saved[len(args) : -1])[0]


def equation(item: Item, width: int = 200) -> str:
    """name = formula, with a long formula cut down to its op."""
    n = len(item.operands)
    text = formula(item) if n <= 40 else ""
    if not text or len(text) > width:
        if item.op is sums.dot:
            text = f"sum of {n // 2} products" + " + bias" * (n % 2)
        elif n > 3 or isinstance(item.op, ArrayOp):
            text = f"{item.op.name} of {n} values" if n > 3 else f"{item.op.name}(...)"
    return f"{item.name} = {text}"


@quiet
def enough_digits(function: Callable, numbers: Any, digits: int) -> int:
    """So many digits that whoever works it out from what is printed gets what is printed."""
    exact = function(*as_ieee(numbers))
    for more in range(digits, 17):
        again = function(*as_ieee(float(number(x, more)) for x in numbers))
        if not math.isfinite(exact) or abs(1.0 * again - exact) <= 10 ** (1 - digits) * abs(exact):
            break
    return more


def in_numbers(item: Item, digits: int) -> str:
    """How a single number was computed, in numbers."""
    args = tuple(map(float, item.saved[:-1]))
    more = enough_digits(kernel(item.op), args, digits)
    return compose(item.op, [signed(x, more) for x in args])[0]


def local_formula(item: Item, i: int, digits: int) -> tuple[str, str]:
    """The local derivative of a single number for operand i, in names and in numbers."""
    saved, items = tuple(map(float, item.saved)), [*item.operands, item]
    if isinstance(item.op, sums.Sum):  # its rule only picks among its inputs, or gives 1
        k = item.op.slope(i, tuple(range(len(saved))))
        in_digits = number(saved[k] if type(k) is int else k, digits)
        return items[k].name if type(k) is int and items[k] else in_digits, in_digits
    symbols: list = [Value(x) if who else x for who, x in zip(items, saved, strict=True)]
    local = _run(item.op.rules[i], *as_ieee(symbols))
    more = enough_digits(item.op.rules[i], saved, digits)
    nodes = [(x, who) for x, who in zip(symbols, items, strict=True) if who]
    names = _print(local, {x: named(who) for x, who in nodes}, max(more, 6))
    numbers = _print(local, {x: signed(x.peek(), more) for x, _ in nodes}, max(more, 6))
    return names or f"slope of {item.op.name}", numbers or ""


def cellwise_formula(item: Item, i: int) -> str:
    """The local derivative of an elementwise op on Tensors, in names."""
    saved, names = _symbols(item)
    return _print(_run(item.op.rules[i], *saved), names, 6) or f"slope of {item.op.name}"


def _symbols(item: Item) -> tuple[tuple, dict]:
    """What a Tensor's op saved, with a node in place of each array, and those nodes' names."""
    saved, names = list(as_ieee(item.saved)), {}
    for k, who in [*enumerate(item.operands), (-1, item)]:
        if who or np.ndim(saved[k]):
            saved[k] = Tensor.around(np.asarray(saved[k]))
            names[saved[k]] = named(who) if who else _constant(item.saved[k], 6)
    return tuple(saved), names


def array_formula(item: Item, i: int, upstream: str) -> str:
    """What operand i of an array op receives, in names."""
    saved, names = _symbols(item)
    g = Tensor.around(np.ones(item.shape))
    if item.op is indexing.index and not item.saved[1]:
        return upstream
    if item.op in (indexing.index, indexing.take):
        return f"{upstream}, added back into the cells that were picked"
    text = _print(_run(lambda: item.op.vjps(g, saved, [i])[0]), names | {g: (upstream, ATOM)}, 6)
    return text if text and len(text) < 120 else f"{upstream} times the slopes of {item.op.name}"


@quiet
def _run(rule: Callable, *args: Any) -> Any:
    """The graph that a rule makes, or None if it was written with `if` or `math`."""
    with setting(hooks.observer, Observer()), setting(muted, True):
        try:
            return rule(*args)
        except TypeError:
            return None


def _print(root: Any, known: dict, digits: int) -> str | None:
    budget = iter(range(60))  # a graph that shares nodes can be far longer as a formula

    def text(x: Any) -> Text:
        next(budget)
        if not isinstance(x, Node) or (x not in known and x.op is None):
            data = x.peek() if isinstance(x, Node) else x
            return _constant(data, digits) if np.ndim(data) else signed(data, digits)
        if x in known:
            return known[x]
        args = x.operands
        if x.op is ops.where and not x.shape:
            return text(args[1] if x.saved[0] else args[2])  # just the piece that applies here
        return compose(x.op, [text(arg) for arg in args], x.saved[len(args) : -1])

    try:
        return None if root is None else bracket(text(root), SUM)
    except StopIteration:
        return None
