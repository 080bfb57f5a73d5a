"""Call any metric or loss as it expects to be called: ours, scikit-learn's or the user's."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from autograd.arrays import Array

from . import losses
from .integers import given_floats
from .metrics import accuracy, f1, precision, recall

type Measure = Callable[[Array, Array], float]
TRUTH_FIRST = ("y_true", "labels_true")  # what scikit-learn and Keras call the first argument


def measures(metrics: Any, loss: losses.Loss) -> dict[str, Measure | None]:
    """The metrics by name, as functions of (prediction, target). None stands for the loss."""
    if not isinstance(metrics, (dict, frozendict)):
        listed = [metrics] if callable(metrics) or isinstance(metrics, str) else list(metrics)
        metrics = {}
        for metric in listed:
            name = getattr(getattr(metric, "func", metric), "__name__", "metric").strip("<>")
            metrics[name if name not in metrics else f"{name}_{len(metrics)}"] = metric
    for name, metric in metrics.items():
        if not callable(metric):
            raise TypeError(f"A metric is a function, such as nn.accuracy, not {metric!r}.")
        if name == "loss":
            raise ValueError("The name 'loss' is taken: call that metric something else.")
    return {
        name: None if metric is loss else partial(_measure, name, _adapted(metric, loss))
        for name, metric in metrics.items()
    }


def threshold(loss: losses.Loss, target: Array) -> float | None:
    """Where one column of scores turns to "yes", if the loss or the targets tell."""
    kind = losses.built_in(loss)
    if kind in (losses.binary_cross_entropy_with_logits, losses.hinge) or np.min(target) < 0:
        return 0.0
    return 0.5 if kind else None


def _adapted(metric: Callable[..., Any], loss: losses.Loss) -> Callable[[Array, Array], Any]:
    function, options = (metric.func, metric.keywords) if type(metric) is partial else (metric, {})
    if function in (accuracy, precision, recall, f1) and "threshold" not in options:
        return lambda out, target: metric(out, target, threshold=threshold(loss, target))
    return prediction_first(metric)


def prediction_first(measure: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    """A loss or a metric with its arguments in our order, if their names say that they are not."""
    function = measure.func if type(measure) is partial else measure
    names = list(inspect.signature(function).parameters) if inspect.isfunction(function) else []
    if names and names[0] in TRUTH_FIRST:
        return lambda prediction, target: measure(target, prediction)
    return measure


def _measure(name: str, metric: Callable[[Array, Array], Any], out: Array, target: Array) -> float:
    """A column never meets a flat array, which NumPy would pair with it cell by cell."""
    if out.shape == (*target.shape, 1) or target.shape == (*out.shape, 1):
        out = out.reshape(target.shape)
    elif target.shape == (*out.shape[:-1], 1) != out.shape:  # a column of class labels
        target = target[..., 0]
    try:
        score = given_floats(partial(metric, out), target)
    except (IndexError, ValueError) as error:
        error.add_note(
            f"The metric {name!r} was given the model's raw outputs, of shape {out.shape}, and "
            f"targets of shape {target.shape}. If it needs something else, wrap it, as in "
            "lambda out, target: accuracy_score(target, out.argmax(axis=1))."
        )
        raise
    if np.size(score) != 1:
        raise ValueError(
            f"The metric {name!r} gave shape {np.shape(score)}, and fit records one number. Take "
            "its .mean(), or call it after training."
        )
    return float(np.reshape(score, ()))
