"""The ways in and out of the graph: ordinary input works, and no exit is silent."""

import contextlib
import math
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose

import autograd as ag
import nn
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
        (lambda: np.quantile(Tensor([1.0]), 1, method="lower"), "np.quantile with method="),
        (lambda: np.i0(Value(1.0)), "np.i0"),
        (lambda: np.hypot.reduce(Tensor([1.0])), "np.hypot.reduce"),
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


def test_values_are_equal_only_to_themselves():
    a, twin = Value(0.0), Value(0.0)
    assert a in [twin, a]
    assert a not in [twin]
    assert a != twin
    assert len({a, twin}) == 2


def test_tensors_compare_cell_by_cell():
    t = Tensor([1, 5, 2])
    assert (t == Tensor([1, 5, 3])).tolist() == [True, True, False]
    assert (Value(5) != t).tolist() == (t != Value(5)).tolist() == [True, False, True]
    assert Tensor(5) == Value(5)
    assert len({t, Tensor([1, 5, 2])}) == 2

    def peak(t):
        return ag.where(t == t.max(), t, 0)

    assert peak(t).data.tolist() == ag.jit(peak)(t.data).tolist() == [0, 5, 0]


def test_a_parameter_is_found_by_identity():
    model = nn.Sequential(nn.LayerNorm(1), nn.LayerNorm(2), nn.Linear(2, 1), nn.LayerNorm(1))
    params, last = model.parameters(), model[3].bias
    assert (params.index(last), params.count(last), params.index(model[2].neurons[0].b)) == (
        8,
        1,
        6,
    )
    assert Tensor([0]) not in params
    assert Value(0) not in params
    params.remove(last)
    assert last not in params
    assert model[0].bias in params


@pytest.mark.parametrize(
    "make",
    [
        lambda: Value(2),
        lambda: Tensor([2]),
        lambda: Tensor([2]).values()[0],
        lambda: nn.Neuron(1).b,
    ],
)
@pytest.mark.parametrize("mode", [contextlib.nullcontext, ag.no_grad])
def test_an_update_that_would_only_rebind_the_name_is_refused(make, mode):
    p = leaf = make()
    (3 * p).backward()
    before = p.item()
    with mode():
        with pytest.raises(TypeError, match=r"p\.data -="):
            p -= 0.1 * p.grad
        with pytest.raises(TypeError, match=r"p\.data \+="):
            p += -0.1 * p.grad
        total = p
        total += Value(2) * 3
    with ag.no_grad(), pytest.raises(TypeError, match=r"p\.data -="):
        p -= 0.1 * (p.grad + 0.01 * p)
    assert (p is leaf, p.item(), total.item()) == (True, before, before + 6)


@pytest.mark.parametrize("mode", [contextlib.nullcontext, ag.no_grad])
def test_a_running_total_is_a_new_node(mode):
    start = total = Value(0)
    bias = net = nn.Neuron(1).b
    with mode():
        total += 3
        net -= Value(2) * 3
    assert (start.data, total.data, bias.data, net.data) == (0, 3, 0, -6)


COLUMN, FLAT = Tensor([[1], [2]]), Tensor([1, 5])


@pytest.mark.parametrize(
    "f",
    [
        lambda: COLUMN - FLAT,
        lambda: FLAT - COLUMN,
        lambda: np.subtract(COLUMN.detach(), FLAT),
        lambda: nn.Linear(1, 1)(COLUMN) - Tensor([1, 5], requires_grad=False),
        lambda: COLUMN[:, 0, None] * 2 - FLAT,
        lambda: COLUMN[None].squeeze(0) - FLAT,
        lambda: pd.Series([1, 5]) - COLUMN,
        lambda: nn.Flatten()(COLUMN[:, :, None]) - np.ones(2),
    ],
)
@pytest.mark.parametrize("mode", [contextlib.nullcontext, ag.no_grad])
def test_a_column_less_a_flat_row_is_refused(f, mode):
    with mode(), pytest.raises(ValueError, match=r"y\[:, None\].*y\[None, :\]"):
        f()


@pytest.mark.parametrize(
    "column",
    [
        lambda t: t[:, None],
        lambda t: t.reshape(-1, 1),
        lambda t: np.expand_dims(t, 1),
        lambda t: ag.stack([t, t], axis=1).max(axis=1, keepdims=True),
    ],
)
def test_an_axis_that_the_user_added_pairs_every_cell(column):
    def table(t, flat):
        return column(t) - flat

    with ag.no_grad():
        tables = [table(FLAT, FLAT).data]
    tables += [table(FLAT, FLAT).data, table(FLAT, FLAT.data).data]
    assert all(x.tolist() == [[0, -4], [4, 0]] for x in tables)
    gradient = ag.jit(ag.grad(lambda t, flat: (table(t, flat) ** 2).sum()))
    assert gradient(FLAT.data, FLAT.data).tolist() == [-8, 8]


def test_other_ops_between_a_column_and_a_flat_tensor_broadcast():
    assert (COLUMN + FLAT).shape == (COLUMN * FLAT).shape == (2, 2)
    assert (COLUMN[:1] - FLAT[:1]).shape == (1, 1)


@pytest.mark.parametrize(
    "data",
    [
        np.array([1, 2], "timedelta64[ns]"),
        np.array([1, 2], "datetime64[ns]"),
        [1.5, np.timedelta64(1, "ns")],
        [np.ones(2), np.array([1, 2], "datetime64[ns]")],
        [timedelta(1)],
        pd.Series([1, 2], dtype="timedelta64[ns]"),
        pd.DataFrame({"wait": pd.Series([1, 2], dtype="timedelta64[ns]")}),
        pd.DataFrame({"day": pd.to_datetime([1, 2]), "x": [1.5, 2]}),
        pl.DataFrame({"day": [date(2020, 1, 1)], "x": [1.5]}),
        pl.DataFrame({"x": [1], "wait": [timedelta(1)]}),
        pl.Series([date(2020, 1, 1)]),
        np.timedelta64(1, "ns"),
        np.datetime64(1, "ns"),
    ],
)
def test_dates_and_durations_are_refused(data):
    doors = [Tensor, lambda x: Value(1) * x, nn.Linear(2, 1), nn.Linear(2, 1).predict]
    for door in doors if np.ndim(data) else [*doors, Value]:
        with pytest.raises(TypeError, match="days since"):
            door(data)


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
        pl.DataFrame({"a": [1, 2], "b": [0.0, 1.0]}),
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
