"""A vector of numbers in generated code. Arithmetic on it computes nothing: it writes instructions.

It answers to NumPy's functions, so an op's formula for arrays is also its native code.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .code import DOUBLE, INT, POSITION, Code, ir

_constant = cache(lambda kind, width, number: ir.VectorType(kind, width)([kind(number)] * width))


class Lanes(NDArrayOperatorsMixin):
    def __init__(self, code: Code, value: Any) -> None:
        self.code, self.value, self.width = code, value, value.type.count

    @classmethod
    def full(cls, code: Code, width: int, number: float) -> Lanes:
        return cls(code, _constant(DOUBLE, width, number))

    @classmethod
    def load(cls, code: Code, pointer: Any, width: int, stride: int) -> Lanes:
        if stride == 1 or width == 1:
            return cls(code, code.load(pointer, align=8, typ=ir.VectorType(DOUBLE, width)))
        if stride == 0:
            return cls.load(code, pointer, 1, 1).pick([0] * width)
        cells = [code.load(code.at(pointer, i * stride), typ=DOUBLE) for i in range(width)]
        return cls.of(code, cells)

    def store(self, pointer: Any, stride: int) -> None:
        if stride == 1 or self.width == 1:
            self.code.store(self.numbers(), pointer, align=8)
            return
        for i, cell in enumerate(self.cells()):
            self.code.store(cell, self.code.at(pointer, i * stride))

    @classmethod
    def of(cls, code: Code, cells: list[Any]) -> Lanes:
        value = _constant(DOUBLE, len(cells), 0.0)
        for i, cell in enumerate(cells):
            value = code.insert_element(value, cell, INT(i))
        return cls(code, value)

    def cells(self) -> list[Any]:
        numbers = self.numbers()
        return [self.code.extract_element(numbers, INT(i)) for i in range(self.width)]

    def pick(self, lanes: Iterable[int]) -> Lanes:
        chosen = list(map(POSITION, lanes))
        order = ir.VectorType(POSITION, len(chosen))(chosen)
        return Lanes(self.code, self.code.shuffle_vector(self.value, self.value, order))

    def like(self, x: Lanes | float) -> Lanes:
        return x if isinstance(x, Lanes) else Lanes.full(self.code, self.width, x)

    def numbers(self) -> Any:
        """The vector as floats. A comparison leaves single bits, which count as 1 and 0."""
        return self.value if self.value.type.element == DOUBLE else self.choose(1.0, 0.0).value

    def choose(self, a: Lanes | float, b: Lanes | float) -> Lanes:
        """`np.where(self, a, b)`."""
        bits = (self != 0).value if self.value.type.element == DOUBLE else self.value
        a, b = self.like(a), self.like(b)
        return Lanes(self.code, self.code.select(bits, a.numbers(), b.numbers()))

    def on_bits(self, instruction: str, number: int) -> Lanes:
        """Integer arithmetic on the 64 bits of each float."""
        other = _constant(INT, self.width, number)
        bits = getattr(self.code, instruction)(self.code.bitcast(self.value, other.type), other)
        return Lanes(self.code, self.code.bitcast(bits, self.value.type))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any) -> Lanes:
        return UFUNCS[ufunc](*map(self.like, inputs))


def instruction(name: str, *inputs: Lanes) -> Lanes:
    code = inputs[0].code
    return Lanes(code, getattr(code, name)(*[x.numbers() for x in inputs]))


def compare(symbol: str, a: Lanes, b: Lanes) -> Lanes:
    test = a.code.fcmp_unordered if symbol == "!=" else a.code.fcmp_ordered  # nan is only unequal
    return Lanes(a.code, test(symbol, a.numbers(), b.numbers()))


def intrinsic(name: str, x: Lanes, *others: Lanes | float) -> Lanes:
    values = [x.like(each).numbers() for each in (x, *others)]
    return Lanes(x.code, x.code.call_named(f"llvm.{name}.v{x.width}f64", values[0].type, *values))


def from_c(name: str, *inputs: Lanes) -> Lanes:
    """A function from C's library, called for one lane after another."""
    code, lanes = inputs[0].code, zip(*[x.cells() for x in inputs], strict=True)
    return Lanes.of(code, [code.call_named(name, DOUBLE, *cells) for cells in lanes])


multiply_add = partial(intrinsic, "fmuladd")  # a * b + c; rounded only once, if the processor can

# fmt: off
UFUNCS: dict[np.ufunc, Callable[..., Lanes]] = {
    np.add: partial(instruction, "fadd"), np.subtract: partial(instruction, "fsub"),
    np.multiply: partial(instruction, "fmul"), np.divide: partial(instruction, "fdiv"),
    np.negative: partial(instruction, "fneg"), np.abs: partial(intrinsic, "fabs"),
    np.sqrt: partial(intrinsic, "sqrt"), np.floor: partial(intrinsic, "floor"),
    np.less: partial(compare, "<"), np.less_equal: partial(compare, "<="),
    np.greater: partial(compare, ">"), np.greater_equal: partial(compare, ">="),
    np.equal: partial(compare, "=="), np.not_equal: partial(compare, "!="),
    np.sin: partial(from_c, "sin"), np.cos: partial(from_c, "cos"), np.tan: partial(from_c, "tan"),
    np.arctan: partial(from_c, "atan"), np.power: partial(from_c, "pow"),
    np.maximum: lambda a, b: (a != a).choose(a, (a > b).choose(a, b)),
    np.minimum: lambda a, b: (a != a).choose(a, (a < b).choose(a, b)),
    np.sign: lambda x: (x > 0).choose(1.0, (x < 0).choose(-1.0, abs(x))),
}
# fmt: on
