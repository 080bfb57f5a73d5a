"""What happens when a backward pass meets inf or nan.

Often the culprit is harmless: it sits in a branch that `where`, an index, `max` or `relu` did not
select. The plain pass still trips on it, because 0 * inf is nan. So the pass is run again, and only
the live cells pass anything back. That takes a mask, not `upstream == 0`: a zero can be real, and
then 0 * inf must be an error.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ..engine import Grads, Node, backpropagate
from ..scalar import ops
from ..scalar.sums import slopes
from .chain import gather, receive, unbroadcast
from .convert import Array, numbers
from .ieee import as_ieee, quiet
from .indexing import index
from .kernels import all_finite
from .liveness import Liveness, feeding
from .ops import ArrayOp, Decomposition
from .storage import ArrayNode
lazy from .blame import Failure, error, first_bad_value

type Pass = Callable[[list[Node], Any], Grads]
type SavedOf = Callable[[Node], tuple[Any, ...]]


def saved_numbers(node: Node) -> tuple[Any, ...]:
    return as_ieee(node.saved)


def keep_finite(
    grads: Grads,
    nodes: list[Node],
    upstream: Any,
    ends: list[Node],
    saved_of: SavedOf = saved_numbers,
) -> Grads:
    """The result of the plain pass, which is empty if that failed; or else of the masked one.

    It raises unless the root is finite, and the gradients at `ends`.
    """
    root = nodes[0]
    if not all_finite(root.peek()):
        raise error(first_bad_value(root))
    if came_out_finite(grads, ends):
        return grads
    if not all_finite(upstream):
        raise FloatingPointError("No gradient was written, because upstream holds inf or nan.")
    masked = MaskedPass(nodes, upstream, saved_of)
    if not came_out_finite(masked.grads, [end for end in ends if end.requires_grad]):
        raise error(masked.failure(ends))
    return masked.grads


def attempt(run: Pass, nodes: list[Node], upstream: Any) -> Grads:
    """The result of a plain pass; empty if it raised, as Python's floats do in place of inf."""
    try:
        return run(nodes, upstream)
    except ArithmeticError, ValueError:
        return {}


def came_out_finite(grads: Grads, ends: Iterable[Node]) -> bool:
    """Whether a pass got through, with a finite gradient at each of `ends`."""
    for end in ends:
        if end not in grads or not all_finite(grads[end]):
            return False
    return bool(grads)


def accumulate(leaf: Node, grad: Any) -> Any:
    """What a leaf's gradient becomes when a pass adds to it."""
    earlier = leaf.peek_grad()
    if not leaf.requires_grad:  # frozen since the forward pass
        return earlier
    if earlier is None:
        return grad
    with np.errstate(all="ignore"):
        total = earlier + grad
    if not all_finite(total):
        raise FloatingPointError(
            "No gradient was written, because adding to what a .grad already holds is not finite. "
            "Set .grad to 0 between passes."
        )
    if isinstance(leaf, ArrayNode):
        leaf.passes += 1
    return total


class MaskedPass:
    """A backward pass in which only live cells pass anything back. It never raises.

    grads   the gradient at each node
    pieces  what went along each edge, by (node, operand number)
    """

    @quiet
    def __init__(self, nodes: list[Node], upstream: Any, saved_of: SavedOf = saved_numbers) -> None:
        self._root, self._live, self._saved_of = nodes[0], Liveness(nodes), saved_of
        self.pieces: dict[tuple[Node, int], Any] = {}
        self._blame: dict[Node, Failure] = {}  # where each node's inf or nan began
        self.grads = backpropagate(nodes, upstream, self._step)

    def failure(self, ends: Iterable[Node]) -> Failure | None:
        """The op to blame, if one has sent inf or nan to any of `ends`."""
        for end in ends:
            if not all_finite(self.grads[end]):
                return first_bad_value(self._root) or self._blame.get(end)
        return None

    def _step(self, node: Node, grads: Grads) -> None:
        (upstream,) = as_ieee([gather(node, grads)])
        for i, piece in self._pieces(node, upstream):
            if node.op is not index:
                self.pieces[node, i] = piece
            if not all_finite(piece):
                here = Failure(node, ~np.isfinite(numbers(piece)), i)
                self._blame.setdefault(node.operands[i], self._blame.get(node, here))
            receive(node, i, piece, grads)

    def _pieces(self, node: Node, upstream: Any) -> Iterator[tuple[int, Any]]:
        op, masks = node.op, self._live.edges[node]
        if op is None or not masks:
            return
        if op is index:  # its dead cells hold 0 already
            yield 0, upstream
        elif isinstance(op, ArrayOp):
            saved = self._saved_of(node) if op.selects else self._harmless(node)
            if isinstance(op, Decomposition):
                pieces = op.vjps(upstream, saved, list(masks), self._live.cells[node])
            else:
                pieces = op.vjps(upstream, saved, list(masks))
            for i, piece in zip(masks, pieces, strict=True):
                yield i, _only(masks[i], unbroadcast(piece, masks[i].shape))
        else:
            for i, local in zip(masks, slopes(op, self._saved_of(node), list(masks)), strict=True):
                yield i, _only(masks[i], upstream * _only(masks[i], local))

    def _harmless(self, node: Node) -> tuple[Any, ...]:
        """What an array op saved, with 1 in place of every dead inf or nan, which would spread."""
        saved, live = list(self._saved_of(node)), self._live.cells[node]
        spoiled = [i for i in range(len(node.operands)) if not all_finite(saved[i])]
        for i, used in zip(spoiled, feeding(node, live, spoiled), strict=True):
            saved[i] = _only(used, saved[i], 1.0)
        saved[-1] = _only(live | np.isfinite(numbers(saved[-1])), saved[-1], 1.0)
        return tuple(saved)


def _only(mask: Array, x: Any, otherwise: float = 0.0) -> Any:
    return x if mask.all() else ops.where(mask, x, otherwise)
