"""The last two steps: one of gradient descent, and what it does to the loss."""

from dataclasses import replace

import numpy as np

from ...arrays.ieee import quiet
from ...arrays.indexing import index
from ...arrays.kernels import all_finite
from ...engine import Node
from ...scalar import ops
from ..documents.blocks import BECOMES, MOST_CELLS, Beside, Maths, Table
from ..maths.formulas import Formula, Number, Symbol, call, times
from ..maths.numerals import Numbers, number, telling_digits, tidy
from ..reading.items import Item
from ..reading.models import is_built_in
from ..reading.rules import symbol
from .narrator import Narrator
from .steps import Step
from .tasks import Task


@quiet
def descent(tell: Narrator, leaf: Item, lr: float) -> Task:
    """A parameter's step against its gradient, with enough digits for the step to show."""
    new = call(
        ops.sub, symbol(leaf), call(times, Symbol(lr, tell.fresh("lr")), tell.gradient(leaf))
    )
    is_printed = np.size(leaf.value) <= MOST_CELLS
    digits = telling_digits(leaf.value, new.value, tell.digits) if is_printed else tell.digits
    return Task("new", Symbol(new.value, leaf.name, before="new"), new, digits, start=leaf.value)


def written_out(tell: Narrator, leaf: Item, lr: float, digits: int) -> Formula:
    """The same for one number, in numbers."""
    step = call(times, Number(lr), tell.number(tell.flow.grads[leaf]))
    return call(ops.sub, Number(leaf.value, digits), step)


def update(tell: Narrator, lr: float) -> Step:
    tasks = {leaf: descent(tell, leaf, lr) for leaf in tell.learners}
    step = Step("update", "w - lr * grad", tasks=list(tasks.values()))
    step.values = {leaf.name: tidy(task.result.value) for leaf, task in tasks.items()}
    rate = f"the learning rate {tell.fresh('lr')} = {lr:g}"
    step.body = [f"Each parameter takes a step against its gradient, at {rate}."]
    rows: list[list[str | Maths]] = [
        [
            Maths(symbol(leaf)),
            Maths(written_out(tell, leaf, lr, task.digits)),
            number(task.result.value, task.digits),
        ]
        for leaf, task in tasks.items()
        if not leaf.shape
    ]
    if rows:
        step.body.append(Table(["name", "w - lr x grad", "new value"], rows))
    for leaf, task in tasks.items():
        if leaf.shape:
            old = replace(tell.board.grid(symbol(leaf)), digits=task.digits)
            gradient = tell.board.grid(tell.gradient(leaf))
            step.body.append(Beside([[old], [gradient], tell.board.card(task)]))
    return step


def outcome(tell: Narrator, lr: float) -> Step:
    name, before = tell.root.name, tell.flow.result
    step = Step("update", "the loss before and after", values={"before": before})
    if choice := next(filter(_chooses, tell.flow.snapshot.items), None):
        step.body = [
            f"{name} was {number(before, tell.digits)}. To find what it is now, run your code "
            f"again: in {choice.name} it made a choice that the new numbers may turn the other way."
        ]
        return step
    new: dict[Item, Numbers] = {x: descent(tell, x, lr).result.value for x in tell.learners}
    step.value = step.values["after"] = after = tell.flow.replay(new)
    if not (tell.root.is_finite and all(all_finite(tell.flow.grads[x]) for x in new)):
        verdict = f"No step can be taken with inf or nan. diagnose({name}) finds the cause."
    elif after == before:
        verdict = "It did not change."
    else:
        verdict = "It fell." if after < before else "It did not fall: try a smaller lr."
    digits = telling_digits(before, after, tell.digits)
    line = Maths(symbol(tell.root), ": ", Number(before, digits), BECOMES, Number(after, digits))
    how = "The same ops again, on the new numbers. Any branch goes as it did the first time."
    step.body = [how, line, verdict]
    return step


def _chooses(item: Item) -> bool:
    """Whether it rests on a comparison, which the graph holds only as the answer that it gave."""
    if not item.tracked or (item.groups and is_built_in(item.groups[-1])):
        return False  # nn's own masks, as in Dropout, do not depend on the weights
    if item.op is index:
        return any(isinstance(part, np.ndarray) and part.dtype == bool for part in item.saved[1])
    if item.op is not ops.mul:
        return item.op is ops.where
    plain = [np.asarray(x) for x in item.node.operands if not isinstance(x, Node)]
    return any(x.dtype == bool or (x.ndim and len(np.unique(x)) <= 2) for x in plain)
