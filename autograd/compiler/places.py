"""A *place* is an array that holds the buffer position of each cell of a term.

An op that only moves cells (an index, a transpose, a stack) is applied to the place, and so costs
nothing when the program runs. If NumPy gives a view, a kernel can follow its strides. If not, the
cells are gathered. Position 0 always holds 0, so an op that pads with zeros moves places too.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

type Place = Any  # an array of positions; an int for a single number

LIMIT = 2**28  # cells: 2 GiB
LINE = 8  # cells in a cache line


class Memory:
    """Hands out the positions of one flat buffer."""

    def __init__(self) -> None:
        self.size = 1
        self.blocks: dict[int, np.ndarray] = {}  # by id

    def new(self, shape: tuple[int, ...], order: Sequence[int] | None = None) -> Place:
        """Fresh cells, which start as 0. `order` lists the axes from the slowest to the fastest."""
        if not shape:
            self.size += 1
            return self.size - 1
        start = self.size + LINE + -self.size % LINE
        self.size = start + math.prod(shape) + 1  # with gaps, so that no run leaves its block
        if self.size > LIMIT:
            raise MemoryError("This program needs over 2 GiB. Use smaller batches, or no jit.")
        block = np.arange(start, self.size - 1, dtype=np.int32)
        self.blocks[id(block)] = block
        if order is None:
            return block.reshape(shape)
        return block.reshape([shape[i] for i in order]).transpose(np.argsort(order).tolist())

    def allocate(self) -> np.ndarray:
        room = np.zeros(self.size + 2 * LINE)
        return room[-room.ctypes.data // 8 % LINE :]  # it starts on a cache line

    def is_strided(self, place: Place) -> bool:
        return np.size(place) <= 1 or id(place.base) in self.blocks


def first(place: Place) -> int:
    return place if isinstance(place, int) else int(place.flat[0]) if place.size else 0


def strides(place: np.ndarray) -> tuple[int, ...]:
    pairs = zip(place.shape, place.strides, strict=True)
    return tuple(stride // place.itemsize if n > 1 else 0 for n, stride in pairs)


def order_of_runs(place: np.ndarray) -> list[int]:
    """The axes, with the one last along which most cells lie next to each other."""
    axes = range(place.ndim)
    best = max(reversed(axes), key=lambda i: np.count_nonzero(np.diff(place, axis=i) == 1))
    return [*(i for i in axes if i != best), best]


def pieces(*columns: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Cut the runs that these all share into a few fixed widths. Gives where the pieces start."""
    n = len(columns[0])
    breaks = np.any([np.diff(column, prepend=-2) != 1 for column in columns], axis=0)
    starts = np.flatnonzero(breaks)
    left = np.diff(starts, append=n)
    for width in (32, 8, 4, 1):
        counts = left // width
        earlier = np.cumsum(counts) - counts
        if counts.any():
            yield (
                width,
                np.repeat(starts - earlier * width, counts) + width * np.arange(counts.sum()),
            )
        starts, left = starts + counts * width, left % width
