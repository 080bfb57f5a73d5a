"""Turn kernels into native code, each of them once, and run a list of calls to them."""

import ctypes
import threading
from functools import cache
from typing import Any, NamedTuple

from ..extras import need
from .code import DOUBLE, INT, KERNEL, POINTER, Code, ir
from .kernels import Kernel, write

llvm = need("llvmlite.binding", "jit")
llvm.initialize_native_target()
llvm.initialize_native_asmprinter()

DONE, FAILED = -1, -2
KEPT, AT_ONCE = 4096, 24  # kernels to remember, and to compile before Ctrl-C is answered


class Processor(NamedTuple):
    name: str
    features: str
    lanes: int  # floats in a register
    registers: int


def _host() -> Processor:
    has = llvm.get_host_cpu_features()
    lanes = 8 if has.get("avx512f") else 4 if has.get("avx") else 2
    registers = 16 if has.get("sse2") and lanes < 8 else 32
    return Processor(llvm.get_host_cpu_name(), has.flatten(), lanes, registers)


class Native(NamedTuple):
    address: int
    owner: Any  # the code lives as long as this does


processor = _host()
_known: dict[tuple[Processor, Kernel], Native] = {}
_lock = threading.Lock()


def compiled(kernels: set[Kernel]) -> dict[Kernel, Native]:
    with _lock:
        if len(_known) > KEPT:
            _known.clear()
        new = [kernel for kernel in kernels if (processor, kernel) not in _known]
        for start in range(0, len(new), AT_ONCE):
            module, batch = ir.Module(), new[start : start + AT_ONCE]
            for i, kernel in enumerate(batch):
                write(kernel, Code(module, f"kernel{i}", KERNEL))
            owner = _compile(module)
            for i, kernel in enumerate(batch):
                _known[processor, kernel] = Native(owner.get_function_address(f"kernel{i}"), owner)
        return {kernel: _known[processor, kernel] for kernel in kernels}


def _compile(module: Any) -> Any:
    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine(processor.name, processor.features, opt=1, jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(str(module)), machine)
    engine.finalize_object()
    return engine


def _record(*names: str) -> Any:
    return [(name, ctypes.c_int64) for name in names]


class Call(ctypes.Structure):
    """A kernel's address, or 0 for a job of NumPy's; and its rows of the table."""

    _fields_ = _record("kernel", "table", "rows")


class Feed(ctypes.Structure):
    """Where the rows of a data set lie, where a batch of them goes, and the bytes in one."""

    _fields_ = _record("source", "target", "size")


class State(ctypes.Structure):
    """A program has two lists of calls, and changes `side` after each step: see program.py."""

    _fields_ = (
        *_record("buffer", "calls", "length", "side", "next", "step", "steps"),
        *_record("loss", "losses", "feeds", "batches", "batch_size"),
    )


@cache
def runner() -> Any:
    """`run(state)` takes steps. It returns DONE, FAILED, or the number of a call left to NumPy."""
    code = Code(ir.Module(), "run", ir.FunctionType(INT, [POINTER]))
    state = code.function.args[0]

    def get(field: Any, kind: Any = INT, record: Any = state) -> Any:
        return code.load(code.at(record, field.offset // 8), typ=kind)

    def put(field: Any, value: Any) -> None:
        code.store(value, code.at(state, field.offset // 8))

    def item(array: Any, i: Any, record: Any) -> Any:
        return code.at(get(array, POINTER), i, ir.ArrayType(INT, len(record._fields_)))

    with code.loop(get(State.steps), start=get(State.step)) as step:
        n, is_new = get(State.batch_size), code.icmp_signed("==", get(State.next), INT(0))
        with code.if_then(code.and_(is_new, code.icmp_signed(">", n, INT(0)))), code.loop(n) as i:
            chosen = code.at(get(State.batches, POINTER), code.add(code.mul(step, n), i))
            for feed in (item(State.feeds, 0, Feed), item(State.feeds, 1, Feed)):  # X and y
                size, row = get(Feed.size, INT, feed), code.load(chosen, typ=INT)
                source = code.add(get(Feed.source, INT, feed), code.mul(row, size))
                target = code.add(get(Feed.target, INT, feed), code.mul(i, size))
                code.call_named("memcpy", INT, target, source, size)
        length, start = get(State.length), get(State.next)
        with code.if_then(code.icmp_signed("<", start, length)), code.loop(length, 1, start) as i:
            call = item(State.calls, code.add(code.mul(get(State.side), length), i), Call)
            code.return_if(code.icmp_signed("==", get(Call.kernel, INT, call), INT(0)), i)
            args = get(State.buffer, POINTER), get(Call.table, POINTER, call)
            kernel = get(Call.kernel, KERNEL.as_pointer(), call)
            status = code.call(kernel, [*args, get(Call.rows, INT, call)])
            code.return_if(code.icmp_signed("!=", status, INT(0)), INT(FAILED))
        loss = code.load(get(State.loss, POINTER), typ=DOUBLE)
        code.store(loss, code.at(get(State.losses, POINTER), step))
        put(State.next, INT(0))
        put(State.side, code.xor(get(State.side), INT(1)))
        put(State.step, code.add(step, INT(1)))
    code.ret(INT(DONE))
    owner = _compile(code.module)
    run: Any = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)(owner.get_function_address("run"))
    run.owner = owner
    return run
