"""The models and batches, as plain arrays that every contender starts from."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

LR = 0.01


class Workload(NamedTuple):
    sizes: tuple
    batch: int
    activation: str = "relu"
    classify: bool = False  # cross-entropy in place of squared error
    adam: bool = False


WORKLOADS = {
    "xor": Workload((2, 4, 1), 4),
    "moons": Workload((2, 16, 16, 1), 100),
    "digits": Workload((64, 64, 10), 32),
    "mnist": Workload((784, 256, 10), 128),
    "tanh": Workload((2, 16, 16, 1), 100, "tanh"),
    "sigmoid": Workload((30, 32, 2), 64, "sigmoid", classify=True),
    "adam": Workload((64, 64, 10), 32, classify=True, adam=True),
    "odd": Workload((13, 37, 19, 3), 51, classify=True),
    "wide_tanh": Workload((256, 256, 256, 10), 128, "tanh", classify=True, adam=True),
    "heavy": Workload((1024, 1024, 10), 8),
    "convolution": Workload((10,), 32, classify=True, adam=True),
    "embedding": Workload((10,), 256, classify=True, adam=True),
    "transformer": Workload((27,), 32, classify=True, adam=True),
    "lstm": Workload((10,), 32, classify=True, adam=True),
    "deep": Workload((8, 12, 12, 12, 12, 12, 12, 1), 16, "tanh", adam=True),
    "linear": Workload((100, 1), 500),
    "single": Workload((50, 100, 5), 1, classify=True),
    "autoencoder": Workload((64, 8, 64), 100, "sigmoid", adam=True),
    "gelu": Workload((20, 50, 50, 2), 24, "gelu", classify=True),
}
WIDTH, HEADS, LENGTH = 32, 4, 12
TIMES, FEATURES = 16, 8  # of the LSTM's input


def _dense(*sizes):
    return [shape for a, b in pairwise(sizes) for shape in ((b, a), (b,))]


SHAPES = {
    "convolution": [(8, 1, 3, 3), (8,), (16, 8, 3, 3), (16,), *_dense(64, 10)],
    "embedding": [(2000, 32), *_dense(4 * 32, 10)],
    "lstm": [*_dense(FEATURES, 4 * WIDTH), *_dense(WIDTH, 4 * WIDTH), *_dense(WIDTH, 10)],
    "transformer": [
        *((27, WIDTH), (LENGTH, WIDTH), (WIDTH,), (WIDTH,), *_dense(WIDTH, 3 * WIDTH)),
        *(*_dense(WIDTH, WIDTH), (WIDTH,), (WIDTH,), *_dense(WIDTH, 4 * WIDTH, WIDTH)),
        *_dense(WIDTH, 27),
    ],
}


def arrays(name):
    """The starting weights, and one batch."""
    work, random = WORKLOADS[name], np.random.default_rng(0)
    shapes, n = SHAPES.get(name) or _dense(*work.sizes), work.batch
    weights = [random.normal(size=shape) / np.sqrt(np.prod(shape[1:]) + 3) for shape in shapes]
    if name == "transformer":
        return weights, *random.integers(27, size=(2, n, LENGTH))
    k = work.sizes[-1]
    y = random.integers(k, size=n) if work.classify else random.normal(size=(n, k))
    if name == "embedding":
        return weights, random.integers(2000, size=(n, 4)), y
    shape = {"convolution": (1, 8, 8), "lstm": (TIMES, FEATURES)}.get(name, work.sizes[:1])
    return weights, random.normal(size=(n, *shape)), y


def transformer(ids, embed, places, norm1, qkv, mix, norm2, up, down, head, *, ops, mask):
    """One block, given each library's own layers."""
    x = embed(ids) + places
    parts = qkv(norm1(x)).reshape(len(ids), LENGTH, 3, HEADS, WIDTH // HEADS)
    q, k, v = (_swap(parts[:, :, i], 1, 2) for i in range(3))
    attention = ops.softmax(q @ _swap(k, 2, 3) / (WIDTH // HEADS) ** 0.5 + mask, -1)
    x = x + mix(_swap(attention @ v, 1, 2).reshape(x.shape))
    return head(x + down(ops.relu(up(norm2(x)))))


def lstm(x, from_input, from_state, head, *, ops, start):
    """The cell written out, and unrolled over time."""
    h = c = start
    for t in range(TIMES):
        z = from_input(x[:, t]) + from_state(h)
        i, f, g, o = (z[:, k * WIDTH : (k + 1) * WIDTH] for k in range(4))
        c = ops.sigmoid(f) * c + ops.sigmoid(i) * ops.tanh(g)
        h = ops.sigmoid(o) * ops.tanh(c)
    return head(h)


MASK = np.triu(np.full((LENGTH, LENGTH), -np.inf), 1)


def _swap(x, a, b):
    return x.swapaxes(a, b) if hasattr(x, "swapaxes") else np.swapaxes(x, a, b)
