"""Narrator: the steps up to the start of the backward pass, and what all steps share."""

import re
from functools import cached_property

import numpy as np

from ..documents.blocks import EQUALS, Blocks, Maths, Table, equal
from ..letters import HIGH, LOW
from ..maths.formulas import Formula, Number, Symbol, in_numbers
from ..maths.notation import text
from ..maths.numerals import Numbers, Position, largest, number, subscript, tidy
from ..reading.flow import Flow
from ..reading.items import Item
from ..reading.losses import Loss
from ..reading.rules import definition, equation, symbol
from ..reading.textbook import Textbook
from .steps import NUDGE, Nudge, Step
from .tasks import Board, Task

MOST_TERMS = 40  # of a sum that is written out in numbers
WORDS = (
    "Going backward, each step multiplies two numbers. The upstream is the gradient that has "
    "arrived at the step's result. The local derivative is how fast that result moves when one of "
    "its inputs does."
)


class Narrator:
    """Makes the steps for some of a flow's items."""

    def __init__(self, flow: Flow, items: list[Item], digits: int) -> None:
        self.flow, self.items, self.digits = flow, items, digits
        self.shown, self.root = set(items), flow.root
        self.leaves = [item for item in items if item.op is None]
        self.learners = [
            leaf for leaf in self.leaves if leaf in flow.grads and leaf.kind == "parameter"
        ]
        self._textbooks: dict[Item, Textbook] = {}

    @cached_property
    def board(self) -> Board:
        sizes = [largest(grad) for item, grad in self.flow.grads.items() if item.shape]
        return Board(self.digits, max(sizes, default=0))

    @cached_property
    def _names(self) -> set[str]:
        return {item.name for item in self.flow.snapshot.items}

    def fresh(self, name: str) -> str:
        """For something that is no item: this name, unless an item has it."""
        return self.fresh(name + "_") if name in self._names else name

    def textbook(self, item: Item, loss: Loss) -> Textbook:
        if item not in self._textbooks:
            self._textbooks[item] = Textbook(item, loss, self.fresh)
        return self._textbooks[item]

    def number(self, numbers: Numbers) -> Number:
        return Number(numbers, self.digits)

    def gradient(self, item: Item, value: Numbers | None = None, note: str = "") -> Symbol:
        """The item's whole gradient; or, given a value, some part of it."""
        value = self.flow.grads[item] if value is None else value
        return Symbol(value, item.name, self.root.name, note)

    def edges(self, item: Item) -> list[int]:
        """The operands that get a gradient and are part of the story."""
        return [i for i in item.wanted if item.operands[i] in self.shown]

    def about(self, phase: str, item: Item) -> Step:
        return Step(
            phase, equation(item), item.name, text(definition(item)), value=tidy(item.value)
        )

    def setup(self) -> Step:
        def cells(leaf: Item) -> list[str | Maths]:
            kind: str = leaf.kind
            if leaf.kind == "parameter" and leaf not in self.flow.grads:
                kind += ", frozen"
            elif leaf.trainable is not None:
                kind += ", partly frozen"
            value = f"shape {leaf.shape}" if leaf.shape else number(leaf.value, self.digits)
            return [Maths(symbol(leaf)), kind, value]

        leaves = sorted(self.leaves, key=lambda leaf: leaf.kind != "data")
        aim = (
            f"The aim is to find how {self.root.name} changes when each parameter does: its "
            "gradient. First we compute forward, then hand the gradient backward."
        )
        table = Table(["name", "kind", "value"], list(map(cells, leaves)))
        grids = self.board.show(symbol(leaf) for leaf in leaves if leaf.shape)
        values = {leaf.name: tidy(leaf.value) for leaf in self.leaves}
        body: Blocks = [aim, WORDS, *self._notation(), table, *grids]
        return Step("setup", "the starting numbers", values=values, body=body)

    def _notation(self) -> list[str]:
        """What the names and signs of this walkthrough mean."""
        said = []
        weights = [item.name for item in self.leaves if item.node.role == "weight"]
        if indexed := [name for name in weights if re.fullmatch(f"w[{HIGH}]*[{LOW},]+", name)]:
            said.append(
                f"In a name such as {indexed[-1]}, a raised number is the layer. The lowered ones "
                "are the neuron that the weight leads to, and then the input that it comes from."
            )
        elif raised := [name for name in weights if re.fullmatch(f"W[{HIGH}]+", name)]:
            said.append(f"In a name such as {raised[-1]}, the raised number is the layer.")
        if any(item.shape for item in self.items):
            said.append(
                "A shape such as (5, 3) is rows by columns; in a batch, each row is a sample. "
                "Both count from 0. Axis 0 runs down the rows, and axis -1 along each. A @ B is "
                "the matrix product, A.T the transpose, and A * B goes cell by cell (typeset, a "
                "dot in a ring). A true comparison counts as 1. An array's gradient has the "
                "array's own shape."
            )
        return said

    def forward(self, item: Item) -> Step:
        step, formula = self.about("forward", item), definition(item)
        first: list[tuple[Symbol, Formula]] = []
        worked = formula if len(item.operands) <= MOST_TERMS else None
        if isinstance(item.op, Loss):
            first, worked = self.textbook(item, item.op).forward()
        words = equation(item).removeprefix(item.name + EQUALS)
        step.tasks = [Task("value", result, how, self.digits) for result, how in first]
        step.tasks.append(Task("value", symbol(item), worked, self.digits, words))
        if item.is_scalar_step and not first:
            numbers = worked and in_numbers(worked, self.digits)
            step.numbers = text(numbers) if numbers else ""
            written = worked if isinstance(item.op, Loss) else None
            step.body = [equal(symbol(item), written, numbers, self.number(item.value))]
        else:
            step.body = self.board.worked(step.tasks, self.operands(item))
        if first and self.classes(item):
            step.body.insert(0, self.classes(item))
        if not item.is_finite:
            step.body.append(f"This is not finite. diagnose({self.root.name}) finds the cause.")
        return step

    def operands(self, item: Item) -> list[Symbol]:
        """Those of an op, with the data that they were made from."""
        return [symbol(x) for operand in item.inputs for x in (operand.origin, operand) if x]

    def classes(self, item: Item) -> str:
        """What the target of a cross-entropy is, if it was made from other data."""
        if not isinstance(item.op, Loss) or not (target := item.inputs[-1]).origin:
            return ""
        if target.origin.shape == target.shape:
            return f"{target.name} is {target.origin.name} times the weight of each class."
        mark = "1" if np.isin(target.value, (0, 1)).all() else "its class's weight"
        return (
            f"{target.origin.name} has each sample's true class. In that sample's row, "
            f"{target.name} marks it with {mark}."
        )

    def seed(self) -> Step:
        name, slope = self.root.name, self.gradient(self.root, 1.0)
        why = (
            f"If {name} moves a little, {name} moves by just as much. Every other "
            "gradient is still unknown (?), which is not the same as 0."
        )
        step = Step("backward", "start at the result", name, upstream=self.flow.seed)
        step.body = [equal(slope, Number(1.0)), why]
        step.tasks = [Task("gradient", slope, Number(1.0), self.digits)]
        return step

    def gradients(self) -> Step:
        ends = [end for end in self.leaves or self.items[:1] if end in self.flow.grads]
        step = Step("backward", "every gradient is final")
        step.values = {end.name: self.flow.total(end) for end in ends}
        rows: list[list[str | Maths]] = [
            [Maths(symbol(end)), number(step.values[end.name], self.digits)]
            for end in ends
            if not end.shape
        ]
        step.body = [Table(["name", f"gradient of {self.root.name}"], rows)] if rows else []
        step.body += self.board.show(self.gradient(end) for end in ends if end.shape)
        step.body.append(
            f"Raise a number a little, and {self.root.name} moves by that much times its gradient."
        )
        return step

    def nudge(self, item: Item, at: Position) -> Nudge:
        moved = np.array(item.value, float)
        moved[at] += NUDGE
        before, after = self.flow.result, self.flow.replay({item: moved[()]})
        gradient = float(np.asarray(self.flow.grads[item])[at])
        return Nudge(item.name + subscript(at), self.root.name, before, after, gradient)
