"""Ops on whole arrays: matrix products and changes of shape.

Each output cell of such an op may depend on many input cells, so the local derivative would be a
huge and mostly empty table. A rule here takes the upstream gradient `g` and returns that table
already multiplied by it: a *vector-Jacobian product*. As in ops.py, rules run on arrays and nodes.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
from numpy import ndarray

from . import dispatch, graph, ops
from .ops import Function


class ArrayOp(ops.Op):
    """A kernel `(*arrays, *settings)`, and for each array a rule `(g, *arrays, *settings, out)`.

    `moves`: the op only rearranges cells.
    `compound`: the kernel is itself written in ops, so it too runs on nodes.
    `variadic`: any number of arrays share one rule, `(i, g, saved)`.
    """

    def __init__(
        self,
        name: str,
        prints: str,
        kernel: Function,
        *rules: Any,
        selects: bool = False,
        moves: bool = False,
        compound: bool = False,
        variadic: bool = False,
    ) -> None:
        super().__init__(name, prints, None, kernel, *rules, selects=selects)  # type: ignore[arg-type]
        self.moves, self.compound, self.variadic = moves, compound, variadic

    def __call__(self, *args: Any) -> Any:
        for arg in args:
            if isinstance(arg, graph.Node):
                n = len(args) - 2 if self.variadic else len(self.rules)
                return dispatch.apply(self, args[:n], *args[n:])
        return self.array(*args)

    def vjp(self, i: int, g: Any, saved: tuple) -> Any:
        """What input `i` receives when the output's gradient is `g`."""
        return self.rules[0](i, g, saved) if self.variadic else self.rules[i](g, *saved)


def unbroadcast(g: Any, shape: tuple) -> Any:
    """Undo broadcasting: a cell that was used many times gets the sum over its uses."""
    if g.shape == shape:
        return g
    extra = g.ndim - len(shape)
    stretched = [extra + i for i, n in enumerate(shape) if n == 1 and g.shape[extra + i] != 1]
    total = g.sum(axis=(*range(extra), *stretched))
    return total.reshape(shape) if stretched else total


def receive(source: graph.Node, piece: Any, grads: dict) -> None:
    """Add one use's gradient to a source's, in the source's own shape and kind."""
    so_far = grads[source]
    if type(source._data) is not float:  # a Tensor
        if piece.shape != source._data.shape:
            piece = unbroadcast(piece, source._data.shape)
        grads[source] = piece if type(so_far) is float else so_far + piece
        return
    piece = unbroadcast(piece, ())
    if not isinstance(piece, graph.Node):
        piece = float(piece)
    grads[source] = so_far + (piece.values() if hasattr(piece, "values") else piece)


def _broadcast(x: Any, shape: tuple) -> np.ndarray:
    out = np.empty(shape, x.dtype)
    out[...] = x
    return out


def _flip(x: Any) -> Any:
    return np.swapaxes(x, -1, -2)


def _matmul_left(g: Any, a: Any, b: Any, out: Any) -> Any:
    if b.ndim == 1:
        return g[..., None] * b
    return (b @ g[..., None])[..., 0] if a.ndim == 1 else g @ _flip(b)


def _matmul_right(g: Any, a: Any, b: Any, out: Any) -> Any:
    if a.ndim == 1:
        return g * a if b.ndim == 1 else a[:, None] * g[..., None, :]
    if b.ndim == 1:
        return (g[..., None, :] @ a)[..., 0, :]
    if b.ndim == 2 and a.ndim > 2 and a.size and g.size:  # one product, not one per batch
        a, g = a.reshape(-1, a.shape[-1]), g.reshape(-1, g.shape[-1])
    return _flip(a) @ g


def times(a: Any, b: Any) -> Any:
    """a @ b for matrices and vectors. On small arrays, `dot` takes half the time."""
    return a.dot(b) if type(a) is type(b) is ndarray else a @ b


def _linear(x: Any, weight: Any, bias: Any) -> Any:
    out = times(x, weight.T)
    out += bias
    return out


@lru_cache(maxsize=32)
def ones(n: int) -> np.ndarray:
    """Multiplying by ones is NumPy's quickest way to add up the rows of a small matrix."""
    return np.ones(n)


def _bias_rule(g: Any, x: Any, weight: Any, bias: Any, out: Any) -> Any:
    return ones(len(g)).dot(g) if type(g) is ndarray else g.sum(axis=0)


def _part(i: int, g: Any, saved: tuple) -> Any:
    axis, places = saved[-3:-1]
    return g[(slice(None),) * axis + (places[i],)]


# fmt: off
matmul = ArrayOp("matmul", "{} @ {}", np.matmul, _matmul_left, _matmul_right)
linear = ArrayOp("linear", "{} @ {}.T + {}", _linear,  # a whole layer on a batch, as one node
                 lambda g, x, weight, bias, out: times(g, weight),
                 lambda g, x, weight, bias, out: times(g.T, x),
                 _bias_rule, compound=True)
reshape = ArrayOp("reshape", "{}.reshape({})", lambda x, shape: x.reshape(shape),
                  lambda g, x, shape, out: g.reshape(x.shape), moves=True)
transpose = ArrayOp("transpose", "{}.transpose({})", lambda x, axes: x.transpose(axes),
                    lambda g, x, axes, out: g.transpose(_inverse(axes)), moves=True)
broadcast = ArrayOp("broadcast", "broadcast_to({}, {})", _broadcast,
                    lambda g, x, shape, out: g, moves=True)  # the pass itself unbroadcasts
# These two save the axis, and then each input's place along it.
stacked = ArrayOp("stack", "stack([{}], axis={})", lambda *a: np.stack(a[:-2], a[-2]),
                  _part, moves=True, variadic=True)
joined = ArrayOp("concatenate", "concatenate([{}], axis={})",
                 lambda *a: np.concatenate(a[:-2], a[-2]), _part, moves=True, variadic=True)
# fmt: on


def _inverse(axes: tuple) -> tuple:
    return tuple(sorted(range(len(axes)), key=lambda i: axes[i] % len(axes)))


def as_tensor(x: Any) -> Any:
    """A Value or a list of Values as a Tensor in the same graph; plain numbers as an array."""
    if type(x) is ndarray and x.dtype.kind in "biuf":
        return x.astype(float, copy=False)  # an op makes its own copy
    if not isinstance(x, graph.Node):
        x = dispatch.operand_of(x)
    if isinstance(x, graph.Node):
        return reshape(x, ()) if type(x._data) is float else x
    return np.asarray(x)


def stack(nodes: Iterable, axis: int = 0) -> Any:
    """Join Values, or Tensors of one shape, along a new axis. Lists may be nested.

    >>> stack([Value(1.0), Value(2.0), 3])
    Tensor([1., 2., 3.])
    """
    parts = _parts(nodes, "stack")
    axis = np.lib.array_utils.normalize_axis_index(axis, len(np.shape(parts[0])) + 1)
    return dispatch.apply(stacked, parts, axis, range(len(parts)))


def concatenate(nodes: Iterable, axis: int | None = 0) -> Any:
    """Join Tensors end to end along an axis that they already have.

    >>> concatenate([Tensor([1, 2]), Tensor([3])])
    Tensor([1., 2., 3.])
    """
    parts = [as_tensor(part) for part in _parts(nodes, "concatenate")]
    if axis is None:
        parts, axis = [part.reshape(-1) for part in parts], 0
    if len({part.ndim for part in parts}) > 1 or not parts[0].ndim:
        raise ValueError(
            f"Cannot concatenate shapes {list(dict.fromkeys(part.shape for part in parts))}: they "
            "need the same number of axes, at least one. Use stack() to join single numbers."
        )
    axis = np.lib.array_utils.normalize_axis_index(axis, parts[0].ndim)
    ends = [0, *accumulate(part.shape[axis] for part in parts)]
    return dispatch.apply(joined, parts, axis, list(map(slice, ends, ends[1:])))


def _parts(nodes: Iterable, name: str) -> list:
    parts = [dispatch.operand_of(node) for node in nodes]
    if not parts:
        raise ValueError(f"There is nothing to {name}: give at least one Value or Tensor.")
    return parts
