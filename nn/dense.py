"""Neuron and Layer: one model at two magnifications.

One sample builds a graph of scalar Values, to draw and step through. A batch builds a few Tensor
nodes, and runs at BLAS speed. Both read the same weights and give the same numbers.
"""

from typing import Any, Self

import numpy as np

from autograd import Tensor, Value, dot
from autograd.arrays import Array, ArrayOp, Cell, Data, as_array, home

from .init import (
    ELEMENTWISE,
    Activation,
    Seed,
    activation_name,
    activation_of,
    count,
    random_weights,
)
from .module import Module
from .samples import Sample, as_outputs, on_values, sample_or_batch
from .weights import Weights, numbers_to_copy


class Neuron(Module):
    """activation(w1*x1 + w2*x2 + ... + b). Its weights are one row of a Layer's.

    >>> neuron = Neuron(2)
    >>> neuron.w, neuron.b = [2, -1], 0.5
    >>> neuron([3, 4]).data
    2.5
    """

    def __init__(self, nin: int, *, activation: Activation = "relu", seed: Seed = None) -> None:
        self._layer, self._index = Layer(nin, 1, activation=activation, seed=seed), 0

    def forward(self, x: Data) -> Any:
        x = sample_or_batch(x, self.nin)
        activation = activation_of(self.activation)
        if isinstance(x, Sample) and activation in ELEMENTWISE:
            return activation(dot(self.w, x, bias=self.b))

        # A batch, or an activation such as softmax, takes the whole layer.
        outputs, i = Layer.forward(self._layer, x), self._index
        if self._layer.nout == 1:
            return outputs
        return outputs[i] if isinstance(x, Sample) else outputs[..., i : i + 1]

    @property
    def w(self) -> tuple[Value, ...]:
        """The weights, one for each input. Assigning writes into them."""
        return self._layer.magnified().weights[self._index]

    @w.setter
    def w(self, new: Any) -> None:
        if np.shape(new) != (self.nin,):
            raise ValueError(
                f"This neuron has {self.nin} weights: shape {np.shape(new)} cannot fit."
            )
        if isinstance(new, Tensor):
            new = numbers_to_copy(new, "A weight", own=self._layer.weight)
        row = [_number_to_copy(given, cell) for given, cell in zip(new, self.w, strict=True)]
        for cell, number in zip(self.w, as_array(row, "the weights"), strict=True):
            cell.data = number

    @property
    def b(self) -> Any:
        """The bias, a Value; None if the layer has none. Assigning writes into it."""
        return self._layer.magnified().biases[self._index]

    @b.setter
    def b(self, new: Data) -> None:
        if self.b is None:
            raise AttributeError("This neuron has no bias: build its layer with bias=True.")
        self.b.data = _number_to_copy(new, self.b)

    @property
    def nin(self) -> int:
        """The number of inputs."""
        return self._layer.nin

    @property
    def activation(self) -> Activation:
        """The activation, which the neurons of a layer share."""
        return self._layer.activation

    @activation.setter
    def activation(self, new: Activation) -> None:
        if self._layer.nout > 1:
            raise AttributeError("A layer's neurons share one activation: set layer.activation.")
        self._layer.activation = new

    def _fields(self, cells: bool) -> dict[str, Any]:
        layer, i = self._layer, self._index
        own = {name: field for name, field in vars(self).items() if field is not layer}
        own["activation"] = layer.activation
        if not cells and layer.nout == 1:
            return {"weight": layer.weight, "bias": layer.bias} | own
        return {f"weight[{i}, {j}]": w for j, w in enumerate(self.w)} | {f"bias[{i}]": self.b} | own

    def __repr__(self) -> str:
        return f"Neuron({self.nin}, activation={activation_name(self.activation)!r})"


def weighted_sums(x: Array, W: Array, b: Array) -> Array:
    """What every neuron of a layer adds up, for a batch: x has a sample in each row, W a neuron."""
    return x @ W.T + b


# That line is one op, so that a layer is one step of a picture or a walkthrough, with these rules.
# fmt: off
linear = ArrayOp("linear", "{} @ {}.T + {}", weighted_sums,
                 lambda upstream, x, W, *rest: upstream @ W,
                 lambda upstream, x, W, *rest: upstream.T @ x,
                 lambda upstream, x, W, *rest: upstream.sum(axis=0), compound=True)
unbiased = ArrayOp("linear", "{} @ {}.T", lambda x, W: x @ W.T, *linear.rules[:2], compound=True)
# fmt: on


class Layer(Module):
    """`nout` neurons that look at the same `nin` inputs: activation(x @ weight.T + bias).

    >>> layer = Layer(2, 3)
    >>> len(layer([1.0, 2.0])), layer(np.ones((5, 2))).shape
    (3, (5, 3))
    """

    weight = Weights()
    bias = Weights()

    def __init__(
        self,
        nin: int,
        nout: int,
        *,
        activation: Activation = "relu",
        bias: bool = True,
        seed: Seed = None,
    ) -> None:
        self.nin, self.nout = count("nin", nin), count("nout", nout)
        self.activation = activation
        self.weight = random_weights((nout, nin), activation, seed)
        self.bias = np.zeros(nout) if bias else None
        self._scalars: Scalars | None = None

    def forward(self, x: Data) -> Any:
        x = sample_or_batch(x, self.nin)
        activation = activation_of(self.activation)
        if isinstance(x, Sample):
            if activation in ELEMENTWISE:
                return as_outputs([neuron.forward(x) for neuron in self.neurons])
            sums = [dot(neuron.w, x, bias=neuron.b) for neuron in self.neurons]
            return as_outputs(on_values(activation, sums))

        rows = x if x.ndim == 2 else x.reshape(-1, self.nin)
        W, b = self.weight, self.bias
        out = activation(unbiased(rows, W) if b is None else linear(rows, W, b))
        return out if x.ndim == 2 else out.reshape(*x.shape[:-1], out.shape[1])

    @property
    def neurons(self) -> tuple[Neuron, ...]:
        """One Neuron for each output. Its `.w` and `.b` are cells of this layer's arrays.

        >>> layer = Layer(2, 1)
        >>> layer.neurons[0].w = [3, 4]
        >>> layer.weight
        Tensor([[3., 4.]])
        """
        return self.magnified().neurons

    def magnified(self) -> Scalars:
        """The layer as single numbers. They are made on first use: a large model may need none."""
        scalars = self._scalars
        if scalars is None or scalars.weight is not self.weight or scalars.bias is not self.bias:
            scalars = self._scalars = Scalars(self, scalars)
        return scalars

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self), _scalars=None)  # these neurons belong to the original
        return twin

    def _fields(self, cells: bool) -> dict[str, Any]:
        if not cells:
            return vars(self)
        named = {name: cell for n in self.neurons for name, cell in n._fields(True).items()}
        return named | {k: field for k, field in vars(self).items() if k not in ("weight", "bias")}

    def __repr__(self) -> str:
        name = activation_name(self.activation)
        option = "" if isinstance(self, Linear) else f", activation={name!r}"
        option += ", bias=False" if self.bias is None else ""
        return f"{type(self).__name__}({self.nin}, {self.nout}{option})"


class Linear(Layer):
    """A Layer with no activation.

    >>> Linear(3, 2).weight.shape
    (2, 3)
    """

    def __init__(self, nin: int, nout: int, *, bias: bool = True, seed: Seed = None) -> None:
        super().__init__(nin, nout, activation=None, bias=bias, seed=seed)


class Scalars:
    """A layer under the magnifying glass: its neurons, and its weights as Values."""

    def __init__(self, layer: Layer, earlier: Scalars | None) -> None:
        self.weight, self.bias = layer.weight, layer.bias
        self.weights: tuple[tuple[Value, ...], ...] = tuple(map(tuple, layer.weight.values()))
        self.biases = (None,) * layer.nout if layer.bias is None else tuple(layer.bias.values())
        self.neurons: tuple[Neuron, ...] = earlier.neurons if earlier else ()
        if not earlier:
            self.neurons = tuple(Neuron.__new__(Neuron) for _ in range(layer.nout))
            for i, neuron in enumerate(self.neurons):
                neuron._layer, neuron._index = layer, i


def _number_to_copy(new: Any, weight: Value) -> Any:
    """A number for one weight, which is a cell of an array and so cannot be shared."""
    if isinstance(new, Cell) and new.role and new.requires_grad and new is not weight:
        raise TypeError(
            "One weight of a neuron cannot be tied to another. To copy the number, assign its "
            ".data. To tie two layers, write b.weight = a.weight."
        )
    return numbers_to_copy(new, "A weight", own=home(weight)[0])
