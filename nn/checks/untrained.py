"""The ways in which a model can use a weight that nothing trains, and what to say of each."""

from collections import deque
from collections.abc import Collection
from types import ModuleType

import numpy as np

from autograd import Node
from autograd.arrays import home, warn

from ..holdings import Holdings
from ..module import Module, stored, walk
from ..weights import taught

IF_MEANT = "If it is meant to stay as it is, set its requires_grad to False."


def is_a_layers(node: Node) -> bool:
    return node.role in ("weight", "bias")


def refuse_if_rebuilt(model: Module, path: str | None, known: set[str]) -> None:
    """For a weight that forward has just built: fine only if it is kept, in a field that is new."""
    if path is None or path in known:
        raise ValueError(
            f"{type(model).__name__}'s forward builds a new layer on every call, so its weights "
            "are always random. Build it once, in __init__, and keep it in a field: "
            "self.layer = Linear(...)."
        )


def check_used(
    model: Module, held: Holdings, used: Collection[Node], paths: dict[Node, str], start: int
) -> None:
    """Compare the weights that a call, begun at `start`, has used with those that will train."""
    learners = held.leaves()
    _refuse_flags(model, [node for node in used if node in learners])
    left_out = [x for x in used if x not in learners and id(x) not in taught]
    has_spares = any(is_a_layers(x) and x not in paths and x not in used for x in learners)
    for node in left_out:
        if node not in paths or not node.is_leaf or node.born < held.born:
            continue  # an optimiser may be given a part of the model on purpose
        late = (
            f"{paths[node]} will not train: it came into the model after the optimiser was built."
        )
        if is_a_layers(node) and (has_spares or node.born > start):
            raise ValueError(f"{late} Build the optimiser again, from the model itself.")
        if node.born < start and any(model is whole for whole in held.models):
            warn(f"{late} Make it in __init__. {IF_MEANT}", UserWarning)
    _warn_of_strays(model, [node for node in left_out if node not in paths and node.born < start])


def warn_if_cut_off(lost: list[Node], paths: dict[Node, str]) -> None:
    """For weights that reach the output only by way of some result's `.data`, if at all."""
    if names := [paths[node] for node in lost if node in paths and node.is_leaf]:
        warn(
            f"{names[0]} will not train: forward takes the .data of a result, which leaves the "
            "graph. Compute with the Tensor itself; or write .detach(), if you mean to stop there.",
            UserWarning,
        )


def _refuse_flags(model: Module, learning: list[Node]) -> None:
    for path, module in model.named_modules():
        flags = [name for name in ("requires_grad", "trainable") if vars(module).get(name) is False]
        if not flags:
            continue
        weights = {home(leaf)[0] for leaf in stored(module)}
        if weights and weights.issubset(learning):
            raise ValueError(
                f"{path or 'The model'} has {flags[0]} = False, which freezes nothing. Write: for "
                "_, t in layer.named_tensors(): t.requires_grad = False"
            )


def _warn_of_strays(model: Module, strays: list[Node]) -> None:
    """Of nodes from outside the model's parameters, tell of the first that looks like a weight."""
    remedy = f"Keep it in a field of the model, on its own or in a list, tuple or dict. {IF_MEANT}"
    for name, field in walk(model) if strays else ():
        if isinstance(field, Module):
            name, field = type(field).__name__, type(field)
        if not isinstance(field, Node) and not _hidden_in(field).isdisjoint(strays):
            kind = "class" if isinstance(field, type) else type(field).__name__
            where = f"in {name} will not train, since a {kind} is not searched"
            warn(f"A weight {where}. {remedy}", UserWarning)
            return
    node = next(filter(is_a_layers, strays), None)
    if node is not None:
        what = f"a layer's {node.role} of shape {node.shape}, which is not part of the model"
        warn(f"forward uses {what} and will not train. {remedy}", UserWarning)


def _hidden_in(field: object) -> set[Node]:
    """The nodes in any kind of container or object."""
    found, seen, todo = set(), set(), [field]
    while todo:
        item = todo.pop()
        if id(item) in seen or (isinstance(item, (type, ModuleType)) and item is not field):
            continue
        seen.add(id(item))
        if isinstance(item, Node):
            found.add(home(item)[0])
        elif isinstance(item, (dict, frozendict)):
            todo += item.values()
        elif isinstance(item, (list, tuple, set, frozenset, deque)):
            todo += item
        elif isinstance(item, np.ndarray):
            todo += item.flat if item.dtype == object else ()
        else:
            todo += getattr(item, "__dict__", {}).values()
    return found
