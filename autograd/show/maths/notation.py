"""Print a formula: as the Python that would compute it, or as LaTeX."""

import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np

from ...arrays import reductions
from ...arrays.indexing import index
from ...arrays.ops import ArrayOp, OpaqueOp, matmul, transpose
from ...engine import Op
from ...scalar import ops, sums
from ..letters import HIGH, LOW, printable, to_ascii
from .formulas import Call, Formula, Number, Symbol, times
from .numerals import number

LOOSE, TEST, SUM, PRODUCT, SIGN, POWER, ATOM = range(7)  # how tightly a piece of a formula binds
OPERATORS = {  # in text, in LaTeX, and how tightly
    ops.add: (" + ", " + ", SUM),
    ops.sub: (" - ", " - ", SUM),
    ops.mul: (" * ", r" \cdot ", PRODUCT),
    times: (" x ", r" \times ", PRODUCT),
    ops.div: (" / ", " / ", PRODUCT),
    matmul: (" @ ", r" \, ", PRODUCT),
    ops.power: ("**", "^", POWER),
    ops.exponential: ("**", "^", POWER),
    ops.greater: (" > ", " > ", TEST),
    ops.greater_equal: (" >= ", r" \geq ", TEST),
    ops.less: (" < ", " < ", TEST),
    ops.less_equal: (" <= ", r" \leq ", TEST),
    ops.equal: (" == ", " = ", TEST),
    ops.not_equal: (" != ", r" \neq ", TEST),
}
GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
SPELLED = {
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}",
    "\n": " ",
}  # fmt: skip


class Piece(NamedTuple):
    words: str
    binds: int = ATOM


class Text:
    """dL/dO.T @ H"""

    dot, inner = "*", " . "  # within a sum of products; between a row and a column

    def __call__(self, formula: Formula) -> str:
        piece = self.piece(formula)
        return self.bracket(piece) if piece.binds == TEST else piece.words  # it may meet an =

    def piece(self, formula: Formula) -> Piece:
        if isinstance(formula, Symbol):
            return self.symbol(formula)
        if isinstance(formula, Number):
            if np.size(formula.value) > 4:
                return Piece(self.words(f"array{np.shape(formula.value)}"))
            digits = number(formula.value, formula.digits)
            return Piece(self.numeral(digits), SIGN if digits[0] == "-" else ATOM)
        return self.call(formula, [self.piece(arg) for arg in formula.args])

    def words(self, text: str) -> str:
        return text

    def numeral(self, digits: str) -> str:
        return digits

    def name(self, name: str) -> Piece:
        """A name such as "x + w" needs brackets wherever it is used."""
        is_expression = re.search(r"[-+*/<>=@ ]", re.sub(r"\[.*?\]|\(.*?\)", "", name))
        return Piece(self.words(name), LOOSE if is_expression else ATOM)

    def symbol(self, symbol: Symbol) -> Piece:
        piece = self.name(symbol.name)
        if symbol.top:
            piece = self.derivative(self.bracket(self.name(symbol.top)), self.bracket(piece))
        if symbol.before:
            piece = Piece(self.words(f"{symbol.before} ") + piece.words, LOOSE)
        return Piece(piece.words + self.words(f" {symbol.note}"), PRODUCT) if symbol.note else piece

    def derivative(self, top: str, bottom: str) -> Piece:
        return Piece(f"d{top}/d{bottom}")

    def bracket(self, piece: Piece, least: int = ATOM) -> str:
        return piece.words if piece.binds >= least else f"({piece.words})"

    def sign(self, formula: Call) -> str:
        return OPERATORS[formula.op][0]

    def call(self, formula: Call, args: list[Piece]) -> Piece:
        op = formula.op
        if op is ops.identity or (op is index and not formula.settings[0]):
            return args[0]
        if op is ops.neg:
            return Piece("-" + self.bracket(args[0]), SIGN)
        if isinstance(op, sums.Sum):
            half = len(args) // 2 if op is sums.dot else 0
            terms = [
                self.bracket(arg, ATOM if half or arg.binds == SIGN else PRODUCT) for arg in args
            ]
            products = [terms[i] + self.dot + terms[half + i] for i in range(half)]
            return Piece(" + ".join(products + terms[2 * half :]), SUM)
        if op in OPERATORS:
            binds = OPERATORS[op][2]
            left = self.bracket(args[0], ATOM if binds == POWER else max(binds, SUM))
            right = self.bracket(args[1], ATOM if args[1].binds == SIGN else binds + 1)
            return Piece(left + self.sign(formula) + right, binds)
        if isinstance(op, ArrayOp) and not isinstance(op, OpaqueOp):
            return self.array_op(formula, op, args)
        return self.function(op_name(op), args)

    def function(self, name: str, args: list[Piece]) -> Piece:
        return Piece(f"{self.words(printable(name))}({', '.join(arg.words for arg in args)})")

    def array_op(self, formula: Call, op: ArrayOp, args: list[Piece]) -> Piece:
        if is_flip(formula):
            return Piece(f"{self.bracket(args[0])}.T")
        arrays = [arg.words for arg in args]
        if op.prints.startswith(("{}.", "{}[")):
            arrays[0] = self.bracket(args[0])
        # Fill in the settings first, to leave out those at their defaults without touching a name.
        settings = formula.settings
        shown = [_index(settings[0])] if op is index else list(map(str, settings))
        template = op.written(len(arrays), shown)
        template = re.sub(r"(, )?(axis=None|keepdims=False|ddof=0)", "", template)
        template = re.sub(r"axis=\((\d+),\)", r"axis=\1", template).replace("(, ", "(")
        between = map(self.words, template.split("{}"))
        return Piece("".join(a + b for a, b in zip(between, [*arrays, ""], strict=True)))


class Latex(Text):
    r"""\left(\frac{\partial L}{\partial O}\right)^{\top} \, H, for use in maths mode."""

    dot = inner = r" \cdot "

    def words(self, text: str) -> str:
        return rf"\text{{{latex_words(text)}}}" if text else ""

    def numeral(self, digits: str) -> str:
        digits = re.sub(r"e\+?(-?)0*(\d+)", r"{\\times}10^{\1\2}", digits)
        digits = digits.replace("inf", r"\infty").replace("nan", self.words("nan"))
        return f"{{{digits}}}" if digits[0] == "-" else digits  # so that it is no subtraction

    def name(self, name: str) -> Piece:
        """One letter is set as maths: w¹₂₁ with its indices, and x1 as x₁. The rest is text."""
        parts = re.fullmatch(rf"([A-Za-z])([{HIGH}]*)([{LOW},]*|_?[0-9]+)", name)
        if not parts:
            return super().name(name)
        letter, high, low = map(to_ascii, parts.groups())
        letter += f"_{{{low.strip('_')}}}" if low else ""
        return Piece(f"{{{letter}^{{({high})}}}}" if high else letter)

    def derivative(self, top: str, bottom: str) -> Piece:
        return Piece(rf"\frac{{\partial {top}}}{{\partial {bottom}}}", POWER)

    def bracket(self, piece: Piece, least: int = ATOM) -> str:
        if piece.binds < least and r"\frac" in piece.words:
            return rf"\left({piece.words}\right)"
        return super().bracket(piece, least)

    def sign(self, formula: Call) -> str:
        cell_by_cell = all(np.ndim(arg.value) for arg in formula.args)
        return r" \odot " if formula.op is ops.mul and cell_by_cell else OPERATORS[formula.op][1]

    def call(self, formula: Call, args: list[Piece]) -> Piece:
        op, words = formula.op, [arg.words for arg in args]
        if op in (ops.power, ops.exponential):
            return Piece(f"{{{self.bracket(args[0])}}}^{{{words[1]}}}", POWER)
        if op is ops.div:
            return Piece(rf"\frac{{{words[0]}}}{{{words[1]}}}", POWER)
        if op is ops.sqrt:
            return Piece(rf"\sqrt{{{words[0]}}}", POWER)
        if is_flip(formula):
            return Piece(rf"{{{self.bracket(args[0])}}}^{{\top}}", POWER)
        if op is reductions.total:
            axis = str(formula.settings[0]).strip("(,)")
            over = "" if axis == "None" else f"_{{{self.words(f'axis {axis}')}}}"
            return Piece(rf"\sum{over} {self.bracket(args[0], POWER)}", SIGN)
        if op is ops.neg and words[0].startswith(r"\sum"):
            return Piece("-" + words[0], SIGN)
        return super().call(formula, args)


text, latex = Text(), Latex()


def op_name(op: Op) -> str:
    return "maximum" if op is ops.first_max else op.name


def is_flip(formula: Formula) -> bool:
    """Whether this is the transpose of a matrix."""
    if not isinstance(formula, Call) or formula.op is not transpose:
        return False
    return np.ndim(formula.value) == 2 and formula.settings[0][0] % 2 == 1


def latex_words(words: str) -> str:
    """Text that LaTeX prints as it stands."""

    def spelled(letter: str) -> str:
        if letter in HIGH + LOW:
            return rf"\text{'super' if letter in HIGH else 'sub'}script{{{to_ascii(letter)}}}"
        if letter in GREEK:
            name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
            return rf"\ensuremath{{\{name.title() if letter.isupper() else name.lower()}}}"
        return "\\" + letter if letter in "#$%&_{}" else SPELLED.get(letter, letter)

    return "".join(map(spelled, words))


def _index(at: tuple[Any, ...]) -> str:
    def written(part: object) -> str:
        if isinstance(part, slice):
            ends = ["" if end is None else str(end) for end in (part.start, part.stop, part.step)]
            return ":".join(ends if ends[2] else ends[:2])
        if isinstance(part, np.ndarray):
            return str(part.tolist()) if part.size <= 6 else f"array{part.shape}"
        return "..." if part is ... else str(part)

    return ", ".join(map(written, at))
