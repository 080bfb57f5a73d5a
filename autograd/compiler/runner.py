"""The one native function that every program shares: it goes through a list of calls to kernels."""

from ctypes import CFUNCTYPE, Structure, c_int64, c_void_p
from functools import cache
from typing import Any

from .code import DOUBLE, INT, KERNEL, POINTER, Code, ir
from .machine import native

DONE, FAILED = -1, -2


def _fields(*names: str) -> Any:
    return [(name, c_int64) for name in names]


class Call(Structure):
    _fields_ = _fields("kernel", "table", "rows")  # no kernel: a job for NumPy


class Feed(Structure):
    _fields_ = _fields("source", "target", "size")  # a data set, a batch, and the bytes in a row


class State(Structure):
    _fields_ = _fields("buffer", "calls", "length", "steps", "loss", "losses")
    _fields_ += _fields("side", "step", "feeds", "batches", "batch_size")


@cache
def runner() -> Any:
    """`run(state, first call)` gives DONE, FAILED, or the number of a call that NumPy is to do."""
    code = Code(ir.Module(), "run", ir.FunctionType(INT, [POINTER, INT]))
    state, resumed = code.function.args

    def get(field: Any, kind: Any = INT, record: Any = state) -> Any:
        return code.load(code.at(record, field.offset // 8), typ=kind)

    def item(array: Any, i: Any, record: Any) -> Any:
        return code.at(get(array, POINTER), i, ir.ArrayType(INT, len(record._fields_)))

    begun, length, n = get(State.step), get(State.length), get(State.batch_size)
    with code.loop(get(State.steps), start=begun) as step:
        start = code.select(code.icmp_signed("==", step, begun), resumed, INT(0))
        with code.when(start, "==", INT(0)), code.when(n, ">", INT(0)), code.loop(n) as i:
            chosen = code.at(get(State.batches, POINTER), code.add(code.mul(step, n), i))
            for feed in (item(State.feeds, 0, Feed), item(State.feeds, 1, Feed)):  # X and y
                size, row = get(Feed.size, INT, feed), code.load(chosen, typ=INT)
                source = code.add(get(Feed.source, INT, feed), code.mul(row, size))
                target = code.add(get(Feed.target, INT, feed), code.mul(i, size))
                code.call_named("memcpy", INT, target, source, size)
        with code.when(start, "<", length), code.loop(length, start=start) as i:
            call = item(State.calls, code.add(code.mul(get(State.side), length), i), Call)
            with code.when(get(Call.kernel, INT, call), "==", INT(0)):
                code.ret(i)
            args = get(State.buffer, POINTER), get(Call.table, POINTER, call)
            kernel = get(Call.kernel, KERNEL.as_pointer(), call)
            with code.when(code.call(kernel, [*args, get(Call.rows, INT, call)]), "!=", INT(0)):
                code.ret(INT(FAILED))
        loss = code.load(get(State.loss, POINTER), typ=DOUBLE)
        code.store(loss, code.at(get(State.losses, POINTER), step))
        code.store(code.xor(get(State.side), INT(1)), code.at(state, State.side.offset // 8))
        code.store(code.add(step, INT(1)), code.at(state, State.step.offset // 8))
    code.ret(INT(DONE))
    (function,) = native(code.module, ["run"])
    run: Any = CFUNCTYPE(c_int64, c_void_p, c_int64)(function.address)
    run.owner = function.owner
    return run
