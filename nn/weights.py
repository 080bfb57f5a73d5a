"""A layer's weight fields, and what assigning to one means."""

from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import numpy as np

from autograd import Node, Tensor
from autograd.arrays import Data, as_tensor, numbers
from autograd.engine import order

replaced: WeakValueDictionary[int, Node] = WeakValueDictionary()
"""By id, the Tensors that another has pushed out of a layer. An optimiser may still hold one."""
tied: WeakValueDictionary[int, Node] = WeakValueDictionary()
"""By id, those that a second layer holds, and which may therefore leave one."""
taught: WeakValueDictionary[int, Node] = WeakValueDictionary()
"""By id, the Tensors that an optimiser has held or a file has filled: they were not forgotten."""


class Weights:
    """A field that holds a leaf Tensor, or None for a bias that the layer does without.

    Assign a tracked leaf, such as another layer's weight, and the two are one. Numbers, arrays and
    untracked Tensors are copied in.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.role = name, "bias" if "bias" in name else "weight"

    if TYPE_CHECKING:  # with no __get__, Python reads the field like any other

        def __get__(self, module: object, owner: type) -> Tensor: ...

    def __set__(self, module: object, new: Data | None) -> None:
        old: Tensor | None = vars(module).get(self.name)
        if new is None and self.name == "bias" and old is None:
            vars(module)[self.name] = None
            return
        if isinstance(new, Tensor) and new.is_leaf and new.requires_grad and new.ndim:
            if old is not None and old.shape != new.shape:
                raise ValueError(
                    f"{self.name} has shape {old.shape}, so it cannot share a Tensor of shape "
                    f"{new.shape}. Build both layers with the same sizes."
                )
            _note_exchange(old, new)
        elif old is None:
            new = Tensor(numbers_to_copy(new, self.name, own=None))
        else:
            old.data = numbers_to_copy(new, self.name, own=old)
            return
        new.role = self.role
        vars(module)[self.name] = new


class Statistic(Weights):
    """A field that holds a Tensor which is measured, not trained. What is assigned is copied in."""

    def __set__(self, module: object, new: Any) -> None:
        data = numbers(new) if isinstance(new, Node) else new
        if self.name not in vars(module):
            vars(module)[self.name] = Tensor(
                np.zeros(np.shape(data)), self.name, requires_grad=False
            )
        statistic = vars(module)[self.name]
        statistic.data, statistic.role = data, "statistic"


def _note_exchange(old: Tensor | None, new: Tensor) -> None:
    if old is new:
        return
    if old is not None and tied.pop(id(old), None) is None:
        replaced[id(old)] = old
    if replaced.pop(id(new), None) is None and new.role in ("weight", "bias"):
        tied[id(new)] = new


def numbers_to_copy(new: Any, name: str, own: Node | None) -> Any:
    """The numbers in `new`, unless a copy would cut it off from some other weight's gradient."""
    if isinstance(new, Node) and new.is_leaf and not new.role:  # made just to carry the numbers
        return numbers(new)
    tensor = as_tensor(new)
    if not isinstance(tensor, Tensor):
        return tensor
    if tensor.requires_grad and any(x.op is None and x is not own for x in order(tensor)):
        raise TypeError(
            f"{name} cannot be copied from other weights or tracked results: their gradient "
            "would be lost. To copy the numbers, assign its .data. To tie weights, assign a whole "
            "weight as it is, or use the expression in forward, as in x @ encoder.weight."
        )
    return numbers(tensor)
