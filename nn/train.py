"""fit: the training loop, with the usual comforts."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
lazy from tqdm import tqdm

from autograd.arrays import Data

from . import losses
from .history import History
from .init import Seed, count
from .module import Module
from .optim import SGD, Adam, Optimizer
from .predicting import speaking_of
lazy from . import advice
lazy from .data import prepare
lazy from .judge import Judge
lazy from .trainer import Trainer


def fit(
    model: Module,
    X: Data,
    y: Data,
    *,
    loss: losses.Loss = losses.mse,
    optimizer: Optimizer | type[SGD] | type[Adam] | None = None,
    lr: float | None = None,
    epochs: int = 100,
    batch_size: int | None = None,
    validation: float | tuple[Data, Data] | None = None,
    metrics: Any = (),
    patience: int | None = None,
    schedule: Callable[[int], float] | None = None,
    clip: float | None = None,
    callback: Callable[[int, History], object] | None = None,
    progress: bool = True,
    seed: Seed = None,
    jit: bool | None = None,
) -> History:
    """Train a model on the rows of X and y. Ctrl-C stops it, and still returns the history.

    optimizer   Adam with a rate of 0.01 unless given; `lr` sets the rate of either
    batch_size  rows per step, shuffled anew each epoch; all rows at once unless given
    validation  held-out data (X, y), or the share of the rows to hold out
    metrics     functions of (prediction, target), measured after each epoch
    patience    stop after this many epochs without a better loss, and keep the best weights
    schedule    schedule(epoch) gives that epoch's learning rate
    clip        the longest gradient to allow
    callback    callback(epoch, history), after each epoch; return True to stop
    jit         compile the step; unless given, whenever that is safe and pays

    >>> model = Linear(1, 1, seed=0)
    >>> history = fit(model, [1, 2, 3], [3, 5, 7], lr=0.1, epochs=500, progress=False)
    >>> model.predict([10]).round(2)
    array([[21.]])
    """
    if not isinstance(model, Module):
        raise TypeError(
            f"fit takes a model first, such as MLP(2, [16, 1]), not a {type(model).__name__}."
        )
    epochs = count("epochs", epochs, least=0)
    random = np.random.default_rng(np.random.randint(2**31) if seed is None else seed)
    data, held_out, layout = prepare(model, X, y, validation, random)
    if optimizer is None or isinstance(optimizer, type):
        optimizer = (optimizer or Adam)(model, 0.01)
    trainer = Trainer(model, data, batch_size, random)
    trainer.choose_steps(loss, optimizer, clip, jit, epochs)
    if lr is not None:
        optimizer.lr = lr
    history = History(loss=[])
    judge = Judge(model, loss, metrics, data, held_out, batch_size, patience, history)
    one_by_one = bool(judge.busy or schedule or callback)

    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")  # which paints stderr red
    stream = sys.stdout if in_notebook else sys.stderr
    bar = tqdm(total=epochs, unit="epoch", disable=not progress, file=stream)
    earlier = model._layout
    if earlier != layout:
        model._layout = layout
    try:
        with bar, _training(model), speaking_of(data.X, trainer.size):
            stride = 1
            while (epoch := len(history.loss)) < epochs and not history.stopped:
                if schedule:
                    optimizer.lr = schedule(epoch)
                start = time.perf_counter()
                trainer.run(min(stride, epochs - epoch), history.loss)
                if not one_by_one and time.perf_counter() - start < 0.02:
                    stride *= 4  # several epochs at a go, but never for long
                judge.after_epoch()
                answer = callback and callback(epoch, history)
                if answer is True or answer is np.True_:
                    history.stopped = "callback"
                if progress:
                    bar.set_postfix_str(history._latest(), refresh=False)
                    bar.update(len(history.loss) - epoch)
    except KeyboardInterrupt:
        history.stopped = "interrupted"
        whole = min(map(len, history.values()))
        for values in history.values():
            del values[whole:]
    except FloatingPointError as error:
        history.stopped = "diverged"
        raise advice.diverged(error, history, trainer.first, trainer.last) from None
    finally:
        judge.restore_best()
        if not history.loss:  # the data may not even fit the model
            model._layout = earlier
    advice.after_training(judge, trainer.first)
    return history


@contextmanager
def _training(model: Module) -> Iterator[None]:
    """A model in eval mode trains for a while. A part that alone is in eval mode stays so."""
    before = [(module, module.training) for _, module in model.named_modules()]
    try:
        if not model.training:
            model.train()
        yield
    finally:
        for module, was in before:
            if module.training != was:
                module.training = was
