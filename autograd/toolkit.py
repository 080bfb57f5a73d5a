"""What a library built on the engine needs beyond the everyday names. `nn` uses nothing else."""

from collections.abc import Callable
from itertools import chain, repeat
from operator import setitem
from typing import Any

import numpy as np

from . import array_ops, dispatch, graph, indexing, modes, ops, reductions, tensor
from .array_ops import as_tensor
from .calculus import gradients
from .cells import Grid
from .compiler import compiled_step
from .convert import as_array, holds_nodes, numbers, position, require
from .extras import need
from .fused import dot_rows, row
from .modes import strictly
from .tensor import Tensor
from .trees import leaves

__all__ = [
    "Grid", "as_array", "as_layer", "as_tensor", "assign", "compiled_step", "dot_rows", "first_max",
    "gradients", "holds_nodes", "home", "learning", "leaves", "linear", "mark", "need", "numbers",
    "peek", "position", "require", "row", "squared_error", "strictly", "take", "uniform",
    "weighted_sum",
]  # fmt: skip


def uniform(random: Any, shape: tuple) -> Any:
    """`random.random(shape)`, in a way that lets `jit` draw afresh on every call."""
    if (trace := modes.trace()) and not trace.eager:
        node = tensor.wrap(np.random.default_rng(0).random(shape))  # a stand-in, for tracing only
        node.op, node._saved = array_ops.ArrayOp("uniform", "", random.random), (shape, node._data)
        trace.draws.append(node)
        trace.plain[node] = False
        return node
    drawn = modes.REPLAY.get()
    return drawn.pop(0) if drawn else random.random(shape)


def linear(x: Any, weight: Any, bias: Any) -> Any:
    """x @ weight.T + bias, for a 2-D x, as one node."""
    return tensor.apply(array_ops.linear, (x, weight, bias))


def squared_error(a: Any, b: Any, n: int) -> Any:
    """((a - b)**2).sum() / n, for two arrays of one shape, as one node."""
    return tensor.apply(reductions.squared_error, (a, b), n)


def weighted_sum(x: Any, weights: Any, n: int) -> Any:
    """(x * weights).sum() / n, for two arrays of one shape, as one node. Here 0 * inf is 0."""
    return tensor.apply(reductions.weighted_sum, (x, weights), n)


def take(table: Any, ids: Any) -> Any:
    """The rows of a table. The ids must be whole and in range."""
    if isinstance(ids, graph.Node):
        return dispatch.apply(indexing.take, (table, ids))
    return table[ids.astype(np.intp)]


def first_max(a: Any, b: Any) -> Any:
    """`maximum`, except that at a tie `a` gets the whole gradient."""
    return dispatch.apply(ops.first_max, (a, b))


def mark(node: Any, role: str) -> Any:
    """Tell a leaf its part in a model: "weight", "bias", "parameter" or "input"."""
    if node.op is None and not node._role:
        node._role = role
    return node


class Span(str):
    """The role of a layer's output: the layer's title, and the id at which its nodes start."""

    start = 0


def as_layer(title: Any, function: Callable, x: Any) -> Any:
    """function(x), with the nodes that it makes marked to be drawn as one box."""
    start = graph.next_id()
    out = function(x)
    if type(out) is Tensor and out.op is not None and out._id > start:
        out._role = span = Span(title)
        span.start = start
    return out


def home(node: Any) -> tuple[Any, tuple | None]:
    """The Tensor and position behind a cell; for any other node, itself and None."""
    return (node._owner, node._at) if hasattr(node, "_owner") else (node, None)


def peek(node: Any) -> Any:
    """A node's numbers without a copy, in a type that follows IEEE. Do not change them."""
    if type(node) is Tensor:
        return node._data if node._lent is None else node._now()
    return node._now() if node.shape else np.float64(node._now())


def learning(leaves: dict, grads: dict | None = None) -> list[tuple]:
    """(leaf, numbers, gradient, mask) for each unfrozen leaf that a backward pass has reached.

    `leaves` maps each to a mask of the cells that matter, or None for all. Frozen cells are taken
    out of it. Nothing is copied. Given `grads`, as nodes, the numbers are the leaf itself.
    """
    found = []
    for leaf, mask in leaves.items():
        grad = leaf._grad if grads is None else grads.get(leaf)
        if grad is None or not leaf._tracked:
            continue
        if isinstance(leaf, Tensor) and leaf._trainable is not None:
            mask = leaf._trainable if mask is None else mask & leaf._trainable
        found.append((leaf, peek(leaf) if grads is None else leaf, grad, mask))
    return found


def assign(changes: dict) -> None:
    """Give leaves new numbers, all in one go and without a copy."""
    held = {}
    for leaf, new in changes.items():
        if not isinstance(leaf, Tensor):
            changes[leaf] = float(new)
        elif leaf._lent is not None:  # somebody may hold its .data, so write there too
            held[leaf] = new
    writes: Any = map(setattr, changes, DATA, changes.values())
    if held:
        arrays = [leaf._lent for leaf in held]
        writes = chain(writes, map(setitem, arrays, repeat(...), held.values()))
    any(writes)  # runs no Python code, so Ctrl-C cannot split it


DATA = repeat("_data")
