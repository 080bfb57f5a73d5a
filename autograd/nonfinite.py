"""What happens when a backward pass meets inf or nan.

Often the culprit is harmless: it sits in a branch that `where`, an index, `max` or `relu` did not
select. The plain pass still trips on it, because 0 * inf is nan. So this file runs the pass again
with a mask of the *live* cells, those that were selected all the way to the result. If a leaf's
gradient is still not finite, it finds the first op to blame.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import array_ops, graph, indexing, ops
from .convert import numbers


def all_finite(x: Any) -> bool:
    return math.isfinite(x) if isinstance(x, float) else bool(np.isfinite(x).all())


def ieee(args: Any) -> tuple:
    """The same things with floats as NumPy's, which give inf or nan where Python's raise."""
    return tuple(np.float64(x) if type(x) is float else x for x in args)


def forward_numbers(node: Any) -> tuple:
    """What the node's op was given, then what it gave."""
    return ieee(node._saved)


def _selected(node: Any, live: Any, wanted: list[int]) -> Iterator[Any]:
    """For each wanted operand, which cells feed the node's live cells.

    For an elementwise op the mask has the output's shape; for an array op, the operand's.
    """
    op, saved = node.op, forward_numbers(node)
    n = len(node._operands)
    if op.scalar is None and not op.selects:
        # Send nan back through the rule, on harmless numbers, and see where it lands.
        kept = [x if op.rules[0 if op.variadic else i] is None else np.ones(x.shape)
                for i, x in enumerate(saved[:n])]  # fmt: skip
        probe = (*kept, *saved[n:-1], np.ones(node.shape))
    for i in wanted:
        if op.scalar is None and op.selects:
            yield op.vjp(i, live * 1.0, saved) != 0
        elif op.scalar is None:
            yield _any(np.isnan(op.vjp(i, np.where(live, np.nan, 0.0), probe)), saved[i].shape)
        elif op.selects:
            yield live & ((op.rules[i](*saved) != 0) | (np.isnan(saved[i]) & np.isnan(saved[-1])))
        else:
            yield live


def _any(mask: Any, shape: tuple) -> Any:
    return array_ops.unbroadcast(mask, shape) != 0


def _walk(nodes: list) -> Iterator[tuple[Any, Any, dict[int, Any]]]:
    """Each node with its live cells, and a mask for each operand among `nodes`."""
    live: dict = dict.fromkeys(nodes, np.False_)
    live[nodes[0]] = np.True_
    picked: dict = {}  # for each Tensor, the indices into it, with their live cells
    for node in nodes:
        mine, masks = np.full(node.shape, live[node]), {}
        for at, cells in picked.pop(node, ()):
            if all(type(part) in indexing.BASIC for part in at):
                mine[at] |= cells
            else:  # it may pick a cell twice
                np.logical_or.at(mine, at, cells)
        if node.op is indexing.index:
            at = node._saved[1] if node._saved else node._at
            picked.setdefault(node._operands[0], []).append((at, mine))
        elif wanted := [i for i, source in enumerate(node._sources) if source in live]:
            masks = dict(zip(wanted, _selected(node, mine, wanted), strict=True))
            for i, mask in masks.items():
                source = node._sources[i]
                live[source] = live[source] | _any(mask, source.shape)
        yield node, mine, masks


def backpropagate(
    nodes: list, seed: Any, saved_of: Callable = forward_numbers, ends: Any = None, log: Any = None
) -> dict:
    """graph.backpropagate, where only live cells pass anything back.

    It raises unless the gradients at `ends`, by default the leaves, are finite. A dict given as
    `log` receives what went along each edge.
    """
    grads: dict = dict.fromkeys(nodes, 0.0)
    grads[nodes[0]] = seed
    patches: dict = {}
    blame: dict = {}
    for node, live, masks in _walk(nodes):
        if node.op is indexing.index:  # its dead cells hold 0 already
            node._pass_back(node._saved, grads, patches)
            if node in blame:
                blame.setdefault(node._operands[0], blame[node])
            continue
        upstream = node._gather(grads, patches) if node in patches else grads[node]
        for i, piece in _pieces(node, upstream, live, masks, saved_of):
            source = node._sources[i]
            if log is not None:
                log[node, i] = piece
            if not all_finite(numbers(piece)):
                culprit = blame.get(node) or Failure(node, ~np.isfinite(numbers(piece)), i)
                blame.setdefault(source, culprit)
            array_ops.receive(source, piece, grads)
    for node in [node for node in nodes if node.op is None] if ends is None else ends:
        if node in grads and not all_finite(numbers(grads[node])):
            raise error(nodes[0], blame.get(node))
    return grads


def _pieces(node: Any, g: Any, live: Any, masks: dict, saved_of: Callable) -> Iterator[tuple]:
    if not masks:
        return
    saved, g = saved_of(node), np.float64(g) if type(g) is float else g
    if node.op.scalar is not None:
        for i, local in zip(masks, node.op.locals(saved, list(masks)), strict=True):
            yield i, _only(masks[i], g * _only(masks[i], local))
        return
    if not node.op.selects:  # put 1 in place of every dead inf or nan, which would spread
        n = len(node._operands)
        spoiled = [i for i in range(n) if not all_finite(numbers(saved[i]))]
        args = list(saved)
        for i, used in zip(spoiled, _selected(node, live, spoiled), strict=True):
            args[i] = _only(used, saved[i], 1.0)
        saved = (*args[:-1], _only(live | np.isfinite(numbers(saved[-1])), saved[-1], 1.0))
    for i, mask in masks.items():
        piece = array_ops.unbroadcast(node.op.vjp(i, g, saved), mask.shape)
        yield i, _only(mask, piece)


def _only(mask: Any, x: Any, otherwise: float = 0.0) -> Any:
    return x if mask.all() else ops.where(mask, x, otherwise)


@dataclass
class Failure:
    """Where numbers first went bad: in a node's value, or in its slope for one operand."""

    node: Any
    cells: Any  # which ones
    operand: int | None = None  # None in the forward pass

    def operands(self) -> list:
        """The op's inputs: at the first bad cell if the op is elementwise, else whole."""
        args = forward_numbers(self.node)[: len(self.node._operands)]
        if self.node.op.scalar is None:
            return list(args)
        return [np.broadcast_to(arg, self.node.shape)[self.cell()] for arg in args]

    def cell(self) -> tuple:
        return tuple(np.argwhere(self.cells)[0].tolist())

    def __str__(self) -> str:
        node, at = self.node, f" at {list(self.cell())}" if self.cell() else ""
        if node.op is None:
            name = f"the input {node.label!r}" if node.label else "an input"
            return f"{name} holds {numbers(node)[self.cell()]}{at}"
        shown = [_brief(arg) for arg in self.operands()]
        call = f"{node.op.name}({', '.join(shown[:8])}{', ...' * (len(shown) > 8)})"
        if self.operand is None:
            return f"{call} gave {forward_numbers(node)[-1][self.cell()]}{at}"
        return f"the gradient through {call} is not finite{at}"


def _brief(x: Any) -> str:
    if not x.ndim:
        return f"{x:.6g}"
    bad = np.argwhere(~np.isfinite(x))
    holds = f" with {x[tuple(bad[0])]} at {bad[0].tolist()}" if len(bad) else ""
    return f"an array of shape {x.shape}{holds or f' up to {np.abs(x).max(initial=0):.4g}'}"


def first_bad_value(root: Any) -> Failure | None:
    """The earliest live cell that is not finite, and did not merely inherit that from a node."""
    fresh = inherited = None
    with np.errstate(all="ignore"):
        for node, live, _ in _walk(graph.order(root)):
            if hasattr(node, "_owner"):
                continue
            out = numbers(node) if node.op is None else forward_numbers(node)[-1]
            bad = live & ~np.isfinite(out)
            if bad.any():
                inherited = Failure(node, bad)
                # An inf that was put in on purpose, as in a softmax mask, is no fault so far.
                if np.isnan(out[bad]).any() or (node.op and _all_inputs_finite(node)):
                    fresh = inherited
    return fresh or inherited


def _all_inputs_finite(node: Any) -> bool:
    return all(map(all_finite, node._saved[: len(node._operands)]))


def error(root: Any, backward: Failure | None = None) -> FloatingPointError:
    failure = first_bad_value(root) or backward
    cause = failure or "the gradients of a node's uses add up to more than float64 can hold"
    problem = FloatingPointError(
        f"No gradient was written, because {cause}. diagnose(result) shows the path and a remedy."
    )
    problem.failure = failure  # type: ignore[attr-defined]
    return problem


def overflowed() -> FloatingPointError:
    return FloatingPointError(
        "No gradient was written, because adding to what a .grad already holds is not finite. "
        "Set .grad to 0 between passes."
    )
