"""Module: a model is just its fields."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from autograd import Node, Tensor, no_grad
from autograd.toolkit import as_array, as_tensor, home, mark, numbers, position


class Module:
    """Subclass it, keep Values, Tensors and other Modules in fields, and write `forward`.

    Fields are found inside lists, tuples and dicts too.

    >>> class Line(Module):
    ...     def __init__(self):
    ...         self.slope, self.offset = Value(2.0), Value(1.0)
    ...     def forward(self, x):
    ...         return self.slope * x + self.offset
    >>> Line()(10).data
    21.0
    """

    training = True

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.forward(*args, **kwargs)

    def forward(self, x: Any) -> Any:
        """What the model computes. Call the model itself to run it.

        >>> Linear(3, 2).forward(np.ones((5, 3))).shape
        (5, 2)
        """
        raise NotImplementedError(f"Give {type(self).__name__} a method forward(self, x).")

    def parameters(self) -> list:
        """Every parameter once, frozen or not. A Layer's are scalar Values.

        >>> len(MLP(2, [16, 16, 1]).parameters())
        337
        """
        return [leaf for _, leaf in self.named_parameters()]

    def named_parameters(self) -> list[tuple[str, Any]]:
        """The parameters, each with its path in the model.

        >>> MLP(2, [1]).named_parameters()[0][0]
        'layers.0.weight[0, 0]'
        """
        return self._leaves(cells=True)

    def named_tensors(self) -> list[tuple[str, Any]]:
        """The same parameters as they are stored: a Layer's are two whole Tensors.

        >>> [name for name, _ in MLP(2, [1]).named_tensors()]
        ['layers.0.weight', 'layers.0.bias']
        """
        return self._leaves(cells=False)

    def named_modules(self) -> list[tuple[str, "Module"]]:
        """This module and all those inside it.

        >>> [name for name, _ in MLP(2, [3, 1]).named_modules()]
        ['', 'layers.0', 'layers.1']
        """
        return [pair for pair in _walk("", self, False, set()) if isinstance(pair[1], Module)]

    def zero_grad(self) -> None:
        """Reset every gradient, since `backward()` adds to what is there.

        >>> model = Neuron(1, activation=None)
        >>> model([2.0]).backward()
        >>> model.zero_grad()
        >>> model.b.grad
        0.0
        """
        for leaf in stored(self):
            leaf.grad = None

    def train(self, mode: bool = True) -> Any:
        """Switch on what belongs to training only, such as dropout.

        >>> Dropout().eval().train().training
        True
        """
        for _, module in self.named_modules():
            module.training = mode
        return self

    def eval(self) -> Any:
        """Switch off what belongs to training only.

        >>> Dropout(0.9).eval()(Tensor([[1, 2]]))
        Tensor([[1., 2.]])
        """
        return self.train(False)

    def predict(self, X: Any) -> Any:
        """The outputs as a plain array, computed in eval mode and without a graph.

        >>> MLP(2, [4, 1]).predict([[0, 0], [0, 1], [1, 1]]).shape
        (3, 1)
        """
        with in_mode(self, training=False), no_grad():
            return np.array(numbers(as_tensor(self(as_rows(self, plain(X, "X"))))))[()]

    def _fields(self, cells: bool) -> dict[str, Any]:
        """What to search for parameters: as single Values if `cells`, where there is a choice."""
        return vars(self)

    def _leaves(self, cells: bool) -> list[tuple[str, Any]]:
        return [
            (name, mark(item, "parameter"))
            for name, item in _walk("", self, cells, set())
            if isinstance(item, Node) and home(item)[0].op is None
        ]

    def __repr__(self) -> str:
        inner = [
            f"  {name}: {item!r}".replace("\n", "\n  ")
            for key, field in vars(self).items()
            for name, item in _walk(key, field, False, {id(self)}, deep=False)
            if isinstance(item, Module)
        ]
        return type(self).__name__ + ("(\n" + "\n".join(inner) + "\n)" if inner else "()")


def _walk(name: str, item: Any, cells: bool, seen: set, deep: bool = True) -> Iterator[tuple]:
    """Every Module and node in `item`, once each, with its dotted path."""
    if not isinstance(item, (Module, Node, list, tuple, dict)) or id(item) in seen:
        return
    if not isinstance(item, tuple):
        seen.add(id(item))
    if isinstance(item, (Module, Node)):
        yield name, item
        item = item._fields(cells) if deep and isinstance(item, Module) else {}
    for key, field in item.items() if isinstance(item, dict) else enumerate(item):
        yield from _walk(f"{name}.{key}" if name else str(key), field, cells, seen, deep)


def stored(model: Module) -> list:
    """A model's parameters, as whole Tensors unless its class lists them in its own way."""
    if type(model).parameters is not Module.parameters:
        return list(model.parameters())
    return [leaf for _, leaf in model.named_tensors()]


@contextmanager
def in_mode(model: Any, training: bool) -> Iterator[None]:
    """Train or eval mode for a while; then each module has its own mode back."""
    before = [(module, module.training) for _, module in model.named_modules()]
    try:
        model.train(training)
        yield
    finally:
        for module, was in before:
            module.training = was


def plain(data: Any, what: str) -> np.ndarray:
    """Data as a finite array: of float64, or of int64 if it came as integers, which can index."""
    data = numbers(data) if isinstance(data, Node) else data
    array = as_array(data, what, copy=False)
    if not np.isfinite(array).all():
        at = tuple(np.argwhere(~np.isfinite(array))[0])
        raise ValueError(
            f"Found {array[at]} {position(at, getattr(data, 'columns', None))} {what}. Fill in "
            "missing values (fillna) or drop those rows (dropna). Scaling a constant column by "
            "its spread also gives nan."
        )
    whole = np.asarray(data).dtype.kind in "iu" and np.abs(array).max(initial=0) < 2**53
    return array.astype(np.int64) if whole else array


def as_rows(model: Module, X: np.ndarray) -> np.ndarray:
    """For a model with one input, a flat array means one number per row."""
    if X.ndim != 1:
        return X
    sized = (m for _, m in model.named_modules() if hasattr(m, "nin") or hasattr(m, "weight"))
    return X[:, None] if getattr(next(sized, None), "nin", 0) == 1 else X


class Weights:
    """A field that holds a Tensor for good: assigning to it writes into that Tensor."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __set__(self, module: Module, new: Any) -> None:
        new = numbers(new) if isinstance(new, Node) else new
        if self.name in vars(module):
            vars(module)[self.name].data = new
        else:
            vars(module)[self.name] = mark(Tensor(new), "bias" if "bias" in self.name else "weight")


def weights() -> Any:
    return Weights()
