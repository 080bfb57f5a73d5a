"""What the engine is doing just now, in this thread: recording, tracing, or keeping quiet."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Trace:
    """While a trace is on, every op is recorded, tracked or not, and no number may be read."""

    first_id: int = 0  # older nodes come from outside the traced function
    eager: bool = False  # run once, with the masked pass and its errors; not to be compiled
    # The nodes that eager code would hold as plain numbers, and whether those are booleans.
    plain: dict = field(default_factory=dict)
    finite: list = field(default_factory=list)  # nodes that must be finite on every run
    true: list = field(default_factory=list)  # nodes that must be non-zero on every run
    draws: list = field(default_factory=list)  # nodes of random numbers, in the order drawn


class TraceError(TypeError):
    """A function given to `jit` does something that a compiled program could not repeat.

    >>> issubclass(TraceError, TypeError)
    True
    """


RECORDING = ContextVar("recording", default=True)
TRACE: ContextVar[Trace | None] = ContextVar("trace", default=None)
IN_RULE = ContextVar("in_rule", default=False)  # rules are running on nodes: no warnings
REPLAY: ContextVar[list | None] = ContextVar("replay", default=None)  # a failed run's draws
recording, trace = RECORDING.get, TRACE.get


@contextmanager
def setting(mode: ContextVar, value: Any) -> Iterator[None]:
    token = mode.set(value)
    try:
        yield
    finally:
        mode.reset(token)


def no_grad() -> Any:
    """Compute without building a graph, in a `with` block or a decorated function.

    >>> with no_grad():
    ...     y = Value(3.0) * 2
    >>> y.requires_grad
    False
    """
    return setting(RECORDING, False)


# NumPy keeps its error settings in a context variable. Switching to a ready-made context costs a
# tenth of what `np.errstate` does, which matters when it happens for every op.
QUIET, STRICT = Context(), Context()
QUIET.run(np.seterr, all="ignore")
STRICT.run(np.seterr, all="raise", under="ignore")


def quietly(function: Callable, *args: Any) -> Any:
    """Call a function of plain numbers with NumPy's warnings off."""
    return QUIET.copy().run(function, *args)


def strictly(function: Callable, *args: Any) -> Any:
    """Call a function of arrays; raise FloatingPointError if it overflows or is undefined."""
    return STRICT.copy().run(function, *args)


def refuse_in_trace(what: str) -> None:
    if trace():
        raise TraceError(
            f"jit cannot compile {what} of a traced value: the program would keep the number from "
            "its first call for ever. Compute with the node itself (or its .detach()), write a "
            "branch as where(condition, a, b), maximum or minimum, pass changing numbers in as "
            "arguments, and return what you want to look at."
        )


def cannot_go_backward() -> Exception:
    if trace():
        return TraceError("jit cannot compile .backward(): write jit(value_and_grad(f)) instead.")
    return RuntimeError(
        "Nothing is tracked in this result, so there is no gradient to find. It was made under "
        "no_grad(), or only from detached, frozen or requires_grad=False inputs."
    )
