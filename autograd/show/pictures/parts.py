"""Box: one value, or a part of the graph that is drawn closed.

Every list of boxes here is in an order in which each comes after those that it is computed from.
A box is made either of neighbours in that order, or of one result and ops that feed only it. So
no picture has a cycle.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from ..groups import Group
from ..reading.items import Item
from ..reading.neurons import Neuron

type Kind = Literal["value", "neuron", "layer", "group", "step", "formula", "gap", "leaves"]


@dataclass(eq=False, slots=True)
class Box:
    kind: Kind
    items: list[Item]  # all that it stands for
    members: Sequence[Box] = ()  # what it was folded from
    neurons: Sequence[Neuron] = ()
    group: Group | None = None
    turn: str = ""  # such as "step 3", if it is one round of a loop
    frames: tuple[Box, ...] = ()  # the opened boxes that it is drawn in, outermost first

    @property
    def out(self) -> Item:
        """The last thing that it computes."""
        return self.items[-1]

    @property
    def ops(self) -> list[Item]:
        return [item for item in self.items if item.op]

    @property
    def outputs(self) -> list[Item]:
        """What it computes for others."""
        own = set(self.items)
        return [x for x in self.ops if not x.uses or any(user not in own for user, _ in x.uses)]

    @property
    def opens(self) -> bool:
        return self.kind not in ("value", "leaves")

    def inside(self) -> list[Box]:
        """What it opens into."""
        if self.members:
            return list(self.members)
        if self.group is None:
            return [Box("value", [item]) for item in self.ops]
        return by_group(self.ops, self.out.groups.index(self.group) + 1)


def joined(kind: Kind, members: list[Box], turn: str = "") -> Box:
    return Box(kind, [item for box in members for item in box.items], members, turn=turn)


def by_group(ops: list[Item], depth: int) -> list[Box]:
    """A box for each group at this depth of nesting, and for each op that is in none."""
    boxes = []
    for groups, run in groupby(ops, lambda item: item.groups[depth : depth + 1]):
        if groups:
            boxes.append(Box("group", list(run), group=groups[0]))
        else:
            boxes += [Box("value", [item]) for item in run]
    return boxes
