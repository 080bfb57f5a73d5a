"""The ways in and out of the graph: ordinary input works, and no exit is silent."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose

import autograd as ag
from autograd import Tensor, Value


@pytest.mark.parametrize(
    ("leave", "hint"),
    [
        (lambda: math.sin(Value(1.0)), r"x\.sin\(\)"),
        (lambda: float(Value(1.0)), r"\.item\(\)"),
        (lambda: float(Tensor(1.0)), r"\.item\(\)"),
        (lambda: np.float64(Value(1.0)), r"\.item\(\)"),
        (lambda: np.asarray(Tensor([1.0])), r"\.data"),
        (lambda: np.fft.fft(Tensor([1.0])), "np.fft.fft"),
        (lambda: np.sinh(Value(1.0)), "np.sinh"),
        (lambda: np.add.reduce(Tensor([1.0])), "np.add.reduce"),
        (lambda: np.sum(Tensor([1.0]), where=[False]), "np.sum"),
        (lambda: np.zeros(1).__iadd__(Tensor([1.0])), "a = a \\+ t"),
        (lambda: Tensor([1.0]).__setitem__(0, 2), "where"),
    ],
)
def test_no_silent_way_out(leave, hint):
    with pytest.raises(TypeError, match=hint):
        leave()


def test_a_node_cannot_be_written_into_a_float_array():
    with pytest.raises((TypeError, ValueError)):
        np.zeros(2)[0] = Value(1.0)


def test_untracked_nodes_may_leave():
    assert float(Value(2.0).detach()) == 2
    assert np.asarray(Tensor([2.0], requires_grad=False)).tolist() == [2]


@pytest.mark.parametrize(
    ("f", "g"),
    [
        (np.exp, math.exp(2)),
        (lambda x: np.float32(2.5) * x, 2.5),
        (lambda x: x / np.int64(2), 0.5),
        (lambda x: np.float64(3) ** x, 9 * math.log(3)),
        (lambda x: np.mean([x, x * x]), 2.5),
        (lambda x: np.sum(np.array([1, 2], np.uint8) * x), 3),
        (lambda x: np.array([3.0, 4.0]) @ np.array([x, x]), 7),
        (lambda x: (pd.Series([1, 2]) * x).sum(), 3),
        (lambda x: x * Fraction(1, 4), 0.25),
    ],
)
def test_numpy_scalars_and_lists_are_differentiated(f, g):
    x = Value(2.0)
    f(x).backward()
    assert type(x.grad) is float
    assert x.grad == pytest.approx(g, rel=1e-15)


A = np.array([[0.5, 1.5, 2.5], [1.0, 0.25, 2.0]])


@pytest.mark.parametrize(
    "f",
    [
        *(np.tanh, np.arctan, np.square, np.reciprocal, np.log2, np.log10, np.abs, np.fabs),
        *(np.sum, np.mean, np.max, np.amin, np.prod, np.var, np.std, np.linalg.norm, np.trace),
        *(np.ravel, np.transpose, np.squeeze, np.flip, np.diagonal, np.atleast_2d, np.positive),
        lambda t: np.sum(t, axis=0, keepdims=True),
        lambda t: np.std(t, 1, ddof=1),
        lambda t: A.T @ t,
        lambda t: np.dot(t, A[0]),
        lambda t: np.outer(t[0], t[1]),
        lambda t: np.power(t, t),
        lambda t: np.where(t > 0.9, t, -t),
        lambda t: np.clip(t, 0.4, None),
        lambda t: np.maximum(0.7, t),
        lambda t: np.reshape(t, (3, 2)),
        lambda t: np.moveaxis(np.expand_dims(t, 1), 0, -1),
        lambda t: np.roll(t, 1, axis=1) * np.tile(t[0], (2, 1)),
        lambda t: np.repeat(t, 2, axis=0),
        lambda t: np.hstack([t, A]),
        lambda t: np.vstack([t[0], A]),
        lambda t: np.concatenate([t, t], axis=None),
        lambda t: t[np.argmax(t[:, 0])] + np.ones_like(t),
    ],
)
def test_numpy_functions(f):
    out = f(Tensor(A))
    assert out.shape == np.shape(f(A))
    assert_allclose(out.data, f(A), rtol=1e-14)
    assert ag.gradcheck(f, A, verbose=False)


@given(hnp.basic_indices((3, 4, 2), allow_newaxis=True) | hnp.integer_array_indices((3, 4, 2)))
def test_any_index_counts_each_use(at):
    positions = np.arange(24).reshape(3, 4, 2)
    t = Tensor(positions)
    assert np.array_equal(t[at].data, positions[at])
    t[at].sum().backward()
    assert np.array_equal(t.grad.ravel(), np.bincount(np.ravel(positions[at]), minlength=24))


@given(hnp.mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=3))
def test_any_broadcast_counts_each_use(shapes):
    a, b = (Tensor(np.ones(shape)) for shape in shapes.input_shapes)
    (a + b).sum().backward()
    uses = math.prod(shapes.result_shape)
    assert all(t.grad.shape == t.shape and (t.grad * t.size == uses).all() for t in (a, b))


def test_python_works_on_the_data():
    a, b = Value(1.0), Value(-2.0)
    assert (a > 0, a == 1, a != 1, bool(a), bool(a * 0), b <= a) == (1, 1, 0, 1, 0, 1)
    assert max(a, b) is a
    assert sorted([a, b])[0] is b
    assert (sum([a, b]).data, f"{b:.2f}", a == "a") == (-1, "-2.00", False)
    assert (Tensor([1, 2]) == 2).tolist() == [False, True]
    assert (np.array([1, 3]) > Tensor([2, 2])).tolist() == [False, True]


@pytest.mark.parametrize("kind", [Value, Tensor])
def test_nodes_are_equal_only_to_themselves(kind):
    a, twin = kind(0.0), kind(0.0)
    assert a in [twin, a]
    assert a not in [twin]
    assert a != twin
    assert len({a, twin}) == 2


@pytest.mark.parametrize(
    "data", [3, True, np.uint8(200), np.bool_(1), Fraction(1, 3), Decimal("0.1"), np.array(2)]
)
def test_any_real_number_becomes_a_float(data):
    assert type(Value(data).data) is float
    assert Value(data).data == Tensor([data]).data[0] == float(data)


@pytest.mark.parametrize(
    ("data", "hint"),
    [("3", "float"), (None, "0.0"), (1 + 2j, "real"), ([1, 2], "Tensor"), (Value(1), "detach")],
)
def test_anything_else_says_what_to_use(data, hint):
    with pytest.raises(TypeError, match=hint):
        Value(data)
    with pytest.raises(TypeError, match=hint):
        Value(0).data = data


@pytest.mark.parametrize(
    "data",
    [
        ((1, 0), (2, 1)),
        np.array([[1, 0], [2, 1]], np.float16, order="F"),
        np.array([[1, 0], [2, 1]], ">i4"),
        pd.DataFrame({"a": [1, 2], "b": [False, True]}),
        pd.DataFrame({"a": [1, 2], "b": [0, 1]}, dtype="Int64"),
        [pd.Series([1, 0]), range(2, 0, -1)],
    ],
)
def test_any_container_gives_the_same_tensor(data):
    assert Tensor(data).data.dtype == np.float64
    assert Tensor(data).data.tolist() == [[1, 0], [2, 1]]


@pytest.mark.parametrize(
    ("make", "hint"),
    [
        (lambda: Tensor([[1, 2], [3]]), "row 1 has length 1"),
        (lambda: Tensor([[1, 2], [3, "4"]]), "'4' in row 1, column 1"),
        (lambda: Tensor([1, None]), "None in row 1"),
        (lambda: Tensor(np.array([1j])), "Complex"),
        (lambda: Tensor([Value(1)]), "stack"),
        (lambda: Tensor(np.ma.array([1, 2], mask=[0, 1])), "masked"),
        (lambda: Value(1) + "a", "text"),
        (lambda: Value(10**400), "too large"),
        (lambda: Value(1) * 10**400, "too large"),
        (lambda: ag.dot([Value(1)] * 2, [1, 2, 3]), "2 and 3"),
        (lambda: Tensor([1, 2]) + Tensor([1, 2, 3]), r"\(2,\) and \(3,\)"),
        (lambda: Tensor(A) @ A[:, :2], r"\(2, 3\) and \(2, 2\)"),
        (lambda: Tensor([[1], [2]]) - np.ones(2), r"y\[:, None\].*y\[None, :\]"),
        (lambda: Tensor(np.ones((10**6, 1))) - np.ones(10**6), r"y\[:, None\]"),
        (lambda: [1, 2] * Tensor([[1], [2]]), r"y\[:, None\]"),
        (lambda: setattr(Tensor(A), "data", [1, 2, 3]), r"\(2, 3\).*\(3,\)"),
        (lambda: ag.stack([]), "nothing"),
    ],
)
def test_bad_input_is_refused_with_its_cause(make, hint):
    with pytest.raises((TypeError, ValueError), match=hint):
        make()
