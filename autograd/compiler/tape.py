"""The tape: the observer that is on while a function is traced, with all that it finds out.

Numbers and arrays that may change from call to call are nodes here, though eager code would hold
plain data. The tape remembers which, so that they still behave as plain data does.
"""

import math
from collections.abc import Iterable
from contextvars import ContextVar, copy_context
from typing import Any

import numpy as np

from ..arrays.apply import as_operand
from ..arrays.comparisons import is_mask
from ..arrays.convert import Array, as_array, numbers
from ..arrays.indexing import take
from ..arrays.ops import ArrayOp
from ..arrays.reductions import Reduction, std, var
from ..arrays.tensor import Tensor
from ..engine import Node, Op, Value, birthdays
from ..scalar import ops
from ..scalar.convert import REAL
from ..scalar.modes import Observer, muted, observer, setting

replay: ContextVar[list[Array] | None] = ContextVar("replay", default=None)
"""The random numbers that a failed run drew, for the eager run that takes its place."""


class TraceError(TypeError):
    """A function given to `jit` does something that a compiled program could not repeat.

    >>> issubclass(TraceError, TypeError)
    True
    """

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        if isinstance(tape := observer(), Tape):
            tape.refusal = self


class Tape(Observer):
    def __init__(self, one_off: bool = False, room: float = math.inf) -> None:
        self.room = room  # for so many more cells
        self.one_off = one_off  # run with the masked pass and its errors; not to be compiled
        self.start = next(birthdays)  # older nodes come from outside the traced function
        self.plain: dict[Node, type] = {}  # bool or float, for each node that stands for such data
        self.finite: list[Node] = []  # these must be finite on every run
        self.true: list[Node] = []  # these must be non-zero on every run
        self.draws: list[Node] = []  # the nodes of random numbers, in the order drawn
        self.stored: dict[Node, Any] = {}  # the new numbers of each leaf given to `store`
        self.first_pieces: set[Node] = set()  # the 0.0 + piece with which a gradient starts
        self.tables: list[tuple[str, ...]] = []  # the column names that the arguments had
        self.in_tables: set[Node] = set()  # the nodes that would be pandas's own objects
        self.has_reduced_a_table = False  # where pandas means something else by it
        self.refusal: TraceError | None = None  # it stands, even if the function catches it
        self.outside = copy_context()
        self.modes: dict[ContextVar[Any], object] = {}  # as on entry, those that `current` read

    def stand_in(self, x: object) -> object:
        """A node for an argument that is data."""
        if not is_data(x):
            return x
        array = as_array(x, "an argument")
        node = Tensor.around(array) if array.ndim else Value(array, requires_grad=False)
        self.plain[node] = bool if is_mask(x) else float
        if is_table(x):
            self.in_tables.add(node)
        if columns := column_names(x):
            self.tables.append(columns)
        return node

    def saw(self, node: Node, op: Op, operands: tuple[Any, ...], saved: tuple[Any, ...]) -> None:
        super().saw(node, op, operands, saved)
        self.room -= math.prod(node.shape)
        if self.room < 0:
            raise MemoryError("This program is larger than was allowed for.")
        if self.in_tables and any(x in self.in_tables for x in operands if isinstance(x, Node)):
            if isinstance(op, Reduction):
                over_columns = saved[1] is None and operands[0].ndim > 1
                self.has_reduced_a_table |= over_columns or op in (std, var)
            elif not isinstance(op, ArrayOp) and not node.requires_grad:
                self.in_tables.add(node)
        if op is ops.add and muted.get() and type(operands[0]) is float and not operands[0]:
            self.first_pieces.add(node)
        if op in ops.COMPARISONS:
            self.plain[node] = bool
        elif all(self.plain_type(x) for x in operands if isinstance(x, Node)):
            self.plain[node] = bool if _gives_booleans(op, operands) else float

    def read(self, what: str) -> None:
        if what == ".backward()":
            raise TraceError(
                "jit cannot compile .backward(): write jit(value_and_grad(f)) instead."
            )
        raise TraceError(
            f"jit cannot compile {what} of a traced value: the program would keep the number from "
            "its first call for ever. Compute with the node itself (or its .detach()), write a "
            "branch as where(condition, a, b), maximum or minimum, join nodes with stack, pass "
            "changing numbers in as arguments, and return what you want to look at."
        )

    def plain_type(self, node: Node) -> type | None:
        return None if node.requires_grad else self.plain.get(node)

    def as_plain(self, node: Node) -> Node:
        cut = node.detach()
        self.plain[cut] = float
        return cut

    def expect_finite(self, nodes: Iterable[Node]) -> None:
        self.finite += nodes  # a run that breaks these is repeated eagerly, with masks and messages

    def pick(self, tensor: Any, index: tuple[Any, ...]) -> Tensor:
        """An index that changes from run to run: turn it into row numbers, and take those rows."""
        while index and isinstance(index[-1], slice) and index[-1] == slice(None):
            index = index[:-1]
        whole_numbers = (Node, int, np.ndarray, np.integer, list, range)
        if any(is_mask(part) or not isinstance(part, whole_numbers) for part in index):
            raise TraceError(
                "jit can compile a changing index only as whole numbers for the first axes, as in "
                "t[ids] or t[rows, columns]. For a mask write where(mask, t, 0); for a later axis, "
                "transpose first."
            )
        picked, rest = tensor.shape[: len(index)], tensor.shape[len(index) :]
        rows: Any = 0
        for part, n in zip(map(as_operand, index), picked, strict=True):
            inside = ops.equal(ops.floor(part), part) * ops.less(part, n) * ops.less_equal(-n, part)
            require(
                inside, part, f"Index {{}} is not a position on an axis of length {n}.", IndexError
            )
            with setting(muted, True):  # a column of rows by a row of columns is fine
                rows = rows * n + part + n * ops.less(part, 0)
        return take(tensor.reshape(math.prod(picked), *rest), self.as_plain(rows))


def is_data(x: object) -> bool:
    """Numbers and arrays may change from call to call. Anything else is a setting."""
    numeric = isinstance(x, REAL) or hasattr(type(x), "__array__")
    return numeric and not isinstance(x, (bool, np.bool_, str))


def is_table(x: object) -> bool:
    """Whether this is data with methods of its own, as pandas's is."""
    return is_data(x) and type(x) is not np.ndarray and not isinstance(x, (REAL, Node))


def column_names(x: object) -> tuple[str, ...]:
    return tuple(map(str, getattr(x, "columns", ())))


def _gives_booleans(op: Op, operands: tuple[Any, ...]) -> bool:
    """Whether NumPy would give booleans for this op on the plain data behind these operands."""
    if not all(map(is_mask, operands[1:] if op is ops.where else operands)):
        return False
    if op is ops.add or op.name in ("matmul", "einsum", "convolve"):
        raise TraceError("Adding up booleans is ambiguous: write a | b, or start from 1.0 * a.")
    moves = isinstance(op, ArrayOp) and op.moves
    return moves or op in (ops.mul, ops.maximum, ops.minimum, ops.where)


def require(ok: object, shown: object, message: str, error: type[Exception] = ValueError) -> None:
    """Raise unless `ok` holds in every cell. `jit` repeats the check on every call.

    The message's {} is filled with the cell of `shown` at the first failure.
    """
    tape = observer()
    if isinstance(tape, Tape) and isinstance(ok, Node):
        tape.true.append(ok)
    holds = numbers(ok)
    if np.count_nonzero(holds) < holds.size:
        if tape:
            tape.met_an_error = True
        culprit = np.broadcast_to(numbers(shown), holds.shape)[holds == 0][0]
        raise error(message.format(f"{culprit:g}"))


def uniform(random: np.random.Generator, shape: tuple[int, ...]) -> Array | Tensor:
    """`random.random(shape)`, in a way that lets `jit` draw afresh on every call."""
    tape = observer()
    if isinstance(tape, Tape) and not tape.one_off:
        node = Tensor.around(np.random.default_rng(0).random(shape))  # only to trace with
        node.op, node.saved = ArrayOp("uniform", "", random.random), (shape, node.peek())
        tape.draws.append(node)
        tape.plain[node] = float
        return node
    drawn = replay.get()
    return drawn.pop(0) if drawn else random.random(shape)


def store(leaf: Tensor, new: Array | Tensor) -> None:
    """Give a leaf new numbers, if they are finite. `jit` repeats this on every call."""
    tape = observer()
    if isinstance(tape, Tape) and not tape.one_off:
        tape.stored[leaf] = new
    elif np.isfinite(numbers(new)).all():
        leaf.assign(np.array(numbers(new)))


def recall(leaf: Tensor) -> Tensor:
    """A leaf with what was last stored in it, which a compiled call writes only at its end."""
    tape = observer()
    return tape.stored.get(leaf, leaf) if isinstance(tape, Tape) else leaf


def traced_tables() -> list[tuple[str, ...]]:
    """The column names of each table that the function being traced sees as a bare Tensor."""
    tape = observer()
    return tape.tables if isinstance(tape, Tape) else []


def current[T](mode: ContextVar[T]) -> T:
    """`mode.get()`, in a way that lets `jit` trace again when the answer is another."""
    tape = observer()
    if isinstance(tape, Tape):
        tape.modes[mode] = tape.outside.run(mode.get)  # the function may have set it since
    return mode.get()
