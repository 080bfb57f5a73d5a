"""Walkthrough: the steps in order, made on demand, with a place that moves both ways."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..scalar.convert import REAL
from . import document, player, prompt
from .flow import Flow
from .snapshot import Item, Snapshot, root_of
from .steps import Narrator, Nudge, Step

MAX_STEPS, MAX_EDGES = 600, 3000  # in a saved page, so that it opens at once


class Walkthrough(Sequence):
    """A sequence of Steps. `print` shows them all; at a prompt it shows the current one."""

    def __init__(self, loss: Any, lr: Any, focus: Any, digits: int) -> None:
        if lr is not None and not (isinstance(lr, REAL) and 0 <= float(lr) < math.inf):
            raise ValueError(f"lr is the learning rate, a number such as 0.1, not {lr!r}.")
        if digits not in range(1, 17):
            raise ValueError(f"digits is a whole number from 1 to 16, not {digits!r}.")
        self._snapshot = snapshot = Snapshot([root_of(loss, "walkthrough")])
        self._flow, self._focus = Flow(snapshot), focus
        items = snapshot.downstream(focus)
        self._tell = tell = Narrator(self._flow, items, None if lr is None else float(lr), digits)
        inner = [item for item in items if item.op]
        back = [x for x in reversed(inner) if x in self._flow.grads and tell.edges(x)]
        phases: dict[str, list] = {
            "Setup": [(tell.setup, None)],
            "Forward": [(tell.forward, item) for item in inner],
            "Backward": [(tell.seed, tell.root), *((tell.backward, x) for x in back)],
            "Update": [] if lr is None else [(tell.update, None), (tell.outcome, None)],
        }
        phases["Backward"].append((tell.gradients, None))
        self._plan = [
            (make, item, phase, k, len(steps))
            for phase, steps in phases.items()
            for k, (make, item) in enumerate(steps, start=1)
        ]
        self.position = 0

    def __len__(self) -> int:
        return len(self._plan)

    def __getitem__(self, i: Any) -> Any:
        if isinstance(i, slice):
            return [self[k] for k in range(len(self))[i]]
        make, item, phase, k, n = self._plan[i]
        step = make(item)
        step.title = f"{phase}{f' {k} of {n}' * (n > 1)}    {step.title}"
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

    def goto(self, where: Any) -> Step:
        """Jump to a step number, or to the backward step of a name or a node.

        For a leaf, that is the step in which its gradient becomes final.
        """
        if isinstance(where, (int, np.integer)):
            if not -len(self) <= where < len(self):
                raise IndexError(f"There is no step {where}: they go from 0 to {len(self) - 1}.")
            self.position = int(where) % len(self)
        else:
            self.position = self._step_of(self._snapshot.find(where))
        return self.current

    def _step_of(self, item: Item) -> int:
        if item not in self._tell.shown:
            raise ValueError(f"{item.name} is not on the paths that this walkthrough focuses on.")
        flows = list(self._flow.flows(item))
        target = flows[-1][0] if flows and not item.op else item
        return max((k for k, entry in enumerate(self._plan) if entry[1] is target), default=0)

    @property
    def gradients(self) -> dict[str, Any]:
        """Each name with its gradient, as the steps add it up."""
        return {x.name: self._flow.total(x) for x in self._tell.items if x in self._flow.grads}

    def nudge(self, where: Any, *cell: int) -> Nudge:
        """Move one value, or one cell of a Tensor, by 0.001, and compare with its gradient."""
        return self._tell.nudge(*self._one_number(where, cell))

    def cell(self, where: Any, *cell: int) -> document.Shown:
        """The arithmetic behind one cell of a Tensor's gradient, use by use."""
        item, at = self._one_number(where, cell)
        edges = list(self._flow.flows(item))
        lines = [f"from {user.name}:  {self._tell.cell(user, i, at)}" for user, i in edges[:20]]
        total = self._tell.n(np.asarray(self._flow.grads[item])[at])
        return Lines(
            [*lines, f"The total over {len(edges)} use{'s' * (len(edges) != 1)} is {total}."]
        )

    def _one_number(self, where: Any, cell: tuple) -> tuple[Item, tuple]:
        item, at = self._flow.with_gradient(where, cell)
        if len(at) != len(item.shape):
            raise ValueError(f"{item.name} has shape {item.shape}: give a position on each axis.")
        return item, at

    def interact(self, *, predict: bool = False) -> None:
        """Step through at a prompt. With `predict`, it asks for each number before showing it."""
        prompt.interact(self, predict)

    def save(self, path: Any) -> None:
        """Write a page that needs no server and no network (.html), or all steps (.md, .txt)."""
        document.write(path, {
            ".html": self._page,
            ".md": lambda: document.as_markdown(self._all_blocks()),
            ".txt": lambda: document.as_text(self._all_blocks()) + "\n",
        })  # fmt: skip

    def _too_large(self) -> str | None:
        edges = sum(len(self._tell.edges(item)) for item in self._tell.items)
        if len(self) <= MAX_STEPS and edges <= MAX_EDGES:
            return None
        return (
            f"This walkthrough has {len(self):,} steps over {edges:,} edges; {MAX_STEPS} steps and "
            f"{MAX_EDGES:,} edges can be shown at once. Use walkthrough(loss, focus=weight), the "
            "loss of one sample, or a batch as one array; or step with .next() and .goto(name)."
        )

    def _all_blocks(self) -> document.Blocks:
        if problem := self._too_large():
            raise ValueError(problem)
        return [block for step in self for block in step.blocks()]

    def _page(self) -> str:
        if problem := self._too_large():
            raise ValueError(problem)
        return player.page(self)

    def __repr__(self) -> str:
        hint = self._too_large() or "Try .next(), .interact() or .save('walk.html')."
        place = document.Heading(f"Step {self.position} of 0 to {len(self) - 1}. {hint}")
        return document.as_text([*self.current.blocks(), place])

    def __str__(self) -> str:
        return repr(self) if self._too_large() else document.as_text(self._all_blocks())

    def _repr_html_(self) -> str | None:
        return None if self._too_large() else document.framed(self._page())


class Lines(document.Shown):
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines

    def blocks(self) -> document.Blocks:
        return list(map(document.Maths, self.lines))
