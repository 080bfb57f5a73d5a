"""Module: a model is just its fields."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from reprlib import recursive_repr
from typing import Any, Self, SupportsIndex

from autograd import Node
from autograd.arrays import Array, Cell, Data, home
from autograd.compiler import current
from autograd.show import Group, running
from autograd.spellings import add_hints

from . import predicting
from .init import ROW_BY_ROW, function_name
from .tables import Layout, reordered

CONTAINERS = (list, tuple, dict, frozendict)  # where a model may keep its parts
first_looks: dict[int, Callable[..., Any]] = {}
"""By a model's id: the check that is to run its next call, since it is about to be trained."""
_inside_eval = ContextVar("inside_eval", default=False)
"""True while a module in eval mode runs. One that was never given a mode then follows it."""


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

    _layout: Layout | None = None  # what it was trained on

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if vars(self).get("training") is False and not _inside_eval.get():
            token = _inside_eval.set(True)
            try:
                return Module.__call__(self, *args, **kwargs)
            finally:
                _inside_eval.reset(token)
        if self._layout and args:  # a table's columns go by name
            args = (reordered(args[0], self._layout.columns), *args[1:])
        call = running.set(Group(type(self), self))  # so that a picture draws it as one box
        try:
            if id(self) in first_looks:
                return first_looks[id(self)](self, self.forward, args, kwargs)
            return self.forward(*args, **kwargs)
        finally:
            running.reset(call)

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

    def named_modules(self) -> list[tuple[str, Module]]:
        """This module and all those inside it.

        >>> [name for name, _ in MLP(2, [3, 1]).named_modules()]
        ['', 'layers.0', 'layers.1']
        """
        found: dict[int, tuple[str, Module]] = {}
        for name, item in walk(self):
            if isinstance(item, Module):
                found.setdefault(id(item), (name, item))
        return list(found.values())

    def zero_grad(self) -> None:
        """Reset every gradient, since `backward()` adds to what is there."""
        for leaf in stored(self):
            leaf.grad = None

    @property
    def training(self) -> bool:
        """False after `eval()`, and inside `predict`."""
        only = current(predicting.still_training)
        if only is not None:
            return id(self) in only
        return vars(self).get("training", not current(_inside_eval))

    @training.setter
    def training(self, mode: bool) -> None:
        only = predicting.still_training.get()
        if only is None:
            vars(self)["training"] = mode
        else:
            predicting.still_training.set(only | {id(self)} if mode else only - {id(self)})

    def train(self, mode: bool = True) -> Self:
        """Switch on what belongs to training only, such as dropout."""
        for _, module in self.named_modules():
            module.training = mode
        return self

    def eval(self) -> Self:
        """Switch off what belongs to training only."""
        return self.train(False)

    def predict(self, X: Data, batch_size: int | None = None) -> Array:
        """The outputs as a plain array, computed in eval mode and without a graph.

        A model made only of nn's layers takes a large X in batches. Any other may mix its rows,
        so it does that only if you give `batch_size`.

        >>> MLP(2, [4, 1]).predict([[0, 0], [0, 1], [1, 1]]).shape
        (3, 1)
        """
        return predicting.predict(self, X, batch_size)

    def _is_built_in(self) -> bool:
        """Whether no code of the user's runs in it: no subclass, and no function of their own."""
        return all(
            type(part).__module__.startswith("nn.") or any(part is f for f in ROW_BY_ROW)
            for _, part in walk(self)
            if callable(part)
        )

    def _is_one_sample(self, shape: tuple[int, ...]) -> bool:
        """For a layer with weights: whether an input of this shape is not a batch."""
        return len(shape) == 1

    def _fields(self, cells: bool) -> dict[str, Any]:
        """What to search for parameters: as single Values if `cells`, where there is a choice."""
        return vars(self)

    def _leaves(self, cells: bool) -> list[tuple[str, Any]]:
        found: dict[object, tuple[str, Node]] = {}  # by place, so that a tied one counts once
        for name, item in walk(self, cells=cells):
            if isinstance(item, Node) and item.is_leaf and item.role != "statistic":
                item.role = item.role or "parameter"
                found.setdefault(_place(item), (name, item))
        return list(found.values())

    @recursive_repr()
    def __repr__(self) -> str:
        inner = [
            f"  {name}: {_shown(item)}".replace("\n", "\n  ")
            for key, field in vars(self).items()
            for name, item in _walk(key, field, False, {id(self)}, deep=False)
            if callable(item) and item is not self
        ]
        return type(self).__name__ + ("(\n" + "\n".join(inner) + "\n)" if inner else "()")


add_hints(Module, "model")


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


def _shown(part: Callable[..., Any]) -> str:
    return repr(part) if isinstance(part, Module) else function_name(part)


def _place(item: object) -> tuple[int, tuple[int, ...] | None]:
    """Which number or array this is: the same for two windows on one cell."""
    return (id(item.owner), item.at) if isinstance(item, Cell) else (id(item), None)


def walk(model: Module, cells: bool = False) -> Iterator[tuple[str, Any]]:
    """The model and all that it holds but numbers, with dotted paths. Nothing is opened twice."""
    return _walk("", model, cells, set())


def _walk(
    name: str, item: Any, cells: bool, opened: set[int], deep: bool = True
) -> Iterator[tuple[str, Any]]:
    is_container = isinstance(item, CONTAINERS)
    if not is_container:
        yield name, item
    if not (is_container or (deep and isinstance(item, Module))) or id(item) in opened:
        return
    if not isinstance(item, tuple):
        opened.add(id(item))
    inside = item if is_container else item._fields(cells)
    for key, field in enumerate(inside) if isinstance(inside, (list, tuple)) else inside.items():
        if not isinstance(field, (int, float)):
            yield from _walk(f"{name}.{key}" if name else str(key), field, cells, opened, deep)


def node_paths(model: Module) -> dict[Node, str]:
    """Every node in a model's fields, leaf or not, with its first path. A cell gives its Tensor."""
    paths: dict[Node, str] = {}
    for path, item in walk(model):
        if isinstance(item, Node):
            paths.setdefault(home(item)[0], path)
    return paths


def statistics(model: Module) -> list[tuple[str, Node]]:
    """The running statistics, which are no parameters, each with its path."""
    return [
        (p, item) for p, item in walk(model) if isinstance(item, Node) and item.role == "statistic"
    ]


def stored(model: Module) -> list[Any]:
    """A model's parameters, as whole Tensors unless its class lists them in its own way."""
    if type(model).parameters is not Module.parameters:
        return list(model.parameters())
    return [leaf for _, leaf in model.named_tensors()]
