"""Layers, one after another."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from autograd import Value
from autograd.arrays import holds_nodes

from .dense import Layer
from .init import Activation, Seed, activation_of, random_source
from .module import Module
from .samples import as_outputs, on_values


class Sequential(Module):
    """Modules or functions, applied one after another.

    >>> Sequential(Linear(3, 8), tanh, Linear(8, 2))(np.ones((5, 3))).shape
    (5, 2)
    """

    def __init__(self, *layers: Callable[[Any], Any] | Iterable[Callable[[Any], Any]]) -> None:
        listed = layers[0] if len(layers) == 1 and isinstance(layers[0], (list, tuple)) else layers
        self.layers: list[Any] = list(listed)
        for layer in self.layers:
            if not callable(layer) or isinstance(layer, type):
                raise TypeError(f"Give Sequential functions or built layers, not {layer!r}.")

    def forward(self, x: Any) -> Any:
        for layer in self.layers:
            if isinstance(layer, Module):
                x = layer(x)
            elif isinstance(x, Value):  # a plain function, on one sample
                x = as_outputs(on_values(layer, [x]))
            else:
                x = on_values(layer, x) if holds_nodes(x) else layer(x)
        return x

    def __getitem__(self, i: int | slice) -> Any:
        if not isinstance(i, slice):
            return self.layers[i]
        part = Sequential(self.layers[i])
        if not i.indices(len(self))[0]:  # it starts where this one does, so it takes the same table
            part._layout = self._layout
        return part

    def __len__(self) -> int:
        return len(self.layers)


class MLP(Sequential):
    """Layers of the given sizes, one after another. The last has `output_activation`.

    >>> MLP(2, [16, 1])
    MLP(
      layers.0: Layer(2, 16, activation='relu')
      layers.1: Layer(16, 1, activation=None)
    )
    """

    layers: list[Layer]

    def __init__(
        self,
        nin: int,
        sizes: Iterable[int],
        *,
        activation: Activation = "relu",
        output_activation: Activation = None,
        seed: Seed = None,
    ) -> None:
        if not np.iterable(sizes) or not (sizes := list(sizes)):
            raise ValueError("Give the layers' sizes as a list, output last: MLP(2, [16, 1]).")
        activation_of(activation)  # a misspelt name is an error even with no hidden layer
        random = random_source(seed)
        self.layers = []
        for i, nout in enumerate(sizes, start=1):
            own = output_activation if i == len(sizes) else activation
            self.layers.append(Layer(nin, nout, activation=own, seed=random))
            nin = nout
