"""jvp, and Jacobians in either direction."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd as ag
from autograd import Tensor, Value, grad, hessian, jacobian, jit, jvp
from autograd.calculus import leaves, tables

T = np.linspace(0.1, 2, 40)
P = np.array([2.0, 0.3])


def decay(p):
    return p[0] * np.exp(-p[1] * T)


def by_hand(p):
    return np.stack([np.exp(-p[1] * T), -T * decay(p)], axis=1)


@pytest.fixture
def passes(monkeypatch):
    """One entry for each backward pass."""
    seen, run = [], ag.calculus.slopes.backpropagate

    def counted(*args, **options):
        seen.append(None)
        return run(*args, **options)

    monkeypatch.setattr(ag.calculus.slopes, "backpropagate", counted)
    return seen


def test_a_jacobian_takes_the_cheaper_direction(passes):
    assert_allclose(jacobian(decay)(P), by_hand(P))
    assert len(passes) == 3
    assert_allclose(jacobian(lambda y: by_hand(P).T @ y)(T), by_hand(P).T)
    assert len(passes) == 3 + 2


def shaped(p):
    a, (b, unused) = p["a"], p["rest"]
    return {"many": np.outer(T, b) * a, "few": [a * a, (b**2).sum(), 7.0], "none": unused[:0]}


@pytest.mark.parametrize("wrap", [lambda f: f, jit])
def test_both_directions_give_the_same_table_in_the_same_form(wrap, monkeypatch):
    p = {"a": 1.5, "rest": (np.array([1.0, 2.0]), np.ones((2, 1)))}
    forward = wrap(jacobian(shaped))(p)
    monkeypatch.setattr(tables, "_can_turn", lambda call: False)
    for ours, theirs in zip(leaves(forward), leaves(wrap(jacobian(shaped))(p)), strict=True):
        assert type(ours) is type(theirs)
        assert_allclose(ours, theirs, strict=True)
    assert forward["few"][0]["a"] == 3
    assert forward["many"]["rest"][1].shape == (40, 2, 2, 1)


def test_a_large_slope_does_not_overflow_on_the_way():
    table = jacobian(lambda p: p[0] * 1e307 * np.ones(30))(P)
    assert table.flags.c_contiguous
    assert table[29].tolist() == [1e307, 0]


def test_what_is_not_selected_passes_nothing_forward():
    def f(x):
        return np.where(x < T, np.sqrt(np.abs(T - x) * (x < T)), 0)

    expected = np.where(T > 1, -0.5 / np.sqrt(abs(T - 1)), 0)
    assert_allclose(jacobian(f)(1.0), expected)
    assert_allclose(jvp(f, 1.0, 2.0)[1], 2 * expected)
    with pytest.raises(FloatingPointError, match="sqrt"):
        jacobian(lambda x: np.sqrt(x * T))(0.0)


@pytest.mark.parametrize(
    "square",
    [
        ag.define_op("square", lambda x: x * x, lambda x: math.copysign(2 * abs(x), x)),
        ag.define_op("square", np.square, backward=lambda g, x: 2 * np.asarray(g) * np.asarray(x)),
    ],
)
def test_rules_that_take_only_plain_numbers(square):
    assert_allclose(jacobian(lambda x: square(x * T))(3.0), 6 * T**2)
    assert_allclose(jvp(lambda x: square(x * T), 3.0, 0.5)[1], 3 * T**2)


def test_jvp_keeps_forms():
    value, slope = jvp(lambda p: [p["x"] * p["y"], p["x"]], {"x": 2, "y": 3}, {"y": 1, "x": 10})
    assert (value, slope) == ([6, 2], [32, 10])
    assert {type(x) for x in value + slope} == {float}
    assert jvp(lambda x: 5.0, 1.0, 1.0) == (5, 0)


@pytest.mark.parametrize(
    ("x", "direction"),
    [(P, 1.0), (P, [1, 2, 3]), ([1.0, 2.0], [1]), ({"a": 1}, {"b": 1}), (1.0, P)],
)
def test_a_direction_of_another_form(x, direction):
    with pytest.raises(ValueError, match="form of x"):
        jvp(lambda x: x, x, direction)


def test_they_nest():
    def loss(p):
        return np.sum(decay(p) ** 2)

    assert_allclose(jvp(grad(loss), P, [1, 2])[1], hessian(loss)(P) @ [1, 2])
    assert_allclose(grad(lambda p: jvp(loss, p, [1, 2])[1])(P), hessian(loss)(P) @ [1, 2])
    assert_allclose(jacobian(jacobian(decay))(P), jacobian(by_hand)(P))
    assert_allclose(jit(lambda p, v: jvp(decay, p, v)[1])(P, P), by_hand(P) @ P)
    assert jvp(lambda x: x * jvp(lambda y: x * y, 1.0, 1.0)[1], 3.0, 1.0) == (9, 6)


def test_gradients_reach_a_direction_and_a_captured_node():
    w, v = Value(2.0), Tensor([1.0, 0.0])
    jvp(decay, P, v)[1].sum().backward()
    jacobian(lambda p: w * decay(p))(P).sum().backward()
    assert_allclose(v.grad, by_hand(P).sum(axis=0))
    assert w.grad == pytest.approx(by_hand(P).sum())
    with ag.no_grad():
        assert_allclose(jacobian(lambda p: w * decay(p))(P), 2 * by_hand(P))
