"""Stepper: the steps in order, made on demand, with a place that moves both ways."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, overload

import numpy as np

from ...arrays.ieee import quiet
from ...engine import Node
from ...scalar.convert import REAL
from ..documents.blocks import APART, Blocks, Fold, equal
from ..maths.numerals import Numbers, Position, counted, number
from ..reading.flow import Flow
from ..reading.items import Item
from ..reading.losses import Loss, with_whole_losses
from ..reading.snapshot import Snapshot, Target, snapshot_of
from .backward import Backward
from .narrator import Narrator
from .quiz import Quiz
from .steps import Lines, Nudge, Step
from .update import outcome, update


class Entry(NamedTuple):
    """A step that is yet to be made."""

    heading: str  # such as "Backward 2 of 5"
    item: Item | None  # the one that it is about
    make: Callable[[], Step]


class Stepper(Sequence[Step]):
    """The part of a walkthrough that a prompt, a page and a worksheet all build on.

    In `narrator` each loss is one op, and in `opened` it is the ops that it is made of.
    """

    def __init__(
        self, loss: Node, lr: float | None = None, focus: Target | None = None, digits: int = 4
    ) -> None:
        if lr is not None and not (isinstance(lr, REAL) and 0 <= float(lr) < math.inf):
            raise ValueError(f"lr is the learning rate, a number such as 0.1, not {lr!r}.")
        if digits not in range(1, 17):
            raise ValueError(f"digits is a whole number from 1 to 16, not {digits!r}.")
        self.lr, self.focus = None if lr is None else float(lr), focus
        self.snapshot = snapshot_of(loss, "walkthrough")
        self.flow = Flow(self.snapshot)
        self.narrator = self.opened = Narrator(self.flow, self.snapshot.downstream(focus), digits)
        whole = self._with_losses(self.snapshot)
        start = self.opened.items[0].node
        if (
            whole is not self.snapshot
            and not self.flow.masked
            and (focus is None or start in whole.of)
        ):
            self.narrator = Narrator(Flow(whole), whole.downstream(focus), digits)
        self.plan = self._plan()
        self.position = 0

    def _with_losses(self, snapshot: Snapshot) -> Snapshot:
        return with_whole_losses(snapshot)

    def _plan(self) -> list[Entry]:
        tell = self.narrator
        inner = [item for item in tell.items if item.op]
        back = [item for item in reversed(inner) if item in tell.flow.grads and tell.edges(item)]
        phases: dict[str, list[tuple[Item | None, Callable[[], Step]]]] = {
            "Setup": [(None, tell.setup)],
            "Forward": [(item, partial(self._forward, item)) for item in inner],
            "Backward": [
                (tell.root, tell.seed),
                *((item, partial(self._backward, item)) for item in back),
                (None, tell.gradients),
            ],
        }
        if self.lr is not None:
            phases["Update"] = [
                (None, partial(update, tell, self.lr)),
                (None, partial(outcome, tell, self.lr)),
            ]
        return [
            Entry(f"{phase} {turn} of {len(steps)}" if len(steps) > 1 else phase, item, make)
            for phase, steps in phases.items()
            for turn, (item, make) in enumerate(steps, start=1)
        ]

    def _forward(self, item: Item) -> Step:
        return _holding(
            self.narrator.forward(item), list(map(self.opened.forward, self.ops_of(item)))
        )

    def _backward(self, item: Item) -> Step:
        ops = [
            x for x in reversed(self.ops_of(item)) if x in self.flow.grads and self.opened.edges(x)
        ]
        inside = [Backward(self.opened, inner).step() for inner in ops]
        return _holding(Backward(self.narrator, item).step(), inside)

    def ops_of(self, item: Item) -> list[Item]:
        """Those of a loss; none for any other item."""
        inside = item.op.inside if isinstance(item.op, Loss) else []
        return [inner for inner in inside if inner in self.opened.shown]

    def quiz(self, index: int) -> Quiz:
        """What predict mode asks before it shows this step."""
        return Quiz(self.narrator, self[index], self.plan[index].item)

    def __len__(self) -> int:
        return len(self.plan)

    @overload
    def __getitem__(self, index: int) -> Step: ...

    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...

    @quiet
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        entry = self.plan[index]
        step = entry.make()
        step.title = entry.heading + APART + step.title
        return step

    @property
    def current(self) -> Step:
        """The step that we are at."""
        return self[self.position]

    def next(self) -> Step:
        """Go one step on, and return it. The last step stays the last."""
        return self.goto(min(self.position + 1, len(self) - 1))

    def back(self) -> Step:
        """Go one step back."""
        return self.goto(max(self.position - 1, 0))

    def end(self) -> Step:
        """Run to the end."""
        return self.goto(-1)

    def goto(self, where: int | Target) -> Step:
        """Jump to a step number, or to the backward step of a name or a node.

        For a leaf, that is the step in which its gradient becomes final.
        """
        if isinstance(where, (int, np.integer)):
            if not -len(self) <= where < len(self):
                raise IndexError(f"There is no step {where}: they go from 0 to {len(self) - 1}.")
            self.position = int(where) % len(self)
        else:
            self.position = self.step_of(self.snapshot.find(where))
        return self.current

    def step_of(self, item: Item) -> int:
        """The number of the step that `goto` jumps to for this item."""
        if item not in self.opened.shown:
            raise ValueError(f"{item.name} is not on the paths that this walkthrough focuses on.")
        whole = self.narrator.flow.snapshot.of
        if item.kind == "data":
            return 0
        while item.node not in whole:  # an op inside a loss
            item = item.uses[0][0]
        item = whole[item.node]
        flows = list(self.narrator.flow.flows(item))
        target = flows[-1][0] if flows and not item.op else item
        return max((i for i, entry in enumerate(self.plan) if entry.item is target), default=0)

    @property
    def gradients(self) -> dict[str, Numbers]:
        """Each name with its gradient, as the steps add it up."""
        reached = [item for item in self.opened.items if item in self.flow.grads]
        return {item.name: self.flow.total(item) for item in reached}

    def nudge(self, where: Target, *cell: int) -> Nudge:
        """Move one value, or one cell of a Tensor, by 0.001, and compare with its gradient."""
        return self.opened.nudge(*self._one_number(where, cell))

    def cell(self, where: Target, *cell: int) -> Lines:
        """The arithmetic behind one cell of a Tensor's gradient, use by use."""
        item, at = self._one_number(where, cell)
        tell = self.narrator if item.node in self.narrator.flow.snapshot.of else self.opened
        edges = list(tell.flow.flows(tell.flow.snapshot.of[item.node]))
        at = tuple(i % length for i, length in zip(at, item.shape, strict=True))
        lines: Blocks = [Backward(tell, user).working(i, at) for user, i in edges[:20]]
        if not edges:
            lines.append(equal(tell.gradient(tell.root), tell.number(1.0)))
        if len(edges) > 1:
            total = number(np.asarray(self.flow.grads[item])[at], tell.digits)
            lines.append(f"The total over {counted(len(edges), 'use')} is {total}.")
        return Lines(lines)

    def _one_number(self, where: Target, cell: Position) -> tuple[Item, Position]:
        item, at = self.flow.with_gradient(where, cell)
        if len(at) != len(item.shape):
            raise ValueError(f"{item.name} has shape {item.shape}: give a position on each axis.")
        return item, at


def _holding(step: Step, inside: list[Step]) -> Step:
    if inside:
        step.inside = inside
        blocks = [block for inner in inside for block in inner.blocks()]
        step.body.append(Fold(f"Open it: {counted(len(inside), 'op')}", blocks))
    return step
