"""A thin neural-network library on top of `autograd`.

>>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
>>> model = MLP(2, [8, 1], activation="tanh", seed=0)
>>> history = fit(model, X, y, epochs=300, progress=False)
>>> accuracy(model.predict(X), y, threshold=0.5)
1.0
"""

from functools import partial

from autograd.spellings import no_such_name

from . import dense
from .batchnorm import BatchNorm
from .dense import Layer, Linear, Neuron
from .history import History
from .images import Conv2d, MaxPool2d
from .layers import RBM, Dropout, Embedding, Flatten, LayerNorm
from .losses import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    cross_entropy,
    hinge,
    huber,
    mae,
    mse,
)
from .metrics import accuracy, confusion_matrix, f1, precision, recall
from .module import Module
from .optim import SGD, Adam, Optimizer
from .sequential import MLP, Sequential
from .step import train_step
from .storage import load, save
from .train import fit
lazy from .show.plots import plot_boundary, plot_confusion, plot_history, plot_loss_surface

vars(dense).update(MLP=MLP, Sequential=Sequential)  # where version 0.1's pickles look for them
globals()["__getattr__"] = partial(no_such_name, "nn")  # unseen by type checkers

__all__ = [
    "MLP", "RBM", "SGD", "Adam", "BatchNorm", "Conv2d", "Dropout", "Embedding", "Flatten",
    "History", "Layer", "LayerNorm", "Linear", "MaxPool2d", "Module", "Neuron", "Optimizer",
    "Sequential", "accuracy", "binary_cross_entropy", "binary_cross_entropy_with_logits",
    "confusion_matrix", "cross_entropy", "f1", "fit", "hinge", "huber", "load", "mae", "mse",
    "plot_boundary", "plot_confusion", "plot_history", "plot_loss_surface", "precision", "recall",
    "save", "train_step",
]  # fmt: skip
