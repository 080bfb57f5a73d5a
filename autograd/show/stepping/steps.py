"""The steps of a walkthrough: plain data, and the words that go with it."""

import re
from dataclasses import dataclass, field

import numpy as np

from ...arrays.ieee import quiet
from ...arrays.kernels import all_finite
from ...arrays.ops import ArrayOp
from ...scalar import ops
from ..document import Blocks, Heading, Maths, Shown, shortened
from ..reading import formulas
from ..reading.flow import Flow
from ..reading.formulas import bracket, equal, equation, number, signed
from ..reading.items import Item, Numbers, Position, subscript, tidy

MAX_ROWS = 40
NUDGE = 0.001


@dataclass
class Row:
    """What one operand receives in a backward step. Numbers are floats or arrays."""

    to: str
    symbols: str  # the local derivative in names; for an array op, the whole rule
    numbers: str  # the same in numbers, where it is a single number
    local: Numbers | None  # None for an array op
    product: Numbers
    before: Numbers | None  # None if nothing had arrived yet
    after: Numbers
    use: int  # this is use number `use` of `uses`
    uses: int

    @property
    def which_use(self) -> str:
        """Such as "2 of 3 uses: add"; nothing for an only use."""
        if self.uses == 1:
            return ""
        return f"{self.use} of {self.uses} uses{': add' if self.use > 1 else ''}"


@dataclass(repr=False)
class Step(Shown):
    """One step. `phase` is "setup", "forward", "backward" or "update"."""

    phase: str
    title: str = ""
    name: str | None = None  # the node that it is about, if it is about one
    symbols: str = ""  # how that node was computed, in names
    numbers: str = ""  # and in numbers
    value: Numbers | None = None
    upstream: Numbers | None = None
    rows: list[Row] = field(default_factory=list)
    values: dict[str, Numbers] = field(default_factory=dict)  # for a step about many nodes
    questions: list[tuple[str, float]] = field(default_factory=list)  # for predict mode
    body: Blocks = field(default_factory=list)

    def blocks(self) -> Blocks:
        return [Heading(self.title), *self.body]

    @property
    def given(self) -> Blocks:
        """What a learner may see before answering the questions: the upstream, if there is one."""
        return self.body[:1] if self.rows else []


class Narrator:
    """Makes the steps for some of a flow's items."""

    def __init__(self, flow: Flow, items: list[Item], digits: int) -> None:
        self.flow, self.items, self.digits = flow, items, digits
        self.shown, self.root = set(items), flow.root
        self.leaves = [item for item in items if item.op is None]
        self.learners = [
            leaf for leaf in self.leaves if leaf in flow.grads and leaf.kind == "parameter"
        ]

    def number(self, numbers: Numbers | None) -> str:
        return number(numbers, self.digits)

    def factor(self, numbers: Numbers) -> str:
        """A number, in brackets if it is negative."""
        return bracket(signed(numbers, self.digits))

    def times(self, left: Numbers, right: Numbers) -> str:
        return f"{self.number(left)} x {self.factor(right)}"

    def derivative(self, item: Item) -> str:
        return formulas.derivative(self.root, item)

    def edges(self, item: Item) -> list[int]:
        """The operands that get a gradient and are part of the story."""
        return [i for i in item.wanted if item.operands[i] in self.shown]

    def setup(self) -> Step:
        def cells(leaf: Item) -> list[str]:
            kind: str = leaf.kind
            if leaf.kind == "parameter" and leaf not in self.flow.grads:
                kind += ", frozen"
            elif leaf.trainable is not None:
                kind += ", partly frozen"
            return [leaf.name, kind, self.number(leaf.value)]

        aim = (
            f"The aim is to find how {self.root.name} changes when each of these does: its "
            "gradient. First we compute forward, then hand the gradient backward."
        )
        table = shortened(["name", "kind", "value"], self.leaves, MAX_ROWS, cells)
        values = {leaf.name: tidy(leaf.value) for leaf in self.leaves}
        return Step("setup", "the starting numbers", values=values, body=[aim, *table])

    def forward(self, item: Item) -> Step:
        step = self._about("forward", item)
        if item.is_scalar_step and len(item.operands) <= MAX_ROWS:
            step.numbers = formulas.in_numbers(item, self.digits)
        elif item.shape or any(operand.shape for operand in item.inputs):
            shapes = [f"{operand.name} {operand.shape}" for operand in item.operands[:6] if operand]
            step.body.append(f"Shapes: {', '.join(shapes)} -> {item.shape}")
        step.body.append(Maths(equal(item.name, step.numbers, self.number(item.value))))
        if not item.is_finite:
            step.body.append(f"This is not finite. diagnose({self.root.name}) finds the cause.")
        if not item.shape:
            step.questions.append((item.name, float(item.value)))
        return step

    def _about(self, phase: str, item: Item) -> Step:
        symbols = formulas.formula(item, self.digits)
        return Step(phase, equation(item), item.name, symbols, value=tidy(item.value))

    def seed(self) -> Step:
        name, slope = self.root.name, self.derivative(self.root)
        why = (
            f"If {name} moves a little, {name} moves by just as much. Every other "
            "gradient is still unknown (?), which is not the same as 0."
        )
        step = Step("backward", "start at the result", name, upstream=self.flow.seed)
        step.body, step.questions = [Maths(f"{slope} = 1"), why], [(slope, 1.0)]
        return step

    def backward(self, item: Item) -> Step:
        step = self._about("backward", item)
        step.upstream = upstream = tidy(self.flow.grads[item])
        given = f"upstream  {self.derivative(item)} = {self.number(upstream)}"
        if item.shape and np.size(upstream) <= 4:  # the summary of a larger one has its shape
            given += f", of shape {item.shape}"
        step.body.append(Maths(given))
        rows = {i: self._row(item, i) for i in self.edges(item)}
        step.rows = list(rows.values())
        if item.is_scalar_step:
            header = ["to", "local derivative", "upstream x local", "gradient", ""]
            step.body += shortened(
                header, list(rows), MAX_ROWS, lambda i: self._cells(item, i, rows[i])
            )
            for i in list(rows)[:MAX_ROWS]:
                slope, row = formulas.derivative(item, item.source(i)), rows[i]
                step.questions += [
                    (f"local derivative {slope}", float(self.flow.local(item, i))),
                    (f"gradient of {row.to} after this step", float(row.after)),
                ]
        else:
            for i in list(rows)[:6]:
                step.body += self._array_lines(item, i, rows[i])
            if len(rows) > 6:
                step.body.append(f"... and {len(rows) - 6} more in the same way.")
        latest = {row.to: row for row in step.rows}
        if waiting := [name for name, row in latest.items() if row.use < row.uses]:
            listed = ", ".join(waiting[:4])
            if len(waiting) > 4:
                listed += f" and {len(waiting) - 4} more"
            step.body.append(f"Waiting for other uses before the gradient is final: {listed}.")
        reasons = [self._why_zero(item, row) for row in step.rows]
        step.body += list(dict.fromkeys(filter(None, reasons)))[:3]
        return step

    def _row(self, item: Item, i: int) -> Row:
        flow, source = self.flow, item.source(i)
        if item.is_scalar_step:
            symbols, numbers = formulas.local_formula(item, i, self.digits)
        elif item.has_slopes:
            symbols, numbers = formulas.cellwise_formula(item, i), ""
        else:
            symbols, numbers = formulas.array_formula(item, i), ""
        flows = flow.flows(source)
        earlier = flows[item, i]
        return Row(
            source.name,
            symbols,
            numbers,
            local=tidy(flow.local(item, i)) if item.has_slopes else None,
            product=flow.piece(item, i),
            before=flow.after(source, earlier) if earlier else None,
            after=flow.after(source, earlier + 1),
            use=earlier + 1,
            uses=len(flows),
        )

    def _change(self, row: Row) -> str:
        return f"{self.number(row.before)} -> {self.number(row.after)}"

    def _cells(self, item: Item, i: int, row: Row) -> list[str]:
        upstream, local = self.flow.grads[item], self.flow.local(item, i)
        masked = row.product == 0 and upstream * local != 0
        product = "0 (not selected)" if masked else self.times(upstream, local)
        slope = equal(row.symbols, row.numbers, self.number(local))
        return [row.to, slope, product, self._change(row), row.which_use]

    def _array_lines(self, item: Item, i: int, row: Row) -> Blocks:
        shape = item.source(i).shape
        rule = f"upstream * {_enclosed(row.symbols)}" if item.has_slopes else row.symbols
        lines: Blocks = [Heading(f"to {row.to} {shape}:  {rule}")]
        if item.has_slopes and shape != item.shape:
            padded = (0,) * (len(item.shape) - len(shape)) + shape
            axes = [axis for axis, length in enumerate(item.shape) if padded[axis] != length]
            over = f"axis {axes[0]}" if len(axes) == 1 else f"axes {tuple(axes)}"
            lines.append(f"{row.to} was broadcast to {item.shape}, so sum over {over}.")
        if np.size(row.product):
            at = np.unravel_index(np.argmax(np.abs(row.product)), shape)
            lines.append(Maths("for example  " + self.cell(item, i, tuple(map(int, at)))))
        note = f"  ({row.which_use})" if row.which_use else ""
        return [*lines, Maths(f"gradient  {self._change(row)}{note}")]

    def cell(self, item: Item, i: int, at: Position) -> str:
        """One cell of what an operand receives: upstream x local for each cell that it fed."""
        name = item.source(i).name + subscript(at)
        if item.source(i).frozen_at(at):
            return f"{name} is frozen, so it gets nothing"
        terms, total = self.flow.terms(item, i, at), np.asarray(self.flow.piece(item, i))[at]
        texts = [f"{self.factor(upstream)} x {self.factor(local)}" for upstream, local in terms[:3]]
        if others := terms[3:]:
            rest = sum(upstream * local for upstream, local in others)
            texts.append(f"{self.factor(rest)} from {len(others)} more")
        return f"{name} gets " + equal(" + ".join(texts), self.number(total))

    def _why_zero(self, item: Item, row: Row) -> str | None:
        if np.any(row.product) or not np.size(row.product):
            return None
        if not np.any(self.flow.grads[item]):
            return (
                f"Zero, because the upstream is 0: a small change in {item.name} changes nothing."
            )
        op, x = item.made_by, self.number(item.saved[0])
        if op is ops.relu:
            return f"Zero, because the ReLU's input was {x}: it is switched off, and flat there."
        if op in ops.SELECTING or (isinstance(op, ArrayOp) and op.selects):
            return f"Zero, because {op.name} did not select {row.to}."
        if op in (ops.sigmoid, ops.tanh):
            return f"Zero, because {op.name} is saturated: at an input of {x} it is flat."
        if op is ops.absolute:
            return "Zero, because abs is at its corner, where we take the slope to be 0."
        if row.local is not None and not np.any(row.local):
            return f"Zero for {row.to}, because its local derivative, {row.symbols}, is 0 here."
        return f"Zero for {row.to}, because what its cells receive is 0 or cancels out."

    def gradients(self) -> Step:
        ends = self.leaves or self.items[:1]
        values = {end.name: self.flow.total(end) for end in ends if end in self.flow.grads}
        header = ["name", f"gradient of {self.root.name}"]
        table = shortened(
            header, list(values), MAX_ROWS, lambda name: [name, self.number(values[name])]
        )
        meaning = f"Raising a number a little moves {self.root.name} by its gradient times as much."
        return Step("backward", "every gradient is final", values=values, body=[*table, meaning])

    @quiet
    def updated(self, lr: float) -> dict[Item, Numbers]:
        """Each parameter after one step of gradient descent."""
        return {leaf: tidy(leaf.value - lr * self.flow.grads[leaf]) for leaf in self.learners}

    def descent(self, leaf: Item, lr: float) -> str:
        if leaf.shape:
            return "cell by cell"
        return f"{self.number(leaf.value)} - {self.times(lr, self.flow.grads[leaf])}"

    def update(self, lr: float) -> Step:
        new = self.updated(lr)

        def cells(leaf: Item) -> list[str]:
            return [leaf.name, self.descent(leaf, lr), self.number(new[leaf])]

        step = Step("update", "w - lr * grad", values={leaf.name: new[leaf] for leaf in new})
        step.body = [f"Each parameter takes a step against its gradient, with lr = {lr:g}."]
        step.body += shortened(["name", "w - lr x grad", "new value"], list(new), MAX_ROWS, cells)
        single = [leaf for leaf in new if not leaf.shape]
        step.questions = [(f"new {leaf.name}", float(new[leaf])) for leaf in single[:MAX_ROWS]]
        return step

    def outcome(self, lr: float) -> Step:
        name, new = self.root.name, self.updated(lr)
        before, after = self.flow.result, self.flow.replay(new)
        if not (self.root.is_finite and all(map(all_finite, new.values()))):
            verdict = f"No step can be taken with inf or nan. diagnose({name}) finds the cause."
        elif after == before:
            verdict = "Nothing moved."
        else:
            verdict = "It fell." if after < before else "It did not fall: try a smaller lr."
        telling = (  # enough digits to show the difference
            digits
            for digits in range(self.digits, 17)
            if number(after, digits) != number(before, digits)
        )
        digits = next(telling, 4)
        line = Maths(f"{name}: {number(before, digits)} -> {number(after, digits)}")
        step = Step("update", "the loss before and after", value=after, body=[line, verdict])
        step.values = {"before": before, "after": after}
        return step

    def nudge(self, item: Item, at: Position) -> "Nudge":
        moved = np.array(item.value, float)
        moved[at] += NUDGE
        before, after = self.flow.result, self.flow.replay({item: moved[()]})
        gradient = float(np.asarray(self.flow.grads[item])[at])
        return Nudge(item.name + subscript(at), self.root.name, before, after, gradient)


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
