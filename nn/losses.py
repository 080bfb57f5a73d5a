"""Losses: one number for how wrong a prediction is. Each takes (prediction, target).

The prediction may be a Tensor, a Value or a list of Values. The result is the mean over all cells;
`reduction="sum"` gives the sum instead.
"""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from autograd import Tensor, Value, clip, log, log_softmax, relu, softplus, total, where
from autograd.arrays import Array, Data, Result, as_tensor, numbers
from autograd.calculus import leaves
from autograd.compiler import require

Loss: TypeAlias = Callable[[Any, Any], Any]
Reduction: TypeAlias = Literal["mean", "sum"]


def mse(prediction: Data, target: Data, *, reduction: Reduction = "mean") -> Result:
    """Mean squared error. Large errors count most, so it aims for the average.

    >>> mse([Value(1.0), Value(5.0)], [1, 3]).data
    2.0
    """
    return _reduce(lambda p, t: (p - t) ** 2, prediction, target, reduction)


def mae(prediction: Data, target: Data, *, reduction: Reduction = "mean") -> Result:
    """Mean absolute error. Outliers count less than in `mse`, and it aims for the median.

    >>> mae(Tensor([1, 5]), [1, 3]).item()
    1.0
    """
    return _reduce(lambda p, t: abs(p - t), prediction, target, reduction)


def huber(
    prediction: Data, target: Data, *, delta: float = 1.0, reduction: Reduction = "mean"
) -> Result:
    """Half the squared error up to `delta`, and a straight line beyond it.

    >>> huber(Value(3.0), 0).data
    2.5
    """
    if not delta > 0:
        raise ValueError(f"delta must be above 0, not {delta}.")

    def formula(p: Any, t: Any) -> Any:
        error = p - t
        near = clip(error, -delta, delta)
        return near * (error - near / 2)

    return _reduce(formula, prediction, target, reduction)


def hinge(prediction: Data, target: Data, *, reduction: Reduction = "mean") -> Result:
    """The margin loss, for targets of -1 and 1: zero once a score is beyond 1 on the right side.

    >>> hinge(Tensor([3, 0.5]), [1, -1]).item()
    0.75
    """
    t = as_tensor(target)
    require(abs(t) == 1, t, "hinge needs targets of -1 and 1, not {}. From 0 and 1: 2 * y - 1.")
    return _reduce(lambda p, t: relu(1 - t * p), prediction, target, reduction)


def binary_cross_entropy(
    prediction: Data, target: Data, *, reduction: Reduction = "mean"
) -> Result:
    """-log of the probability given to the right answer, for predictions between 0 and 1.

    >>> round(binary_cross_entropy(Value(0.5), 1), 4)
    0.6931
    """
    _require_probability(as_tensor(target), "target", "Use 0 for no and 1 for yes.")
    remedy = "For raw scores, use binary_cross_entropy_with_logits."
    _require_probability(as_tensor(prediction), "prediction", remedy)

    def formula(p: Any, t: Any) -> Any:  # a term with weight 0 takes log(1), never log(0)
        if type(t) is float and t in (0, 1):  # a Value's graph then shows just the term that counts
            return -log(p if t else 1 - p)
        yes, no = where((t > 0) | (p > 1e-300), p, 1), where((t < 1) | (p < 1), 1 - p, 1)
        return -(t * log(yes) + (1 - t) * log(no))

    return _reduce(formula, prediction, target, reduction)


def binary_cross_entropy_with_logits(
    prediction: Data, target: Data, *, reduction: Reduction = "mean"
) -> Result:
    """Sigmoid and `binary_cross_entropy` in one. It takes raw scores and cannot saturate.

    >>> binary_cross_entropy_with_logits(Value(40.0), 0).data
    40.0
    """
    _require_probability(as_tensor(target), "target", "Use 0 for no and 1 for yes.")
    return _reduce(lambda z, t: softplus(z) - z * t, prediction, target, reduction)


def cross_entropy(prediction: Data, target: Data, *, reduction: Reduction = "mean") -> Result:
    """-log of the softmax probability of the right class. It takes raw scores, classes last.

    The target holds class numbers from 0, or probabilities in the shape of the scores.

    >>> cross_entropy(Tensor([[900, 0, -900]]), [1]).item()
    900.0
    """
    scores, truth = as_tensor(prediction), as_tensor(target)
    shape = scores.shape
    classes = shape[-1] if shape else 1
    if classes < 2:
        raise ValueError(
            f"cross_entropy needs a score for each class, not shape {shape}. "
            "For one output, use binary_cross_entropy_with_logits."
        )
    if truth.shape == shape:
        _require_probability(truth, "target", "Give one class number per row instead.")
    else:
        _check_shapes(shape[:-1], truth.shape, shape)
        truth = one_hot(truth, classes).reshape(shape)
    log_p = log_softmax(scores)
    if -np.inf in numbers(log_p):  # a class that is ruled out: 0 * log(0) counts as 0
        log_p = where((truth > 0) | (log_p > -np.inf), log_p, 0)
    loss = (truth * log_p).sum() / -_divisor(scores.size // classes, reduction)
    return loss.values() if _values(prediction) else loss


def one_hot(labels: Array, classes: int) -> Array:
    """A row for each label, with 1 in that label's column and 0 in the others."""
    labels = labels.reshape(-1, 1)
    rows = labels == np.arange(classes)[None]
    message = f"{{}} is not a class: with {classes} scores, labels are 0 to {classes - 1}."
    require(rows.sum(axis=1, keepdims=True), labels, message)
    return rows


def _reduce(formula: Loss, prediction: Data, target: Data, reduction: Reduction) -> Any:
    """Apply a formula to each pair: to whole Tensors at once, or to Values one by one."""
    p, t = as_tensor(prediction), as_tensor(target)
    _check_shapes(p.shape, t.shape, p.shape)
    n = _divisor(p.size, reduction)
    if values := _values(prediction):
        flat = t.reshape(-1)
        targets = _values(target) or (flat.values() if isinstance(t, Tensor) else flat.tolist())
        terms = [formula(a, b) for a, b in zip(values, targets, strict=True)]
        loss = total(terms) if len(terms) > 1 else terms[0]
        return loss / n if n > 1 else loss
    cells = as_tensor(formula(p, t if t.shape == p.shape else t.reshape(p.shape)))
    return cells.mean() if reduction == "mean" else cells.sum()


def _values(x: Data) -> list[Value]:
    """The Values in x, in order, if it is made of nothing else."""
    if isinstance(x, np.ndarray) and x.dtype == object:
        x = x.tolist()
    items = leaves(x) if isinstance(x, (Value, list, tuple)) else []
    return items if all(isinstance(item, Value) for item in items) else []


def _check_shapes(
    expected: tuple[int, ...], target: tuple[int, ...], prediction: tuple[int, ...]
) -> None:
    if target not in (expected, (*expected, 1)) and expected != (*target, 1):
        labels = ""
        if target == expected[:-1]:
            labels = " If they are class labels, use loss=nn.cross_entropy."
        raise ValueError(
            f"Predictions of shape {prediction} do not pair up with targets of shape {target}. "
            f"Give targets of shape {expected}, or change the size of the model's last layer."
            f"{labels} The order is loss(prediction, target)."
        )


def _divisor(n: int, reduction: Reduction) -> int:
    if reduction not in ("mean", "sum"):
        raise ValueError(f"reduction must be 'mean' or 'sum', not {reduction!r}.")
    if not n:
        raise ValueError("The batch is empty (0 samples), so it has no loss.")
    return n if reduction == "mean" else 1


def _require_probability(x: Array, what: str, remedy: str) -> None:
    outside = (x < 0) | (x > 1)  # nan is left for backward() to trace to its source
    require(np.equal(outside, 0), x, f"The {what} {{}} is not between 0 and 1. {remedy}")
