"""A loss as one op: a second snapshot, in which all the ops of each loss are one item."""

import copy
from dataclasses import replace
from itertools import groupby

import numpy as np

from ...arrays import reductions
from ...arrays.convert import Array
from ...arrays.ops import OpaqueOp
from ...scalar import ops
from ..groups import Group
from ..maths.numerals import Numbers
from .flow import handed_back, replayed
from .items import Item
from .models import is_loss, title_of
from .snapshot import Snapshot


class Loss(OpaqueOp):
    """`inside` are its ops, and `given` its prediction and target, in the first snapshot."""

    def __init__(self, name: str, inside: list[Item]) -> None:
        super().__init__(name, "", self._forward, self._backward)
        self.inside, self.own = inside, set(inside)
        taken = {x: None for item in inside for x in item.inputs if x not in self.own}
        self.given = [x for x in taken if x.kind != "data" or x.is_noted or x.origin]
        self.given.sort(key=lambda item: bool(item.shape) and not item.tracked)  # a target last

    def _forward(self, *given: Numbers) -> Numbers:
        return replayed(self.inside, dict(zip(self.given, given, strict=True)))[self.inside[-1]]

    def _backward(self, upstream: Array, *given: Numbers) -> list[Array]:
        grads = {self.inside[-1]: upstream}
        for item in reversed(self.inside):
            for i, piece in handed_back(item, grads.get(item, 0.0), item.saved).items():
                grads[item.source(i)] = grads.get(item.source(i), 0.0) + piece
        return [np.asarray(grads.get(source, 0.0)) for source in self.given]


def with_whole_losses(snapshot: Snapshot) -> Snapshot:
    """The snapshot itself, if it has no loss with just one result."""
    losses = {}
    for group, run in groupby((item for item in snapshot.items if item.op), _loss_around):
        inside = list(run)
        own = set(inside)
        leaks = any(user not in own for item in inside[:-1] for user, _ in item.uses)
        if group and not leaks and inside[-1].tracked:
            losses[inside[-1]] = Loss(title_of(group), inside)
    if not losses:
        return snapshot
    hidden = {item for loss in losses.values() for item in loss.inside[:-1]}
    for loss in losses.values():  # and the masks that it made for itself
        made = {x for item in loss.inside for x in item.inputs}.difference(loss.given)
        hidden |= {x for x in made if not x.op and all(_loss_around(user) for user, _ in x.uses)}
    hidden -= {source for loss in losses.values() for source in loss.given}
    twins: dict[Item, Item] = {}
    for item in snapshot.items:
        if item in hidden:
            continue
        twin = twins[item] = replace(item, uses=[])
        op, operands = item.op, item.operands
        if item in losses:
            op, given = losses[item], losses[item].given
            operands, twin.saved = [*given], (*(source.value for source in given), item.value)
            twin.wanted = tuple(i for i, source in enumerate(given) if source.tracked)
        if op:
            twin.connect(op, [operand and twins[operand] for operand in operands])
    whole = copy.copy(snapshot)
    whole.items, whole.roots = list(twins.values()), [twins[root] for root in snapshot.roots]
    whole.of = {node: twins[item] for node, item in snapshot.of.items() if item in twins}
    whole.cells = {cell: twins[item] for cell, item in snapshot.cells.items() if item in twins}
    whole.places = {twins[item]: name for item, name in snapshot.places.items() if item in twins}
    return whole


def divisor(item: Item) -> float:
    """The n of a mean, of / n or of * (1 / n); otherwise 1."""
    if item.op is reductions.mean:
        return np.size(item.saved[0]) / max(np.size(item.value), 1)
    n = 1.0
    if item.op is ops.div and item.operands[1] is None:
        n = abs(item.saved[1])
    elif item.op is ops.mul and None in item.operands:
        n = 1 / (abs(item.saved[item.operands.index(None)]) or 1)
    return n if n > 1 and np.isclose(n, np.round(n)) else 1


def _loss_around(item: Item) -> Group | None:
    return next(filter(is_loss, item.groups), None)
