"""Mark a learner's answers. To name a mistake, make each likely one and see which fits."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..arrays.ieee import as_ieee
from ..arrays.kernels import kernel
from ..engine import Node
from ..scalar import ops, sums
from ..scalar.convert import as_float
from .document import Blocks, Shown, Table
from .flow import quiet
from .formulas import derivative, equation
from .names import to_ascii
from .prompt import read_number
from .snapshot import Item
from .steps import Narrator

SIGN, OVERWROTE, UPSTREAM = "lost a sign", "overwrote instead of adding", "forgot the upstream"
SWAPPED, F_FOR_SLOPE = "swapped operands", "used f for f'"
ADVICE = {
    OVERWROTE: "A value that is used more than once gets the sum of what each use hands back.",
    UPSTREAM: "Multiply the local derivative by the gradient that arrives from above.",
    SIGN: "Check the minus signs, in the local derivative and in the upstream.",
    SWAPPED: "Each operand has its own local derivative: in a * b, that of a is b.",
    F_FOR_SLOPE: "The local derivative is the function's slope, not its value.",
}
UPDATE = "update"
ROUNDINGS = [lambda x: round(x, 2), lambda x: round(x, 3), lambda x: float(f"{x:.3g}")]


class Way(NamedTuple):
    """The answers that come of one mistake, at an edge, in the update, or (None) throughout."""

    mistake: str
    at: Any
    answers: dict[str, float]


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
            Table(["answer", "mark"], list(map(list, words.items()))),
            self.advice or "All of these are right.",
        ]


class Marker:
    def __init__(self, tell: Narrator) -> None:
        self.tell, self.items = tell, tell.items
        back = [x for x in reversed(self.items) if x in tell.flow.grads]
        self.edges = [(item, i) for item in back for i in item.wanted]
        self.old = {f"new {x.name}": x.value for x in tell.learners}
        self.truth = self.solve()

    @quiet
    def solve(
        self, rounded: Callable = float, mistake: str = "", at: Any = None
    ) -> dict[str, float]:
        """Every answer in the order of work, with a mistake made at one edge or at all of them."""
        values, answers = {}, {}
        saved = {}
        for item in self.items:
            values[item] = float(item.value)
            if item.op:
                args = [
                    values[x] if x and x.op else old
                    for x, old in zip(item.operands, item.saved, strict=False)
                ]
                values[item] = answers[f"value {item.name}"] = rounded(
                    float(kernel(item.op)(*as_ieee(args)))
                )
                saved[item] = as_ieee([*args, values[item]])
        grads = {self.tell.root: 1.0}
        answers[self.tell.root.name] = 1.0
        for item, i in self.edges:
            source, made = item.operands[i], mistake if at in (None, (item, i)) else ""
            local = rounded(_local(item, i, saved[item], made))
            piece = rounded(local if made == UPSTREAM else grads[item] * local)
            grads[source] = piece if made == OVERWROTE else grads.get(source, 0.0) + piece
            answers.setdefault(f"local {item.name} {source.name}", local)
            answers.pop(source.name, None)  # its place is where it becomes final
            answers[source.name] = grads[source]
        for x in self.tell.learners if self.tell.lr is not None else ():
            step = (self.tell.lr or 0) * grads[x]
            answers[f"new {x.name}"] = values[x] + (step if at == UPDATE else -step)
        return answers

    def wrong_ways(self) -> Iterator[Way]:
        """Each mistake at each edge, the latest edge first; then throughout; then in the update."""
        places = [(mistake, at) for at in [*reversed(self.edges), None] for mistake in ADVICE]
        for mistake, at in [*places, (SIGN, UPDATE)]:
            if (answers := self.solve(mistake=mistake, at=at)) != self.truth:
                yield Way(mistake, at, answers)

    def mark(self, given: dict) -> Report:
        items = given.items() if isinstance(given, dict) else ()
        filled = [(key, x) for key, x in items if x is not None and str(x).strip()]
        if not filled:
            raise ValueError("Give some answers by name, as in check({'w': -0.5}).")
        typed = {self._name(key): _number(key, x) for key, x in filled}
        typed = {name: typed[name] for name in self.truth if name in typed}
        ways, carried = list(self.wrong_ways()), [self.solve(rounding) for rounding in ROUNDINGS]
        report = Report({k: self._right(k, x, ways, carried) for k, x in typed.items()})
        first = report.first_wrong = next((k for k, ok in report.marks.items() if not ok), None)
        if first is None:
            return report
        is_gradient = any(item.name == first for item in self.items)
        report.advice = f"The first wrong step is {'the gradient of ' * is_gradient}{first}."

        def explained(way: Way) -> list[str]:
            return [k for k, x in typed.items() if self._fits(k, x, way.answers[k])]

        # The mistake must give the first wrong answer, and leave the right ones before it right.
        needed = list(typed)[: list(typed).index(first) + 1]
        likely = [way for way in ways if set(needed) <= set(explained(way))]
        if not likely:
            return report
        most = max(len(explained(way)) for way in likely)
        way, *others = [way for way in likely if len(explained(way)) == most]
        report.mistake = way.mistake
        report.carried = [k for k in explained(way) if k != first and not report.marks[k]]
        if way.at == UPDATE:
            report.advice += (
                " It looks as if you lost a sign in the update: subtract lr x gradient."
            )
            return report
        where = f"in {equation(way.at[0])}" if way.at else "throughout"
        report.advice += f" It looks as if you {way.mistake} {where}. {ADVICE[way.mistake]}"
        if also := list(dict.fromkeys(x.mistake for x in others if x.mistake != way.mistake)):
            report.advice += f" (The same number comes out if you {' or '.join(also)}.)"
        return report

    def _fits(self, name: str, x: float, exact: float) -> bool:
        """Within 1%, or rounded. For a new weight it is the step that counts, not the weight."""
        old = self.old.get(name, 0.0)
        rounded = x != old and any(x == round(exact, places) for places in (2, 3, 4))
        return _close(x - old, exact - old, 0.01) or (rounded and (x - old) * (exact - old) > 0)

    def _right(self, name: str, x: float, ways: list[Way], carried: list[dict]) -> bool:
        exact, old = self.truth[name], self.old.get(name, 0.0)
        if _close(x - old, exact - old, 0.002):
            return True
        if (x - old) * (exact - old) <= 0 or any(
            _close(x, way.answers[name], 1e-9) for way in ways
        ):
            return False  # the wrong way, or exactly what a mistake gives
        drift = max(abs(run[name] - exact) for run in carried)
        near = abs(x - exact) <= min(1.5 * drift, 0.25 * abs(exact - old))
        return near or any(self._fits(name, x, run[name]) for run in [self.truth, *carried])

    def _name(self, key: Any) -> str:
        if isinstance(key, Node):
            key = self.tell.flow.snapshot.find(key).name
        spellings = {name: name for name in self.truth}
        for item, i in self.edges:
            spellings[derivative(item, item.operands[i])] = (
                f"local {item.name} {item.operands[i].name}"
            )
        spellings |= {self.tell.d(item): item.name for item in self.tell.flow.grads}
        spellings = {to_ascii(text): name for text, name in spellings.items()} | spellings
        if key not in spellings:
            asked = ", ".join(self.truth)
            raise ValueError(f"The sheet does not ask for {key!r}. It asks for: {asked}.")
        return spellings[key]


def _local(item: Item, i: int, saved: tuple, mistake: str) -> float:
    n = len(item.operands)
    if mistake == F_FOR_SLOPE and item.op not in LINEAR:
        return float(saved[-1])
    if mistake == SWAPPED and item.op is sums.dot and i < n // 2 * 2:
        i = (i + n // 2) % (n // 2 * 2)
    elif mistake == SWAPPED and n == len(item.op.rules) == 2:
        i = 1 - i
    local = float(item.op.slope(i, saved))
    return -local if mistake == SIGN else local


LINEAR = (ops.add, ops.sub, ops.mul, ops.neg, sums.dot, sums.total)


def _close(a: float, b: float, share: float) -> bool:
    return math.isclose(a, b, rel_tol=share, abs_tol=1e-12)


def _number(key: Any, value: Any) -> float:
    x = read_number(value) if isinstance(value, str) else as_float(value)
    if math.isnan(x):
        raise ValueError(
            f"The answer for {key!r} is {value!r}. Write a number, such as -0.5 or 1/3."
        )
    return x
