"""Marker: a Question for each answer of a whole pass."""

from collections.abc import Iterable, Mapping
from functools import cached_property, partial

import numpy as np

from ..documents.blocks import is_small
from ..maths.numerals import Numbers, as_printed, largest
from ..reading.snapshot import Target
from .answers import Answers, Solver
from .handed_in import Answer, read_answers
from .mistakes import CONVENTIONS
from .question import MOST_BY_HAND, RIGHT, ROUNDINGS, Question
from .report import Report, report


class Marker:
    def __init__(self, solver: Solver) -> None:
        self.solver, self.flow, self.truth = solver, solver.flow, solver.truth
        self.upstream: dict[str, float] = {}
        for item, i in solver.edges:
            name = item.source(i).name
            size = largest(self.flow.grads[item]) if item.shape else 0.0
            self.upstream[name] = max(size, self.upstream.get(name, 0.0))

    def mark[Asked: Target](self, given: Mapping[Asked, Answer]) -> Report:
        typed = read_answers(given, self.solver)
        marks = {name: self._question(name).verdict(typed[name]) == RIGHT for name in typed}
        return report(self.solver, typed, marks)

    def _question(self, name: str) -> Question:
        def slips() -> Iterable[tuple[str, Numbers]]:
            return self._slips.get(name, []) if np.size(self.truth[name]) <= MOST_BY_HAND else []

        as_read, *worked = [run[name] for run in self._by_hand] or [self.truth[name]]
        also = [as_read] if np.ndim(as_read) else self._locals.get(name, [])[:]
        also += [run[name] for run in self._other_conventions]
        question = Question(
            self.truth[name], self.solver.old(name), also, [as_read, *worked], slips
        )
        question.upstream = self.upstream.get(name, 0.0)
        return question

    @cached_property
    def _slips(self) -> dict[str, list[tuple[str, Numbers]]]:
        """What each mistake gives, for the answers that may be done by hand."""
        found: dict[str, list[tuple[str, Numbers]]] = {}
        for way in self.solver.wrong_ways():
            for name, answer in way.answers.items():
                if np.size(answer) <= MOST_BY_HAND:
                    found.setdefault(name, []).append((way.mistake, answer))
        return found

    @cached_property
    def _other_conventions(self) -> list[Answers]:
        return [self.solver.solve(slip=convention) for convention in CONVENTIONS]

    @cached_property
    def _by_hand(self) -> list[Answers]:
        """The answers from the numbers as the sheet prints them; then with rounded working too."""
        if not all(is_small(item.shape) for item in self.solver.items):
            return []
        solve = partial(self.solver.solve, read=as_printed)
        return [solve(), *map(solve, ROUNDINGS)]

    @cached_property
    def _locals(self) -> dict[str, list[Numbers]]:
        """In x * x, each use has a local derivative. Either is right, and so is their sum."""
        found: dict[str, list[Numbers]] = {}
        for item, i in self.solver.edges:
            if item.is_scalar_step:
                name = f"local {item.name} {item.source(i).name}"
                found.setdefault(name, []).append(self.flow.local(item, i))
        return {name: [*slopes, sum(slopes)] for name, slopes in found.items()}
