"""Optimisers: turn gradients into a step downhill.

Each is one `update` function written in plain arithmetic. It runs on arrays here, and on nodes
when `jit` compiles it.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd import Node, Tensor, maximum
from autograd.arrays import Array, numbers
from autograd.spellings import add_hints

from .checks import early_steps
from .checks.first_look import look_at_next_call
from .holdings import Holdings, Params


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

    def __init__(self, params: Params, lr: float, *, weight_decay: float = 0) -> None:
        self._held = Holdings(params)
        self._state: dict[Node, tuple[Tensor, ...]] = {}
        self._kept = (0, 0)
        self._lr = Tensor(0.0, requires_grad=False)  # a node, so that jit sees it change
        self.lr = lr
        self.weight_decay = _checked("weight_decay", weight_decay)
        for model in self._held.models:
            look_at_next_call(model, self._held, is_own_loop=True)

    @property
    def lr(self) -> float:
        """The learning rate. It can be changed between steps."""
        return self._lr.item()

    @lr.setter
    def lr(self, lr: float) -> None:
        self._lr.data = _checked("lr", lr)

    def update(self, w: Array, g: Array, lr: float, *state: Array) -> tuple[Array, ...]:
        """The new weights and then the new state, from the weights and their gradient."""
        raise NotImplementedError

    def keep(self, arrays: int, counters: int = 0) -> None:
        """Give each parameter some state for `update`: arrays in its shape, then single numbers.

        All start at 0. State that is already there is kept.
        """
        self._kept = (arrays, counters)

    def zero_grad(self) -> None:
        """Reset the gradients, since `backward()` adds to what is there."""
        for leaf, mask in self._held.leaves().items():
            grad = None
            if mask is not None and leaf.peek_grad() is not None:
                others = np.where(mask, 0.0, leaf.peek_grad())  # the cells that were not given
                grad = others if others.any() else None
            leaf.assign_grad(grad)

    def step(self, *, clip: float | None = None) -> None:
        """Update each unfrozen parameter that has a gradient; or none, if a result is not finite.

        `clip` shortens the whole gradient to that length, if it is longer.

        >>> w = Value(10.0)
        >>> (4 * w).backward()
        >>> SGD([w], lr=0.5).step()
        >>> w.data
        8.0
        """
        check_clip(clip)
        read = numbers if type(self) in (SGD, Adam) else _copy  # another update may work in place
        grads = {leaf: leaf.peek_grad() for leaf in self._held.leaves()}
        if len(self._state) > len(grads):  # some weights have been replaced
            self._state = {leaf: state for leaf, state in self._state.items() if leaf in grads}
        try:
            changes = self._plan(grads, read, clip)
        except FloatingPointError as error:
            raise FloatingPointError(
                f"No weight was changed, because the update is not finite ({error}). "
                "Lower the learning rate."
            ) from None
        if self._held.steps < early_steps.STEPS:
            early_steps.check(self._held, has_moved=bool(changes))
        for leaf, new in changes.items():
            leaf.assign(new if read is numbers else _copy(new))

    @np.errstate(all="raise", under="ignore")
    def _plan(
        self, grads: dict[Node, Any], read: Callable[[Any], Any], clip: float | None
    ) -> dict[Node, Array]:
        """The new numbers for each weight and piece of state. Nothing is changed yet."""
        learners = []
        for leaf, grad in grads.items():
            if grad is not None and leaf.requires_grad:
                mask = self._held.moving_cells(leaf)
                g = read(grad) if mask is None else np.where(mask, grad, 0.0)
                learners.append((leaf, g, mask))
        scale = None if clip is None else _shortening([g for _, g, _ in learners], clip)
        lr, changes = read(self._lr), {}
        for leaf, g, mask in learners:
            w, state = read(leaf), self._state_of(leaf)
            if scale is not None:
                g = g * scale
            if self.weight_decay:
                g = g + self.weight_decay * (w if mask is None else w * mask)
            results = self.update(w, g, lr, *map(read, state))
            changes[leaf] = results[0] if mask is None else np.where(mask, results[0], read(leaf))
            if state or len(results) > 1:
                changes.update(zip(state, results[1:], strict=True))
        return changes

    def _state_of(self, leaf: Node) -> tuple[Tensor, ...]:
        arrays, counters = self._kept
        if arrays + counters and leaf not in self._state:
            shapes = [leaf.shape] * arrays + [()] * counters
            self._state[leaf] = tuple(Tensor(np.zeros(s), requires_grad=False) for s in shapes)
        return self._state.get(leaf, ())

    def __repr__(self) -> str:
        options = [f"{k}={v!r}" for k, v in vars(self).items() if not k.startswith("_")]
        return f"{type(self).__name__}({', '.join([f'lr={self.lr!r}', *options])})"


class SGD(Optimizer):
    """Gradient descent: w - lr * grad. With `momentum`, earlier gradients fade out slowly.

    >>> SGD(MLP(2, [4, 1]), lr=0.1, momentum=0.9)
    SGD(lr=0.1, weight_decay=0.0, momentum=0.9)
    """

    momentum: float

    def __init__(
        self, params: Params, lr: float, *, momentum: float = 0, weight_decay: float = 0
    ) -> None:
        super().__init__(params, lr, weight_decay=weight_decay)
        self.momentum = momentum

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "momentum" and (value := _checked(name, value, below=1)):
            self.keep(arrays=1)  # the velocity
        super().__setattr__(name, value)

    def update(self, w: Array, g: Array, lr: float, *state: Array) -> tuple[Array, ...]:
        if not state:
            return (w - lr * g,)
        velocity = self.momentum * state[0] + g
        return w - lr * velocity, velocity


class Adam(Optimizer):
    """Give each weight its own step size, from running averages of its gradient and its square.

    This is Algorithm 1 of Kingma and Ba (2015).

    >>> w = Value(1.0)
    >>> (1000 * w).backward()
    >>> Adam([w], lr=0.1).step()
    >>> round(w, 6)
    0.9
    """

    def __init__(
        self,
        params: Params,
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

    def update(self, w: Array, g: Array, lr: float, *state: Array) -> tuple[Array, ...]:
        m, v, t = state
        beta1, beta2 = self.betas
        t = t + 1
        m = beta1 * m + (1 - beta1) * g  # a running average of the gradient
        v = beta2 * v + (1 - beta2) * g**2  # and of its square
        m_hat = m / (1 - beta1**t)  # both began at 0, which makes them too small at first
        v_hat = v / (1 - beta2**t)
        w = w - lr * m_hat / (np.sqrt(v_hat) + self.eps)
        return w, m, v, t


add_hints(SGD, "optimizer", can_be_set=False)
add_hints(Adam, "optimizer", can_be_set=False)


def check_clip(clip: float | None) -> None:
    if clip is not None and not clip > 0:
        raise ValueError(f"clip is the longest gradient to allow, so above 0, not {clip}.")


def _shortening(grads: list[Array], clip: float) -> float:
    """The factor that brings the whole gradient down to a length of `clip`."""
    length = np.sqrt(sum(np.sum(np.square(g)) for g in grads))
    nan_if_overflowed = 0 * length  # or a compiled step would take clip / inf for a factor of 0
    return clip / maximum(length + 1e-6, clip) + nan_if_overflowed


def _copy(data: object) -> Array:
    return np.array(numbers(data), float)


def _checked(name: str, x: float, below: float = math.inf) -> float:
    if not isinstance(x, (int, float, np.number)) or not 0 <= x < below:
        limit = "" if below == math.inf else f" and below {below}"
        raise ValueError(f"{name} must be a number of at least 0{limit}, not {x!r}.")
    return float(x)
