"""Seeded random programs with shared nodes, broadcasting and indexing.

A program is written against a small table of functions, so PyTorch can run the same one.
"""

import operator

import numpy as np

import autograd as ag

SHAPES = [(), (3,), (1, 3), (2, 3), (2, 1), (2, 1, 3), (4, 2, 3)]


def tensor_program(seed, steps=12):
    """Input arrays, and a function (library, *inputs) that gives one number."""
    inputs = make_inputs(seed)

    def run(lib, *args):
        random, pool = np.random.default_rng([seed, 1]), list(args)
        for _ in range(steps):
            a, b = (pool[i] for i in random.integers(len(pool), size=2))
            pool.append(_tensor_step(lib, random, a, b))
        return sum((lib.sin(x) * (i + 1)).sum() for i, x in enumerate(pool[-4:]))

    return inputs, run


def make_inputs(seed, variant=0):
    shapes = np.random.default_rng(seed).integers(len(SHAPES), size=3)
    random = np.random.default_rng([seed, 2, variant])
    return [random.normal(size=SHAPES[i]) for i in shapes]


def _tensor_step(lib, random, a, b):
    kind, rank = random.integers(6), len(a.shape)
    if kind == 0 and rank:
        n = a.shape[0]
        picks = random.integers(n, size=n).tolist()
        return [lambda: a[picks], lambda: a[-1], lambda: a[..., :1], lambda: a[None]][
            random.integers(4)
        ]()
    if kind == 1 and rank:
        name = random.choice(["sum", "mean", "prod", "softmax", "log_softmax", "logsumexp"])
        axis = int(random.integers(rank))
        if name in ("sum", "mean", "prod"):
            return getattr(a, name)(axis)
        return getattr(lib, name)(a, axis)
    if kind == 2 and rank > 1:
        return lib.tanh(a @ a.reshape(*a.shape[:-2], a.shape[-1], a.shape[-2]))
    try:
        np.broadcast_shapes(tuple(a.shape), tuple(b.shape))
    except ValueError:
        b = b.mean()
    if {len(a.shape), len(b.shape)} == {1, 2}:  # say so, or a column less a flat array is refused
        a, b = (x[None] if len(x.shape) == 1 else x for x in (a, b))
    return _elementwise(lib, random, a, b)


def _elementwise(lib, random, a, b):
    choices = [
        lambda: a + b,
        lambda: a - b,
        lambda: lib.tanh(a * b),
        lambda: a / (b * b + 1),
        lambda: (lib.sigmoid(a) + 0.5) ** lib.cos(b),
        lambda: lib.maximum(a, b + 0.37),
        lambda: lib.minimum(a - 0.21, b),
        lambda: lib.where(a > 0.13, lib.sin(b), a * 0.5),
        lambda: lib.relu(a + 0.29) - b,
        lambda: lib.log(a**2 + 1) + lib.exp(-abs(b + 0.11)),
        lambda: lib.sqrt(b * b + 2) * lib.atan(a),
        lambda: 2.5 - a * 0.3,
    ]
    return choices[random.integers(len(choices))]()


def scalar_program(seed, steps=10, extra=()):
    """Three numbers, and a function of three Values. `extra` are more unary functions to use."""

    def run(*args):
        random, pool = np.random.default_rng([seed, 3]), list(args)
        for _ in range(steps):
            a, b, c = (pool[i] for i in random.integers(len(pool), size=3))
            kind = random.integers(8)
            if kind == 0:
                pool.append(ag.dot([a, b], [c, 0.5], bias=a))
            elif kind == 1:
                unary = [ag.gelu, ag.softplus, ag.leaky_relu, operator.neg, *extra]
                pool.append(unary[random.integers(len(unary))](a))
            elif kind == 2:
                pool.append(ag.clip(a * b + b * c + a, -1, 1.5))
            else:
                pool.append(_elementwise(ag, random, a, b))
        return ag.total(pool[-3:]) * pool[-4]

    return np.random.default_rng([seed, 4]).normal(size=3).tolist(), run
