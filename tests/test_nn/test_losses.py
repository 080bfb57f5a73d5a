import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import nn
from autograd import Tensor, Value, jit
from autograd.arrays import as_tensor, numbers


@pytest.mark.parametrize(
    ("loss", "scores", "target", "v", "g"),
    [
        (nn.cross_entropy, [900, 0, -900], 1, 900, [1, -1, 0]),
        (nn.cross_entropy, [0, 0, -math.inf], 0, math.log(2), [-0.5, 0.5, 0]),
        (nn.cross_entropy, [0, 0, -math.inf], [1, 0, 0], math.log(2), [-0.5, 0.5, 0]),
        (nn.binary_cross_entropy_with_logits, [40], [0], 40, [1]),
        (nn.binary_cross_entropy_with_logits, [0], [1], math.log(2), [-0.5]),
        (nn.binary_cross_entropy, [1, 0], [1, 0], 0, [-0.5, 0.5]),
        (nn.huber, [1, -3], [0, 0], 1.5, [0.5, -0.5]),
    ],
)
def test_extremes_on_tensors_and_values(loss, scores, target, v, g):
    for opened in (False, True):
        t = Tensor(scores)
        out = loss(t.values() if opened else t, target)
        out.backward()
        assert_allclose([out.item(), *t.grad], [v, *g])


def test_a_column_pairs_with_a_flat_target():
    column, flat = [[1], [2], [4]], [1, 2, 1]
    assert nn.mse(Tensor(column), flat).item() == nn.mse(Tensor(flat), column).item() == 3
    assert nn.mse(Tensor(column).values(), Tensor(flat)).data == nn.mse(column, flat) == 3
    assert nn.mse(Tensor(column), flat, reduction="sum").item() == 9


SCORES = Tensor(np.zeros((2, 3)))


@pytest.mark.parametrize(
    ("loss", "prediction", "target", "hint"),
    [
        (nn.mse, SCORES, [1, 2, 3], r"\(2, 3\).*\(3,\)"),
        (nn.mse, [Value(1)] * 2, [1, 2, 3], r"\(2,\).*\(3,\)"),
        (nn.mae, Tensor([1, 2]), 1, r"\(2,\).*\(\)"),
        (nn.mse, Tensor([]), [], "empty"),
        (nn.cross_entropy, Tensor(np.zeros((0, 3))), [], "empty"),
        (nn.cross_entropy, SCORES, [0, 3], "^3 is not a class"),
        (nn.cross_entropy, SCORES, [-1, 0], "^-1 is not a class"),
        (nn.cross_entropy, SCORES, [0, 1.5], "^1.5 is not a class"),
        (nn.cross_entropy, SCORES, [0, 1, 2], r"\(2, 3\).*\(3,\)"),
        (nn.cross_entropy, SCORES, [[0, 2, 0]] * 2, "target 2"),
        (nn.cross_entropy, Tensor([[1], [2]]), [0, 0], "with_logits"),
        (nn.binary_cross_entropy, Value(0.5), -1, "target -1"),
        (nn.binary_cross_entropy, Value(2.5), 1, "prediction 2.5.*with_logits"),
        (nn.binary_cross_entropy_with_logits, Value(0), 2, "target 2"),
        (nn.hinge, Tensor([1, 1]), [1, 0], "not 0"),
    ],
)
def test_bad_targets_are_named(loss, prediction, target, hint):
    with pytest.raises(ValueError, match=hint):
        loss(prediction, target)


def test_binary_cross_entropy_has_the_right_slope_in_its_target():
    t = Tensor([0, 1])
    nn.binary_cross_entropy(Tensor([0.2, 0.2]), t, reduction="sum").backward()
    assert_allclose(t.grad, math.log(4))


@pytest.mark.parametrize(
    ("scores", "target"),
    [
        ([[1, 2]], [[0, 0]]),
        ([1, 2, 3, 4], [0, 1, 0, 1]),
        ([[[1, 2], [3, 4]]], [[[0.5, 0.5], [0.5, 0.6]]]),
    ],
)
def test_probabilities_must_add_up_to_1(scores, target):
    fast = jit(nn.cross_entropy)
    fast(np.array(scores), np.full(np.shape(scores), 1 / np.shape(scores)[-1]))
    for loss in (nn.cross_entropy, fast):
        with pytest.raises(ValueError, match="not 1"):
            loss(np.array(scores), np.array(target))


@pytest.mark.parametrize("make", [Tensor, np.array, lambda rows: Tensor(rows).values()])
@pytest.mark.parametrize("target", [[1, 1, 1], [[1], [1], [1]]])
@pytest.mark.parametrize("name", ["mse", "hinge", "binary_cross_entropy", "cross_entropy"])
def test_no_reduction_gives_a_loss_for_each_target(name, target, make):
    loss, rows = getattr(nn, name), [[0.1], [0.5], [0.7]]
    rows = [[1, *row] for row in rows] if name == "cross_entropy" else rows
    each = as_tensor(loss(make(rows), target, reduction="none"))
    assert each.shape == np.shape(target)
    assert numbers(each).ravel() == pytest.approx([loss([row], [1]) for row in rows])


def test_class_weights_go_by_class_in_any_container():
    scores, labels = np.random.normal(size=(6, 3)), pd.Series([2, 2, 2, 0, 1, 1])
    each, weights = nn.cross_entropy(scores, labels, reduction="none"), 1 / labels.value_counts()
    for weight in ([1, 1 / 2, 1 / 3], weights, weights.to_dict()):
        expected = np.average(each, weights=weights[labels])
        assert nn.cross_entropy(scores, labels, weight=weight) == pytest.approx(expected)
    assert nn.cross_entropy(scores[:3], labels[:3], weight=[1, 1, 0]) == 0
    for weight, hint in (([1, 2], "3 classes"), ([1, -1, 1], "-1"), ({"a": 1}, "keys")):
        with pytest.raises(ValueError, match=hint):
            nn.cross_entropy(scores, labels, weight=weight)
