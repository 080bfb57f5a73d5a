"""predict, and training with BatchNorm, beside PyTorch from the same weights."""

import tracemalloc
from functools import partial

import numpy as np

SAMPLE = {"dense": (784,), "cnn": (1, 28, 28), "normalised": (64,), "normalised_cnn": (1, 8, 8)}


def _layers(lib, name, relu, norm_rows, norm_images):
    if name == "dense":
        return [lib.Linear(784, 256), relu, lib.Linear(256, 10)]
    if name == "normalised":
        return [lib.Linear(64, 64, bias=False), norm_rows(64), relu, lib.Linear(64, 10)]
    layers = []
    for a, b in ((1, 8), (8, 16)):
        norm = [] if name == "cnn" else [norm_images(b)]
        layers += [lib.Conv2d(a, b, 3, padding=1, bias=not norm), *norm, relu, lib.MaxPool2d(2)]
    return [*layers, lib.Flatten(), lib.Linear(SAMPLE[name][-1] ** 2, 10)]


def _model(library, name):
    import nn
    from autograd import relu

    np.random.seed(0)
    ours = nn.Sequential(_layers(nn, name, relu, nn.BatchNorm, nn.BatchNorm))
    if library != "pytorch":
        return ours
    import torch

    lib = torch.nn
    theirs = lib.Sequential(*_layers(lib, name, lib.ReLU(), lib.BatchNorm1d, lib.BatchNorm2d))
    for parameter, (_, start) in zip(theirs.parameters(), ours.named_tensors(), strict=True):
        parameter.data = torch.tensor(start.data)
    return theirs.double()


def _data(name, rows):
    random = np.random.default_rng(0)
    return random.random((int(rows), *SAMPLE[name])), random.integers(10, size=int(rows))


def predict(library, name, rows):
    model, (X, _) = _model(library, name), _data(name, rows)
    if library == "ours":
        return lambda: model.predict(X).sum()
    import torch

    batches = torch.tensor(X).split(128)
    return torch.no_grad()(lambda: torch.cat([model(batch) for batch in batches]).sum())


def memory(name, rows):
    run = predict("ours", name, rows)
    tracemalloc.start()
    run()
    return {"figure": tracemalloc.get_traced_memory()[1], "unit": "B", "check": 0}


def step(library, name):
    model, (X, y) = _model(library, name), _data(name, 32)
    if library != "pytorch":
        import nn

        options = nn.cross_entropy, nn.SGD(model, 0.01)
        return partial(nn.train_step(model, *options, jit=library == "jit"), X, y)
    import torch

    optimizer, X, y = torch.optim.SGD(model.parameters(), 0.01), torch.tensor(X), torch.tensor(y)

    def run():
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(X), y)
        loss.backward()
        optimizer.step()
        return loss.item()

    return run
