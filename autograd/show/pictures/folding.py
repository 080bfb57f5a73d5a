"""Bring some boxes down to as many as can be read, and open groups while there is room."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil

from ...arrays.ops import ArrayOp, JoiningOp
from ..reading.items import Item
from ..reading.models import is_built_in, is_loss, is_module
from .loops import in_steps
from .parts import Box, joined

MOST = 20  # boxes, not counting leaves
MOST_OPENED = 12  # up to which groups open by themselves


def arranged(boxes: list[Box], most: int = MOST) -> list[Box]:
    """Loops as time steps. If that is not enough, ops join their results, and the middle closes."""
    if not any(box.turn for box in boxes):
        boxes = in_steps(boxes, calls_only=len(boxes) <= most)
    ways: list[Callable[[Item], bool]] = [lambda item: len(item.uses) == 1, lambda item: True]
    unfolded = boxes
    if any(box.group for box in boxes):
        boxes = _into_results(boxes, only_moves)
        if len(boxes) > MOST_OPENED:  # the calls matter more than the ops between them
            boxes = _into_results(unfolded, ways[0])
    for may_fold in ways:
        if len(boxes) > most and len(folded := _into_results(unfolded, may_fold)) > 1:
            boxes = folded
    if len(boxes) <= most:
        return boxes
    if all(box.turn for box in boxes):  # the middle of a loop, opened
        return _gaps(boxes, 12)
    return [*boxes[:4], *_gaps(boxes[4:-4], 1 if len(boxes) <= 8 + most else 4), *boxes[-4:]]


def only_moves(item: Item) -> bool:
    """Whether it is a reshape, a transpose or the like."""
    return isinstance(item.op, ArrayOp) and item.op.moves and not isinstance(item.op, JoiningOp)


def _gaps(boxes: list[Box], count: int) -> list[Box]:
    size = ceil(len(boxes) / count)
    return [_gap(boxes[i : i + size]) for i in range(0, len(boxes), size)]


def _gap(boxes: list[Box]) -> Box:
    if len(boxes) == 1:
        return boxes[0]
    first, last = (box.turn or box.out.name for box in (boxes[0], boxes[-1]))
    return joined("gap", boxes, f"{first.partition(' to ')[0]} to {last.rpartition(' to ')[2]}")


def _into_results(boxes: list[Box], may_fold: Callable[[Item], bool]) -> list[Box]:
    """An op with no name of the user's joins the one result that it feeds."""
    result_of: dict[Item, Box] = {}
    members: dict[Box, list[Box]] = {}
    for box in reversed(boxes):
        item, result = box.out, box
        if box.kind == "value":
            fed = {result_of.get(user) for user, _ in item.uses}
            if len(fed) == 1 and not item.is_named and item.kind != "result" and may_fold(item):
                result = fed.pop() or box
            result_of[item] = result
        members.setdefault(result, []).append(box)
    return [
        joined("formula", members[box][::-1]) if len(members[box]) > 1 else box
        for box in boxes
        if box in members
    ]


def with_groups_opened(boxes: list[Box]) -> list[Box]:
    """Open the groups that hold others, outermost first, and a model that would stand alone."""
    waiting = list(boxes)
    for box in waiting:  # the list grows as we go
        if box.group is None or box.turn:
            continue
        inside = box.inside()
        is_alone = all(other is box or (other.group and is_loss(other.group)) for other in boxes)
        is_model = is_module(box.group)
        is_readable = not is_built_in(box.group) or all(x.is_scalar_step for x in box.ops)
        if not (any(part.group for part in inside) or (is_alone and is_model and is_readable)):
            continue
        inside = [replace(part, frames=(*box.frames, box)) for part in arranged(inside)]
        if is_alone or len(boxes) - 1 + len(inside) <= MOST_OPENED:
            at = boxes.index(box)
            boxes = [*boxes[:at], *inside, *boxes[at + 1 :]]
            waiting += inside
    return boxes
