"""Practice problems: small whole numbers, in which every usual mistake shows in the answer."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from ... import hooks
from ...arrays.functions import dot
from ...arrays.tensor import Tensor
from ...engine import Node, Value, backpropagate, order
from ...scalar import ops
from ...scalar.modes import setting
from .sheet import Exercise

type Seed = int | Sequence[int] | np.random.Generator | None
type Topic = Literal["expression", "neuron", "network", "matrices"]
type Random = np.random.Generator

NUMBERS = [-4, -3, -2, 2, 3, 4, 5]  # no 0, 1 or -1: with those, a wrong method can pass
SMALL = [-3, -2, 2, 3]
BINARY = [operator.add, operator.sub, operator.mul, operator.mul, operator.truediv]
UNARY: list[Callable[[Value], Value]] = [lambda x: x**2, lambda x: x**2, Value.relu]


def problem(seed: Seed, size: int, topic: Topic) -> Node:
    if topic not in TOPICS:
        raise ValueError(f"topic is one of {', '.join(map(repr, TOPICS))}, not {topic!r}.")
    if size not in range(2, 9):
        raise ValueError(f"size is from 2 to 8, not {size!r}.")
    random = np.random.default_rng(np.random.randint(2**31) if seed is None else seed)
    with setting(hooks.recording, True), setting(hooks.group, None):
        while True:
            loss = TOPICS[topic](random, size)
            if loss is not None and _shows_mistakes(loss, topic == "expression"):
                return loss


def _named(name: str, node: Any) -> Any:
    node.label = name
    return node


def _expression(random: Random, size: int) -> Node | None:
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
    return last if not unused and _is_varied(last) else None


def _is_varied(loss: Value) -> bool:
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
    flow = Exercise(loss).flow
    so_far = (flow.after(x, n + 1) for x in flow.grads for n in range(len(flow.flows(x))))
    return all(so_far)  # overwriting a 0 does no harm


def _inputs(random: Random, count: int) -> list[Value]:
    numbers = enumerate(random.choice(SMALL, count), start=1)
    return [Value(x, f"x{i}", requires_grad=False) for i, x in numbers]


def _weighted_sum(random: Random, name: str, weight: str, bias: str, xs: list[Value]) -> Value:
    weights = [Value(random.choice(SMALL), f"{weight}{i + 1}") for i in range(len(xs))]
    return _named(name, dot(weights, xs, bias=Value(random.choice(NUMBERS), bias)))


def _squared_error(random: Random, out: Value) -> Value | None:
    target = Value(out.data - random.choice([-4, -3, 3, 4]), "y", requires_grad=False)
    loss = _named("L", _named("e", out - target) ** 2)
    return loss if 3 <= abs(out.data) <= 30 else None


def _neuron(random: Random, size: int) -> Node | None:
    """One ReLU neuron that is on, with about size / 2 inputs."""
    z = _weighted_sum(random, "z", "w", "b", _inputs(random, (size + 1) // 2))
    return _squared_error(random, _named("o", z.relu()))


def _network(random: Random, size: int) -> Node | None:
    """Two ReLU neurons and a linear one, on one input; on two past size 4, and three past 6."""
    xs = _inputs(random, max(1, (size - 1) // 2))
    sums = [_weighted_sum(random, f"z{n}", f"w{n}", f"b{n}", xs) for n in (1, 2)]
    if not all(2 <= z.data <= 12 for z in sums):
        return None
    hidden = [_named(f"h{n}", z.relu()) for n, z in enumerate(sums, start=1)]
    return _squared_error(random, _weighted_sum(random, "o", "u", "c", hidden))


def _matrices(random: Random, size: int) -> Node | None:
    """A layer on a batch, in which some units are off. Past size 4 a second layer follows."""
    samples, nin, nout = (2 if size < 7 else 4), (2 if size == 2 else 3), 2

    def drawn(name: str, *shape: int, learns: bool = True) -> Tensor:
        return Tensor(random.choice([-2, -1, 1, 2, 3], shape), name, requires_grad=learns)

    product = _named("A", drawn("X", samples, nin, learns=False) @ drawn("W", nin, nout))
    Z = _named("Z", product + drawn("b", nout))
    out = _named("H", Z.relu())
    if size > 4:
        out = _named("O", out @ drawn("U", nout, 2 - size % 2))
    Y = Tensor(out.data - 2 * random.choice(SMALL, out.shape), "Y", requires_grad=False)
    loss = _named("L", _named("S", _named("E", out - Y) ** 2).mean())
    is_on = Z.data > 0
    return loss if Z.data.all() and is_on.any(axis=0).all() and not is_on.all() else None


TOPICS: dict[str, Callable[[Random, int], Node | None]] = {
    "expression": _expression, "neuron": _neuron, "network": _network, "matrices": _matrices,
}  # fmt: skip


def _shows_mistakes(loss: Node, even_throughout: bool) -> bool:
    """Whether no mistake that changes some step leaves all the leaves' gradients right.

    A network's shape is fixed, so a sign that is lost at every step may well cancel out.
    """
    walk = Exercise(loss)
    solver, names = walk.marker.solver, [leaf.name for leaf in walk.narrator.learners]
    return all(
        any(not np.array_equal(way.answers.get(name, ()), solver.truth[name]) for name in names)
        for way in solver.wrong_ways()
        if even_throughout or way.at != "throughout"
    )
