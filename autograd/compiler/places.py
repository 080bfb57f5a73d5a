"""A *place* is an array that holds the buffer position of each cell of a term.

These functions find the regular patterns in one that an instruction can follow without a gather.
"""

import math
from typing import TypeAlias

import numpy as np

Place: TypeAlias = np.ndarray


def first(place: Place | int) -> int:
    if isinstance(place, int):
        return place
    return int(place.flat[0]) if place.size else 0


def is_run(place: Place) -> bool:
    """Whether the cells lie one after another, in order."""
    return place.size < 2 or bool((np.diff(place.ravel()) == 1).all())


def is_single(place: Place) -> bool:
    return place.flat[0] == place.flat[-1] and (place == place.flat[0]).all()


def row_step(place: Place, rows: int) -> int | None:
    """The step from row to row, if the rows are evenly spaced runs."""
    grid = place.reshape(rows, -1)
    step = int(grid[min(1, rows - 1), 0] - grid[0, 0])
    expected = grid[0, 0] + step * np.arange(rows)[:, None] + np.arange(grid.shape[1])
    return step if (grid == expected).all() else None


def _memory_order(place: Place) -> list[int]:
    """The axes, from the one with the longest step to the one with the shortest."""
    steps = [
        abs(first(place.swapaxes(0, i)[1:]) - first(place)) if n > 1 else math.inf
        for i, n in enumerate(place.shape)
    ]
    axes = list(range(place.ndim))
    return sorted(axes, key=lambda i: -steps[i]) if all(steps) else axes


def layout(places: list[Place]) -> tuple[list[int], int]:
    """An order of the axes and a number of rows that leave the fewest operands to gather."""
    axes = _memory_order(max(places, key=lambda p: all(p.strides)))  # of one that is not broadcast
    grids = [p.transpose(axes) for p in places if not is_single(p)]
    cuts = [math.prod(places[0].shape[j] for j in axes[:i]) for i in range(1, len(axes))]
    cuts = [1] + [rows for rows in cuts if places[0].size >= 8 * rows]  # short rows do not pay
    return axes, min(cuts, key=lambda rows: sum(row_step(p, rows) is None for p in grids))
