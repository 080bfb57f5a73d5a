"""Scalar code: the same program on chalkgrad's Value and on micrograd's."""

import tracemalloc

import numpy as np

from .workloads import LR, arrays


def _library(name):
    if name == "ours":
        from autograd import Value
        from nn import MLP
    else:
        from micrograd.engine import Value
        from micrograd.nn import MLP
    return Value, MLP


def expression(library):
    Value, _ = _library(library)

    def run():
        x, y = Value(1.5), Value(-0.7)
        u = x * y + x**2 - y
        v = (u - 3 * x).relu() + (y + 2) / x
        w = -u * v + (v - y) ** 3 / 4
        z = (w * x + 1).relu() - u / v + 0.5 * w
        z.backward()
        return x.grad

    return run


def plain_expression(library):
    """The ops that micrograd has natively, with no constants: its best case."""
    Value, _ = _library(library)

    def run():
        z = x = Value(1.5)
        y = Value(0.5)
        for _ in range(8):
            z = (z * y + z).relu()
        z.backward()
        return x.grad

    return run


def _moons():
    weights, X, y = arrays("moons")
    layers = [np.c_[w, b] for w, b in zip(weights[::2], weights[1::2], strict=True)]
    return np.concatenate([layer.ravel() for layer in layers]), X.tolist(), y.ravel().tolist()


def _loss(params, X, y, relu):
    """Moons in plain + and *. Each neuron's weights are followed by its bias."""
    neurons, supply = [], iter(params)
    for nin, nout in ((2, 16), (16, 16), (16, 1)):
        neurons.append([([next(supply) for _ in range(nin)], next(supply)) for _ in range(nout)])
    total = 0
    for x, target in zip(X, y, strict=True):
        for layer in neurons:
            x = [sum((w * v for w, v in zip(ws, x, strict=True)), b) for ws, b in layer]
            x = x if layer is neurons[-1] else [relu(v) for v in x]
        total = total + (x[0] - target) ** 2
    return total / len(X)


def _descend(loss, params):
    for p in params:
        p.grad = 0
    loss.backward()
    for p in params:
        p.data -= LR * p.grad
    return loss.data


def plain(library):
    (Value, _), (start, X, y) = _library(library), _moons()
    params = [Value(w) for w in start.tolist()]
    return lambda: _descend(_loss(params, X, y, Value.relu), params)


def _mlp(library):
    (Value, MLP), (start, X, y) = _library(library), _moons()
    model = MLP(2, [16, 16, 1])
    for p, w in zip(model.parameters(), start.tolist(), strict=True):
        p.data = w

    def loss():
        errors = [model([Value(v) for v in x]) - t for x, t in zip(X, y, strict=True)]
        return sum(error**2 for error in errors) / len(X)

    return model, loss


def mlp(library):
    model, loss = _mlp(library)
    return lambda: _descend(loss(), model.parameters())


def memory(library):
    _, loss = _mlp(library)
    tracemalloc.start()
    graph = loss()
    graph.backward()
    return {"figure": tracemalloc.get_traced_memory()[0], "unit": "B", "check": graph.data}


def compiled(library):
    """The weights and the batch are arguments, so neither side can fold them away."""
    params, X, y = map(np.array, _moons())
    if library == "ours":
        import autograd

        both = autograd.jit(
            autograd.value_and_grad(
                lambda p, X, y: _loss(p.values(), X.values(), y.values(), autograd.relu)
            )
        )

        def evaluate():
            return both(params, X, y)

    else:
        import casadi

        symbols = [casadi.SX.sym("s", array.size) for array in (params, X, y)]
        p, xs, ys = map(casadi.vertsplit, symbols)
        rows = list(zip(xs[::2], xs[1::2], strict=True))
        loss = _loss(p, rows, ys, lambda v: casadi.fmax(v, 0))
        function = casadi.Function("f", symbols, [loss, casadi.gradient(loss, symbols[0])])
        buffer, trigger = function.buffer()  # its fastest way to be called
        results = [np.zeros(1), np.zeros(len(params))]
        for i, array in enumerate((params, X.reshape(-1), y)):
            buffer.set_arg(i, memoryview(array))
        for i, array in enumerate(results):
            buffer.set_res(i, memoryview(array))

        def evaluate(_alive=(buffer, X, y)):  # it holds only their addresses
            trigger()
            return results[0][0], results[1]

    def run():
        value, gradient = evaluate()
        params[:] -= LR * gradient
        return value

    return run
