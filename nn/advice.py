"""What `fit` says when training is set up wrongly, goes nowhere, or blows up."""

import math
import warnings

import numpy as np

from . import losses
from .history import History
from .init import ACTIVATIONS
from .module import Module
from .sequential import Sequential

SCALE = "scale the inputs and targets to about -1 to 1"


def before_training(model: Module, loss: losses.Loss) -> None:
    while isinstance(model, Sequential) and getattr(model, "layers", None):
        model = model.layers[-1]
    last = getattr(model, "activation", model)
    for name, includes_it in (
        ("softmax", losses.cross_entropy),
        ("sigmoid", losses.binary_cross_entropy_with_logits),
    ):
        if loss is includes_it and last in (name, ACTIVATIONS[name]):
            message = f"{loss.__name__} includes the {name}. Take it off the end of the model."
            warnings.warn(message, stacklevel=3)


def after_training(history: History, first: float, loss: losses.Loss, y: np.ndarray) -> None:
    if not history.loss or history.best_epoch is not None:
        return
    last = history.loss[-1]
    if last > 100 * first > 0:
        warnings.warn(_grew(first, last), RuntimeWarning, stacklevel=3)
    elif loss is losses.mse and len(history.loss) >= 50:
        spread = np.var(y, axis=0).mean()
        if last > max(0.9 * first, 1.5 * spread) > 0:
            message = (
                f"The loss hardly fell, to {last:.4g}; guessing the average would give "
                f"{spread:.4g}. Change the learning rate, or {SCALE}."
            )
            warnings.warn(message, RuntimeWarning, stacklevel=3)


def diverged(error: Exception, history: History, first: float, last: float) -> FloatingPointError:
    """`first` and `last` are the earliest and the latest finite loss; nan if there was none."""
    if last > first:
        cause = _grew(first, last)
    elif math.isnan(first):
        cause = f"The very first step failed. Check the model and the loss, and {SCALE}."
    else:
        cause = f"The loss grew out of range at once. Lower the learning rate, or {SCALE}."
    problem = FloatingPointError(
        f"Training stopped in epoch {len(history.loss)}; the model keeps its last finite weights. "
        f"{cause}\n{error}"
    )
    problem.history = history  # type: ignore[attr-defined]
    return problem


def _grew(first: float, last: float) -> str:
    return (
        f"The loss grew from {first:.4g} to {last:.4g}. "
        f"Lower the learning rate (try a tenth), or {SCALE}."
    )
