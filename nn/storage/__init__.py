"""Save and load a whole model. docs/saving.md says what is kept, and describes the file."""

import os

from ..module import Module
from ..optim import Optimizer
lazy from . import formats, whole_model


def save(model: Module, path: str | os.PathLike[str], optimizer: Optimizer | None = None) -> None:
    """Write a model to an .npz file, with its optimiser if training is to go on later.

    If it fails half way, an earlier file stays whole.

    >>> save(MLP(2, [4, 1]), "model.npz")
    """
    _check(model, optimizer)
    formats.write(path, whole_model.saved_from(model, optimizer))


def load[Model: Module](
    model: Model, path: str | os.PathLike[str], optimizer: Optimizer | None = None
) -> Model:
    """Read a file into a model that was built the same way, and return it.

    On any error the model and the optimiser are left as they were.

    >>> save(MLP(2, [4, 1], seed=0), "model.npz")
    >>> again = load(MLP(2, [4, 1]), "model.npz")
    >>> again([1, 2]).data == MLP(2, [4, 1], seed=0)([1, 2]).data
    True
    """
    _check(model, optimizer)
    whole_model.restore(formats.read(path), model, optimizer, path)
    return model


def _check(model: object, optimizer: object) -> None:
    if isinstance(model, type):
        raise TypeError(f"Give a model that is built, as in {model.__name__}(), not its class.")
    if not isinstance(model, Module):
        raise TypeError(f"The model comes first and then the path, not {type(model).__name__}.")
    if optimizer is not None and not isinstance(optimizer, Optimizer):
        raise TypeError(f"Give the optimiser itself, such as Adam(model), not {optimizer!r}.")
