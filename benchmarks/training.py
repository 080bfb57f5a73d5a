"""One training step, in each library as its own docs teach."""

from functools import partial
from itertools import pairwise

import numpy as np

from .workloads import FEATURES, LENGTH, LR, MASK, WIDTH, WORKLOADS, arrays, lstm, transformer


def _steps(name):
    """In one call of fit or scan."""
    return 100_000 if name == "xor" else 10_000


def _layers(lib, name, activation):
    """The layers of a workload. `lib` is nn or torch.nn, whose names agree."""
    if name == "convolution":
        blocks = [(lib.Conv2d(a, b, 3, padding=1), activation(), lib.MaxPool2d(2))
                  for a, b in ((1, 8), (8, 16))]  # fmt: skip
        return [*blocks[0], *blocks[1], lib.Flatten(), lib.Linear(64, 10)]
    if name == "embedding":
        return [lib.Embedding(2000, 32), lib.Flatten(), lib.Linear(128, 10)]
    if name == "lstm":
        return [
            lib.Linear(a, b) for a, b in ((FEATURES, 4 * WIDTH), (WIDTH, 4 * WIDTH), (WIDTH, 10))
        ]
    if name == "transformer":
        n, L = WIDTH, lib.Linear
        front = [lib.Embedding(27, n), lib.Embedding(LENGTH, n), lib.LayerNorm(n), L(n, 3 * n)]
        return [*front, L(n, n), lib.LayerNorm(n), L(n, 4 * n), L(4 * n, n), L(n, 27)]
    pairs = pairwise(WORKLOADS[name].sizes)
    return [layer for a, b in pairs for layer in (lib.Linear(a, b), activation())][:-1]


def _model(lib, name, activation, ops, array):
    """`ops` is the module with the library's functions, and `array` converts one of NumPy's."""

    class Transformer(lib.Sequential):
        def forward(self, ids):
            embed, places, *rest = self
            return transformer(ids, embed, places.weight, *rest, ops=ops, mask=mask)

    class LSTM(lib.Sequential):
        def forward(self, x):
            return lstm(x, *self, ops=ops, start=array(np.zeros((len(x), WIDTH))))

    mask, kind = array(MASK), {"transformer": Transformer, "lstm": LSTM}.get(name, lib.Sequential)
    return kind(*_layers(lib, name, activation))


def _ours(name):
    import autograd
    import nn

    work, (weights, X, y) = WORKLOADS[name], arrays(name)
    if len(work.sizes) > 1:
        model = nn.MLP(work.sizes[0], work.sizes[1:], activation=work.activation)
    else:
        model = _model(nn, name, lambda: autograd.relu, autograd, np.array)
    for (_, tensor), start in zip(model.named_tensors(), weights, strict=True):
        tensor.data = start
    loss = nn.cross_entropy if work.classify else nn.mse
    return model, loss, (nn.Adam if work.adam else nn.SGD)(model, LR), X, y


def eager(name, jit=False):
    import nn

    *setup, X, y = _ours(name)
    return partial(nn.train_step(*setup, jit=jit), X, y)


def jit(name):
    return eager(name, jit=True)


def fit(name):
    """A whole call of fit, with tracing but with its kernels at hand, divided by its steps."""
    import nn

    def run():
        model, loss, optimizer, X, y = _ours(name)
        options = {"epochs": run.steps, "progress": False, "jit": True}
        return nn.fit(model, X, y, loss=loss, optimizer=optimizer, **options).loss[20]

    run.steps = _steps(name)
    return run


def pytorch(name):
    import torch

    work, (weights, X, y) = WORKLOADS[name], arrays(name)
    activation = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh, "sigmoid": torch.nn.Sigmoid}
    model = _model(torch.nn, name, activation[work.activation], torch, torch.tensor).double()
    for parameter, start in zip(model.parameters(), weights, strict=True):
        parameter.data = torch.tensor(start)
    optimizer = (torch.optim.Adam if work.adam else torch.optim.SGD)(model.parameters(), lr=LR)
    loss = torch.nn.CrossEntropyLoss() if work.classify else torch.nn.MSELoss()
    X, y = torch.tensor(X), torch.tensor(y.ravel() if work.classify else y)

    def run():
        optimizer.zero_grad()
        out = model(X)
        value = loss(out.flatten(0, 1) if out.ndim > 2 else out, y)
        value.backward()
        optimizer.step()
        return value.item()

    return run


def _jax(name):
    """The starting state, and step(state, batch) -> (state, loss)."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    work, (weights, X, y) = WORKLOADS[name], jax.tree.map(jnp.asarray, arrays(name))

    exact = {"approximate": False} if work.activation == "gelu" else {}
    activation = partial(getattr(jax.nn, work.activation), **exact)

    def dense(w, b):
        return lambda x: x @ w.T + b

    def norm(w, b):
        return lambda x: jax.nn.standardize(x, epsilon=1e-5) * w + b

    def model(p, x):
        pairs = list(zip(p[len(p) % 2 :: 2], p[len(p) % 2 + 1 :: 2], strict=True))
        if name == "embedding":
            return dense(*pairs[0])(p[0][x].reshape(len(x), -1))
        if name == "transformer":
            layers = [(norm if w.ndim == 1 else dense)(w, b) for w, b in pairs[1:]]
            return transformer(x, lambda ids: p[0][ids], p[1], *layers, ops=jax.nn, mask=MASK)
        if name == "lstm":
            layers = [dense(w, b) for w, b in pairs]
            return lstm(x, *layers, ops=jax.nn, start=jnp.zeros((len(x), WIDTH)))
        for w, b in pairs[:-1]:
            if name == "convolution":
                x = jax.nn.relu(jax.lax.conv(x, w, (1, 1), "SAME") + b[:, None, None])
                x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, *[(1, 1, 2, 2)] * 2, "VALID")
            else:
                x = activation(dense(w, b)(x))
        return dense(*pairs[-1])(x.reshape(len(x), -1))

    def loss(p, X, y):
        if work.classify:
            return -jnp.take_along_axis(jax.nn.log_softmax(model(p, X)), y[..., None], -1).mean()
        return ((model(p, X) - y) ** 2).mean()

    def sgd(p, batch):
        value, grads = jax.value_and_grad(loss)(p, *batch)
        return [w - LR * g for w, g in zip(p, grads, strict=True)], value

    def adam(state, batch):
        p, m, v, t = state
        value, grads = jax.value_and_grad(loss)(p, *batch)
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, grads)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, grads)
        sizes = [jnp.sqrt(x / (1 - 0.999**t)) + 1e-8 for x in v]
        p = jax.tree.map(lambda w, m, s: w - LR / (1 - 0.9**t) * m / s, p, m, sizes)
        return (p, m, v, t + 1), value

    zeros = jax.tree.map(jnp.zeros_like, weights)
    start = (weights, zeros, zeros, jnp.array(1.0, float)) if work.adam else weights
    return start, adam if work.adam else sgd, (X, y)


def jax_jit(name):
    import jax

    state, step, batch = _jax(name)
    step = jax.jit(step)

    def run():
        nonlocal state
        state, value = step(state, batch)
        return value

    return run


def jax_scan(name):
    """The whole loop, compiled beforehand."""
    import jax

    start, step, batch = _jax(name)

    @jax.jit
    def train(state, batch):
        state, losses = jax.lax.scan(lambda state, _: step(state, batch), state, length=run.steps)
        return state, losses[20]

    def run():
        return train(start, batch)[1]

    run.steps = _steps(name)
    return run


def by_hand(name):
    """NumPy with the gradients worked out on paper, for one hidden layer and squared error."""
    (w1, b1, w2, b2), X, y = arrays(name)

    def run():
        h = np.maximum(X @ w1.T + b1, 0)
        error = h @ w2.T + b2 - y
        value, dz = (error**2).mean(), error * (2 / error.size)
        dh = dz @ w2 * (h > 0)
        for w, g in ((w1, dh.T @ X), (b1, dh.sum(0)), (w2, dz.T @ h), (b2, dz.sum(0))):
            g *= LR
            w -= g
        return value

    return run
