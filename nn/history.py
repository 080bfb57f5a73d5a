"""What `fit` records after each epoch: losses, metrics, and the best weights so far."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from autograd import no_grad
from autograd.arrays import numbers

from . import losses
from .init import count
from .metrics import accuracy, f1, precision, recall
from .module import Module, in_mode, stored


class History(dict):
    """What `fit` recorded: a list for each of "loss", "val_loss" and the metrics, by epoch.

    The lists are also attributes. `.stopped` says why it ended early, if it did, and
    `.best_epoch` is the epoch whose weights early stopping kept. Epochs count from 0.

    >>> history = fit(Linear(1, 1), [1, 2], [2, 4], epochs=3, progress=False)
    >>> len(history.loss), history.stopped
    (3, None)
    """

    stopped: str | None = None
    best_epoch: int | None = None

    def __getattr__(self, name: str) -> list[float]:
        if name not in self:
            raise AttributeError(f"This history has no {name!r}, only {', '.join(self)}.")
        return self[name]

    def __repr__(self) -> str:
        parts = [f"{len(self['loss'])} epochs", self._latest(), self.stopped]
        return f"<History: {', '.join(filter(None, parts))}>"

    def _latest(self) -> str:
        return ", ".join(f"{name} {values[-1]:.4g}" for name, values in self.items() if values)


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
            self.sets.append((held_out, {f"val_{name}": f for name, f in named.items()}))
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
            return [float(f(out if f is self.loss else array, data[1])) for f in measures]

    def restore_best(self) -> None:
        for leaf, data in self.best:
            leaf.data = data


def _named(metrics: Any, loss: losses.Loss) -> dict[str, Callable]:
    """The metrics by name. Ours are told how to read one column of scores, since the loss tells."""
    if not isinstance(metrics, dict):
        listed = [metrics] if callable(metrics) or isinstance(metrics, str) else list(metrics)
        metrics = {}
        for f in listed:
            name = getattr(getattr(f, "func", f), "__name__", "metric").strip("<>")
            metrics[name if name not in metrics else f"{name}_{len(metrics)}"] = f
    for name, f in metrics.items():
        if not callable(f):
            raise TypeError(f"A metric is a function, such as nn.accuracy, not {f!r}.")
        if name == "loss":
            raise ValueError("The name 'loss' is taken: call that metric something else.")

    def told(f: Callable, prediction: np.ndarray, target: np.ndarray) -> float:
        raw = loss in (losses.binary_cross_entropy_with_logits, losses.hinge) or np.min(target) < 0
        known = raw or getattr(loss, "__module__", "") == losses.__name__
        return f(prediction, target, threshold=(0.0 if raw else 0.5) if known else None)

    classifying = (accuracy, precision, recall, f1)
    return {name: partial(told, f) if f in classifying else f for name, f in metrics.items()}
