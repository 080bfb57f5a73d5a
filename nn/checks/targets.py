"""The door to the losses: targets and class weights that fit the predictions."""

from typing import Any

import numpy as np

from autograd.arrays import Array, as_tensor
from autograd.compiler import require


def check_shapes(
    expected: tuple[int, ...], target: tuple[int, ...], prediction: tuple[int, ...]
) -> None:
    if target not in (expected, (*expected, 1)) and expected != (*target, 1):
        if len(target) > len(prediction) and target[:-1] == prediction:
            raise ValueError(
                f"Predictions of shape {prediction} do not pair up with targets of shape {target}. "
                f"The order is loss(prediction, target). If you had that, give the model "
                f"{target[-1]} outputs."
            )
        labels = ""
        if target == expected[:-1]:
            labels = " If they are class labels, use loss=nn.cross_entropy."
        raise ValueError(
            f"Predictions of shape {prediction} do not pair up with targets of shape {target}. "
            f"Give targets of shape {expected}, or change the size of the model's last layer."
            f"{labels} The order is loss(prediction, target)."
        )


def require_probability(x: Array, what: str, remedy: str) -> None:
    outside = (x < 0) | (x > 1)  # nan is left for backward() to trace to its source
    require(np.equal(outside, 0), x, f"The {what} {{}} is not between 0 and 1. {remedy}")


def require_distribution(target: Array) -> None:
    """Targets in the shape of the scores must be probabilities."""
    remedy = "Give one class number for each row of scores instead; and the scores come first."
    require_probability(target, "target", remedy)
    sums = target.sum(axis=-1)
    message = (
        f"These targets have the shape of the scores, {target.shape}, so they are read as the "
        "probabilities of the classes; but one row adds up to {}, not 1. Divide each row by its "
        "sum, or give one class number for each row of scores. For one score a sample, or "
        "several labels at once, use binary_cross_entropy_with_logits."
    )
    require(abs(sums - 1) < 1e-3, sums, message)


def class_weights(weight: Any, classes: int) -> Array:
    """One weight for each class: from a sequence in order, or a dict or a series by class."""
    if hasattr(weight, "keys"):
        if set(weight.keys()) != set(range(classes)):
            raise ValueError(
                f"weight needs the classes 0 to {classes - 1} as its keys, not "
                f"{list(weight.keys())}. Or give a list, in the order of the classes."
            )
        weight = [dict(weight)[label] for label in range(classes)]
    weights = as_tensor(weight)
    if weights.shape != (classes,):
        raise ValueError(
            f"weight needs a number for each of the {classes} classes, not shape {weights.shape}. "
            "To weigh rows, multiply the result of reduction='none'."
        )
    ok = (weights >= 0) & (weights < np.inf)
    require(ok, weights, "A class weight must be finite and at least 0, not {}.")
    return weights
