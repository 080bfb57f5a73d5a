"""Which leaves an optimiser is to change. It follows a model whose parts are replaced."""

import operator
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from autograd import Node, Tensor, Value
from autograd.arrays import Array, home

from .module import CONTAINERS, Module, Parameters, stored, walk
from .weights import replaced, taught

Params = Module | Node | Iterable[Module | Node]


class Holdings:
    """What an optimiser was given, and the leaves that this comes to at present."""

    def __init__(self, params: Params) -> None:
        if callable(params) and not isinstance(params, Module):
            raise TypeError(
                "Give the optimiser model.parameters(), with its brackets, or the model."
            )
        if isinstance(params, Parameters) and (model := params.whole_model()) is not None:
            params = model
        given = [params] if isinstance(params, (Module, Node)) else list(params)
        self.models = tuple(item for item in given if isinstance(item, Module))
        self._listed = tuple(_checked(item) for item in given if not isinstance(item, Module))
        self._listed_owners = tuple({home(param)[0]: None for param in self._listed})
        self.born, self.steps = now(), 0  # for the checks on early steps
        self._masks: dict[Node, Array | None] = {}
        self._fields: tuple[tuple[Module, frozenset[str]], ...] = ()
        self._find()
        if not self._masks:
            for name, item in chain(*map(walk, self.models)):
                if isinstance(item, Node) and not item.is_leaf:
                    raise computed_field_error(name, item)
            raise ValueError(
                "The optimiser was given no parameters. Keep the model's layers, Values and "
                "Tensors in its fields (self.layer = ...), and pass model.parameters()."
            )

    def leaves(self) -> dict[Node, Array | None]:
        """The leaves as they are stored, each with a mask if only some of its cells were given."""
        if replaced and any(id(owner) in replaced for owner in self._listed_owners):
            raise RuntimeError(
                "One of this optimiser's weights has been replaced in its layer, so the new one "
                "would not train. Build the optimiser again, from the model as it is now."
            )
        now = tuple(chain(*self._views))
        if len(now) != len(self._then) or not all(map(operator.is_, now, self._then, strict=False)):
            self._find()
        return self._masks

    def moving_cells(self, leaf: Node) -> Array | None:
        """A mask of the cells that were given and are not frozen; None if that is all of them."""
        given = self._masks[leaf]
        if isinstance(leaf, Tensor) and type(leaf.trainable) is np.ndarray:
            return leaf.trainable if given is None else given & leaf.trainable
        return given

    def _find(self) -> None:
        masks: dict[Node, Array] = {}
        late = self._late_fields()
        found = [param for model in self.models for param in stored(model) if param not in late]
        for param in [*found, *self._listed]:
            leaf, at = home(_checked(param))
            if leaf not in masks:
                masks[leaf] = np.zeros(leaf.shape, bool)
                leaf.role = leaf.role or "parameter"
                if isinstance(leaf, Tensor):
                    taught[id(leaf)] = leaf
            masks[leaf][at] = True
        self._masks = {leaf: None if mask.all() else mask for leaf, mask in masks.items()}
        self._views = tuple(map(_contents, _containers(self.models, set())))
        self._then = tuple(chain(*self._views))

    def _late_fields(self) -> set[Node]:
        """New nodes in fields that had none when we first saw them, such as a cached mask."""
        first_seen = {id(module): names for module, names in self._fields}
        late, fields = set(), []
        for module in [module for model in self.models for _, module in model.named_modules()]:
            nodes = {name: x for name, x in vars(module).items() if isinstance(x, Node)}
            names = first_seen.get(id(module), frozenset(nodes))
            late |= {node for name, node in nodes.items() if name not in names}
            fields.append((module, names))
        self._fields = tuple(fields)
        return {x for x in late if x not in self._masks and x.role not in ("weight", "bias")}

    def __getstate__(self) -> dict[str, object]:
        """Without what it has seen of the model, so that a copy looks at its own."""
        return {**vars(self), "_views": (), "_then": (None,)}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, born=now())  # like the weights, which were copied just before


def now() -> int:
    """Later than the birth of every node so far."""
    return Value(0.0).born


def computed_field_error(name: str, node: Node) -> ValueError:
    kind = "Tensor" if isinstance(node, Tensor) else "Value"
    return ValueError(
        f"{name} would never train: it is a result that was computed once, and only leaves are "
        f"trained. For a weight, do the arithmetic inside the brackets: {kind}(data * 0.01). For a "
        "constant, add .detach(). If it is to follow other weights, compute it in forward."
    )


def _checked(param: object) -> Node:
    if not isinstance(param, Node) or not param.is_leaf:
        raise TypeError(
            f"An optimiser changes leaves, and {param!r} is not one. Give it the Values or Tensors "
            "that you made yourself, or model.parameters()."
        )
    return param


def _contents(container: Any) -> Iterable[object]:
    """What a module, dict, list or tuple holds, as a view that follows later changes."""
    fields = vars(container) if isinstance(container, Module) else container
    return fields.values() if isinstance(fields, (dict, frozendict)) else fields


def _containers(item: object, seen: set[int]) -> list[Any]:
    """The modules, dicts, lists and tuples on the way from `item` to any module or node."""
    if not isinstance(item, (Module, *CONTAINERS)) or id(item) in seen:
        return []
    seen.add(id(item))
    inside = _contents(item)
    deeper = [container for field in inside for container in _containers(field, seen)]
    on_the_way = isinstance(item, Module) or any(isinstance(x, (Module, Node)) for x in inside)
    return [item, *deeper] if deeper or on_the_way else []
