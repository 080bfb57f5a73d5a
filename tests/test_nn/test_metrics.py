from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import nn


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("classes", [2, 5])
def test_metrics_match_scikit_learn(classes, seed):
    random = np.random.default_rng(seed)
    scores, truth = random.normal(size=(12, classes)), random.integers(classes, size=12)
    said = scores.argmax(axis=1)
    for prediction, target in ((scores, truth), (said, truth), (scores, np.eye(classes)[truth])):
        assert nn.accuracy(prediction, target) == metrics.accuracy_score(truth, said)
        assert np.array_equal(
            nn.confusion_matrix(prediction, target), metrics.confusion_matrix(truth, said)
        )
        for name in ("precision", "recall", "f1"):
            for average in ("auto", "macro", "weighted", "micro", None):
                theirs = {"auto": "binary" if classes == 2 else "macro"}.get(average, average)
                score = getattr(metrics, f"{name}_score")
                expected = score(truth, said, average=theirs, zero_division=0)
                assert_allclose(getattr(nn, name)(prediction, target, average=average), expected)


@pytest.mark.parametrize(
    ("scores", "target"),
    [
        ([[0.3], [0.6]], [0, 1]),
        ([3.0, -4.0], [1, 0]),
        ([0.3, -0.1], [1, -1]),
        ([1.02, -0.03], [1, 0]),
    ],
)
def test_one_column_of_scores(scores, target):
    assert nn.accuracy(scores, target) == 1


@pytest.mark.parametrize(
    ("scores", "target", "hint"),
    [
        ([0.2, -0.1], [1, 0], "threshold=0.5"),
        ([0.3, -1.1, 1.4], [0, 0, 1], "threshold=0.5"),
        ([0.3, -4.0], [1, 0], "threshold=0.5"),
        ([0.1, 0.2, 0.9, 4.2], [0, 0, 1, 1], "threshold=0.5"),
        ([0.2, 0.7], [0.5, 1], "regression"),
        ([0.2, 0.7], [0, 2], "two classes"),
        ([[1, 2], [2, 1]], [1, 2], "2 is not a class"),
        ([np.nan, 1], [0, 1], "nan"),
        ([1, 0], [1, 0, 1], r"\(2,\).*\(3,\)"),
    ],
)
def test_doubtful_input_is_refused(scores, target, hint):
    with pytest.raises(ValueError, match=hint):
        nn.accuracy(scores, target)


@pytest.mark.parametrize("metric", [nn.accuracy, nn.f1, nn.confusion_matrix])
@pytest.mark.parametrize(
    ("said", "truth"),
    [
        ([[1, 0, 0], [0, 1, 1], [1, 0, 0]], [[1, 0, 1], [0, 1, 1], [1, 1, 0]]),
        ([[0.9, 0.2], [0.1, 0.3]], [[1, 0], [0, 0]]),
        ([[1, 1], [0, 1]], [[1, 0], [0, 1]]),
    ],
)
def test_several_labels_at_once_are_refused_with_advice_that_works(metric, said, truth):
    with pytest.raises(ValueError, match="ravel"):
        metric(said, truth)
    said, truth = np.ravel(said), np.ravel(truth)
    assert nn.accuracy(said, truth) == metrics.accuracy_score(truth, said > 0.5)


@pytest.mark.parametrize("name", ["precision", "recall", "f1"])
def test_two_classes_of_any_names(name):
    ours, theirs = getattr(nn, name), getattr(metrics, f"{name}_score")
    said, truth = np.array([1, 2, 2, 1, 1]), np.array([1, 2, 1, 2, 2])
    assert ours(said, truth) == pytest.approx(theirs(truth, said))
    assert ours(np.eye(3)[said], truth) == pytest.approx(theirs(truth, said, average="macro"))
    with pytest.raises(ValueError, match="average="):
        ours(said + 1, truth + 1)


def measured(model, X, y, metric, **options):
    history = nn.fit(model, X, y, metrics={"m": metric}, epochs=1, lr=0, progress=False, **options)
    return history.m[0]


@pytest.mark.parametrize("flat_out", [False, True])
@pytest.mark.parametrize("flat_target", [False, True])
def test_a_metric_gets_two_arrays_of_one_shape(flat_out, flat_target):
    line, X = nn.Linear(1, 1), np.arange(5.0)[:, None]
    line.weight = 1
    model = nn.Sequential(line, lambda out: out[:, 0] if flat_out else out)
    assert measured(model, X, X[:, 0] if flat_target else X, lambda p, t: abs(p - t).mean()) == 0


def test_a_column_of_labels_reaches_a_metric_flat():
    model = nn.Linear(3, 3)
    model.weight = np.eye(3)
    hits = measured(
        model,
        np.eye(3),
        [[0], [1], [2]],
        lambda p, t: np.mean(p.argmax(1) == t),
        loss=nn.cross_entropy,
    )
    assert hits == 1


@pytest.mark.parametrize(
    "metric",
    [
        metrics.r2_score,
        metrics.mean_absolute_percentage_error,
        partial(metrics.mean_pinball_loss, alpha=0.1),
        lambda y_true, y_pred: (y_true - y_pred).max(),
    ],
)
def test_a_metric_that_takes_the_truth_first_gets_it_first(metric):
    model, (X, y) = nn.Linear(1, 1), np.random.normal(size=(2, 9))
    assert measured(model, X, y, metric) == pytest.approx(metric(y, model.predict(X)[:, 0]))


def test_so_does_a_loss():
    def too_low(y_true, y_pred):
        return (y_true - y_pred).mean()

    model, X = nn.Linear(1, 1), np.zeros((2, 1))
    history = nn.fit(
        model, X, X + 1, loss=too_low, validation=(X, X + 2), epochs=1, lr=0, progress=False
    )
    assert (history.loss, history.val_loss) == ([1], [2])


def test_a_metric_that_cannot_work_is_named():
    options = {"model": nn.Linear(2, 2), "X": np.eye(2), "y": [0, 1], "loss": nn.cross_entropy}
    with pytest.raises(ValueError, match=r"'m' was given .* raw outputs"):
        measured(metric=metrics.accuracy_score, **options)
    with pytest.raises(ValueError, match="one number"):
        measured(metric=nn.confusion_matrix, **options)
