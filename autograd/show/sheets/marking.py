"""Mark a learner's answers. To name a mistake, make each likely one and see which fits."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, SupportsFloat, TypeAlias, TypeVar

from ...arrays.ieee import as_ieee, quiet
from ...arrays.kernels import kernel
from ...engine import Node
from ...scalar import ops, sums
from ...scalar.convert import as_float
from ..document import Blocks, Shown, Table
from ..letters import to_ascii
from ..reading.formulas import derivative, equation
from ..reading.items import Item, Use
from ..reading.snapshot import Target
from ..stepping.prompt import read_number
from ..stepping.stepper import Stepper

Answer: TypeAlias = SupportsFloat | str | None  # as the learner gave it; None or "" for a blank
Answers: TypeAlias = dict[str, float]
Asked = TypeVar("Asked", bound=Target)  # answers come by name, by node, or both
Place: TypeAlias = Use | Literal["update", "throughout"]  # where a mistake is made

SIGN, OVERWROTE, UPSTREAM = "lost a sign", "overwrote instead of adding", "forgot the upstream"
SWAPPED, F_FOR_SLOPE = "swapped operands", "used f for f'"
ADVICE = {
    OVERWROTE: "A value that is used more than once gets the sum of what each use hands back.",
    UPSTREAM: "Multiply the local derivative by the gradient that arrives from above.",
    SIGN: "Check the minus signs, in the local derivative and in the upstream.",
    SWAPPED: "Each operand has its own local derivative: in a * b, that of a is b.",
    F_FOR_SLOPE: "The local derivative is the function's slope, not its value.",
}
LINEAR = (ops.add, ops.sub, ops.mul, ops.neg, sums.dot, sums.total)
ROUNDINGS: list[Callable[[float], float]] = [
    lambda x: round(x, 2),
    lambda x: round(x, 3),
    lambda x: float(f"{x:.3g}"),
]


class Way(NamedTuple):
    """The answers that come of one mistake."""

    mistake: str
    at: Place
    answers: Answers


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
    """`truth` has every right answer by name, in the order of work."""

    def __init__(self, walk: Stepper) -> None:
        self.walk, self.items, self.learners = walk, walk.snapshot.items, walk.narrator.learners
        back = [item for item in reversed(self.items) if item in walk.flow.grads]
        self.edges = [(item, i) for item in back for i in item.wanted]
        self.old = {f"new {leaf.name}": float(leaf.value) for leaf in self.learners}
        self.truth = self.solve()

    @quiet
    def solve(
        self, rounded: Callable[[float], float] = float, mistake: str = "", at: Place = "throughout"
    ) -> Answers:
        """Every answer, as found by someone who rounds in this way and makes this mistake."""
        answers: Answers = {}
        values: dict[Item, float] = {}
        saved = {}
        for item in self.items:
            values[item] = float(item.value)
            if item.op:
                args = [
                    values[operand] if operand and operand.op else old
                    for operand, old in zip(item.operands, item.saved, strict=False)
                ]
                value = rounded(float(kernel(item.op)(*as_ieee(args))))
                values[item] = answers[f"value {item.name}"] = value
                saved[item] = as_ieee([*args, value])
        root = self.walk.flow.root
        grads, answers[root.name] = {root: 1.0}, 1.0
        for item, i in self.edges:
            source, made = item.source(i), mistake if at in ("throughout", (item, i)) else ""
            local = rounded(_local(item, i, saved[item], made))
            piece = rounded(local if made == UPSTREAM else grads[item] * local)
            grads[source] = piece if made == OVERWROTE else grads.get(source, 0.0) + piece
            answers.setdefault(f"local {item.name} {source.name}", local)
            answers.pop(source.name, None)  # its place is where it becomes final
            answers[source.name] = grads[source]
        if self.walk.lr is not None:
            for leaf in self.learners:
                step = self.walk.lr * grads[leaf]
                answers[f"new {leaf.name}"] = values[leaf] + (step if at == "update" else -step)
        return answers

    def wrong_ways(self) -> Iterator[Way]:
        """Each mistake at each edge, the latest edge first; then throughout; then in the update."""
        places: list[Place] = [*reversed(self.edges), "throughout"]
        slips = [(mistake, at) for at in places for mistake in ADVICE]
        slips.append((SIGN, "update"))
        for mistake, at in slips:
            if (answers := self.solve(mistake=mistake, at=at)) != self.truth:
                yield Way(mistake, at, answers)

    def mark(self, given: Mapping[Asked, Answer]) -> Report:
        entries = given.items() if isinstance(given, Mapping) else ()
        typed = {
            self._name(key): _number(key, answer)
            for key, answer in entries
            if answer is not None and str(answer).strip()
        }
        if not typed:
            raise ValueError("Give some answers by name, as in check({'w': -0.5}).")
        typed = {name: typed[name] for name in self.truth if name in typed}
        ways, rounded = list(self.wrong_ways()), [self.solve(rounding) for rounding in ROUNDINGS]
        report = Report({name: self._right(name, typed[name], ways, rounded) for name in typed})
        first = report.first_wrong = next((name for name in typed if not report.marks[name]), None)
        if first is None:
            return report
        is_gradient = any(item.name == first for item in self.items)
        step = f"the gradient of {first}" if is_gradient else first
        report.advice = f"The first wrong step is {step}."

        def explained(way: Way) -> list[str]:
            return [name for name in typed if self._fits(name, typed[name], way.answers[name])]

        # The mistake must give the first wrong answer, and leave the right ones before it right.
        needed = list(typed)[: list(typed).index(first) + 1]
        likely = [way for way in ways if set(needed) <= set(explained(way))]
        if not likely:
            return report
        most = max(len(explained(way)) for way in likely)
        way, *others = [way for way in likely if len(explained(way)) == most]
        report.mistake = way.mistake
        report.carried = [
            name for name in explained(way) if name != first and not report.marks[name]
        ]
        if way.at == "update":
            report.advice += (
                " It looks as if you lost a sign in the update: subtract lr x gradient."
            )
            return report
        where = way.at if way.at == "throughout" else f"in {equation(way.at[0])}"
        report.advice += f" It looks as if you {way.mistake} {where}. {ADVICE[way.mistake]}"
        alike = dict.fromkeys(other.mistake for other in others)
        if also := [mistake for mistake in alike if mistake != way.mistake]:
            report.advice += f" (The same number comes out if you {' or '.join(also)}.)"
        return report

    def _fits(self, name: str, answer: float, exact: float) -> bool:
        """Within 1%, or rounded. For a new weight it is the step that counts, not the weight."""
        old = self.old.get(name, 0.0)
        rounded = any(answer == round(exact, places) for places in (2, 3, 4))
        same_way = (answer - old) * (exact - old) > 0
        return _close(answer - old, exact - old, 0.01) or (rounded and same_way)

    def _right(self, name: str, answer: float, ways: list[Way], rounded: list[Answers]) -> bool:
        exact, old = self.truth[name], self.old.get(name, 0.0)
        if _close(answer - old, exact - old, 0.002):
            return True
        if (answer - old) * (exact - old) <= 0:
            return False  # it points the wrong way
        if any(_close(answer, way.answers[name], 1e-9) for way in ways):
            return False  # it is exactly what a mistake gives
        drift = max(abs(run[name] - exact) for run in rounded)
        near = abs(answer - exact) <= min(1.5 * drift, 0.25 * abs(exact - old))
        return near or any(self._fits(name, answer, run[name]) for run in [self.truth, *rounded])

    def _name(self, key: Target) -> str:
        """The name in `truth` for a node, or for any way of writing what is asked."""
        walk = self.walk
        if isinstance(key, Node):
            key = walk.snapshot.find(key).name
        spellings = {name: name for name in self.truth}
        for item, i in self.edges:
            source = item.source(i)
            spellings[derivative(item, source)] = f"local {item.name} {source.name}"
        spellings |= {walk.narrator.derivative(item): item.name for item in walk.flow.grads}
        spellings = {to_ascii(text): name for text, name in spellings.items()} | spellings
        if key not in spellings:
            asked = ", ".join(self.truth)
            raise ValueError(f"The sheet does not ask for {key!r}. It asks for: {asked}.")
        return spellings[key]


def _local(item: Item, i: int, saved: tuple[float, ...], mistake: str) -> float:
    op, half = item.made_by, len(item.operands) // 2
    if mistake == F_FOR_SLOPE and op not in LINEAR:
        return float(saved[-1])
    if mistake == SWAPPED and op is sums.dot and i < 2 * half:
        i = (i + half) % (2 * half)
    elif mistake == SWAPPED and len(op.rules) == 2:
        i = 1 - i
    local = float(sums.slopes(op, saved, [i])[0])
    return -local if mistake == SIGN else local


def _close(a: float, b: float, share: float) -> bool:
    return math.isclose(a, b, rel_tol=share, abs_tol=1e-12)


def _number(key: Target, answer: SupportsFloat | str) -> float:
    number = read_number(answer) if isinstance(answer, str) else as_float(answer)
    if math.isnan(number):
        raise ValueError(
            f"The answer for {key!r} is {answer!r}. Write a number, such as -0.5 or 1/3."
        )
    return number
