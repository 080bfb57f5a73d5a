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
        ([0.3, -4.0], [1, 0]),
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
