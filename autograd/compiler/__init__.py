"""jit: run the same code natively. All that knows about tracing is in this package.

trace.py runs a function once while tape.py keeps the graph, backward pass included. simplify.py
tidies that graph, lower.py groups it into kernels on one flat buffer, and kernels.py writes their
code for LLVM. watch.py notices when a trace is out of date. There is no calculus here: the rules
made the graph. docs/jit.md has a map of the files.
"""

from collections.abc import Callable
from typing import Any

from .tape import TraceError, current, recall, require, store, traced_tables, uniform

__all__ = [
    "TraceError",
    "compiled_step",
    "current",
    "jit",
    "recall",
    "require",
    "store",
    "traced_tables",
    "uniform",
]


def jit(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function of numbers and arrays. It gives the eager result, or refuses.

    The function is traced once for each shape of its arguments, and again if something that it
    captured has changed. It needs the `jit` extra.

    >>> fast = jit(value_and_grad(lambda x: where(x > 0, x**2, -x)))
    >>> fast(3.0), fast(-1.0)
    ((9.0, 6.0), (1.0, -1.0))
    """
    from . import trace  # it needs the extra; a lazy import would add lines below that message

    return trace.jit(fn)


def compiled_step(
    describe: Callable[..., Any], eager: Callable[..., float], door: Callable[[Any], Any]
) -> Callable[..., float]:
    """A native `step(X, y)`. `describe(X, y)` gives (loss, new weights, gradients) as nodes.

    Any X that is not yet a plain array goes through `door` first.
    """
    from .step import CompiledStep

    return CompiledStep(describe, eager, door)
