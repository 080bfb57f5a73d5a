"""NumPy's own functions on nodes. NumPy hands such calls to us, and we answer with our ops."""

import inspect
import math
from functools import cache, partial
from typing import Any

import numpy as np

from . import array_ops, methods, ops, reductions, value
from .array_ops import as_tensor, concatenate, stack


def ufunc(function: Any, method: str, args: tuple, options: dict) -> Any:
    name = f"np.{function.__name__}" + ("" if method == "__call__" else f".{method}")
    if "out" in options:
        raise TypeError(f"{name} cannot write a node into an array: write a = a + t, not a += t.")
    if method != "__call__" or options or function not in UFUNCS:
        raise _no_rule(name + (f" with {', '.join(options)}=" if options else ""))
    return UFUNCS[function](*args)


def function(function: Any, args: tuple, options: dict) -> Any:
    name = f"{function.__module__}.{function.__name__}".replace("numpy", "np")
    if function not in FUNCTIONS:
        raise _no_rule(name)
    if options or len(args) > 2:
        try:
            _signature(FUNCTIONS[function]).bind(*args, **options)
        except TypeError as error:
            raise _no_rule(f"{name} called this way ({error})") from None
    return FUNCTIONS[function](*args, **options)


_signature = cache(inspect.signature)


def _no_rule(name: str) -> TypeError:
    return TypeError(
        f"There is no gradient rule for {name}. Write it with autograd's ops, add one with "
        "define_op, or call it on .data if you need no gradient."
    )


def _reduce(name: str, x: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return getattr(as_tensor(x), name)(axis, keepdims=keepdims)


def _spread(name: str, x: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    return getattr(as_tensor(x), name)(axis, keepdims=keepdims, ddof=ddof)


def _dot(a: Any, b: Any) -> Any:
    a, b = as_tensor(a), as_tensor(b)
    if b.ndim > 2 and a.ndim > 1:
        raise _no_rule("np.dot of stacked matrices (@ multiplies them in pairs)")
    return a @ b if a.ndim and b.ndim else a * b


def _norm(x: Any, *, axis: Any = None, keepdims: bool = False) -> Any:
    return reductions.norm(as_tensor(x), axis, keepdims)


def _axes_like(function: Any, x: Any, *args: Any, **options: Any) -> Any:
    """Reorder the axes as NumPy does for an array whose axis i has length i."""
    x = as_tensor(x)
    return x.transpose(function(np.empty(range(x.ndim)), *args, **options).shape)


def _shape_like(function: Any, x: Any, *args: Any, **options: Any) -> Any:
    x = as_tensor(x)
    return x.reshape(function(x._data, *args, **options).shape)


def _cells_like(function: Any, x: Any, *args: Any, **options: Any) -> Any:
    """Pick the cells that NumPy picks from an array of their positions."""
    x = as_tensor(x)
    return x.reshape(-1)[function(np.arange(x.size).reshape(x.shape), *args, **options)]


def _of_data(function: Any, x: Any, *args: Any, **options: Any) -> Any:
    """An answer that has no gradient to lose, such as a position or a yes or no."""
    return function(x._read(f"np.{function.__name__}"), *args, **options)


def _hstack(parts: Any) -> Any:
    parts = [np.atleast_1d(as_tensor(part)) for part in parts]
    return concatenate(parts, axis=min(parts[0].ndim - 1, 1))


# fmt: off
UFUNCS: dict[Any, Any] = {
    **{getattr(np, name): partial(value.binary, op) for name, op in {
        "add": ops.add, "subtract": ops.sub, "multiply": ops.mul, "divide": ops.div,
        "maximum": ops.maximum, "minimum": ops.minimum}.items()},
    **{op.array: partial(value.unary, op) for op in (
        ops.neg, ops.absolute, ops.exp, ops.log, ops.sqrt, ops.sin, ops.cos, ops.tan, ops.atan,
        ops.tanh)},
    **{op.array: partial(methods.compare, op) for op in ops.COMPARISONS},
    **{f: partial(_of_data, f) for f in (np.isnan, np.isinf, np.isfinite)},
    np.power: methods.power,
    np.matmul: methods.matmul,
    np.positive: lambda x: x,
    np.fabs: abs,
    np.square: lambda x: x**2,
    np.reciprocal: lambda x: 1 / x,
    np.log2: lambda x: x.log() / math.log(2),
    np.log10: lambda x: x.log() / math.log(10),
    np.sign: ops.sign,
    np.floor: ops.floor,
    np.bitwise_and: partial(methods.logic, ops.minimum),
    np.bitwise_or: partial(methods.logic, ops.maximum),
}
FUNCTIONS: dict[Any, Any] = {
    **{getattr(np, name): partial(_reduce, name) for name in ("sum", "mean", "max", "min", "prod")},
    **{getattr(np, name): partial(_spread, name) for name in ("var", "std")},
    **{f: partial(_axes_like, f) for f in (np.transpose, np.swapaxes, np.moveaxis)},
    **{f: partial(_shape_like, f) for f in (np.squeeze, np.expand_dims, np.atleast_1d,
                                            np.atleast_2d)},
    **{f: partial(_cells_like, f) for f in (np.flip, np.roll, np.tile, np.repeat, np.diagonal,
                                            np.take, np.take_along_axis)},
    **{f: partial(_of_data, f) for f in (np.argmax, np.argmin, np.argsort, np.any, np.all)},
    np.amax: partial(_reduce, "max"),
    np.amin: partial(_reduce, "min"),
    np.reshape: lambda x, shape: as_tensor(x).reshape(shape),
    np.ravel: lambda x: as_tensor(x).reshape(-1),
    np.broadcast_to: lambda x, shape: array_ops.broadcast(
        x, np.broadcast_to(x._data, shape).shape),
    np.stack: stack,
    np.concatenate: concatenate,
    np.hstack: _hstack,
    np.vstack: lambda parts: concatenate([np.atleast_2d(as_tensor(part)) for part in parts]),
    np.where: methods.where,
    np.clip: lambda x, a_min=None, a_max=None: methods.Methods.clip(x, a_min, a_max),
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
