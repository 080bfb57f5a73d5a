"""`u *= 3` changes an array under all of its names and views, but only gives `u` a new node.

So a function that was written for arrays means something else on nodes, if it goes on to use those
cells under another name. `grad` and its relatives refuse such a function.
"""

from collections.abc import Iterable
from contextvars import ContextVar

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ..engine import Node, birthdays
from .convert import Array
from .indexing import index
from .storage import ArrayNode


class Overwritten:
    """For each cell that NumPy would have changed in place, the first time that it would have."""

    def __init__(self) -> None:
        self.start = next(birthdays)
        self.times: dict[int, tuple[Array, Array]] = {}  # by id: a block of memory, and its times

    def note(self, old: ArrayNode) -> None:
        if (
            old.shape and all(old.shape) and old.born > self.start
        ):  # one number never changes in place
            block = _block(old.peek())
            if id(block) not in self.times:
                low, high = byte_bounds(block)
                self.times[id(block)] = block, np.full((high - low) // block.itemsize, np.inf)
            times = self._times_of(old.peek())
            np.minimum(times, next(birthdays), out=times)

    def check(self, nodes: Iterable[Node], outputs: Iterable[Node]) -> None:
        """Raise if any of these nodes was computed from such cells afterwards, or they came out."""
        uses = [(next(birthdays), out.peek()) for out in outputs if isinstance(out, ArrayNode)]
        for node in nodes:
            uses += [(node.born, cells) for cells in _read_by(node)]
        for when, cells in uses:
            if (
                cells.size
                and id(_block(cells)) in self.times
                and self._times_of(cells).min() < when
            ):
                raise TypeError(
                    "The function changes an array in place, as in `u *= 3`, and then uses those "
                    "cells under another name or through a view. A node never changes, so that "
                    "would give another result than NumPy's. Write `u = u * 3`, and use or return "
                    "the new `u`."
                )

    def _times_of(self, cells: Array) -> Array:
        """The same view of the times as these cells are of their block."""
        block, times = self.times[id(_block(cells))]
        offset = cells.ctypes.data - byte_bounds(block)[0]
        return np.ndarray(cells.shape, float, times, offset, cells.strides)


overwritten: ContextVar[Overwritten | None] = ContextVar("overwritten", default=None)
"""Set while a function runs on nodes that stand in for its caller's plain arrays."""


def _block(array: Array) -> Array:
    """The array that this one is a view of, or itself."""
    return array.base if isinstance(array.base, np.ndarray) else array


def _read_by(node: Node) -> list[Array]:
    """The cells that a node was computed from. A view reads none until it is used itself."""
    arrays = [x.peek() for x in node.inputs if isinstance(x, ArrayNode)]
    if node.op is index and arrays and not node.shape:
        return [arrays[0][(*node.saved[1], None)]]  # just that one cell
    is_array = isinstance(node, ArrayNode)
    return [x for x in arrays if not (is_array and _block(x) is _block(node.peek()))]
