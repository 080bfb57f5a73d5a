"""One training step: forward, loss, backward, update."""

import math
from collections.abc import Callable
from typing import Any

from autograd import Tensor, TraceError, Value, no_grad
from autograd.arrays import Data, home
from autograd.calculus import gradients
from autograd.compiler import compiled_step

from .checks.first_look import look_at_next_call
from .inputs import remember_columns
from .losses import Loss
from .measures import prediction_first
from .module import Module, first_looks, stored
from .optim import Optimizer, check_clip


def train_step(
    model: Callable[[Any], Any],
    loss: Loss,
    optimizer: Optimizer,
    *,
    jit: bool = False,
    clip: float | None = None,
) -> Callable[[Data, Data], float]:
    """A function `step(X, y)` that trains on one batch, and returns the loss before the update.

    With `jit=True` the whole step is compiled. `clip` limits the length of the gradient.

    >>> model = Linear(1, 1, seed=0)
    >>> step = train_step(model, mse, SGD(model, lr=0.1))
    >>> step([[1], [2]], [2, 4]) > step([[1], [2]], [2, 4])
    True
    """
    if not callable(loss):
        raise TypeError(
            f"The loss is a function, such as nn.mse or nn.cross_entropy, not {loss!r}."
        )
    if not hasattr(optimizer, "zero_grad"):
        raise TypeError(f"The optimiser is one such as nn.SGD(model, lr=0.1), not {optimizer!r}.")
    if isinstance(model, Module) and isinstance(optimizer, Optimizer):
        own = {home(leaf)[0] for leaf in stored(model)}
        if own and own.isdisjoint(optimizer._held.leaves()):
            raise ValueError(
                "This optimiser holds none of this model's parameters, so the model would not "
                "learn. If you built the model again, build the optimiser again too."
            )
        look_at_next_call(model, optimizer._held, is_own_loop=False)
    check_clip(clip)
    loss = prediction_first(loss)
    options = {} if clip is None else {"clip": clip}

    def forward(X: Data, y: Data) -> Value | Tensor:
        look = first_looks.get(id(model))  # here too, since a subclass may have its own __call__
        return _tracked(loss(look(model, model, (X,), {}) if look else model(X), y))

    def step(X: Data, y: Data) -> float:
        value = forward(X, y)
        optimizer.zero_grad()
        value.backward()
        optimizer.step(**options)
        return value.item()

    if not jit:
        return step
    kind = type(optimizer)
    if kind.step is not Optimizer.step or kind.zero_grad is not Optimizer.zero_grad:
        raise TraceError(
            "jit compiles an nn.Optimizer's update(), not its own step() or zero_grad()."
        )

    def plan(X: Data, y: Data) -> tuple[Any, ...]:
        """The same step, described and not done: the loss, the new weights, and the gradients."""
        value = forward(X, y)
        masks = optimizer._held.leaves()
        found = gradients(value, [leaf for leaf in masks if leaf.requires_grad], as_nodes=True)
        with no_grad():
            shown = dict.fromkeys(masks)  # what each .grad is to be afterwards
            for leaf, grad in found.items():
                shown[leaf] = grad if masks[leaf] is None else grad * masks[leaf]
            return value, optimizer._plan(found, lambda node: node, clip), shown

    def door(X: Data) -> Data:
        return remember_columns(model, X) if isinstance(model, Module) else X

    return compiled_step(plan, step, door)


def _tracked(value: object) -> Value | Tensor:
    if not isinstance(value, (Value, Tensor)):
        raise TypeError(
            f"The loss is a plain {type(value).__name__}, which has no gradient. Use a loss such "
            "as nn.mse or nn.cross_entropy; a metric such as accuracy belongs in metrics=[...]."
        )
    if not value.requires_grad:
        raise RuntimeError("Nothing is tracked in the loss: unfreeze a weight, or leave no_grad().")
    if value.shape and math.prod(value.shape) != 1:
        raise ValueError(f"The loss has shape {value.shape}, not one number: take its .mean().")
    return value
