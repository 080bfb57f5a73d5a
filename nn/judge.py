"""What `fit` measures after each epoch: losses, metrics, and the best weights so far."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from autograd import Node, Tensor, no_grad
from autograd.arrays import Array, numbers

from . import losses
from .data import Rows
from .history import History
from .init import count
from .integers import given_floats
from .measures import measures, prediction_first
from .module import Module, statistics, stored, walk
from .predicting import as_numbers, eval_mode, is_one_result, outputs


class Judge:
    """Measures the model after each epoch, and remembers its best weights."""

    def __init__(
        self,
        model: Module,
        loss: losses.Loss,
        metrics: Any,
        data: Rows,
        held_out: Rows | None,
        batch_size: int | None,
        patience: int | None,
        history: History,
    ) -> None:
        self.model, self.loss, self.history = model, prediction_first(loss), history
        self.data, self.held_out, self.batch_size = data, held_out, batch_size
        self.patience = None if patience is None else count("patience", patience)
        self.metrics = measures(metrics, loss)
        history.update({name: [] for name in self.metrics})
        if held_out:
            history.update({f"val_{name}": [] for name in ("loss", *self.metrics)})
        self.busy = bool(self.metrics or held_out or patience)

        self.lowest, self.lowest_epoch = math.inf, 0
        self.restore_best: Callable[[], None] = lambda: None
        if patience:  # no epoch is to be kept that is worse than none at all
            self.at_start, self.restore_best = self._watched_loss(), _checkpoint(model)

    def after_epoch(self) -> None:
        if self.metrics:
            self._record("", self.outputs(self.data), self.data)
        if self.held_out:
            out = self.outputs(self.held_out)
            self.history["val_loss"].append(self.loss_of(out, self.held_out))
            self._record("val_", out, self.held_out)
        if self.patience:
            epoch = len(self.history.loss) - 1
            now = self.history["val_loss"][-1] if self.held_out else self._watched_loss()
            if now < self.lowest:
                self.lowest, self.lowest_epoch = now, epoch
                if not now > self.at_start:
                    self.history.best_epoch, self.restore_best = epoch, _checkpoint(self.model)
            elif epoch - self.lowest_epoch >= self.patience:
                self.history.stopped = "patience"

    def outputs(self, rows: Rows) -> Any:
        return outputs(self.model, rows.X, self._rows_at_once)

    def loss_of(self, out: Any, rows: Rows) -> float:
        if isinstance(out, np.ndarray) and out.dtype != object:  # a loss may use Tensor's methods
            out = Tensor(out, requires_grad=False)
        with eval_mode(self.model), no_grad():
            return float(given_floats(partial(self.loss, out), rows.y))

    def _watched_loss(self) -> float:
        rows = self.held_out or self.data
        return self.loss_of(self.outputs(rows), rows)

    def _record(self, prefix: str, out: Any, rows: Rows) -> None:
        for name, metric in self.metrics.items():
            score = self.loss_of(out, rows) if metric is None else metric(as_numbers(out), rows.y)
            self.history[prefix + name].append(score)

    @cached_property
    def _rows_at_once(self) -> int | None:
        """The batch size, for a model of the user's whose outputs can be joined for the loss."""
        if self.batch_size is None or self.model._is_built_in():
            return None
        X, before = self.data.X[: max(self.batch_size, 2)], self._nodes_in_fields()
        out = outputs(self.model, X, None)
        one_for_each = is_one_result(out) and as_numbers(out).shape[:1] == (len(X),)
        loss_may_read_more = not losses.built_in(self.loss) and self._nodes_in_fields() != before
        return self.batch_size if one_for_each and not loss_may_read_more else None

    def _nodes_in_fields(self) -> list[int]:
        return [item.born for _, item in walk(self.model) if isinstance(item, Node)]


def _checkpoint(model: Module) -> Callable[[], None]:
    """A function that puts the weights, statistics and array fields back as they are now."""
    leaves = [*stored(model), *(leaf for _, leaf in statistics(model))]
    weights = [(leaf, np.array(numbers(leaf))) for leaf in leaves]
    arrays: list[tuple[Module, str, Array]] = [
        (module, name, field.copy())
        for _, module in model.named_modules()
        for name, field in vars(module).items()
        if isinstance(field, np.ndarray) and field.dtype != object
    ]

    def restore() -> None:
        for leaf, data in weights:
            leaf.assign(data)
        for module, name, array in arrays:
            if not np.array_equal(vars(module).get(name, ()), array):
                vars(module)[name] = array

    return restore
