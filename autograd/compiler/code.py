"""llvmlite's IR builder, with loops."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..extras import need

ir = need("llvmlite.ir", "jit")
DOUBLE, INT, POSITION, POINTER = ir.DoubleType(), ir.IntType(64), ir.IntType(32), ir.PointerType()
KERNEL = ir.FunctionType(INT, [POINTER, POINTER, INT])  # (buffer, table, rows): 0 if all is well


class Code(ir.IRBuilder):  # type: ignore[name-defined]
    """Writes one function."""

    def __init__(self, module: Any, name: str, signature: Any) -> None:
        super().__init__(ir.Function(module, signature, name).append_basic_block())

    @contextmanager
    def loop(self, stop: Any, step: int = 1, start: Any = INT(0)) -> Iterator[Any]:  # noqa: B008
        """`for i in range(start, stop, step)`, except that it always runs at least once."""
        before, body = self.block, self.append_basic_block()
        self.branch(body)
        self.position_at_end(body)
        i = self.phi(INT)
        yield i
        following, after = self.add(i, INT(step), flags=["nsw"]), self.append_basic_block()
        i.add_incoming(start, before)
        i.add_incoming(following, self.block)
        self.cbranch(self.icmp_signed("<", following, stop), body, after)
        self.position_at_end(after)

    def at(self, pointer: Any, i: Any, kind: Any = DOUBLE) -> Any:
        """The address of `pointer[i]`."""
        return self.gep(pointer, [INT(i) if isinstance(i, int) else i], True, source_etype=kind)

    def scratch(self, cells: int) -> Any:
        """Room on the stack."""
        room = self.alloca(DOUBLE, cells)
        room.type, room.align = POINTER, 64
        return room

    def when(self, a: Any, symbol: str, b: Any) -> Any:
        """`if a < b:` and the like, for a `with`. A nan passes every test."""
        test = self.fcmp_unordered if a.type == DOUBLE else self.icmp_signed
        return self.if_then(test(symbol, a, b))

    def call_named(self, name: str, result: Any, *args: Any) -> Any:
        """Call one of LLVM's own functions, or one from C's library."""
        if name not in self.module.globals:
            ir.Function(self.module, ir.FunctionType(result, [x.type for x in args]), name)
        return self.call(self.module.globals[name], args)
