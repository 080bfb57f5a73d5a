"""Stepper: the steps in order, made on demand, with a place that moves both ways."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, overload

import numpy as np

from ...engine import Node
from ...scalar.convert import REAL
from ..document import Blocks, Maths, Shown
from ..reading.flow import Flow
from ..reading.formulas import counted
from ..reading.items import Item, Numbers, Position
from ..reading.snapshot import Target, snapshot_of
from .steps import Narrator, Nudge, Step


class Entry(NamedTuple):
    """A step that is yet to be made."""

    heading: str  # such as "Backward 2 of 5"
    item: Item | None  # the one that it is about
    make: Callable[[], Step]


@dataclass(repr=False)
class Lines(Shown):
    """Some lines of arithmetic."""

    lines: list[str]

    def blocks(self) -> Blocks:
        return list(map(Maths, self.lines))


class Stepper(Sequence[Step]):
    """The part of a walkthrough that a prompt, a page and a worksheet all build on."""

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
        self.narrator = Narrator(self.flow, self.snapshot.downstream(focus), digits)
        self.plan = self._plan()
        self.position = 0

    def _plan(self) -> list[Entry]:
        tell = self.narrator
        inner = [item for item in tell.items if item.op]
        back = [item for item in reversed(inner) if item in self.flow.grads and tell.edges(item)]
        phases: dict[str, list[tuple[Item | None, Callable[[], Step]]]] = {
            "Setup": [(None, tell.setup)],
            "Forward": [(item, partial(tell.forward, item)) for item in inner],
            "Backward": [
                (tell.root, tell.seed),
                *((item, partial(tell.backward, item)) for item in back),
                (None, tell.gradients),
            ],
        }
        if self.lr is not None:
            phases["Update"] = [
                (None, partial(tell.update, self.lr)),
                (None, partial(tell.outcome, self.lr)),
            ]
        return [
            Entry(f"{phase} {turn} of {len(steps)}" if len(steps) > 1 else phase, item, make)
            for phase, steps in phases.items()
            for turn, (item, make) in enumerate(steps, start=1)
        ]

    def __len__(self) -> int:
        return len(self.plan)

    @overload
    def __getitem__(self, index: int) -> Step: ...

    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...

    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        entry = self.plan[index]
        step = entry.make()
        step.title = f"{entry.heading}    {step.title}"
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
        if item not in self.narrator.shown:
            raise ValueError(f"{item.name} is not on the paths that this walkthrough focuses on.")
        flows = list(self.flow.flows(item))
        target = flows[-1][0] if flows and not item.op else item
        return max((i for i, entry in enumerate(self.plan) if entry.item is target), default=0)

    @property
    def gradients(self) -> dict[str, Numbers]:
        """Each name with its gradient, as the steps add it up."""
        reached = [item for item in self.narrator.items if item in self.flow.grads]
        return {item.name: self.flow.total(item) for item in reached}

    def nudge(self, where: Target, *cell: int) -> Nudge:
        """Move one value, or one cell of a Tensor, by 0.001, and compare with its gradient."""
        return self.narrator.nudge(*self._one_number(where, cell))

    def cell(self, where: Target, *cell: int) -> Lines:
        """The arithmetic behind one cell of a Tensor's gradient, use by use."""
        item, at = self._one_number(where, cell)
        edges = list(self.flow.flows(item))
        lines = [f"from {user.name}:  {self.narrator.cell(user, i, at)}" for user, i in edges[:20]]
        total = self.narrator.number(np.asarray(self.flow.grads[item])[at])
        return Lines([*lines, f"The total over {counted(len(edges), 'use')} is {total}."])

    def _one_number(self, where: Target, cell: Position) -> tuple[Item, Position]:
        item, at = self.flow.with_gradient(where, cell)
        if len(at) != len(item.shape):
            raise ValueError(f"{item.name} has shape {item.shape}: give a position on each axis.")
        return item, at
