"""Losses: one number for how wrong a prediction is. Each takes (prediction, target).

The prediction may be a Tensor, a Value or a list of Values. The result is the mean over all cells;
`reduction="sum"` gives the sum instead, and `reduction="none"` each loss, in the target's shape.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from autograd import Tensor, Value, clip, log, log_softmax, relu, softplus, total, where
from autograd.arrays import Array, Data, Result, as_tensor, numbers
from autograd.calculus import leaves
from autograd.compiler import require
from autograd.show import as_loss, note_data

from .checks.last_op import warn_if_applied
from .checks.targets import check_shapes, class_weights, require_distribution, require_probability
from .samples import Sample

type Loss = Callable[[Any, Any], Any]
type Reduction = Literal["mean", "sum", "none"]


@as_loss
def mse(prediction: Data, target: Data, *, reduction: Reduction = "mean") -> Result:
    """Mean squared error. Large errors count most, so it aims for the average.

    >>> mse([Value(1.0), Value(5.0)], [1, 3]).data
    2.0
    """
    return _reduce(lambda p, t: (p - t) ** 2, prediction, target, reduction)


@as_loss
def mae(prediction: Data, target: Data, *, reduction: Reduction = "mean") -> Result:
    """Mean absolute error. Outliers count less than in `mse`, and it aims for the median.

    >>> mae(Tensor([1, 5]), [1, 3]).item()
    1.0
    """
    return _reduce(lambda p, t: abs(p - t), prediction, target, reduction)


@as_loss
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


@as_loss
def hinge(prediction: Data, target: Data, *, reduction: Reduction = "mean") -> Result:
    """The margin loss, for targets of -1 and 1: zero once a score is beyond 1 on the right side.

    >>> hinge(Tensor([3, 0.5]), [1, -1]).item()
    0.75
    """
    t = as_tensor(target)
    require(abs(t) == 1, t, "hinge needs targets of -1 and 1, not {}. From 0 and 1: 2 * y - 1.")
    return _reduce(lambda p, t: relu(1 - t * p), prediction, target, reduction)


@as_loss
def binary_cross_entropy(
    prediction: Data, target: Data, *, reduction: Reduction = "mean"
) -> Result:
    """-log of the probability given to the right answer, for predictions between 0 and 1.

    >>> round(binary_cross_entropy(Value(0.5), 1), 4)
    0.6931
    """
    require_probability(as_tensor(target), "target", "Use 0 for no and 1 for yes.")
    remedy = "For raw scores, use binary_cross_entropy_with_logits."
    require_probability(as_tensor(prediction), "prediction", remedy)

    def formula(p: Any, t: Any) -> Any:  # a term with weight 0 takes log(1), never log(0)
        if type(t) is float and t in (0, 1):  # a Value's graph then shows just the term that counts
            return -log(p if t else 1 - p)
        yes, no = where((t > 0) | (p > 1e-300), p, 1), where((t < 1) | (p < 1), 1 - p, 1)
        return -(t * log(yes) + (1 - t) * log(no))

    return _reduce(formula, prediction, target, reduction)


@as_loss
def binary_cross_entropy_with_logits(
    prediction: Data, target: Data, *, reduction: Reduction = "mean"
) -> Result:
    """Sigmoid and `binary_cross_entropy` in one. It takes raw scores and cannot saturate.

    >>> binary_cross_entropy_with_logits(Value(40.0), 0).data
    40.0
    """
    require_probability(as_tensor(target), "target", "Use 0 for no and 1 for yes.")
    warn_if_applied("sigmoid", prediction, "binary_cross_entropy_with_logits")
    return _reduce(lambda z, t: softplus(z) - z * t, prediction, target, reduction)


@as_loss
def cross_entropy(
    prediction: Data, target: Data, *, weight: Data | None = None, reduction: Reduction = "mean"
) -> Result:
    """-log of the softmax probability of the right class. It takes raw scores, classes last.

    The target holds class numbers from 0, or probabilities in the shape of the scores. `weight`
    says how much each class counts. As in PyTorch, the mean then divides by the total weight of
    the labels; but for probabilities, by the number of rows.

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
    warn_if_applied("softmax", scores, "cross_entropy")
    has_labels, samples = truth.shape != shape, _divisor(scores.size // classes, reduction)
    if has_labels:
        check_shapes(shape[:-1], truth.shape, shape)
        note_data(truth, becomes="target" if weight is None else "weighted_target")
        each, truth = truth.shape, one_hot(truth, classes).reshape(shape)
    else:
        require_distribution(truth)
        note_data(truth, becomes="" if weight is None else "weighted_target")
        each = shape[:-1]
    if weight is not None:
        truth = truth * class_weights(weight, classes)
        if has_labels and reduction == "mean":
            samples = truth.sum() + np.equal(truth.sum(), 0)  # a batch that counts for nothing: 0

    log_p = log_softmax(scores)
    if -np.inf in numbers(log_p):  # a class that is ruled out: 0 * log(0) counts as 0
        log_p = where((truth > 0) | (log_p > -np.inf), log_p, 0)
    if reduction == "none":
        loss = _in_shape(-(truth * log_p).sum(axis=-1), each)
    else:
        loss = (truth * log_p).sum() / -samples
    return _opened(loss) if _values(prediction) else loss


def built_in(loss: Loss) -> Loss | None:
    """The loss from this file that `loss` is, with or without options; None if it is another."""
    while isinstance(loss, partial):
        loss = loss.func
    return loss if loss is globals().get(getattr(loss, "__name__", "")) else None


def one_hot(labels: Array, classes: int) -> Array:
    """A row for each label, with 1 in that label's column and 0 in the others."""
    labels = labels.reshape(-1, 1)
    rows = labels == np.arange(classes)[None]
    message = f"{{}} is not a class: with {classes} scores, labels are 0 to {classes - 1}."
    message += " pd.factorize numbers them from 0, and gives -1 for a missing one: drop those rows."
    require(rows.sum(axis=1, keepdims=True), labels, message)
    return rows


def _reduce(formula: Loss, prediction: Data, target: Data, reduction: Reduction) -> Any:
    """Apply a formula to each pair: to whole Tensors at once, or to Values one by one."""
    p, t = as_tensor(prediction), as_tensor(target)
    check_shapes(p.shape, t.shape, p.shape)
    n = _divisor(p.size, reduction)
    if values := _values(prediction):
        flat = t.reshape(-1)
        targets = _values(target) or (flat.values() if isinstance(t, Tensor) else flat.tolist())
        terms = [formula(a, b) for a, b in zip(values, targets, strict=True)]
        if reduction == "none":
            return (
                Sample(terms) if t.ndim == 1 else np.array(terms, object).reshape(t.shape).tolist()
            )
        loss = total(terms) if len(terms) > 1 else terms[0]
        return loss / n if n > 1 else loss
    paired = t if t.shape == p.shape else t.reshape(p.shape)
    note_data(paired)
    cells = as_tensor(formula(p, paired))
    if reduction == "none":
        return _in_shape(cells, t.shape)
    return cells.mean() if reduction == "mean" else cells.sum()


def _in_shape(losses: Any, shape: tuple[int, ...]) -> Any:
    if losses.shape != shape:
        losses = losses.reshape(shape)
        if isinstance(losses, Tensor):
            losses.axis_added = False  # so that a column is never paired with a flat array
    return losses


def _opened(loss: Tensor) -> Any:
    return Sample(loss.values()) if loss.ndim == 1 else loss.values()


def _values(x: Data) -> list[Value]:
    """The Values in x, in order, if it is made of nothing else."""
    if isinstance(x, np.ndarray) and x.dtype == object:
        x = x.tolist()
    items = leaves(x) if isinstance(x, (Value, list, tuple)) else []
    return items if all(isinstance(item, Value) for item in items) else []


def _divisor(n: int, reduction: Reduction) -> int:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}.")
    if not n:
        raise ValueError("The batch is empty (0 samples), so it has no loss.")
    return n if reduction == "mean" else 1
