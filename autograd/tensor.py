"""Tensor: an array that remembers how it was computed."""

import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import ndarray

from . import array_ops, cells, convert, dispatch, indexing, modes, nonfinite, reductions
from .array_ops import receive
from .graph import NONE_YET, Node, next_id
from .modes import STRICT, recording
from .value import new


class Tensor(Node):
    """An array of numbers that can tell you their gradients.

    >>> w = Tensor([1.0, 2.0])
    >>> (w * w).sum().backward()
    >>> w.grad
    array([2., 4.])
    """

    # The graph relies on `_data`, so that array is never changed and never handed out. `.data`
    # lends a copy instead, and `_now` takes in whatever was written to the copy.
    __slots__ = (
        "_lent",
        "_lent_grad",  # `_grad` may be shared with other nodes, until `.grad` makes this copy
        "_trainable",  # a mask if only some cells are frozen; None otherwise
    )

    def __init__(self, data: Any, label: str = "", *, requires_grad: bool = True) -> None:
        Node.__init__(self, convert.as_array(data, "the Tensor's data"), label, requires_grad)
        self._lent: Any = None
        self._lent_grad: Any = None
        self._trainable: Any = None
        self._grad = None  # zeros, not yet made

    def _pass_back(self, saved: tuple, grads: dict, patches: dict) -> None:
        upstream = self._gather(grads, patches) if patches else grads[self]
        op, i = self.op, -1
        for source in self._sources:
            i += 1
            if source not in grads:
                continue
            if op.scalar is not None:
                local = op.rules[i](*saved)
                piece = upstream if type(local) is float and local == 1 else upstream * local
            elif op is indexing.index:
                patches.setdefault(source, []).append((saved[1], upstream))
                continue
            else:
                piece = op.vjp(i, upstream, saved) if op.variadic else op.rules[i](upstream, *saved)
            if (
                type(source) is Tensor
                and grads[source] is NONE_YET
                and piece.shape == source._data.shape
            ):
                grads[source] = piece
            else:
                receive(source, piece, grads)

    def _gather(self, grads: dict, patches: dict) -> Any:
        """Add up the gradients that came for parts of this Tensor, all in one go."""
        if self in patches:
            indices, pieces = zip(*patches.pop(self), strict=True)
            receive(self, indexing.scatter(*pieces, indices, self.shape), grads)
        return grads[self]

    def _seed(self) -> Any:
        data = self._data
        if isinstance(data, float) and math.isfinite(data):  # as nearly every loss is
            return ONE
        if data.size != 1:
            raise ValueError(
                f"A gradient starts from one number, and this Tensor has shape {self.shape}. "
                "Reduce it first, with .sum() or .mean()."
            )
        if not math.isfinite(data.item()):
            raise nonfinite.error(self)
        return np.ones(self.shape)

    def _grad_plus(self, grad: Any) -> Any:
        if not self._tracked:
            return self._grad
        if self._trainable is not None:
            grad = np.where(self._trainable, grad, 0.0)
        total = grad if self._grad is None else self._grad + grad
        flat = total if total.ndim == 1 else total.ravel("K")
        if not math.isfinite(flat.dot(flat)) and not np.isfinite(flat).all():  # dot is quicker
            raise nonfinite.overflowed()
        return total

    def _now(self) -> Any:
        if self._lent is not None:
            if sys.getrefcount(self._lent) == 2:  # nobody kept the copy, so it is ours again
                self._data, self._lent = self._lent, None
            elif self._lent.tobytes() != self._data.tobytes():
                self._data = self._lent.copy()
        return self._data

    def _track(self, wanted: bool) -> None:
        self._tracked, self._trainable = wanted, None

    @property
    def data(self) -> np.ndarray:
        """The numbers. Changing them leaves earlier results and their gradients alone.

        >>> t = Tensor([1, 2])
        >>> t.data[0] = 9
        >>> t
        Tensor([9., 2.])
        """
        modes.refuse_in_trace(".data")
        lent = self._lent
        if lent is None:
            lent = self._lent = np.array(self._data, order="C")
        return lent

    @data.setter
    def data(self, data: Any) -> None:
        self.data[...] = self._fitted(data, ".data")

    @property
    def grad(self) -> np.ndarray:
        """The slopes that `backward()` found here, in the shape of the data.

        >>> Tensor([1, 2]).grad
        array([0., 0.])
        """
        modes.refuse_in_trace(".grad")
        if self._grad is None:
            self._grad = self._lent_grad = np.zeros(self.shape)
        elif self._grad is not self._lent_grad:
            grad = np.array(self._grad, float, order="C")
            if self.op is not None:
                grad[~np.isfinite(grad)] = 0.0  # these reached no leaf, or the pass had failed
            self._grad = self._lent_grad = grad
        return self._grad

    @grad.setter
    def grad(self, grad: Any) -> None:
        if grad is None:
            self._grad = self._lent_grad = None
        else:
            self.grad[...] = self._fitted(grad, ".grad")

    def _fitted(self, data: Any, what: str) -> np.ndarray:
        array = convert.as_array(data, what, copy=False)
        if array.ndim and array.shape != self.shape:
            raise ValueError(
                f"{what} has shape {self.shape}, so it cannot take an array of shape "
                f"{array.shape}. Reshape the array, or make a new Tensor."
            )
        return array

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis.

        >>> Tensor([[1, 2, 3]]).shape
        (1, 3)
        """
        return self._data.shape

    @property
    def ndim(self) -> int:
        """The number of axes.

        >>> Tensor([[1, 2, 3]]).ndim
        2
        """
        return self._data.ndim

    @property
    def size(self) -> int:
        """The number of cells.

        >>> Tensor([[1, 2, 3]]).size
        3
        """
        return self._data.size

    @property
    def T(self) -> "Tensor":
        """The axes in reverse order.

        >>> Tensor([[1, 2, 3]]).T.shape
        (3, 1)
        """
        return self.transpose()

    def values(self) -> Any:
        """The cells as Values, in nested lists. They read and write this Tensor's numbers.

        >>> t = Tensor([2, 3])
        >>> a, b = t.values()
        >>> (a * b).backward()
        >>> t.grad
        array([3., 2.])
        """
        return cells.open_up(self)

    def reshape(self, *shape: Any) -> "Tensor":
        """The same cells in another shape. One length may be -1, for "the rest".

        >>> Tensor([1, 2, 3, 4]).reshape(2, -1).shape
        (2, 2)
        """
        return apply(array_ops.reshape, (self,), _lengths(shape))

    def transpose(self, *axes: Any) -> "Tensor":
        """The axes in the given order, or reversed.

        >>> Tensor(np.zeros((2, 3, 4))).transpose(1, 0, 2).shape
        (3, 2, 4)
        """
        order = _lengths(axes) if axes and axes[0] is not None else range(self.ndim)[::-1]
        return apply(array_ops.transpose, (self,), tuple(order))

    def squeeze(self, axis: Any = None) -> "Tensor":
        """Without the axes of length 1, or without the given one.

        >>> Tensor([[1], [2]]).squeeze()
        Tensor([1., 2.])
        """
        return self.reshape(self._data.squeeze(axis).shape)

    def sum(self, axis: Any = None, *, keepdims: bool = False) -> "Tensor":
        """The total, of everything or along the given axes.

        >>> Tensor([[1, 2], [3, 4]]).sum(axis=0)
        Tensor([4., 6.])
        """
        return apply(reductions.total, (self,), axis, keepdims)

    def mean(self, axis: Any = None, *, keepdims: bool = False) -> "Tensor":
        """The average.

        >>> Tensor([1, 2]).mean()
        Tensor(1.5)
        """
        return apply(reductions.mean, (self,), axis, keepdims)

    def max(self, axis: Any = None, *, keepdims: bool = False) -> "Tensor":
        """The largest cell. Cells that tie share the gradient.

        >>> Tensor([7, 1, 7]).max()
        Tensor(7.)
        """
        return apply(reductions.largest, (self,), axis, keepdims)

    def min(self, axis: Any = None, *, keepdims: bool = False) -> "Tensor":
        """The smallest cell. Cells that tie share the gradient.

        >>> Tensor([7, 1, 7]).min()
        Tensor(1.)
        """
        return apply(reductions.smallest, (self,), axis, keepdims)

    def prod(self, axis: Any = None, *, keepdims: bool = False) -> "Tensor":
        """The product.

        >>> Tensor([2, 3, 4]).prod()
        Tensor(24.)
        """
        return apply(reductions.prod, (self,), axis, keepdims)

    def var(self, axis: Any = None, *, keepdims: bool = False, ddof: int = 0) -> "Tensor":
        """The variance. As in NumPy it divides by n; `ddof=1` divides by n - 1.

        >>> Tensor([1, 5]).var()
        Tensor(4.)
        """
        return apply(reductions.var, (self,), axis, keepdims, ddof)

    def std(self, axis: Any = None, *, keepdims: bool = False, ddof: int = 0) -> "Tensor":
        """The standard deviation: the square root of the variance.

        >>> Tensor([1, 5]).std()
        Tensor(2.)
        """
        return apply(reductions.std, (self,), axis, keepdims, ddof)

    def argmax(self, axis: Any = None) -> Any:
        """Where the largest cell is, as plain integers.

        >>> Tensor([[1, 9], [5, 2]]).argmax(axis=1)
        array([1, 0])
        """
        return np.argmax(self, axis)

    def __getitem__(self, index: Any) -> "Tensor":
        return indexing.getitem(self, index)

    def __setitem__(self, index: Any, data: Any) -> None:
        raise TypeError(
            "A Tensor cannot be changed inside the graph. Build a new one with where(mask, a, b) "
            "or stack([...]), or set its numbers with t.data[index] = ..."
        )

    def __len__(self) -> int:
        return len(self._data)

    def __iter__(self) -> Iterator["Tensor"]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, item: Any) -> bool:
        return bool(np.any(np.equal(self, item)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        self._leave("Turning a Tensor into an array", "stack([...]) or np.exp(t)", ".data")
        return np.array(self._now(), dtype)

    def __reduce__(self) -> tuple:
        make, args, (_, state) = super().__reduce__()
        grad = None if self._grad is None else state["grad"]
        return make, args, (None, {**state, "grad": grad, "_trainable": self._trainable})

    def __repr__(self) -> str:
        data = np.asarray(self._now())
        text = np.array2string(
            data, separator=", ", prefix="Tensor(", floatmode="unique", threshold=100
        )
        shape = "" if 0 < data.size <= 100 else f", shape={data.shape}"
        return f"Tensor({text}{shape}{self._options()})"


ONE, FLOAT = np.float64(1.0), np.dtype(float)

# Freeing one large block, never touched, teaches glibc's allocator to keep such blocks for reuse.
# Otherwise it hands every large temporary back to the system, which is several times slower.
np.empty(4_000_000)


def apply(op: Any, operands: tuple, *params: Any) -> Any:
    """Apply an op. This takes the everyday case, tracked Tensors with float64 arrays and floats
    and a finite result, and leaves the rest to dispatch.apply."""
    sources: list = []
    saved, tracked = [], False
    x: Any
    for x in operands:
        if type(x) is Tensor and x._tracked:
            sources.append(x)
            saved.append(x._data if x._lent is None else x._now())
            tracked = True
        elif type(x) is float or (type(x) is ndarray and x.dtype is FLOAT and x.ndim > 1):
            sources.append(None)
            saved.append(x.copy() if type(x) is ndarray else x)
        else:
            return dispatch.apply(op, operands, *params)
    if not (tracked and recording()):
        return dispatch.apply(op, operands, *params)
    saved += params
    try:
        out = STRICT.copy().run(op.array, *saved)
    except (FloatingPointError, ValueError):
        return dispatch.apply(op, operands, *params)
    saved.append(out)
    return wrap(out, op, tuple(sources), tuple(saved))


def wrap(array: Any, op: Any = None, sources: tuple = (), saved: tuple = ()) -> Tensor:
    """A Tensor around a float64 array that nobody will change. No checks, and no copy."""
    node = new(Tensor)
    node.op = op
    node._data = array
    node._id = next_id()
    node._operands = node._sources = sources
    node._saved = saved
    node._tracked = op is not None
    node._role = node.label = ""
    node._grad = node._lent = node._lent_grad = node._trainable = None
    return node


def _lengths(args: tuple) -> tuple:
    """Both `reshape(2, 3)` and `reshape((2, 3))`."""
    return tuple(args[0]) if len(args) == 1 and np.iterable(args[0]) else args
