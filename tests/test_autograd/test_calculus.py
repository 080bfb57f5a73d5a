"""grad and its relatives, define_op and gradcheck."""

import math
from collections import namedtuple

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose
from programs import scalar_program, tensor_program

import autograd as ag
import nn
from autograd import Tensor, Value, grad


def test_any_order():
    f, slopes = ag.sin, []
    for _ in range(6):
        f = grad(f)
        slopes.append(f(0.3))
    s, c = math.sin(0.3), math.cos(0.3)
    assert_allclose(slopes, [c, -s, -c, s, c, -s])
    assert grad(grad(grad(lambda x: 5 * x)))(1) == 0


def test_a_nested_grad_may_close_over_the_outer_variable():
    assert grad(lambda x: x * grad(lambda y: x + y)(1.0))(1.0) == 1
    assert grad(lambda x: x * grad(lambda y: x * y)(2.0))(3.0) == 6
    assert grad(lambda x: x * grad(lambda y: x * y)(x))(3.0) == 6
    assert grad(lambda x: grad(lambda t: (x * t * t).sum())(np.ones(2)).sum())(3.0) == 4


def test_containers_keep_their_form():
    Point = namedtuple("Point", "x y")
    g = grad(lambda p: p["a"][0] * p["a"][1].x + p["t"].sum())(
        {"a": [2, Point(3, 4)], "t": np.ones(2, int)}
    )
    assert (g["a"], g["t"].tolist()) == ([3, Point(2, 0)], [1, 1])
    assert grad(lambda a, b, *, c: a * b * c, (1, 0))(2, 3, c=10) == (20, 30)
    assert grad(lambda xs: xs.pop() * 2)([1.0, 5.0]) == [0, 2]


def test_nobodys_grad_is_touched_and_nodes_in_give_nodes_out():
    w, x = Value(2.0), Value(3.0)
    assert grad(lambda x: w * x * x)(3.0) == 12
    slope = grad(lambda x: w * x * x)(x)
    assert w.grad == x.grad == 0
    slope.backward()
    assert (w.grad, x.grad) == (6, 4)


@pytest.mark.parametrize("kind", [Value, Tensor])
def test_a_result_that_depends_on_a_tracked_node_from_outside_is_a_node(kind):
    w = kind(2)
    ((grad(lambda x: w * x * x)(3.0) - 1) ** 2 + w).backward()
    assert w.grad == 133
    w.grad = None
    ag.hessian(lambda v: (w * v**2).sum())(np.ones(3)).sum().backward()
    assert w.grad == 6
    frozen = w.detach()
    assert type(grad(lambda x: frozen * x * Value(3))(3.0)) is float


@pytest.mark.parametrize("method", ["BFGS", "L-BFGS-B", "CG", "SLSQP", "TNC", "Newton-CG"])
def test_minimize_over_the_input_of_a_model(method):
    model = nn.Linear(2, 1, seed=0)
    both = ag.value_and_grad(lambda x: (model(x) - 1) ** 2)
    with pytest.raises(ValueError, match="must return a scalar") as scipys:
        scipy.optimize.minimize(both, np.zeros(2), jac=True, method=method)
    assert "no_grad" in str(scipys.value.__cause__)
    with ag.no_grad():
        value, slope = both(np.ones(2))
        found = scipy.optimize.minimize(both, np.zeros(2), jac=True, method=method)
    assert model(found.x).data == pytest.approx(1, abs=1e-3)
    assert (type(value), type(slope)) == (float, np.ndarray)
    assert_allclose(np.hstack(ag.jit(both)(np.ones(2))), [value, *slope])


def test_it_works_under_no_grad():
    with ag.no_grad():
        assert grad(grad(lambda x: x**3))(2.0) == 12
        assert ag.jacobian(lambda x: x * x)(np.array([3.0])).tolist() == [[6]]


def test_second_derivatives_use_the_forward_numbers():
    w = Value(2.0)

    def f(x):
        y = w * x * x
        w.data = 100
        return y

    assert grad(grad(f))(1.0) == 4


def test_branches_loops_and_recursion():
    def power(x, n):
        return 1 if n == 0 else x * power(x, n - 1)

    def root(a):
        x = a
        while abs(x * x - a) > 1e-12:
            x = (x + a / x) / 2
        return x

    assert grad(power)(2.0, 5) == 80
    assert grad(power)(2.0, 0) == 0
    assert grad(root)(4.0) == pytest.approx(0.25)


def test_jacobian_puts_outputs_first():
    def f(v):
        return [v[0] * v[1], v[1], 7]

    expected = [[3, 2], [0, 1], [0, 0]]
    assert ag.jacobian(f)([2.0, 3.0]) == ag.jacobian(f)(np.array([2.0, 3.0])).tolist() == expected
    assert ag.jacobian(lambda m: m.T[:2])(np.ones((4, 3))).shape == (2, 4, 4, 3)
    assert ag.jacobian(lambda x: x * np.arange(3))(1.0).tolist() == [0, 1, 2]
    assert ag.hessian(lambda a, b: a * a * b, (0, 1))(3.0, 5.0) == ((10, 6), (6, 0))


def test_scipy_minimize():
    def rosenbrock(x):
        return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    start = np.array([-1.0, 0.5, 2.0])
    assert_allclose(ag.hessian(rosenbrock)(start), scipy.optimize.rosen_hess(start))
    found = scipy.optimize.minimize(
        ag.value_and_grad(rosenbrock), start, jac=True, hess=ag.hessian(rosenbrock),
        method="trust-exact",
    )  # fmt: skip
    assert_allclose(found.x, 1, atol=1e-4)


@pytest.mark.parametrize(
    ("call", "hint"),
    [
        (lambda: grad(lambda x: x)(np.ones(2)), "jacobian"),
        (lambda: grad(lambda x: None)(1.0), "returned None"),
        (lambda: grad(lambda x: x, 1)(1.0), "argnums=1"),
        (lambda: grad(lambda x: x)("1"), "text"),
        (lambda: ag.define_op("f", lambda a, b: a, lambda a, b: 1), "one derivative for each"),
    ],
)
def test_misuse_is_explained(call, hint):
    with pytest.raises((TypeError, ValueError), match=hint):
        call()


def test_define_op():
    erf = ag.define_op("erf", math.erf, lambda x: 2 / math.sqrt(math.pi) * ag.exp(-x * x))
    hypot = ag.define_op("hypot", np.hypot, lambda a, b, out: a / out, lambda a, b, out: b / out)
    elu = ag.define_op(
        "elu", lambda x: x if x > 0 else math.expm1(x), lambda x, out: 1 if x > 0 else out + 1
    )
    x = np.array([-0.5, 0.3])
    assert ag.gradcheck(lambda t: erf(t) * elu(t), x)
    assert ag.gradcheck(grad(lambda t: hypot(erf(t), t[:, None] * 2).sum()), x)
    assert grad(grad(elu))(-1.0) == pytest.approx(math.exp(-1))
    assert hypot(Value(3), 4).data == 5
    with pytest.warns(RuntimeWarning, match="ln gave"):
        ag.define_op("ln", math.log, lambda x: 1 / x)(Tensor([-1, 1]))


@pytest.mark.parametrize(
    "forward",
    [
        lambda a: a[::-1],
        np.flip,
        np.cumsum,
        np.sum,
        np.diff,
        lambda a: a - a.mean(),
        np.sort,
        lambda a: a / (a.max() + 1),
        lambda a: a - a.min(),
    ],
)
@pytest.mark.parametrize("data", [[1, 2, 3], [1, 1, 1], [0, 0], [0.5, 0.5], np.arange(70.0)])
def test_an_op_that_is_not_elementwise_is_refused(forward, data):
    with pytest.raises(TypeError, match=r"not elementwise.*backward="):
        ag.define_op("f", forward, lambda a: 1)(Tensor(data))


def newton_root(a):
    root = a + 1
    while np.max(abs(root * root - a)) > 1e-8:
        root = (root + a / root) / 2
    return root


def fussy(a):
    if np.any(a > 100):
        raise RuntimeError("out of range")
    return a


def rounded_by_chance(a):
    return np.floor(a + np.random.rand(3))


@pytest.mark.parametrize(
    "forward",
    [
        np.round,
        np.log1p,
        lambda a: a * [1, 2, 3],
        lambda a: 7,
        newton_root,
        fussy,
        rounded_by_chance,
    ],
)
def test_an_elementwise_op_raises_no_false_alarm(forward):
    for _ in range(20):
        assert ag.define_op("f", forward, lambda a: 1)(Tensor([0.5, 2, 100])).shape == (3,)


def test_an_input_without_a_derivative_gets_no_gradient():
    x, k = Value(2), Value(3)
    ag.define_op("scale", lambda x, k: x * k, lambda x, k: k, None)(x, k).backward()
    assert (x.grad, k.peek_grad()) == (3, None)


def test_define_op_on_whole_arrays():
    flip = ag.define_op("flip", lambda a: a[::-1], backward=lambda g, a: g[::-1])
    affine = ag.define_op(
        "affine", lambda x, w: x @ w + 1, backward=lambda g, x, w: (g @ w.T, x.T @ g)
    )

    def f(x, w):
        return flip(affine(x, w)).sin()[0].sum()

    x, w = np.random.normal(size=(2, 3)), np.random.normal(size=(3, 4))
    assert ag.gradcheck(f, x, w)
    assert ag.gradcheck(grad(f), x, w)
    assert_allclose(ag.jit(grad(f))(x, w), grad(f)(x, w))
    wrong = ag.define_op("affine", lambda x, w: x @ w, backward=lambda g, x, w: (g @ w.T, g.T @ x))
    with pytest.raises(TypeError, match=r"\(3, 4\)\].*\(4, 3\)"):
        wrong(x, Tensor(w)).sum().backward()


def test_the_masked_pass_trusts_an_op_on_whole_arrays():
    negative = ag.define_op(
        "negative", lambda a: np.minimum(a, 0), backward=lambda g, a: np.where(a < 0, g, 0)
    )
    t = Tensor([-1, 1])
    (negative(t).sum() + ag.where(False, Value(0.0).sqrt(), 0)).backward()
    assert t.grad.tolist() == [1, 0]


@pytest.mark.parametrize("X", [[[1, 2], [3, -1]], [1, 2]])
@pytest.mark.parametrize("slope", [2, 3])
def test_gradcheck_reaches_a_weight_through_its_model(X, slope):
    model = nn.Layer(2, 1, activation=ag.define_op("sq", lambda x: x * x, lambda x: slope * x))
    before = model.weight.data.tolist()
    for weights in (model.weight, model.parameters()):
        assert ag.gradcheck(lambda W: model(X), weights).ok is (slope == 2)
    assert (model.weight.data.tolist(), model.weight.peek_grad()) == (before, None)
    with pytest.raises(ValueError, match="nothing to check"):
        ag.gradcheck(lambda W: model(X), model.weight.data)
    with pytest.raises(ValueError, match="nothing to check"):
        ag.gradcheck(lambda W, k: model(X) + k * k, model.weight.data, 2.0)


def test_gradcheck_holds_what_was_computed_outside_fixed():
    t = Tensor([1, 2])
    earlier = t.exp()
    assert ag.gradcheck(lambda x: x * earlier * t.data, t)


@pytest.mark.parametrize("x", [0.7, 1e-3, 300.0, np.array([0.2, -1.0])])
@pytest.mark.parametrize("scale", [1, 1e-12, 1e9])
def test_gradcheck_catches_a_rule_that_is_slightly_off(x, scale):
    for error, ok in ((1, True), (1.0001, False), (-1, False)):
        op = ag.define_op(
            "f", lambda x: scale * np.sin(x), lambda x, k=error: k * scale * np.cos(x)
        )
        assert ag.gradcheck(op, x).ok is ok


def test_gradcheck_sees_a_tiny_gradient_beside_a_large_value(capsys):
    wrong = ag.define_op("f", lambda x: 1 + 1e-11 * x, lambda x: -1e-11)
    assert not ag.gradcheck(wrong, Value(0.5, "w"))
    assert capsys.readouterr().out.split()[3:5] == ["w", "-1e-11"]
    assert ag.gradcheck(lambda x: 1 + 1e-11 * x, 0.5)


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (ag.log, 1e-9),
        (ag.sigmoid, 40.0),
        (ag.relu, 1e-4),
        (ag.exp, 1e-14),
        (ag.cos, 0.0),
        (lambda x: x**3, 0.0),
        (lambda x: ag.sin(1000 * x), 2.0),
        (lambda x: ag.exp(-((x * 100) ** 2)), 0.01),
        (lambda x: (x + 1000) - 1000, 0.1),
        (lambda x: ag.sin(x) ** 2 + ag.cos(x) ** 2 - 1, 0.4),
    ],
)
def test_gradcheck_raises_no_false_alarm(f, x):
    assert ag.gradcheck(f, x)


def test_gradcheck_at_a_kink():
    assert [row.verdict for row in ag.gradcheck(ag.relu, 0.0).rows] == ["kink"]
    assert not ag.gradcheck(ag.define_op("f", abs, lambda x: 3), 0.0)


@pytest.mark.parametrize("seed", range(30))
def test_random_programs_against_finite_differences(seed):
    inputs, run = scalar_program(seed)
    assert ag.gradcheck(run, *inputs)
    inputs, run = tensor_program(seed)
    assert ag.gradcheck(lambda *args: run(ag, *args), *map(Tensor, inputs))


@pytest.mark.peer
@pytest.mark.parametrize("seed", range(300))
def test_random_programs_agree_with_pytorch(seed):
    import torch

    inputs, run = tensor_program(seed)
    ours, theirs = (
        [Tensor(x) for x in inputs],
        [torch.tensor(x, requires_grad=True) for x in inputs],
    )
    loss, expected = run(ag, *ours), run(torch, *theirs)
    loss.backward()
    first = torch.autograd.grad(expected, theirs, create_graph=True, materialize_grads=True)
    assert_allclose(loss.item(), expected.item(), rtol=1e-10, atol=1e-10)
    for mine, reference in zip(ours, first, strict=True):
        assert_allclose(mine.grad, reference.detach(), rtol=1e-10, atol=1e-10)

    def steepness(*args):
        return sum((g * g).sum() for g in grad(lambda *a: run(ag, *a), (0, 1, 2))(*args))

    second = torch.autograd.grad(sum((g * g).sum() for g in first), theirs, materialize_grads=True)
    for mine, reference in zip(grad(steepness, (0, 1, 2))(*ours), second, strict=True):
        assert_allclose(mine.data, reference.detach(), rtol=1e-10, atol=1e-10)
