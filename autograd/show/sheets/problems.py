"""Practice problems: small whole numbers, in which every usual mistake shows in the answer."""

import operator
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from ... import hooks
from ...engine import Value, backpropagate, order
from ...scalar import ops
from ...scalar.modes import setting
from ..stepping.stepper import Stepper
from .marking import OVERWROTE, UPSTREAM, Marker

Seed: TypeAlias = int | Sequence[int] | np.random.Generator | None

NUMBERS = [-4, -3, -2, 2, 3, 4, 5]  # no 0, 1 or -1: with those, a wrong method can pass
BINARY = [operator.add, operator.sub, operator.mul, operator.mul, operator.truediv]
UNARY: list[Callable[[Value], Value]] = [lambda x: x**2, lambda x: x**2, Value.relu]


def problem(seed: Seed, size: int) -> Value:
    if size not in range(2, 9):
        raise ValueError(f"size is the number of operations, from 2 to 8, not {size!r}.")
    random = np.random.default_rng(np.random.randint(2**31) if seed is None else seed)
    with setting(hooks.recording, True):
        while True:
            loss = _attempt(random, size)
            if loss is not None and _is_fair(loss):
                return loss


def _attempt(random: np.random.Generator, size: int) -> Value | None:
    """Each operation takes the one before, so everything leads to the result."""
    starts = random.choice(NUMBERS, 2 if size < 4 else 3, replace=False)
    pool = [Value(start, name) for start, name in zip(starts, "wuv", strict=False)]
    unused, last = pool[1:], pool[0]
    for name in [*"abcdefg"[: size - 1], "L"]:
        other = unused[0] if unused else pool[random.integers(len(pool))]
        if len(pool) > len(starts) and random.random() < 0.3:
            new = UNARY[random.integers(len(UNARY))](last)
        else:
            pair = (last, other) if random.random() < 0.5 else (other, last)
            new = BINARY[random.integers(len(BINARY))](*pair)
            unused = unused[1:]
        if other is last or new.data % 1 or not 2 <= abs(new.data) <= 100:
            return None
        new.label, last = name, new
        pool.append(new)
    return None if unused else last


def _is_fair(loss: Value) -> bool:
    nodes = order(loss)
    grads = backpropagate(nodes, 1.0)
    inputs = [operand for node in nodes for operand in node.inputs]
    if len(inputs) == len(set(inputs)):
        return False  # some value should be used twice
    if any(grad % 0.5 or not 0 < abs(grad) <= 200 for grad in grads.values()):
        return False
    sizes = {abs(grads[node]) for node in nodes[1:]}
    if 1 in sizes or len(sizes) < 3:
        return False  # an upstream of 1 can be forgotten unnoticed; all alike is no exercise
    if any(node.op is ops.relu and node.inputs[0].op in (ops.relu, ops.power) for node in nodes):
        return False  # its input cannot be negative, so it asks nothing
    walk = Stepper(loss)
    if any(row.after == 0 for step in walk for row in step.rows):
        return False  # overwriting a 0 does no harm
    marker = Marker(walk)
    ways = [way.answers for way in marker.wrong_ways()]
    ways += [marker.solve(mistake=mistake) for mistake in (OVERWROTE, UPSTREAM)]
    names = [node.label for node in nodes if not node.op]
    return all(any(wrong[name] != marker.truth[name] for name in names) for wrong in ways)
