"""A compiled program: its buffer, and its links to the Tensors and Values outside it.

A run loads what the function captured, computes, checks, and only then stores the new weights.
So a run that fails its checks, or is interrupted, has changed nothing.
"""

import threading
from collections.abc import Callable

import numpy as np

from ..arrays.ieee import quiet
from ..arrays.tensor import Tensor
from ..engine import Node
from .instructions import COPY, DONE, END, FAILED, FEED, STEP, STEPS
from .lower import Lowering
from .places import Place, first, is_run
from .simplify import Graph, fewest_checks
from .tape import Tape

LARGE = 2048  # cells: such a Tensor is not worth copying in


def native_machine() -> Callable[[int, int], int]:
    from .machine import machine  # not at the top: it loads numba, which is slow and optional

    return machine


class Program:
    def __init__(
        self, tape: Tape, inputs: list[Node], outputs: list, changes: dict, grads: dict
    ) -> None:
        """`changes` and `grads` give leaves their new `.data` and `.grad`."""
        graph = Graph(inputs, tape.start)
        shown = {leaf: grad for leaf, grad in grads.items() if grad is not None}
        groups = [outputs, shown.values(), tape.finite, tape.true, tape.draws]
        wanted, slope_terms, finite, true, draws = [graph.add(list(group)) for group in groups]
        graph.in_update = True
        new_terms = graph.add(list(changes.values()))
        graph.add(list(changes))
        terms = graph.finish([*wanted, *new_terms, *slope_terms, *finite, *true, *draws])
        self.captured = list(graph.captured)
        arrays = self._arrays()

        code = Lowering(must_be_finite=fewest_checks([*wanted, *new_terms, *finite]))
        given = [code.place(graph.of[node]) for node in inputs]
        for place in given:  # used only by `loop`
            rows = len(place) if place.ndim else 1
            code.emit(FEED, [place], 0, rows, place.size // max(rows, 1))
        self._start = len(code.code)
        code.lower(draws)  # first, and in the order in which they were drawn
        loads = [
            (code.emit(COPY, [first(code.place(term))], 0, arrays[leaf].size), arrays[leaf])
            for leaf, term in graph.captured.items()
        ]
        code.lower([term for term in terms if term.place is None])
        outs, news, slopes = ([*map(code.result, x)] for x in (wanted, new_terms, slope_terms))
        code.check(list(code.unchecked), nonzero=False)
        code.check(true, nonzero=True)
        stores = [
            (code.emit(COPY, [0, place], 0, arrays[leaf].size), arrays[leaf])
            for leaf, place in zip(changes, news, strict=True)
        ]
        code.emit(END, [0, *outs[:1]])

        self._assemble(code, loads, stores)
        self._machine, self.lock = native_machine(), threading.Lock()
        self.inputs, self.outputs = list(map(self._view, given)), list(map(self._view, outs))
        self.draws = [self._view(term.place) for term in draws]
        self._changed = [(leaf, arrays[leaf]) for leaf in self._values if leaf in changes]
        self._written = [
            (leaf.storage, arrays[leaf]) for leaf in changes if isinstance(leaf, Tensor)
        ]
        views = dict(zip(shown, map(self._view, slopes), strict=True))
        self._grads = [(leaf, views.get(leaf)) for leaf in grads]

    def _arrays(self) -> dict[Node, np.ndarray]:
        """Where native code finds the numbers of each captured leaf."""
        self._values = [leaf for leaf in self.captured if not isinstance(leaf, Tensor)]
        self._mirror = np.zeros(len(self._values))  # a Value's float has no address of its own
        arrays = {leaf: self._mirror[i : i + 1] for i, leaf in enumerate(self._values)}
        tensors = [leaf for leaf in self.captured if isinstance(leaf, Tensor)]
        arrays |= {tensor: tensor.storage.pin() for tensor in tensors}
        self._pins = [(tensor.storage, arrays[tensor]) for tensor in tensors]
        return arrays

    def _assemble(self, code: Lowering, loads: list, stores: list) -> None:
        """Make the buffer, and turn positions in it into addresses."""
        room = np.zeros(code.size + 16)
        self._buffer = buffer = room[-room.ctypes.data % 64 // 8 :]  # on a cache line
        for start, data in code.constants:
            buffer[start : start + data.size] = data
        self._code, self._table = np.array(code.code), np.concatenate(code.tables)
        addresses = self._code[:, 1:5]
        positions = addresses.copy()
        addresses[:] = buffer.ctypes.data + 8 * positions
        self._outside: list[tuple[int, np.ndarray]] = []
        for pc, array in loads:
            start, end = positions[pc, 0], positions[pc, 0] + array.size
            if array.size >= LARGE and code.stands_alone(start, end):  # read it where it is
                inside = (start <= positions) & (positions < end)
                addresses[inside] = array.ctypes.data + 8 * (positions[inside] - start)
                self._outside.append((start, array.reshape(-1)))
                self._code[pc, 6] = 0
            addresses[pc, 1] = array.ctypes.data
        for pc, array in stores:
            addresses[pc, 0] = array.ctypes.data
        self._host = {
            pc: (kernel, [*map(self._view, places), self._view(out)])
            for pc, (kernel, out, places) in code.host.items()
        }
        self._state = np.zeros(8, np.int64)
        self._state[:3] = [array.ctypes.data for array in (buffer, self._code, self._table)]
        self._address = self._state.ctypes.data

    def _view(self, place: Place) -> np.ndarray:
        homes = [*self._outside, (0, self._buffer)]
        start, home = next(x for x in homes if 0 <= first(place) - x[0] < x[1].size)
        run = home[first(place) - start :][: place.size]
        return run.reshape(place.shape, order="C" if is_run(place) else "F")

    def run(self, pc: int | None = None) -> bool:
        """Run on what is in `inputs`. False means that a check failed."""
        for storage, pinned in self._pins:
            if storage.latest is not pinned:
                storage.pin()
        if self._values:
            self._mirror[:] = [leaf.peek() for leaf in self._values]
        status = FAILED
        try:
            status = self._machine(self._address, self._start if pc is None else pc)
            if status >= 0:
                status = self._resume(status)
        finally:
            if status == DONE or self._state[STEPS]:  # a loop may have got part of the way
                for storage, pinned in self._written:
                    storage.latest, storage.version = pinned, storage.version + 1
            for leaf, array in self._changed:
                leaf.assign(array.item())
            for leaf, grad in self._grads:
                leaf.assign_grad(grad if status == DONE else None)
        return status == DONE

    @quiet
    def _resume(self, pc: int) -> int:
        while pc >= 0:
            function, arrays = self._host[pc]
            function(*arrays)
            pc = self._machine(self._address, pc + 1)
        return pc

    def loop(self, data: tuple, batches: np.ndarray | None, losses: np.ndarray) -> int:
        """Take a step for each cell of `losses`, until one fails. Returns how many were taken."""
        for i, array in enumerate(data):
            if batches is None:
                self.inputs[i][...] = array
            self._code[i, 2] = array.ctypes.data
        rows, start = (0, self._start) if batches is None else (batches.ctypes.data, 0)
        try:
            self._state[STEP:] = 0, len(losses), rows, losses.ctypes.data, start
            self.run(start)
        finally:
            self._state[STEPS] = 0
        return int(self._state[STEP])
