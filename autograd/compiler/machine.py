"""One native loop that runs any table of instructions.

numba compiles it once and keeps it on disk, so a new model costs no native compilation. Its
elementwise kernels are the float kernels of the op table.

An instruction is a row of integers: a kind, then four addresses (out, a, b, c), then sizes.
"""

import hashlib
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from .. import engine
from ..extras import need
from ..scalar import kernels, ops
from . import instructions
from .instructions import (
    ARITY,
    BLAS,
    BUFFER,
    CHECK,
    CODE,
    COPY,
    DONE,
    DOTS,
    END,
    FAILED,
    FEED,
    GATHER,
    LOSSES,
    MAP,
    MATMUL,
    PUT,
    RESTART,
    ROWS,
    STEP,
    STEPS,
    STRIP,
    TABLE,
    TAKE,
    WIDTH,
)  # fmt: skip

numba = need("numba", "jit")
need("scipy", "jit")  # numba's np.dot calls SciPy's BLAS
native = numba.extending.register_jitable(error_model="numpy")
any_order = numba.extending.register_jitable(fastmath={"reassoc"})  # so that sums vectorise


def _pointer_to(kind: Any) -> Any:
    pointer = numba.types.CPointer(kind)

    @numba.extending.intrinsic
    def cast(context: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.inttoptr(args[0], context.get_value_type(pointer))

        return pointer(numba.int64), emit

    return cast


floats, ints, offsets = map(_pointer_to, (numba.float64, numba.int64, numba.int32))


def _write_cells() -> Callable:
    """`cells(op, ...)`, with one plain loop for each row of the op table."""
    scope: dict[str, Any] = {"__name__": __name__}
    lines = ["def cells(op, n, out, a, b, c):"]
    for i, op in enumerate(ops.TABLE):
        scope[f"kernel{i}"] = native(op.forward) if type(op.forward) is FunctionType else op.forward
        args = ", ".join(["a[i]", "b[i]", "c[i]"][: ARITY[op]])
        lines.append(f" if op == {i}:\n  for i in range(n): out[i] = kernel{i}({args})\n  return")
    exec("\n".join(lines), scope)
    return native(scope["cells"])


cells = _write_cells()


@native
def elementwise(address: int) -> bool:
    """A chain of MAP instructions over rows x columns cells, one strip at a time.

    Op -1 checks that its operand is finite.
    """
    head = ints(address)
    rows, columns, length = head[6], head[7], head[8]
    for row in range(rows):
        for at in range(0, columns, STRIP):
            for link in range(length):
                op = ints(address + 8 * WIDTH * link)
                out = floats(op[1] + 8 * (row * op[9] + at * op[13]))
                a = floats(op[2] + 8 * (row * op[10] + at * op[14]))
                b = floats(op[3] + 8 * (row * op[11] + at * op[15]))
                c = floats(op[4] + 8 * (row * op[12] + at * op[16]))
                if op[5] >= 0:
                    cells(op[5], min(STRIP, columns - at), out, a, b, c)
                elif not passes(a, min(STRIP, columns - at), 0):
                    return False
    return True


@any_order
def product(out: Any, a: Any, b: Any, m: int, k: int, n: int, flip_a: int, flip_b: int) -> None:
    """A matrix product too small or too thin for BLAS to pay."""
    if n == 1 and not flip_a:
        for i in range(m):
            total = 0.0
            for j in range(k):
                total += a[i * k + j] * b[j]
            out[i] = total
        return
    for i in range(m * n):
        out[i] = 0.0
    if n == 1:
        for j in range(k):
            factor = b[j]
            for i in range(m):
                out[i] += a[j * m + i] * factor
        return
    for i in range(m):
        for j in range(k):
            factor = a[j * m + i] if flip_a else a[i * k + j]
            for col in range(n):
                out[i * n + col] += factor * (b[col * k + j] if flip_b else b[j * n + col])


@native
def blas(out: Any, a: Any, b: Any, m: int, k: int, n: int, flip_a: int, flip_b: int) -> None:
    result = numba.carray(out, (m, n))
    if flip_a and flip_b:
        np.dot(numba.farray(a, (m, k)), numba.farray(b, (k, n)), result)
    elif flip_a:
        np.dot(numba.farray(a, (m, k)), numba.carray(b, (k, n)), result)
    elif flip_b:
        np.dot(numba.carray(a, (m, k)), numba.farray(b, (k, n)), result)
    else:
        np.dot(numba.carray(a, (m, k)), numba.carray(b, (k, n)), result)


@native
def passes(x: Any, n: int, nonzero: int) -> bool:
    bad = 0
    for i in range(n):
        bad |= (x[i] - x[i] != 0) | ((x[i] == 0) & (nonzero != 0))
    return bad == 0


@native
def copy(out: Any, a: Any, n: int) -> None:
    for i in range(n):
        out[i] = a[i]


@native
def run(address: int, pc: int) -> int:
    """Run from instruction `pc`. Return DONE, FAILED, or the instruction for Python to do."""
    state = ints(address)
    buffer = floats(state[BUFFER])
    while True:
        op = ints(state[CODE] + 8 * WIDTH * pc)
        kind, out, a, b, n = op[0], floats(op[1]), floats(op[2]), floats(op[3]), op[6]
        pc += 1
        if kind == MAP:
            if not elementwise(state[CODE] + 8 * WIDTH * (pc - 1)):
                return FAILED
            pc += op[8] - 1
        elif kind == COPY:
            copy(out, a, n)
        elif kind in (MATMUL, BLAS):
            m, k, n = op[6], op[7], op[8]
            for i in range(op[5]):
                out = floats(op[1] + 8 * i * m * n)
                a, b = floats(op[2] + 8 * i * op[11]), floats(op[3] + 8 * i * op[12])
                if kind == BLAS:
                    blas(out, a, b, m, k, n, op[9], op[10])
                else:
                    product(out, a, b, m, k, n, op[9], op[10])
        elif kind == GATHER:
            where = offsets(state[TABLE] + 4 * op[7])
            for i in range(n):
                out[i] = buffer[where[i]]
        elif kind == DOTS:  # each out[i] is a sum of products of cells from anywhere
            ends, pairs = offsets(state[TABLE] + 4 * op[7]), offsets(state[TABLE] + 4 * op[8])
            for i in range(n):
                total = 0.0
                for j in range(ends[i], ends[i + 1]):
                    total += buffer[pairs[2 * j]] * buffer[pairs[2 * j + 1]]
                out[i] = total
        elif kind in (TAKE, PUT):
            width, rows = op[7], op[8]
            if kind == PUT:
                for i in range(rows * width):
                    out[i] = 0.0
            for i in range(n):
                if not 0 <= b[i] < rows:
                    return FAILED
                row = int(b[i]) * width
                if kind == TAKE:
                    copy(floats(op[1] + 8 * i * width), floats(op[2] + 8 * row), width)
                else:
                    for j in range(width):
                        out[row + j] += a[i * width + j]
        elif kind == CHECK:
            if not passes(a, n, op[7]):
                return FAILED
        elif kind == FEED:  # this step's rows of the data set
            chosen, width = ints(state[ROWS] + 8 * n * state[STEP]), op[7]
            for i in range(n):
                copy(floats(op[1] + 8 * i * width), floats(op[2] + 8 * chosen[i] * width), width)
        elif kind == END:
            if not state[STEPS]:
                return DONE
            floats(state[LOSSES])[state[STEP]] = a[0]
            state[STEP] += 1
            if state[STEP] == state[STEPS]:
                return DONE
            pc = state[RESTART]
        else:
            return pc - 1


def _compile() -> Callable[[int, int], int]:
    # numba's cache watches this file alone, and what the function closes over.
    sources = "".join(map(inspect.getsource, (engine, ops, kernels, instructions)))
    version = int(hashlib.sha256(sources.encode()).hexdigest()[:15], 16)

    def machine(address: int, pc: int) -> int:
        return run(address, pc + 0 * version)

    try:
        compiled = numba.njit("int64(int64, int64)", cache=True, nogil=True)(machine)
    except (RuntimeError, OSError):  # nowhere to keep it
        compiled = numba.njit("int64(int64, int64)", nogil=True)(machine)
    return compiled


machine = _compile()
