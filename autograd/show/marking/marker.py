"""Mark a whole pass. To name a mistake, make each likely one and see which fits."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TypeAlias, TypeVar

import numpy as np

from ...arrays.convert import Data, as_array
from ...engine import Node
from ..documents.blocks import Blocks, Table, is_small
from ..documents.pages import Shown
from ..letters import to_ascii
from ..maths.formulas import Symbol
from ..maths.notation import text
from ..maths.numerals import Numbers, as_printed, largest, number, read_number, subscript, tidy
from ..reading.items import Item
from ..reading.rules import equation
from ..reading.snapshot import Target
from .answers import Answers, Solver, Way
from .mistakes import ADVICE, CONVENTIONS, accusation
from .question import MOST_BY_HAND, RIGHT, ROUNDINGS, Question

Answer: TypeAlias = Data | str | None  # as the learner gave it; None or "" for a blank
Asked = TypeVar("Asked", bound=Target)  # answers come by name, by node, or both


@dataclass(repr=False)
class Report(Shown):
    """`.ok` if all given answers are right. Otherwise `.first_wrong`, and perhaps `.mistake`."""

    marks: dict[str, bool]
    first_wrong: str | None = None
    mistake: str | None = None
    carried: list[str] = field(default_factory=list)  # wrong only because of that mistake
    advice: str = ""

    @property
    def ok(self) -> bool:
        return all(self.marks.values())

    def __bool__(self) -> bool:
        return self.ok

    def blocks(self) -> Blocks:
        words = {name: "right" if right else "wrong" for name, right in self.marks.items()}
        words |= dict.fromkeys(self.carried, "wrong, but follows from the same mistake")
        return [
            Table(["answer", "mark"], [[name, mark] for name, mark in words.items()]),
            self.advice or "All of these are right.",
        ]


class Marker:
    def __init__(self, solver: Solver) -> None:
        self.solver, self.flow, self.truth = solver, solver.flow, solver.truth
        self.old = {f"new {leaf.name}": leaf.value for leaf in solver.learners}
        self.upstream: dict[str, float] = {}
        for item, i in solver.edges:
            name = item.source(i).name
            size = largest(self.flow.grads[item]) if item.shape else 0.0
            self.upstream[name] = max(size, self.upstream.get(name, 0.0))

    def mark(self, given: Mapping[Asked, Answer]) -> Report:
        entries = given.items() if isinstance(given, Mapping) else ()
        typed = {
            (name := self._name(key)): _read(key, answer, self.truth[name])
            for key, answer in entries
            if not _is_blank(answer)
        }
        if not typed:
            raise ValueError("Give some answers by name, as in check({'w': -0.5}).")
        typed = {name: typed[name] for name in self.truth if name in typed}
        report = Report(
            {name: self._question(name).verdict(typed[name]) == RIGHT for name in typed}
        )
        report.first_wrong = next((name for name in typed if not report.marks[name]), None)
        if report.first_wrong is not None:
            self._explain(report, report.first_wrong, typed)
        return report

    def _question(self, name: str) -> Question:
        def slips() -> Iterable[tuple[str, Numbers]]:
            return self._slips.get(name, []) if np.size(self.truth[name]) <= MOST_BY_HAND else []

        as_read, *worked = [run[name] for run in self._by_hand] or [self.truth[name]]
        also = [as_read] if np.ndim(as_read) else self._locals.get(name, [])[:]
        also += [run[name] for run in self._other_conventions]
        question = Question(
            self.truth[name], self.old.get(name, 0.0), also, [as_read, *worked], slips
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

    def _explain(self, report: Report, first: str, typed: Answers) -> None:
        is_gradient = any(item.name == first for item in self.solver.items)
        report.advice = (
            f"The first wrong step is {'the gradient of ' if is_gradient else ''}{first}."
        )
        earlier = list(typed)[: list(typed).index(first)]

        def fits(way: Way, name: str) -> bool:
            if name not in way.answers:
                return False
            answer, wrong = typed[name], way.answers[name]
            if np.squeeze(answer).shape == np.squeeze(wrong).shape == (np.size(wrong),):
                answer = np.reshape(answer, np.shape(wrong))  # a row, a column or flat
            if np.array_equal(wrong, self.truth[name]):
                return report.marks[name]
            return Question(wrong, self.old.get(name, 0.0)).verdict(answer) == RIGHT

        # The mistake must give the first wrong answer, and leave the right ones before it right.
        likely = [
            (
                way._replace(answers={first: way.answers[first]}),
                [name for name in typed if fits(way, name)],
            )
            for way in self.solver.wrong_ways()
            if all(fits(way, name) for name in (first, *earlier))
        ]
        if not likely:
            report.advice += _difference(typed[first], self.truth[first], self.old.get(first, 0.0))
            return
        scores = [
            (len(names), _is_exactly(typed[first], way.answers[first])) for way, names in likely
        ]
        way, explained = likely[scores.index(max(scores))]
        others = [
            other for (other, _), score in zip(likely, scores, strict=True) if score == max(scores)
        ]
        report.mistake = way.mistake
        report.carried = [name for name in explained if name != first and not report.marks[name]]
        if way.at == "update":
            report.advice += (
                " It looks as if you lost a sign in the update: subtract lr x gradient."
            )
            return
        where = way.at if way.at == "throughout" else f"in {equation(way.at[0])}"
        report.advice += f" It looks as if you {accusation(way.mistake)} {where}."
        report.advice += _shapes(typed[first], self.truth[first]) + f" {ADVICE[way.mistake]}"
        alike = {
            accusation(other.mistake): None for other in others if other.mistake != way.mistake
        }
        if alike:
            report.advice += f" (The same comes out if you {' or '.join(alike)}.)"

    def _name(self, key: Target) -> str:
        """The name in `truth` for a node, or for any way of writing what is asked."""
        if isinstance(key, Node):
            key = self.flow.snapshot.find(key).name
        if isinstance(key, str) and key not in self._spellings:
            key = key.replace("∂", "d")
        if key not in self._spellings:
            asked = ", ".join(self.truth)
            raise ValueError(f"The sheet does not ask for {key!r}. It asks for: {asked}.")
        return self._spellings[key]

    @cached_property
    def _spellings(self) -> dict[str, str]:
        def derivative(top: Item, bottom: Item) -> str:
            return text(Symbol(0.0, bottom.name, top.name))

        spellings = {f"d{item.name}": item.name for item in self.flow.grads}
        for item, i in self.solver.edges:
            if item.is_scalar_step:
                source = item.source(i)
                spellings[derivative(item, source)] = f"local {item.name} {source.name}"
        spellings |= {derivative(self.flow.root, item): item.name for item in self.flow.grads}
        spellings |= {name: name for name in self.truth}
        return {to_ascii(words): name for words, name in spellings.items()} | spellings


def _is_blank(answer: object) -> bool:
    return answer is None or (isinstance(answer, str) and not answer.strip())


def _read(key: Target, answer: Answer, right: Numbers) -> Numbers:
    """An answer as numbers, but for blank cells. A row or a column will do for a flat array."""
    shape = np.shape(right)
    if isinstance(answer, (str, list, tuple)):
        cells = np.array(answer, object)
        can_skip = cells.shape == shape and not all(map(_is_blank, cells.flat))
        answer = np.reshape(
            [
                np.ravel(right)[i] if can_skip and _is_blank(cell) else _number(key, cell)
                for i, cell in enumerate(cells.flat)
            ],
            cells.shape,
        )
    array = as_array(
        answer.peek() if isinstance(answer, Node) else answer, f"the answer for {key!r}"
    )
    is_flat = min(array.ndim, len(shape)) <= 1
    if is_flat and array.squeeze().shape == tuple(n for n in shape if n != 1):
        array = array.reshape(shape)
    return tidy(array)


def _number(key: Target, cell: object) -> float:
    found = read_number(str(cell.item() if isinstance(cell, Node) else cell))
    if math.isnan(found):
        raise ValueError(
            f"The answer for {key!r} has {cell!r}. Write a number, such as -0.5 or 1/3."
        )
    return found


def _is_exactly(answer: Numbers, other: Numbers) -> bool:
    return largest(np.ravel(answer) - np.ravel(other)) <= 1e-12 * largest(other)


def _shapes(answer: Numbers, right: Numbers) -> str:
    if np.shape(answer) == np.shape(right):
        return ""
    return f" Yours has shape {np.shape(answer)}, and should have {np.shape(right)}."


def _difference(answer: Numbers, right: Numbers, old: Numbers) -> str:
    """Where to look in an array, when no usual mistake explains it."""
    if np.shape(answer) != np.shape(right) or not np.ndim(right):
        return _shapes(answer, right)
    if not np.isfinite(answer).all():
        return " Yours has inf or nan in it."
    answer, right = np.asarray(answer - old), np.asarray(right - old)
    ratio = np.vdot(answer, right) / (np.vdot(right, right) or 1)
    if ratio and largest(answer - ratio * right) <= 1e-3 * largest(answer):
        return f" Every cell is off by the same factor, {number(ratio, 3)}."
    off = np.abs(answer - right)
    worst = tuple(map(int, np.unravel_index(off.argmax(), off.shape)))
    count = np.count_nonzero(off > 0.01 * off.max())
    return f" It is off in {count:,} of {off.size:,} cells, and furthest at {subscript(worst)}."
