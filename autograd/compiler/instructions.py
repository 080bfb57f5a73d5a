"""What the lowering, the program and the machine agree on."""

from ..scalar import ops

MAP, GATHER, DOTS, MATMUL, BLAS, TAKE, PUT, COPY, CHECK, FEED, END, HOST = range(12)
WIDTH = 17  # integers in an instruction
STRIP, CHAIN = 256, 16  # cells in a strip, and ops in a chain: the buffer starts with that room
BUFFER, CODE, TABLE, STEP, STEPS, ROWS, LOSSES, RESTART = range(8)  # the machine's state
DONE, FAILED = -1, -2
ARITY = {op: 2 if op in (ops.power, *ops.COMPARISONS) else len(op.rules) or 1 for op in ops.TABLE}
