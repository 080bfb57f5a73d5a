"""Mark a learner's answers. To name a mistake, make each likely one and see which fits."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .. import fused, ops
from ..convert import number as to_float
from ..graph import Node
from .document import Blocks, Shown, Table
from .flow import ieee, quiet
from .formulas import equation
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
ROUNDINGS = [lambda x: round(x, 2), lambda x: round(x, 3), lambda x: float(f"{x:.3g}")]


@dataclass(repr=False)
class Report(Shown):
    """`.ok` if all given answers are right. Otherwise `.first_wrong`, and perhaps `.mistake`."""

    marks: dict[str, bool]
    first_wrong: str | None = None
    mistake: str | None = None
    advice: str = ""

    @property
    def ok(self) -> bool:
        return all(self.marks.values())

    def __bool__(self) -> bool:
        return self.ok

    def blocks(self) -> Blocks:
        rows = [[name, "right" if right else "wrong"] for name, right in self.marks.items()]
        return [Table(["answer", "mark"], rows), self.advice or "All of these are right."]


class Marker:
    def __init__(self, tell: Narrator) -> None:
        self.tell, self.items = tell, tell.items
        back = [x for x in reversed(self.items) if x in tell.flow.grads]
        self.edges = [(item, i) for item in back for i in item.wanted]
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
                    float(item.op.array(*ieee(args)))
                )
                saved[item] = ieee([*args, values[item]])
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
        if self.tell.lr is not None:
            answers |= {
                f"new {x.name}": values[x] - self.tell.lr * grads[x] for x in self.tell.learners
            }
        return answers

    def wrong_ways(self) -> Iterator[tuple[str, Any, dict]]:
        """Each mistake at each edge, the latest edge first, and then made throughout."""
        for at in [*reversed(self.edges), None]:
            for mistake in ADVICE:
                if (answers := self.solve(mistake=mistake, at=at)) != self.truth:
                    yield mistake, at, answers

    def mark(self, given: dict) -> Report:
        if not isinstance(given, dict) or not given:
            raise ValueError("Give some answers by name, as in check({'w': -0.5}).")
        typed = {self._name(key): _number(key, value) for key, value in given.items()}
        typed = {name: typed[name] for name in self.truth if name in typed}
        carried = [self.solve(rounding) for rounding in ROUNDINGS]
        ways = list(self.wrong_ways())

        def fits(name: str, answers: dict) -> bool:
            x, exact = typed[name], answers[name]
            return _close(x, exact) or any(x == round(exact, d) != 0 for d in (2, 3, 4))

        def right(name: str) -> bool:
            x, exact = typed[name], self.truth[name]
            if _close(x, exact, 0.002):
                return True
            if any(_close(x, answers[name], 1e-9) for _, _, answers in ways):
                return False  # exactly what a mistake gives
            drift = max(abs(run[name] - exact) for run in carried)
            near = abs(x - exact) <= min(1.5 * drift, 0.25 * abs(exact))
            return near or (
                x * exact > 0 and any(fits(name, run) for run in [self.truth, *carried])
            )

        report = Report({name: right(name) for name in typed})
        first = report.first_wrong = next((k for k, ok in report.marks.items() if not ok), None)
        if first is None:
            return report
        label = first if " " in first and first not in self._names() else f"the gradient of {first}"
        report.advice = f"The first wrong step is {label}."
        likely = [way for way in ways if fits(first, way[2]) and way[2][first] != self.truth[first]]
        if likely:
            score = [sum(fits(name, answers) for name in typed) for _, _, answers in likely]
            likely = [way for way, n in zip(likely, score, strict=True) if n == max(score)]
            report.mistake, at, _ = likely[0]
            where = f" in {equation(at[0])}" if at else " throughout"
            report.advice += (
                f" It looks as if you {report.mistake}{where}. {ADVICE[report.mistake]}"
            )
            if others := list(dict.fromkeys(way[0] for way in likely if way[0] != report.mistake)):
                report.advice += f" (The same number comes out if you {' or '.join(others)}.)"
        return report

    def _names(self) -> set[str]:
        return {item.name for item in self.items}

    def _name(self, key: Any) -> str:
        if isinstance(key, Node):
            key = self.tell.flow.snapshot.find(key).name
        root = self.tell.root.name
        for spell in (str, to_ascii):
            for name in self.truth:
                if key in (spell(name), spell(f"d{root}/d{name}")):
                    return name
        raise ValueError(
            f"The sheet does not ask for {key!r}. It asks for: {', '.join(self.truth)}."
        )


def _local(item: Item, i: int, saved: tuple, mistake: str) -> float:
    n = len(item.operands)
    if mistake == F_FOR_SLOPE and item.op not in LINEAR:
        return float(saved[-1])
    if mistake == SWAPPED and item.op is fused.dot_op and i < n // 2 * 2:
        i = (i + n // 2) % (n // 2 * 2)
    elif mistake == SWAPPED and n == len(item.op.rules) == 2 and item.op.rules[1 - i]:
        i = 1 - i
    local = float(item.op.locals(saved, [i])[0])
    return -local if mistake == SIGN else local


LINEAR = (ops.add, ops.sub, ops.mul, ops.neg, fused.dot_op, fused.sum_op)


def _close(a: float, b: float, share: float = 0.01) -> bool:
    return math.isclose(a, b, rel_tol=share, abs_tol=1e-12)


def _number(key: Any, value: Any) -> float:
    x = read_number(value) if isinstance(value, str) else to_float(value)
    if math.isnan(x):
        raise ValueError(
            f"The answer for {key!r} is {value!r}. Write a number, such as -0.5 or 1/3."
        )
    return x
