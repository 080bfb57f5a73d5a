"""What a layer needs at birth: checked sizes, an activation, and random weights that suit it."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, cast

import numpy as np

import autograd
from autograd.engine import Op

type Activation = str | Callable[[Any], Any] | None
type Seed = int | np.random.Generator | None


def unchanged(x: Any) -> Any:
    """The activation of a layer that has none."""
    return x


ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    name: getattr(autograd, name)
    for name in ("relu", "leaky_relu", "gelu", "softplus", "tanh", "sigmoid", "softmax")
}
RECTIFIERS = (autograd.relu, autograd.leaky_relu, autograd.gelu, autograd.softplus)
ELEMENTWISE = (*RECTIFIERS, autograd.tanh, autograd.sigmoid, unchanged)
ROW_BY_ROW = (*ELEMENTWISE, autograd.softmax, autograd.log_softmax, autograd.exp, autograd.sin)


def activation_of(activation: Activation) -> Callable[[Any], Any]:
    """The function behind a name, a function or None."""
    if isinstance(activation, str) and activation in ACTIVATIONS:
        return ACTIVATIONS[activation]
    if callable(activation):
        return activation
    if activation is None:
        return unchanged
    raise ValueError(
        f"Unknown activation {activation!r}. Use a function, None, or one of: "
        f"{', '.join(ACTIVATIONS)}."
    )


def activation_name(activation: Activation) -> str | None:
    return None if activation is None else function_name(activation_of(activation))


def function_name(function: Callable[..., Any]) -> str:
    """A name that is the same in every process."""
    if isinstance(function, partial):
        numbers = {k: v for k, v in function.keywords.items() if isinstance(v, (int, float))}
        options = ", ".join(f"{name}={number:g}" for name, number in sorted(numbers.items()))
        return f"{function_name(function.func)}({options})"
    if isinstance(function, Op):
        return function.name
    return getattr(function, "__name__", type(function).__name__)


def random_source(seed: Seed) -> np.random.Generator:
    """A generator for a seed. Without a seed, NumPy's global state, as in scikit-learn."""
    shared = cast("np.random.Generator", np.random)  # the module has the same functions
    return shared if seed is None or seed is shared else np.random.default_rng(seed)


def random_weights(shape: tuple[int, ...], activation: Activation, seed: Seed) -> np.ndarray:
    """Weights of shape (out, in, ...) that keep the signal about the same size in every layer.

    A rectifier silences half its inputs, so it needs variance 2 / fan_in (He et al., 2015).
    Anything else gets 2 / (fan_in + fan_out) (Glorot and Bengio, 2010).
    """
    fan_in, fan_out = math.prod(shape[1:]), shape[0] * math.prod(shape[2:])
    fan = fan_in if activation_of(activation) in RECTIFIERS else fan_in + fan_out
    bound = math.sqrt(6 / fan)
    return random_source(seed).uniform(-bound, bound, shape)


def count(name: str, n: object, least: int = 1) -> int:
    if not isinstance(n, Integral) or int(n) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {n!r}.")
    return int(n)
