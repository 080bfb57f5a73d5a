"""Have LLVM turn kernels into native code for this processor, each of them once."""

import threading
from typing import Any, NamedTuple

from ..extras import need
from .code import KERNEL, Code, ir
from .kernels import Kernel, write

llvm = need("llvmlite.binding", "jit")
llvm.initialize_native_target()
llvm.initialize_native_asmprinter()

KEPT, AT_ONCE = 4096, 12  # kernels to remember, and to compile before Ctrl-C is answered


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
            module = ir.Module()
            batch = {f"kernel{i}": x for i, x in enumerate(new[start : start + AT_ONCE])}
            for name, kernel in batch.items():
                write(kernel, Code(module, name, KERNEL))
            for kernel, function in zip(batch.values(), native(module, list(batch)), strict=True):
                _known[processor, kernel] = function
        return {kernel: _known[processor, kernel] for kernel in kernels}


def native(module: Any, names: list[str]) -> list[Native]:
    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine(processor.name, processor.features, opt=1, jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(str(module)), machine)
    engine.finalize_object()
    return [Native(engine.get_function_address(name), engine) for name in names]
