"""The chain rule for any node: the engine's `hand_back`, with shapes. It runs on nodes too."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine import Node, Op, Value
from ..scalar import ops
from .cells import Cell
from .convert import Array
from .indexing import index
from .ops import ArrayOp
from .parts import Parts, plus
from .storage import ArrayNode


def hand_back(
    node: Node, grads: dict[Node, Any], saved: tuple[Any, ...], wanted: Sequence[int]
) -> None:
    """Pass a node's gradient on to the wanted operands. `saved` is what its rules are run on."""
    upstream = gather(node, grads)
    if node.op and wanted:
        for i, piece in zip(wanted, pieces(node.op, upstream, saved, wanted), strict=True):
            receive(node, i, piece, grads)


def pieces(op: Op, upstream: Any, saved: tuple[Any, ...], wanted: Sequence[int]) -> list[Any]:
    """upstream x local, for each wanted operand."""
    if op is index:
        return [upstream]  # `receive` puts it in its place
    if isinstance(op, ArrayOp):
        return op.vjps(upstream, saved, wanted)
    slopes = [op.slope(i, saved) for i in wanted]
    return [
        upstream if type(local) is float and local == 1 else upstream * local for local in slopes
    ]


def receive(node: Node, i: int, piece: Any, grads: dict[Node, Any]) -> None:
    """Add a piece to the gradient of the node's operand i, in that operand's own shape and kind."""
    operand = node.operands[i]
    so_far = grads[operand]
    if node.op is index:
        Parts.of(operand, grads).add(node.saved[1], piece)
    elif isinstance(operand, Value):
        grads[operand] = so_far + _one_number(piece)
    elif isinstance(so_far, Parts):
        so_far.whole = plus(so_far.whole, unbroadcast(piece, operand.shape))
    else:
        grads[operand] = plus(so_far, unbroadcast(piece, operand.shape))


def _one_number(piece: Any) -> Value | float:
    if isinstance(piece, (Value, float, int)):
        return piece if isinstance(piece, Value) else float(piece)
    total = unbroadcast(piece, ())
    return Cell(total, ()) if isinstance(total, ArrayNode) else float(total)


def gather(node: Node, grads: dict[Node, Any]) -> Any:
    """A node's complete gradient, now that its turn has come. Frozen cells get none."""
    if isinstance(grads[node], Parts):
        grads[node] = grads[node].total(node.shape)
    if isinstance(node, ArrayNode) and isinstance(node.trainable, np.ndarray):
        grads[node] = ops.where(node.trainable, grads[node], 0.0)
    return grads[node]


def unbroadcast(g: Array, shape: tuple[int, ...]) -> Array:
    """Undo broadcasting: a cell that was used many times gets the sum over its uses."""
    if g.shape == shape:
        return g
    extra = g.ndim - len(shape)
    stretched = [extra + i for i, n in enumerate(shape) if n == 1 and g.shape[extra + i] != 1]
    total = g.sum(axis=(*range(extra), *stretched))
    return total.reshape(shape) if stretched else total
