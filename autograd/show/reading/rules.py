"""The formulas of an item: how it was computed, and what it hands back to each operand."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from ...arrays.chain import unbroadcast
from ...arrays.ops import ArrayOp
from ...scalar import ops, sums
from ..maths.formulas import Call, Formula, Number, Symbol, call, is_short, product, traced
from ..maths.notation import text
from .items import Item
from .losses import Loss
from .models import is_linear

type Written = Mapping[Item, Formula]  # items to write out, in place of their names
BY_NAME: Written = frozendict()


def symbol(item: Item) -> Symbol:
    return Symbol(item.value, item.name)


def _saved(item: Item, written: Written) -> list[Any]:
    """What the item's op saved, with a formula in place of each operand and of the result."""
    saved = list(item.saved)
    for i, holder in [*enumerate(item.operands), (-1, item)]:
        saved[i] = written.get(holder) or symbol(holder) if holder else Number(saved[i])
    return saved


def definition(item: Item, written: Written = BY_NAME) -> Formula:
    """The item's op on its operands, as the user wrote it."""
    op, count = item.made_by, len(item.operands)
    if isinstance(op, Loss):
        written = {source: symbol(source.origin) for source in item.inputs if source.origin}
    saved = _saved(item, written)
    opened = traced(op.forward, *saved[:-1]) if is_linear(op) else None
    return opened or Call(item.value, op, tuple(saved[:count]), tuple(saved[count:-1]))


def equation(item: Item, width: int = 200) -> str:
    """name = formula, with a long formula cut down to its op."""
    op, count = item.made_by, len(item.operands)
    words = text(definition(item)) if count <= 40 else ""
    if not words or len(words) > width:
        if op is sums.dot:
            words = f"sum of {count // 2} products{' + bias' if count % 2 else ''}"
        elif count > 3:
            words = f"{op.name} of {count} values"
        elif isinstance(op, ArrayOp) and not isinstance(op, Loss) and not is_linear(op):
            words = f"{op.name}(...)"
    return f"{item.name} = {words}"


def local_rule(item: Item, i: int, written: Written = BY_NAME) -> Formula | None:
    """The local derivative for operand i, of a single number or an elementwise op."""
    op = item.made_by
    if isinstance(op, ArrayOp):
        return rule(item, i, Number(1.0), written)
    if isinstance(op, sums.Sum):
        picked = _picks(op, len(item.saved))[i]
        if not isinstance(picked, int):
            return Number(picked)
        holder = item.operands[picked]
        return written.get(holder) or symbol(holder) if holder else Number(item.saved[picked])
    return traced(op.rules[i], *_saved(item, written), as_values=item.is_scalar_step)


@lru_cache(maxsize=8)
def _picks(op: sums.Sum, count: int) -> tuple[int | float, ...]:
    """A sum's rule only picks among its inputs, or gives 1.0. Given positions, it picks one."""
    return op.rules[0](tuple(range(count)))


def rule(item: Item, i: int, upstream: Formula, written: Written = BY_NAME) -> Formula | None:
    """What operand i receives, in its own shape. None if that has no short formula."""
    op, shape = item.made_by, item.source(i).shape
    if isinstance(op, Loss):
        return _through_loss(op, op.given[i], upstream, written or written_out(op))
    if isinstance(op, ArrayOp):

        def received(upstream: Any, *saved: Any) -> Any:
            return unbroadcast(op.vjps(upstream, saved, [i])[0], shape)

        return traced(received, upstream, *_saved(item, written), keep_numbers=True)
    if op is ops.div and i == 0:
        piece: Formula = call(ops.div, upstream, _saved(item, written)[1])
    elif local := local_rule(item, i, written):
        piece = product(upstream, local)
    else:
        return None
    return traced(lambda piece: unbroadcast(piece, shape), piece) if item.shape else piece


def written_out(loss: Loss) -> dict[Item, Formula]:
    """Each of the loss's ops as a formula in what the loss was given, as far as that is short."""
    written: dict[Item, Formula] = {}
    for item in loss.inside:
        if is_short(formula := definition(item, written)):
            written[item] = formula
    return written


def _through_loss(loss: Loss, source: Item, upstream: Formula, written: Written) -> Formula | None:
    """The chain rule, on formulas."""
    reached, edges = [source], []
    for item in reached:  # the list grows as we go
        uses = [(user, i) for user, i in item.flows if user in loss.own]
        edges += uses
        reached += {user: None for user, _ in uses if user not in reached}
    grads = {loss.inside[-1]: upstream}
    for item, i in sorted(edges, key=lambda use: -use[0].node.born):
        piece, operand = rule(item, i, grads[item], written), item.source(i)
        if piece is None:
            return None
        grads[operand] = call(ops.add, grads[operand], piece) if operand in grads else piece
    found = grads[source]
    return found if is_short(found) and np.shape(found.value) == source.shape else None
