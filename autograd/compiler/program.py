"""A compiled program: its buffer, and its links to the Tensors and Values outside it.

A run loads what the function captured, computes, checks, and only then stores the new weights.
So a run that fails its checks, or is interrupted, has changed nothing.
"""

import threading
from typing import Any

import numpy as np

from .. import modes
from ..graph import GRAD, Node
from ..tensor import Tensor
from .lower import COPY, END, FEED, Lowering
from .places import first, is_run
from .simplify import Graph

BUFFER, CODE, TABLE, STEP, STEPS, ROWS, LOSSES, RESTART = range(8)  # the machine's state
DONE, FAILED = -1, -2


class Program:
    def __init__(
        self, trace: modes.Trace, inputs: list[Node], outputs: list, changes: dict, grads: dict
    ) -> None:
        """`changes` and `grads` give leaves their new `.data` and `.grad`."""
        from .machine import machine

        graph = Graph(inputs, trace.first_id)
        shown = {leaf: grad for leaf, grad in grads.items() if grad is not None}
        groups = [outputs, changes.values(), shown.values(), trace.finite, trace.true, trace.draws]
        results = [graph.add(list(group)) for group in groups]
        outs, news, slopes, finite, true, draws = results
        graph.add(list(changes))
        terms = graph.finish([term for group in results for term in group])

        code, links = Lowering(), {}
        self._values = [leaf for leaf in graph.captured if not isinstance(leaf, Tensor)]
        self._mirror = np.zeros(len(self._values))  # a Value's float has no address of its own
        arrays = {leaf: self._mirror[i : i + 1] for i, leaf in enumerate(self._values)}
        for leaf in graph.captured:
            if leaf not in arrays:
                arrays[leaf] = modes.quietly(getattr, leaf, "data")
        self._arrays, self.captured = arrays, list(arrays)

        given = [code.place(graph.of[node]) for node in inputs]
        for place in given if changes else []:
            rows = len(place) if place.ndim else 1
            code.emit(FEED, [place], 0, rows, place.size // max(rows, 1))
        self._start = len(code.code)
        code.lower(draws)  # first, and in the order in which they were drawn
        for leaf, term in graph.captured.items():
            links[len(code.code), 2] = arrays[leaf]
            code.emit(COPY, [code.place(term)], 0, arrays[leaf].size)
        code.lower([term for term in terms if term.place is None])
        outs_at, news_at, slopes_at = (
            [code.in_one_run(code.place(term)) for term in group] for group in (outs, news, slopes)
        )
        code.check(list(dict.fromkeys([*outs, *news, *finite])), nonzero=False)
        code.check(true, nonzero=True)
        for leaf, place in zip(changes, news_at, strict=True):
            links[len(code.code), 1] = arrays[leaf]
            code.emit(COPY, [0, place], 0, arrays[leaf].size)
        code.emit(END, [0, *outs_at[:1]])

        room = np.zeros(code.size + 8)
        self._buffer = buffer = room[-room.ctypes.data % 64 // 8 :]  # on a cache line
        for start, data in code.constants:
            buffer[start : start + data.size] = data
        self._code, self._table = np.array(code.code), np.concatenate(code.tables)
        self._code[:, 1:5] = buffer.ctypes.data + 8 * self._code[:, 1:5]
        for where, array in links.items():
            self._code[where] = array.ctypes.data
        self._state = np.zeros(8, np.int64)
        self._state[:3] = [array.ctypes.data for array in (buffer, self._code, self._table)]
        self._machine, self._address = machine, self._state.ctypes.data

        self._host = {
            pc: (kernel, [*map(self._view, places), self._view(out)])
            for pc, (kernel, out, places) in code.host.items()
        }
        self.inputs, self.outputs = list(map(self._view, given)), list(map(self._view, outs_at))
        self.draws = [self._view(term.place) for term in draws]
        self._changed = [(leaf, arrays[leaf]) for leaf in self._values if leaf in changes]
        views = dict(zip(shown, map(self._view, slopes_at), strict=True))
        self._learners, self._grads = list(grads), [views.get(leaf) for leaf in grads]
        self.lock = threading.Lock()

    def _view(self, place: Any) -> np.ndarray:
        run = self._buffer[first(place) : first(place) + place.size]
        return run.reshape(place.shape, order="C" if is_run(place) else "F")

    def run(self, pc: int | None = None) -> bool:
        """Run on what is in `inputs`. False means that a check failed."""
        if self._values:
            self._mirror[:] = [leaf._data for leaf in self._values]
        status = FAILED
        try:
            status = self._machine(self._address, self._start if pc is None else pc)
            if status >= 0:
                status = modes.quietly(self._resume, status)
        finally:
            if self._learners:
                if status == DONE and not self._values:
                    any(map(setattr, self._learners, GRAD, self._grads))
                else:
                    self._settle(status == DONE)
        return status == DONE

    def _resume(self, pc: int) -> int:
        while pc >= 0:
            kernel, arrays = self._host[pc]
            kernel(*arrays)
            pc = self._machine(self._address, pc + 1)
        return pc

    def _settle(self, done: bool) -> None:
        for leaf, array in self._changed:
            leaf._data = array.item()
        for leaf, grad in zip(self._learners, self._grads, strict=True):
            leaf.grad = grad if done else None

    def loop(self, data: tuple, batches: Any, losses: np.ndarray) -> int:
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
