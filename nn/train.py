"""fit: the training loop, with the usual comforts."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.arrays import Data

from . import advice, losses
from .data import split, table
from .history import History
from .init import Seed, count
from .judge import Judge
from .module import Module, in_mode
from .optim import SGD, Adam, Optimizer
from .step import train_step


def fit(
    model: Module,
    X: Data,
    y: Data,
    *,
    loss: losses.Loss = losses.mse,
    optimizer: Optimizer | type[SGD] | type[Adam] | None = None,
    lr: float | None = None,
    epochs: int = 100,
    batch_size: int | None = None,
    validation: float | tuple[Data, Data] | None = None,
    metrics: Any = (),
    patience: int | None = None,
    schedule: Callable[[int], float] | None = None,
    clip: float | None = None,
    callback: Callable[[int, History], object] | None = None,
    progress: bool = True,
    seed: Seed = None,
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
        raise TypeError(
            f"fit takes a model first, such as MLP(2, [16, 1]), not a {type(model).__name__}."
        )
    epochs = count("epochs", epochs, least=0)
    random = np.random.default_rng(np.random.randint(2**31) if seed is None else seed)
    data, held_out = split(model, table(model, X, y), validation, random)
    if optimizer is None or isinstance(optimizer, type):
        optimizer = (optimizer or Adam)(model, 0.01)
    step = train_step(model, loss, optimizer, jit=jit, clip=clip)
    if lr is not None:
        optimizer.lr = lr
    advice.before_training(model, loss)
    history = History(loss=[])
    trainer = Trainer(step, jit, data, batch_size, random)
    judge = Judge(model, loss, metrics, data, held_out, patience, history)
    one_by_one = bool(judge.busy or schedule or callback)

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
                    stride *= 4  # several epochs at a go, but never for long
                judge.after_epoch()
                answer = callback and callback(epoch, history)
                if answer is True or answer is np.True_:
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
        raise advice.diverged(error, history, trainer.first, trainer.last) from None
    finally:
        judge.restore_best()
    advice.after_training(history, trainer.first, loss, data[1])
    return history


class Trainer:
    """Cuts the data into shuffled batches, and takes a step on each."""

    def __init__(
        self,
        step: Any,
        compiled: bool,
        data: tuple,
        batch_size: int | None,
        random: "np.random.Generator",
    ) -> None:
        self.step, self.compiled, self.data, self.random = step, compiled, data, random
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

    def _steps(self, batches: np.ndarray | None, out: np.ndarray) -> None:
        """One step for each cell of `out`, on those rows of the data, or on all rows."""
        if self.compiled:
            self.step.loop(self.data, batches, out)
            return
        X, y = self.data
        for i in range(len(out)):
            batch = (X, y) if batches is None else (X.take(batches[i], 0), y.take(batches[i], 0))
            out[i] = self.step(*batch)
