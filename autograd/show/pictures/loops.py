"""Find the rounds of a loop: the same calls, or the same ops on the same weights, over and over."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ..reading.items import Item
from .parts import Box, joined

MOST_STEPS = 4  # that are all drawn


class Look(NamedTuple):
    """What a box has in common with its like in another round."""

    does: Hashable
    weights: frozenset[Item]


def in_steps(boxes: list[Box], calls_only: bool) -> list[Box]:
    """The boxes, with each loop of three or more rounds as a row of time steps."""
    looks = list(map(_look, boxes))
    places = defaultdict(list)
    for i, (box, look) in enumerate(zip(boxes, looks, strict=True)):
        if box.kind == "group" or (box.kind == "value" and look.weights and not calls_only):
            places[look].append(i)
    found: list[Box] = []
    done = 0
    for anchors in places.values():
        if cuts := _cuts(looks, [i for i in anchors if i >= done], done):
            found += boxes[done : cuts[0]] + _row([boxes[a:b] for a, b in pairwise(cuts)])
            done = cuts[-1]
    return found + boxes[done:]


def _look(box: Box) -> Look:
    given = (operand for item in box.items for operand in item.inputs)
    shared = frozenset(x for x in given if x.kind == "parameter" and len(x.uses) > 1)
    if box.group is None:
        return Look(box.out.op, shared)
    owner = box.group.owner
    if isinstance(owner, str):  # with the same weights, "step 1" and "step 2" are alike
        return Look(owner.rstrip("0123456789") if shared else owner, shared)
    return Look(id(owner), frozenset())


def _cuts(looks: list[Look], anchors: list[int], earliest: int) -> list[int]:
    """Where each round starts, and the last ends. `anchors` are the places of one repeated box."""
    if len(anchors) < 3:
        return []
    pattern = looks[anchors[1] : anchors[2]]
    # The first round may lack some ops, since it starts from plain data.
    if not set(looks[anchors[0] : anchors[1]]) <= set(pattern):
        return []
    rounds = 3
    while rounds < len(anchors) and looks[anchors[rounds - 1] : anchors[rounds]] == pattern:
        rounds += 1
    first, last = anchors[0], anchors[rounds - 1]
    # A round ends where the last one does. The rest of the pattern leads up to the next anchor.
    tail = _agreeing(looks[last : last + len(pattern)], pattern)
    lead = len(pattern) - tail
    start = first - _agreeing(looks[max(earliest, first - lead) : first][::-1], pattern[::-1])
    return [start, *(max(b - lead, a + 1) for a, b in pairwise(anchors[:rounds])), last + tail]


def _agreeing(these: list[Look], those: list[Look]) -> int:
    """How many are the same, from the start."""
    pairs = list(zip(these, those, strict=False))
    return next((i for i, (this, that) in enumerate(pairs) if this != that), len(pairs))


def _row(rounds: list[list[Box]]) -> list[Box]:
    steps = [
        replace(boxes[0], turn=f"step {n}")
        if len(boxes) == 1
        else joined("step", boxes, f"step {n}")
        for n, boxes in enumerate(rounds, start=1)
    ]
    if len(steps) <= MOST_STEPS:
        return steps
    return [*steps[:2], joined("gap", steps[2:-1], f"steps 3 to {len(steps) - 1:,}"), steps[-1]]
