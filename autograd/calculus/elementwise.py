"""Make an op of a user's elementwise function, which may be written for floats or for arrays."""

import inspect
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from ..arrays.apply import call
from ..arrays.convert import Array, Data, Function
from ..arrays.functions import untracked
from ..arrays.ieee import flagged, quiet
from ..engine import Node, Op


def accepts(function: Function, n: int) -> bool:
    try:
        inspect.signature(function).bind(*range(n))
    except TypeError:
        return False
    except ValueError:  # a built-in without a signature
        pass
    return True


def read_only(array: Array) -> Array:
    return np.broadcast_to(array, np.shape(array))


def elementwise_op(
    name: str, forward: Function, derivatives: tuple[Function | None, ...]
) -> Function:
    n = len(derivatives)
    tried: set[tuple[object, ...]] = set()  # the shapes on which it has proved to be elementwise

    def on_arrays(*inputs: Array) -> Array:
        out = forward(*inputs)
        shapes = tuple(map(np.shape, inputs))
        if shapes not in tried:
            reshaped = np.ndim(out) > 0 and np.shape(out) != np.broadcast_shapes(*shapes)
            if reshaped or _mixes_cells(forward, inputs, derivatives):
                raise NotElementwise(
                    f"{name} is not elementwise: a cell of its output depends on more than the "
                    "same cell of its input. In place of its derivatives, give "
                    "backward=lambda upstream, x: ..., which returns the gradient of each input."
                )
            tried.add(shapes)
        return out

    def checked_forward(*inputs: Any) -> Array:
        shape = np.broadcast_shapes(*map(np.shape, inputs))
        out = _cell_by_cell(forward, inputs, on_arrays)
        return flagged(np.array(np.broadcast_to(out, shape), float))[()]

    op = Op(name, checked_forward, *[_rule(name, derivative, n) for derivative in derivatives])

    def function(*inputs: Data) -> Any:
        if len(inputs) != n:
            raise TypeError(f"{name} takes {n} input(s), not {len(inputs)}.")
        pairs = zip(inputs, derivatives, strict=True)
        return call(op, *[x if derivative else untracked(x) for x, derivative in pairs])

    return function


def _rule(name: str, derivative: Function | None, n: int) -> Function:
    if derivative is None:
        return lambda *saved: 0.0
    if not accepts(derivative, n) and not accepts(derivative, n + 1):
        raise TypeError(f"Each derivative of {name} must take its {n} input(s), and may take out.")
    count = n if accepts(derivative, n) else n + 1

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
        except OverflowError, ValueError:  # math's way to say inf or nan
            return np.nan

    if not any(map(np.ndim, inputs)):
        return one(*inputs)
    try:
        return on_arrays(*map(read_only, inputs))
    except NotElementwise:
        raise
    except TypeError, ValueError:
        return np.vectorize(one, otypes=[float])(*inputs)


class NotElementwise(TypeError):
    """An op with a local derivative for each cell, whose cells turn out to affect one another."""


def _mixes_cells(
    forward: Function, inputs: tuple[Array, ...], derivatives: tuple[object, ...]
) -> bool:
    """Change half of the cells at a time, and see whether the other half of the output moves."""
    shape = np.broadcast_shapes(*map(np.shape, inputs))
    numbered = np.arange(np.prod(shape)).reshape(shape)
    ramp = 0.001 * (1 + numbered / max(numbered.size, 1))

    def run(changed: Array | bool) -> Array:
        """The output on numbers near the user's, all different, with these cells swapped over."""
        moved = list(inputs)
        for i, x in enumerate(inputs):
            if derivatives[i] and x.shape == shape:
                near = x + ramp * (1 + abs(x))
                moved[i] = np.where(changed, np.flip(near) + ramp, near)
        return np.nan_to_num(np.array(forward(*moved), float))

    def leaks(half: Array) -> bool:
        before, after = run(False), run(half)
        change = np.broadcast_to(abs(after - before), shape)
        if change[~half].max(initial=0) <= 1e-5 * change.max(initial=0):  # only rounding
            return False
        # In an op that draws random numbers, it may have been chance.
        return all(np.array_equal([run(False), run(half)], [before, after]) for _ in range(10))

    # Any two cells differ in some bit of their numbers, so one of these halves parts them.
    for bit, side in product(range(numbered.size.bit_length()), (0, 1)):
        with suppress(Exception):  # it may refuse numbers that were never the user's
            if leaks((numbered >> bit) % 2 == side):
                return True
    return False
