"""The methods and attributes that a Tensor shares with NumPy's arrays, under NumPy's own names."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self, cast

import numpy as np
lazy from numpy.typing import DTypeLike

from .. import hooks
from ..engine import Node
from ..scalar.modes import observer
from ..spellings import hint_options
from . import ops, reductions
from .convert import Array, Data, Function, is_floating
from .reductions import Axis
from .refusals import INSTEAD, library_call, no_rule
from .storage import ArrayNode

CALLED_AS_METHODS = """
    arccos arccosh arcsin arcsinh arctan arctan2 arctanh cbrt conjugate cosh deg2rad degrees exp2
    expm1 fabs fmod hypot log10 log1p log2 rad2deg radians rint sinh
"""


class Method(Protocol):
    """Tells an editor that a method gives a Tensor."""

    def __get__[T](self, instance: T, owner: type) -> Callable[..., T]: ...


def _for_data(function: Function) -> Callable[..., Any]:
    """NumPy's function as a method."""

    def method(self: object, *args: Any, **options: Any) -> Any:
        return function(self, *args, **options)

    method.__name__, method.__doc__ = function.__name__, f"See `np.{function.__name__}`."
    return hint_options(method)


def _for_nodes(function: Function) -> Method:
    """The same, for one that gives a Tensor."""
    return cast(Method, _for_data(function))


def add_ufunc_methods() -> None:
    """On an array of nodes, `np.sinh` calls each cell's `.sinh()`. Supply the missing ones."""
    for name in CALLED_AS_METHODS.split():
        setattr(Node, name, _for_data(getattr(np, name)))


class LikeAnArray(ArrayNode):
    __slots__ = ()

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of cells."""
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """float64; but object for one tracked number, since that is how NumPy's arrays hold it."""
        return np.dtype(object if not self.shape and self._must_stay() else float)

    @property
    def itemsize(self) -> int:
        """The bytes in one cell."""
        return self.peek().itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in all the cells."""
        return self.size * self.itemsize

    @property
    def T(self) -> Self:
        """The axes in reverse order."""
        return self.transpose()

    @property
    def mT(self) -> Self:
        """The last two axes swapped: each matrix of a stack, transposed."""
        return self.swapaxes(-1, -2)

    @property
    def flat(self) -> Self:
        """The cells in one row."""
        return self.ravel()

    @property
    def real(self) -> Self:
        """The Tensor itself."""
        return self

    @property
    def imag(self) -> Array:
        """Zeros."""
        return np.zeros(self.shape)

    # Changes of shape.

    def reshape(self, *shape: int | Sequence[int], order: str = "C") -> Self:
        """The same cells in another shape. One length may be -1, for "the rest"."""
        if order == "F":
            return self.T.reshape(_lengths(shape)[::-1]).T
        if order != "C":
            raise no_rule("reshape", f"order={order!r}")
        return ops.reshape(self, _lengths(shape))

    def transpose(self, *axes: int | Sequence[int] | None) -> Self:
        """The axes in the given order, or reversed."""
        order = _lengths(axes) if axes and axes[0] is not None else range(self.ndim)[::-1]
        return ops.transpose(self, tuple(order))

    @hint_options
    def squeeze(self, axis: Axis = None) -> Self:
        """Without the axes of length 1, or without the given one."""
        squeezed = self.reshape(self.peek().squeeze(axis).shape)
        squeezed.axis_added = False
        return squeezed

    def ravel(self, order: str = "C") -> Self:
        """The cells in one row."""
        return self.reshape(-1, order=order)

    def flatten(self, order: str = "C") -> Self:
        """A copy of the cells, in one row."""
        return ops.flatten(self if order == "C" else self.ravel(order))

    # Reductions. `dtype` and `out` only keep NumPy's places: all is float64, and a node is new.

    @hint_options
    def sum(
        self,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        keepdims: bool = False,
    ) -> Self:
        """The total, of everything or along the given axes."""
        return reductions.total(self._only(dtype, out), axis, keepdims)

    @hint_options
    def mean(
        self,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        keepdims: bool = False,
    ) -> Self:
        """The average."""
        return reductions.mean(self._only(dtype, out), axis, keepdims)

    @hint_options
    def prod(
        self,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        keepdims: bool = False,
    ) -> Self:
        """The product."""
        return reductions.prod(self._only(dtype, out), axis, keepdims)

    @hint_options
    def max(self, axis: Axis = None, out: None = None, keepdims: bool = False) -> Self:
        """The largest cell. Cells that tie share the gradient."""
        return reductions.largest(self._only(None, out), axis, keepdims)

    @hint_options
    def min(self, axis: Axis = None, out: None = None, keepdims: bool = False) -> Self:
        """The smallest cell. Cells that tie share the gradient."""
        return reductions.smallest(self._only(None, out), axis, keepdims)

    @hint_options
    def var(
        self,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        ddof: int = 0,
        keepdims: bool = False,
    ) -> Self:
        """The variance. As in NumPy it divides by n; `ddof=1` divides by n - 1."""
        return reductions.var(self._only(dtype, out), axis, keepdims, ddof)

    @hint_options
    def std(
        self,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        ddof: int = 0,
        keepdims: bool = False,
    ) -> Self:
        """The standard deviation: the square root of the variance."""
        return reductions.std(self._only(dtype, out), axis, keepdims, ddof)

    def _only(self, dtype: DTypeLike | None, out: object) -> Self:
        if out is not None or not (dtype is None or is_floating(dtype)):
            raise TypeError(
                "After the axis, NumPy's order has dtype and out, and a node takes neither: it is "
                "always new, and float64. Give keepdims= and ddof= by name."
            )
        return self

    # These are NumPy's functions of the same names.
    copy, dot, round = _for_nodes(np.copy), _for_nodes(np.dot), _for_nodes(np.round)
    cumsum, cumprod, trace = _for_nodes(np.cumsum), _for_nodes(np.cumprod), _for_nodes(np.trace)
    swapaxes, diagonal = _for_nodes(np.swapaxes), _for_nodes(np.diagonal)
    take, repeat = _for_nodes(np.take), _for_nodes(np.repeat)
    conj = conjugate = _for_nodes(np.conjugate)

    # And these are answered from the data.
    all, any, nonzero = _for_data(np.all), _for_data(np.any), _for_data(np.nonzero)
    argmax, argmin, argsort = _for_data(np.argmax), _for_data(np.argmin), _for_data(np.argsort)
    argpartition, searchsorted = _for_data(np.argpartition), _for_data(np.searchsorted)

    def compress(self, condition: Data, axis: int | None = None) -> Self:
        """The slices along an axis for which the condition holds."""
        return hooks.functions["numpy"]("compress", condition, self, axis)

    # The ways out of the graph.

    def _must_stay(self) -> bool:
        return observer() is not None or (self.requires_grad and hooks.recording.get())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        caller = library_call() if self._must_stay() else ""
        if caller.startswith("scipy") or caller in INSTEAD:
            hooks.on_access(caller)
            raise no_rule(caller)
        is_numpy = not caller or caller.startswith("np.")
        if is_numpy and self.dtype == object and dtype in (None, object):
            box = np.empty((), object)  # so that np.array([t[0] * t[1], t[2]]) keeps its nodes
            box[()] = self
            return box
        self._leave(
            f"The plain array that {caller or 'np.array, np.asarray or array.dot'} makes",
            "t itself, stack([...]) or array @ t",
            ".data",
        )
        return np.array(self.peek(), dtype)

    def astype(self, dtype: DTypeLike, copy: bool = True) -> Any:
        """Whole numbers or booleans from the data. As floats, a tracked Tensor stays a Tensor."""
        if is_floating(dtype) and self._must_stay():
            return self.copy() if copy else self
        if np.dtype(dtype).kind in "biu":
            hooks.on_access(f".astype({np.dtype(dtype)})")
            return self.peek().astype(dtype)
        return np.asarray(self, dtype)

    def tolist(self) -> Any:
        """The numbers in nested lists. Like `np.asarray`, it refuses to lose a gradient."""
        self._leave(".tolist()", "list(t) or t.values()", "t.data.tolist()")
        return self.peek().tolist()


def _lengths(args: tuple[Any, ...]) -> tuple[int, ...]:
    """Both `reshape(2, 3)` and `reshape((2, 3))`."""
    return tuple(args[0]) if len(args) == 1 and np.iterable(args[0]) else args
