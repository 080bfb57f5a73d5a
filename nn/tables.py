"""The door for a data set: its cells must be finite, and its columns go by name."""

from typing import Any, NamedTuple

import numpy as np

from autograd import Tensor, TraceError, Value
from autograd.arrays import Array, Data, as_array, position, warn
from autograd.compiler import traced_tables

type Names = tuple[str, ...] | None
FAR_OUT = 20  # times


class Layout(NamedTuple):
    """What a row of the data was like in training."""

    shape: tuple[int, ...]
    columns: Names
    largest: float = 0.0  # the size of any cell; 0 if it is not known


def plain(data: Data, what: str) -> Array:
    """Data as a finite array. It keeps its type, since a float64 copy of it may be large."""
    data = data.data if isinstance(data, (Value, Tensor)) else data
    if type(data) is np.ndarray and data.dtype.kind in "biuf":
        array = data
    else:
        array = as_array(data, what, copy=False)
        given = np.asarray(data)
        array = given if given.dtype.kind in "iu" else array
    if not np.isfinite(array).all():
        at = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        raise ValueError(
            f"Found {array[at]} {position(at, getattr(data, 'columns', None))} {what}. Fill in "
            "missing values (fillna) or drop those rows (dropna). Scaling a constant column by "
            "its spread also gives nan."
        )
    return array


def warn_if_far_out(rows: Array, layout: Layout) -> None:
    """Rows that are far larger than any in training have most likely not been scaled."""
    if layout.largest and rows.shape[1:] == layout.shape and rows[:1].size > 1:
        sample = np.abs(rows[:: len(rows) // 20 + 1], dtype=float)
        size = sample.reshape(len(sample), -1).max(axis=1).min()
        if size > FAR_OUT * layout.largest:
            warn(
                f"These rows reach {size:.3g} and more, but the model was trained on numbers up to "
                f"{layout.largest:.3g}. Scale them as you scaled the training data.",
                UserWarning,
            )


def is_table(item: object) -> bool:
    """Whether this is a table, series or index of pandas or polars, without loading either."""
    return type(item).__module__.startswith(("pandas", "polars")) and bool(
        getattr(item, "shape", 0)
    )


def column_names(data: object) -> Names:
    """The names in a pandas or polars table; None for anything else."""
    columns = getattr(data, "columns", None)
    return None if columns is None else tuple(map(str, columns))


def has_names(columns: Names) -> bool:
    """False also for the 0, 1, 2, ... that pandas gives to columns with no names."""
    return columns is not None and columns != tuple(map(str, range(len(columns))))


def reordered(data: Any, trained: Names) -> Any:
    """A table with these very columns, put in this order. Anything else, as it is."""
    for names in traced_tables():
        if trained and names != trained and sorted(names) == sorted(trained):
            raise TraceError(
                "jit takes a table's columns by position, and this model was trained on them in "
                f"another order: {_listed(list(trained))}. Put them in that order before the call."
            )
    given = _names(data, trained)
    if not given or not trained or given == trained:
        return data
    places = {name: i for i, name in enumerate(given)}
    if sorted(places) != sorted(trained) or len(places) < len(given):
        return data
    if _is_pandas(data):
        return data.take([places[name] for name in trained], axis=data.ndim - 1)
    return data[list(trained)]


def matched(data: Data, trained: Names, what: str) -> Data:
    """`reordered`, but a table with other columns is an error."""
    data = reordered(data, trained)
    given = _names(data, trained)
    if not (given and trained and has_names(given) and has_names(trained)) or given == trained:
        return data
    missing = [name for name in trained if name not in given]
    extra = [name for name in given if name not in trained]
    faults = [f"lacks {_listed(missing)}"] if missing else []
    faults += [f"has {_listed(extra)} as well"] if extra else []
    raise ValueError(
        f"{what} does not have the columns that the model was trained on: it "
        f"{' and '.join(faults) or 'has them in another order, and some names twice'}. Add, drop "
        "or rename columns; after pd.get_dummies, use .reindex(columns=X_train.columns, "
        "fill_value=0). To go by position, pass .to_numpy()."
    )


def check_index(X: Any, y: Any, names: tuple[str, str]) -> None:
    """Rows pair up by position, so two pandas indexes must not say otherwise."""
    if not (_is_pandas(X) and _is_pandas(y)) or X.index.equals(y.index):
        return
    if X.index.isin(y.index).all() and y.index.isin(X.index).all():
        first, second = (name.split()[-1] for name in names)
        raise ValueError(
            f"{names[0]} and {names[1]} have the same index labels in another order, so each row "
            f"would get another's target. Pass {second}.loc[{first}.index] to pair them by label, "
            f"or {second}.to_numpy() if they are already in step."
        )


def _names(data: Any, trained: Names) -> Names:
    if _is_pandas(data) and data.ndim == 1 and trained and len(trained) > 1:  # one row
        return tuple(map(str, data.index))
    return column_names(data)


def _is_pandas(data: object) -> bool:
    return hasattr(data, "iloc")


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 6} more" if len(names) > 6 else ""
    return ", ".join(map(repr, names[:6])) + more
