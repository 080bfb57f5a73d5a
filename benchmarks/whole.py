"""Whole jobs: a real fit, start-up, growth with size, and pictures."""

import os
import re
import statistics
import subprocess
import sys
import time
import tracemalloc
import warnings

import numpy as np

from . import training


def _timed(job):
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def fit_digits(library, batch):
    """Adam, from each library's own start. The check is held-out accuracy, to within 2%."""
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split
    from sklearn.neural_network import MLPClassifier

    import nn

    X, y = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X / 16, y, random_state=0)
    epochs = int(batch)  # so about 1,400 steps either way
    warnings.simplefilter("ignore")  # scikit-learn would like more epochs

    def ours():
        model = nn.MLP(64, [64, 10], seed=0)
        options = {
            "lr": 1e-3,
            "epochs": epochs,
            "batch_size": int(batch),
            "progress": False,
            "seed": 0,
            "jit": False if library == "eager" else None,
        }
        nn.fit(model, X, y, loss=nn.cross_entropy, **options)
        return nn.accuracy(model.predict(X_test), y_test)

    def sklearn():
        model = MLPClassifier(
            (64,), batch_size=int(batch), max_iter=epochs, alpha=0, tol=0, random_state=0
        )
        return model.fit(X, y).score(X_test, y_test)

    if library == "first":  # in a process that has not even loaded llvmlite
        seconds, accuracy = _timed(ours)
        return {"figure": seconds, "unit": "s", "check": accuracy, "rtol": 0.02}
    ours.rtol = 0.02
    return sklearn if library == "sklearn" else ours


def _process(code, runs):
    command = [sys.executable, "-c", code]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    subprocess.check_output(command)  # fills the caches on disk
    results = [_timed(lambda: subprocess.check_output(command)) for _ in range(runs)]
    return statistics.median(t for t, _ in results), [float(out) for _, out in results]


def start(contender):
    code = f"from benchmarks import training; print(float(training.{contender}('moons')()))"
    seconds, losses = _process(code, runs=3)
    return {"figure": seconds, "unit": "s", "check": losses[0]}


def importing(modules):
    code = f"import time; t = time.perf_counter(); import {modules}; print(time.perf_counter() - t)"
    return {"figure": statistics.median(_process(code, runs=15)[1]), "unit": "s", "check": 0}


def first_call(name):
    """Tracing and compiling, and after how many steps that has paid. llvmlite is already loaded."""
    first, _ = _timed(compiled := training.jit(name))
    eager, jit = (
        statistics.median(_timed(step)[0] for _ in range(100))
        for step in (training.eager(name), compiled)
    )
    note = f"; it pays after {first / max(eager - jit, 1e-9):,.0f} steps"
    return {"figure": first, "unit": "s", "check": 0, "note": note}


def compile_chain(kind, n):
    import autograd

    def chain(x):
        y = x
        for _ in range(int(n) // 2):
            y = autograd.tanh(y * x)
        return np.sum(y)

    fast = autograd.jit(autograd.grad(chain))
    seconds, _ = _timed(lambda: fast(0.5 if kind == "Values" else np.full(10, 0.5)))
    return {"figure": seconds, "unit": "s", "check": 0}


def _chain(n):
    from autograd import Value

    y = x = Value(0.5)
    for _ in range(n // 2):
        y = (y * x).tanh()
    return y


def chain(what, n):
    def run():
        _chain(int(n)).backward()
        return 0

    run.steps = int(n)
    if what == "time":
        return run
    _chain(2)
    tracemalloc.start()
    run()
    return {"figure": tracemalloc.get_traced_memory()[1] / int(n), "unit": "B", "check": 0}


def picture(what):
    """From the graph to its SVG, with Graphviz's own start-up."""
    import autograd
    import nn

    model = nn.MLP(2, [2, 1] if what == "small" else [16, 16, 1], seed=0)
    X = np.random.default_rng(0).normal(size=(100, 2))
    root = {
        "small": lambda: nn.mse(model(X[0]), 1),
        "network": lambda: model(X[0]),
        "loss": lambda: nn.mse([model(x) for x in X], X[:, 0]),
        "chain": lambda: _chain(100_000),
    }[what]()
    root.backward()
    seconds, svg = _timed(lambda: autograd.draw(root).svg)
    width, height = (round(float(x) * 4 / 3) for x in re.findall(r'="([\d.]+)pt"', svg)[:2])
    return {"figure": seconds, "unit": "s", "check": 0, "note": f"; {width} x {height} px"}
