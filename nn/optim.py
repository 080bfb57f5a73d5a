"""Optimisers: turn gradients into a step downhill.

Each is one `update` function written in plain arithmetic. It runs on arrays here, and on nodes
when `jit` compiles it.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd import Node, Tensor, Value, maximum
from autograd.toolkit import assign, home, mark, peek, peek_grad, quietly, trainable

from .module import Module, stored


class Optimizer:
    """The bookkeeping that optimisers share. Subclass it, and write `update`.

    `params` is a model, or a list of its Values and Tensors. Only those are changed.

    >>> class Halve(Optimizer):
    ...     def update(self, w, g, lr):
    ...         return (w - lr * g / 2,)
    >>> w = Value(1.0)
    >>> (4 * w).backward()
    >>> Halve([w], lr=0.25).step()
    >>> w.data
    0.5
    """

    def __init__(self, params: Any, lr: float, *, weight_decay: float = 0) -> None:
        self._given = _by_owner(params)  # each leaf, with a mask if only some cells were given
        self._state = {leaf: self._new_state(leaf) for leaf in self._given}
        self._lr = Value(0.0, requires_grad=False)  # a node, so that jit sees it change
        self.lr = lr
        self.weight_decay = _checked("weight_decay", weight_decay)

    @property
    def lr(self) -> float:
        """The learning rate. It can be changed between steps.

        >>> Adam([Value(1.0)]).lr
        0.001
        """
        return self._lr.data

    @lr.setter
    def lr(self, lr: float) -> None:
        self._lr.data = _checked("lr", lr)

    def update(self, w: Any, g: Any, lr: Any, *state: Any) -> tuple:
        """The new weights and then the new state, from the weights and their gradient.

        >>> SGD([Value(0.0)], lr=0.5).update(10.0, 4.0, 0.5, 0.0)
        (8.0,)
        """
        raise NotImplementedError

    def _new_state(self, leaf: Any) -> tuple:
        return ()

    def zero_grad(self) -> None:
        """Reset the gradients, since `backward()` adds to what is there.

        >>> w = Value(1.0)
        >>> w.backward()
        >>> SGD([w], lr=0.1).zero_grad()
        >>> w.grad
        0.0
        """
        for leaf, given in self._given.items():
            leaf.grad = None if given is None else np.where(given, 0.0, leaf.grad)

    def step(self, *, clip: float | None = None) -> None:
        """Update every unfrozen parameter, or none if a result would not be finite.

        `clip` shortens the whole gradient to that length, if it is longer.

        >>> w = Value(10.0)
        >>> (4 * w).backward()
        >>> SGD([w], lr=0.5).step()
        >>> w.data
        8.0
        """
        assign(quietly(self._plan, {leaf: peek_grad(leaf) for leaf in self._given}, peek, clip))

    def _plan(self, grads: dict, read: Callable, clip: float | None) -> dict:
        """The new numbers for each weight and piece of state. Nothing is changed yet."""
        grads = {leaf: g for leaf, g in grads.items() if g is not None and leaf.requires_grad}
        lr, changes = read(self._lr), {}
        if clip is not None and grads:
            kept = [_only(self._mask(leaf), g, 0.0) for leaf, g in grads.items()]
            length = sum(np.sum(g * g) for g in kept) ** 0.5
            scale = clip / maximum(length + 1e-6, clip) + 0 * length  # nan if it overflowed
            grads = {leaf: g * scale for leaf, g in grads.items()}
        for leaf, g in grads.items():
            w, mask, state = read(leaf), self._mask(leaf), self._state[leaf]
            if self.weight_decay:
                g = g + self.weight_decay * w
            new, *new_state = self.update(w, _only(mask, g, 0.0), lr, *map(read, state))
            changes[leaf] = _only(mask, new, w)
            if new_state:
                changes.update(zip(state, new_state, strict=True))
        return changes

    def _mask(self, leaf: Any) -> Any:
        given, unfrozen = self._given[leaf], trainable(leaf)
        return given if unfrozen is None else unfrozen if given is None else given & unfrozen

    def __repr__(self) -> str:
        options = [f"{k}={v!r}" for k, v in vars(self).items() if not k.startswith("_")]
        return f"{type(self).__name__}({', '.join([f'lr={self.lr!r}', *options])})"


class SGD(Optimizer):
    """Gradient descent: w - lr * grad. With `momentum`, earlier gradients fade out slowly.

    >>> SGD(MLP(2, [4, 1]), lr=0.1, momentum=0.9)
    SGD(lr=0.1, weight_decay=0.0, momentum=0.9)
    """

    def __init__(
        self, params: Any, lr: float, *, momentum: float = 0, weight_decay: float = 0
    ) -> None:
        super().__init__(params, lr, weight_decay=weight_decay)
        self.momentum = _checked("momentum", momentum, below=1)

    def _new_state(self, leaf: Any) -> tuple:
        return (_zeros_like(leaf),)

    def update(self, w: Any, g: Any, lr: Any, *state: Any) -> tuple:
        if not self.momentum:
            return (g * -lr + w,)  # in this order NumPy reuses the temporary array
        velocity = self.momentum * state[0] + g
        return velocity * -lr + w, velocity


class Adam(Optimizer):
    """Give each weight its own step size, from running averages of its gradient and its square.

    >>> w = Value(1.0)
    >>> (1000 * w).backward()
    >>> Adam([w], lr=0.1).step()
    >>> round(w, 6)
    0.9
    """

    def __init__(
        self,
        params: Any,
        lr: float = 1e-3,
        *,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, lr, weight_decay=weight_decay)
        self.betas = tuple(_checked("betas", beta, below=1) for beta in betas)
        self.eps = _checked("eps", eps)

    def _new_state(self, leaf: Any) -> tuple:
        return _zeros_like(leaf), _zeros_like(leaf), Value(0, requires_grad=False)

    def update(self, w: Any, g: Any, lr: Any, *state: Any) -> tuple:
        (mean, square, t), (b1, b2) = state, self.betas
        mean = b1 * mean + (1 - b1) * g
        square = b2 * square + (1 - b2) * g * g
        t = t + 1
        # Both averages start at 0, so they run low at first. Dividing by 1 - b**t corrects that.
        size = np.sqrt(square * (1 / (1 - b2**t))) + self.eps
        return mean * (-lr / (1 - b1**t)) / size + w, mean, square, t


def _only(mask: Any, x: Any, otherwise: Any) -> Any:
    return x if mask is None else np.where(mask, x, otherwise)


def _zeros_like(leaf: Any) -> Node:
    return type(leaf)(np.zeros(leaf.shape), requires_grad=False)


def _checked(name: str, x: float, below: float = math.inf) -> float:
    if not isinstance(x, (int, float, np.number)) or not 0 <= x < below:
        limit = "" if below == math.inf else f" and below {below}"
        raise ValueError(f"{name} must be a number of at least 0{limit}, not {x!r}.")
    return float(x)


def _by_owner(params: Any) -> dict[Any, Any]:
    """The leaves that hold the given parameters, so that arrays can be updated whole."""
    if callable(params) and not isinstance(params, Module):
        raise TypeError("Give the optimiser model.parameters(), with its brackets, or the model.")
    given: dict[Any, Any] = {}
    for item in [params] if isinstance(params, (Module, Node)) else params:
        for param in stored(item) if isinstance(item, Module) else [item]:
            leaf, at = home(param)
            if not isinstance(leaf, (Value, Tensor)) or leaf.op is not None:
                raise TypeError(
                    f"An optimiser changes leaves, and {param!r} is not one. Give it the Values "
                    "or Tensors that you made yourself, or model.parameters()."
                )
            if mark(leaf, "parameter") not in given:
                given[leaf] = np.zeros(leaf.shape, bool)
            given[leaf][at or ()] = True
    if not given:
        raise ValueError(
            "The optimiser was given no parameters. Keep the model's layers, Values and Tensors "
            "in its fields (self.layer = ...), and pass model.parameters()."
        )
    return {leaf: None if mask.all() else mask for leaf, mask in given.items()}
