"""Find the rounds of a loop: the same calls, or the same ops on the same weights, over and over."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ...arrays.cells import Cell
from ..reading.items import Item
from .parts import Box, joined

MOST_STEPS = 4  # that are all drawn


class Look(NamedTuple):
    """What a box has in common with its like in another round."""

    does: Hashable
    weights: frozenset[Item]
    is_call: bool


def in_steps(boxes: list[Box], calls_only: bool) -> list[Box]:
    """The boxes, with each loop of three or more rounds as a row of time steps."""
    given = {x for box in boxes for item in box.items for x in item.inputs}
    reused = {x for x in given if not x.op and len(x.uses) > 1 and x.kind != "data"}
    shared = {x for x in reused if x.kind == "parameter"} or reused  # which may all be frozen
    looks = [_look(box, shared) for box in boxes]
    places = defaultdict(list)
    for i, (box, look) in enumerate(zip(boxes, looks, strict=True)):
        is_op = box.kind == "value" and not isinstance(box.out.node, Cell)
        if look.is_call or (is_op and look.weights and not calls_only):
            places[look].append(i)
    found: list[Box] = []
    done = 0
    for anchors in places.values():
        if cuts := _cuts(looks, [i for i in anchors if i >= done], done):
            found += boxes[done : cuts[0]] + _row([boxes[a:b] for a, b in pairwise(cuts)])
            done = cuts[-1]
    return found + boxes[done:]


def _look(box: Box, shared: set[Item]) -> Look:
    if box.group and not isinstance(box.group.owner, str):
        return Look(id(box.group.module or box.group.owner), frozenset(), True)
    given = {operand for item in box.items for operand in item.inputs}
    weights = frozenset(given & shared)
    if box.group is None:
        return Look(box.out.op, weights, False)
    name = str(box.group.owner)
    if weights:  # with the same weights, "step 1" and "step 2" are alike
        return Look(name.rstrip("0123456789"), weights, True)
    return Look(name, frozenset(x for x in given if x.kind == "parameter"), True)


def _cuts(looks: list[Look], anchors: list[int], earliest: int) -> list[int]:
    """Where each round starts, and the last ends. `anchors` are the places of one repeated box."""
    if len(anchors) < 3:
        return []
    pattern = looks[anchors[1] : anchors[2]]
    # The first round may lack some ops, since it starts from plain data.
    if not {look.does for look in looks[anchors[0] : anchors[1]]} <= {x.does for x in pattern}:
        return []
    rounds = 3
    while rounds < len(anchors) and looks[anchors[rounds - 1] : anchors[rounds]] == pattern:
        rounds += 1
    first, last = anchors[0], anchors[rounds - 1]
    # A round ends where the last one does. The rest of the pattern leads up to the next anchor.
    tail = _agreeing(looks[last : last + len(pattern)], pattern)
    lead = len(pattern) - tail
    start = first - _agreeing(looks[max(earliest, first - lead) : first][::-1], pattern[::-1])
    if any(look.is_call for look in pattern[tail : len(pattern) - (first - start)]):
        return anchors[:rounds] if rounds > 3 else []  # the last anchor begins something else
    return [start, *(max(b - lead, a + 1) for a, b in pairwise(anchors[:rounds])), last + tail]


def _agreeing(these: list[Look], those: list[Look]) -> int:
    """How many are the same, from the start."""
    pairs = list(zip(these, those, strict=False))
    return next((i for i, (this, that) in enumerate(pairs) if this != that), len(pairs))


def _row(rounds: list[list[Box]]) -> list[Box]:
    names = [str(boxes[0].group.owner) for boxes in rounds if boxes[0].group]
    is_numbered = len(set(names)) == len(rounds)  # by the user
    turns = names if is_numbered else [f"step {n}" for n in range(1, len(rounds) + 1)]
    steps = [
        replace(boxes[0], turn=turn) if len(boxes) == 1 else joined("step", boxes, turn)
        for turn, boxes in zip(turns, rounds, strict=True)
    ]
    if len(steps) <= MOST_STEPS:
        return steps
    middle = f"{turns[2]} to {turns[-2]}" if is_numbered else f"steps 3 to {len(steps) - 1:,}"
    return [*steps[:2], joined("gap", steps[2:-1], middle), steps[-1]]
