"""The inside of an epoch."""

import math
from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from autograd import TraceError

from . import losses
from .batchnorm import BatchNorm
from .checks import early_steps
from .data import Rows
from .init import count
from .integers import WANTS_INTEGERS, are_integers, as_indices
from .layers import RBM
from .module import Module, stored
from .optim import SGD, Adam, Optimizer
from .step import train_step

ENOUGH_STEPS = 500  # of one batch size: about as many as compiling needs in order to pay
ROOM = 2**23  # cells in a step's whole graph: beyond it, compiling costs much and gains little
FIRST_ROWS = 8  # the loss of fewer may be small by luck, and all later ones would seem to grow


class Trainer:
    """Cuts the data into shuffled batches, and takes a step on each."""

    def __init__(
        self, model: Module, data: Rows, batch_size: int | None, random: np.random.Generator
    ) -> None:
        self.model, self.random, self.users_forward = model, random, not model._is_built_in()
        self.given, self.data = data, (np.asarray(data.X, float), np.asarray(data.y, float))
        self.n = n = len(data.X)
        self.size = n if batch_size is None else min(count("batch_size", batch_size), n)
        starts = list(range(0, n, self.size))
        needs_two = any(isinstance(module, BatchNorm) for _, module in model.named_modules())
        if needs_two and self.size > 1 and n % self.size == 1:
            starts.pop()  # the last row joins the batch before it
        self.sizes = np.diff([*starts, n])
        self.first = self.last = math.nan  # the first loss, and the latest finite one

    def choose_steps(
        self,
        loss: losses.Loss,
        optimizer: Optimizer,
        clip: float | None,
        jit: bool | None,
        epochs: int,
    ) -> None:
        """Choose the batch sizes to compile: never by the clock, so a seed gives the same bits."""
        make: Any = partial(train_step, self.model, loss, optimizer, clip=clip)
        self.step, steps = make(), Counter(self.sizes.tolist())
        self.to_compile = set(steps) if jit else set()
        if jit is None and self._is_all_ours(loss, optimizer):
            self.to_compile = {size for size, n in steps.items() if n * epochs >= ENOUGH_STEPS}
        self.is_unasked, self.taken = jit is None, 0
        if not self.to_compile:
            return
        try:
            self.native = make(jit=True)
        except ImportError:  # no jit extra
            if jit:
                raise
            self.to_compile.clear()
            return
        self.native.compiled.room = ROOM if self.is_unasked else math.inf
        optimizer._held.steps = early_steps.STEPS  # counting them would outdate the trace
        X = as_indices(self.given.X) if self.users_forward else self.data[0]
        self.data = X, as_indices(self.given.y)  # for a step that is handed back to eager code

    def _is_all_ours(self, loss: losses.Loss, optimizer: Optimizer) -> bool:
        """Whether a step runs no code of the user's, and updates every weight that it reaches."""
        if self.users_forward or type(optimizer) not in (SGD, Adam):
            return False
        of_an_rbm = isinstance(self.model, RBM) and loss == self.model.contrastive_divergence
        is_patched = any(map(callable, vars(optimizer).values()))
        whole = {leaf for leaf, mask in optimizer._held.leaves().items() if mask is None}
        holds_all = all(leaf in whole or not leaf.requires_grad for leaf in stored(self.model))
        return bool(of_an_rbm or losses.built_in(loss)) and holds_all and not is_patched

    def run(self, epochs: int, record: list[float]) -> None:
        """Train, and record the mean loss of each epoch that was finished, come what may."""
        found = np.full((epochs, len(self.sizes)), np.nan)
        try:
            if self.size == self.n:
                self._steps(None, found.reshape(-1))
                return
            rows = np.array([self.random.permutation(self.n) for _ in range(epochs)])
            full = np.count_nonzero(self.sizes == self.size)
            if full == len(self.sizes):
                self._steps(rows.reshape(-1, self.size), found.reshape(-1))
                return
            for order, out in zip(rows, found, strict=True):
                self._steps(order[: full * self.size].reshape(full, self.size), out[:full])
                self._steps(order[None, full * self.size :], out[full:])  # the odd last batch
        finally:
            # Not with @: BLAS rounds a row by its position, and the clock has chosen `epochs`.
            means, done = (found * (self.sizes / self.n)).sum(axis=1), found[~np.isnan(found)]
            record += means[~np.isnan(means)].tolist()
            if len(done):
                opening = done[: min(math.ceil(FIRST_ROWS / self.size), len(self.sizes))]
                self.first = opening.mean() if math.isnan(self.first) else self.first
                self.last = done[-1]

    def _steps(self, batches: np.ndarray | None, out: np.ndarray) -> None:
        """One step for each cell of `out`, on those rows of the data, or on all rows."""
        size = self.n if batches is None else batches.shape[1]
        if size in self.to_compile and len(out):
            self._compiled_steps(batches, out)
        for i in np.flatnonzero(np.isnan(out)):  # those that are still to do
            rows = None if batches is None else batches[i]
            try:
                out[i] = self._step(rows)
                continue
            except WANTS_INTEGERS:
                if not any(map(are_integers, self.given)) or any(map(are_integers, self.data)):
                    raise
            self.data = as_indices(self.given.X), as_indices(self.given.y)  # from now on
            out[i] = self._step(rows)

    def _compiled_steps(self, batches: np.ndarray | None, out: np.ndarray) -> None:
        """If nobody asked for this, give it up when it is refused, or traced over and over."""
        try:
            self.native.loop(self.data, batches, out)
        except TraceError, MemoryError:
            if not self.is_unasked:
                raise
            self.to_compile.clear()
        self.taken += len(out)
        if self.is_unasked and self.native.compiled.traces > 4 + self.taken / 50:
            self.to_compile.clear()

    def _step(self, rows: np.ndarray | None) -> float:
        X, y = self.data
        if rows is not None:
            return self.step(X.take(rows, 0), y.take(rows, 0))
        return self.step(X.copy() if self.users_forward else X, y)  # it may change X in place
