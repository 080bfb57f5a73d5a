"""Choose a kernel's loops: their order, the axis of its vectors, and its tile.

Any choice gives the right result. The costs are rough counts of the processor's cycles. Each place
here has the axes of the result and then the depth, which is 1 long if there is no fold.
"""

import math
from itertools import chain

import numpy as np

from . import machine
from .kernels import COLUMNS, DEPTH, ROWS, Formula, Kernel
from .places import strides

LATENCY = 8  # a processor needs this many independent sums to keep busy


def best_order(
    formula: Formula, reads: list[np.ndarray], stores: list[np.ndarray], factors: list[np.ndarray]
) -> tuple[list[int], list[int]]:
    """The axes of the result from the outside in, and those that vectors are to lie along."""
    places = [*reads, *stores, *factors]
    *shape, depth = places[-1].shape
    steps, cells, lanes = list(map(strides, places)), math.prod(shape), machine.processor.lanes
    of_factors = steps[len(steps) - len(factors) :]

    def outermost_first(i: int) -> tuple[bool, int]:
        shared = any(step[i] == 0 for step in of_factors)  # good for the rows of a tile
        return shared, -sum(abs(step[i]) for step in steps)

    def cost(axes: list[int]) -> float:
        i, n = axes[-1], math.prod([*shape, depth][j] for j in axes)
        share = math.ceil(n / lanes) / n
        spread = [step[i] not in (0, 1) for step in steps]
        # Cells that lie apart move one by one. Those of a factor do so only once: it is copied.
        weights = [*[cells] * len(reads), *[2 * cells] * len(stores)]
        weights += [without_repeats(factor).size for factor in factors]
        total = sum(weight for weight, is_spread in zip(weights, spread, strict=True) if is_spread)
        work = 2 + len(formula.steps) + len(reads)
        if i == DEPTH:  # more loads for each product, and each result is finished by itself
            return total + cells * (1.3 * depth * share + 8 + work)
        return total + cells * share * (depth + work)

    groups = _merged(sorted(range(len(shape)), key=outermost_first), shape, steps)
    options = [*reversed(groups), *([[DEPTH]] if depth >= 2 * lanes else [])]
    along = min(options, key=cost, default=[])
    ones = [i for i, n in enumerate(shape) if n == 1]
    return [*ones, *chain(*sorted(groups, key=lambda axes: axes == along))], along


def kernel_for(formula: Formula, places: list[np.ndarray], order: list[int], deep: bool) -> Kernel:
    """`deep` lays the vectors along the depth."""
    *shape, depth = places[-1].shape
    steps = list(map(strides, places))
    groups = _merged(order, shape, steps)
    if deep:
        groups.append([])  # one column at a time
    groups = [[]] * (2 - len(groups)) + groups + [[DEPTH]]
    sizes = tuple(math.prod([*shape, depth][i] for i in axes) for axes in groups)
    steps = [tuple(step[axes[-1]] if axes else 0 for axes in groups) for step in steps]
    return Kernel(formula, sizes, tuple(steps), _tile(formula, sizes, steps, deep))


def without_repeats(place: np.ndarray) -> np.ndarray:
    return place[tuple(slice(None if stride else 1) for stride in place.strides)]


def _merged(order: list[int], shape: list[int], steps: list[tuple[int, ...]]) -> list[list[int]]:
    """The axes in groups that one loop can run through."""
    groups: list[list[int]] = []
    for i in (i for i in order if shape[i] > 1):
        if groups and all(step[groups[-1][-1]] == step[i] * shape[i] for step in steps):
            groups[-1].append(i)
        else:
            groups.append([i])
    return groups


def _tile(
    formula: Formula, sizes: tuple[int, ...], steps: list[tuple[int, ...]], deep: bool
) -> tuple[int, int, int]:
    _, _, lanes, registers = machine.processor
    axis, factors = DEPTH if deep else COLUMNS, steps[formula.reads + len(formula.stores) :]
    n, height = sizes[axis], sizes[ROWS] if factors else 1

    def cost(tile: tuple[int, int]) -> float:
        rows, width = tile
        vectors = math.ceil(width / lanes)
        loads = sum((rows if x[ROWS] else 1) * (vectors if x[axis] else 1) for x in factors)
        cycles = max(rows * vectors, loads, LATENCY) + 1 if factors else vectors + 0.5
        tiles = math.ceil(height / rows) * (n // width + (n % width if deep else n % width > 0))
        return tiles * cycles if (rows + 1) * vectors < registers else math.inf

    widths = [w * lanes for w in ((1, 2, 4) if factors else (1, 2)) if w * lanes <= n] or [n]
    tiles = [(rows, width) for width in widths for rows in range(1, min(height, 12) + 1)]
    rows, width = min(tiles, key=cost)
    return (rows, 1, width) if deep else (rows, width, 1)
