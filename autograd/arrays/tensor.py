"""Tensor: an array that remembers how it was computed."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from .. import engine, hooks
from ..engine import Grads, Node, add, div, mul, neg, sub
from ..scalar.modes import observer
from . import cells, chain, indexing, ops
from .aliases import overwritten
from .convert import Array, Data, as_array
from .ieee import quiet
from .ndarray import LikeAnArray

_hand_back = quiet(chain.hand_back)  # whoever runs the pass looks for inf and nan at its end


class Tensor(LikeAnArray):
    """An array of numbers that can tell you their gradients.

    >>> w = Tensor([1.0, 2.0])
    >>> (w * w).sum().backward()
    >>> w.grad
    array([2., 4.])
    """

    __slots__ = ()

    def backward(self, upstream: Data | None = None) -> None:
        """Put the slope of this result in the `.grad` of everything that went into it.

        If the result is more than one number, give `upstream`: the gradient at each of its cells.

        >>> w = Tensor([1.0, 2.0])
        >>> (w * w).backward([1, 10])
        >>> w.grad
        array([ 2., 40.])
        """
        engine.run_backward(self, self.first_gradient(upstream))

    def first_gradient(self, upstream: Data | None = None) -> Array:
        """The gradient that a backward pass from here starts with: `upstream`, or dL/dL = 1."""
        if upstream is None:
            if self.size != 1:
                raise ValueError(
                    f"A gradient starts from one number, and this Tensor has shape {self.shape}. "
                    "Reduce it first, with .sum() or .mean(), or give backward() an upstream."
                )
            return np.array(1.0, ndmin=self.ndim)
        given = as_array(upstream.peek() if isinstance(upstream, Node) else upstream, "upstream")
        if given.shape != self.shape:
            raise ValueError(
                f"upstream needs this Tensor's shape, {self.shape}, not {given.shape}."
            )
        return given

    def hand_back(self, grads: Grads) -> None:
        if self.op is None:  # a leaf only collects what it was sent
            chain.gather(self, grads)
        else:
            _hand_back(self, grads, self.saved, self.wanted)

    # fmt: off
    def __add__(self, other: Data) -> Tensor: return hooks.apply_to_others(add, (self, other))
    def __sub__(self, other: Data) -> Tensor: return hooks.apply_to_others(sub, (self, other))
    def __mul__(self, other: Data) -> Tensor: return hooks.apply_to_others(mul, (self, other))
    def __truediv__(self, other: Data) -> Tensor: return hooks.apply_to_others(div, (self, other))
    def __radd__(self, other: Data) -> Tensor: return hooks.apply_to_others(add, (other, self))
    def __rsub__(self, other: Data) -> Tensor: return hooks.apply_to_others(sub, (other, self))
    def __rmul__(self, other: Data) -> Tensor: return hooks.apply_to_others(mul, (other, self))
    def __rtruediv__(self, other: Data) -> Tensor: return hooks.apply_to_others(div, (other, self))
    def __neg__(self) -> Tensor: return hooks.apply_to_others(neg, (self,))
    def __matmul__(self, other: Data) -> Tensor: return ops.matmul(self, other)
    def __rmatmul__(self, other: Data) -> Tensor: return ops.matmul(other, self)
    def __pow__(self, other: Data) -> Tensor: return hooks.functions["power"](self, other)
    def __rpow__(self, other: Data) -> Tensor: return hooks.functions["power"](other, self)
    def __ipow__(self, other: Data) -> Tensor: return self._in_place_of(self ** other)
    def __imatmul__(self, other: Data) -> Tensor: return self._in_place_of(self @ other)
    def __imod__(self, other: object) -> Tensor: return self._in_place_of(self % other)
    def __ifloordiv__(self, other: object) -> Tensor: return self._in_place_of(self // other)
    # fmt: on

    def _augmented(self, sign: str, combine: Callable[[Any, Any], Self], other: object) -> Self:
        return self._in_place_of(super()._augmented(sign, combine, other))

    def _in_place_of(self, new: Self) -> Self:
        if changes := overwritten.get():
            changes.note(self)
        return new

    def values(self) -> Any:
        """The cells as Values, in nested lists. They read and write this Tensor's numbers.

        >>> t = Tensor([2, 3])
        >>> a, b = t.values()
        >>> (a * b).backward()
        >>> t.grad
        array([3., 2.])
        """
        return cells.open_up(self)

    def __getitem__(self, index: object) -> Tensor:
        parts = index if isinstance(index, tuple) else (index,)
        watching = observer()
        if watching and any(isinstance(part, Node) for part in parts):
            picked = watching.pick(self, parts)
            if isinstance(picked, Tensor):
                return picked
        return indexing.index(self, tuple(map(indexing.private_copy, parts)))

    def __setitem__(self, index: object, data: object) -> None:
        raise TypeError(
            "A Tensor cannot be changed inside the graph. Build a new one with where(mask, a, b) "
            "or stack([...]). To set a leaf's numbers, with no gradient, write t.data[index] = ..."
        )

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("This Tensor is one number, so it has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, item: Data) -> bool:
        return bool(np.any(self == item))

    def __repr__(self) -> str:
        data = np.asarray(self.peek())
        text = np.array2string(
            data, separator=", ", prefix="Tensor(", floatmode="unique", threshold=100
        )
        shape = "" if 0 < data.size <= 100 else f", shape={data.shape}"
        return f"Tensor({text}{shape}{self._options()})"
