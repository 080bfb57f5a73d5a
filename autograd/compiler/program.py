"""A compiled program: its buffer, and its links to the Tensors and Values outside it.

Each weight that it changes has two homes in the buffer. A step reads one and writes the other, and
they change sides only if every check has passed. So a run that fails, or is interrupted, has
changed nothing, and one that succeeds has nothing to copy.
"""

import ctypes
import threading
from typing import Any

import numpy as np

from ..arrays.convert import Array
from ..arrays.ieee import quiet
from ..arrays.tensor import Tensor
from ..engine import Node
from ..scalar import ops
from .lower import Lowering, NativeCall, NumPyCall
from .machine import DONE, Call, Feed, State, compiled, runner
from .places import LINE, Memory, Place, first, strides
from .simplify import Graph
from .tape import Tape


class Program:
    def __init__(
        self,
        tape: Tape,
        inputs: list[Node],
        outputs: list[Node],
        changes: dict[Node, Any],
        grads: dict[Node, Any],
    ) -> None:
        """`changes` and `grads` give leaves their new `.data` and `.grad`."""
        graph, memory = Graph(inputs, tape.start), Memory()
        shown = {leaf: grad for leaf, grad in grads.items() if grad is not None}
        groups = [tape.draws, outputs, list(shown.values()), tape.finite, tape.true]
        draws, wanted, slopes, finite, true = map(graph.add, groups)
        graph.in_update = True
        olds, news = graph.add(list(changes)), graph.add(list(changes.values()))

        for old in olds:
            old.place = memory.new(old.shape)
        self._half = memory.size + -memory.size % LINE  # from a weight's first home to its second
        memory.size = self._half + 1
        news = [graph.put(new, memory.new(old.shape)) for old, new in zip(olds, news, strict=True)]
        memory.size = 2 * self._half + 1
        given = [graph.of[node] for node in inputs]
        for term in [*given, *graph.captured.values(), *[x for x, _ in graph.constants.values()]]:
            term.place = memory.new(term.shape) if term.place is None else term.place
        draws, outs, slopes = (
            [graph.put(x, memory.new(x.shape)) for x in group] for group in (draws, wanted, slopes)
        )
        inverses = [graph.new(ops.div, [graph.one, x], x.shape) for x in true]  # finite unless 0
        graph.check([*outs, *news, *finite, *inverses])
        for term in draws:
            term.level = 0  # before anything can fail
        code = Lowering(memory)
        for term in graph.finish():
            code.lower(term)

        room = np.zeros(memory.size + 2 * LINE)
        self._buffer = room[-room.ctypes.data // 8 % LINE :]  # on a cache line
        for term, data in graph.constants.values():
            self._view(term.place)[...] = data
        self.inputs, self.outputs, self.draws = (
            [self._view(term.place) for term in group] for group in (given, outs, draws)
        )
        views = {leaf: self._view(x.place) for leaf, x in zip(shown, slopes, strict=True)}
        self._grads = [(leaf, views.get(leaf)) for leaf in grads]
        self.captured, self.lock = list(graph.captured), threading.Lock()
        homes = []
        for leaf, term in graph.captured.items():
            home = self._view(term.place)
            homes.append((leaf, (home, self._view(term.place, 1) if leaf in changes else home)))
        self._tensors = [(x.storage, pair) for x, pair in homes if isinstance(x, Tensor)]
        self._values = [(x, pair) for x, pair in homes if not isinstance(x, Tensor)]
        changed = [(x, pair) for x, pair in homes if x in changes]
        self._new_tensors = [(x.storage, pair) for x, pair in changed if isinstance(x, Tensor)]
        self._new_values = [(x, pair) for x, pair in changed if not isinstance(x, Tensor)]
        self._link(code)

    def _on_side(self, side: int, positions: Any) -> Any:
        half = self._half * side
        return positions + half * (positions > 0) * (
            (positions <= half) * 2 - (positions <= 2 * half)
        )

    def _view(self, place: Place, side: int = 0) -> Array:
        start, steps = self._on_side(side, first(place)), strides(np.asarray(place))
        return np.ndarray(np.shape(place), float, self._buffer, 8 * start, [8 * x for x in steps])

    def _link(self, code: Lowering) -> None:
        """Compile the kernels, and list the calls with their addresses, once for each side."""
        self._kernels = compiled({x.kernel for x in code.calls if isinstance(x, NativeCall)})
        table = np.array(code.table, np.int32)
        self._tables = (
            table,
            self._on_side(1, table).astype(np.int32)
            if self._new_tensors or self._new_values
            else table,
        )
        self._calls = (Call * len(code.calls) * 2)()
        self._jobs = {}
        for side, table in enumerate(self._tables):
            address = table.ctypes.data
            for i, call in enumerate(code.calls):
                if isinstance(call, NumPyCall):
                    self._jobs[side, i] = call.function, [self._view(x, side) for x in call.places]
                else:
                    kernel = self._kernels[call.kernel].address
                    self._calls[side][i] = kernel, address + 4 * call.start, call.rows
        start = self._buffer.ctypes.data
        self._once = State(start, ctypes.addressof(self._calls), len(code.calls))
        self._once.steps, self._once.loss, self._once.losses = 1, start, start
        self._run, self._side = runner(), 0

    def run(self, state: State | None = None) -> bool:
        """Run on what is in `inputs`. False means that a check failed."""
        state, side = state or self._once, self._side
        for storage, homes in self._tensors:
            if storage.latest is not homes[side]:
                storage.copy_to(homes[side])
        for leaf, homes in self._values:
            homes[side][...] = leaf.peek()
        state.side, state.next, state.step, status = side, 0, 0, None
        try:
            status = self._run(ctypes.addressof(state))
            if status >= 0:
                status = self._with_numpy(state, status)
        finally:
            if state.step and (
                self._new_tensors or self._new_values
            ):  # a loop may have got part of the way
                side = self._side = state.side
                for storage, homes in self._new_tensors:
                    storage.pin(homes[side])
                for leaf, homes in self._new_values:
                    leaf.assign(homes[side].item())
            for leaf, grad in self._grads:
                leaf.assign_grad(grad if status == DONE else None)
        return status == DONE

    @quiet
    def _with_numpy(self, state: State, call: int) -> int:
        while call >= 0:
            function, arrays = self._jobs[state.side, call]
            function(*arrays)
            state.next = call + 1
            call = self._run(ctypes.addressof(state))
        return call

    def loop(self, data: tuple[Array, ...], batches: Array | None, losses: Array) -> int:
        """Take a step for each cell of `losses`, until one fails. Returns how many were taken."""
        state, feeds = State.from_buffer_copy(self._once), (Feed * 2)()
        state.steps, state.feeds = len(losses), ctypes.addressof(feeds)
        state.loss, state.losses = self.outputs[0].ctypes.data, losses.ctypes.data
        for i, (view, array) in enumerate(zip(self.inputs, data, strict=True)):
            if batches is None:
                view[...] = array
            else:
                feeds[i] = array.ctypes.data, view.ctypes.data, view[0].nbytes
                state.batches, state.batch_size = batches.ctypes.data, len(view)
        self.run(state)
        return state.step
