"""Whole programs in plain NumPy, beside the same lines in PyTorch."""

import tracemalloc

import numpy as np

import autograd


def _library(who):
    """The module to compute with, and how to give it an array."""
    if who != "pytorch":
        return np, np.array
    import torch

    return torch, torch.tensor


def _gradient(who, loss, x):
    """A job that gives one number of the gradient at x."""
    if who == "ours":
        return lambda: autograd.grad(loss)(x).ravel()[1]
    if who == "jit":
        fast = autograd.jit(autograd.grad(loss))
        return lambda: fast(x).ravel()[1]
    import torch

    x.requires_grad_()
    return lambda: torch.autograd.grad(loss(x), x)[0].ravel()[1]


def _damped_wave(who):
    lib, array = _library(who)
    t = array(np.linspace(0, 10, 2000))
    return (
        lib,
        lambda p: p[0] * lib.exp(-p[1] * t) * lib.sin(p[2] * t),
        array(np.array([2, 0.3, 4])),
    )


def curve(who):
    lib, wave, p = _damped_wave(who)
    table = autograd.jacobian(wave) if who == "ours" else lib.func.jacfwd(wave)
    return lambda: table(p)[700, 2]


def direction(who):
    lib, wave, p = _damped_wave(who)
    if who == "ours":
        return lambda: autograd.jvp(wave, p, p)[1][700]
    return lambda: lib.func.jvp(wave, (p,), (p,))[1][700]


def stencil(who):
    lib, array = _library(who)

    def loss(u):
        for _ in range(100):
            around = lib.roll(u, 1, 0) + lib.roll(u, -1, 0) + lib.roll(u, 1, 1) + lib.roll(u, -1, 1)
            u = u + 0.1 * (around - 4 * u)
        return (u**2).sum()

    return _gradient(who, loss, array(np.random.default_rng(0).random((100, 100))))


def curvature(who):
    lib, array = _library(who)
    X = array(np.random.default_rng(0).normal(size=(500, 100)))
    w = X[0] / 10

    def loss(w):
        return lib.log1p(lib.exp(X @ w)).sum()

    table = autograd.hessian(loss) if who == "ours" else lib.func.hessian(loss)
    return lambda: table(w)[3, 5]


def process(who):
    lib, array = _library(who)
    x, eye = array(np.linspace(0, 10, 100)), array(np.eye(100))
    y = lib.sin(x)

    def loss(p):
        K = p[0] * lib.exp(-(((x[:, None] - x) / p[1]) ** 2)) + p[2] * eye
        return y @ lib.linalg.solve(K, y) + lib.linalg.slogdet(K)[1]

    return _gradient(who, loss, array(np.array([1.0, 2.0, 0.1])))


def ode(who):
    lib, array = _library(who)
    join = lib.stack if who == "pytorch" else np.array

    def loss(p):
        y = p[:2]
        for _ in range(100):
            y = y + 0.01 * join([p[2] * y[0] - y[0] * y[1], y[0] * y[1] - p[3] * y[1]])
        return y @ y

    return _gradient(who, loss, array(np.array([2.0, 1.0, 1.5, 0.7])))


def memory():
    X = np.random.default_rng(0).normal(size=(100, 1000))
    tracemalloc.start()
    table = autograd.hessian(lambda w: np.log1p(np.exp(X @ w)).sum())(X[0] / 30)
    return {"figure": tracemalloc.get_traced_memory()[1], "unit": "B", "check": table[0, 0]}
