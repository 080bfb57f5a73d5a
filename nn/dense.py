"""Neuron, Layer and MLP: one model at two magnifications.

One sample builds a graph of scalar Values, to draw and step through. A batch builds a few Tensor
nodes, and runs at BLAS speed. Both read the same weights and give the same numbers.
"""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy import ndarray

from autograd import Node, Tensor, Value
from autograd.toolkit import Grid, as_tensor, dot_rows, holds_nodes, linear, mark, numbers, row

from .init import ELEMENTWISE, activation_name, activation_of, count, random_source, random_weights
from .module import Module, weights


class Layer(Module):
    """`nout` neurons that look at the same `nin` inputs: activation(x @ weight.T + bias).

    >>> layer = Layer(2, 3)
    >>> len(layer([1.0, 2.0])), layer(np.ones((5, 2))).shape
    (3, (5, 3))
    """

    weight: Tensor = weights()
    bias: Tensor = weights()

    def __init__(self, nin: int, nout: int, *, activation: Any = "relu", seed: Any = None) -> None:
        self.nin, self.nout = count("nin", nin), count("nout", nout)
        self.activation = activation
        self.weight = random_weights((nout, nin), activation, seed)  # type: ignore[assignment]
        self.bias = np.zeros(nout)  # type: ignore[assignment]
        self._scalars: Any = None

    def forward(self, x: Any, only: int | None = None) -> Any:
        """The outputs of every neuron, or of `only` that one.

        >>> Layer(2, 3).forward(np.ones((5, 2)), only=0).shape
        (5, 1)
        """
        activation = activation_of(self.activation)
        shape = x.shape if type(x) is Tensor or type(x) is ndarray else ()
        if len(shape) == 2 and shape[1] == self.nin and only is None:
            z = linear(x, self.weight, self.bias)
            return activation(z) if activation else z
        x = sample_or_batch(x)
        size = len(x) if type(x) is list else x.shape[-1]
        if size != self.nin:
            hint = "For many samples, give one row each: X[:, None]." if self.nin == 1 else ""
            raise ValueError(
                f"This layer takes {self.nin} input{'s' * (self.nin > 1)} per sample, but was "
                f"given {size}. {hint or f'Fix the data, or build the layer with nin={size}.'}"
            )
        if only is not None and activation not in (None, *ELEMENTWISE):
            out = Layer.forward(self, x)  # the activation may look at the whole layer
            return out[only] if type(x) is list else out[..., only : only + 1]
        if type(x) is list:
            return self._sample(x, range(self.nout) if only is None else [only], activation)
        if x.ndim > 2:
            out = Layer.forward(self, x.reshape(-1, size), only)
            return out.reshape(*x.shape[:-1], out.shape[1])
        if only is None:
            return Layer.forward(self, x)
        z = linear(x, self.weight[only : only + 1], self.bias[only : only + 1])
        return activation(z) if activation else z

    def _sample(self, x: list, which: Sequence[int], activation: Any) -> Any:
        inputs, scalars = row(x), self._opened()
        ws, bs = scalars.weight.rows(), scalars.bias.rows()
        sums = (dot_rows(ws[i], inputs, bs[i]) for i in which)
        if activation is None or activation in ELEMENTWISE:
            outputs = list(map(activation, sums) if activation else sums)
        else:
            outputs = on_values(activation, list(sums))
        return _bare_if_alone(outputs)

    @property
    def neurons(self) -> tuple["Neuron", ...]:
        """One Neuron for each output. Its `.w` and `.b` are cells of this layer's arrays.

        >>> layer = Layer(2, 1)
        >>> layer.neurons[0].w = [3, 4]
        >>> layer.weight
        Tensor([[3., 4.]])
        """
        return self._opened().neurons

    def _opened(self) -> "Scalars":
        if self._scalars is None:  # made on first use: a large model may never need them
            self._scalars = Scalars(self)
        return self._scalars

    def _fields(self, cells: bool) -> dict[str, Any]:
        if not cells:
            return vars(self)
        named = {k: v for neuron in self.neurons for k, v in neuron._fields(True).items()}
        return named | {k: v for k, v in vars(self).items() if k not in ("weight", "bias")}

    def __repr__(self) -> str:
        name = activation_name(self.activation)
        option = "" if isinstance(self, Linear) else f", activation={name!r}"
        return f"{type(self).__name__}({self.nin}, {self.nout}{option})"


class Linear(Layer):
    """A Layer with no activation.

    >>> Linear(3, 2).weight.shape
    (2, 3)
    """

    def __init__(self, nin: int, nout: int, *, seed: Any = None) -> None:
        super().__init__(nin, nout, activation=None, seed=seed)


class Scalars:
    """A layer under the magnifying glass: its weights as Values, and its neurons."""

    def __init__(self, layer: Layer) -> None:
        self.weight, self.bias = Grid(layer.weight), Grid(layer.bias)
        self.neurons = tuple(Neuron.__new__(Neuron) for _ in range(layer.nout))
        for i, neuron in enumerate(self.neurons):
            neuron._layer, neuron._index = layer, i


class Neuron(Module):
    """activation(w1*x1 + w2*x2 + ... + b).

    >>> neuron = Neuron(2)
    >>> neuron.w, neuron.b = [2, -1], 0.5
    >>> neuron([3, 4]).data
    2.5
    """

    def __init__(self, nin: int, *, activation: Any = "relu", seed: Any = None) -> None:
        self._layer, self._index = Layer(nin, 1, activation=activation, seed=seed), 0

    def forward(self, x: Any) -> Any:
        return Layer.forward(self._layer, x, self._index if self._layer.nout > 1 else None)

    @property
    def w(self) -> tuple[Value, ...]:
        """The weights, one for each input. Assigning writes into them.

        >>> len(Neuron(4).w)
        4
        """
        return self._layer._opened().weight.cells[self._index]

    @w.setter
    def w(self, new: Any) -> None:
        new = numbers(as_tensor(new))
        if new.shape != (self.nin,):
            raise ValueError(
                f"This neuron has {self.nin} weights, so shape {new.shape} cannot fit."
            )
        self._layer.weight.data[self._index] = new

    @property
    def b(self) -> Value:
        """The bias. Assigning writes into it.

        >>> Neuron(4).b.data
        0.0
        """
        return self._layer._opened().bias.cells[self._index][0]

    @b.setter
    def b(self, new: Any) -> None:
        self.b.data = new.item() if isinstance(new, Node) else new

    @property
    def nin(self) -> int:
        """The number of inputs.

        >>> Neuron(4).nin
        4
        """
        return self._layer.nin

    @property
    def activation(self) -> Any:
        """The activation, which the neurons of a layer share.

        >>> Neuron(4).activation
        'relu'
        """
        return self._layer.activation

    @activation.setter
    def activation(self, new: Any) -> None:
        if self._layer.nout > 1:
            raise AttributeError("A layer's neurons share one activation: set layer.activation.")
        self._layer.activation = new

    def _fields(self, cells: bool) -> dict[str, Any]:
        layer, i = self._layer, self._index
        own = {k: v for k, v in vars(self).items() if v is not layer}
        if not cells and layer.nout == 1:
            return {"weight": layer.weight, "bias": layer.bias} | own
        return {f"weight[{i}, {j}]": w for j, w in enumerate(self.w)} | {f"bias[{i}]": self.b} | own

    def __repr__(self) -> str:
        return f"Neuron({self.nin}, activation={activation_name(self.activation)!r})"


class Sequential(Module):
    """Modules or functions, applied one after another.

    >>> Sequential(Linear(3, 8), tanh, Linear(8, 2))(np.ones((5, 3))).shape
    (5, 2)
    """

    def __init__(self, *layers: Any) -> None:
        listed = len(layers) == 1 and isinstance(layers[0], (list, tuple))
        self.layers = list(layers[0] if listed else layers)
        for layer in self.layers:
            if not callable(layer) or isinstance(layer, type):
                raise TypeError(f"Give Sequential functions or built layers, not {layer!r}.")

    def forward(self, x: Any) -> Any:
        for layer in self.layers:
            if type(layer) is Layer:
                x = layer.forward(x)  # the same as layer(x), one call sooner
            elif isinstance(layer, Module) or type(x) is Tensor:
                x = layer(x)
            elif isinstance(x, Value):
                x = _bare_if_alone(on_values(layer, [x]))
            else:
                x = on_values(layer, x) if holds_nodes(x) else layer(x)
        return x

    def __getitem__(self, i: Any) -> Any:
        return Sequential(self.layers[i]) if isinstance(i, slice) else self.layers[i]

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

    def __init__(
        self,
        nin: int,
        sizes: Sequence[int],
        *,
        activation: Any = "relu",
        output_activation: Any = None,
        seed: Any = None,
    ) -> None:
        if not np.iterable(sizes) or not (sizes := list(sizes)):
            raise ValueError("Give the layers' sizes as a list, output last: MLP(2, [16, 1]).")
        activation_of(activation)
        random = random_source(seed)
        activations = [activation] * (len(sizes) - 1) + [output_activation]
        self.layers = [
            Layer(a, b, activation=f, seed=random)
            for a, b, f in zip([nin, *sizes], sizes, activations, strict=False)
        ]


def sample_or_batch(x: Any) -> Any:
    """One sample as a list of Values, or a batch as a Tensor or an array."""
    if isinstance(x, (Value, Real)):
        x = [x]
    elif isinstance(x, Iterator) or (isinstance(x, np.ndarray) and x.dtype == object):
        x = list(x)
    if not isinstance(x, (list, tuple)) or not all(isinstance(v, (Value, Real)) for v in x):
        x = as_tensor(x)
        if x.ndim > 1:
            return x
        if isinstance(x, Tensor):
            return x.values() if x.ndim else [x.values()]
        x = x.reshape(-1).tolist()
    return [v if isinstance(v, Value) else mark(Value(v, requires_grad=False), "input") for v in x]


def _bare_if_alone(outputs: Any) -> Any:
    return outputs[0] if isinstance(outputs, list) and len(outputs) == 1 else outputs


def on_values(function: Any, values: Sequence) -> Any:
    """Apply a function to each Value, or to all at once if it turns out to need a whole array."""
    try:
        first = function(values[0])
    except (AttributeError, TypeError, ValueError):  # such as z.mean(), which a Value lacks
        first = None
    # Anything that looks across cells, as softmax does, gives a Tensor.
    if isinstance(first, Value):
        return [first, *map(function, values[1:])]
    return like_sample(function, values)


def like_sample(function: Any, x: Any) -> Any:
    """Apply a function of Tensors. One sample's Values come back as Values."""
    if not isinstance(x, (list, tuple, Value)):
        return function(x)
    out = function(as_tensor([x] if isinstance(x, Value) else x))
    if not isinstance(out, Tensor) or out.ndim != 1:
        return out
    return _bare_if_alone(out.values())
