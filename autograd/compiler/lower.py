"""From terms to instructions on one flat buffer.

Every term has a *place*: an array that holds the buffer position of each of its cells. An op that
only moves cells (an index, a transpose, a stack) costs nothing at all: it is applied to the place.
Only when an instruction needs its operand in one run are the cells gathered. Position 0 always
holds 0, so an op that pads with zeros moves places rightly too.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..arrays import indexing, reductions
from ..arrays.kernels import kernel
from ..arrays.ops import ArrayOp, matmul
from ..engine import Op
from ..scalar import ops
from . import simplify
from .instructions import (
    ARITY,
    BLAS,
    CHAIN,
    CHECK,
    DOTS,
    GATHER,
    HOST,
    MAP,
    MATMUL,
    PUT,
    STRIP,
    TAKE,
    WIDTH,
)  # fmt: skip
from .places import Place, first, is_run, is_single, layout, row_step
from .simplify import Term

LIMIT = 2**28  # cells: 2 GiB

# HOST hands an instruction back to NumPy. That pays for these ops on many cells, where NumPy has
# vector code, and for large products: they use threads, which should all belong to one BLAS.
VECTORISED = {ops.exp, ops.log, ops.tanh, ops.sigmoid, ops.softplus, ops.tan, ops.atan}
VECTORISED |= {ops.power, ops.exponential, ops.gelu, ops.normal_cdf}
MANY_CELLS, SMALL_PRODUCT, LARGE_PRODUCT = 400, 200, 2**18


class Lowering:
    def __init__(self, must_be_finite: list[Term]) -> None:
        self.unchecked = dict.fromkeys(must_be_finite)
        self._spans: list[tuple[int, int]] = []  # the ends of each place that is read directly
        self._results: list[Place] = []
        self.size = STRIP * (1 + CHAIN)
        self.code: list[list[int]] = []
        self.tables: list[np.ndarray] = [np.zeros(0, np.int32)]
        self.table_size = 0
        self.constants: list[tuple[int, Any]] = []
        self.host: dict[int, tuple[Callable, Place, list]] = {}  # instruction: kernel, out, inputs
        self._gathered: dict[bytes, int] = {}
        self.one, self.zero = self.store(1.0), np.array(0)

    def new(self, shape: tuple) -> Place:
        n = math.prod(shape)
        start = self.size + (-self.size % 8 if n > 8 else 0)  # long runs start on a cache line
        self.size = start + n
        if self.size > LIMIT:
            raise MemoryError("This program needs over 2 GiB. Use smaller batches, or no jit.")
        return np.arange(start, start + n).reshape(shape)

    def store(self, data: Any) -> Place:
        place = self.new(np.shape(data))
        self.constants.append((first(place), np.ravel(data)))
        return place

    def place(self, term: Term) -> Place:
        if term.place is None:
            term.place = self.new(term.shape) if term.data is None else self.store(term.data)
        return term.place

    def emit(self, kind: int, places: list, *numbers: int) -> int:
        self._note(places)
        row = [kind, *map(first, places), *[0] * (4 - len(places)), *numbers]
        self.code.append(row + [0] * (WIDTH - len(row)))
        return len(self.code) - 1

    def _note(self, places: list) -> None:
        self._spans += [(p.min(), p.max()) for p in places if np.size(p) > 1]

    def result(self, term: Term) -> Place:
        """The term in one run, to be read after the program has ended."""
        self._results.append(self.in_one_run(self.place(term)))
        return self._results[-1]

    def stands_alone(self, start: int, end: int) -> bool:
        """Whether these cells could live outside the buffer: nothing gathers from them, runs on
        past their ends, or is left to be read there."""
        listed = [*self.tables, *self._results]
        return not any(((start <= x) & (x < end)).any() for x in listed) and all(
            high < start or end <= low or start <= low <= high < end for low, high in self._spans
        )

    def table(self, positions: Place) -> int:
        self.tables.append(np.ravel(positions).astype(np.int32))
        self.table_size += self.tables[-1].size
        return self.table_size - self.tables[-1].size

    def in_one_run(self, place: Place) -> Place:
        if is_run(place):
            return place
        key = place.tobytes()
        if key not in self._gathered:
            self._gathered[key] = first(out := self.new(place.shape))
            self.emit(GATHER, [out], 0, place.size, self.table(place))
        return self._gathered[key] + np.arange(place.size).reshape(place.shape)

    def hand_back(self, function: Callable, shape: tuple, places: list) -> Place:
        """Have Python call `function(*arrays, out)`."""
        places = [p if is_run(p.T) and p.ndim == 2 else self.in_one_run(p) for p in places]
        self.host[len(self.code)] = (function, out := self.new(shape), places)
        self._note(places)
        self.emit(HOST, [])
        return out

    def lower(self, terms: list[Term]) -> None:
        """Scalars of one op and one level are done together, as if they were an array."""
        groups, inner = defaultdict(list), self._chained(terms)
        for i, term in enumerate(terms):
            together = term.scalar and not _moves(term.op)
            if term not in inner:
                groups[term.level, term.op if together else i].append(term)
        for group in sorted(groups.values(), key=lambda group: group[0].level):
            op = group[0].op
            if not group[0].scalar or _moves(op):
                group[0].place = np.asarray(self._array(group[0], inner))
                continue
            positions = [[int(self.place(x)) for x in term.inputs] for term in group]
            if op is simplify.DOTS:
                out = self.dots([len(p) // 2 for p in positions], np.concatenate(positions))
            else:
                out = self.map(op, list(np.array(positions).T))
            for i, term in enumerate(group):
                term.place = out[i, ...]

    def _chained(self, terms: list[Term]) -> set[Term]:
        """The elementwise terms that can be done on the way, by the one term that uses them."""
        inner, length = set(), {}
        for term in terms:
            if not term.scalar and math.prod(term.shape) and _native(term.op, term.shape):
                length[term] = 1
                for x in term.inputs:
                    if (
                        x.uses == 1
                        and x.shape == term.shape
                        and length[term] + length.get(x, CHAIN) <= CHAIN
                    ):
                        length[term] += length[x]
                        inner.add(x)
        return inner

    def _array(self, term: Term, inner: set[Term]) -> Place:
        def operand(x: Term) -> Place | tuple:
            return (x.op, [*map(operand, x.inputs)]) if x in inner else self.place(x)

        op = term.op
        places: list[Any] = [*map(operand, term.inputs)]  # only an elementwise op has tuples here
        if _moves(op):
            return op.forward(*places, *term.params)
        if all(math.prod(x.shape) for x in (term, *term.inputs)):
            if not isinstance(op, ArrayOp):
                return self.map(op, places, self._checks(term, inner))
            if op is matmul:
                return self.matmul(places[0], places[1]).reshape(term.shape)
            if op in (reductions.total, reductions.largest, reductions.smallest):
                return self.reduce(op, places[0], term.params[0]).reshape(term.shape)
            if op is indexing.scatter:
                return self.scatter(places, *term.params)
            if op in (indexing.take, indexing.put):
                return self.rows(op, places[0], places[1], term.shape)
        return self.hand_back(_into(kernel(op), *term.params), term.shape, places)

    def _checks(self, term: Term, inner: set[Term]) -> list:
        """What this term's chain can check for free, since it passes over every cell anyway: the
        places of such operands, and None for its own result."""
        members = [term]
        for member in members:
            members += member.inputs if member is term or member in inner else []
        native = _native(term.op, term.shape)
        found = {
            x: None for x in members if native and x in self.unchecked and x.shape == term.shape
        }
        for x in found:
            del self.unchecked[x]
        return [x.place for x in found]

    def map(self, op: Op, operands: list, checks: Sequence[Place | None] = ()) -> Place:
        """An elementwise op. An operand is a place, or another such (op, operands) to do first.

        The whole chain runs strip by strip, so its inner results never leave the processor's cache.
        """
        places = _places(operands)
        shape = np.broadcast_shapes(*[p.shape for p in places])
        if not _native(op, shape):
            return self.hand_back(_into(kernel(op)), shape, places)
        axes, rows = layout([np.broadcast_to(p, shape) for p in places])
        out = self.new(tuple(shape[i] for i in axes))
        columns = out.size // rows
        chain: list[tuple] = []

        def operand(x: Any) -> tuple:
            """Where it starts, its step between rows, and whether it moves on with the strip."""
            if isinstance(x, tuple):
                inputs = [*map(operand, x[1])]
                chain.append((x[0], inputs, ((1 + len(chain)) * STRIP, 0, 0)))
                return chain[-1][2]
            x = np.broadcast_to(x, shape).transpose(axes)
            if out.size > 1 and is_single(x):  # repeat it, so that one loop serves every case
                return self.in_one_run(np.full(min(columns, STRIP), first(x))), 0, 0
            step = row_step(x, rows)
            return (self.in_one_run(x), columns, 1) if step is None else (x, step, 1)

        chain.append((op, [*map(operand, operands)], (out, columns, 1)))
        result = chain[-1][2]
        chain += [(None, [result if x is None else operand(x)], result) for x in checks]
        for op, inputs, result in chain:
            unused = [(0, 0, 0)] * (3 - len(inputs))
            starts, steps, moves = zip(result, *inputs, *unused, strict=True)
            number = ops.TABLE.index(op) if op else -1
            self.emit(MAP, [*starts], number, rows, columns, len(chain), *steps, *moves)
        return out.transpose(np.argsort(axes))

    def dots(self, lengths: Iterable[int], pairs: Place) -> Place:
        ends = np.cumsum([0, *lengths])
        out = self.new((len(ends) - 1,))
        self.emit(DOTS, [out], 0, out.size, self.table(ends), self.table(pairs))
        return out

    def matmul(self, a: Place, b: Place) -> Place:
        a, b = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
        if b.ndim == 2:
            a = a.reshape(-1, a.shape[-1])
        (m, k), n = a.shape[-2:], b.shape[-1]
        if m == 1 and n > 1:  # the same product, turned over
            return self.matmul(b.swapaxes(-1, -2), a.swapaxes(-1, -2))
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        if m * k * n > LARGE_PRODUCT:
            return self.hand_back(np.matmul, (*batch, m, n), [a, b])
        a, flip_a, step_a = self._matrices(a, batch)
        b, flip_b, step_b = self._matrices(b, batch)
        kind = BLAS if n > 1 and m * k * n > SMALL_PRODUCT else MATMUL
        out = self.new((*batch, m, n))
        self.emit(kind, [out, a, b], math.prod(batch), m, k, n, flip_a, flip_b, step_a, step_b)
        return out

    def _matrices(self, place: Place, batch: tuple) -> tuple[Place, bool, int]:
        """Matrices in one run, whether they lie transposed, and the step from one to the next."""
        step = math.prod(place.shape[-2:]) if place.ndim > 2 else 0
        if step:
            place = np.broadcast_to(place, (*batch, *place.shape[-2:]))
        flipped = not is_run(place) and is_run(place.swapaxes(-1, -2))
        return place if flipped else self.in_one_run(place), flipped, step

    def reduce(self, op: Op, place: Place, axis: reductions.Axis) -> Place:
        axes = reductions.axes_of(place, axis)
        k = math.prod(place.shape[i] for i in axes)
        rows = np.moveaxis(place, axes, range(-len(axes), 0)).reshape(-1, k)
        if op is reductions.total:
            return rows if k == 1 else self.matmul(rows, self.store(np.ones(k)))
        left = self.in_one_run(rows.T)
        while len(left) > 1:  # fold in half; with an odd length the halves overlap, which is fine
            half = (len(left) + 1) // 2
            better = ops.maximum if op is reductions.largest else ops.minimum
            left = self.map(better, [left[:half], left[-half:]])
        return left

    def scatter(self, pieces: list, indices: list, shape: tuple) -> Place:
        cells = np.arange(math.prod(shape)).reshape(shape)
        targets = np.concatenate([np.ravel(cells[at]) for at in indices])
        sources = np.concatenate([piece.ravel() for piece in pieces])
        counts = np.bincount(targets, minlength=cells.size)
        if counts.max() == 1:  # nothing to add up
            place = np.full(cells.size, self.zero)
            place[targets] = sources
            return place.reshape(shape)
        sources = sources[np.argsort(targets, kind="stable")]
        return self.dots(counts, np.c_[sources, np.full(len(sources), self.one)]).reshape(shape)

    def rows(self, op: Op, data: Place, ids: Place, shape: tuple) -> Place:
        data, ids, out = self.in_one_run(data), self.in_one_run(ids), self.new(shape)
        kind, whole = (TAKE, data) if op is indexing.take else (PUT, out)
        self.emit(kind, [out, data, ids], 0, ids.size, whole.size // len(whole), len(whole))
        return out

    def check(self, terms: list[Term], nonzero: bool) -> None:
        """Fail the run unless these are finite, and perhaps non-zero."""
        small = [self.place(t).ravel() for t in terms if math.prod(t.shape) <= 8]
        large = [self.place(t) for t in terms if math.prod(t.shape) > 8]
        for place in [*large, *([np.concatenate(small)] if small else [])]:
            if place.size:
                run = self.in_one_run(np.unique(place))
                self.emit(CHECK, [0, run], 0, run.size, nonzero)


def _moves(op: Op) -> bool:
    return isinstance(op, ArrayOp) and op.moves


def _native(op: Op, shape: tuple) -> bool:
    return op in ARITY and not (op in VECTORISED and math.prod(shape) >= MANY_CELLS)


def _places(operands: list) -> list:
    return [p for x in operands for p in (_places(x[1]) if isinstance(x, tuple) else [x])]


def _into(function: Callable, *params: Any) -> Callable:
    if isinstance(function, np.ufunc):
        return function

    def into(*arrays: Any) -> None:
        arrays[-1][...] = function(*arrays[:-1], *params)

    return into
