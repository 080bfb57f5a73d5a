"""What it takes to go on training as if it had never stopped: the optimiser, and the dice."""

from typing import Any

import numpy as np

from autograd import Node, Tensor
from autograd.arrays import numbers

from ..module import Module, walk
from ..optim import Optimizer
from ..samples import nodes_in
from .packing import can_pack


def state_of(optimizer: Optimizer, model: Module, leaves: dict[str, Node]) -> dict[str, Any]:
    paths = {leaf: path for path, leaf in leaves.items()}
    held = optimizer._held.leaves()
    if any(leaf not in paths for leaf in held):
        raise ValueError(
            "Nothing was saved, because the optimiser holds weights that are not in this model. "
            "Save a Module that has them all in its fields, or leave out the optimiser."
        )
    own = {name: field for name, field in vars(optimizer).items() if name not in ("_state", "_lr")}
    for name, field in own.items():
        if isinstance(field, dict) and not _is_data(field):
            raise TypeError(
                f"Nothing was saved, because the optimiser's {name} cannot be. Keep its state "
                "with self.keep(...), or leave out the optimiser."
            )
    return {
        "kind": type(optimizer).__name__,
        "options": {"lr": optimizer.lr} | {name: x for name, x in own.items() if _is_data(x)},
        "state": {
            paths[leaf]: [np.asarray(numbers(part)) for part in state]
            for leaf, state in optimizer._state.items()
            if leaf in held
        },
        "random": {path: dice.bit_generator.state for path, dice in _generators(model).items()},
    }


def mismatch(saved: dict[str, Any] | None, optimizer: Optimizer, leaves: dict[str, Node]) -> str:
    """Why this optimiser cannot take up the saved one's work, and what to do; or nothing."""
    if saved is None:
        return "It holds no optimiser. Leave that out, or use save(model, path, optimizer)."
    if saved["kind"] != type(optimizer).__name__:
        return f"It was saved with {saved['kind']}. Build one of those, or leave it out."
    held = optimizer._held.leaves()
    if held.keys().isdisjoint(leaves.values()) or any(
        leaves.get(p) not in held for p in saved["state"]
    ):
        return (
            "The saved one trained weights that this one does not hold. Build it from this model."
        )
    return ""


def resume(
    saved: dict[str, Any], optimizer: Optimizer, model: Module, leaves: dict[str, Node]
) -> None:
    for name, option in saved["options"].items():
        setattr(optimizer, name, option)
    optimizer._state = {
        leaves[path]: tuple(Tensor(part, requires_grad=False) for part in state)
        for path, state in saved["state"].items()
    }
    for path, dice in _generators(model).items():
        state = saved["random"].get(path)
        if state and state["bit_generator"] == dice.bit_generator.state["bit_generator"]:
            dice.bit_generator.state = state


def _is_data(field: object) -> bool:
    """Nodes do not count: a copy of one would no longer be the model's."""
    keys = list(field) if isinstance(field, dict) else []
    return can_pack(field) and not nodes_in([field, keys])


def _generators(model: Module) -> dict[str, np.random.Generator]:
    return {path: item for path, item in walk(model) if isinstance(item, np.random.Generator)}
