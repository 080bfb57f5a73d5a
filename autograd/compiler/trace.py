"""Trace a function once per input shape, and keep the programs for as long as they are right.

Whenever a program cannot vouch for its result (a nan, a label out of range), the function runs
eagerly instead. So errors and diagnoses are the eager ones.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from .. import hooks
from ..arrays.aliases import Overwritten, as_on_arrays, overwritten
from ..arrays.apply import as_tensor
from ..arrays.comparisons import is_mask
from ..arrays.convert import as_array, holds_nodes, numbers
from ..arrays.tensor import Tensor
from ..calculus.calls import nested
from ..engine import Node, birthdays
from ..scalar.modes import muted, no_grad, observer, setting
from ..trees import leaves, rebuild, tree_map
from .program import Program
from .rehearsal import rehearse
from .tape import Tape, TraceError, column_names, is_data, is_table, replay
from .watch import Watch

MAX_PROGRAMS = 8  # for each function; the oldest goes first


class Traced(NamedTuple):
    """What one trace of a function has left."""

    watch: Watch
    program: Program
    form: object  # the nesting of the outputs
    readers: list[Callable[[], object]]  # one for each output


class Compiled:
    """A function with its programs. `describe` returns (outputs, new weights, gradients)."""

    def __init__(self, describe: Callable) -> None:
        self.describe = describe
        self.room, self.traces = math.inf, 0  # the cells that a trace may have; how many were made
        self.programs: list[tuple[object, Traced]] = []

    def find(self, key: object, args: object) -> Traced | None:
        """The trace for these arguments. None if they lead to an error before there is one."""
        for known, traced in self.programs:
            if known == key and traced.watch.holds():
                return traced
        self.traces += 1
        with suppress(FloatingPointError):
            if new := self._trace(args):
                self.programs = [(key, new), *self.programs[: MAX_PROGRAMS - 1]]
                return new
        return None

    def _trace(self, args: object) -> Traced | None:
        settings = [x for x in leaves(args) if not is_data(x)]
        for _ in range(2):  # the first run may set things up, such as a layer's neurons
            watch = Watch(self.describe, *settings)
            luck, tape = watch.luck(), Tape(room=self.room)
            with setting(hooks.observer, tape):
                traced = tree_map(tape.stand_in, args)
                inputs = [x for x in leaves(traced) if isinstance(x, Node)]
                outputs, changes, grads = self.describe(*traced[0], **traced[1])
            if tape.refusal:
                raise tape.refusal
            if watch.luck() != luck:
                raise TraceError(
                    "jit cannot compile a function that draws random numbers or takes from an "
                    "iterator: it would keep the first draw for ever. Draw outside and pass the "
                    "numbers in, or use nn.Dropout."
                )
            if watch.holds():
                break
        else:
            raise TraceError(
                "jit cannot compile a function that changes something outside itself, such as a "
                "counter, a list or a field: the change would happen once and never again. Take "
                "such things as arguments, and return the new values."
            )
        if tape.met_an_error:
            return None
        with setting(hooks.observer, tape), setting(muted, True):
            outputs = tree_map(_opened, outputs)
        rehearse(self.describe, args, outputs, tape)
        with setting(hooks.observer, tape), setting(muted, True):
            results = [x for x in leaves(outputs) if isinstance(x, Node)]
            program = Program(tape, inputs, results, tape.stored | changes, grads)
            views = iter(program.outputs)
            readers = [
                _reader(x, next(views) if isinstance(x, Node) else x) for x in leaves(outputs)
            ]
        watch.also(program.captured, tape.modes)
        return Traced(watch, program, tree_map(lambda _: None, outputs), readers)


def jit(fn: Callable) -> Callable:
    def describe(*args: Any, **kwargs: Any) -> tuple:
        given, tape = (args, kwargs), hooks.observer.get()
        before, changes = tree_map(id, given), Overwritten(tape.start if tape else next(birthdays))
        arrays = [x.peek() for x in leaves(given) if isinstance(x, Tensor)]
        with no_grad(), setting(overwritten, changes):  # no gradient goes back through a result
            results = as_on_arrays(fn, changes.start)(*args, **kwargs)
        if tree_map(id, given) != before or any(map(changes.reach_the_owner_of, arrays)):
            raise TraceError(
                "jit cannot compile a function that changes its arguments, as `w -= step` or "
                "`d[key] = new` does: the caller would not see the change. Write `w = w - step`, "
                "and return the new values."
            )
        return results, {}, {}

    compiled = Compiled(describe)

    @wraps(fn, updated=())
    def run(*args: Any, **kwargs: Any) -> Any:
        data: list = []
        key = _signature((args, kwargs) if kwargs else [args], data, [])
        if observer() or nested.get() or any(x is None for x in data):
            return fn(*args, **kwargs)  # part of a larger graph, which must see every op
        draws = []
        if traced := compiled.find(key, (args, kwargs)):
            _, program, form, readers = traced
            with program.lock:
                for view, x in zip(program.inputs, data, strict=True):
                    view[...] = x
                if program.run():
                    return rebuild(form, [read() for read in readers])
                draws = [view.copy() for view in program.draws]
        given = args, kwargs
        has_table = any(map(is_table, leaves(given)))  # which has its own ways with nan
        tape = None if has_table else Tape(one_off=True)
        with setting(hooks.observer, tape), setting(replay, draws):
            args, kwargs = tree_map(tape.stand_in, given) if tape else given
            outputs = tree_map(_opened, describe(*args, **kwargs)[0])
            return tree_map(lambda x: _reader(x, numbers(x))(), outputs)

    return run


def _signature(x: Any, data: list, indexes: list) -> object:
    """What a program depends on in its arguments. Their numbers go to `data`; a node gives None."""
    if type(x) is ndarray and x.dtype.kind in "iuf":
        data.append(x)
        return x.shape, False
    if isinstance(x, (tuple, list)):
        return type(x), *[_signature(item, data, indexes) for item in x]
    if isinstance(x, (dict, frozendict)):
        return type(x), *[(key, _signature(item, data, indexes)) for key, item in x.items()]
    if isinstance(x, Node) or (type(x) is ndarray and holds_nodes(x)):
        data.append(None)
        return Node
    if type(x) is float:
        data.append(x)
        return (), False
    if not is_data(x):
        return (type(x), x) if isinstance(x, (str, bool, np.bool_)) else (type(x), id(x))
    data.append(as_array(x, "an argument", copy=False))
    if not is_table(x):
        return data[-1].shape, is_mask(x)
    if hasattr(x, "axes"):  # pandas goes by the index: to find a row, and to pair two
        indexes.append(x.index)
    labels = [(i.equals(indexes[0]), np.array_equal(i, range(len(i)))) for i in indexes[-1:]]
    return type(x), data[-1].shape, is_mask(x), labels, column_names(x)


def _opened(x: object) -> object:
    if isinstance(x, np.ndarray) and holds_nodes(x):
        return as_tensor(x)
    if not isinstance(x, (Node, str, type(None))) and not is_data(x) and type(x) is not bool:
        raise TraceError(
            f"A compiled function can return numbers, arrays, and lists, tuples or dicts of them, "
            f"but not a {type(x).__name__}."
        )
    return x


def _reader(x: object, view: Any) -> Callable:
    """A function that gives this output as plain numbers of the caller's own."""
    if not isinstance(x, Node):
        return np.array(x).copy if isinstance(x, np.ndarray) else lambda: x
    if is_mask(x):
        return lambda: view != 0 if view.ndim else bool(view)
    return view.copy if view.ndim else view.item
