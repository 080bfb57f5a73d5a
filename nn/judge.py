"""What `fit` measures after each epoch: losses, metrics, and the best weights so far."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from autograd import no_grad
from autograd.arrays import numbers

from . import losses
from .history import History
from .init import count
from .metrics import accuracy, f1, precision, recall
from .module import Module, in_mode, stored


class Judge:
    """Measures the model after each epoch, and remembers its best weights."""

    def __init__(
        self,
        model: Module,
        loss: losses.Loss,
        metrics: Any,
        data: tuple,
        held_out: tuple | None,
        patience: int | None,
        history: History,
    ) -> None:
        self.model, self.loss, self.history = model, loss, history
        self.patience = None if patience is None else count("patience", patience)
        measures = _named(metrics, loss)
        self.sets = [(data, measures)] if measures else []
        if held_out:
            named = {"loss": loss} | measures
            self.sets.append((held_out, {f"val_{name}": metric for name, metric in named.items()}))
        history.update({name: [] for _, named in self.sets for name in named})
        self.data, self.best_loss = data, math.inf
        self.best: list = []
        self.busy = bool(self.sets or patience)

    def after_epoch(self) -> None:
        for data, measures in self.sets:
            for name, score in zip(measures, self._measure(data, measures.values()), strict=True):
                self.history[name].append(score)
        if self.patience:
            history, epoch = self.history, len(self.history.loss) - 1
            now = (history.get("val_loss") or self._measure(self.data, [self.loss]))[-1]
            if now < self.best_loss:
                self.best = [(leaf, np.array(numbers(leaf))) for leaf in stored(self.model)]
                self.best_loss, history.best_epoch = now, epoch
            elif epoch - (history.best_epoch or 0) >= self.patience:
                history.stopped = "patience"

    def _measure(self, data: tuple, measures: Iterable[Callable]) -> list[float]:
        with in_mode(self.model, training=False), no_grad():
            out = self.model(data[0])
            array = np.array(numbers(out))
            return [
                float(metric(out if metric is self.loss else array, data[1])) for metric in measures
            ]

    def restore_best(self) -> None:
        for leaf, data in self.best:
            leaf.data = data


def _named(metrics: Any, loss: losses.Loss) -> dict[str, Callable]:
    """The metrics by name. Ours are told how to read one column of scores, since the loss tells."""
    if not isinstance(metrics, dict):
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

    def told(metric: Callable, prediction: np.ndarray, target: np.ndarray) -> float:
        raw = loss in (losses.binary_cross_entropy_with_logits, losses.hinge) or np.min(target) < 0
        known = raw or getattr(loss, "__module__", "") == losses.__name__
        return metric(prediction, target, threshold=(0.0 if raw else 0.5) if known else None)

    classifying = (accuracy, precision, recall, f1)
    return {
        name: partial(told, metric) if metric in classifying else metric
        for name, metric in metrics.items()
    }
