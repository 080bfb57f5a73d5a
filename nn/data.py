"""The door to `fit`: check a data set, and hold part of it out."""

import numpy as np

from autograd.arrays import Data

from .module import Module, as_rows, plain


def table(model: Module, X: Data, y: Data, prefix: str = "") -> tuple[np.ndarray, np.ndarray]:
    """X and y as finite arrays with the same number of rows."""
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
    rows = as_rows(model, arrays[0])
    if rows.ndim == 1 and any(hasattr(m, "nin") for _, m in model.named_modules()[:2]):
        raise ValueError(
            f"{prefix}X is flat (shape {rows.shape}). Give it one row per sample: fit(model, X, y)."
        )
    return rows, arrays[1]


def split(
    model: Module, data: tuple, validation: object, random: "np.random.Generator"
) -> tuple[tuple, tuple | None]:
    """The data to train on, and the data to hold out, if any."""
    if validation is None:
        return data, None
    if isinstance(validation, (tuple, list)) and len(validation) == 2:
        return data, table(model, validation[0], validation[1], "validation ")
    n = len(data[0])
    if not isinstance(validation, float) or not 0 < round(validation * n) < n:
        raise ValueError(
            f"validation is a pair (X, y), or a share such as 0.2 that leaves some of the {n} "
            "rows on each side."
        )
    held, kept = np.split(random.permutation(n), [round(validation * n)])
    return tuple(a[kept] for a in data), tuple(a[held] for a in data)
