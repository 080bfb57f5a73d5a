"""What a sheet asks, in the parts that sheet.html lays out. The key has the same, filled in."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ...scalar import sums
from ..documents.blocks import EQUALS, Beside, Blocks, Heading, Maths, Table, equal, is_small
from ..maths.formulas import Formula, Number, call, in_numbers
from ..reading.items import Item
from ..reading.rules import definition, local_rule, symbol
from ..stepping.narrator import Narrator
from ..stepping.stepper import Stepper
from ..stepping.tasks import Task
from ..stepping.update import descent, written_out

type Rows = list[list[str | Maths]]
BLANK = "_" * 24


def on_numbers(walk: Stepper, solved: bool) -> dict[str, Blocks]:
    tell = walk.narrator

    def part(title: str, header: list[str], rows: Rows, given: int = 1) -> Blocks:
        """A table. On the sheet itself, all but the first `given` columns are blank."""
        if not solved:
            rows = [[*row[:given], *("" for _ in row[given:])] for row in rows]
        return [Heading(title), Table(header, rows)]

    forward: Rows = []
    for item in (item for item in tell.items if item.op):
        formula = definition(item)
        worked = equal(in_numbers(formula, tell.digits), tell.number(item.value))
        forward.append([equal(symbol(item), formula), worked])
    backward, totals = _backward(tell)
    columns = ["from", "to", "upstream", "local derivative", "product"]
    parts: dict[str, Blocks] = {
        "given": [_aim(tell), *tell.board.show(map(symbol, tell.leaves))],
        "forward": part("1. Forward", ["compute", "value"], forward),
        "backward": part("2. Backward: upstream x local", columns, backward, given=2),
        "totals": part("3. Totals: add what each receives", ["gradient", "total"], totals),
        "update": [],
    }
    if walk.lr is not None:
        rows: Rows = []
        for leaf in tell.learners:
            task = descent(tell, leaf, walk.lr)
            new = Number(task.result.value, task.digits)
            rows.append(
                [Maths(symbol(leaf)), equal(written_out(tell, leaf, walk.lr, task.digits), new)]
            )
        parts["update"] = part(_update_title(4, walk.lr), ["name", "new value"], rows)
    return parts


def _backward(tell: Narrator) -> tuple[Rows, Rows]:
    """A row for each edge, and one for each gradient."""
    flow, edges = tell.flow, []
    received: dict[Item, list[Number]] = defaultdict(list)
    for item in (item for item in reversed(tell.items) if item in flow.grads):
        for i in item.wanted:
            source, product = item.source(i), tell.number(flow.piece(item, i))
            slope = replace(symbol(source), value=flow.local(item, i))
            local = Task("local", slope, local_rule(item, i), tell.digits).line()
            cells: list[Formula] = [symbol(item), symbol(source), tell.number(flow.grads[item])]
            edges.append([*map(Maths, cells), local, Maths(product)])
            received[source].append(product)
    totals = [
        [
            Maths(tell.gradient(item)),
            equal(call(sums.total, *parts) if parts[1:] else None, tell.number(flow.total(item))),
        ]
        for item, parts in received.items()
    ]
    return [list(row) for row in edges], [list(row) for row in totals]


def on_arrays(walk: Stepper, solved: bool) -> dict[str, Blocks]:
    tell = walk.narrator

    def exercise(task: Task) -> Blocks:
        """Going forward the rule is given. Going backward it is to be found."""
        if solved:
            return tell.board.card(task)
        rule = Maths(task.result, EQUALS, BLANK) if task.kind == "gradient" else task.equation()
        if np.ndim(task.result.value):
            return [rule, replace(tell.board.grid(task.result), blank=True)]
        return [rule if task.kind == "gradient" else Maths(*rule.parts, EQUALS, BLANK)]

    phases: dict[str, list[Blocks]] = defaultdict(list)
    for step in walk:
        if step.rows or step.phase != "backward":
            phases[step.phase] += map(exercise, step.tasks)
    given = tell.board.show(map(symbol, tell.leaves))
    if any(np.size(leaf.value) and not is_small(leaf.shape) for leaf in tell.leaves):
        given.append("Work out the large arrays in NumPy, and hand them to check().")
    parts: dict[str, Blocks] = {
        "given": [_aim(tell), *given],
        "forward": [Heading("1. Forward"), Beside(phases["forward"])],
        "totals": [],
        "backward": [Heading("2. Backward: the rule, and its numbers"), Beside(phases["backward"])],
        "update": [],
    }
    if walk.lr is not None:
        parts["update"] = [Heading(_update_title(3, walk.lr)), Beside(phases["update"])]
    return parts


def _aim(tell: Narrator) -> str:
    root = tell.root.name
    return f"Find the gradients of {root}, starting from d{root}/d{root} = 1. You are given:"


def _update_title(part: int, lr: float) -> str:
    return f"{part}. Update: new = old - {lr:g} x gradient"
