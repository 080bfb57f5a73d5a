"""Report: the marks, and the first wrong step. To name a mistake, make each and see which fits."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..documents.blocks import Blocks, Table
from ..documents.pages import Shown
from ..maths.numerals import Numbers, largest, number, subscript
from ..reading.rules import equation
from .answers import Answers, Place, Solver, Way
from .mistakes import ADVICE, accusation
from .question import RIGHT, Question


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


class Suspect(NamedTuple):
    """A mistake that gives the first wrong answer, and leaves the right ones before it right."""

    mistake: str
    at: Place
    explains: list[str]  # the answers that it gives
    is_exact: bool

    @property
    def score(self) -> tuple[int, bool]:
        return len(self.explains), self.is_exact


def report(solver: Solver, typed: Answers, marks: dict[str, bool]) -> Report:
    first = next((name for name in typed if not marks[name]), None)
    if first is None:
        return Report(marks)
    is_gradient = any(item.name == first for item in solver.items)
    advice = f"The first wrong step is {'the gradient of ' if is_gradient else ''}{first}."
    answer, right = typed[first], solver.truth[first]
    suspects = _suspects(solver, typed, marks, first)
    if not suspects:
        return Report(marks, first, advice=advice + _difference(answer, right, solver.old(first)))
    best = max(suspects, key=lambda suspect: suspect.score)
    carried = [name for name in best.explains if name != first and not marks[name]]
    if best.at == "update":
        advice += " It looks as if you lost a sign in the update: subtract lr x gradient."
    else:
        where = best.at if best.at == "throughout" else f"in {equation(best.at[0])}"
        advice += f" It looks as if you {accusation(best.mistake)} {where}."
        advice += f"{_shapes(answer, right)} {ADVICE[best.mistake]}"
    alike = {
        x.mistake: None for x in suspects if x.score == best.score and x.mistake != best.mistake
    }
    if alike:
        advice += f" (The same comes out if you {' or '.join(map(accusation, alike))}.)"
    return Report(marks, first, best.mistake, carried, advice)


def _suspects(solver: Solver, typed: Answers, marks: dict[str, bool], first: str) -> list[Suspect]:
    def fits(way: Way, name: str) -> bool:
        if name not in way.answers:
            return False
        answer, wrong = typed[name], way.answers[name]
        if np.array_equal(wrong, solver.truth[name]):
            return marks[name]
        if np.squeeze(answer).shape == np.squeeze(wrong).shape == (np.size(wrong),):
            answer = np.reshape(answer, np.shape(wrong))  # a row, a column or flat
        return Question(wrong, solver.old(name)).verdict(answer) == RIGHT

    suspects, needed = [], list(typed)[: list(typed).index(first) + 1]
    for way in solver.wrong_ways():
        if all(fits(way, name) for name in reversed(needed)):
            wrong = np.ravel(way.answers[first])
            is_exact = largest(np.ravel(typed[first]) - wrong) <= 1e-12 * largest(wrong)
            explains = [name for name in typed if fits(way, name)]
            suspects.append(Suspect(way.mistake, way.at, explains, is_exact))
    return suspects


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
