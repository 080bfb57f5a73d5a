"""One training step: forward, loss, backward, update."""

from collections.abc import Callable
from typing import Any

from autograd import Node, TraceError, no_grad
from autograd.toolkit import compiled_step, gradients, home, learning

from .module import Module, stored
from .optim import Optimizer


def train_step(
    model: Callable, loss: Callable, optimizer: Any, *, jit: bool = False, clip: float | None = None
) -> Callable:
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
        if own and own.isdisjoint(optimizer._given):
            raise ValueError(
                "This optimiser holds none of this model's parameters, so the model would not "
                "learn. If you built the model again, build the optimiser again too."
            )
    if clip is not None and not clip > 0:
        raise ValueError(f"clip is the longest gradient to allow, so above 0, not {clip}.")
    options = {} if clip is None else {"clip": clip}

    def step(X: Any, y: Any) -> float:
        value = loss(model(X), y)
        if not isinstance(value, Node) or not value.requires_grad:
            raise _no_gradient(value)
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

    def plan(X: Any, y: Any) -> tuple:
        """The same step, described and not done: the loss, the new weights, and the gradients."""
        value = loss(model(X), y)
        if not isinstance(value, Node) or not value.requires_grad:
            raise _no_gradient(value)
        leaves = [leaf for leaf in optimizer._given if leaf.requires_grad]
        grads = dict(zip(leaves, gradients(value, leaves, True, unused=False), strict=True))
        with no_grad():
            learners = learning(optimizer._given, grads)
            grads |= {leaf: g * mask for leaf, _, g, mask in learners if mask is not None}
            return value, optimizer._plan(learners, lambda node: node, clip), grads

    return compiled_step(plan, step)


def _no_gradient(value: Any) -> Exception:
    if isinstance(value, Node):
        return RuntimeError(
            "Nothing is tracked in the loss: unfreeze a weight, or leave no_grad()."
        )
    return TypeError(
        f"The loss is a plain {type(value).__name__}, which has no gradient. Use a loss such as "
        "nn.mse or nn.cross_entropy; a metric such as accuracy belongs in metrics=[...]."
    )
