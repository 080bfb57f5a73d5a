"""The door to `fit`: check a data set, and hold part of it out."""

from typing import NamedTuple

import numpy as np

from autograd.arrays import Array, Data

from .inputs import as_rows, in_trained_order, is_one_row
from .module import Module
from .tables import Layout, check_index, column_names, has_names, matched, plain


class Rows(NamedTuple):
    """A data set, as finite arrays with a row for each sample."""

    X: Array
    y: Array


def prepare(
    model: Module, X: Data, y: Data, validation: object, random: np.random.Generator
) -> tuple[Rows, Rows | None, Layout]:
    """The rows to train on, those to hold out, if any, and what the model is to remember."""
    known = model._layout.columns if model._layout else None
    X = in_trained_order(model, X)
    data = _rows(model, X, y, "")
    shape, columns = data.X.shape[1:], column_names(X)
    if known and shape == (len(known),) and not has_names(columns):
        columns = known
    earlier = model._layout.largest if model._layout else 0.0
    layout = Layout(shape, columns, max(earlier, float(data.X.max()), -float(data.X.min())))
    if validation is None:
        return data, None, layout
    if isinstance(validation, (tuple, list)) and len(validation) == 2:
        held_X = matched(validation[0], columns, "validation X")
        held_y = matched(validation[1], column_names(y), "validation y")
        return data, _rows(model, held_X, held_y, "validation "), layout
    n = len(data.X)
    if not isinstance(validation, float) or not 0 < round(validation * n) < n:
        raise ValueError(
            f"validation is a pair (X, y), or a share such as 0.2 that leaves some of the {n} "
            "rows on each side."
        )
    held, kept = np.split(random.permutation(n), [round(validation * n)])
    return Rows(data.X[kept], data.y[kept]), Rows(data.X[held], data.y[held]), layout


def _rows(model: Module, X: Data, y: Data, prefix: str) -> Rows:
    arrays = []
    for name, data in ((f"{prefix}X", X), (f"{prefix}y", y)):
        array = plain(data, name)
        if not array.ndim or not array.size:
            raise ValueError(f"{name} is empty or has no rows (shape {array.shape}): give it data.")
        arrays.append(np.ascontiguousarray(array))
    if len(arrays[0]) != len(arrays[1]):
        raise ValueError(
            f"{prefix}X has {len(arrays[0])} rows but {prefix}y has {len(arrays[1])}. "
            "Give one row of each for every sample."
        )
    check_index(X, y, (f"{prefix}X", f"{prefix}y"))
    rows = as_rows(model, arrays[0])
    if rows.ndim == 1 and is_one_row(model, rows):
        raise ValueError(
            f"{prefix}X is flat (shape {rows.shape}). Give it one row per sample: X[:, None] for "
            "a single column."
        )
    return Rows(rows, arrays[1])
