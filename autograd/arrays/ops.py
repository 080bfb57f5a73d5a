"""Ops on whole arrays: matrix products and changes of shape.

Each output cell of such an op may depend on many input cells, so the local derivative would be a
huge and mostly empty table. A rule here takes the upstream gradient `g` and returns that table
already multiplied by it: a *vector-Jacobian product*. Rules are written for arrays, and since a
Tensor has the same methods they run on nodes too.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import hooks
from ..engine import Op
from .convert import Array


class ArrayOp(Op):
    """`forward(*arrays, *settings)`, and for each array a rule `(g, *arrays, *settings, out)`.

    prints    how it is written, with {} for each array and setting
    selects   where a rule gives 0, that cell was not chosen
    looks_up  the numbers decide which cells go into which, as row numbers do
    moves     it only rearranges cells
    compound  `forward` is itself written in ops, so jit can open it up
    """

    def __init__(
        self,
        name: str,
        prints: str,
        forward: Callable[..., Any],
        *rules: Callable[..., Any],
        selects: bool = False,
        looks_up: bool = False,
        moves: bool = False,
        compound: bool = False,
    ) -> None:
        super().__init__(name, forward, *rules)
        self.prints, self.selects, self.moves, self.compound = prints, selects, moves, compound
        self.looks_up = looks_up

    def __call__(self, *args: Any) -> Any:
        n = len(self.rules)
        return hooks.apply_to_others(self, args[:n], args[n:])

    def vjps(self, g: Array, saved: tuple[Any, ...], wanted: Sequence[int]) -> list[Array]:
        """What each wanted input receives, when the output's gradient is `g`."""
        return [self.rules[i](g, *saved) for i in wanted]

    def written(self, arrays: int, settings: Sequence[str]) -> str:
        """How a call is written, with {} for each of so many arrays."""
        share_one_hole = arrays > len(self.rules)
        holes = [", ".join(["{}"] * arrays)] if share_one_hole else ["{}"] * arrays
        return self.prints.format(*holes, *settings)


class JoiningOp(ArrayOp):
    """Any number of arrays and then two settings. The arrays share one rule, `(i, g, saved)`."""

    def __call__(self, *args: Any) -> Any:
        return hooks.apply_to_others(self, args[:-2], args[-2:])

    def vjps(self, g: Array, saved: tuple[Any, ...], wanted: Sequence[int]) -> list[Array]:
        return [self.rules[0](i, g, saved) for i in wanted]


class OpaqueOp(ArrayOp):
    """An op from outside, with one function for all its gradients: `(g, *arrays)` gives a list."""

    def __call__(self, *args: Any) -> Any:
        return hooks.apply_to_others(self, args)

    def vjps(self, g: Array, saved: tuple[Any, ...], wanted: Sequence[int]) -> list[Array]:
        every = self.rules[0](g, *saved[:-1]) if wanted else []
        return [every[i] for i in wanted]


class MatrixOp(ArrayOp):
    """An op on a matrix, or on each of a stack, in which every cell affects every other.

    It has one rule, `(g, *matrices, out)`, which gives a tuple if there are several matrices.
    `undefined` says where there is no gradient, for the error that a user then gets.
    """

    def __init__(
        self, name: str, forward: Callable[..., Any], rule: Callable[..., Any], undefined: str = ""
    ) -> None:
        super().__init__(name, name + "({})", forward, rule)
        self.undefined = undefined

    def __call__(self, *args: Any) -> Any:
        return hooks.apply_to_others(self, args)

    def vjps(self, g: Array, saved: tuple[Any, ...], wanted: Sequence[int]) -> list[Array]:
        found = self.rules[0](g, *saved)
        return [found[i] if isinstance(found, tuple) else found for i in wanted]


class Decomposition(MatrixOp):
    """Its result is a row of values, with each one's vectors below it.

    Some of those may have no gradient, so its rule also takes a mask of the cells in use.
    """

    def written(self, arrays: int, settings: Sequence[str]) -> str:
        return f"values_over_vectors({super().written(arrays, settings)})"

    def vjps(
        self, g: Array, saved: tuple[Any, ...], wanted: Sequence[int], live: Array | None = None
    ) -> list[Array]:
        return super().vjps(g, (*saved, np.ones(g.shape, bool) if live is None else live), wanted)


def _broadcast(x: Array, shape: tuple[int, ...]) -> Array:
    out = np.empty(shape, x.dtype)
    out[...] = x
    return out


def in_a_row(x: Array) -> Array:
    """The cells along one axis, with no new node if they are already."""
    return x if x.ndim == 1 else x.reshape(-1)


def _flip(x: Array) -> Array:
    return np.swapaxes(x, -1, -2)


def _matmul_left(g: Array, a: Array, b: Array, out: Array) -> Array:
    if b.ndim == 1:
        return g * b if a.ndim == 1 else g[..., None] * b
    if a.ndim == 1 and b.ndim > 2:
        return (b @ g[..., None])[..., 0]
    return g @ _flip(b)


def _matmul_right(g: Array, a: Array, b: Array, out: Array) -> Array:
    if a.ndim == 1:
        return g * a if b.ndim == 1 else a[:, None] * g[..., None, :]
    if b.ndim == 1 and a.ndim > 2:
        return (g[..., None, :] @ a)[..., 0, :]
    if b.ndim == 2 and a.ndim > 2 and a.size and g.size:  # one product, not one per batch
        a, g = a.reshape(-1, a.shape[-1]), g.reshape(-1, g.shape[-1])
    return _flip(a) @ g


def _inverse(axes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(range(len(axes)), key=lambda i: axes[i] % len(axes)))


def _own_part(i: int, g: Array, saved: tuple[Any, ...]) -> Array:
    axis, places = saved[-3:-1]
    return g[(slice(None),) * axis + (places[i],)]


# fmt: off
matmul = ArrayOp("matmul", "{} @ {}", np.matmul, _matmul_left, _matmul_right)
reshape = ArrayOp("reshape", "{}.reshape({})", lambda x, shape: x.reshape(shape),
                  lambda g, x, shape, out: g.reshape(x.shape), moves=True)
copy = ArrayOp("copy", "{}.copy()", np.copy, lambda g, x, out: g, moves=True)
flatten = ArrayOp("flatten", "{}.flatten()", lambda x: x.flatten(),
                  lambda g, x, out: g.reshape(x.shape), moves=True)
transpose = ArrayOp("transpose", "{}.transpose({})", lambda x, axes: x.transpose(axes),
                    lambda g, x, axes, out: g.transpose(_inverse(axes)), moves=True)
broadcast = ArrayOp("broadcast", "broadcast_to({}, {})", _broadcast,
                    lambda g, x, shape, out: g, moves=True)  # the pass itself unbroadcasts
# The settings of these two are the axis, and each input's place along it.
stacked = JoiningOp("stack", "stack([{}], axis={})",
                    lambda *args: np.stack(args[:-2], args[-2]), _own_part, moves=True)
joined = JoiningOp("concatenate", "concatenate([{}], axis={})",
                   lambda *args: np.concatenate(args[:-2], args[-2]), _own_part, moves=True)
# fmt: on
