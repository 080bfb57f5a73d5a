"""Which cells are *live*: selected all the way to the result by `where`, an index, `max` or `relu`.

This is a backward pass too. In place of gradients, it hands back how often each cell was chosen.
"""

from collections.abc import Sequence

import numpy as np

from ..engine import Grads, Node, backpropagate
from ..scalar.ops import SELECTING
from .chain import gather, receive, unbroadcast
from .convert import Array
from .ieee import as_ieee, quiet
from .indexing import index
from .ops import ArrayOp, MatrixOp, OpaqueOp


class Liveness:
    """`cells[node]` masks its live cells, and `edges[node][i]` what feeds them from operand i."""

    @quiet
    def __init__(self, nodes: list[Node]) -> None:
        self.cells: dict[Node, Array] = {}
        self.edges: dict[Node, dict[int, Array]] = {}
        backpropagate(nodes, np.ones(nodes[0].shape), self._step)

    def _step(self, node: Node, uses: Grads) -> None:
        live = self.cells[node] = np.full(node.shape, gather(node, uses)) != 0
        wanted = [i for i in node.wanted if node.operands[i] in uses]
        self.edges[node] = dict(zip(wanted, feeding(node, live, wanted), strict=True))
        for i, mask in self.edges[node].items():
            receive(node, i, mask.astype(float), uses)


def feeding(node: Node, live: Array, wanted: Sequence[int]) -> list[Array]:
    """For each wanted operand, which cells feed the node's live cells.

    For an index or an elementwise op the mask has the output's shape; otherwise, the operand's.
    """
    op, saved = node.op, as_ieee(node.saved)
    if op is None or not wanted:
        return []
    if op in SELECTING:  # a nan that came through was chosen too, though no comparison says so
        chosen = [
            (op.rules[i](*saved) != 0) | (np.isnan(saved[i]) & np.isnan(saved[-1])) for i in wanted
        ]
        return [live & mask for mask in chosen]
    if op is index or not isinstance(op, ArrayOp):
        return [live for _ in wanted]
    if isinstance(op, OpaqueOp):
        return [np.full(saved[i].shape, live.any()) for i in wanted]
    if isinstance(op, MatrixOp):
        stack = np.broadcast_shapes(*(x.shape[:-2] for x in saved[:-1]))
        used = live.any(axis=tuple(range(len(stack), live.ndim))).reshape(*stack, 1, 1)
        shapes = [saved[i].shape for i in wanted]
        return [np.full(shape, unbroadcast(used, (*shape[:-2], 1, 1)) != 0) for shape in shapes]
    if op.selects:
        return [piece != 0 for piece in op.vjps(live.astype(float), saved, wanted)]
    # Send nan back through the rule, on harmless numbers, and see where it lands.
    n = len(node.operands)
    arrays = [
        np.nan_to_num(x).clip(-1e99, 1e99) if op.looks_up else np.ones(x.shape) for x in saved[:n]
    ]
    harmless = (*arrays, *saved[n:-1], np.ones(node.shape))
    landed = op.vjps(np.where(live, np.nan, 0.0), harmless, wanted)
    return [
        unbroadcast(np.isnan(piece), saved[i].shape) != 0
        for i, piece in zip(wanted, landed, strict=True)
    ]
