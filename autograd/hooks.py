"""The few places where the rest of chalkgrad plugs into the engine.

`autograd/__init__.py` does the plugging in. Left as they are here, the hooks give an engine for
finite numbers that needs only the standard library.
"""

import math
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

NOTHING_TRACKED = (
    "Nothing is tracked in this result, so there is no gradient to find. It was made under "
    "no_grad(), or only from detached, frozen or requires_grad=False inputs."
)

recording = ContextVar("recording", default=True)
"""False inside `no_grad`. A context variable, so that each thread has its own."""

observer: ContextVar[Any] = ContextVar("observer", default=None)
"""Whoever is to be told of each op and each read, such as jit's tape: a `scalar.modes.Observer`."""

group: ContextVar[Any] = ContextVar("group", default=None)
"""The Module call, loss or `with group(...)` that is running: a `show.groups.Group`."""

functions: dict[str, Callable[..., Any]] = {}
"""The functions behind the methods that nodes inherit, by name."""


def on_access(what: str) -> None:
    """A node's numbers are about to be read or set. An observer may object."""
    if watching := observer.get():
        watching.read(what)


def as_float(data: Any) -> float:
    """Any real number as a float, or an error that says what to use."""
    return float(data)


def apply_to_others(op: Any, operands: tuple[Any, ...], settings: tuple[Any, ...] = ()) -> Any:
    """Apply an op to operands that are not all Values and Python numbers."""
    return NotImplemented


def inf_or_nan(op: Any, numbers: list[float]) -> float:
    """What IEEE arithmetic gives where an op failed or overflowed, with a warning."""
    return math.nan


def keep_finite(
    grads: dict[Any, Any], nodes: list[Any], upstream: Any, ends: list[Any]
) -> dict[Any, Any]:
    """`grads` as they are, unless the pass failed or met inf or nan: then look closer, or raise."""
    if not grads:
        raise FloatingPointError("A slope is not finite.")
    return grads


def accumulate(leaf: Any, grad: Any) -> Any:
    """What a leaf's gradient becomes when a pass adds to it, or an error if that overflows."""
    return leaf.grad + grad
