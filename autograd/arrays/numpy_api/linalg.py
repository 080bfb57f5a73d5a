"""np.linalg: NumPy's arguments, results and errors, on the ops of matrices.py."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...scalar import ops
from ...scalar.modes import observer
from .. import reductions
from ..apply import as_tensor
from ..convert import Array, Data, Function, numbers
from ..kernels import all_finite
from ..ops import MatrixOp
from ..reductions import Axis, axes_of
from . import matrices

ROUNDING = 1e-15  # the share of the largest value below which pinv drops one, unless you say


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _checked(op: MatrixOp, *given: Data) -> Array:
    """The op's result; or NumPy's own LinAlgError, as for a singular matrix."""
    arrays, numpys = [as_tensor(x) for x in given], getattr(np.linalg, op.name)
    if arrays[0].ndim < 2:
        raise np.linalg.LinAlgError(f"{op.name} takes a matrix, not shape {arrays[0].shape}.")
    out = op(*arrays)
    if watching := observer():
        watching.expect_finite([out])
        watching.met_an_error |= not all_finite(out)
    if not all_finite(out):
        numpys(*map(numbers, arrays[:1] if op is matrices.cut_pinv else arrays))
    return out


def _solve(a: Data, b: Data) -> Array:
    right = as_tensor(b)
    if right.ndim == 1:
        return _checked(matrices.solve, a, right[:, None])[..., 0]
    return _checked(matrices.solve, a, right)


def _slogdet(a: Data) -> SlogdetResult:
    both = _checked(matrices.slogdet, a)
    return SlogdetResult(ops.detach(both)[..., 0], both[..., 1])


def _cholesky(a: Array, upper: bool = False) -> Array:
    return _checked(matrices.cholesky, a.mT).mT if upper else _checked(matrices.cholesky, a)


def _eigh(a: Array, UPLO: str = "L") -> EighResult:
    if UPLO.upper() not in ("L", "U"):
        raise ValueError(f"UPLO must be 'L' or 'U', not {UPLO!r}.")
    packed = _checked(matrices.eigh if UPLO.upper() == "L" else matrices.upper_eigh, a)
    return EighResult(packed[..., 0, :], packed[..., 1:, :])


def _svd(a: Array, full_matrices: bool = True, compute_uv: bool = True) -> SVDResult | Array:
    packed = _checked(matrices.svd, a)
    if not compute_uv:
        return packed[..., 0, :]
    _, u, v = matrices.parts(packed, a)
    if full_matrices and a.shape[-2] > a.shape[-1]:
        u = np.concatenate([u, matrices.spare(a)], axis=-1)
    if full_matrices and a.shape[-2] < a.shape[-1]:
        v = np.concatenate([v, matrices.spare(a)], axis=-1)
    return SVDResult(u, packed[..., 0, :], v.mT)


def _pinv(a: Array, rcond: Data | None = None, rtol: Data | None = ROUNDING) -> Array:
    cutoff = rtol if rcond is None else rcond
    if cutoff is ROUNDING:
        return _checked(matrices.pinv, a)
    share = as_tensor(max(a.shape[-2:]) * matrices.EPSILON if cutoff is None else cutoff)
    return _checked(matrices.cut_pinv, a, share[..., None, None])


def _norm(x: Data, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> Array:
    tensor = as_tensor(x)
    axes = axes_of(tensor, axis)
    if ord is None or (ord, len(axes)) in ((2, 1), ("fro", 2)):
        return reductions.norm(tensor, axis, keepdims)
    if len(axes) == 1 and not isinstance(ord, str):
        return _vector_norm(tensor, axes, keepdims, ord)
    if len(axes) != 2 or ord not in ("nuc", 1, -1, 2, -2, math.inf, -math.inf):
        raise ValueError(f"There is no norm with ord={ord!r} over axes {axes} of {tensor.shape}.")
    table = np.moveaxis(tensor, axes, (-2, -1))
    if ord in ("nuc", 2, -2):
        sizes = np.linalg.svdvals(table)
    else:
        sizes = abs(table).sum(axis=-2 if abs(ord) == 1 else -1)
    found = sizes.sum(-1) if ord == "nuc" else sizes.max(-1) if ord > 0 else sizes.min(-1)
    return np.expand_dims(found, axes) if keepdims else found


def _vector_norm(x: Data, axis: Axis = None, keepdims: bool = False, ord: float = 2) -> Array:
    tensor = as_tensor(x)
    if ord == 2:
        return reductions.norm(tensor, axis, keepdims)
    if abs(ord) == math.inf:
        return (np.max if ord > 0 else np.min)(abs(tensor), axis, keepdims=keepdims)
    if ord in (0, 1):
        sizes = abs(tensor) if ord else ops.not_equal(tensor, 0.0)
        return sizes.sum(axis, keepdims=keepdims)
    total = (abs(tensor) ** ord).sum(axis, keepdims=keepdims)
    if ord < 0:
        return total ** (1 / ord)
    return np.where(total == 0, 0.0, (total + (total == 0)) ** (1 / ord))  # slope 0 at the origin


TABLE: dict[str, Function] = {
    "np.linalg.solve": _solve,
    "np.linalg.inv": partial(_checked, matrices.inv),
    "np.linalg.pinv": _pinv,
    "np.linalg.det": partial(_checked, matrices.det),
    "np.linalg.slogdet": _slogdet,
    "np.linalg.cholesky": _cholesky,
    "np.linalg.eigh": _eigh,
    "np.linalg.eigvalsh": lambda a, UPLO="L": _eigh(a, UPLO).eigenvalues,
    "np.linalg.svd": _svd,
    "np.linalg.svdvals": lambda a: _svd(a, compute_uv=False),
    "np.linalg.norm": _norm,
    "np.linalg.vector_norm": _vector_norm,
    "np.linalg.matrix_norm": lambda x, keepdims=False, ord="fro": _norm(x, ord, (-2, -1), keepdims),
}
