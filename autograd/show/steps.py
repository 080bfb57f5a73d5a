"""The steps of a walkthrough: plain data, and the words that go with it."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import ArrayOp
from ..arrays.kernels import all_finite
from ..scalar import ops
from . import formulas
from .document import Blocks, Heading, Maths, Shown, shortened
from .flow import Flow, quiet, tidy
from .formulas import bracket, equal, equation, number, signed
from .snapshot import Item

MAX_ROWS = 40
NUDGE = 0.001


@dataclass
class Row:
    """What one operand receives in a backward step. Numbers are floats or arrays."""

    to: str
    symbols: str  # the local derivative in names; for an array op, the whole rule
    numbers: str  # the same in numbers, where it is a single number
    local: Any  # None for an array op
    product: Any
    before: Any  # None if nothing had arrived yet
    after: Any
    use: int  # this is use number `use` of `uses`
    uses: int


@dataclass(repr=False)
class Step(Shown):
    """One step. `phase` is "setup", "forward", "backward" or "update"."""

    phase: str
    title: str = ""
    name: str | None = None  # the node that it is about, if it is about one
    symbols: str = ""  # how that node was computed, in names
    numbers: str = ""  # and in numbers
    value: Any = None
    upstream: Any = None
    rows: list[Row] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)  # for a step about many nodes
    questions: list[tuple[str, float]] = field(default_factory=list)  # for predict mode
    body: Blocks = field(default_factory=list)

    def blocks(self) -> Blocks:
        return [Heading(self.title), *self.body]


class Narrator:
    """Makes the steps for some of a flow's items."""

    def __init__(self, flow: Flow, items: list[Item], lr: float | None, digits: int) -> None:
        self.flow, self.items, self.lr, self.digits = flow, items, lr, digits
        self.shown, self.root = set(items), flow.root
        self.leaves = [item for item in items if item.op is None]
        self.learners = [x for x in self.leaves if x in flow.grads and x.kind == "parameter"]

    def n(self, x: Any) -> str:
        return number(x, self.digits)

    def times(self, a: Any, b: Any) -> str:
        return f"{self.n(a)} x {bracket(signed(b, self.digits))}"

    def d(self, item: Item) -> str:
        return formulas.derivative(self.root, item)

    def edges(self, item: Item) -> list[int]:
        return [i for i in item.wanted if item.operands[i] in self.shown]

    def setup(self, _: Any) -> Step:
        def cells(x: Item) -> list[str]:
            frozen = x.kind == "parameter" and x not in self.flow.grads
            state = ", frozen" if frozen else ", partly frozen" * (x.trainable is not None)
            return [x.name, x.kind + state, self.n(x.value)]

        aim = (
            f"The aim is to find how {self.root.name} changes when each of these does: its "
            "gradient. First we compute forward, then hand the gradient backward."
        )
        table = shortened(["name", "kind", "value"], self.leaves, MAX_ROWS, cells)
        values = {x.name: tidy(x.value) for x in self.leaves}
        return Step("setup", "the starting numbers", values=values, body=[aim, *table])

    def forward(self, item: Item) -> Step:
        step = self._about("forward", item)
        if not isinstance(item.op, ArrayOp) and not item.shape and len(item.operands) <= MAX_ROWS:
            step.numbers = formulas.in_numbers(item, self.digits)
        elif item.shape or any(x and x.shape for x in item.operands):
            shapes = [f"{x.name} {x.shape}" for x in item.operands[:6] if x]
            step.body.append(f"Shapes: {', '.join(shapes)} -> {item.shape}")
        step.body.append(Maths(equal(item.name, step.numbers, self.n(item.value))))
        if not all_finite(item.value):
            step.body.append(f"This is not finite. diagnose({self.root.name}) finds the cause.")
        step.questions = [] if item.shape else [(item.name, step.value)]
        return step

    def _about(self, phase: str, item: Item) -> Step:
        symbols = formulas.formula(item, self.digits)
        return Step(phase, equation(item), item.name, symbols, value=tidy(item.value))

    def seed(self, root: Item) -> Step:
        why = (
            f"If {root.name} moves a little, {root.name} moves by just as much. Every other "
            "gradient is still unknown (?), which is not the same as 0."
        )
        step = Step("backward", "start at the result", root.name, upstream=self.flow.seed)
        step.body, step.questions = [Maths(f"{self.d(root)} = 1"), why], [(self.d(root), 1.0)]
        return step

    def backward(self, item: Item) -> Step:
        flow, step = self.flow, self._about("backward", item)
        step.upstream = upstream = tidy(flow.grads[item])
        shape = f", of shape {item.shape}" * (bool(item.shape) and np.size(upstream) <= 4)
        step.body.append(Maths(f"upstream  {self.d(item)} = {self.n(upstream)}{shape}"))
        edges = self.edges(item)
        step.rows = [self._row(item, i) for i in edges]
        if not isinstance(item.op, ArrayOp) and not item.shape:
            header = ["to", "local derivative", "upstream x local", "gradient", ""]
            step.body += shortened(header, step.rows, MAX_ROWS, lambda r: self._cells(r, upstream))
            for i, row in zip(edges[:MAX_ROWS], step.rows, strict=False):
                slope = formulas.derivative(item, item.operands[i])
                step.questions.append((f"local derivative {slope}", row.local))
                step.questions.append((f"gradient of {row.to} after this step", row.after))
        else:
            for i, row in zip(edges[:6], step.rows, strict=False):
                step.body += self._array_lines(item, i, row)
            step.body += [f"... and {len(edges) - 6} more in the same way."] * (len(edges) > 6)
        waiting = list({row.to: row for row in step.rows}.values())
        if names := [row.to for row in waiting if row.use < row.uses]:
            listed = ", ".join(names[:4]) + f" and {len(names) - 4} more" * (len(names) > 4)
            step.body.append(f"Waiting for other uses before the gradient is final: {listed}.")
        reasons = [self._why_zero(item, i, row) for i, row in zip(edges, step.rows, strict=True)]
        step.body += list(dict.fromkeys(filter(None, reasons)))[:3]
        return step

    def _row(self, item: Item, i: int) -> Row:
        flow, source = self.flow, item.operands[i]
        local = None if isinstance(item.op, ArrayOp) else tidy(flow.local(item, i))
        if local is None:
            symbols, numbers = formulas.array_formula(item, i, "upstream"), ""
        elif item.shape:
            symbols, numbers = formulas.cellwise_formula(item, i), ""
        else:
            symbols, numbers = formulas.local_formula(item, i, self.digits)
        flows = flow.flows(source)
        use = flows[item, i]
        before, after = flow.after(source, use), tidy(flow.after(source, use + 1))
        before = None if before is None else tidy(before)
        product = flow.piece(item, i)
        return Row(
            source.name, symbols, numbers, local, product, before, after, use + 1, len(flows)
        )

    def _cells(self, row: Row, upstream: float) -> list[str]:
        product = self.times(upstream, row.local)
        if row.product == 0 != upstream * row.local:
            product = "0 (not selected)"
        note = f"{row.use} of {row.uses} uses" + ": add" * (row.use > 1) if row.uses > 1 else ""
        local = equal(row.symbols, row.numbers, self.n(row.local))
        return [row.to, local, product, f"{self.n(row.before)} -> {self.n(row.after)}", note]

    def _array_lines(self, item: Item, i: int, row: Row) -> Blocks:
        shape = item.operands[i].shape
        rule = row.symbols if row.local is None else f"upstream * {_enclosed(row.symbols)}"
        lines: Blocks = [Heading(f"to {row.to} {shape}:  {rule}")]
        if row.local is not None and shape != item.shape:
            padded = (0,) * (len(item.shape) - len(shape)) + shape
            axes = [k for k, n in enumerate(item.shape) if padded[k] != n]
            over = f"axis {axes[0]}" if len(axes) == 1 else f"axes {tuple(axes)}"
            lines.append(f"{row.to} was broadcast to {item.shape}, so sum over {over}.")
        if np.size(row.product):
            at = np.unravel_index(np.argmax(np.abs(row.product)), shape)
            lines.append(Maths("for example  " + self.cell(item, i, tuple(map(int, at)))))
        uses = f"  ({row.use} of {row.uses} uses{': add' * (row.use > 1)})" * (row.uses > 1)
        return [*lines, Maths(f"gradient  {self.n(row.before)} -> {self.n(row.after)}{uses}")]

    def cell(self, item: Item, i: int, at: tuple) -> str:
        """One cell of what an operand receives: upstream x local for each cell that it fed."""
        name = item.operands[i].name + str(list(at)) * bool(at)
        if item.operands[i].frozen_at(at):
            return f"{name} is frozen, so it gets nothing"
        terms, total = self.flow.terms(item, i, at), np.asarray(self.flow.piece(item, i))[at]
        rest = sum(g * local for g, local in terms[3:])
        texts = [bracket(signed(g, self.digits)) + self.times(1, x)[1:] for g, x in terms[:3]]
        texts += [f"{bracket(signed(rest, self.digits))} from {len(terms) - 3} more"] * (
            len(terms) > 3
        )
        return f"{name} gets " + equal(" + ".join(texts), self.n(total))

    def _why_zero(self, item: Item, i: int, row: Row) -> str | None:
        if np.any(row.product) or not np.size(row.product):
            return None
        if not np.any(self.flow.grads[item]):
            return (
                f"Zero, because the upstream is 0: a small change in {item.name} changes nothing."
            )
        x = self.n(item.saved[0])
        if item.op is ops.relu:
            return f"Zero, because the ReLU's input was {x}: it is switched off, and flat there."
        if item.op.selects if isinstance(item.op, ArrayOp) else item.op in ops.SELECTING:
            return f"Zero, because {item.op.name} did not select {row.to}."
        if item.op in (ops.sigmoid, ops.tanh):
            return f"Zero, because {item.op.name} is saturated: at an input of {x} it is flat."
        if item.op is ops.absolute:
            return "Zero, because abs is at its corner, where we take the slope to be 0."
        if row.local is not None and not np.any(row.local):
            return f"Zero for {row.to}, because its local derivative, {row.symbols}, is 0 here."
        return f"Zero for {row.to}, because what its cells receive is 0 or cancels out."

    def gradients(self, _: Any) -> Step:
        ends = self.leaves or self.items[:1]
        values = {x.name: self.flow.total(x) for x in ends if x in self.flow.grads}
        header = ["name", f"gradient of {self.root.name}"]
        table = shortened(header, list(values), MAX_ROWS, lambda k: [k, self.n(values[k])])
        meaning = f"Raising a number a little moves {self.root.name} by its gradient times as much."
        return Step("backward", "every gradient is final", values=values, body=[*table, meaning])

    @quiet
    def updated(self) -> dict[Item, Any]:
        return {x: tidy(x.value - self.lr * self.flow.grads[x]) for x in self.learners}

    def descent(self, x: Item) -> str:
        if x.shape:
            return "cell by cell"
        return f"{self.n(x.value)} - {self.times(self.lr, self.flow.grads[x])}"

    def update(self, _: Any) -> Step:
        new = self.updated()

        def cells(x: Item) -> list[str]:
            return [x.name, self.descent(x), self.n(new[x])]

        step = Step("update", "w - lr * grad", values={x.name: v for x, v in new.items()})
        step.body = [f"Each parameter takes a step against its gradient, with lr = {self.lr:g}."]
        step.body += shortened(["name", "w - lr x grad", "new value"], list(new), MAX_ROWS, cells)
        step.questions = [(f"new {x.name}", v) for x, v in new.items() if not x.shape][:MAX_ROWS]
        return step

    def outcome(self, _: Any) -> Step:
        name, before = self.root.name, np.asarray(self.root.value).item()
        after = self.flow.replay(self.updated())
        verdict = "It fell." if after < before else "It did not fall: try a smaller lr."
        verdict = "Nothing moved." if after == before else verdict
        if not all(map(all_finite, [before, *self.updated().values()])):
            verdict = f"No step can be taken with inf or nan. diagnose({name}) finds the cause."
        digits = next(
            (d for d in range(self.digits, 17) if number(after, d) != number(before, d)), 4
        )
        line = Maths(f"{name}: {number(before, digits)} -> {number(after, digits)}")
        step = Step("update", "the loss before and after", value=after, body=[line, verdict])
        step.values = {"before": before, "after": after}
        return step

    def nudge(self, item: Item, at: tuple) -> "Nudge":
        moved = np.array(item.value, float)
        moved[at] += NUDGE
        before, after = np.asarray(self.root.value).item(), self.flow.replay({item: moved[()]})
        gradient = float(np.asarray(self.flow.grads[item])[at])
        return Nudge(
            item.name + (str(list(at)) if at else ""), self.root.name, before, after, gradient
        )


@dataclass(repr=False)
class Nudge(Shown):
    """A gradient beside the slope that a small change really gives."""

    name: str
    root: str
    before: float
    after: float
    gradient: float

    @property
    def slope(self) -> float:
        return (self.after - self.before) / NUDGE

    def blocks(self) -> Blocks:
        agree = abs(self.slope - self.gradient) <= 0.1 * abs(self.gradient) + 10 * NUDGE
        why = "" if agree else " They differ when a kink or a sharp bend lies within the nudge."
        return [
            f"Raise {self.name} by {NUDGE}, and {self.root} moves by "
            f"{number(self.after - self.before)}. That is a slope of {number(self.slope)}; "
            f"backprop says {number(self.gradient)}.{why}"
        ]


def _enclosed(text: str) -> str:
    return text if re.fullmatch(r"\w+|\([^()]*\)", text) else f"({text})"
