"""Find where numbers first went bad, and say so."""

from dataclasses import dataclass

import numpy as np

from ..engine import Node, order
from ..scalar.ops import exponential, identity
from .cells import Cell
from .convert import Array, numbers
from .ieee import as_ieee
from .kernels import all_finite
from .liveness import Liveness
from .ops import ArrayOp, MatrixOp


@dataclass(eq=False)
class Failure:
    """A node whose value, or whose slope for one operand, is not finite."""

    node: Node
    cells: Array  # which ones
    operand: int | None = None  # None in the forward pass

    def operands(self) -> list[Array]:
        """The op's inputs: at the first bad cell if the op is elementwise, else whole."""
        inputs = as_ieee(self.node.saved[: len(self.node.operands)])
        if isinstance(self.node.op, ArrayOp):
            return list(inputs)
        return [np.broadcast_to(x, self.node.shape)[self.cell()] for x in inputs]

    def cell(self) -> tuple[int, ...]:
        return tuple(np.argwhere(self.cells)[0].tolist())

    def __str__(self) -> str:
        node, cell = self.node, self.cell()
        at = f" at {list(cell)}" if cell else ""
        if node.op is None or node.op is identity:  # which is how grad takes in an argument
            name = f"the input {node.label!r}" if node.label else "an input"
            return f"{name} holds {numbers(node)[cell]}{at}"
        shown = [_brief(x) for x in self.operands()]
        call = f"{node.op.name}({', '.join(shown if len(shown) <= 8 else [*shown[:8], '...'])})"
        if self.operand is None:
            return f"{call} gave {numbers(node.saved[-1])[cell]}{at}"
        part = " for its exponent" if node.op is exponential and self.operand == 1 else ""
        if isinstance(node.op, MatrixOp) and node.op.undefined:
            return f"there is no gradient through {call}: {node.op.undefined}"
        return f"the gradient through {call} is not finite{part}{at}"


def _brief(x: Array) -> str:
    if not x.ndim:
        return f"{x:.6g}"
    bad = np.argwhere(~np.isfinite(x))
    if len(bad):
        return f"an array of shape {x.shape} with {x[tuple(bad[0])]} at {bad[0].tolist()}"
    return f"an array of shape {x.shape} up to {np.abs(x).max(initial=0):.4g}"


def first_bad_value(root: Node) -> Failure | None:
    """The earliest live cell that is not finite, and did not merely inherit that from a node."""
    fresh = inherited = None
    for node, live in Liveness(order(root)).cells.items():  # newest first
        if isinstance(node, Cell):
            continue
        out = numbers(node.saved[-1] if node.op else node)
        bad = live & ~np.isfinite(out)
        if bad.any():
            inherited = Failure(node, bad)
            # An inf that was put in on purpose, as in a softmax mask, is no fault so far.
            finite_inputs = all(map(all_finite, node.saved[: len(node.operands)]))
            if np.isnan(out[bad]).any() or (node.op and finite_inputs):
                fresh = inherited
    return fresh or inherited


def error(failure: Failure | None) -> FloatingPointError:
    cause = failure or "the gradients of a node's uses add up to more than float64 can hold"
    return FloatingPointError(
        f"No gradient was written, because {cause}. diagnose(result) shows the path and a remedy."
    )
