"""define_op: add an op from outside."""

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ..arrays.apply import as_tensor, call
from ..arrays.convert import Array, Data, as_array
from ..arrays.functions import untracked
from ..arrays.ieee import quiet
from ..arrays.ops import OpaqueOp
from ..engine import Node, Op

Function: TypeAlias = Callable[..., Any]


def define_op(
    name: str, forward: Function, *derivatives: Function | None, backward: Function | None = None
) -> Function:
    """Make a new op. `forward` sees plain numbers and may do anything.

    For an elementwise op, give one local derivative per input. A derivative takes the inputs and,
    if it wants it, the output last. Give None for an input that gets no gradient.

    >>> cube = define_op("cube", lambda x: x**3, lambda x: 3 * x**2)
    >>> cube(Tensor([1, 2])), grad(grad(cube))(2.0)
    (Tensor([1., 8.]), 12.0)

    For an op on whole arrays, give `backward(upstream, *inputs)`, with one gradient per input.

    >>> flip = define_op("flip", lambda a: a[::-1], backward=lambda upstream, a: upstream[::-1])
    >>> grad(lambda t: flip(t) @ [1, 10])(np.zeros(2))
    array([10.,  1.])

    Write either with arithmetic and autograd's ops, and it will also serve second derivatives,
    walkthroughs and `jit`.
    """
    n = len(derivatives)
    elementwise = n > 0 and backward is None and _accepts(forward, n)
    if not isinstance(name, str) or not (elementwise or (n == 0 and callable(backward))):
        raise TypeError(
            "define_op takes a name, the function, and one derivative for each of its inputs, as "
            "in define_op('cube', lambda x: x**3, lambda x: 3 * x**2); or, for an op on whole "
            "arrays, backward= in place of the derivatives."
        )
    if backward is None:
        function = _elementwise(name, forward, derivatives)
    else:
        function = _on_whole_arrays(name, forward, backward)
    function.__name__ = function.__qualname__ = name
    return function


def _accepts(function: Function, n: int) -> bool:
    try:
        inspect.signature(function).bind(*range(n))
    except TypeError:
        return False
    except ValueError:  # a built-in without a signature
        pass
    return True


def _read_only(array: Array) -> Array:
    return np.broadcast_to(array, np.shape(array))


def _flagged(out: Array) -> Array:
    """Raise for inf or nan when NumPy would, so that the user is warned."""
    if np.geterr()["invalid"] == "raise" and not np.isfinite(out).all():
        raise FloatingPointError
    return out


def _on_whole_arrays(name: str, forward: Function, backward: Function) -> Function:
    def checked_forward(*inputs: Array) -> Array:
        return _flagged(as_array(quiet(forward)(*map(_read_only, inputs)), f"the result of {name}"))

    def checked_backward(upstream: Any, *inputs: Any) -> list[Any]:
        found = backward(
            *[x if isinstance(x, Node) else _read_only(x) for x in (upstream, *inputs)]
        )
        if not isinstance(found, (tuple, list)):
            found = [found]
        grads = [_own_gradient(g, x.shape) for g, x in zip(found, inputs, strict=False)]
        shapes = [g.shape for g in grads]
        if len(found) != len(inputs) or shapes != [x.shape for x in inputs]:
            raise TypeError(
                f"The backward of {name} must give one gradient in the shape of each input, "
                f"{[x.shape for x in inputs]}, but it gave {[np.shape(g) for g in found]}."
            )
        return grads

    prints = name.replace("{", "{{").replace("}", "}}") + "({})"
    op = OpaqueOp(name, prints, checked_forward, checked_backward)
    return lambda *inputs: call(op, *inputs)


def _own_gradient(given: Data | None, shape: tuple[int, ...]) -> Any:
    """A user's gradient as a Tensor, or as an array that they cannot change later."""
    grad = as_tensor(np.zeros(shape) if given is None else given)
    return grad if isinstance(grad, Node) else grad.copy()


def _elementwise(
    name: str, forward: Function, derivatives: tuple[Function | None, ...]
) -> Function:
    n = len(derivatives)
    tried: set[tuple[object, ...]] = set()  # the shapes on which it has proved to be elementwise

    def on_arrays(*inputs: Array) -> Array:
        out = forward(*map(_read_only, inputs))
        shapes = tuple(map(np.shape, inputs))
        if shapes not in tried:
            _refuse_unless_elementwise(name, forward, inputs, derivatives)
            tried.add(shapes)
        return out

    def checked_forward(*inputs: Any) -> Array:
        shape = np.broadcast_shapes(*map(np.shape, inputs))
        out = _cell_by_cell(forward, inputs, on_arrays)
        return _flagged(np.array(np.broadcast_to(out, shape), float))[()]

    op = Op(name, checked_forward, *[_rule(name, derivative, n) for derivative in derivatives])

    def function(*inputs: Data) -> Any:
        if len(inputs) != n:
            raise TypeError(f"{name} takes {n} input(s), not {len(inputs)}.")
        return call(
            op, *[x if d else untracked(x) for x, d in zip(inputs, derivatives, strict=True)]
        )

    return function


def _rule(name: str, derivative: Function | None, n: int) -> Function:
    if derivative is None:
        return lambda *saved: 0.0
    if not _accepts(derivative, n) and not _accepts(derivative, n + 1):
        raise TypeError(f"Each derivative of {name} must take its {n} input(s), and may take out.")
    count = n if _accepts(derivative, n) else n + 1

    def rule(*saved: Any) -> Any:
        if any(isinstance(x, Node) for x in saved):
            return derivative(*saved[:count])
        local = _cell_by_cell(derivative, saved[:count], derivative)
        return np.array(local, float) if np.ndim(local) else float(local)

    return rule


@quiet
def _cell_by_cell(function: Function, inputs: tuple[Any, ...], on_arrays: Function) -> Any:
    """Let a function written for floats, with `if` or `math`, take arrays and follow IEEE.

    Nothing but trying tells whether a user's function takes arrays.
    """

    def one(*cells: float) -> float:
        try:
            return function(*map(np.float64, cells))
        except (OverflowError, ValueError):  # math's way to say inf or nan
            return np.nan

    if not any(map(np.ndim, inputs)):
        return one(*inputs)
    try:
        return on_arrays(*map(_read_only, inputs))
    except NotElementwise:
        raise
    except (TypeError, ValueError):
        return np.vectorize(one, otypes=[float])(*inputs)


class NotElementwise(TypeError):
    """An op with a local derivative for each cell, whose cells turn out to affect one another."""


def _refuse_unless_elementwise(
    name: str, forward: Function, inputs: tuple[Array, ...], derivatives: tuple[object, ...]
) -> None:
    """Change half of the cells at a time, and see that the other half of the output stays put."""
    shape = np.broadcast_shapes(*map(np.shape, inputs))
    numbered = np.arange(np.prod(shape)).reshape(shape)
    # Any two cells differ in some bit of their numbers, so one of these halves parts them.
    halves = (numbered >> bit & 1 == k for bit in range(numbered.size.bit_length()) for k in (0, 1))

    def run(changed: Array | bool) -> Array:
        moved = [
            np.where(changed, 0.999 * np.flip(x) + 0.0005, x) if d and x.shape == shape else x
            for x, d in zip(inputs, derivatives, strict=True)
        ]
        return np.array(forward(*moved), float)

    before = run(False)
    if not np.array_equal(before, run(False), equal_nan=True):
        return  # it draws random numbers, so there is no telling
    if before.shape != shape and before.ndim:
        problem = f"it turns shape {shape} into {before.shape}"
    elif any(
        not np.array_equal(np.where(half, 0, run(half)), np.where(half, 0, before), equal_nan=True)
        for half in halves
    ):
        problem = "one cell of its input changes other cells of its output"
    else:
        return
    raise NotElementwise(
        f"{name} is not elementwise: {problem}. In place of its derivatives, give "
        "backward=lambda upstream, x: ..., which returns the gradient of each input."
    )
