"""np.linalg at its awkward points: singular matrices, repeated values, and unused results."""

import itertools

import numpy as np
import pytest
from numpy import linalg as la
from numpy.testing import assert_allclose

import autograd as ag
from autograd import Tensor, grad, hessian, jit

SINGULAR = [np.zeros((3, 3)), np.ones((3, 3)), np.arange(9.0).reshape(3, 3), np.diag([2.0, 3, 0])]
TURN = la.qr(np.random.default_rng(0).normal(size=(3, 3))).Q
TWICE = TURN @ np.diag([1.0, 1.0, 4.0]) @ TURN.T  # its first two values differ only by rounding


def leibniz(a):
    """The determinant as a sum of products."""
    orders = itertools.permutations(range(3))
    return sum(la.det(np.eye(3)[list(p)]) * a[0, p[0]] * a[1, p[1]] * a[2, p[2]] for p in orders)


@pytest.mark.parametrize("a", [*SINGULAR, np.eye(3), np.arange(9.0).reshape(3, 3) / 7])
def test_det_to_second_order_even_if_singular(a):
    assert_allclose(grad(la.det)(a), grad(leibniz)(a), atol=1e-12)
    assert_allclose(hessian(la.det)(a), hessian(leibniz)(a), atol=1e-12)


def test_det_that_underflows():
    assert_allclose(grad(la.det)(np.eye(2) * 1e-200), np.eye(2) * 1e-200, rtol=1e-12)


@pytest.mark.parametrize("f", [la.inv, la.cholesky, lambda a: la.solve(a, np.ones(3))])
def test_a_singular_matrix_raises_numpys_error_compiled_or_not(f):
    def positive(a):
        return np.where(f(a) > 0, 1, 0)

    fast = jit(positive)
    assert_allclose(fast(np.eye(3)), positive(np.eye(3)))
    for call in (fast, lambda a: f(Tensor(a)), lambda a: f(Tensor([np.eye(3), a]))):
        with pytest.raises(la.LinAlgError):
            call(np.ones((3, 3)))


@pytest.mark.parametrize("a", [np.ones(3), np.ones((2, 3))])
def test_wrong_shapes(a):
    with pytest.raises(la.LinAlgError, match=r"\(3,\)|\(2, 3\)"):
        la.inv(Tensor(a))


def test_a_singular_matrix_that_is_not_selected_passes_nothing_back():
    t = Tensor([np.eye(2) * 2, np.ones((2, 2))])
    with pytest.warns(RuntimeWarning, match="slogdet"):
        sign, size = la.slogdet(t)
    np.where(sign > 0, size, 0).sum().backward()
    assert_allclose(t.grad, [np.eye(2) / 2, np.zeros((2, 2))])
    with pytest.raises(FloatingPointError, match="slogdet"):
        size.sum().backward()


@pytest.mark.parametrize("wrap", [lambda f: f, jit])
@pytest.mark.parametrize("a", [np.eye(3), TWICE])
def test_repeated_values_have_gradients(a, wrap):
    def by_values(a):
        return np.log(la.eigvalsh((a + a.T) / 2)).sum() + la.norm(a, "nuc")

    assert_allclose(wrap(grad(by_values))(a), la.inv(a) + np.eye(3), atol=1e-12)


@pytest.mark.parametrize(
    "top", [lambda a: la.eigh(a)[1][:, -1], lambda a: la.svd(a).U[:, 0], lambda a: la.svd(a).Vh[0]]
)
def test_a_vector_has_a_gradient_though_others_have_none(top):
    assert ag.gradcheck(lambda a: top(a) ** 2, TWICE, verbose=False).ok


@pytest.mark.parametrize("a", [np.eye(3), TWICE])
def test_a_vector_of_a_repeated_value_is_an_error_even_if_its_upstream_is_0(a):
    def log(a):
        values, vectors = la.eigh(a)
        return (vectors * np.log(values) @ vectors.T)[0, 1]

    with pytest.raises(FloatingPointError, match=r"eigh.*repeated"):
        grad(log)(a)


@pytest.mark.parametrize("shape", [(5, 2), (2, 5)])
def test_a_full_svd(shape):
    a = np.random.normal(size=shape)
    for ours, theirs in zip(la.svd(Tensor(a)), la.svd(a), strict=True):
        assert_allclose(ours.data, theirs, atol=1e-12)
    assert ag.gradcheck(lambda a: la.svd(a).U[:, :2] @ la.svd(a).Vh[:2], a, verbose=False).ok
    with pytest.raises(FloatingPointError, match="full_matrices=False"):
        grad(lambda a: la.svd(a).U.sum() + la.svd(a).Vh.sum())(a)


@pytest.mark.parametrize("a", [np.eye(2), np.ones((3, 2))])
def test_a_cutoff_that_drops_only_zeros_changes_no_gradient(a):
    assert_allclose(ag.jacobian(la.pinv)(a, 1e-10), ag.jacobian(la.pinv)(a), atol=1e-14)


@pytest.mark.parametrize("top", [lambda a: la.eigvalsh(a)[-1], lambda a: la.norm(a, 2)])
def test_second_derivatives_of_a_value_though_others_repeat(top):
    step = np.random.normal(size=(3, 3))
    measured = (grad(top)(TWICE + 1e-6 * step) - grad(top)(TWICE - 1e-6 * step)) / 2e-6
    assert_allclose(np.tensordot(hessian(top)(TWICE), step), measured, atol=1e-7)


def test_svd_of_a_huge_matrix():
    a = np.random.normal(size=(3, 2))
    slopes = grad(lambda a, scale: la.svd(a * scale).U[0, 0] ** 2)
    assert_allclose(slopes(a, 1e170), slopes(a, 1))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("f", "words"),
    [
        (lambda a: la.eigh(a)[1], "stand apart"),
        (lambda a: la.slogdet(a * 0)[1], "singular"),
        (np.arcsin, "between -1 and 1"),
        (lambda a: np.log1p(-2 * a), "above -1"),
    ],
)
def test_diagnose_knows_the_remedy(f, words):
    assert words in " ".join(str(ag.diagnose(f(Tensor(np.eye(2))).sum())).split())


@pytest.mark.parametrize("pinv", [la.pinv, lambda a: la.pinv(a.T).T, lambda a: la.pinv(a, 1e-9)])
def test_least_squares_on_many_rows(pinv):
    X, y = np.random.normal(size=(200_000, 2)), np.random.normal(size=200_000)
    normal_equations = grad(lambda X: la.solve(X.T @ X, X.T @ y)[0])(X)
    assert_allclose(grad(lambda X: (pinv(X) @ y)[0])(X), normal_equations, atol=1e-15)


def test_pinv_among_matrices_of_one_rank():
    u, v = np.random.normal(size=(2, 4))
    assert ag.gradcheck(lambda u, v: la.pinv(np.outer(u, v[:3])), u, v, verbose=False).ok


@pytest.mark.parametrize(
    ("order", "shape"), [(1, 3), (3, 3), (np.inf, 3), (2, (2, 3)), ("nuc", (2, 2))]
)
def test_every_norm_is_flat_at_the_origin(order, shape):
    assert not grad(lambda x: la.norm(x, order))(np.zeros(shape)).any()


def test_a_walkthrough_survives_a_step_that_leaves_the_domain():
    a = Tensor(np.eye(2), "A")
    assert "nan" in str(ag.walkthrough(la.cholesky(a).sum(), lr=10)[-1])
