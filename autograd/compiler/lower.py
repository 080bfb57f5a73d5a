"""From terms to calls of kernels on one flat buffer. What has no kernel goes back to NumPy."""

import math
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ..arrays import indexing, reductions
from ..arrays.kernels import kernel as on_arrays
from ..arrays.ops import broadcast, matmul
from ..engine import Op
from ..scalar import ops
from .kernels import DEPTH, Formula, Kernel, Lookup
from .loops import best_order, kernel_for, without_repeats
from .places import Memory, Place, first, order_of_runs, pieces, strides
from .terms import FOLDS, Kind, Term

LONGEST = 24  # terms in one kernel, so that a long loop in Python makes few different ones
COPY = Formula(reads=1, steps=(), stores=(0,))


@dataclass
class NativeCall:
    kernel: Kernel
    start: int  # in the table
    rows: int


class NumPyCall(NamedTuple):
    function: Callable[..., Any]  # of the inputs and then the output; False if it does not fit
    places: list[Place]


class Lowering:
    def __init__(self, memory: Memory, terms: list[Term]) -> None:
        self.memory = memory
        self.calls: list[NativeCall | NumPyCall] = []
        self.table = array("i")
        for term in terms:
            self._lower(term)

    def _lower(self, term: Term) -> None:
        """Give the term its place, unless it can wait to be done on the way by one of its users."""
        if term.kind is Kind.NUMBER:
            self._number(term)
        elif term.kind is Kind.MOVE:
            self._move(term)
        elif term.kind is Kind.LOOKUP:
            self._look_up(term)
        elif term.kind is Kind.OTHER:
            self._hand_back(term)
        elif not term.can_wait() or len(_waiting(term)) >= LONGEST:
            self._fuse(term)

    def _call(self, kernel: Kernel, positions: Iterable[int], rows: int = 1) -> None:
        last = self.calls[-1] if self.calls else None
        if isinstance(last, NativeCall) and last.kernel is kernel:
            last.rows += rows
        else:
            self.calls.append(NativeCall(kernel, len(self.table), rows))
        self.table.extend(positions)

    def _output(self, term: Term, order: list[int] | None = None) -> Place:
        term.place = self.memory.new(term.shape, order) if term.home is None else term.home
        return term.place

    def _number(self, term: Term) -> None:
        """One more row of the table. It takes over the cell of an input that has no other use."""
        spent = [x.place for x in term.inputs if x.kind is Kind.NUMBER and x.is_private()]
        term.place = spent[0] if spent and term.home is None else self._output(term)
        kernel = _flat(term.op, len(term.inputs), 1, term.checked)
        self._call(kernel, [*[x.place for x in term.inputs], term.place])

    def _fuse(self, root: Term) -> None:
        """One kernel for this term and all that has waited for it, with at most one fold."""
        for other in [x for x in _waiting(root) if x.kind is Kind.FOLD][1:]:
            self._fuse(other)
        members = sorted(_waiting(root), key=lambda x: (x.kind is not Kind.FOLD, x.level))
        folds = [x for x in members if x.kind is Kind.FOLD]
        steps = members[len(folds) :]
        reads = list({x: None for step in steps for x in step.inputs if x.place is not None})
        number = {x: i for i, x in enumerate([*reads, *members])}
        stored = [x for x in members if x.is_needed_outside(members)]
        formula = Formula(
            len(reads),
            tuple((step.op, tuple(number[x] for x in step.inputs)) for step in steps),
            tuple(number[x] for x in stored),
            tuple(number[x] for x in members if x.checked),
            FOLDS[folds[0].op] if folds else None,
        )
        places = [np.broadcast_to(x.place, root.shape)[..., None] for x in reads]
        homes = [np.asarray(x.home)[..., None] for x in stored if x.home is not None]
        factors = self._factors(folds[0]) if folds else []
        order, along = best_order(formula, places, homes, factors)
        places += [np.asarray(self._output(x, order))[..., None] for x in stored]
        places += [self._packed(factor, order, along) for factor in factors]
        self._call(kernel_for(formula, places, order, along == [DEPTH]), list(map(first, places)))

    def _factors(self, term: Term) -> list[Place]:
        """The places of a fold's inputs, each with the axes of the result and then the depth."""
        places = [np.asarray(x.place) for x in term.inputs]
        if term.op is matmul:
            a, b = places[0], places[1].swapaxes(-1, -min(2, places[1].ndim))
            places = [a[..., None, :], b[..., None, :, :]] if min(a.ndim, b.ndim) > 1 else [a, b]
            return [np.broadcast_to(x, (*term.shape, a.shape[-1])) for x in places]
        shape = np.broadcast_shapes(*[x.shape for x in places])
        places = [np.broadcast_to(x, shape) for x in places]
        axes = reductions.axes_of(places[0], term.params[0])
        axes = tuple(sorted(axes, key=lambda i: -places[0].strides[i]))
        places = [np.moveaxis(x, axes, range(-len(axes), 0)) for x in places]
        return [self._strided(x.reshape(*term.shape, -1)) for x in places]

    def _packed(self, factor: Place, order: list[int], along: list[int]) -> Place:
        """The factor, copied so that its vectors lie in one piece, if each is read many times."""
        cells = without_repeats(factor)
        if not along or strides(factor)[along[-1]] in (0, 1) or factor.size < 4 * cells.size:
            return factor
        axes = sorted([*order, DEPTH], key=lambda i: i in along)
        copy = self.memory.new(cells.shape, [i % cells.ndim for i in axes])
        self._copy(cells, copy)
        return np.broadcast_to(copy, factor.shape)

    def _copy(self, source: Place, target: Place) -> None:
        places = [np.broadcast_to(x, np.shape(target))[..., None] for x in (source, target)]
        order, _ = best_order(COPY, places[:1], places[1:], [])
        self._call(kernel_for(COPY, places, order, deep=False), list(map(first, places)))

    def _move(self, term: Term) -> None:
        places = [np.asarray(x.place) for x in term.inputs]
        if not math.prod(term.shape):
            place = self.memory.new(term.shape)
        elif term.op is indexing.scatter:
            place = self._scatter(places, *term.params)
        elif term.op is broadcast:
            place = np.broadcast_to(places[0], term.shape)
        else:
            place = term.op.forward(*places, *term.params)
        only_moved = all(user.kind is Kind.MOVE for user in term.users)
        term.place = int(place) if not term.shape else place if only_moved else self._strided(place)

    def _strided(self, place: Place) -> Place:
        return place if self.memory.is_strided(place) else self._gathered(place)

    def _gathered(self, place: Place) -> Place:
        order = order_of_runs(place)
        out = self.memory.new(place.shape, order)
        sources, targets = place.transpose(order).ravel(), out.transpose(order).ravel()
        self._in_pieces(ops.identity, [sources[sources != 0], targets[sources != 0]])
        return out

    def _scatter(self, places: list[Place], indices: list[Any], shape: tuple[int, ...]) -> Place:
        """One source for each cell is only a move. Any further ones are added to that."""
        cells = np.arange(math.prod(shape)).reshape(shape)
        targets = np.concatenate([np.ravel(cells[at]) for at in indices])
        sources = np.concatenate([place.ravel() for place in places])
        targets, sources = targets[sources != 0], sources[sources != 0]  # padding adds nothing
        chosen = np.zeros(cells.size, int)  # for each cell, the number of one of its sources
        chosen[targets] = np.arange(len(sources))
        further = np.flatnonzero(chosen[targets] != np.arange(len(sources)))
        place = np.zeros(cells.size, np.int32)
        place[targets] = sources[chosen[targets]]
        if further.size:
            place = self._gathered(place.reshape(shape or (1,)))
            further = further[np.argsort(sources[further], kind="stable")]
            sums = place.ravel()[targets[further]]
            self._in_pieces(ops.add, [sums, sources[further], sums])
        return place.reshape(shape)

    def _look_up(self, term: Term) -> None:
        """`take` copies the rows that its ids name, and `put` adds to them."""
        data, ids = (np.asarray(x.place) for x in term.inputs)
        out = np.asarray(self._output(term))
        whole, rows = (data, out) if term.op is indexing.take else (out, data)
        row_0 = np.broadcast_to(whole[0], rows.shape).ravel()
        by = np.repeat(ids, whole[0].size)
        lookup = partial(Lookup, stride=strides(whole)[0], rows=len(whole))
        if term.op is indexing.take:
            self._in_pieces(ops.identity, [row_0, out.ravel()], by, lookup((0,)))
        else:
            self._copy(0, out)
            self._in_pieces(ops.add, [row_0, data.ravel(), row_0], by, lookup((0, 2)))

    def _in_pieces(
        self, op: Op, columns: list[Place], by: Place = None, lookup: Lookup | None = None
    ) -> None:
        """An op on cells from anywhere. The columns list its inputs, and then its output."""
        ends = [by + np.arange(by.size)] if lookup else []  # a run ends where its id does
        for width, starts in pieces(*columns, *ends):
            kernel = _flat(op, len(columns) - 1, width, False)._replace(lookup=lookup)
            table = np.stack([x[starts] for x in ([*columns, by] if lookup else columns)], axis=1)
            self._call(kernel, array("i", table.astype(np.int32).tobytes()), len(starts))

    def _hand_back(self, term: Term) -> None:
        function, params = on_arrays(term.op), term.params

        def into(*arrays: Any) -> bool:
            result = function(*arrays[:-1], *params)
            if fits := np.shape(result) == arrays[-1].shape:
                arrays[-1][...] = result
            return fits

        places = [*[x.place for x in term.inputs], self._output(term)]
        self.calls.append(NumPyCall(function if isinstance(function, np.ufunc) else into, places))


def _waiting(root: Term) -> list[Term]:
    """The term, and those behind it that have no place yet."""
    members = [root]
    for member in members:  # the list grows as we go
        members += {x: None for x in member.inputs if x.place is None and x not in members}
    return members


@cache
def _flat(op: Op, inputs: int, width: int, checked: bool) -> Kernel:
    """One op on a few cells in a row."""
    formula = Formula(
        inputs, ((op, tuple(range(inputs))),), (inputs,), (inputs,) if checked else ()
    )
    return Kernel(formula, (1, width, 1), ((0, 1, 0),) * (inputs + 1), (1, width, 1))
