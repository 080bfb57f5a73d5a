"""`u *= 3` changes an array under all of its names and views, but only gives `u` a new node.

So a function that was written for arrays means something else on nodes, if it goes on to use those
cells under another name. `grad`, its relatives and `jit` refuse such a function.
"""

import weakref
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ..engine import Op
from ..scalar.modes import muted, setting
from ..trees import leaves
from .convert import Array, Function
from .indexing import index
from .storage import ArrayNode


class Overwritten:
    """The cells that NumPy would have changed in place by now."""

    def __init__(self, start: int) -> None:
        self.start = start  # an older node is a node to its user too
        self.masks: dict[int, Array] = {}  # by the id of a block of memory, for as long as it lives
        self.untracked: set[int] = set()  # the blocks that were not reached through grad's own copy

    def note(self, old: ArrayNode) -> None:
        cells = old.peek()
        if not cells.ndim or not cells.size or old.born < self.start:
            return  # NumPy never changes one number in place
        block = _block(cells)
        if id(block) not in self.masks:
            low, high = byte_bounds(block)
            self.masks[id(block)] = np.zeros((high - low) // block.itemsize, bool)
            weakref.finalize(block, self.masks.pop, id(block))
        self._mask_of(cells)[...] = True
        if not old.requires_grad:
            self.untracked.add(id(block))

    def reach_the_owner_of(self, cells: Array) -> bool:
        """Whether the caller who passed this array would find it changed."""
        return id(_block(cells)) in self.untracked

    def check_op(self, op: Op, saved: tuple[Any, ...]) -> None:
        """Raise if an op has read any of them. A view reads nothing until it is used itself."""
        if self.masks and not muted.get():  # a rule needs the numbers as they were
            *inputs, out = saved
            read = [x for x in inputs if type(x) is np.ndarray and _block(x) is not _block(out)]
            self.check(read, at=saved[1] if op is index else ())

    def check(self, arrays: Iterable[Array], at: tuple[Any, ...] = ()) -> None:
        for cells in arrays:
            if cells.size and id(_block(cells)) in self.masks and self._mask_of(cells)[at].any():
                raise TypeError(
                    "The function changes an array in place, as in `u *= 3`, and then uses those "
                    "cells under another name or through a view. A node never changes, so that "
                    "would give another result than NumPy's. Write `u = u * 3`, and use or return "
                    "the new `u`."
                )

    def _mask_of(self, cells: Array) -> Array:
        """The same view of the block's mask as these cells are of the block."""
        block = _block(cells)
        offset = (cells.ctypes.data - byte_bounds(block)[0]) // block.itemsize
        strides = [stride // block.itemsize for stride in cells.strides]
        return np.ndarray(cells.shape, bool, self.masks[id(block)], offset, strides)


overwritten: ContextVar[Overwritten | None] = ContextVar("overwritten", default=None)


def as_on_arrays(function: Function, start: int) -> Function:
    """The function, for a run in which the nodes born since `start` stand in for plain arrays."""

    def guarded(*args: Any, **kwargs: Any) -> Any:
        changes = overwritten.get() or Overwritten(start)
        with setting(overwritten, changes):
            result = function(*args, **kwargs)
        changes.check(x.peek() for x in leaves(result) if isinstance(x, ArrayNode))
        return result

    return guarded


def _block(array: Array) -> Array:
    """The array that this one is a view of, or itself."""
    return array.base if isinstance(array.base, np.ndarray) else array
