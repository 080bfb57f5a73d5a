"""NumPy's own functions on nodes. NumPy hands such calls to us, and we answer with our ops."""

import inspect
import math
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import numpy as np

from .. import hooks
from ..engine import Node
from ..scalar import ops
from . import comparisons, functions, reductions
from .apply import as_tensor, call, stack
from .convert import Data, numbers
from .functions import concatenate
from .kernels import KERNELS
from .ops import broadcast, matmul
from .reductions import Axis
from .tensor import Tensor

Function = Callable[..., Any]


def ufunc(asked: np.ufunc, method: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = f"np.{asked.__name__}" + ("" if method == "__call__" else f".{method}")
    if "out" in options:
        raise TypeError(f"{name} cannot write a node into an array: write a = a + t, not a += t.")
    if method != "__call__" or options or asked not in UFUNCS:
        raise _no_rule(name + (f" with {', '.join(options)}=" if options else ""))
    return UFUNCS[asked](*args)


def function(asked: Function, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = f"{asked.__module__}.{asked.__name__}".replace("numpy", "np")
    if asked not in FUNCTIONS:
        raise _no_rule(name)
    if options or len(args) > 1:
        try:
            _signature(FUNCTIONS[asked]).bind(*args, **options)
        except TypeError as error:
            raise _no_rule(f"{name} called this way ({error})") from None
    return FUNCTIONS[asked](*args, **options)


_signature = cache(inspect.signature)


def _no_rule(name: str) -> TypeError:
    return TypeError(
        f"There is no gradient rule for {name}. Write it with autograd's ops, or add one with "
        "define_op. If you need no gradient, call it on .data, or on what grad and its relatives "
        "give inside `with no_grad():`."
    )


def _reduce(name: str, x: Data, axis: Axis = None, *, keepdims: bool = False) -> Tensor:
    return getattr(as_tensor(x), name)(axis, keepdims=keepdims)


def _spread(
    name: str, x: Data, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False
) -> Tensor:
    return getattr(as_tensor(x), name)(axis, keepdims=keepdims, ddof=ddof)


def _dot(a: Data, b: Data) -> Tensor:
    left, right = as_tensor(a), as_tensor(b)
    if right.ndim > 2 and left.ndim > 1:
        raise _no_rule("np.dot of stacked matrices (@ multiplies them in pairs)")
    return left @ right if left.ndim and right.ndim else left * right


def _norm(x: Data, *, axis: Axis = None, keepdims: bool = False) -> Tensor:
    return reductions.norm(as_tensor(x), axis, keepdims)


def _axes_like(asked: Function, x: Data, *args: Any, **options: Any) -> Tensor:
    """Reorder the axes as NumPy does for an array whose axis i has length i."""
    tensor = as_tensor(x)
    return tensor.transpose(asked(np.empty(range(tensor.ndim)), *args, **options).shape)


def _shape_like(asked: Function, x: Data, *args: Any, **options: Any) -> Tensor:
    """Take the shape that NumPy gives to the same numbers."""
    return as_tensor(x).reshape(asked(numbers(x), *args, **options).shape)


def _cells_like(asked: Function, x: Data, *args: Any, **options: Any) -> Tensor:
    """Pick the cells that NumPy picks from an array of their positions."""
    tensor = as_tensor(x)
    positions = np.arange(tensor.size).reshape(tensor.shape)
    return tensor.reshape(-1)[asked(positions, *args, **options)]


def _of_data(asked: Function, x: Node, *args: Any, **options: Any) -> Any:
    """An answer that has no gradient to lose, such as a position or a yes or no."""
    hooks.on_access(f"np.{asked.__name__}")
    return asked(x.peek(), *args, **options)


def _hstack(parts: Iterable[Data]) -> Tensor:
    rows = [np.atleast_1d(as_tensor(part)) for part in parts]
    return concatenate(rows, axis=min(rows[0].ndim - 1, 1))


# fmt: off
UFUNCS: dict[Any, Function] = {
    **{KERNELS[op]: partial(call, op) for op in (
        ops.add, ops.sub, ops.mul, ops.div, ops.maximum, ops.minimum, ops.neg, ops.absolute,
        ops.exp, ops.log, ops.sqrt, ops.sin, ops.cos, ops.tan, ops.atan, ops.tanh, ops.sign,
        ops.floor)},
    **{KERNELS[op]: partial(comparisons.compare, op) for op in ops.COMPARISONS},
    **{f: partial(_of_data, f) for f in (np.isnan, np.isinf, np.isfinite)},
    np.power: functions.power,
    np.matmul: matmul,
    np.positive: lambda x: x,
    np.fabs: abs,
    np.square: lambda x: x**2,
    np.reciprocal: lambda x: 1 / x,
    np.log2: lambda x: x.log() / math.log(2),
    np.log10: lambda x: x.log() / math.log(10),
    np.bitwise_and: partial(comparisons.logic, ops.minimum),
    np.bitwise_or: partial(comparisons.logic, ops.maximum),
}
FUNCTIONS: dict[Any, Function] = {
    **{getattr(np, name): partial(_reduce, name) for name in ("sum", "mean", "max", "min", "prod")},
    **{getattr(np, name): partial(_spread, name) for name in ("var", "std")},
    **{f: partial(_axes_like, f) for f in (np.transpose, np.swapaxes, np.moveaxis)},
    **{f: partial(_shape_like, f) for f in (np.expand_dims, np.atleast_1d, np.atleast_2d)},
    **{f: partial(_cells_like, f) for f in (np.flip, np.roll, np.tile, np.repeat, np.diagonal,
                                            np.take, np.take_along_axis)},
    **{f: partial(_of_data, f) for f in (np.argmax, np.argmin, np.argsort, np.any, np.all)},
    np.amax: partial(_reduce, "max"),
    np.amin: partial(_reduce, "min"),
    np.reshape: lambda x, shape: as_tensor(x).reshape(shape),
    np.squeeze: lambda x, axis=None: as_tensor(x).squeeze(axis),
    np.ravel: lambda x: as_tensor(x).reshape(-1),
    np.broadcast_to: lambda x, shape: broadcast(x, np.broadcast_to(x.peek(), shape).shape),
    np.stack: stack,
    np.concatenate: concatenate,
    np.hstack: _hstack,
    np.vstack: lambda parts: concatenate([np.atleast_2d(as_tensor(part)) for part in parts]),
    np.where: functions.where,
    np.clip: lambda x, a_min=None, a_max=None: functions.clip(x, a_min, a_max),
    np.dot: _dot,
    np.outer: lambda a, b: as_tensor(a).reshape(-1, 1) * as_tensor(b).reshape(1, -1),
    np.trace: lambda x: np.diagonal(x).sum(axis=-1),
    np.linalg.norm: _norm,
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: len(x.shape),
    np.size: lambda x: math.prod(x.shape),
    np.zeros_like: lambda x: np.zeros(x.shape),
    np.ones_like: lambda x: np.ones(x.shape),
}
# fmt: on
