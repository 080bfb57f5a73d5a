"""Module: a model is just its fields."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self, SupportsIndex

import numpy as np

from autograd import Node, no_grad
from autograd.arrays import Array, Cell, Data, as_array, as_tensor, numbers, position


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
        """What the model computes. Call the model itself to run it."""
        raise NotImplementedError(f"Give {type(self).__name__} a method forward(self, x).")

    def parameters(self) -> list[Any]:
        """Every parameter once, frozen or not. A Layer's are scalar Values.

        >>> len(MLP(2, [16, 16, 1]).parameters())
        337
        """
        return Parameters([leaf for _, leaf in self.named_parameters()], self)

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
        """Reset every gradient, since `backward()` adds to what is there."""
        for leaf in stored(self):
            leaf.grad = None

    def train(self, mode: bool = True) -> Self:
        """Switch on what belongs to training only, such as dropout."""
        for _, module in self.named_modules():
            module.training = mode
        return self

    def eval(self) -> Self:
        """Switch off what belongs to training only."""
        return self.train(False)

    def predict(self, X: Data) -> Array:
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
        found: dict[object, tuple[str, Node]] = {}  # by place, so that a tied one counts once
        for name, item in _walk("", self, cells, set()):
            if isinstance(item, Node) and item.is_leaf:
                item.role = item.role or "parameter"
                found.setdefault(_place(item), (name, item))
        return list(found.values())

    def __repr__(self) -> str:
        inner = [
            f"  {name}: {item!r}".replace("\n", "\n  ")
            for key, field in vars(self).items()
            for name, item in _walk(key, field, False, {id(self)}, deep=False)
            if isinstance(item, Module)
        ]
        return type(self).__name__ + ("(\n" + "\n".join(inner) + "\n)" if inner else "()")


class Parameters(list[Any]):
    """A model's parameters. `p in parameters` asks for that very one, though == compares cells."""

    def __init__(self, parameters: Iterable[Node], model: Module | None = None) -> None:
        super().__init__(parameters)
        self._model, self._as_made = model, tuple(self)

    def whole_model(self) -> Module | None:
        """The model that these came from, unless some have been added or taken out since."""
        return self._model if set(map(id, self)) == set(map(id, self._as_made)) else None

    def __reduce__(self) -> tuple[object, ...]:
        return Parameters, (list(self),)  # without the model

    def __contains__(self, item: object) -> bool:
        return _place(item) in map(_place, self)

    def count(self, item: object) -> int:
        return list(map(_place, self)).count(_place(item))

    def index(
        self, item: object, start: SupportsIndex = 0, stop: SupportsIndex = sys.maxsize
    ) -> int:
        places = list(map(_place, self))
        if _place(item) not in places:
            raise ValueError(f"{item!r} is not one of these parameters.")
        return places.index(_place(item), start, stop)

    def remove(self, item: object) -> None:
        del self[self.index(item)]


def _place(item: object) -> tuple[int, tuple[int, ...] | None]:
    """Which number or array this is: the same for two windows on one cell."""
    return (id(item.owner), item.at) if isinstance(item, Cell) else (id(item), None)


def _walk(
    name: str, item: Any, cells: bool, seen: set[int], deep: bool = True
) -> Iterator[tuple[str, Any]]:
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


def stored(model: Module) -> list[Any]:
    """A model's parameters, as whole Tensors unless its class lists them in its own way."""
    if type(model).parameters is not Module.parameters:
        return list(model.parameters())
    return [leaf for _, leaf in model.named_tensors()]


@contextmanager
def in_mode(model: Module, training: bool) -> Iterator[None]:
    """Train or eval mode for a while; then each module has its own mode back."""
    before = [(module, module.training) for _, module in model.named_modules()]
    try:
        model.train(training)
        yield
    finally:
        for module, was in before:
            module.training = was


def plain(data: Data, what: str) -> Array:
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


def as_rows(model: Module, X: Array) -> Array:
    """For a model with one input, a flat array means one number per row."""
    if X.ndim != 1:
        return X
    sized = (m for _, m in model.named_modules() if hasattr(m, "nin") or hasattr(m, "weight"))
    return X[:, None] if getattr(next(sized, None), "nin", 0) == 1 else X
