"""Which leaves an optimiser is to change. It follows a model whose parts are replaced."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from autograd import Node
from autograd.arrays import Array, home

from .module import Module, Parameters, stored
from .weights import replaced

Params = Module | Node | Iterable[Module | Node]


class Holdings:
    def __init__(self, params: Params) -> None:
        if callable(params) and not isinstance(params, Module):
            raise TypeError(
                "Give the optimiser model.parameters(), with its brackets, or the model."
            )
        if isinstance(params, Parameters) and params.is_whole():
            params = params.model
        given = [params] if isinstance(params, (Module, Node)) else list(params)
        self._models = tuple(item for item in given if isinstance(item, Module))
        self._listed = tuple(_checked(item) for item in given if not isinstance(item, Module))
        self._listed_owners = tuple({home(param)[0]: None for param in self._listed})
        for owner in self._listed_owners:
            replaced.pop(id(owner), None)
        self._find()
        if not self._masks:
            raise ValueError(
                "The optimiser was given no parameters. Keep the model's layers, Values and "
                "Tensors in its fields (self.layer = ...), and pass model.parameters()."
            )

    def leaves(self) -> dict[Node, Array | None]:
        """The leaves as they are stored, each with a mask if only some of its cells were given."""
        if replaced and any(id(owner) in replaced for owner in self._listed_owners):
            raise RuntimeError(
                "One of this optimiser's weights has been replaced in its layer, so the new one "
                "would not train. Build the optimiser again."
            )
        now = _contents(self._containers)
        if len(now) != len(self._then) or not all(map(operator.is_, now, self._then)):
            self._find()
        return self._masks

    def _find(self) -> None:
        masks: dict[Node, Array] = {}
        for param in [*(p for model in self._models for p in stored(model)), *self._listed]:
            leaf, at = home(_checked(param))
            if leaf not in masks:
                masks[leaf] = np.zeros(leaf.shape, bool)
                leaf.role = leaf.role or "parameter"
            masks[leaf][at] = True
        self._masks = {leaf: None if mask.all() else mask for leaf, mask in masks.items()}
        self._containers = tuple(_containers(self._models, set()))
        self._then = _contents(self._containers)


def _checked(param: object) -> Node:
    if not isinstance(param, Node) or home(param)[0].op is not None:
        raise TypeError(
            f"An optimiser changes leaves, and {param!r} is not one. Give it the Values or Tensors "
            "that you made yourself, or model.parameters()."
        )
    return param


def _contents(containers: Iterable[Any]) -> tuple[Any, ...]:
    """What these modules, dicts, lists and tuples hold."""
    found: list[Any] = []
    for container in containers:
        fields = vars(container) if isinstance(container, Module) else container
        found += fields.values() if isinstance(fields, dict) else fields
    return tuple(found)


def _containers(item: object, seen: set[int]) -> list[Any]:
    """The modules, dicts, lists and tuples on the way from `item` to any module or node."""
    if not isinstance(item, (Module, dict, list, tuple)) or id(item) in seen:
        return []
    seen.add(id(item))
    inside = _contents([item])
    deeper = [container for field in inside for container in _containers(field, seen)]
    on_the_way = isinstance(item, Module) or any(isinstance(x, (Module, Node)) for x in inside)
    return [item, *deeper] if deeper or on_the_way else []
