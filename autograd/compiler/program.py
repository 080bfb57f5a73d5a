"""A compiled program: its buffer, and its links to the Tensors and Values outside it.

Each weight that it changes has two homes in the buffer. A step reads one and writes the other, and
they change sides only if every check has passed. So a run that fails, or is interrupted, has
changed nothing, and one that succeeds has nothing to copy.
"""

import threading
import time
from ctypes import addressof
from typing import Any

import numpy as np

from ..arrays.convert import Array
from ..arrays.ieee import quiet
from ..arrays.tensor import Tensor
from ..engine import Node
from ..scalar import ops
from .lower import Lowering, NativeCall
from .machine import compiled
from .places import LINE, Memory, Place, first, strides
from .runner import DONE, FAILED, Call, Feed, State, runner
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
        graph, memory = Graph(inputs, tape), Memory()
        shown = {leaf: grad for leaf, grad in grads.items() if grad is not None}
        groups = [tape.draws, outputs, shown.values(), tape.finite, tape.true, changes]
        draws, outs, slopes, finite, true, olds = map(graph.add, groups)
        graph.in_update = True
        news = graph.add(changes.values())

        for old in olds:  # the first homes, and then the second ones in the same pattern
            old.place = memory.new(old.shape)
        self._half = memory.size + -memory.size % LINE if changes else 0
        memory.size = self._half + 1
        news = [graph.put(new, memory.new(old.shape)) for old, new in zip(olds, news, strict=True)]
        memory.size = 2 * self._half + 1
        given = graph.add(inputs)
        for term in [*given, *graph.captured.values(), *graph.constants]:
            term.place = memory.new(term.shape) if term.place is None else term.place
        draws, outs, slopes = (
            [graph.put(x, memory.new(x.shape)) for x in group] for group in (draws, outs, slopes)
        )
        inverses = [graph.new(ops.div, [graph.one, x], x.shape) for x in true]  # finite unless 0
        graph.check([*outs, *news, *finite, *inverses])
        for term in draws:
            term.level = 0  # before anything can fail
        code = Lowering(memory, graph.finish())

        self._buffer = memory.allocate()
        for term, data in graph.constants.items():
            self._view(term.place)[...] = data
        self.inputs, self.outputs, self.draws, views = (
            [self._view(term.place) for term in group] for group in (given, outs, draws, slopes)
        )
        self._grads = list((dict.fromkeys(grads) | dict(zip(shown, views, strict=True))).items())
        self.captured, self.lock = list(graph.captured), threading.Lock()
        homes = {leaf: [self._view(term.place)] * 2 for leaf, term in graph.captured.items()}
        for leaf, old in zip(changes, olds, strict=True):
            homes[leaf][1] = self._view(old.place, side=1)
        self._reads, self._writes = _by_kind(homes), _by_kind({x: homes[x] for x in changes})
        self._link(code)

    def _on_side(self, side: int, positions: Any) -> Any:
        """On side 1, the two homes of each weight have changed places."""
        half = np.int32(self._half * side)
        is_first, is_home = positions <= half, (positions > 0) & (positions <= 2 * half)
        return positions + is_home * np.where(is_first, half, -half)

    def _view(self, place: Place, side: int = 0) -> Array:
        start, steps = int(self._on_side(side, first(place))), strides(np.asarray(place))
        return np.ndarray(np.shape(place), float, self._buffer, 8 * start, [8 * x for x in steps])

    def _link(self, code: Lowering) -> None:
        """Compile the kernels, and list the calls with their addresses, once for each side."""
        self._kernels = compiled({x.kernel for x in code.calls if isinstance(x, NativeCall)})
        table = np.asarray(code.table, np.int32)
        self._tables = table, self._on_side(1, table) if self._half else table
        self._calls, self._jobs = (Call * len(code.calls) * 2)(), {}
        for side, start in enumerate(table.ctypes.data for table in self._tables):
            for i, call in enumerate(code.calls):
                if isinstance(call, NativeCall):
                    address = self._kernels[call.kernel].address
                    self._calls[side][i] = Call(address, start + 4 * call.start, call.rows)
                else:
                    self._jobs[side, i] = call.function, [self._view(x, side) for x in call.places]
        zero = self._buffer.ctypes.data  # a single run copies this cell to itself, for a loss
        self._once = State(zero, addressof(self._calls), len(code.calls), 1, zero, zero)
        self._run, self._side, self._pace = runner(), 0, 1

    def run(self, state: State | None = None) -> bool:
        """Run on what is in `inputs`. False means that a check failed."""
        state, side, (tensors, values) = state or self._once, self._side, self._reads
        for storage, homes in tensors:
            if storage.latest is not homes[side]:
                storage.copy_to(homes[side])
        for leaf, homes in values:
            homes[side][...] = leaf.peek()
        state.side, state.step, status = side, 0, None
        try:
            status = self._run(addressof(state), 0)
            if status >= 0:
                status = self._with_numpy(state, status)
        finally:
            if state.step:  # a loop may have got part of the way
                self._side, (tensors, values) = (side := state.side), self._writes
                for storage, homes in tensors:
                    storage.pin(homes[side])
                for leaf, homes in values:
                    leaf.assign(homes[side].item())
            for leaf, grad in self._grads:
                leaf.assign_grad(grad if status == DONE else None)
        return status == DONE

    @quiet
    def _with_numpy(self, state: State, call: int) -> int:
        while call >= 0:
            function, arrays = self._jobs[state.side, call]
            if function(*arrays) is False:
                return FAILED
            call = self._run(addressof(state), call + 1)
        return call

    def loop(
        self, data: tuple[Array, ...], batches: Array | None, losses: Array
    ) -> tuple[int, bool]:
        """Fill `losses` for a moment, so that Ctrl-C is answered. Gives (steps, none failed)."""
        state, feeds, start = State.from_buffer_copy(self._once), (Feed * 2)(), time.perf_counter()
        state.steps, state.feeds = min(len(losses), self._pace), addressof(feeds)
        state.loss, state.losses = self.outputs[0].ctypes.data, losses.ctypes.data
        for i, (view, array) in enumerate(zip(self.inputs, data, strict=True)):
            if batches is None:
                view[...] = array
            else:
                feeds[i] = Feed(array.ctypes.data, view.ctypes.data, view[0].nbytes)
                state.batches, state.batch_size = batches.ctypes.data, len(view)
        is_done = self.run(state)
        self._pace = 1 + int(state.step * 0.02 / (time.perf_counter() - start + 1e-6))
        return state.step, is_done


def _by_kind(homes: dict[Node, list[Array]]) -> tuple[list[Any], list[Any]]:
    tensors = [(leaf.storage, pair) for leaf, pair in homes.items() if isinstance(leaf, Tensor)]
    return tensors, [(leaf, pair) for leaf, pair in homes.items() if not isinstance(leaf, Tensor)]
