"""A function's table of slopes, the Jacobian: by rows, by columns, or times a direction.

A backward pass gives a row: one output's slopes. For a column we need no new rules. A backward pass
is itself a linear function, from the upstream gradient u to J.T @ u. Run it once on a node u, and
the rows of *that* function's table are the columns of J.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from .. import hooks
from ..arrays.apply import as_tensor, stack
from ..arrays.functions import concatenate
from ..arrays.ops import OpaqueOp, in_a_row
from ..arrays.tensor import Tensor
from ..engine import Node, Value
from ..scalar.modes import setting
from ..trees import leaves, rebuild, tree_map
from .calls import Call, as_node
from .slopes import gradients, like


def whole(call: Call) -> Any:
    """For each output and each input, their block of the table."""
    outputs = leaves(call.outputs)
    # A column costs about two rows, and setting up about two columns.
    if 2 * (_size(call.variables) + 2) >= _size(outputs) or not _can_turn(call):
        return tree_map(lambda out: rebuild(call.inputs, _by_rows(call, out)), call.outputs)
    pullback = Pullback(call)
    columns = (pullback.slopes(cell) for cell in cells_of(pullback.result))
    table = _stacked(columns, (pullback.result.size, pullback.upstream.size), call.as_nodes).T
    blocks = [
        [_in_kind(table[rows, own], out, x) for x, own in _spans(call.variables)]
        for out, rows in _spans(outputs)
    ]
    return rebuild(call.outputs, [rebuild(call.inputs, row) for row in blocks])


def along(call: Call, steps: list[Any]) -> Any:
    """How fast each output moves when each variable moves by its step."""
    outputs, direction = leaves(call.outputs), _joined(steps)
    if _can_turn(call):
        pullback = Pullback(call)
        flat = pullback.slopes(pullback.result, direction)
    else:
        rows = (_joined(call.slopes(cell)) for out in outputs for cell in cells_of(out))
        flat = _stacked((row @ direction for row in rows), (_size(outputs),), call.as_nodes)
    return rebuild(call.outputs, [_in_kind(flat[own], out) for out, own in _spans(outputs)])


class Pullback:
    """A call's backward pass as a graph, from all its outputs in a row to all its variables."""

    def __init__(self, call: Call) -> None:
        self.as_nodes = call.as_nodes
        with setting(hooks.recording, True):
            flat = as_node(_joined(leaves(call.outputs)))
            self.upstream = Tensor(np.zeros(flat.shape))  # any numbers will do: it is linear
            found = gradients(flat, call.variables, as_nodes=call.as_nodes, upstream=self.upstream)
            pieces = [found.get(x, np.zeros(x.shape)) for x in call.variables]
            self.result: Any = as_node(_joined(pieces))

    def slopes(self, root: Node, direction: Any = None) -> Any:
        found = gradients(root, [self.upstream], as_nodes=self.as_nodes, upstream=direction)
        return found[self.upstream] if found else like(self.upstream, 0.0, self.as_nodes)


def _can_turn(call: Call) -> bool:
    """Whether every rule is sure to take a node as its upstream. A user's `backward` may not."""
    return not any(isinstance(node.op, OpaqueOp) and node.born > call.start for node in call.nodes)


def _by_rows(call: Call, out: Node) -> list[Any]:
    """One output's block for each variable."""
    if not out.shape:
        return call.slopes(out)
    rows = (_joined(call.slopes(cell)) for cell in cells_of(out))
    table = _stacked(rows, (math.prod(out.shape), _size(call.variables)), call.as_nodes)
    return [_in_kind(table[:, own], out, x) for x, own in _spans(call.variables)]


def cells_of(out: Node) -> Iterator[Node]:
    """Each of a result's numbers as a node of its own."""
    for at in np.ndindex(out.shape):
        with setting(hooks.recording, True):
            cell = out[at] if isinstance(out, Tensor) and at else out
        yield cell


def _stacked(rows: Iterable[Any], shape: tuple[int, ...], as_nodes: bool) -> Any:
    """Plain rows go straight to their places, so a large table is held only once."""
    if as_nodes and shape[0]:
        return stack(rows)
    table = np.empty(shape)
    for i, row in enumerate(rows):
        table[i] = row
    return table


def _joined(parts: Sequence[Any]) -> Any:
    """The numbers of all the parts, in one row."""
    rows = [in_a_row(as_tensor(part)) for part in parts]
    return rows[0] if len(rows) == 1 else concatenate([np.zeros(0), *rows])


def _size(nodes: Iterable[Node]) -> int:
    return sum(math.prod(node.shape) for node in nodes)


def _spans(nodes: list[Node]) -> Iterator[tuple[Node, slice]]:
    """Each node, with its place in the row that `_joined` makes."""
    ends = list(accumulate((math.prod(node.shape) for node in nodes), initial=0))
    return ((node, slice(*ends[i : i + 2])) for i, node in enumerate(nodes))


def _in_kind(cells: Any, *owners: Node) -> Any:
    """A block with the axes of each of its owners. Between Values, it is one number too."""
    block = cells.reshape(sum((owner.shape for owner in owners), ()))
    if not block.shape and isinstance(owners[-1], Value):
        return block.values() if isinstance(block, Tensor) else float(block)
    return block if isinstance(block, Tensor) else np.asarray(block, order="C")
