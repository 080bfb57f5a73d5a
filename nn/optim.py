"""Optimisers: turn gradients into a step downhill.

Each is one `update` function written in plain arithmetic. It runs on arrays here, and on nodes
when `jit` compiles it.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd import Node, Tensor, Value, maximum
from autograd.toolkit import assign, home, learning, mark, peek, strictly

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
        self._state: dict[Any, tuple] = {}
        self._lr = Tensor(0.0, requires_grad=False)  # a node, so that jit sees it change
        self.lr = lr
        self.weight_decay = _checked("weight_decay", weight_decay)

    @property
    def lr(self) -> float:
        """The learning rate. It can be changed between steps.

        >>> Adam([Value(1.0)]).lr
        0.001
        """
        return self._lr.item()

    @lr.setter
    def lr(self, lr: float) -> None:
        self._lr.data = _checked("lr", lr)

    def update(self, w: Any, g: Any, lr: Any, *state: Any) -> tuple:
        """The new weights and then the new state, from the weights and their gradient.

        >>> SGD([Value(0.0)], lr=0.5).update(10.0, 4.0, 0.5)
        (8.0,)
        """
        raise NotImplementedError

    def keep(self, arrays: int, counters: int = 0) -> None:
        """Give each parameter some state for `update`: arrays in its shape, then single numbers.

        All start at 0. State that is already there is kept.

        >>> Optimizer([Tensor([1, 2])], lr=0.1).keep(arrays=1)
        """
        for leaf in self._given:
            shapes = [leaf.shape] * arrays + [()] * counters
            zeros = (Tensor(np.zeros(shape), requires_grad=False) for shape in shapes)
            self._state.setdefault(leaf, tuple(zeros))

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
        learners, read = learning(self._given), peek
        if type(self).update.__module__ != __name__:  # somebody else's update may work in place
            learners = [(leaf, np.array(w), np.array(g), mask) for leaf, w, g, mask in learners]
            read = _copy_of
        try:
            changes = strictly(self._plan, learners, read, clip)
        except FloatingPointError as error:
            raise FloatingPointError(
                f"No weight was changed, because the update is not finite ({error}). "
                "Lower the learning rate."
            ) from None
        assign(changes)

    def _plan(self, learners: list, read: Callable, clip: float | None) -> dict:
        """The new numbers for each weight and piece of state. Nothing is changed yet.

        A learner is a leaf, its numbers, its gradient, and a mask if only some cells may move.
        """
        lr = read(self._lr)
        changes: dict = {}
        scale = None if clip is None else _shortening(learners, clip)
        for leaf, w, g, mask in learners:
            if scale is not None:
                g = g * scale
            if self.weight_decay:
                g = g + self.weight_decay * w
            if mask is not None:
                g = np.where(mask, g, 0.0)
            if state := self._state.get(leaf):
                new, *rest = self.update(w, g, lr, *map(read, state))
                changes.update(zip(state, rest, strict=True))
            else:
                (new,) = self.update(w, g, lr)
            changes[leaf] = new if mask is None else np.where(mask, new, w)
        return changes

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
        self.momentum = momentum

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "momentum" and (value := _checked(name, value, below=1)):
            self.keep(arrays=1)  # the velocity
        super().__setattr__(name, value)

    def update(self, w: Any, g: Any, lr: Any, *state: Any) -> tuple:
        if not state:
            return (w - lr * g,)
        velocity = self.momentum * state[0] + g
        return w - lr * velocity, velocity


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
        self.keep(arrays=2, counters=1)

    def update(self, w: Any, g: Any, lr: Any, *state: Any) -> tuple:
        (total, squares, t), (b1, b2) = state, self.betas
        total, squares = b1 * total, b2 * squares  # sums in which the older steps fade
        total += g
        squares += g * g
        t = t + 1
        # Dividing each sum by the sum of its fading weights, 1 + b + b**2 + ..., gives an average.
        # The step is lr * average / (sqrt(average square) + eps), with the scalars gathered.
        n1, root_n2 = (1 - b1**t) / (1 - b1), ((1 - b2**t) / (1 - b2)) ** 0.5
        size = np.sqrt(squares)
        size += self.eps * root_n2
        step = total / size
        step *= root_n2 / -n1 * lr
        step += w
        return step, total, squares, t


def _shortening(learners: list, clip: float) -> Any:
    """The factor that brings the whole gradient down to a length of `clip`."""
    grads = [g if mask is None else g * mask for _, _, g, mask in learners]
    length = np.sqrt(sum(np.sum(np.square(g)) for g in grads))
    return clip / maximum(length + 1e-6, clip) + 0 * length  # an overflow must not pass for 0


def _copy_of(node: Any) -> np.ndarray:
    return np.array(peek(node))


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
