"""Sums of products: what follows from einsum and @, and convolution."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..apply import as_tensor
from ..convert import Array, Data, Function
from ..ieee import flagged
from ..ops import ArrayOp, matmul
from . import einsum


def _tensordot(left: Data, right: Data, axes: Any = 2) -> Array:
    a, b = as_tensor(left), as_tensor(right)
    sides: Any = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    of_a, of_b = normalize_axis_tuple(sides[0], a.ndim), normalize_axis_tuple(sides[1], b.ndim)
    if [a.shape[i] for i in of_a] != [b.shape[i] for i in of_b]:
        raise ValueError(
            f"Cannot sum over axes {of_a} of shape {a.shape} with axes {of_b} of shape {b.shape}: "
            "their lengths differ."
        )
    partner = dict(zip(of_b, of_a, strict=True))
    names = [partner.get(i, a.ndim + i) for i in range(b.ndim)]
    kept = [name for name in (*range(a.ndim), *names) if name not in of_a]
    return einsum.on_nodes(a, range(a.ndim), b, names, kept)


def _dot(left: Data, right: Data) -> Array:
    a, b = as_tensor(left), as_tensor(right)
    if not a.ndim or not b.ndim:
        return a * b
    return a @ b if b.ndim <= 2 else _tensordot(a, b, (-1, -2))


def _inner(left: Data, right: Data) -> Array:
    a, b = as_tensor(left), as_tensor(right)
    return _tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


def _vecdot(left: Data, right: Data, axis: int = -1) -> Array:
    a, b = (np.moveaxis(as_tensor(x), axis, -1) for x in (left, right))
    return (a[..., None, :] @ b[..., None])[..., 0, 0]


def _outer(a: Data, b: Data) -> Array:
    return as_tensor(a).reshape(-1, 1) * as_tensor(b).reshape(1, -1)


def _kron(left: Data, right: Data) -> Array:
    a, b = as_tensor(left), as_tensor(right)
    axes = max(a.ndim, b.ndim)
    outer, inner = ((1,) * (axes - x.ndim) + x.shape for x in (a, b))
    blocks = a.reshape([k for n in outer for k in (n, 1)])
    cells = b.reshape([k for n in inner for k in (1, n)])
    return (blocks * cells).reshape([m * n for m, n in zip(outer, inner, strict=True)])


def _trace(x: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    return np.diagonal(x, offset, axis1, axis2).sum(axis=-1)


def _cross(
    left: Data, right: Data, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: Any = None
) -> Array:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = np.moveaxis(as_tensor(left), axisa, -1), np.moveaxis(as_tensor(right), axisb, -1)
    if a.shape[-1] == b.shape[-1] == 2:
        return (a[..., :1] * b[..., 1:] - a[..., 1:] * b[..., :1])[..., 0]
    if not a.shape[-1] == b.shape[-1] == 3:
        raise ValueError(f"np.cross takes vectors of length 3, not shapes {a.shape} and {b.shape}.")
    ahead, behind = [1, 2, 0], [2, 0, 1]
    return np.moveaxis(a[..., ahead] * b[..., behind] - a[..., behind] * b[..., ahead], -1, axisc)


def _convolve_rule(g: Array, x: Array, other: Array) -> Array:
    return convolve(g, other[::-1], "full" if len(g) + len(other) - 1 == len(x) else "valid")


convolve: ArrayOp = ArrayOp(
    "convolve",
    "convolve({}, {}, '{}')",
    lambda a, b, mode: flagged(np.convolve(a, b, mode)),
    lambda g, a, b, mode, out: _convolve_rule(g, a, b),
    lambda g, a, b, mode, out: _convolve_rule(g, b, a),
)


def _convolve(left: Data, right: Data, mode: str = "full") -> Array:
    a, b = np.atleast_1d(as_tensor(left)), np.atleast_1d(as_tensor(right))
    if mode in ("full", "valid"):
        return convolve(a, b, mode)
    if mode != "same":
        raise ValueError(f"mode must be 'full', 'same' or 'valid', not {mode!r}.")
    shorter, longer = sorted((len(a), len(b)))
    return convolve(a, b, "full")[(shorter - 1) // 2 :][:longer]


def _correlate(left: Data, right: Data, mode: str = "valid") -> Array:
    a, b = as_tensor(left), as_tensor(right)
    return _convolve(a, b[::-1], mode) if len(a) >= len(b) else _convolve(b, a[::-1], mode)[::-1]


def _multi_dot(arrays: Sequence[Data]) -> Array:
    """The product, in an order that takes little work."""
    factors = [as_tensor(x) for x in arrays]
    if len(factors) < 2 or any(x.ndim > 2 for x in factors):
        raise np.linalg.LinAlgError("multi_dot takes two or more matrices. For stacks, write @.")
    while len(factors) > 2:  # always get rid of the longest inner axis
        i = max(range(len(factors) - 1), key=lambda i: factors[i].shape[-1])
        factors[i : i + 2] = [factors[i] @ factors[i + 1]]
    return reduce(matmul, factors)


def _matrix_power(a: Array, n: int) -> Any:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2] or n != int(n):
        raise np.linalg.LinAlgError(f"Cannot raise shape {a.shape} to the matrix power {n}.")
    if n <= 0:
        return _matrix_power(np.linalg.inv(a), -n) if n else np.eye(a.shape[-1]) + np.zeros(a.shape)
    if n == 1:
        return a
    return a @ _matrix_power(a, n - 1) if n % 2 else _matrix_power(a @ a, n // 2)


TABLE: dict[str, Function] = {
    **dict.fromkeys(["np.matmul", "np.linalg.matmul"], lambda a, b: matmul(a, b)),
    **dict.fromkeys(["np.tensordot", "np.linalg.tensordot"], _tensordot),
    **dict.fromkeys(["np.vecdot", "np.linalg.vecdot"], _vecdot),
    **dict.fromkeys(["np.outer", "np.linalg.outer"], _outer),
    "np.einsum": einsum.on_nodes,
    "np.dot": _dot,
    "np.inner": _inner,
    "np.vdot": lambda a, b: as_tensor(a).reshape(-1) @ as_tensor(b).reshape(-1),
    "np.matvec": lambda a, v: (as_tensor(a) @ as_tensor(v)[..., None])[..., 0],
    "np.vecmat": lambda v, a: (as_tensor(v)[..., None, :] @ as_tensor(a))[..., 0, :],
    "np.cross": _cross,
    "np.linalg.cross": lambda a, b, axis=-1: _cross(a, b, axis=axis),
    "np.kron": _kron,
    "np.trace": _trace,
    "np.linalg.trace": lambda x, offset=0: _trace(x, offset, -2, -1),
    "np.linalg.multi_dot": _multi_dot,
    "np.linalg.matrix_power": _matrix_power,
    "np.convolve": _convolve,
    "np.correlate": _correlate,
}
