"""IEEE arithmetic, kinks, and gradients that are never inf or nan."""

import math
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd as ag
from autograd import Tensor, Value

both = pytest.mark.parametrize("kind", [Value, Tensor])
noisy = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@both
@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (lambda x: 1 / x, 0, math.inf),
        (lambda x: x.log(), 0, -math.inf),
        (lambda x: x.exp(), 1000, math.inf),
        (lambda x: x**0.5, -9, math.nan),
        (lambda x: x * x, 1e200, math.inf),
        (lambda x: x**-1, 0, math.inf),
        (lambda x: np.sqrt(x), -1, math.nan),
        (lambda x: ag.dot([x, x], [1e300, 1e300]), 1e9, math.inf),
    ],
)
def test_ieee_results_warn_at_the_users_line(kind, f, x, expected):
    with pytest.warns(RuntimeWarning) as caught:
        y = f(kind(x))
    assert_allclose(y.item(), expected)
    assert [(w.filename, w.lineno) for w in caught] == [(__file__, f.__code__.co_firstlineno)]


@both
@pytest.mark.parametrize(
    ("f", "x", "v", "g"),
    [
        (lambda x: sum(c * x**k for k, c in enumerate([4, 7, 2])), 0, 4, 7),
        (lambda x: x**2.0, -3, 9, -6),
        (lambda x: 0**x, 2, 0, 0),
        (lambda x: 5**x, 2, 25, 25 * math.log(5)),
        (ag.sigmoid, 1000, 1, 0),
        (ag.sigmoid, -1000, 0, 0),
        (ag.tanh, 1000, 1, 0),
        (ag.tanh, -1000, -1, 0),
        (ag.softplus, 1000, 1000, 1),
        (ag.softplus, -1000, 0, 0),
        (ag.gelu, 1e200, 1e200, 1),
        (ag.atan, 1e200, math.pi / 2, 0),
        (ag.relu, 0, 0, 0),
        (abs, 0, 0, 0),
        (ag.leaky_relu, 0, 0, 0.01),
        (lambda x: ag.maximum(x, 2), 2, 2, 0.5),
        (lambda x: ag.minimum(2, x), 2, 2, 0.5),
        (lambda x: x.clip(0, 2), 2, 2, 1),
        (lambda x: x / 49, 49, 1, 1 / 49),
        (lambda x: 1e200 / x, 1e200, 1, -1e-200),
    ],
)
def test_exact_values_and_gradients(kind, f, x, v, g):
    x = kind(x)
    y = f(x)
    y.backward()
    assert y.item() == v
    assert_allclose(x.grad, g, rtol=1e-15)


def test_power_of_two_values():
    a, b = Value(1.5), Value(4)
    (a**b).backward()
    assert_allclose([a.grad, b.grad], [13.5, 2.052667], rtol=1e-6)


@both
def test_nan_passes_through(kind):
    for f in (ag.relu, lambda x: ag.maximum(x, 1), lambda x: ag.minimum(1, x), ag.clip):
        assert math.isnan(f(kind(math.nan)).item())


@pytest.mark.parametrize(
    ("f", "inputs", "grads"),
    [
        (lambda t: t.max(), [[7, 1, 7]], [[0.5, 0, 0.5]]),
        (lambda t: t.std(), [[2, 2]], [[0, 0]]),
        (lambda t: t.std(), [[0.1, 0.1, 0.1]], [[0, 0, 0]]),
        (
            lambda t: t.std(axis=0).sum(),
            [[[0.7, 1]] * 3 + [[0.7, 3]] * 3],
            [[[0, -1 / 6]] * 3 + [[0, 1 / 6]] * 3],
        ),
        (np.linalg.norm, [[0, 0]], [[0, 0]]),
        (lambda t: np.linalg.norm(t, axis=1).sum(), [[[0, 0], [0, 2]]], [[[0, 0], [0, 1]]]),
        (lambda x: x[[2, 0, 2, 2]].sum(), [[1, 2, 3]], [[1, 0, 3]]),
        (lambda a, b: (a * b).sum(), [[[1], [2]], [3, 4, 5]], [[[12], [12]], [3, 3, 3]]),
        (lambda a, b: (a @ b).sum(), [[[1, 2], [3, 4]], [5, 7]], [[[5, 7], [5, 7]], [4, 6]]),
    ],
)
def test_tensor_gradients(f, inputs, grads):
    tensors = [Tensor(x) for x in inputs]
    f(*tensors).backward()
    assert [t.grad.tolist() for t in tensors] == grads


@pytest.mark.parametrize(
    "f",
    [np.sum, np.mean, np.prod, np.linalg.norm, lambda t: ag.dot(t.values(), [1, 1, 1])],
)
def test_overflow_on_the_way_is_inf_as_in_numpy(f):
    with pytest.warns(RuntimeWarning, match="inf"):
        assert abs(f(Tensor([1e308, 1e308, -1e308])).item()) == math.inf


def test_softmax_of_extremes():
    assert ag.softmax(Tensor([1e308, -1e308])).data.tolist() == [1, 0]


def test_logsumexp_of_infinities():
    assert ag.logsumexp(Tensor([-math.inf, -math.inf])).item() == -math.inf
    assert ag.logsumexp(Tensor([math.inf, 0])).item() == math.inf


@noisy
@both
@pytest.mark.parametrize(
    ("f", "x", "named"),
    [
        (lambda x: x.log(), -1, r"log\(-1\) gave nan"),
        (lambda x: (x.log() * 2).exp() + x, -1, r"log\(-1\)"),
        (lambda x: (x**0.5) ** 2, 0, r"gradient through pow\(0, 0.5\)"),
        (lambda x: 0 * x.sqrt(), 0, r"sqrt\(0\)"),
        (lambda x: 1 / (1 + (-x).exp()), -1000, r"exp\(1000\) gave inf"),
        (lambda x: ag.where(x > 0, x.log(), 0) + 1 / (x + 1), -1, r"div\(1, 0\)"),
        (lambda x: x.relu() * 2, math.nan, "an input holds nan"),
        (lambda x: x + math.inf, 1, r"add\(1, inf\)"),
    ],
)
def test_backward_names_the_first_bad_op_and_writes_nothing(kind, f, x, named):
    x, other = kind(x), kind(1)
    x.grad = 5
    with pytest.raises(FloatingPointError, match=named):
        (f(x) + other).backward()
    assert (x.grad, other.grad) == (5, 0)
    with pytest.raises(FloatingPointError, match=named):
        ag.grad(f)(x.data)


@both
def test_accumulation_cannot_overflow(kind):
    x = kind(1)
    y = x * 1e308
    y.backward()
    with pytest.raises(FloatingPointError):
        y.backward()
    assert x.grad == 1e308


NAN_ROW = np.array([[1.0, 2.0], [np.nan, np.inf]])


@noisy
@pytest.mark.parametrize(
    ("f", "x", "g"),
    [
        (lambda x: ag.where(x > 0, x**0.5, 2 * x).sum(), [-4, 4], [2, 0.25]),
        (lambda x: x.sqrt()[1], [-4, 4], [0, 0.25]),
        (lambda x: x.sqrt()[x > 0].sum(), [0, 4], [0, 0.25]),
        (lambda x: x.sqrt().values()[1] * 2, [0, 4], [0, 0.5]),
        (lambda x: x.log().max(), [0, 4], [0, 0.25]),
        (lambda x: (-x.log()).min(), [0, 4], [0, -0.25]),
        (lambda x: x.log().relu().sum(), [0, 4], [0, 0.25]),
        (lambda x: x.log().clip(-5, 5).sum(), [0, 4], [0, 0.25]),
        (lambda x: ag.maximum(x.log(), -9).sum(), [0, 4], [0, 0.25]),
        (lambda x: x.relu().sqrt().sum(), [-1, 4], [0, 0.25]),
        (lambda x: (NAN_ROW @ x)[0], [1, 1], [1, 2]),
        (lambda x: (NAN_ROW * x).sum(axis=1)[0], [1, 1], [1, 2]),
        (lambda x: (NAN_ROW * x).prod(axis=1)[0], [1, 1], [2, 2]),
        (lambda x: ag.logsumexp(NAN_ROW * x * 0 + x)[0], [1, 1], [0.5, 0.5]),
        (lambda x: ag.stack([x[0].log(), x[1]]).reshape(2, 1).T[0, 1], [0, 4], [0, 1]),
        (lambda x: ag.where(np.eye(2) == 0, 1 / (x[:, None] - x) ** 2, 0).sum(), [0, 1], [4, -4]),
    ],
)
def test_what_was_not_selected_passes_nothing_back(f, x, g):
    t = Tensor(x)
    f(t).backward()
    assert_allclose(t.grad, g)
    assert_allclose(ag.grad(f)(np.array(x, float)), g)
    assert np.isfinite(ag.hessian(f)(np.array(x, float))).all()


@noisy
def test_masks_hold_at_second_order():
    f = ag.hessian(lambda x: ag.where(x > 0, x**0.5, x**2).sum())
    assert_allclose(f(np.array([-4.0, 4.0])), [[2, 0], [0, -1 / 32]])
    assert ag.grad(ag.grad(lambda x: ag.where(x > 0, x.sqrt(), x**2)))(-4.0) == 2


@both
def test_an_inner_gradient_that_reaches_no_leaf_shows_as_it_is(kind):
    x = kind(-1)
    inner = x.relu()
    inner.sqrt().backward()
    assert (x.grad, inner.grad) == (0, math.inf)


@both
def test_a_negative_base_blames_the_exponent(kind):
    base, exponent = kind(-1.5), kind(2)
    with pytest.raises(FloatingPointError, match=r"pow\(-1.5, 2\) is not finite for its exponent"):
        (base**exponent).backward()
    (base ** exponent.detach()).backward()
    assert base.grad == -3


def test_a_result_that_is_already_bad_does_not_warn_again():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert math.isnan((Value(math.inf) - math.inf).data)
        assert np.isnan((Tensor([math.inf]) * 0).data).all()
