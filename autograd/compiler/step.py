"""A training step as one program, and a loop of such steps that never leaves native code."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import hooks
from ..arrays.apply import as_tensor
from ..arrays.comparisons import is_mask
from ..arrays.convert import Array, Data
from ..engine import Node
from ..scalar.modes import setting
from .program import Program
from .tape import replay
from .trace import Compiled


class CompiledStep:
    """Call it with (X, y). Whatever the program cannot vouch for is left to the `eager` step."""

    def __init__(
        self,
        describe: Callable[..., Any],
        eager: Callable[[Data, Data], float],
        door: Callable[[Data], Data],
    ) -> None:
        self.compiled, self._eager, self._door = Compiled(describe), eager, door

    def __call__(self, X: Any, y: Any) -> float:
        if type(X) is not Array or type(y) is not Array or X.dtype.hasobject or y.dtype.hasobject:
            X = self._door(X)
            if any(isinstance(x, Node) and x.requires_grad for x in map(as_tensor, (X, y))):
                return self._eager(X, y)  # these want gradients of their own
            X, y = (np.asarray(x if is_mask(x) else as_tensor(x)) for x in (X, y))
        program = self._program(X, y)
        if program is None:
            return self._eager(X, y)
        with program.lock:
            inputs = program.inputs
            inputs[0][...], inputs[1][...] = X, y
            return program.outputs[0].item() if program.run() else self._redo(program, X, y)

    def loop(self, data: tuple[Array, Array], batches: Array | None, losses: Array) -> None:
        """A step for each cell of `losses`: on those rows of (X, y), or on all rows."""
        floats = tuple(np.ascontiguousarray(array, float) for array in data)
        if losses.ndim != 1 or losses.dtype != float or not losses.flags.carray:
            raise ValueError("The losses need a flat, writable array of floats.")
        if batches is not None:
            batches, n = np.array(batches, np.int64, order="C"), min(map(len, data))
            if batches.shape[:-1] != losses.shape or batches.min() < 0 or batches.max() >= n:
                raise ValueError("Each loss needs one batch of row numbers within the data.")

        def batch(i: int) -> tuple[Array, Array]:
            return data if batches is None else (data[0][batches[i]], data[1][batches[i]])

        done = 0
        while done < len(losses):
            steps, is_well = 0, False
            if program := self._program(*batch(done)):
                with program.lock:
                    rest = None if batches is None else batches[done:]
                    steps, is_well = program.loop(floats, rest, losses[done:])
            done += steps
            if not is_well:
                losses[done] = self._redo(program, *batch(done))
                done += 1

    def _program(self, X: Array, y: Array) -> Program | None:
        key = X.shape, X.dtype, y.shape, y.dtype
        traced = self.compiled.find(key, ((X, y), {})) if hooks.recording.get() else None
        return None if traced is None else traced.program

    def _redo(self, failed: Program | None, X: Array, y: Array) -> float:
        """The eager step, with the random numbers that a failed run drew."""
        with setting(replay, [view.copy() for view in failed.draws] if failed else []):
            return self._eager(X, y)
