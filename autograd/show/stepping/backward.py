"""The backward step of one op."""

from dataclasses import replace

import numpy as np

from ...arrays.indexing import index, take
from ...arrays.ops import ArrayOp, matmul
from ...scalar import ops, sums
from ..documents.blocks import BECOMES, EQUALS, Blocks, Maths, Table, Working, equal
from ..maths.cells import MOST_TERMS
from ..maths.formulas import Formula, Number, Symbol, call, in_numbers, rewritten, times
from ..maths.notation import SUM, op_name, text
from ..maths.numerals import Position, number, tidy
from ..reading.items import Item
from ..reading.losses import Loss
from ..reading.models import is_linear
from ..reading.rules import local_rule, rule
from .narrator import Narrator
from .steps import Row, Step
from .tasks import Task

MOST_CARDS = 12  # past this many single numbers, an op on arrays lists them in a table
CROSS_ENTROPY = (
    "A sample's loss is log(sum(exp(scores))) less the score of its true class. For each score, "
    "the slope of the first part is its probability, and that of the second is the target."
)


class Backward:
    """`rows` has a Row for each operand that gets a gradient, by its position."""

    def __init__(self, tell: Narrator, item: Item) -> None:
        self.tell, self.flow, self.item, self.op = tell, tell.flow, item, item.made_by
        self.upstream = tell.gradient(item)
        self.formulas = {i: self._formula(i) for i in tell.edges(item)}
        self.rows = {i: self._row(i) for i in self.formulas}

    def step(self) -> Step:
        step = self.tell.about("backward", self.item)
        step.upstream, step.rows = tidy(self.upstream.value), list(self.rows.values())
        step.tasks, step.body = (
            self._on_numbers() if self.item.is_scalar_step else self._on_arrays()
        )
        if why := self._why(step.tasks):
            step.body.insert(0, why)
        latest = {row.to: row for row in step.rows}
        if waiting := [name for name, row in latest.items() if row.use < row.uses]:
            listed = ", ".join(waiting) if len(waiting) <= 8 else f"{len(waiting):,} of these"
            step.body.append(f"Waiting for other uses before the gradient is final: {listed}.")
        step.body += list(dict.fromkeys(filter(None, map(self._why_zero, step.rows))))[:3]
        return step

    def _formula(self, i: int) -> Formula | None:
        """For a single number, the local derivative. For arrays, all that operand i receives."""
        item = self.item
        is_one = item.is_scalar_step or (item is self.tell.root and isinstance(self.op, Loss))
        upstream = Number(1.0) if is_one and not item.shape else self.upstream
        if isinstance(self.op, Loss):
            return self.tell.textbook(item, self.op).backward(i, upstream)
        if self.op in (index, take) and item.source(i).shape:
            return None
        return local_rule(item, i) if item.is_scalar_step else rule(item, i, upstream)

    def _words(self, upstream: str) -> str:
        """In place of a formula."""
        if self.item.is_scalar_step:
            return f"slope of {self.op.name}"
        if self.op in (index, take):
            return f"{upstream}, added back into the cells that were picked"
        return f"{upstream} times the slopes of {self.op.name}"

    def _row(self, i: int) -> Row:
        flow, item, source = self.flow, self.item, self.item.source(i)
        formula, symbols, numbers = self.formulas[i], self._words("upstream"), ""
        if item.has_slopes and not item.is_scalar_step:
            formula = local_rule(item, i)
        if formula:
            plain = Symbol(self.upstream.value, "upstream")
            renamed = rewritten(formula, lambda part: plain if part is self.upstream else part)
            symbols = text.bracket(text.piece(renamed), SUM)
        if formula and item.is_scalar_step:
            numbers = text.bracket(text.piece(in_numbers(formula, self.tell.digits)), SUM)
        flows = flow.flows(source)
        earlier = flows[item, i]
        return Row(
            source.name,
            symbols,
            numbers,
            local=tidy(flow.local(item, i)) if item.has_slopes or item.is_scalar_step else None,
            product=flow.piece(item, i),
            before=flow.after(source, earlier) if earlier else None,
            after=flow.after(source, earlier + 1),
            use=earlier + 1,
            uses=len(flows),
        )

    def _on_numbers(self) -> tuple[list[Task], Blocks]:
        tell = self.tell
        by_source: dict[str, list[Task]] = {}
        lines: list[list[str | Maths]] = []
        for i, row in self.rows.items():
            slope = Symbol(self.flow.local(self.item, i), row.to, self.item.name)
            local = Task("local", slope, self.formulas[i], tell.digits, operands=(i,))
            by_source.setdefault(row.to, []).append(local)
            shown = local.line()
            if not local.formula:
                shown = Maths(self._words(""), EQUALS, *shown.parts)
            name = Maths(Symbol(0.0, row.to))
            lines.append([name, shown, self._product(row), self._change(row), row.which_use])
        header = ["to", "local derivative", "upstream x local", "gradient", ""]
        body: Blocks = [equal(self.upstream, tell.number(self.upstream.value), before="upstream  ")]
        tasks = [task for uses in by_source.values() for task in self._scalar_tasks(uses)]
        body += tell.board.show(x for task in tasks for x in task.needs if np.ndim(x.value))
        return tasks, [*body, Table(header, lines)]

    def _scalar_tasks(self, uses: list[Task]) -> list[Task]:
        """The local derivative and the gradient of an operand, which x * x uses twice."""
        local, operands = uses[0], tuple(use.operands[0] for use in uses)
        if len(uses) > 1:
            whole = call(sums.total, *(use.formula or use.result for use in uses))
            local = replace(local, result=replace(local.result, value=whole.value), formula=whole)
        source = self.item.source(operands[0])
        before, last = self.rows[operands[0]].before, self.rows[operands[-1]]
        formula = call(times, self.upstream, local.result)
        if before is not None:
            formula = call(ops.add, self.tell.gradient(source, before, "so far"), formula)
        result = self.tell.gradient(source, last.after, "after this step" if last.uses > 1 else "")
        gradient = Task("gradient", result, formula, local.digits, start=before or 0.0)
        return [replace(task, operands=operands) for task in (local, gradient)]

    def _product(self, row: Row) -> Maths:
        assert row.local is not None
        product = call(times, *map(self.tell.number, (self.upstream.value, row.local)))
        if row.product == 0 and product.value != 0:
            return Maths("0 (not selected)")
        return equal(product, None if row.before is None else self.tell.number(row.product))

    def _change(self, row: Row) -> Maths:
        after = self.tell.number(row.after)
        if row.before is None:
            return Maths("?", BECOMES, after)
        added = call(ops.add, Symbol(row.before, ""), Symbol(row.product, ""))
        return equal(in_numbers(added, self.tell.digits), after)

    def _on_arrays(self) -> tuple[list[Task], Blocks]:
        singles = [i for i in self.rows if not self.item.source(i).shape]
        listed = dict.fromkeys(singles if len(singles) > MOST_CARDS else ())
        tasks = [task for i in self.rows if i not in listed for task in self._array_tasks(i)]
        is_used = not isinstance(self.op, Loss) or self.item is not self.tell.root
        also = [self.upstream] if is_used else []
        if self.tell.classes(self.item):
            also += self.tell.operands(self.item)[-2:-1]
        body = self.tell.board.worked(tasks, also)
        lines: list[list[str | Maths]] = [
            [row.to, number(row.product, self.tell.digits), self._change(row), row.which_use]
            for row in map(self.rows.__getitem__, listed)
        ]
        return tasks, [*body, Table(["to", "receives", "gradient", ""], lines)] if lines else body

    def working(self, i: int, at: Position) -> Working:
        """The arithmetic of one cell of what operand i receives."""
        return self._array_tasks(i)[0].working(at)

    def _array_tasks(self, i: int) -> list[Task]:
        """What operand i receives; and then its sum with what came before, if anything did."""
        tell, row, source = self.tell, self.rows[i], self.item.source(i)
        note = f"from use {row.use} of {row.uses}" if row.uses > 1 else ""
        share = tell.gradient(source, self.flow.piece(self.item, i), note)
        formula, remark = self.formulas[i], self._broadcast(source)
        if formula and self.item.is_scalar_step:
            formula = call(times, self.upstream, formula)
        if formula and not np.allclose(formula.value, share.value, 1e-6, 1e-12, equal_nan=True):
            kept = Symbol(
                np.asarray(share.value != 0, float), tell.fresh("kept"), note=f"of {source.name}"
            )
            formula = call(ops.where, kept, formula, Number(0.0))
            remark = f"{kept.name} is 0 for a cell that is frozen, or not selected further on."
        task = Task("gradient", share, formula, tell.digits, self._words(text(self.upstream)))
        task.otherwise = lambda at: self._terms(i, at)
        task.operands, task.remark = (i,), remark
        if row.before is None:
            return [task]
        note = f"after use {row.use - 1}" if row.use > 2 else f"from use 1 of {row.uses}"
        before = tell.gradient(source, self.flow.after(source, row.use - 1), note)
        total = call(ops.add, before, share)
        result = tell.gradient(
            source, total.value, f"after use {row.use}" if row.use < row.uses else ""
        )
        return [task, Task("gradient", result, total, tell.digits)]

    def _broadcast(self, source: Item) -> str:
        shape = self.item.shape
        if not self.item.has_slopes or source.shape == shape:
            return ""
        padded = (0,) * (len(shape) - len(source.shape)) + source.shape
        axes = [axis for axis, length in enumerate(shape) if padded[axis] != length]
        over = f"axis {axes[0]}" if len(axes) == 1 else f"axes {tuple(axes)}"
        return f"{source.name} was broadcast to {shape}, so sum over {over}."

    def _terms(self, i: int, at: Position) -> Formula | None:
        """One cell of what operand i receives: upstream x local for each cell that it fed."""
        if self.item.source(i).frozen_at(at):
            return None
        upstream, terms = np.asarray(self.upstream.value), self.flow.terms(self.item, i, at)
        cells = sorted(terms, key=lambda cell: upstream[cell] == 0)
        products: list[Formula] = [
            call(times, call(index, self.upstream, settings=(cell,)), self.tell.number(terms[cell]))
            for cell in cells[:MOST_TERMS]
        ]
        if others := cells[MOST_TERMS:]:
            rest = sum(upstream[cell] * terms[cell] for cell in others)
            products.append(Symbol(rest, f"{len(others)} more"))
        return call(sums.total, *products) if products else None

    def _why(self, tasks: list[Task]) -> str:
        """Where a rule on arrays comes from."""
        if self.op is matmul or is_linear(self.op):
            return (
                f"Each cell of an input went into several cells of {self.item.name}, so it gets "
                "upstream x local added up over those. That sum is a matrix product."
            )
        if isinstance(self.op, Loss) and self.op.name == "cross_entropy":
            needs = {symbol.name for task in tasks for symbol in task.needs}
            return CROSS_ENTROPY if self.tell.fresh("probability") in needs else ""
        return ""

    def _why_zero(self, row: Row) -> str | None:
        if np.any(row.product) or not np.size(row.product):
            return None
        op, item = self.op, self.item
        if not np.any(self.upstream.value):
            return (
                f"Zero, because the upstream is 0: a small change in {item.name} changes nothing."
            )
        x = number(item.saved[0], self.tell.digits)
        if op is ops.relu:
            return f"Zero, because the ReLU's input was {x}: it is switched off, and flat there."
        if op in ops.SELECTING or (isinstance(op, ArrayOp) and op.selects):
            return f"Zero, because {op_name(op)} did not select {row.to}."
        if op in (ops.sigmoid, ops.tanh):
            return f"Zero, because {op.name} is saturated: at an input of {x} it is flat."
        if op is ops.absolute:
            return "Zero, because abs is at its corner, where we take the slope to be 0."
        if row.local is not None and not np.any(row.local):
            return f"Zero for {row.to}, because its local derivative, {row.symbols}, is 0 here."
        return f"Zero for {row.to}, because what its cells receive is 0 or cancels out."
