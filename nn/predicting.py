"""Run a model for its numbers alone: in eval mode, with no graph, and a batch at a time."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from autograd import Tensor, no_grad
from autograd.arrays import Array, Data, as_tensor
from autograd.calculus import leaves

from .init import count
from .inputs import Model, as_rows, first_layer, in_trained_order, is_one_row
from .integers import given_floats
from .tables import plain, warn_if_far_out

CELLS, ROWS = 2**16, 2048  # the most input to take at once, unless the user says

still_training: ContextVar[frozenset[int] | None] = ContextVar("still_training", default=None)
"""While one thread predicts, it has its own modes: the ids of modules that insist on training."""


@contextmanager
def eval_mode(model: Model) -> Iterator[None]:
    """Eval mode for this thread alone, and for a while."""
    token = still_training.set(frozenset())
    try:
        model.eval()  # a subclass may have its own idea of that
        yield
    finally:
        still_training.reset(token)


def predict(model: Model, X: Data, batch_size: int | None) -> Array:
    layout = model._layout
    rows = as_rows(model, plain(in_trained_order(model, X), "X"))
    size = None if batch_size is None else count("batch_size", batch_size)
    if layout:
        warn_if_far_out(rows[None] if rows.shape == layout.shape else rows, layout)
    if is_one_row(model, rows) or (rows.ndim and layout and rows.shape == layout.shape):
        return _alone(model, rows)
    try:
        return as_numbers(outputs(model, rows, size))[()]
    except AttributeError, IndexError, TypeError, ValueError:
        # Nothing but trying tells whether a forward of the user's takes one sample, or only batches
        if rows.ndim != 1 or layout or model._is_built_in():
            raise
        return _alone(model, rows)


def outputs(model: Model, X: Array, batch_size: int | None) -> Any:
    """model(X). It is cut up if the user says so, or if only nn's own code will see the rows."""
    if batch_size is None and X.ndim:
        at_once = min(max(CELLS // max(math.prod(X.shape[1:]), 1), 2), ROWS)
        if len(X) > at_once and first_layer(model) and model._is_built_in():
            batch_size = at_once
    with eval_mode(model), no_grad():
        if not X.ndim or batch_size is None or len(X) <= batch_size:
            return given_floats(model, X)
        parts = []
        with speaking_of(X, batch_size):
            for start in range(0, len(X), batch_size):
                batch = X[start : start + batch_size]
                parts.append(_one_for_each(len(batch), as_numbers(given_floats(model, batch))))
        return np.concatenate(parts)


def as_numbers(out: Any) -> Array:
    with no_grad():
        return np.array(as_tensor(out))


def is_one_result(out: object) -> bool:
    """Whether an output is one array, or a list of its cells; and not several results."""
    if isinstance(out, list):
        return all(getattr(cell, "shape", None) == () for cell in leaves(out))
    return isinstance(out, (Tensor, np.ndarray))


@contextmanager
def speaking_of(X: Array, batch_size: int) -> Iterator[None]:
    """If an error gives a batch's shape, add the shape that the user knows."""
    try:
        yield
    except ValueError as error:
        if type(error) is ValueError and batch_size < len(X) and f"({batch_size}," in str(error):
            error.args = (f"{error} (X has shape {X.shape}, in batches of {batch_size} rows.)",)
        raise


def _alone(model: Model, row: Array) -> Array:
    """One row, run as a batch. As from a dense layer, a single output is a bare number."""
    out = _one_for_each(1, as_numbers(outputs(model, row[None], None)))[0]
    is_dense = any(hasattr(module, "nin") for _, module in model.named_modules())
    return out[0] if out.shape == (1,) and row.ndim == 1 and is_dense else out


def _one_for_each(rows: int, out: Array) -> Array:
    if out.shape[:1] == (rows,):
        return out
    if rows == 1:  # squeeze() has taken the batch's axis too
        return out[None]
    raise ValueError(
        f"For {rows} rows the model gave shape {out.shape}, so its batches cannot be joined. "
        "Leave out batch_size, or return one result for each row."
    )
