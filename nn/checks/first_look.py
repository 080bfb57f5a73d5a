"""One look at a model's first graph, for weights that it uses and that nothing will train.

Building an optimiser or a training step asks for the look. It costs nothing afterwards.
"""

import weakref
from collections import deque
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from autograd import Node, Value
from autograd.arrays import holds_nodes, home, warn
from autograd.calculus import ancestors, leaves

from ..holdings import Holdings, computed_field_error
from ..module import Module, first_looks, walk
from ..tables import Layout, column_names, reordered
from ..weights import taught
from .last_op import warn_if_constant

OF_A_LAYER = ("weight", "bias")


def look_at_next_call(model: Module, held: Holdings) -> None:
    first_looks[id(model)] = FirstLook(model, held)


class FirstLook:
    """It waits in `first_looks` for a call that builds a graph, and keeps nothing alive."""

    def __init__(self, model: Module, held: Holdings) -> None:
        key = id(model)
        self._model = weakref.ref(model, lambda _: first_looks.pop(key, None))
        self._held, self._asked = weakref.ref(held), _now()
        self._known = set(_paths(model).values())

    def __call__(self, model: Module, forward: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        first_looks.pop(id(model), None)
        held, start, is_done = self._held(), _now(), False
        try:
            out = forward(*args, **kwargs)
            is_done = held is None or self._look(model, held, _nodes((args, kwargs)), out, start)
        finally:
            if not is_done:
                first_looks[id(model)] = self
        if is_done and held is not None and args:
            remember_columns(model, args[0])
        return out

    def _look(
        self, model: Module, held: Holdings, given: list[Node], out: object, start: int
    ) -> bool:
        """Raise or warn if something is wrong. False means that the next call needs a look too."""
        roots = [node for node in _nodes(out) if node.requires_grad]
        if not roots:
            return False
        warn_if_constant(out)

        def behind(node: Node) -> list[Node]:
            return [node.operands[i] for i in node.wanted] if node.born > start else []

        inputs, paths = set(given), _paths(model)
        ends = [node for node in ancestors(roots, behind) if not behind(node)]
        used = dict.fromkeys(home(node)[0] for node in ends if node not in inputs)
        for node in used:
            if not node.is_leaf and node.born < self._asked and node in paths:
                raise computed_field_error(paths[node], node)

        built = [node for node in used if node.born > start and node.role in OF_A_LAYER]
        if any(node not in paths or paths[node] in self._known for node in built):
            raise ValueError(
                f"{type(model).__name__}'s forward builds a new layer on every call, so its "
                "weights are always random. Build it once, in __init__, and keep it in a field: "
                "self.layer = ..."
            )
        self._known = set(paths.values())  # a layer may be built on first use, but only then

        learners = held.leaves()
        left_out = [node for node in used if node not in learners and id(node) not in taught]
        has_spares = any(
            x.role in OF_A_LAYER and x not in paths and x not in used for x in learners
        )
        for node in left_out:
            if node in paths and node.role in OF_A_LAYER and (has_spares or node.born > start):
                raise ValueError(
                    f"{paths[node]} would not train: it came into the model after the optimiser "
                    "was given its list. Build the optimiser again, from the model itself."
                )
        _warn_of_strays(
            model, [node for node in left_out if node not in paths and node.born < start]
        )
        return not built


def remember_columns(model: Module, X: Any) -> Any:
    """For training outside `fit`: X in the model's order, whose names the model then keeps."""
    known = model._layout.columns if model._layout else None
    X = reordered(X, known)
    if (names := column_names(X)) and names != known:
        model._layout = Layout((len(names),), names)
    return X


def _warn_of_strays(model: Module, strays: list[Node]) -> None:
    """Of nodes from outside the model's parameters, tell of the first that looks like a weight."""
    remedy = (
        "Keep it in a field of the model, on its own or in a list, tuple or dict. If it is meant "
        "to stay as it is, set its requires_grad to False."
    )
    for name, field in walk(model) if strays else ():
        if not isinstance(field, (Module, Node)) and not _hidden_in(field).isdisjoint(strays):
            where = f"in {name} will not train, since a {type(field).__name__} is not searched"
            return warn(f"A weight {where}. {remedy}", UserWarning)
    for node in strays:
        if node.role in OF_A_LAYER:
            what = f"a layer's {node.role} of shape {node.shape}, which is not part of the model"
            return warn(f"forward uses {what} and will not train. {remedy}", UserWarning)


def _hidden_in(field: object) -> set[Node]:
    """The nodes in any kind of container or object."""
    found, seen, todo = set(), set(), [field]
    while todo:
        item = todo.pop()
        if id(item) in seen or isinstance(item, (type, ModuleType)):
            continue
        seen.add(id(item))
        if isinstance(item, Node):
            found.add(home(item)[0])
        elif isinstance(item, dict):
            todo += item.values()
        elif isinstance(item, (list, tuple, set, frozenset, deque)):
            todo += item
        elif isinstance(item, np.ndarray):
            todo += item.flat if item.dtype == object else ()
        else:
            todo += getattr(item, "__dict__", {}).values()
    return found


def _paths(model: Module) -> dict[Node, str]:
    paths: dict[Node, str] = {}
    for name, item in walk(model):
        if isinstance(item, Node):
            paths.setdefault(home(item)[0], name)
    return paths


def _nodes(tree: object) -> list[Node]:
    found = []
    for item in leaves(tree):
        found += list(item.flat) if holds_nodes(item) else [item]
    return [item for item in found if isinstance(item, Node)]


def _now() -> int:
    """Later than the birth of every node so far."""
    return Value(0.0).born
