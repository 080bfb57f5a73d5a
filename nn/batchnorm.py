"""Batch normalisation (Ioffe and Szegedy, 2015)."""

from typing import Any

import numpy as np

from autograd import Tensor, no_grad
from autograd.arrays import Data, as_tensor
from autograd.compiler import recall, store

from .init import count
from .module import Module
from .samples import like_sample
from .weights import Statistic, Weights


class BatchNorm(Module):
    """Give each feature mean 0 and variance 1 over the batch, then a learned scale and shift.

    The features are on axis 1: the columns of a table, or the channels of images. In eval mode it
    uses running averages from training, which move by `momentum` of the way at each batch.

    >>> norm = BatchNorm(1, eps=0)
    >>> norm([[10], [20]]).data.ravel(), norm.running_mean.data
    (array([-1.,  1.]), array([1.5]))
    """

    weight = Weights()
    bias = Weights()
    running_mean = Statistic()
    running_var = Statistic()

    def __init__(self, size: int, *, momentum: float = 0.1, eps: float = 1e-5) -> None:
        if not (0 <= momentum <= 1 and eps >= 0):
            raise ValueError(f"Give momentum from 0 to 1 and eps from 0, not {momentum} and {eps}.")
        self.weight, self.bias = np.ones(count("size", size)), np.zeros(size)
        self.running_mean, self.running_var = np.zeros(size), np.ones(size)
        self.momentum, self.eps = momentum, eps

    def forward(self, x: Data) -> Any:
        return like_sample(self._normalise, x)

    def _normalise(self, data: Data) -> Tensor:
        x = as_tensor(data)
        if (x.shape[1:2] or x.shape) != self.weight.shape:
            raise ValueError(
                f"{self} needs that many columns or channels, on axis 1, not shape {x.shape}."
            )

        def lined_up(features: Tensor) -> Tensor:
            return features if x.ndim <= 2 else features.reshape(-1, *[1] * (x.ndim - 2))

        if self.training:
            axes = (0, *range(2, x.ndim))
            n = self._numbers_per_feature(x)
            mean = x.mean(axis=axes)
            centred = x - lined_up(mean)
            variance = (centred * centred).mean(axis=axes)
            self._average_in(self.running_mean, mean)
            self._average_in(self.running_var, variance * (n / (n - 1)))  # the unbiased estimate
        else:
            centred, variance = x - lined_up(recall(self.running_mean)), recall(self.running_var)
        standard = centred / lined_up(np.sqrt(variance + self.eps))
        return standard * lined_up(self.weight) + lined_up(self.bias)

    def _numbers_per_feature(self, x: Tensor) -> int:
        n = x.size // len(self.weight)
        if n < 2:
            raise ValueError(
                f"In training, {self} needs a batch of at least 2 rows, not shape {x.shape}. For "
                "one sample, call model.eval() first, or use model.predict."
            )
        return n

    @no_grad()
    def _average_in(self, running: Tensor, latest: Tensor) -> None:
        store(running, (1 - self.momentum) * recall(running) + self.momentum * latest)

    def __repr__(self) -> str:
        return f"BatchNorm({len(self.weight)})"
