"""From a model to what is saved of it, and back."""

from typing import Any

import numpy as np

from autograd import Node, Tensor
from autograd.arrays import home, numbers

from ..checks.untrained import is_a_layers
from ..module import Module, statistics, walk
from ..optim import Optimizer
from ..tables import Layout
from ..weights import taught
from . import fields, resuming
from .formats import Saved
from .structure import agree, structure


def saved_from(model: Module, optimizer: Optimizer | None) -> Saved:
    leaves = _leaves(model)
    optional = [path for path, leaf in leaves.items() if fields.is_constant(leaf)]
    tensors = {path: np.asarray(numbers(leaf)) for path, leaf in leaves.items()}
    for path, array in tensors.items():
        if not np.isfinite(array).all() and path not in optional:
            raise ValueError(f"Nothing was saved, because {path} holds inf or nan.")
    layouts = {path: list(m._layout) for path, m in model.named_modules() if m._layout}
    state = None if optimizer is None else resuming.state_of(optimizer, model, leaves)
    results = [path for path, item in walk(model) if isinstance(item, Node) and _is_result(item)]
    data = fields.found_in(model)
    return Saved(tensors, structure(model), optional, results, data, layouts, state)


def restore(saved: Saved, model: Module, optimizer: Optimizer | None, file: object) -> None:
    leaves = _leaves(model)
    if problems := _differences(saved, model, leaves):
        raise ValueError(
            f"{file} does not fit this model: {'; '.join(problems[:4])}. "
            "Build the model as it was when it was saved."
        )
    if optimizer is not None:
        if problem := resuming.mismatch(saved.optimizer, optimizer, leaves):
            raise ValueError(f"{file} does not fit this optimiser. {problem}")
        resuming.resume(saved.optimizer or {}, optimizer, model, leaves)

    for path, leaf in leaves.items():
        if path in saved.tensors and leaf.shape == saved.tensors[path].shape:
            leaf.data = saved.tensors[path]
            if isinstance(leaf, Tensor):
                taught[id(leaf)] = leaf
    fields.put_back(model, saved.fields)
    for path, module in model.named_modules():
        layout = Layout(*saved.layouts[path]) if path in saved.layouts else None
        if module._layout != layout:
            module._layout = layout


def _differences(saved: Saved, model: Module, leaves: dict[str, Any]) -> list[str]:
    def differs(path: str, theirs: object, ours: object) -> str:
        return f"{path or 'the whole'} is {theirs} in the file but {ours} in the model"

    cached = {path for path, leaf in leaves.items() if _is_result(leaf)}.union(saved.results)
    needed = {path: x for path, x in leaves.items() if path not in cached or is_a_layers(x)}
    problems = [f"{path} is not in the file" for path in needed if path not in saved.tensors]
    for path, array in saved.tensors.items():
        if path in saved.optional and path not in needed:
            continue
        if path not in leaves:
            problems.append(f"{path} is not in the model")
        elif array.shape != leaves[path].shape:
            problems.append(differs(path, array.shape, leaves[path].shape))
    ours = structure(model)
    for path, theirs in saved.structure.items():
        if not agree(theirs, ours.get(path, theirs)):
            problems.append(differs(path, theirs, ours[path]))
    return problems


def _is_result(node: Node) -> bool:
    """Whether this may be just an activation, which a call has left in a field."""
    if fields.is_constant(node):
        return not isinstance(node, Tensor) or node.is_result  # a Value does not tell
    return not node.is_leaf


def _leaves(model: Module) -> dict[str, Any]:
    pairs = model.named_tensors() + statistics(model)
    if type(model).parameters is not Module.parameters:  # it may list some that no field holds
        found = {leaf for _, leaf in pairs}
        extra = [p for p in model.parameters() if p not in found and home(p)[0] not in found]
        pairs += [(f"parameters.{i}", p) for i, p in enumerate(extra)]
    if len(dict(pairs)) < len(pairs):
        raise ValueError("Two parameters have the same dotted name. Rename a field or a dict key.")
    return dict(pairs)
