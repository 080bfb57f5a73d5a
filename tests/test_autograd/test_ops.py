"""The generic tests that every op must pass."""

import itertools
import math
import sys
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from records import ELEMENTWISE, RECORDS, name

import autograd as ag
from autograd import Tensor, Value, hooks
from autograd.scalar import ops
from autograd.scalar.modes import Observer, setting
from autograd.show.maths.formulas import times

every_op = pytest.mark.parametrize("record", RECORDS, ids=name)


def test_every_op_has_a_record():
    class Spy(Observer):
        def saw(self, node, op, operands, saved):
            super().saw(node, op, operands, saved)
            used.add(op)

    used = {times}  # that one is only printed
    for record in RECORDS:
        if not isinstance(record.op, str):
            used.add(record.op)
            continue
        with setting(hooks.observer, Spy()):  # a function of NumPy's covers all the ops it takes
            ag.grad(to_number(record.call))(*record.inputs(0))
    modules = [m for key, m in sys.modules.items() if key.split(".")[0] in ("autograd", "nn")]
    defined = {x for m in modules for x in vars(m).values() if isinstance(x, ops.Op)}
    assert not defined - used


def slope(f, x, direction, h=1e-4):
    """A five-point central difference along one direction."""

    def at(t):
        return np.asarray(f(*[a + t * d for a, d in zip(x, direction, strict=True)]))

    return (8 * (at(h) - at(-h)) - (at(2 * h) - at(-2 * h))) / (12 * h)


def to_number(f):
    """A curved function of f's outputs, so that a linear op has second derivatives to get wrong."""

    def number(*args):
        out = f(*args)
        weights = np.arange(1.0, np.size(out) + 1).reshape(np.shape(out))
        return np.sum(np.sin(out * 0.3) * weights)

    return number


@every_op
def test_forward(record):
    inputs = record.inputs(0)
    out, expected = record.call(*map(Tensor, inputs)), record.reference(*inputs)
    assert out.shape == np.shape(expected)
    assert_allclose(out.data, expected, rtol=1e-12, atol=1e-15)


@every_op
def test_first_order(record):
    inputs = record.inputs(1)
    tensors = [Tensor(x) for x in inputs]
    to_number(record.call)(*tensors).backward()
    for i, tensor in enumerate(tensors):
        for at in np.ndindex(tensor.shape):
            direction = [np.zeros_like(x) for x in inputs]
            direction[i][at] = 1
            expected = slope(to_number(record.reference), inputs, direction)
            assert_allclose(tensor.grad[at], expected, rtol=1e-6, atol=1e-9)


@every_op
def test_second_order(record):
    inputs, direction = record.inputs(2), record.inputs(3)
    every = tuple(range(len(inputs)))
    first = ag.grad(to_number(record.call), every)

    def along(*args):
        return sum(np.sum(g * d) for g, d in zip(first(*args), direction, strict=True))

    for i, second in enumerate(ag.grad(along, every)(*inputs)):
        expected = slope(lambda *args, i=i: first(*args)[i], inputs, direction)
        assert_allclose(second, expected, rtol=1e-6, atol=1e-8)


@every_op
def test_jvp(record):
    inputs, direction = record.inputs(6), record.inputs(7)
    value, found = ag.jvp(lambda args: record.call(*args), inputs, direction)
    assert_allclose(value, record.reference(*inputs), rtol=1e-11, atol=1e-14)
    assert_allclose(found, slope(record.reference, inputs, direction), rtol=1e-6, atol=1e-8)


@every_op
def test_the_masked_pass_gives_the_same_gradients(record):
    inputs = record.inputs(4)
    plain, masked = [Tensor(x) for x in inputs], [Tensor(x) for x in inputs]
    to_number(record.call)(*plain).backward()
    trap = ag.where(False, Value(0.0).sqrt(), 0)  # its slope is inf, so the plain pass trips
    (to_number(record.call)(*masked) + trap).backward()
    for a, b in zip(plain, masked, strict=True):
        assert_allclose(a.grad, b.grad, rtol=1e-13, atol=1e-15)


EDGES = [0.0, 1.0, -1.0, 0.7, -2.5, 1000.0, -1000.0, 1e308, 1e-308, math.inf, -math.inf, math.nan]


def outcome(record, kind, point):
    nodes = [kind(x) for x in point]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        out = record.call(*nodes)
    try:
        out.backward()
    except FloatingPointError:
        return [out.item(), bool(caught), *[math.nan] * len(nodes)]
    return [out.item(), bool(caught), *[float(node.grad) for node in nodes]]


@pytest.mark.parametrize("record", ELEMENTWISE, ids=name)
def test_value_and_tensor_agree_even_at_the_edges(record):
    n = len(record.domains)
    for point in itertools.product(EDGES if n < 3 else EDGES[:4] + EDGES[-2:], repeat=n):
        scalar, array = outcome(record, Value, point), outcome(record, Tensor, point)
        assert_allclose(scalar, array, rtol=1e-12, atol=1e-300, err_msg=str(point))


@pytest.mark.parametrize("record", ELEMENTWISE, ids=name)
def test_value_and_tensor_agree_at_second_order(record):
    point = record.inputs(5, [()] * len(record.domains))
    on_values = ag.hessian(lambda v: record.call(*v))([float(x) for x in point])
    on_tensors = ag.hessian(lambda t: record.call(*t))(np.array(point))
    assert_allclose(on_values, on_tensors, rtol=1e-12, atol=1e-14)


def test_what_was_typed_is_one_node():
    a, b = Value(1.0), Value(2.0)
    assert (a - b).inputs == (a / b).inputs == (a, b)
    assert a.sigmoid().inputs == (3 * a).inputs == (a**2).inputs == (a,)


def test_power_at_its_awkward_points():
    assert [ag.grad(ag.grad(lambda x, n=n: x**n))(0.0) for n in range(4)] == [0, 0, 2, 0]
    assert_allclose(ag.hessian(lambda v: v[0] ** v[1])([2.0, 0.0])[0], [0, 0.5])
    assert ag.grad(lambda a, b: a**b, (0, 1))(0.0, 2.0) == (0, 0)
    assert ag.grad(ag.grad(lambda b: 0**b))(2.0) == 0


def test_prod_with_zeros_to_second_order():
    x = np.array([0.0, 0.0, 3.0])
    assert ag.grad(np.prod)(np.array([2.0, 0.0, 3.0])).tolist() == [0, 6, 0]
    assert ag.hessian(np.prod)(x).tolist() == [[0, 3, 0], [3, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("f", [np.sum, np.prod, lambda t: (t @ t.T).sum(), lambda t: t[[]].sum()])
def test_empty_arrays(f):
    t = Tensor(np.zeros((0, 3)))
    f(t).backward()
    assert t.grad.shape == (0, 3)


def test_normal_cdf_keeps_its_digits_far_into_the_tail():
    from scipy.special import ndtr

    x = np.random.uniform(-37, 9, 100_000)
    assert_allclose(ops.normal_cdf(x), ndtr(x), rtol=1e-11)
    assert_allclose(ops.normal_cdf(x / 10), ndtr(x / 10), rtol=1e-14)
