"""fit: the training loop, with the usual comforts."""

import math
import time
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from autograd import no_grad
from autograd.toolkit import numbers, position

from . import losses
from .init import count
from .module import Module, as_rows, in_mode, plain, stored
from .optim import SGD, Adam
from .step import train_step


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


def fit(
    model: Module,
    X: Any,
    y: Any,
    *,
    loss: Callable = losses.mse,
    optimizer: Any = None,
    lr: float | None = None,
    epochs: int = 100,
    batch_size: int | None = None,
    validation: Any = None,
    metrics: Any = (),
    patience: int | None = None,
    schedule: Callable[[int], float] | None = None,
    clip: float | None = None,
    callback: Callable | None = None,
    progress: bool = True,
    seed: Any = None,
    jit: bool = False,
) -> History:
    """Train a model on the rows of X and y. Ctrl-C stops it, and still returns the history.

    optimizer   Adam with a rate of 0.01 unless given; `lr` sets the rate of either
    batch_size  rows per step, shuffled anew each epoch; all rows at once unless given
    validation  held-out data (X, y), or the share of the rows to hold out
    metrics     functions of (prediction, target), measured after each epoch
    patience    stop after this many epochs without a better loss, and keep the best weights
    schedule    schedule(epoch) gives that epoch's learning rate
    clip        the longest gradient to allow
    callback    callback(epoch, history), after each epoch; return True to stop

    >>> model = Linear(1, 1, seed=0)
    >>> history = fit(model, [1, 2, 3], [3, 5, 7], lr=0.1, epochs=500, progress=False)
    >>> model.predict([10]).round(2)
    array([[21.]])
    """
    from tqdm import tqdm  # not at the top: importing nn should cost little more than NumPy

    if not isinstance(model, Module):
        raise TypeError(f"fit takes a model first, such as MLP(2, [16, 1]), not {model!r}.")
    epochs = count("epochs", epochs, least=0)
    random = np.random.default_rng(np.random.randint(2**31) if seed is None else seed)
    data, held_out = _split(model, _table(model, X, y), validation, random)
    if optimizer is None or optimizer in (SGD, Adam):
        optimizer = (optimizer or Adam)(model, 0.01)
    if lr is not None:
        optimizer.lr = lr
    history = History(loss=[])
    trainer = Trainer(
        train_step(model, loss, optimizer, jit=jit, clip=clip), data, batch_size, random
    )
    judge = Judge(model, loss, metrics, data, held_out, patience, history)
    one_by_one = bool(judge.busy or schedule or callback or not jit)

    bar = tqdm(total=epochs, unit="epoch", disable=not progress)
    try:
        with bar, in_mode(model, training=True):
            stride = 1
            while (epoch := len(history.loss)) < epochs and not history.stopped:
                if schedule:
                    optimizer.lr = schedule(epoch)
                start = time.perf_counter()
                trainer.run(min(stride, epochs - epoch), history.loss)
                if not one_by_one and time.perf_counter() - start < 0.02:
                    stride *= 4  # stay in compiled code for longer, but never for long
                judge.after_epoch()
                if callback and callback(epoch, history) in (True, np.True_):
                    history.stopped = "callback"
                if progress:
                    bar.set_postfix_str(history._latest(), refresh=False)
                    bar.update(len(history.loss) - epoch)
    except KeyboardInterrupt:
        history.stopped = "interrupted"
        whole = min(map(len, history.values()))
        for values in history.values():
            del values[whole:]
    except FloatingPointError as error:
        history.stopped = "diverged"
        raise _diverged(error, trainer, history) from None
    finally:
        judge.restore_best()
    if history.loss and history.best_epoch is None and history.loss[-1] > 100 * trainer.first > 0:
        warnings.warn(_grew(trainer.first, history.loss[-1]), RuntimeWarning, stacklevel=2)
    return history


class Trainer:
    """Cuts the data into shuffled batches, and takes a step on each."""

    def __init__(self, step: Any, data: tuple, batch_size: int | None, random: Any) -> None:
        self.step, self.data, self.random = step, data, random
        self.n = n = len(data[0])
        self.size = n if batch_size is None else min(count("batch_size", batch_size), n)
        self.sizes = np.diff([*range(0, n, self.size), n])
        self.first = self.last = math.nan  # the first loss, and the latest finite one

    def run(self, epochs: int, record: list[float]) -> None:
        """Train, and record the mean loss of each epoch that was finished, come what may."""
        found = np.full((epochs, len(self.sizes)), np.nan)
        try:
            if self.size == self.n:
                self._steps(None, found.reshape(-1))
                return
            rows = np.array([self.random.permutation(self.n) for _ in range(epochs)])
            full = self.n // self.size
            if full == len(self.sizes):
                self._steps(rows.reshape(-1, self.size), found.reshape(-1))
                return
            for order, out in zip(rows, found, strict=True):
                self._steps(order[: full * self.size].reshape(full, -1), out[:full])
                self._steps(order[None, full * self.size :], out[full:])  # the shorter last batch
        finally:
            means, done = found @ (self.sizes / self.n), found[~np.isnan(found)]
            record += means[~np.isnan(means)].tolist()
            if len(done):
                self.first = done[0] if math.isnan(self.first) else self.first
                self.last = done[-1]

    def _steps(self, batches: Any, out: np.ndarray) -> None:
        """One step for each cell of `out`, on those rows of the data, or on all rows."""
        if hasattr(self.step, "loop"):
            self.step.loop(self.data, batches, out)
            return
        X, y = self.data
        for i in range(len(out)):
            batch = (X, y) if batches is None else (X.take(batches[i], 0), y.take(batches[i], 0))
            out[i] = self.step(*batch)


class Judge:
    """Measures the model after each epoch, and remembers its best weights."""

    def __init__(
        self,
        model: Module,
        loss: Callable,
        metrics: Any,
        data: tuple,
        held_out: Any,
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


def _named(metrics: Any, loss: Callable) -> dict[str, Callable]:
    """The metrics by name. Ours are told how to read one column of scores, since the loss tells."""
    from . import metrics as ours

    if not isinstance(metrics, dict):
        listed = [metrics] if callable(metrics) or isinstance(metrics, str) else list(metrics)
        metrics = {}
        for f in listed:
            name = getattr(getattr(f, "func", f), "__name__", "metric").strip("<>")
            metrics[name if name not in metrics else f"{name}_{len(metrics)}"] = f
    for name, f in metrics.items():
        if not callable(f) or name == "loss":
            raise TypeError(
                f"A metric is a function, such as nn.accuracy, not named 'loss': {f!r}."
            )

    def told(f: Callable, prediction: Any, target: Any) -> Any:
        raw = loss in (losses.binary_cross_entropy_with_logits, losses.hinge) or np.min(target) < 0
        known = raw or getattr(loss, "__module__", "") == losses.__name__
        return f(prediction, target, threshold=(0.0 if raw else 0.5) if known else None)

    classifying = (ours.accuracy, ours.precision, ours.recall, ours.f1)
    return {name: partial(told, f) if f in classifying else f for name, f in metrics.items()}


def _table(model: Module, X: Any, y: Any, prefix: str = "") -> tuple[np.ndarray, np.ndarray]:
    """X and y as finite arrays with the same number of rows."""
    arrays = []
    for name, data in ((f"{prefix}X", X), (f"{prefix}y", y)):
        array = plain(data, name)
        if not array.ndim or not array.size:
            raise ValueError(f"{name} is empty or has no rows (shape {array.shape}): give it data.")
        if not np.isfinite(array).all():
            at = tuple(np.argwhere(~np.isfinite(array))[0])
            raise ValueError(
                f"Found {array[at]} {position(at, getattr(data, 'columns', None))} {name}. "
                "Fill in the missing values (fillna), or drop those rows (dropna)."
            )
        arrays.append(np.ascontiguousarray(array))
    if len(arrays[0]) != len(arrays[1]):
        raise ValueError(
            f"{prefix}X has {len(arrays[0])} rows but {prefix}y has {len(arrays[1])}. "
            "Give one row of each for every sample."
        )
    rows = as_rows(model, arrays[0])
    if rows.ndim == 1 and any(hasattr(m, "nin") for _, m in model.named_modules()[:2]):
        raise ValueError(f"{prefix}X is flat (shape {rows.shape}). Give it one row per sample.")
    return rows, arrays[1]


def _split(model: Module, data: tuple, validation: Any, random: Any) -> tuple[tuple, Any]:
    """The data to train on, and the data to hold out, if any."""
    if validation is None:
        return data, None
    if isinstance(validation, (tuple, list)) and len(validation) == 2:
        return data, _table(model, validation[0], validation[1], "validation ")
    n = len(data[0])
    if not isinstance(validation, float) or not 0 < round(validation * n) < n:
        raise ValueError(
            f"validation is a pair (X, y), or a share such as 0.2 that leaves some of the {n} "
            "rows on each side."
        )
    held, kept = np.split(random.permutation(n), [round(validation * n)])
    return tuple(a[kept] for a in data), tuple(a[held] for a in data)


def _grew(first: float, last: float) -> str:
    return (
        f"The loss grew from {first:.4g} to {last:.4g}. Lower the learning rate (try a tenth), "
        "or scale the inputs and targets to about -1 to 1."
    )


def _diverged(error: Exception, trainer: Trainer, history: History) -> FloatingPointError:
    if trainer.last > trainer.first:
        cause = _grew(trainer.first, trainer.last)
    elif math.isnan(trainer.first):
        cause = "The very first step failed: scale the inputs, and check the model and the loss."
    else:
        cause = "The loss grew out of range at once: lower the learning rate, or scale the inputs."
    problem = FloatingPointError(
        f"Training stopped in epoch {len(history.loss)}; the model keeps its last finite weights. "
        f"{cause}\n{error}"
    )
    problem.history = history  # type: ignore[attr-defined]
    return problem
