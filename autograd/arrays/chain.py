"""The chain rule for any node: the engine's `hand_back`, with shapes. It runs on nodes too."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine import Grads, Node, Value
from ..scalar import ops
from ..scalar.sums import slopes
from .cells import Cell
from .convert import Array
from .indexing import index
from .ops import ArrayOp
from .parts import Parts
from .storage import ArrayNode


def hand_back(node: Node, grads: Grads, saved: tuple[Any, ...], wanted: Sequence[int]) -> None:
    """Pass a node's gradient on to the wanted operands. `saved` is what its rules are run on."""
    op, upstream = node.op, gather(node, grads)
    if op is None or not wanted:
        return
    if op is index:
        receive(node, 0, upstream, grads)
    elif isinstance(op, ArrayOp):
        for k, piece in enumerate(op.vjps(upstream, saved, wanted)):
            receive(node, wanted[k], piece, grads)
    else:
        for k, local in enumerate(slopes(op, saved, wanted)):
            passes_through = type(local) is float and local == 1  # as for +: no need for a copy
            receive(node, wanted[k], upstream if passes_through else upstream * local, grads)


def receive(node: Node, i: int, piece: Any, grads: Grads) -> None:
    """Add a piece to the gradient of the node's operand i, in that operand's own shape and kind."""
    operand = node.operands[i]
    if node.op is index:
        Parts.of(operand, grads).add(node.saved[1], piece)
    elif isinstance(operand, ArrayNode):
        if piece.shape != operand.shape:
            piece = unbroadcast(piece, operand.shape)
        if type(grads[operand]) is float:  # the 0.0 that the pass began with
            grads[operand] = piece
        elif type(grads[operand]) is Parts:
            grads[operand].add_whole(piece)
        else:
            grads[operand] = grads[operand] + piece  # not +=, since others may share that array
    else:
        grads[operand] += _one_number(piece)


def _one_number(piece: Any) -> Value | float:
    if isinstance(piece, Value):
        return piece
    if isinstance(piece, (float, int)):
        return float(piece)
    total = unbroadcast(piece, ())
    return Cell(total, ()) if isinstance(total, ArrayNode) else float(total)


def gather(node: Node, grads: Grads) -> Any:
    """A node's complete gradient, now that its turn has come. Frozen cells get none."""
    if type(grads[node]) is Parts:
        grads[node] = grads[node].total(node.shape)
    if isinstance(node, ArrayNode) and type(node.trainable) is np.ndarray:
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
