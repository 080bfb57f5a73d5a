"""Calls of each NumPy and SciPy function that works on nodes. NumPy itself is the reference.

A row is the function's name, the call if it takes more than arrays, and their domains or shapes.
"""

import functools

import numpy as np
import scipy.special

ANY, POSITIVE, UNIT, SHARE, OVER_1 = (-2.0, 2.0), (0.3, 2.5), (-0.9, 0.9), (0.1, 0.9), (1.2, 3.0)
V, M, S, C = (5,), (3, 4), (3, 3), (2, 3, 4)  # a vector, a matrix, a square, a cube
MASK = np.array([True, False, True])


def function(name):
    root, *path = name.split(".")
    return functools.reduce(getattr, path, {"np": np, "scipy": scipy}[root])


def flat(result):
    """Several outputs as one."""
    if not isinstance(result, (tuple, list)):
        return result
    if not any(map(np.ndim, result)):
        return sum((k + 1) * part for k, part in enumerate(result))
    return np.concatenate([np.ravel(part) for part in result])


def rows(names, *calls, on):
    """Each call of each function. A call is given the function, and then the arrays."""
    return [
        (name, lambda *xs, name=name, call=call: flat(call(function(name), *xs)), on)
        for name in (name if "scipy" in name else f"np.{name}" for name in names.split())
        for call in calls or [lambda f, *xs: f(*xs)]
    ]


def given(*args, **options):
    """The call with these further arguments after the arrays."""
    return lambda f, *xs: f(*xs, *args, **options)


def special(names, on):
    return rows(" ".join(f"scipy.special.{name}" for name in names.split()), on=on)


def as_factor(f, *xs):
    """A step has no slope, so use it as a factor."""
    return f(*xs) * xs[0]


def listed(*args, **options):
    return lambda f, *xs: f(list(xs), *args, **options)


def dominant(a):
    """A matrix that is far from singular, and positive definite by either triangle."""
    return a + 7 * np.eye(a.shape[-1])


def holed(x):
    return x + np.where(np.arange(x.size).reshape(x.shape) % 5 == 1, np.nan, 0)


# fmt: off
CELLWISE = [
    *rows("negative positive conjugate real absolute fabs square exp exp2 expm1 sin cos arctan "
          "sinh cosh tanh arcsinh deg2rad radians rad2deg degrees sinc modf", on=[ANY]),
    *rows("log log2 log10 log1p sqrt cbrt reciprocal frexp", on=[POSITIVE]),
    *rows("tan arcsin arccos arctanh", on=[UNIT]),
    *rows("sinc", on=[(-0.07, 0.07)]),
    *rows("arccosh", on=[OVER_1]),
    *rows("add subtract multiply maximum minimum fmax fmin hypot arctan2 logaddexp logaddexp2 "
          "copysign nextafter", on=[ANY, ANY]),
    *rows("divide remainder fmod divmod", on=[ANY, POSITIVE]),
    *rows("power float_power", on=[POSITIVE, ANY]),
    *rows("sign floor ceil trunc fix rint round around spacing imag", as_factor, on=[ANY]),
    *rows("floor_divide heaviside", as_factor, on=[ANY, POSITIVE]),
    *rows("round", lambda f, x: f(x, 1) * x, lambda f, x: f(90 * x, decimals=-1) * x, on=[ANY]),
    *rows("ldexp", given(3), on=[ANY]),
    *rows("clip", given(-1, 1), given(min=0), given(a_min=None, a_max=1), on=[ANY]),
    *rows("where", lambda f, a, b: f(a > b, a, b * b), on=[ANY, ANY]),
    *rows("select", lambda f, a, b: f([a > 1, a > 0], [a * b, b], default=a), on=[ANY, ANY]),
    *special("expit log_expit erf erfc ndtr log_ndtr", on=[ANY]),
    *special("logit erfinv erfcinv ndtri", on=[SHARE]),
    *special("gamma gammaln digamma psi", on=[POSITIVE]),
    *special("gamma gammaln digamma", on=[(-1.7, -1.3)]),
    *special("beta betaln xlogy xlog1py", on=[POSITIVE, POSITIVE]),
]
WHOLE = [
    *rows("nan_to_num", lambda f, x: f(holed(x), nan=2.0), on=[M]),
    *rows("astype", given(float), on=[M]),
    *[("ufunc.outer", f.outer, [(2, 3), (2,)]) for f in (np.subtract, np.hypot)],

    *rows("flip fliplr flipud rot90 tril triu diag diagflat diagonal linalg.diagonal fft.fftshift "
          "fft.ifftshift transpose matrix_transpose linalg.matrix_transpose atleast_3d ravel copy "
          "unstack", on=[M]),
    *rows("diag tril atleast_2d fft.fftshift", on=[V]),
    *rows("atleast_1d atleast_2d meshgrid", on=[(), (3,)]),
    *rows("tril triu diag diagonal rot90", given(-1), on=[M]),
    *rows("flip", given(1), given(axis=(0, -1)), on=[C]),
    *rows("diagonal", given(1, 2, 0), on=[C]),
    *rows("rot90", given(k=3, axes=(2, 1)), on=[C]),
    *rows("roll", given(2), given(-1, 1), given(shift=(1, 2), axis=(0, 1)), on=[M]),
    *rows("tile", given(2), given((2, 1, 2)), on=[(2, 3)]),
    *rows("repeat", given(2), given(2, 0), given([1, 0, 3], axis=1), on=[(2, 3)]),
    *rows("delete", given(1), given([0, 2], 1), on=[M]),
    *rows("insert", lambda f, a, b: f(a, 1, b, axis=1), lambda f, a, b: f(a, [0, 5, 5], b),
          on=[M, (3,)]),
    *rows("resize", given((2, 4)), on=[V]),
    *rows("lib.stride_tricks.sliding_window_view", given(3), on=[V]),
    *rows("pad", given(1), given(((0, 1), (2, 0))), given(1, constant_values=3.0),
          *[given(2, mode) for mode in ("edge", "reflect", "symmetric", "wrap")], on=[(2, 3)]),
    *rows("pad", lambda f, a, b: f(a, 1, constant_values=b), on=[V, (2,)]),
    *rows("block", lambda f, a, b: f([[a, b], [np.ones((1, 2)), 5]]), on=[(2, 2), (2, 1)]),
    *rows("choose", lambda f, a, b: f([1, 0, 1], [a, b]), on=[(3,), (2, 1)]),
    *rows("compress", lambda f, x: f(MASK, x, axis=0), on=[M]),
    *rows("extract", lambda f, x: f(MASK, x), on=[(3,)]),
    *rows("meshgrid", given(indexing="ij"), given(sparse=True), on=[(2,), (3,)]),
    *rows("broadcast_arrays", on=[(2, 1), (3,)]),
    *rows("broadcast_to", given((2, 5)), on=[V]),
    *rows("full_like", lambda f, x: f(x, x[0, 1]), on=[M]),
    *rows("swapaxes moveaxis rollaxis", given(2, 0), on=[C]),
    *rows("expand_dims", given(1), on=[M]),
    *rows("squeeze", given(), given(axis=0), on=[(1, 3, 1)]),
    *rows("reshape", given((2, -1)), given((6, 2), order="F"), on=[M]),
    *rows("ravel", given("F"), on=[M]),
    *rows("split array_split vsplit hsplit dsplit", given(2), given([1, 1, 3]), on=[(2, 2, 4)]),
    *rows("array_split", given(3, axis=1), on=[M]),
    *rows("stack concatenate vstack hstack dstack column_stack", listed(), on=[(3,), (3,)]),
    *rows("vstack hstack dstack column_stack", listed(), on=[(2, 3), (2, 3)]),
    *rows("concatenate", listed(1), listed(axis=None), on=[(2, 3), (2, 1)]),
    *rows("append", given(), given(axis=0), on=[(2, 3), (1, 3)]),
    *rows("take", given([5, 0, 5]), given([[1], [2]], 1), given(-1, axis=0),
          given([True, False]), on=[M]),
    *rows("take_along_axis", given(np.array([[3], [0], [3]]), 1), on=[M]),
    *rows("apply_along_axis", lambda f, x: f(np.prod, 0, x),
          lambda f, x: f(lambda row: np.outer(row, row[:1]), 1, x), on=[(2, 3, 2)]),

    *rows("sum prod mean max min amax amin ptp var std median average", given(), given(0),
          given(axis=(0, 2), keepdims=True), on=[(2, 3, 2)]),
    *rows("sum prod mean", given(1, float, None, True), on=[M]),
    *rows("var std", given(1, None, None, 1), given(correction=1), on=[M]),
    *rows("add.reduce multiply.reduce maximum.reduce minimum.reduce logaddexp.reduce",
          given(), given(1, keepdims=True), on=[M]),
    *rows("cumsum cumprod add.accumulate multiply.accumulate", given(), given(axis=1), on=[(2, 3)]),
    *rows("cumulative_sum cumulative_prod", on=[V]),
    *rows("bincount", lambda f, x: f([3, 0, 3, 1, 0], x, minlength=5), on=[V]),
    *rows("diff", given(), given(2, 0), given(prepend=0), on=[M]),
    *rows("diff", lambda f, a, b: f(a, axis=1, append=b), on=[M, (3, 1)]),
    *rows("ediff1d", on=[M]),
    *rows("gradient", given(), given(0.5, edge_order=2), given(2, [0, 1, 3, 4]), given(axis=1),
          on=[M]),
    *rows("gradient", lambda f, y, x: f(y, x + 5 * np.arange(5), edge_order=2), on=[V, V]),
    *rows("trapezoid", given(), given(dx=0.1, axis=0), given([0, 1, 3, 4]), on=[M]),
    *rows("trapezoid", given(axis=0), on=[M, M]),
    *rows("trapezoid", given(dx=[[1], [2]], axis=0), given([0, 1, 3], axis=0), on=[(3, 2)]),
    *rows("linspace", given(4), given(3, endpoint=False, retstep=True), on=[(), ()]),
    *rows("linspace", given(4), given(3, axis=-1), on=[(2,), (3, 1)]),
    *rows("logspace", given(3, base=1.5), on=[(), ()]),
    *rows("interp", lambda f, x, xp, fp: f(4 * x, xp + np.array([-5, 0, 5]), fp),
          lambda f, x, xp, fp: f(x, [-1, 0, 1], fp, left=xp[0], right=7), on=[(8,), (3,), (3,)]),
    *rows("interp", lambda f, x, fp: f(x, [-2, 0, 2], fp), on=[(), (3,)]),
    *rows("polyval", on=[(4,), (2, 3)]),
    *rows("polyval", on=[(1,), (3,)]),

    *rows("sort", given(), given(0), given(axis=None, kind="stable"), on=[M]),
    *rows("partition", lambda f, x: f(x, 2)[:, 2], on=[M]),
    *rows("median", on=[V]),
    *rows("quantile", given(0.3), given([0, 0.5, 0.9], 1, keepdims=True), on=[M]),
    *rows("percentile", given([25, 100], axis=0), on=[M]),
    *rows("average", lambda f, x, w: f(x, 1, w + 3, returned=True), on=[M, (4,)]),
    *rows("average", lambda f, x, w: f(x, (2, 0), w + 3), on=[C, (4, 2)]),
    *rows("average", lambda f, x, w: f(x, weights=w + 3), on=[M, M]),
    *rows("nansum nanmean", lambda f, x: f(holed(x)), lambda f, x: f(holed(x), 1), on=[M]),
    *rows("cov corrcoef", given(), given(rowvar=False), on=[M]),
    *rows("cov corrcoef", on=[V, V]),
    *rows("cov", given(bias=True), given(ddof=2), on=[V]),

    *[row for subscripts, *shapes in [
        ("ij,jk->ik", M, (4, 2)), ("ij,jk", M, (4, 2)), ("ba", M), ("ii", S), ("ii->i", S),
        ("ij->j", M), ("i,j->", V, (3,)), ("iji,j->j", (2, 3, 2), (3,)), (",i", (), V),
        ("...ij,...j->...i", C, (1, 4)), ("i...,i", C, (2,)), ("ij,ij->i", M, (3, 1)),
        ("ni, ij, nj -> n", (2, 3), S, (2, 3)),
    ] for row in rows("einsum", lambda f, *xs, s=subscripts: f(s, *xs, optimize=True), on=shapes)],
    *rows("einsum", lambda f, a, b: f(a, [0, 1], b, [1, ...], [..., 0]), on=[M, (4, 2)]),
    *rows("matmul linalg.matmul dot", on=[M, (4, 2)]),
    *rows("dot", on=[(2, 3), C]),
    *rows("dot inner kron outer", on=[(), M]),
    *rows("inner kron matvec vecdot linalg.vecdot", on=[M, (4,)]),
    *rows("vecdot", given(axis=0), on=[M, M]),
    *rows("vecmat", on=[(3,), C]),
    *rows("vdot kron", on=[(2, 3), (3, 2)]),
    *rows("outer linalg.outer", on=[(3,), V]),
    *rows("tensordot linalg.tensordot", given(), given(axes=([2, 1], [1, 0])), on=[C, M]),
    *rows("tensordot", given(0), on=[(2,), (2, 3)]),
    *rows("trace linalg.trace", given(), given(offset=1), on=[C]),
    *rows("cross linalg.cross", on=[(2, 3), (3,)]),
    *rows("cross", given(axis=0), on=[(3, 2), (3, 2)]),
    *[row for shapes in ([V, (2,)], [(4,), V], [(4,), (4,)], [(3,), (6,)])
      for row in rows("convolve correlate", *map(given, ("full", "same", "valid")), on=shapes)],
    *rows("linalg.multi_dot", listed(), on=[(3,), M, (4, 2), (2, 3)]),
    *rows("linalg.matrix_power", given(3), lambda f, a: f(dominant(a), -2),
          lambda f, a: f(a, 0) * a, on=[(2, 2)]),

    *[row for shapes in ([S, (3,)], [S, M], [(2, 3, 3), M], [S, C], [(2, 3, 3), (3,)])
      for row in rows("linalg.solve", lambda f, a, b: f(dominant(a), b), on=shapes)],
    *[row for shape in (S, (2, 2, 2), (1, 1)) for row in [
        *rows("linalg.inv linalg.cholesky", lambda f, a: f(dominant(a)), on=[shape]),
        *rows("linalg.det linalg.slogdet linalg.eigh linalg.eigvalsh", on=[shape])]],
    *rows("linalg.cholesky", lambda f, a: f(dominant(a), upper=True), on=[S]),
    *rows("linalg.eigh", given("U"), on=[S]),
    *[row for shape in ((4, 2), (2, 4), (2, 3, 2)) for row in [
        *rows("linalg.pinv linalg.svdvals", on=[shape]),
        *rows("linalg.svd", given(full_matrices=False), lambda f, a: f(a).S, on=[shape])]],
    *rows("linalg.svd", given(), given(compute_uv=False), on=[S]),
    *rows("linalg.pinv", lambda f, a: f(a + np.diag([40, 30, 0]), 0.2), on=[S]),
    *[row for shape in ((2, 4, 2), (2, 2, 4)) for row in rows(
        "linalg.pinv", given([0.01, 0.95]), given(rtol=None), on=[shape])],
    *rows("linalg.norm", *map(given, (None, 2, 1, 3, 0.5, -2, np.inf, -np.inf)),
          lambda f, x: f(x, 0) * x, on=[V]),
    *rows("linalg.norm", *map(given, ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)), on=[(2, 3)]),
    *rows("linalg.norm", given(1, 0, True), given(np.inf, (2, 0), True), on=[(2, 3, 2)]),
    *rows("linalg.vector_norm linalg.matrix_norm", given(), given(ord=1, keepdims=True), on=[C]),
]

# These have no gradient. jit compiles the first list, and refuses the second.
COMPILED_QUESTIONS = [
    *rows("greater greater_equal less less_equal equal not_equal", on=[M, M]),
    *rows("logical_and logical_or logical_xor", lambda f, a, b: f(a > 0, np.floor(b)), on=[M, M]),
    *rows("logical_not", lambda f, x: f(np.floor(x)), on=[M]),
    *rows("isnan isinf isfinite", lambda f, x: f(holed(x) + np.array([0, 0, -np.inf, 0])), on=[M]),
    *rows("shape ndim size zeros_like ones_like isreal isrealobj iscomplex iscomplexobj "
          "diag_indices_from tril_indices_from triu_indices_from", on=[S]),
    *rows("empty_like", lambda f, x: f(x, int).shape, on=[M]),
    *rows("bitwise_and bitwise_or bitwise_xor", lambda f, a, b: f(a > 0, b > 0), on=[M, M]),
    *rows("invert", lambda f, x: f(x > 0), on=[M]),
]
QUESTIONS = [
    *rows("all any argmax argmin nanargmax nanargmin argsort count_nonzero", given(), given(0),
          on=[M]),
    *rows("lexsort nonzero flatnonzero argwhere signbit isposinf isneginf result_type array2string "
          "linalg.matrix_rank where", on=[M]),
    *rows("allclose isclose", given(atol=2), on=[M, M]),
    *rows("array_equal array_equiv isin", lambda f, x: f(x, x * 1), on=[M]),
    *rows("argpartition", given(1), on=[M]),
    *rows("searchsorted", lambda f, a, b: f(np.sort(a), v=b), on=[V, M]),
    *rows("digitize", given([-1, 0, 1]), on=[M]),
]
# fmt: on
