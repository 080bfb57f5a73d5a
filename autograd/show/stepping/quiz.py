"""Predict mode: what to ask before a step is shown, and what a learner may see meanwhile."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...arrays.ieee import quiet
from ..documents.blocks import Blocks, Maths
from ..marking.mistakes import ADVICE, OVERWROTE, SIGN, SLIPS, UPSTREAM, Edge, accusation
from ..marking.question import RIGHT, ROUNDINGS, Question, Rounding
from ..maths.formulas import Number, Symbol, evaluate, from_printed
from ..maths.notation import text
from ..maths.numerals import Numbers, Position, as_printed, number, subscript
from ..reading.items import Item
from ..reading.rules import symbol
from .narrator import Narrator
from .steps import Step
from .tasks import Task, given_to

NOT_A_NUMBER = "Write a number, such as -0.5 or 1/3."
MOST_ROUNDED = 10_000  # cells of a formula's arrays, to work it again from the printed numbers


@dataclass
class Ask:
    label: Maths
    given: Blocks  # numbers that only this question needs
    question: Question
    answer: str
    is_update: bool
    hint: str

    def reply(self, verdict: str | None) -> str:
        if verdict == RIGHT:
            return f"Yes: {self.answer}."
        if verdict is None:
            return f"Not quite. {self.hint}Try again."
        advice = "Subtract lr x gradient." if self.is_update else ADVICE[verdict]
        return f"It looks as if you {accusation(verdict)}. {advice} Try again."


class Quiz:
    """`asks` has one number for each task that can be done from what is `given`."""

    @quiet
    def __init__(self, tell: Narrator, step: Step, item: Item | None) -> None:
        self.tell, self.item = tell, item
        shared = self._shared(step)
        arrays = [x for x in given_to(step.tasks) if np.ndim(x.value)]
        self.given = tell.board.show([*shared, *arrays])
        known = {text(x) for x in [*shared, *arrays]}
        hidden = {text(task.result): task.result for task in step.tasks}
        self.asks: list[Ask] = []
        for task in step.tasks:
            needs = [x for x in task.needs if text(x) not in known]
            if np.size(task.result.value) and not any(np.ndim(x.value) for x in needs):
                own = [x for x in needs if text(x) not in hidden]
                self.asks += filter(None, [self._ask(task, task.example, own)])

    def _shared(self, step: Step) -> list[Symbol]:
        if self.item is None:
            return [
                x for task in step.tasks[:1] for x in task.needs if x.name == self.tell.fresh("lr")
            ]
        if step.phase == "forward":
            return self.tell.operands(self.item)
        if not step.rows:
            return []
        own = [*self.tell.operands(self.item), symbol(self.item)]
        return [self.tell.gradient(self.item), *(own if self.item.is_scalar_step else [])]

    def _ask(self, task: Task, at: Position, own: list[Symbol]) -> Ask | None:
        def cell(numbers: Numbers) -> float:
            return float(np.asarray(numbers)[at] if np.ndim(numbers) else numbers)

        exact = cell(task.result.value)
        if not math.isfinite(exact):
            return None
        slips = [
            (mistake, cell(wrong))
            for mistake, wrong in self._slips(task)
            if np.shape(wrong) == np.shape(task.result.value)
            and not math.isclose(cell(wrong), exact)
        ]
        question = Question(exact, slips=partial(list, slips), digits=self.tell.digits)
        answer, formula = number(exact, task.digits), task.formula
        question.also = [as_printed(exact, task.digits)]
        if task.kind == "new":
            question.old = cell(task.start)
        if task.kind == "local" and self.item and len(task.operands) > 1:
            each = [float(self.tell.flow.local(self.item, i)) for i in task.operands]
            question.also += each
            answer = f"{' and '.join(map(number, each))} for its uses, so {answer} in all"
        if formula and sum(np.size(x.value) for x in task.needs) <= MOST_ROUNDED:
            question.also.append(cell(from_printed(formula, self.tell.digits)))
            for rounding in ROUNDINGS if task.kind != "new" else ():
                question.worked.append(cell(evaluate(formula, partial(_rounded, rounding))))
        before = "local derivative " if task.kind == "local" else ""
        label = Maths(before, task.result, f" at {subscript(at)}" if at else "")
        sides = task.working(at).sides(text) if at else []
        hint = f"It is {sides[1]}. " if len(sides) > 3 else ""  # by name, with no numbers
        return Ask(label, self.tell.board.show(own), question, answer, task.kind == "new", hint)

    def _slips(self, task: Task) -> Iterator[tuple[str, Numbers]]:
        """The answer that each usual mistake in this one step would give."""
        right, flow, item = task.result.value, self.tell.flow, self.item
        if task.kind == "new":
            yield SIGN, task.start + (task.start - right)
        if item is None or not task.operands:
            return
        is_local = task.kind == "local"
        if is_local:
            edges = [Edge(item, i, 1.0, flow.local(item, i)) for i in task.operands]
        else:
            edges = [Edge(item, i, flow.grads[item], flow.piece(item, i)) for i in task.operands]
            yield OVERWROTE, edges[-1].right
        for slip in SLIPS:
            if slip.mistake == OVERWROTE or (is_local and slip.mistake == UPSTREAM):
                continue
            wrong = right
            for edge in edges:
                made = slip(edge)
                if made is not None and np.shape(made) == edge.right.shape:
                    wrong = wrong - edge.right + made
            if wrong is not right:
                yield slip.mistake, wrong


def _rounded(rounding: Rounding, part: Number | Symbol) -> Numbers:
    return rounding(part.value) if isinstance(part, Symbol) else part.value
