"""What a layer needs at birth: checked sizes, an activation, and random weights that suit it."""

import math
from numbers import Integral
from typing import Any

import numpy as np

import autograd

ACTIVATIONS = {
    name: getattr(autograd, name)
    for name in ("relu", "leaky_relu", "gelu", "softplus", "tanh", "sigmoid", "softmax")
}
RECTIFIERS = (autograd.relu, autograd.leaky_relu, autograd.gelu, autograd.softplus)
ELEMENTWISE = (*RECTIFIERS, autograd.tanh, autograd.sigmoid)


def activation_of(activation: Any) -> Any:
    """The function behind a name, a function or None."""
    if type(activation) is str and activation in ACTIVATIONS:
        return ACTIVATIONS[activation]
    if activation is None or callable(activation):
        return activation
    raise ValueError(
        f"Unknown activation {activation!r}. Use a function, None, or one of: "
        f"{', '.join(ACTIVATIONS)}."
    )


def activation_name(activation: Any) -> str | None:
    function = activation_of(activation)
    return function and getattr(function, "__name__", type(function).__name__)


def random_source(seed: Any) -> Any:
    """A generator for a seed. Without a seed, NumPy's global state, as in scikit-learn."""
    return np.random if seed is None or seed is np.random else np.random.default_rng(seed)


def random_weights(shape: tuple, activation: Any, seed: Any) -> np.ndarray:
    """Weights of shape (out, in, ...) that keep the signal about the same size in every layer.

    A rectifier silences half its inputs, so it needs variance 2 / fan_in (He et al., 2015).
    Anything else gets 2 / (fan_in + fan_out) (Glorot and Bengio, 2010).
    """
    fan_in, fan_out = math.prod(shape[1:]), shape[0] * math.prod(shape[2:])
    fan = fan_in if activation_of(activation) in RECTIFIERS else fan_in + fan_out
    bound = math.sqrt(6 / fan)
    return random_source(seed).uniform(-bound, bound, shape)


def count(name: str, n: Any, least: int = 1) -> int:
    if not isinstance(n, Integral) or int(n) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {n!r}.")
    return int(n)
