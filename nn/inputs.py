"""Data as one model expects it: in the order of its columns, and as rows or as a single sample."""

from collections.abc import Sequence
from typing import Any, Protocol

from autograd.arrays import Array, Data

from .tables import Layout, column_names, has_names, matched, reordered


class Model(Protocol):
    """A Module, whose `predict` is built on this file."""

    _layout: Layout | None

    def __call__(self, x: Any, /) -> Any: ...

    def named_modules(self) -> Sequence[tuple[str, Model]]: ...

    def eval(self) -> object: ...

    def _is_built_in(self) -> bool: ...

    def _is_one_sample(self, shape: tuple[int, ...]) -> bool: ...


def in_trained_order(model: Model, X: Data) -> Data:
    """A table as the model was trained on it; or failing that, as the models inside it were."""
    if model._layout and model._layout.columns:
        return matched(X, model._layout.columns, "X")
    if not (names := column_names(X)):
        return X
    inner = (module._layout.columns for _, module in model.named_modules() if module._layout)
    orders = {order for order in inner if order and sorted(order) == sorted(names)}
    if len(orders) > 1:
        raise ValueError(
            "Parts of this model were trained on these columns in different orders. Call the "
            "model itself on the table, or pass .to_numpy() and order the columns in forward."
        )
    return reordered(X, orders.pop()) if orders else X


def remember_columns(model: Model, X: Any) -> Any:
    """For training outside `fit`: X in the model's order. The first table to fit it sets that."""
    if model._layout and has_names(model._layout.columns):
        return reordered(X, model._layout.columns)
    if names := column_names(X):
        X = in_trained_order(model, X)
        layout = Layout((len(names),), column_names(X))
        if getattr(first_layer(model), "nin", len(names)) == len(names) and model._layout != layout:
            model._layout = layout
    return X


def first_layer(model: Model) -> Model | None:
    """The first module, perhaps the user's, that has weights or a number of inputs."""
    modules = (module for _, module in model.named_modules())
    return next((m for m in modules if hasattr(m, "nin") or hasattr(m, "weight")), None)


def as_rows(model: Model, X: Array) -> Array:
    """For a model with one input, a flat array means one number per row."""
    return X[:, None] if X.ndim == 1 and getattr(first_layer(model), "nin", 0) == 1 else X


def is_one_row(model: Model, X: Array) -> bool:
    """Whether a model of nn's own layers reads X as a single sample."""
    first = first_layer(model)
    return first is not None and first._is_one_sample(X.shape) and model._is_built_in()
