"""Layers for images of shape (batch, channels, height, width).

Both slide a window over the image. Seen the other way round, each cell of the window sees a
shifted copy of the whole image, which is just a slice.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from autograd import Tensor, concatenate, stack
from autograd.arrays import Data, as_tensor, first_max
from autograd.show import note_data

from .init import Activation, Seed, activation_name, activation_of, count, random_weights
from .module import Module
from .weights import Weights

type Size = int | Sequence[int]  # one number for both, or (height, width)


class Conv2d(Module):
    """`nout` small filters, each slid over an image with `nin` channels.

    >>> Conv2d(1, 4, 3, padding=1)(np.zeros((5, 1, 8, 8))).shape
    (5, 4, 8, 8)
    """

    weight = Weights()
    bias = Weights()

    def __init__(
        self,
        nin: int,
        nout: int,
        kernel_size: Size,
        *,
        stride: Size = 1,
        padding: Size = 0,
        activation: Activation = None,
        bias: bool = True,
        seed: Seed = None,
    ) -> None:
        shape = (count("nout", nout), count("nin", nin), *_pair("kernel_size", kernel_size))
        self.weight = random_weights(shape, activation, seed)
        self.bias = np.zeros(nout) if bias else None
        self.stride, self.padding = _pair("stride", stride), _pair("padding", padding, least=0)
        self.activation = activation

    def forward(self, x: Data) -> Tensor:
        images, nin = _images(x), self.weight.shape[1]
        if images.shape[-3] != nin:
            raise ValueError(
                f"{self} takes images of shape (batch, {nin}, height, width), not {images.shape}. "
                + _channel_remedy(images.shape, nin)
            )
        note_data(images, becomes="patches")
        return self._convolve(images)

    def _is_one_sample(self, shape: tuple[int, ...]) -> bool:
        return len(shape) == 3 and shape[0] == self.weight.shape[1]

    def _convolve(self, x: Tensor) -> Tensor:
        if x.ndim == 3:
            return self._convolve(x[None])[0]
        nout, _, *window = self.weight.shape
        x = x.transpose(1, 2, 3, 0)  # batch last: NumPy then copies long runs, not short rows
        for axis, width in enumerate(self.padding, start=1):
            if width:
                zeros = np.zeros((*x.shape[:axis], width, *x.shape[axis + 1 :]))
                x = concatenate([zeros, x, zeros], axis=axis)
        patches = stack([x[:, i, j] for i, j in _shifts(x.shape[1:3], window, self.stride)], axis=1)
        filters = self.weight.reshape(nout, -1)
        z = filters @ patches.reshape(filters.shape[1], -1)
        if self.bias is not None:
            z = z + self.bias[:, None]
        z = z.reshape(nout, *patches.shape[2:]).transpose(3, 0, 1, 2)
        return activation_of(self.activation)(z)

    def __repr__(self) -> str:
        nout, nin, *window = self.weight.shape
        name = activation_name(self.activation)
        option = ", bias=False" if self.bias is None else ""
        return f"Conv2d({nin}, {nout}, {tuple(window)}, activation={name!r}{option})"


class MaxPool2d(Module):
    """Keep the largest number of each window. At a tie the first gets the gradient.

    >>> MaxPool2d(2)(Tensor([[[[1, 2], [4, 3]]]]))
    Tensor([[[[4.]]]])
    """

    def __init__(self, kernel_size: Size = 2, *, stride: Size | None = None) -> None:
        self.window = _pair("kernel_size", kernel_size)
        self.stride = self.window if stride is None else _pair("stride", stride)

    def forward(self, x: Data) -> Tensor:
        images = _images(x)
        shifts = _shifts(images.shape[-2:], self.window, self.stride)
        return reduce(first_max, [images[..., i, j] for i, j in shifts])

    def __repr__(self) -> str:
        return f"MaxPool2d({self.window})"


def _shifts(
    image: Sequence[int], window: Sequence[int], stride: Sequence[int]
) -> list[tuple[slice, slice]]:
    """For each cell of the window, the rows and columns of the image that it passes over."""
    if window[0] > image[0] or window[1] > image[1]:
        raise ValueError(
            f"A window of {tuple(window)} does not fit an image of {image}. "
            "Use a smaller window, or add padding."
        )
    rows, columns = (
        [slice(start, n - k + start + 1, step) for start in range(k)]
        for n, k, step in zip(image, window, stride, strict=True)
    )
    return [(i, j) for i in rows for j in columns]


def _images(data: Data) -> Tensor:
    x = as_tensor(data)
    if x.ndim not in (3, 4):
        raise ValueError(
            f"Images have shape (batch, channels, height, width), not {x.shape}. "
            "For flat grey images, write X.reshape(-1, 1, height, width)."
        )
    return x


def _channel_remedy(shape: tuple[int, ...], nin: int) -> str:
    if shape[-1] == nin:
        return "Move the channels from last place: np.moveaxis(X, -1, -3)."
    if len(shape) == 3:
        build = "" if nin == 1 else ", and build the layer with nin=1"
        return f"For grey images, add the channel axis: X[:, None]{build}."
    return f"For {shape[1]} channel(s), build the layer with nin={shape[1]}."


def _pair(name: str, size: Size, least: int = 1) -> tuple[int, int]:
    height, width = size if isinstance(size, (tuple, list)) else (size, size)
    return count(name, height, least), count(name, width, least)
