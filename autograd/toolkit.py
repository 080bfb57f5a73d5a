"""What a library built on the engine needs beyond the everyday names. `nn` uses nothing else."""

from collections import deque
from collections.abc import Callable
from itertools import chain, repeat
from typing import Any

import numpy as np

from . import array_ops, dispatch, indexing, modes, nonfinite, ops, tensor
from .array_ops import as_tensor
from .calculus import gradients
from .cells import Grid
from .convert import as_array, holds_nodes, numbers, position, require
from .extras import need
from .fused import dot_rows, row
from .modes import quietly
from .trees import leaves

__all__ = [
    "Grid", "as_array", "as_tensor", "assign", "dot_rows", "first_max", "gradients", "holds_nodes",
    "home", "leaves", "linear", "mark", "need", "noise", "numbers", "peek", "peek_grad", "position",
    "quietly", "require", "row", "take", "trainable",
]  # fmt: skip


def noise(draw: Callable[[tuple], np.ndarray], shape: tuple) -> Any:
    """`draw(shape)`: random numbers that `jit` draws afresh on every call."""
    drawn = draw(shape)
    trace = modes.trace()
    if not trace:
        return drawn
    node = tensor.wrap(drawn)
    node.op, node._saved = array_ops.ArrayOp("noise", "noise({})", draw), (shape, drawn)
    trace.draws.append(node)
    return node


def linear(x: Any, weight: Any, bias: Any) -> Any:
    """x @ weight.T + bias, for a 2-D x, as one node."""
    return dispatch.apply(array_ops.linear, (x, weight, bias))


def take(table: Any, ids: Any) -> Any:
    """The rows of a table. The ids must be whole and in range."""
    return dispatch.apply(indexing.take, (table, ids))


def first_max(a: Any, b: Any) -> Any:
    """`maximum`, except that at a tie `a` gets the whole gradient."""
    return dispatch.apply(ops.first_max, (a, b))


def mark(node: Any, role: str) -> Any:
    """Tell a leaf its part in a model: "weight", "bias", "parameter" or "input"."""
    if node.op is None and not node._role:
        node._role = role
    return node


def home(node: Any) -> tuple[Any, tuple | None]:
    """The Tensor and position behind a cell; for any other node, itself and None."""
    return (node._owner, node._at) if hasattr(node, "_owner") else (node, None)


def trainable(leaf: Any) -> Any:
    """A mask of a leaf's unfrozen cells, or None if `requires_grad` speaks for all of them."""
    return getattr(leaf, "_trainable", None)


def peek(node: Any) -> Any:
    """A node's numbers without a copy. Do not change them."""
    return node._now()


def peek_grad(leaf: Any) -> Any:
    """A leaf's gradient without a copy, or None if no pass reached it. Do not change it."""
    return leaf._grad


def assign(changes: dict) -> None:
    """Give leaves new numbers, without a copy: all of them, or none if any is not finite."""
    if not all(map(nonfinite.all_finite, changes.values())):
        raise FloatingPointError("The update was not made, because it is not finite.")
    lent = {}
    for leaf, new in changes.items():
        if not isinstance(leaf, tensor.Tensor):
            changes[leaf] = float(new)
        elif leaf._lent is not None:
            leaf._now()  # takes the array back, unless somebody still holds it
            if leaf._lent is not None:
                lent[leaf] = new
    writes = [map(setattr, changes, repeat("_data"), changes.values())]
    if lent:
        writes.append(map(np.ndarray.__setitem__, [t._lent for t in lent], repeat(...), lent.values()))
    deque(chain(*writes), maxlen=0)  # runs no Python code, so Ctrl-C cannot split it
