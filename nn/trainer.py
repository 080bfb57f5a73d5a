"""The inside of an epoch."""

import math
from typing import Any

import numpy as np

from .batchnorm import BatchNorm
from .data import Rows
from .init import count
from .integers import WANTS_INTEGERS, are_integers, as_indices
from .module import Module

FIRST_ROWS = 8  # the loss of fewer may be small by luck, and all later ones would seem to grow


class Trainer:
    """Cuts the data into shuffled batches, and takes a step on each."""

    def __init__(
        self,
        model: Module,
        step: Any,
        compiled: bool,
        data: Rows,
        batch_size: int | None,
        random: "np.random.Generator",
    ) -> None:
        self.step, self.compiled, self.random = step, compiled, random
        self.users_forward = not model._is_built_in()
        self.given, self.data = data, (np.asarray(data.X, float), np.asarray(data.y, float))
        if compiled:  # it computes in floats anyway, but may hand a step back to eager code
            self.data = (
                as_indices(data.X) if self.users_forward else self.data[0],
                as_indices(data.y),
            )
        self.n = n = len(data.X)
        self.size = n if batch_size is None else min(count("batch_size", batch_size), n)
        starts = list(range(0, n, self.size))
        needs_two = any(isinstance(module, BatchNorm) for _, module in model.named_modules())
        if needs_two and self.size > 1 and n % self.size == 1:
            starts.pop()  # the last row joins the batch before it
        self.sizes = np.diff([*starts, n])
        self.first = self.last = math.nan  # the first loss, and the latest finite one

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
            means, done = found @ (self.sizes / self.n), found[~np.isnan(found)]
            record += means[~np.isnan(means)].tolist()
            if len(done):
                opening = done[: min(math.ceil(FIRST_ROWS / self.size), len(self.sizes))]
                self.first = opening.mean() if math.isnan(self.first) else self.first
                self.last = done[-1]

    def _steps(self, batches: np.ndarray | None, out: np.ndarray) -> None:
        """One step for each cell of `out`, on those rows of the data, or on all rows."""
        if self.compiled and len(out):
            self.step.loop(self.data, batches, out)
            return
        for i in range(len(out)):
            rows = None if batches is None else batches[i]
            try:
                out[i] = self._step(rows)
                continue
            except WANTS_INTEGERS:
                if not any(map(are_integers, self.given)) or any(map(are_integers, self.data)):
                    raise
            self.data = as_indices(self.given.X), as_indices(self.given.y)  # from now on
            out[i] = self._step(rows)

    def _step(self, rows: np.ndarray | None) -> float:
        X, y = self.data
        if rows is not None:
            return self.step(X.take(rows, 0), y.take(rows, 0))
        return self.step(X.copy() if self.users_forward else X, y)  # it may change X in place
