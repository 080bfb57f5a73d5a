"""NumPy's functions on nodes, beyond their records: coverage, edges, arrays of nodes, refusals."""

import inspect
import subprocess
import sys

import numpy as np
import numpy_records
import pytest
import scipy.linalg
import scipy.special
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal
from records import RECORDS, arrays

import autograd as ag
from autograd import Tensor, TraceError, Value, grad, jacobian, jit
from autograd.arrays import numpy_api
from autograd.arrays.ndarray import CALLED_AS_METHODS

A = np.array([[0.5, 1.5, 2.5], [1.0, 0.25, 2.0]])
QUESTIONS = numpy_records.QUESTIONS + numpy_records.COMPILED_QUESTIONS


def test_every_function_has_a_record():
    recorded = {record.op for record in RECORDS if isinstance(record.op, str)}
    assert recorded | {name for name, *_ in QUESTIONS} == numpy_api.table().keys()


def test_every_real_ufunc_is_there():
    ufuncs = {f for f in vars(np).values() if isinstance(f, np.ufunc)}
    real = {f"np.{f.__name__}" for f in ufuncs if any(kinds[0] == "d" for kinds in f.types)}
    assert len(real) > 75
    assert real <= numpy_api.table().keys()


def test_options_have_numpys_names_and_defaults():
    checked = 0
    for name, ours in numpy_api.table().items():
        if name.startswith("np.") and not name.endswith(("reduce", "accumulate")):
            theirs = numpy_api.Route(numpy_records.function(name), "").defaults
            for key, option in inspect.signature(ours).parameters.items():
                if theirs and option.default is not option.empty and key != "constant_values":
                    is_unsaid = theirs[key] is None or "no value" in repr(theirs[key])
                    assert is_unsaid or theirs[key] == option.default, (name, key)
                    checked += 1
    assert checked > 100


@pytest.mark.parametrize("row", QUESTIONS, ids=lambda row: row[0])
def test_questions_are_answered_from_the_data(row):
    name, call, shapes = row
    calls = [arrays(name, call, *shapes).inputs(seed) for seed in range(2)]
    found, expected = call(*map(Tensor, calls[0])), call(*calls[0])
    assert type(found) is type(expected)
    assert_array_equal(found, expected, strict=True)
    fast = jit(call)
    if row in numpy_records.QUESTIONS:
        with pytest.raises(TraceError):
            fast(*calls[0])
    else:
        for inputs in calls:
            assert_array_equal(fast(*inputs), call(*inputs), strict=True)


def test_scipy_is_never_imported():
    code = (
        "import sys, numpy, autograd; numpy.sinh(autograd.Value(1)); print('scipy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"


@pytest.mark.parametrize(
    ("f", "x", "slope"),
    [
        (np.expm1, -40.0, np.exp(-40.0)),
        (np.log1p, 1e-20, 1.0),
        (np.arcsinh, 1e200, 1e-200),
        (np.arccosh, 1e200, 1e-200),
        (np.arctanh, 1 - 2.0**-40, 2.0**39 / (1 - 2.0**-41)),
        (np.arcsin, 1 - 2.0**-41, 2.0**20 / np.sqrt(1 - 2.0**-42)),
        (lambda x: np.hypot(x, 4e200), 3e200, 0.6),
        (lambda x: np.hypot(x, 0), 0.0, 0.0),
        (lambda x: np.arctan2(x, 1e-200), 1e-200, 0.5e200),
        (lambda x: np.logaddexp(x, 1e15), 1e15 + 1, 1 / (1 + np.exp(-1))),
        (lambda x: np.logaddexp(x, 0), -700.0, np.exp(-700.0)),
        (scipy.special.expit, 40.0, np.exp(-40.0)),
        (lambda y: scipy.special.xlogy(0, y), 0.0, 0.0),
        (grad(np.sinc), 0.0, -(np.pi**2) / 3),
        (np.sinc, 1e-9, -(np.pi**2) / 3e9),
        (lambda x: 7 % x, 2.0, -3.0),
        (lambda x: -7 % x, 2.0, 4.0),
        (lambda x: x // 2 * x + divmod(x, 2)[1], 5.0, 3.0),
    ],
)
def test_slopes_are_accurate_where_the_naive_formula_is_not(f, x, slope):
    assert grad(f)(x) == pytest.approx(slope, rel=1e-13, abs=0)
    assert grad(f)(np.array([x]).sum(keepdims=True))[0] == pytest.approx(slope, rel=1e-13, abs=0)


@pytest.mark.parametrize("add", [np.logaddexp, lambda a, b: ag.logsumexp(ag.stack([a, b]))])
def test_impossible_events_pass_nothing_back(add):
    assert grad(lambda x: add(add(x - np.inf, x - np.inf), 3 * x))(1.0) == 3


def test_cumprod_with_zeros_to_second_order():
    def f(x):
        return np.cumprod(x).sum()

    assert grad(f)(np.array([2.0, 0, 3, 0])).tolist() == [1, 8, 0, 0]
    assert ag.hessian(f)(np.array([2.0, 0, 3, 0]))[1].tolist() == [4, 0, 2, 6]


def test_a_nan_reaches_the_median():
    t = Tensor([[1, np.nan, 3], [4, 6, 5]])
    assert_array_equal(np.median(t, 1).data, [np.nan, 5])
    np.quantile(t, 0.25, axis=1)[1].backward()
    assert t.grad.tolist() == [[0, 0, 0], [0.5, 0, 0.5]]


def test_a_rearrangement_is_one_node_and_keeps_its_arguments():
    t, counts = Tensor([1, 2], "t"), np.array([2, 1])
    out = np.repeat(t, counts)
    counts[:] = [1, 2]
    out.backward([1, 10, 100])
    assert (out.inputs, t.grad.tolist()) == ((t,), [11, 100])
    assert "pad(t, 1, mode='edge')" in str(ag.walkthrough(np.pad(t, 1, "edge").sum()))


@pytest.mark.parametrize(
    "f",
    [
        lambda t: np.roll(t, 1, 0),
        lambda t: np.split(t, 2)[0],
        lambda t: np.pad(t, 1),
        lambda t: np.vstack([t, t]),
        lambda t: np.tile(t, 2),
        lambda t: np.repeat(t, 2, 0),
        *(np.flip, np.rot90, np.tril),
    ],
)
def test_common_moves_build_no_array_of_positions(f, monkeypatch):
    def small_only(*args, arange=np.arange, **options):
        found = arange(*args, **options)
        assert len(found) <= 30
        return found

    monkeypatch.setattr(np, "arange", small_only)
    assert grad(lambda t: f(t).sum())(np.ones((30, 30))).any()


METHODS = [
    ("ravel", "F"), ("flatten",), ("copy",), ("dot", A.T), ("round", 0), ("cumsum", 1),
    ("cumprod",), ("trace",), ("diagonal", 1), ("swapaxes", 0, 1), ("take", [0, 4]),
    ("repeat", 2, 0), ("compress", [True, False], 0), ("conj",), ("conjugate",), ("clip", 1),
    ("astype", float), ("sum", 0, float, None, True), ("max", 0, None, True),
    ("std", 1, None, None, 1), ("all",), ("any", 0), ("argmin", 1), ("argmax",), ("argsort",),
    ("argpartition", 1), ("nonzero",), ("astype", int),
]  # fmt: skip


@pytest.mark.parametrize("call", METHODS, ids=str)
def test_an_arrays_methods(call):
    found, expected = (getattr(x, call[0])(*call[1:]) for x in (Tensor(A), A))
    is_float = np.asarray(expected).dtype == float
    assert isinstance(found, Tensor) == is_float
    assert_array_equal(found.data if is_float else found, expected, strict=True)


def test_an_arrays_attributes():
    t = Tensor(A)
    assert (t.dtype, t.itemsize, t.nbytes, t.real is t) == (A.dtype, 8, 48, True)
    assert (t.mT.shape, t.flat[4].item(), t.imag.any()) == ((3, 2), 0.25, False)
    assert t.clip(max=1).data.max() == t[0].searchsorted(1) == 1
    twin = t.copy()
    twin.data[0, 0] = 9
    assert t.detach().tolist() == A.tolist()


@pytest.mark.parametrize("given", [np.array([2.0, 3.0, 5.0]), [2.0, 3.0, 5.0]])
@pytest.mark.parametrize("wrap", [lambda f: f, jit])
def test_np_array_of_single_numbers_stays_in_the_graph(given, wrap):
    def f(p):
        turn = np.array([[p[0] * p[1], 1], [0, p[2]]])
        return np.mean([*turn @ np.array([p[0], 1.0]), np.asarray(p[2]) * 1])

    assert_allclose(wrap(grad(f))(given), [4, 4 / 3, 2 / 3])


@pytest.mark.parametrize("name", [*CALLED_AS_METHODS.split(), "exp", "floor", "ceil", "trunc"])
def test_ufuncs_on_an_array_of_nodes(name):
    f, x = getattr(np, name), np.array([1.3, 1.7] if name == "arccosh" else [0.3, 0.7])

    def on(join):
        return jacobian(lambda t: f(*[join([t[0], t[1]])] * f.nin) * t)(x)

    assert_allclose(on(np.array), on(np.stack), rtol=1e-14)


@pytest.mark.parametrize("cell", [Value(1.0), Tensor([1.0])[0], Tensor([1.0, 2.0])])
def test_filling_an_array_of_floats_names_stack(cell):
    with pytest.raises((TypeError, ValueError)) as caught:
        np.zeros((2, *cell.shape))[0] = cell
    assert "stack" in str(caught.value.__cause__ or caught.value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (scipy.special.logsumexp, r"scipy\.special\.logsumexp\. Write autograd\.logsumexp"),
        (lambda t: scipy.special.logsumexp([t[0, 0], 1]), r"scipy\.special\.logsumexp"),
        (scipy.special.j0, r"scipy\.special\.j0\."),
        (scipy.linalg.expm, r"scipy\.linalg\.expm\."),
        (scipy.linalg.cholesky, r"scipy\.linalg\.cholesky\. Write np\.linalg\.cholesky"),
        (lambda t: scipy.linalg.solve_triangular(t, t), r"solve_triangular\. Write np\.linalg"),
        (scipy.stats.norm.logpdf, r"scipy\.stats\.norm\.logpdf"),
        (lambda t: np.r_[t[0], 1], r"np\.r_\. Write np\.hstack"),
        (np.vectorize(abs), r"np\.vectorize\. Write np\.stack"),
        (lambda t: np.sum([t, t]), r"np\.sum makes.*stack"),
        (lambda t: np.full_like(A, t[0, 0]), r"np\.full_like\. Write"),
        (np.linalg.eig, r"np\.linalg\.eig\. Write np\.linalg\.eigh"),
        (lambda t: np.polynomial.polynomial.polyval(2, t), r"Write np\.polyval"),
        (lambda t: np.fill_diagonal(t, 0), r"np\.fill_diagonal\. Write a new Tensor"),
        (lambda t: np.pad(t, 1, "mean"), r"np\.pad with mode='mean'"),
        (lambda t: np.pad(t, 1, "reflect", reflect_type="odd"), "reflect_type="),
        (lambda t: np.nan_to_num(t, copy=False), "copy="),
        (lambda t: np.sum(t, dtype=int), "dtype="),
        (lambda t: np.exp(t, where=t > 1), "where="),
        (lambda t: np.cumsum(t, out=np.zeros(4)), "cannot write a node"),
        (lambda t: t.sum(0, True), "keepdims="),
        (lambda t: t.cumsum(dim=0), "axis="),
        (lambda t: t.tolist(), r"list\(t\)"),
        (lambda t: np.array([t[0], t[1]]), "stack"),
        (np.eye(2).dot, "array @ t"),
    ],
)
def test_the_rest_is_refused_by_its_real_name(call, message):
    with pytest.raises(TypeError, match=message):
        call(Tensor(np.eye(2)))


@pytest.mark.parametrize("x", [3.0, np.array([3.0])])
def test_not_of_one_answer(x):
    def f(x):
        one = np.sum(x) if np.ndim(x) else x
        return np.where(~np.isfinite(one) | ~np.greater(one, 0), 0, one * one)

    assert grad(f)(x) == 6
    assert not ~(Tensor([1, 2]).sum() > 0)


@pytest.mark.parametrize(
    "f", [lambda m: np.diff(m).sum(), np.zeros_like, lambda m: np.full_like(m, 2), np.flip]
)
def test_compiled_masks_stay_masks(f):
    x = np.array([1.0, -1.0, 1.0])
    assert_array_equal(jit(lambda x: f(x > 0))(x), f(x > 0))
    with pytest.raises(TraceError, match="booleans"):
        jit(lambda x: np.dot(x > 0, x > 0))(x)


def test_values_that_must_be_exact():
    assert np.linspace(Value(0), 49, 50).data.tolist() == list(range(50))
    assert np.interp([0, 1], [0, 1, 2], Tensor([0, 1, -np.inf])).data.tolist() == [0, 1]
    assert np.quantile(Tensor([1, 2, np.inf]), 1).item() == np.inf
    assert np.corrcoef(Tensor(np.random.normal(size=(100, 8)))).data.max() == 1


def test_interp_refuses_points_out_of_order():
    with pytest.raises(ValueError, match="sort"):
        np.interp(Tensor([0.5]), [1, 0, -1], [1, 2, 3])


def test_interp_of_a_nan_that_is_not_selected():
    x, fp = Tensor([0.25, np.nan, 1.5]), Tensor([1, 2, 4])
    np.interp(x, [0, 1, 2], fp)[::2].sum().backward()
    assert (x.grad.tolist(), fp.grad.tolist()) == ([1, 0, 2], [0.75, 0.75, 0.5])


IN_PLACE = {
    # Under NumPy, these go on to see the change.
    "v = u; v *= 3; out = u": False,
    "v = u[1:]; v += 1; out = u * u": False,
    "v = u.T; u **= 2; out = v[1, 0]": False,
    "for row in u: row /= 2\nout = u": False,
    "v = u; u -= 10; out = np.where(v > 0, u, 0)": False,
    "v = w = np.floor(u); v *= u; out = v + w": False,
    "v = u.astype(float, copy=False); v *= 3; out = u": False,
    # And these do not.
    "a = u[:1]; a *= 2; out = a + u[[1, 1]]": True,
    "z = np.exp(u); z /= z.sum(); out = z * z": True,
    "u *= 3; u += u; out = u": True,
    "v = u * u; u *= 3; out = u + v": True,
    "a, b = u; a *= 3; out = a * b + u[1] + u[1, 0]": True,
    "v = u.copy(); w = u.flatten(); v *= 3; w *= 2; out = u * v + w[0]": True,
    "one = u[0, 0]; u *= 3; two = one; two += 1; out = u * one * two": True,
}


@pytest.mark.parametrize("code", IN_PLACE)
def test_changes_in_place_mean_what_they_do_in_numpy_or_are_refused(code):
    def f(x):
        names = {"u": x * 1, "np": np}
        exec(code, names)
        return np.sum(names["out"])

    if IN_PLACE[code]:
        assert ag.value_and_grad(f)(A)[0] == pytest.approx(f(A))
        assert jit(f)(A) == pytest.approx(f(A))
        assert_allclose(ag.hessian(f)(A), ag.hessian(f)(Tensor(A)).data)
    else:
        assert f(Tensor(A)).item() != f(A)
        for wrap in (grad, jit):
            with pytest.raises(TypeError, match="in place"):
                wrap(f)(A)


def test_plotting_tracked_losses_says_how():
    import matplotlib.pyplot as plt

    with pytest.raises(TypeError, match=r"\.data"):
        plt.plot(list(Tensor([1, 2])))


def test_sorting_in_place_is_refused():
    with pytest.raises(AttributeError, match=r"np\.sort"):
        Tensor([2, 1]).sort()


def test_a_changing_index_compiles():
    def f(x, ids):
        return np.take_along_axis(x, ids[:, None], 1).sum() + np.take(x, ids, 0).sum()

    fast = jit(grad(f))
    for ids in ([0, 1], [1, 1]):
        assert_array_equal(fast(A, np.array(ids)), grad(f)(A, np.array(ids)))
