"""From a model to what is saved of it, and back."""

from typing import Any

import numpy as np

from autograd import Node, Tensor, Value
from autograd.arrays import home, numbers

from ..module import Module, walk
from ..optim import Optimizer
from ..tables import Layout
from ..weights import taught
from . import fields, resuming
from .formats import Saved
from .structure import structure


def saved_from(model: Module, optimizer: Optimizer | None) -> Saved:
    leaves = _leaves(model)
    optional = [path for path, leaf in leaves.items() if _is_optional(leaf)]
    tensors = {path: np.asarray(numbers(leaf)) for path, leaf in leaves.items()}
    for path, array in tensors.items():
        if not np.isfinite(array).all() and path not in optional:
            raise ValueError(f"Nothing was saved, because {path} holds inf or nan.")
    layouts = {path: list(m._layout) for path, m in model.named_modules() if m._layout}
    state = None if optimizer is None else resuming.state_of(optimizer, model, leaves)
    return Saved(tensors, structure(model), optional, fields.found_in(model), layouts, state)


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

    data = dict(saved.fields)
    for path, array in saved.tensors.items():
        leaf = leaves.get(path)
        if leaf is None or leaf.shape != array.shape:
            kind = Tensor if array.ndim else Value
            data[path] = kind(array, requires_grad=False)
            continue
        leaf.data = array
        if isinstance(leaf, Tensor):
            taught[id(leaf)] = leaf
    fields.put_back(model, data)
    for path, module in model.named_modules():
        layout = Layout(*saved.layouts[path]) if path in saved.layouts else None
        if module._layout != layout:
            module._layout = layout


def _differences(saved: Saved, model: Module, leaves: dict[str, Any]) -> list[str]:
    def differs(path: str, theirs: object, ours: object) -> str:
        return f"{path or 'the whole'} is {theirs} in the file but {ours} in the model"

    needed = {path: leaf for path, leaf in leaves.items() if not _is_optional(leaf)}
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
        if ours.get(path, theirs) != theirs:
            problems.append(differs(path, theirs, ours[path]))
    return problems


def _is_optional(leaf: Node) -> bool:
    """Whether it is kept like an array, since it may be an output that `predict` left there."""
    return not leaf.requires_grad and leaf.role in ("", "parameter", "input")


def _leaves(model: Module) -> dict[str, Any]:
    pairs = model.named_tensors()
    pairs += [(p, x) for p, x in walk(model) if isinstance(x, Node) and x.role == "statistic"]
    if type(model).parameters is not Module.parameters:  # it may list some that no field holds
        found = {leaf for _, leaf in pairs}
        extra = [p for p in model.parameters() if p not in found and home(p)[0] not in found]
        pairs += [(f"parameters.{i}", p) for i, p in enumerate(extra)]
    if len(dict(pairs)) < len(pairs):
        raise ValueError("Two parameters have the same dotted name. Rename a field or a dict key.")
    return dict(pairs)
