"""Metrics for classifiers. Each takes (prediction, target) and gives plain numbers.

A prediction is class labels, one column of scores for each class, or a single column of scores.
A single column says "yes" above `threshold`, which is found from the scores when they leave no
doubt: 0.5 for probabilities, 0 for targets of -1 and 1, and either if both give the same answers.
"""

import math
from typing import Any

import numpy as np

from autograd.arrays import Data, as_tensor, numbers
from autograd.compiler import require

from .tables import check_index


def accuracy(prediction: Data, target: Data, *, threshold: float | None = None) -> float:
    """The share of samples that got the right class.

    >>> accuracy([0.9, 0.2, 0.6, 0.7], [1, 0, 0, 1])
    0.75
    """
    said, truth = labels(prediction, target, threshold)
    return float(np.mean(said == truth))


def confusion_matrix(
    prediction: Data, target: Data, *, threshold: float | None = None
) -> np.ndarray:
    """Counts, with a row for each true class and a column for each predicted class, in order.

    >>> confusion_matrix([1, 0, 1, 1], [1, 0, 0, 1])
    array([[1, 1],
           [0, 2]])
    """
    both = np.stack(labels(prediction, target, threshold))
    classes, (said, truth) = np.unique(both, return_inverse=True)
    n = len(classes)
    return np.bincount(truth * n + said, minlength=n * n).reshape(n, n)


def precision(
    prediction: Data, target: Data, *, average: str | None = "auto", threshold: float | None = None
) -> Any:
    """Of the samples that it called positive, the share that are.

    With two classes it scores class 1. With more it averages over the classes ("macro").
    `average` may also be "weighted" (by class size), "micro" (pooled), or None for each class.

    >>> precision([1, 1, 0, 0], [1, 0, 1, 1])
    0.5
    """
    return _share(prediction, target, average, threshold, of_said=1)


def recall(
    prediction: Data, target: Data, *, average: str | None = "auto", threshold: float | None = None
) -> Any:
    """Of the samples that are positive, the share that it found. Options as for `precision`.

    >>> recall([1, 0, 0, 0], [1, 1, 1, 1])
    0.25
    """
    return _share(prediction, target, average, threshold, of_said=0)


def f1(
    prediction: Data, target: Data, *, average: str | None = "auto", threshold: float | None = None
) -> Any:
    """The harmonic mean of precision and recall. Options as for `precision`.

    >>> f1([1, 1, 0, 0], [1, 0, 1, 1])
    0.4
    """
    return _share(prediction, target, average, threshold, of_said=0.5)


def _share(
    prediction: Data, target: Data, average: str | None, threshold: float | None, of_said: float
) -> Any:
    """Hits, out of a blend of how often a class was said and how often it was true."""
    if average not in ("auto", "macro", "weighted", "micro", None):
        raise ValueError(f"average is 'macro', 'weighted', 'micro' or None, not {average!r}.")
    said, truth = labels(prediction, target, threshold)
    classes = np.union1d(said, truth)
    many_scores = math.prod(np.shape(as_tensor(prediction))) > 2 * len(said)
    if average == "auto" and len(classes) <= 2 and not many_scores:
        if len(classes) == 2 and 1 not in classes:
            raise ValueError(
                f"Of two classes it scores class 1, but these are {classes[0]} and {classes[1]}. "
                "Pass average='macro' for the mean of both, or average=None for each."
            )
        classes = classes if classes.min() > 1 else np.array([1])
    hits, n_said, n_true = (
        np.bincount(np.searchsorted(classes, x[np.isin(x, classes)]), minlength=len(classes))
        for x in (said[said == truth], said, truth)
    )
    out_of = of_said * n_said + (1 - of_said) * n_true
    if average == "micro":
        return float(hits.sum() / out_of.sum())
    scores = hits / np.where(out_of, out_of, 1)
    weights = n_true if average == "weighted" else None
    return scores if average is None else float(np.average(scores, weights=weights))


def labels(
    prediction: Data, target: Data, threshold: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The predicted and the true class of each sample."""
    check_index(prediction, target, ("prediction", "target"))
    scores, truth = (np.atleast_1d(numbers(as_tensor(x))) for x in (prediction, target))
    shapes = f"predictions of shape {scores.shape} with targets of shape {truth.shape}"
    require(~np.isnan(scores), scores, "A prediction is {}: check the data and the weights.")
    scores, truth = (x[..., 0] if x.ndim > 1 and x.shape[-1] == 1 else x for x in (scores, truth))
    if scores.shape == truth.shape and truth.ndim > 1 and _are_shares(truth):
        truth = _from_one_hot(scores, truth)
    if truth.shape not in (scores.shape, scores.shape[:-1]) or not truth.size:
        raise ValueError(
            f"Cannot pair {shapes}. Give the predictions first, then one target for each."
        )
    require(truth % 1 == 0, truth, "The target {} is not a class. For regression, use mse or mae.")
    if scores.shape != truth.shape:
        n = scores.shape[-1]
        message = f"{{}} is not a class: with {n} scores, labels are 0 to {n - 1}."
        require((truth >= 0) & (truth < n), truth, message)
        scores = scores.argmax(axis=-1)
    elif threshold is not None or not _are_labels(scores, truth):
        no = -1 if np.any(truth == -1) else 0
        message = "One column of scores tells two classes apart, but a target is {}."
        require((truth == no) | (truth == 1), truth, message + " Give each class an output.")
        cut = _threshold(scores, no) if threshold is None else threshold
        scores = np.where(scores > cut, 1, no)
    return scores.ravel().astype(int), truth.ravel().astype(int)


def _are_shares(x: np.ndarray) -> bool:
    return bool(x.size and x.min() >= 0 and x.max() <= 1)


def _from_one_hot(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The class in each row of targets, unless a row of either can say yes to several."""
    rows = [truth, scores] if np.isin(scores, (0, 1)).all() else [truth]
    if all(np.allclose(x.sum(axis=-1), 1) for x in rows):
        return truth.argmax(axis=-1)
    if np.any(truth % 1):
        return truth  # no classes at all
    raise ValueError(
        f"Shape {truth.shape} has rows with several labels at once, or none, which can be scored "
        "in more than one way. To score each label on its own, flatten both: "
        "accuracy(prediction.ravel(), target.ravel()). For whole rows, use scikit-learn's metrics."
    )


def _are_labels(scores: np.ndarray, truth: np.ndarray) -> bool:
    """Whole numbers are labels, unless they go below the least label there could be."""
    return bool(np.all(scores == np.floor(scores)) and scores.min() >= min(truth.min(), 0))


def _threshold(scores: np.ndarray, no: int) -> float:
    if no == -1:
        return 0.0
    if _are_shares(scores) or not np.any((scores > 0) & (scores <= 0.5)):
        return 0.5
    raise ValueError(
        f"Scores from {scores.min():.3g} to {scores.max():.3g} could be read in two ways. Pass "
        "threshold=0.5 if the model was trained towards 0 and 1, or threshold=0 for logits. In "
        "fit, write metrics=[functools.partial(nn.accuracy, threshold=0)]."
    )
