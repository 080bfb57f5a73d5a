"""The ops behind np.linalg, and their rules. Each works on a matrix or on a stack of them."""

from typing import Any, Literal

import numpy as np

from ...scalar.ops import where
from ..convert import Array, Function
from ..ieee import flagged
from ..ops import Decomposition, MatrixOp
from ..reductions import others

EPSILON = np.finfo(float).eps
REPEATED = "the result, or its gradient, uses a vector whose value is repeated"


def _or_nan(function: Function) -> Function:
    """A function that gives nan for each matrix that it cannot take, and goes on with the rest."""

    def forward(a: Array, *more: Array) -> Array:
        try:
            return flagged(function(a, *more))
        except np.linalg.LinAlgError:
            if a.ndim == 2:
                return np.full_like(function(np.eye(*a.shape), *more), np.nan)
        stack = np.broadcast_shapes(*(x.shape[:-2] for x in (a, *more)))
        arrays = [np.broadcast_to(x, stack + x.shape[-2:]) for x in (a, *more)]
        return np.stack([forward(*inputs) for inputs in zip(*arrays, strict=True)])

    return forward


def _cell(x: Array) -> Array:
    """One number for each matrix, lined up with the matrices."""
    return x[..., None, None] if x.ndim else x


def _lower(g: Array) -> Array:
    """NumPy reads a symmetric matrix from its lower triangle, so that gets all the gradient."""
    return (g + g.mT) * _lower_half(g.shape[-1])


def _lower_half(n: int) -> Array:
    return np.tri(n) - np.eye(n) / 2


def _solve_rule(g: Array, a: Array, b: Array, x: Array) -> tuple[Array, Array]:
    for_b = solve(a.mT, g)
    return -for_b @ x.mT, for_b


def _pinv_rule(g: Array, a: Array, p: Array) -> Array:
    """The rule of inv, and a term for each side on which `a` leaves some directions out."""
    if a.shape[-2] < a.shape[-1]:
        return _pinv_rule(g.mT, a.mT, p.mT).mT
    # The brackets see to it that no square is as large as the longer side.
    left, right = g.mT @ (p @ p.mT), p.mT @ (p @ g.mT)
    return left - a @ (p @ left) + right - right @ (p @ a) - p.mT @ (g @ p.mT)


def _cholesky_rule(g: Array, a: Array, factor: Array) -> Array:
    undo = inv(factor)
    return _lower(undo.mT @ (factor.mT @ g * _lower_half(a.shape[-1])) @ undo)


def _cofactors(a: Array) -> Array:
    """The slopes of the determinant: det(a) * inv(a).T, which singular matrices have too."""
    with np.errstate(all="ignore"):
        determinant = np.linalg.det(a)
        found = _cell(determinant) * inv.forward(a).mT
        if np.isfinite(found).all() and (abs(determinant) > np.finfo(float).tiny).all():
            return found
        s, u, v = parts(svd.forward(a), a)
        return _cell(np.linalg.det(u) * np.linalg.det(v)) * u * others(s) @ v.mT


def _cofactors_rule(g: Array, a: Array, out: Array) -> Array:
    """Turn the matrix until it is diagonal. There, each cofactor is a plain product."""
    s, u, v = parts(svd(a), a)
    eye = np.eye(a.shape[-1])
    without_two = others(where(eye, 1.0, s)) * (1 - eye)  # of all values but the ith and the jth
    turned = u.mT @ g @ v
    on_diagonal = without_two @ (turned * eye).sum(axis=-1, keepdims=True)
    return _cell(det(u) * det(v)) * u @ (on_diagonal * eye - without_two * turned.mT) @ v.mT


def _eigh(a: Array, triangle: Literal["L", "U"] = "L") -> Array:
    values, vectors = np.linalg.eigh(a, triangle)
    return np.concatenate([values[..., None, :], vectors], axis=-2)


def _svd(a: Array) -> Array:
    u, s, vt = np.linalg.svd(a, full_matrices=False)
    return np.concatenate([s[..., None, :], u, vt.mT], axis=-2)


def parts(packed: Any, a: Any) -> tuple[Any, Any, Any]:
    """The row of values, the vectors, and for an SVD those on the right."""
    rows = a.shape[-2]
    return packed[..., :1, :], packed[..., 1 : rows + 1, :], packed[..., rows + 1 :, :]


def _over(x: Array, gaps: Array, values: Array, used: Array) -> Array:
    """x / gaps where it is used, and 0 elsewhere. A gap that is only rounding counts as 0."""
    noise = 32 * EPSILON * abs(values).sum(axis=-1, keepdims=True)
    return x * used / where(used, gaps * (abs(gaps) > noise), 1.0)


def _in_use(live: Array, a: Array) -> list[Array]:
    """For the values, and for each side's vectors, a row that says which of them are in use."""
    return [part.any(axis=-2, keepdims=True) for part in parts(live, a)]


def _stretching(g: Array, left: Array, right: Array, used: Array) -> Array:
    """The gradient by way of the values. It must not depend on the vectors of unused ones."""
    if not used.all():
        left, right = where(used, left, 0.0), where(used, right, 0.0)
    return left * g @ right.mT


def _turning(g: Array, vectors: Array, values: Array, used: Array) -> Array:
    """Each vector turns towards each other one, the faster the closer their values are."""
    pairs = used & ~np.eye(values.shape[-1], dtype=bool)
    return _over(vectors.mT @ g, values - values.mT, values, pairs)


def _eigh_rule(g: Array, a: Array, out: Array, live: Array) -> Array:
    (w, v, _), (g_w, g_v, _), (used_w, used_v, _) = parts(out, a), parts(g, a), _in_use(live, a)
    total = _stretching(g_w, v, v, used_w)
    if used_v.any():
        total = total + v @ _turning(g_v, v, w, used_v) @ v.mT
    return _lower(total)


def _svd_rule(g: Array, a: Array, out: Array, live: Array) -> Array:
    (s, u, v), (g_s, g_u, g_v), (used_s, used_u, used_v) = (
        parts(out, a),
        parts(g, a),
        _in_use(live, a),
    )
    total = _stretching(g_s * (s != 0), u, v, used_s)  # at 0 a value has a corner, as abs has
    if not used_u.any() and not used_v.any():
        return total
    left, right = _turning(g_u, u, s, used_u), _turning(g_v, v, s, used_v)
    share = s / (s + s.mT + (s + s.mT == 0))
    total = total + u @ ((left + left.mT) * share + share.mT * (right + right.mT)) @ v.mT
    # On the longer side, a vector can also turn out of the space that the vectors span.
    if a.shape[-2] > a.shape[-1]:
        return total + _over(g_u - u @ (u.mT @ g_u), s, s, used_u) @ v.mT
    if a.shape[-2] < a.shape[-1]:
        return total + u @ _over(g_v - v @ (v.mT @ g_v), s, s, used_v).mT
    return total


def _cut_pinv_rule(g: Array, a: Array, cutoff: Array, out: Array) -> tuple[Array, Array]:
    """pinv turns each value s into f = 1 / s, or 0. Those that it cuts off still sway the rest."""
    s, u, v = parts(svd(a), a)
    kept = s > cutoff * s[..., :1]
    f, mixed = kept / where(kept, s, 1.0), kept != kept.mT
    by_gap = where(mixed, (f - f.mT) / where(mixed, s - s.mT, 1.0), -f * f.mT)
    by_sum = (f + f.mT) / (s + s.mT + (s + s.mT == 0))
    turned = u.mT @ g.mT @ v
    inner = (by_gap * (turned + turned.mT) + by_sum * (turned - turned.mT)) / 2
    left, right = (g.mT @ v - u @ turned) * f * f, (g @ u - v @ turned.mT) * f * f
    return (u @ inner + left) @ v.mT + u @ right.mT, np.zeros(cutoff.shape)


def _spare(a: Array) -> Array:
    """The vectors that a full SVD adds on the longer side. They are any that fill up the space."""
    u, s, vt = np.linalg.svd(a)
    return (u if a.shape[-2] > a.shape[-1] else vt.mT)[..., s.shape[-1] :]


# fmt: off
solve: MatrixOp = MatrixOp("solve", _or_nan(np.linalg.solve), _solve_rule)
inv: MatrixOp = MatrixOp("inv", _or_nan(np.linalg.inv), lambda g, a, out: -out.mT @ g @ out.mT)
pinv = MatrixOp("pinv", _or_nan(np.linalg.pinv), _pinv_rule)
cut_pinv = MatrixOp("pinv", _or_nan(lambda a, cutoff: np.linalg.pinv(a, cutoff[..., 0, 0])),
                    _cut_pinv_rule)
cholesky = MatrixOp("cholesky", _or_nan(np.linalg.cholesky), _cholesky_rule)
det: MatrixOp = MatrixOp("det", _or_nan(np.linalg.det), lambda g, a, out: _cell(g) * cofactors(a))
cofactors: MatrixOp = MatrixOp("cofactors", _cofactors, _cofactors_rule)
slogdet = MatrixOp("slogdet", _or_nan(lambda a: np.stack(np.linalg.slogdet(a), axis=-1)),
                   lambda g, a, out: _cell(g[..., 1]) * inv(a).mT)
eigh = Decomposition("eigh", _or_nan(_eigh), _eigh_rule, REPEATED)
upper_eigh = Decomposition("eigh", _or_nan(lambda a: _eigh(a, "U")),
                           lambda *given: _eigh_rule(*given).mT, REPEATED)
svd: MatrixOp = Decomposition("svd", _or_nan(_svd), _svd_rule, f"{REPEATED} or 0")
spare = MatrixOp("spare_vectors", _or_nan(_spare),
                 lambda g, a, out: _cell(g.sum(axis=(-2, -1))) * np.full(a.shape, np.nan),
                 "what a full SVD adds is not unique, so pass full_matrices=False")
# fmt: on
