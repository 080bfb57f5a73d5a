"""Sums of products: einsum, what follows from it, and convolution."""

import math
from collections.abc import Sequence
from functools import reduce
from string import ascii_lowercase, ascii_uppercase
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..apply import as_tensor
from ..convert import Array, Data, Function
from ..ieee import flagged
from ..ops import ArrayOp, JoiningOp, matmul

LETTERS = ascii_uppercase + ascii_lowercase  # in the order of einsum's numbered axes
WORTH_PLANNING = 20_000  # products; for more, NumPy should find a good order and use BLAS


def _contract(*given: Any) -> Array:
    *arrays, inputs, output = given
    lengths = {}
    for term, x in zip(inputs.split(","), arrays, strict=True):
        lengths.update({letter: n for letter, n in zip(term, x.shape, strict=False) if n != 1})
    plan = math.prod(lengths.values()) > max(WORTH_PLANNING, *(x.size for x in arrays))
    return flagged(np.einsum(f"{inputs}->{output}", *arrays, optimize=plan))


def _einsum_rule(i: int, g: Array, saved: tuple[Any, ...]) -> Array:
    """The same sum, with operand i and the result in each other's place."""
    *arrays, inputs, output, _ = saved
    terms = inputs.split(",")
    own, x = terms[i], arrays[i]
    terms[i], arrays[i] = output, g
    shared = "".join(letter for letter in own if letter in "".join(terms))
    piece = einsum(*arrays, ",".join(terms), shared)
    if piece.shape == x.shape:
        return piece
    # Along an axis that only this operand had, it was just added up: every cell gets the same.
    piece = piece[tuple(slice(None) if letter in shared else None for letter in own)]
    return np.broadcast_to(piece, np.broadcast_shapes(piece.shape, x.shape))


def _convolve_rule(g: Array, x: Array, other: Array) -> Array:
    return convolve(g, other[::-1], "full" if len(g) + len(other) - 1 == len(x) else "valid")


# The settings are the two sides of the arrow, with no "..." and no letter twice in one term.
einsum: JoiningOp = JoiningOp("einsum", "einsum('{1}->{2}', {0})", _contract, _einsum_rule)
convolve: ArrayOp = ArrayOp(
    "convolve",
    "convolve({}, {}, '{}')",
    lambda a, b, mode: flagged(np.convolve(a, b, mode)),
    lambda g, a, b, mode, out: _convolve_rule(g, a, b),
    lambda g, a, b, mode, out: _convolve_rule(g, b, a),
)


def _einsum(*given: Any) -> Array:
    if not isinstance(given[0], str):  # each array is followed by a list of axis numbers
        terms = [_letters(axes) for axes in given[1::2]]
        output = f"->{_letters(given[-1])}" if len(given) % 2 else ""
        return _einsum(",".join(terms) + output, *given[: 2 * len(terms) : 2])
    arrays = [as_tensor(x) for x in given[1:]]
    terms, output = _spelled_out(given[0].replace(" ", ""), [x.shape for x in arrays])
    for i, term in enumerate(terms):
        terms[i], arrays[i] = _without_repeats(term, arrays[i])
    return einsum(*arrays, ",".join(terms), output)


def _letters(axes: Sequence[Any]) -> str:
    return "".join("..." if axis is ... else LETTERS[axis] for axis in axes)


def _spelled_out(subscripts: str, shapes: list[tuple[int, ...]]) -> tuple[list[str], str]:
    """A letter for every axis of each operand, and of the result."""
    inputs, arrow, output = subscripts.partition("->")
    if not arrow:
        output = "..." + "".join(letter for letter in LETTERS if inputs.count(letter) == 1)
    spare = "".join(letter for letter in LETTERS if letter not in subscripts)
    terms, most = inputs.split(","), 0
    for i, (term, shape) in enumerate(zip(terms, shapes, strict=False)):
        if "..." in term:
            count = max(len(shape) - len(term) + len("..."), 0)
            terms[i], most = term.replace("...", spare[:count][::-1]), max(most, count)
    if list(map(len, terms)) != list(map(len, shapes)) or (most and "..." not in output):
        raise ValueError(f"np.einsum's {subscripts!r} does not name the axes of shapes {shapes}.")
    return terms, output.replace("...", spare[:most][::-1])


def _without_repeats(term: str, x: Array) -> tuple[str, Array]:
    """A letter that comes twice picks a diagonal."""
    for letter in dict.fromkeys(term):
        while term.count(letter) > 1:
            first, second = term.index(letter), term.rindex(letter)
            if x.shape[first] != x.shape[second]:
                raise ValueError(f"In np.einsum, {letter!r} stands for two lengths of {x.shape}.")
            x = np.diagonal(x, 0, first, second)
            term = term[:first] + term[first + 1 : second] + term[second + 1 :] + letter
    return term, x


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
    return _einsum(a, range(a.ndim), b, names, kept)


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
    """The product, in the order that takes the least work."""
    factors = [as_tensor(x) for x in arrays]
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
    "np.einsum": _einsum,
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
