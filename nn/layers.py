"""Layers beyond the dense one. Each is a few graph ops, so none has a backward pass of its own."""

from typing import Any

import numpy as np

from autograd import Tensor, sigmoid, softplus
from autograd.arrays import Array, Data, as_tensor
from autograd.compiler import require, uniform
from autograd.show import note_data

from .init import Seed, count, random_source
from .module import Module
from .samples import like_sample
from .weights import Weights


class Embedding(Module):
    """A table with one learned vector for each id from 0 to `n - 1`.

    >>> Embedding(10, 4)([[1, 2, 3], [4, 5, 6]]).shape
    (2, 3, 4)
    """

    weight = Weights()

    def __init__(self, n: int, size: int, *, seed: Seed = None) -> None:
        self.weight = random_source(seed).normal(size=(count("n", n), count("size", size)))

    def forward(self, ids: Data) -> Tensor:
        rows, n = as_tensor(ids), len(self.weight)
        valid = (np.floor(rows) == rows) & (rows >= 0) & (rows < n)
        require(valid, rows, f"The id {{}} is not in this table: use whole numbers, 0 to {n - 1}.")
        note_data(rows)
        return self.weight[rows if isinstance(rows, Tensor) else rows.astype(int)]

    def _is_one_sample(self, shape: tuple[int, ...]) -> bool:
        return False

    def __repr__(self) -> str:
        return f"Embedding{self.weight.shape}"


class Flatten(Module):
    """Make each sample of a batch one flat row.

    >>> Flatten()(Tensor(np.zeros((5, 2, 3)))).shape
    (5, 6)
    """

    def forward(self, x: Data) -> Any:
        batch = as_tensor(x)
        rows = batch.reshape(len(batch), -1) if batch.ndim > 1 else batch
        if isinstance(rows, Tensor):
            rows.axis_added = False  # a column from here is a model's output like any other
        return rows


class Dropout(Module):
    """In training, zero each number with chance `p`, and scale up the rest to keep the average.

    >>> set(Dropout(0.5, seed=0)(Tensor(np.ones((9, 9)))).data.flat) == {0, 2}
    True
    """

    def __init__(self, p: float = 0.5, *, seed: Seed = None) -> None:
        if not 0 <= p < 1:
            raise ValueError(f"p is the chance of dropping a number: from 0 to below 1, not {p}.")
        self.p = p
        self._random = None if seed is None else random_source(seed)

    def forward(self, x: Data) -> Any:
        return like_sample(self._drop, x) if self.training and self.p else x

    def _drop(self, data: Data) -> Tensor:
        x = as_tensor(data)
        kept = uniform(random_source(self._random), x.shape) >= self.p
        return x * (kept / (1 - self.p))

    def __repr__(self) -> str:
        return f"Dropout({self.p})"


class LayerNorm(Module):
    """Give the last axis mean 0 and variance 1, then a learned scale and shift.

    >>> LayerNorm(2, eps=0)(Tensor([[10, 20]]))
    Tensor([[-1.,  1.]])
    """

    weight = Weights()
    bias = Weights()

    def __init__(self, size: int, *, eps: float = 1e-5) -> None:
        self.weight, self.bias, self.eps = np.ones(count("size", size)), np.zeros(size), eps

    def forward(self, x: Data) -> Any:
        return like_sample(self._normalise, x)

    def _normalise(self, data: Data) -> Tensor:
        x = as_tensor(data)
        if x.shape[-1:] != self.weight.shape:
            raise ValueError(f"{self} needs a last axis of that length, not shape {x.shape}.")
        centred = x - x.mean(axis=-1, keepdims=True)
        variance = (centred * centred).mean(axis=-1, keepdims=True)
        return centred / np.sqrt(variance + self.eps) * self.weight + self.bias

    def __repr__(self) -> str:
        return f"LayerNorm({len(self.weight)})"


class RBM(Module):
    """A restricted Boltzmann machine, for data between 0 and 1.

    Calling it gives the chance that each hidden unit is on. To train it:

    >>> rbm, X = RBM(4, 2, seed=0), np.eye(4)
    >>> history = fit(rbm, X, X, loss=rbm.contrastive_divergence, epochs=5, progress=False)
    >>> rbm.reconstruct(X).shape
    (4, 4)
    """

    weight = Weights()
    hidden_bias = Weights()
    visible_bias = Weights()

    def __init__(self, visible: int, hidden: int, *, steps: int = 1, seed: Seed = None) -> None:
        shape = (count("hidden", hidden), count("visible", visible))
        self._random = None if seed is None else random_source(seed)
        self.weight = random_source(self._random).normal(0, 0.01, shape)
        self.hidden_bias, self.visible_bias = np.zeros(hidden), np.zeros(visible)
        self.steps = count("steps", steps)

    def forward(self, v: Data) -> Tensor:
        return sigmoid(self._drive(v))

    def reconstruct(self, v: Data) -> Tensor:
        """Up to the hidden units and back down, using chances and no randomness.

        >>> RBM(4, 2).reconstruct([[0, 1, 1, 0]]).shape
        (1, 4)
        """
        return self._down(self(v))

    def free_energy(self, v: Data) -> Tensor:
        """One number per sample: the lower it is, the likelier the machine finds the sample.

        >>> RBM(4, 2).free_energy([[0, 1, 1, 0]]).shape
        (1,)
        """
        return -(softplus(self._drive(v)).sum(axis=-1) + v @ self.visible_bias)

    def contrastive_divergence(self, hidden: Tensor, v: Data) -> Tensor:
        """A loss: the free energy of the data, less that of what the machine dreams from it.

        `hidden` is the machine's output for `v`. The dream takes `steps` rounds of Gibbs sampling.

        >>> rbm, X = RBM(4, 2), np.eye(4)
        >>> rbm.contrastive_divergence(rbm(X), X).shape
        ()
        """
        dream = self._flip(self._down(self._flip(hidden)))
        for _ in range(self.steps - 1):
            dream = self._flip(self._down(self._flip(self(dream))))
        return (self.free_energy(v) - self.free_energy(dream)).mean()

    def _drive(self, v: Data) -> Tensor:
        return v @ self.weight.T + self.hidden_bias

    def _down(self, h: Data) -> Tensor:
        return sigmoid(h @ self.weight + self.visible_bias)

    def _flip(self, chance: Tensor) -> Array:
        """A coin for each cell. A comparison passes no gradient, so the result is a constant."""
        return chance > uniform(random_source(self._random), chance.shape)

    def __repr__(self) -> str:
        return f"RBM{self.weight.shape[::-1]}"
