"""Where boxes go, as far as we decide it and not Graphviz: how deep each is, and in which row."""

from collections import defaultdict
from graphlib import TopologicalSorter
from math import ceil

import numpy as np

from .labels import width_of
from .parts import Box
from .views import View

ROW_WIDTH, GAP = 970, 18  # in points. A folded picture that is wider goes on in a new row.


def depths(view: View) -> dict[Box, int]:
    """How many boxes lie on the longest way to each. A leaf stands just before its first use."""
    before: dict[Box, set[Box]] = {box: set() for box in view.boxes}
    for edge in view.edges:
        before[edge.end].add(edge.start)
    depth: dict[Box, int] = {}
    for box in TopologicalSorter(before).static_order():
        depth[box] = 1 + max((depth[start] for start in before[box]), default=-1)
    uses = defaultdict(list)
    for edge in view.edges:
        if not before[edge.start]:
            uses[edge.start].append(depth[edge.end] - 1)
    return depth | {leaf: min(ranks) for leaf, ranks in uses.items()}


def rows_of(depths: dict[Box, int], labels: dict[Box, str]) -> dict[Box, int]:
    """Which row each box is in, with the rows about equally long; nothing if one will do."""
    widths = np.zeros(1 + max(depths.values()))
    for box, depth in depths.items():
        widths[depth] = max(widths[depth], width_of(labels[box]) + GAP)
    if widths.sum() < 1.15 * ROW_WIDTH:
        return {}
    along = (np.cumsum(widths) - widths / 2) / widths.sum()  # each middle, from 0 to 1
    rows = ceil(widths.sum() / ROW_WIDTH)
    return {box: int(along[depth] * rows) for box, depth in depths.items()}
