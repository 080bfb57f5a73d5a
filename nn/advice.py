"""What `fit` says when training goes nowhere, or blows up."""

import math
import warnings
from itertools import compress, pairwise

import numpy as np

from autograd.arrays import Array, warn
from autograd.calculus import ancestors

from . import losses
from .history import History
from .integers import given_floats
from .judge import Judge
from .measures import threshold
from .predicting import as_numbers, eval_mode, is_one_result
from .samples import nodes_in

SCALE = "scale the inputs and targets to about -1 to 1"
LARGE, SMALL = 10, 0.01  # data beyond these sizes counts as unscaled
LONG = 50  # epochs, in which any fit should have got somewhere
YES_OR_NO = (losses.binary_cross_entropy, losses.binary_cross_entropy_with_logits, losses.hinge)


def after_training(judge: Judge, first: float) -> None:
    """`first` is the loss at the start."""
    history = judge.history
    if not history.loss or history.stopped == "interrupted":
        return
    last, recent = history.loss[-1], history.loss[-5:]
    still_rising = len(recent) == 5 and all(a < b for a, b in pairwise(recent))
    kept_start = judge.patience and history.best_epoch is None
    kept = " The model keeps the weights that it began with." if kept_start else ""
    if last > (2 if still_rising or kept_start else 100) * first > 0:
        warn(_grew(first, last) + kept)
    elif kept_start:
        warn(
            f"No epoch lowered the {'validation ' if judge.held_out else ''}loss from "
            f"{judge.at_start:.4g}.{kept} Unless it was trained already, lower the learning rate, "
            f"allow more patience, or {SCALE}.",
            UserWarning,
        )
    else:
        is_stuck = len(history.loss) >= LONG and last > 0.9 * first and not judge.patience
        _compare_with_guessing(judge, is_stuck)


def diverged(error: Exception, history: History, first: float, last: float) -> FloatingPointError:
    """`first` and `last` are the earliest and the latest finite loss; nan if there was none."""
    if last > first:
        cause = _grew(first, last)
    elif math.isnan(first):
        cause = f"The very first step failed. Check the model and the loss, and {SCALE}."
    else:
        cause = f"The loss grew out of range at once. Lower the learning rate, or {SCALE}."
    problem = FloatingPointError(
        f"Training stopped in epoch {len(history.loss)}; the model keeps finite weights. "
        f"{cause}\n{error}"
    )
    problem.history = history  # type: ignore[attr-defined]
    return problem


def _grew(first: float, last: float) -> str:
    return (
        f"The loss grew from {first:.4g} to {last:.4g}. "
        f"Lower the learning rate (try a tenth), or {SCALE}."
    )


def _compare_with_guessing(judge: Judge, is_stuck: bool) -> None:
    """A fit may be poor because it was short. So speak only of a stuck one, or unscaled data."""
    (X, y), kind = judge.data, losses.built_in(judge.loss)
    odd_inputs = _is_unscaled(X) and _is_unscaled(_first_multiplied(judge))
    odd_targets = kind is not losses.cross_entropy and _is_unscaled(y)
    if not (odd_inputs or odd_targets or (is_stuck and kind)):
        return
    out = judge.outputs(judge.data)
    if not is_one_result(out):
        return
    scores = as_numbers(out)
    now, guessing = judge.loss_of(out, judge.data), _loss_of_guessing(judge, scores)
    worse = f"{now:.4g}; guessing the average would give {guessing:.4g}"
    odd_targets = odd_targets and scores.size == y.size
    if odd_inputs or odd_targets:
        what = " and the ".join(compress(["inputs", "targets"], [odd_inputs, odd_targets]))
        remedy = (
            f"The data is far from the size that suits a network. First scale the {what} to about "
            "-1 to 1, with (a - a.mean(axis=0)) / a.std(axis=0), or for images a / a.max(). Then "
            "build the model again."
        )
        if not math.isnan(guessing) and _says_one_class(judge, scores):
            warn(f"The model says the same class for every row. {remedy}")
        elif now > guessing > 0:
            warn(f"The loss {'hardly fell, to' if is_stuck else 'ended at'} {worse}. {remedy}")
    elif is_stuck and now > 1.5 * guessing > 0:
        warn(f"The loss hardly fell, to {worse}. Change the learning rate, or {SCALE}.")


def _is_unscaled(data: Array) -> bool:
    """Judged on a sample, by the largest of the columns."""
    rows = np.asarray(data[:: len(data) // 200 + 1], float)
    with np.errstate(all="ignore"):
        return np.sqrt((rows**2).mean(axis=0)).max() > LARGE or 0 < rows.std(axis=0).max() < SMALL


def _first_multiplied(judge: Judge) -> Array:
    """The data as it first meets a weight. The model may have scaled it, or looked it up."""
    X = judge.data.X[:: len(judge.data.X) // 50 + 1] if judge.batch_size else judge.data.X
    with eval_mode(judge.model):
        roots = nodes_in(given_floats(judge.model, X))
    for node in ancestors(roots, lambda node: node.operands):
        if node.op is not None and node.op.name in ("linear", "matmul", "mul", "dot"):
            for i, factor in enumerate(node.saved[: min(len(node.operands), 2)]):
                if i not in node.wanted and np.size(factor) >= len(X):
                    return np.atleast_1d(factor)
    return np.zeros(1)


def _loss_of_guessing(judge: Judge, scores: Array) -> float:
    """The loss of a model that knows only the average target; nan if that cannot be told."""
    kind, y = losses.built_in(judge.loss), judge.data.y
    if scores.size == y.size:
        target = y.reshape(scores.shape)
    elif y.size * scores.shape[-1] == scores.size and np.isin(y, range(scores.shape[-1])).all():
        kind, target = losses.cross_entropy, losses.one_hot(y, scores.shape[-1])
    else:
        return math.nan
    average = np.atleast_1d(target).mean(axis=0)
    chance = np.clip(average, 1e-12, 1 - 1e-12)
    if kind is losses.cross_entropy:
        average = np.log(chance)
    elif kind is losses.binary_cross_entropy_with_logits:
        average = np.log(chance / (1 - chance))
    try:  # a loss of the user's may read its input in another way, such as a logarithm
        with warnings.catch_warnings(action="ignore"):
            return judge.loss_of(np.broadcast_to(average, scores.shape), judge.data)
    except ArithmeticError, ValueError:
        return math.nan


def _says_one_class(judge: Judge, scores: Array) -> bool:
    kind, y = losses.built_in(judge.loss), judge.data.y
    if kind is losses.cross_entropy or scores.size != y.size:
        said = scores.argmax(axis=-1)
    elif kind in YES_OR_NO or np.isin(y, (-1, 0, 1)).all():
        said = scores > (threshold(judge.loss, y) or 0.0)
    else:
        return False
    return bool((said == said[0]).all() and (y != y[0]).any())
