"""The usual mistakes. Each is a way to get wrong what one edge hands back."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ...arrays import reductions
from ...arrays.chain import unbroadcast
from ...arrays.ieee import as_ieee, quiet
from ...arrays.indexing import index
from ...arrays.ops import ArrayOp, matmul, reshape
from ...arrays.tensor import Tensor
from ...scalar import ops, sums
from ..maths.formulas import Call, Formula, Symbol, evaluate, rewritten
from ..maths.notation import is_flip
from ..maths.numerals import Numbers
from ..reading.flow import local_derivatives
from ..reading.items import Item
from ..reading.losses import Loss, divisor
from ..reading.rules import rule

SIGN, OVERWROTE, UPSTREAM = "lost a sign", "overwrote instead of adding", "forgot the upstream"
SWAPPED, F_FOR_SLOPE = "swapped operands", "used f for f'"
TRANSPOSE, UNSUMMED, ONE_OVER_N = "missing transpose", "broadcast not summed", "forgot the 1/n"
MEAN, MASK = "mean instead of sum", "ignored the mask"
ADVICE = {
    TRANSPOSE: "A gradient has the shape of its array. For C = A @ B, A gets dC @ B.T, and B gets "
    "A.T @ dC.",
    UNSUMMED: "An array that was repeated along an axis gets the sum over that axis.",
    ONE_OVER_N: "A mean of n numbers hands each of them 1/n of its gradient.",
    MEAN: "Gradients from several uses add up. The loss's own 1/n is already in the upstream.",
    MASK: "Cells that were switched off going forward pass nothing back.",
    OVERWROTE: "A value that is used more than once gets the sum of what each use hands back.",
    UPSTREAM: "Multiply the local derivative by the gradient that arrives from above.",
    SIGN: "Check the minus signs, in the local derivative and in the upstream.",
    SWAPPED: "Each operand has its own local derivative: in a * b, that of a is b.",
    F_FOR_SLOPE: "The local derivative is the function's slope, not its value.",
}
LINEAR = (ops.add, ops.sub, ops.mul, ops.neg, sums.dot, sums.total)


def accusation(mistake: str) -> str:
    """Words to follow "you"."""
    said = {TRANSPOSE: "have a ", UNSUMMED: "have a ", MEAN: "took the "}
    return said.get(mistake, "") + mistake


class Edge:
    """Operand i of an item, as `upstream` arrives. `right` is what it should receive."""

    def __init__(self, item: Item, i: int, upstream: Numbers, right: Numbers) -> None:
        self.item, self.i, self.upstream, self.right = item, i, upstream, np.asarray(right)
        self.op, self.source = item.made_by, item.source(i)
        self.on_tensors = isinstance(self.source.node, Tensor)

    def with_local(self, local: Numbers) -> Numbers:
        """What it would receive if this were the local derivative."""
        return unbroadcast(np.asarray(self.upstream * local), self.source.shape)

    @cached_property
    def formula(self) -> Formula | None:
        return rule(self.item, self.i, Symbol(self.upstream, "")) if self.on_tensors else None

    @property
    def last_op(self) -> Call | None:
        """The end of its formula, but for a reshape."""
        last = self.formula
        if isinstance(last, Call) and last.op is reshape:
            last = last.args[0]
        return last if isinstance(last, Call) and not isinstance(self.op, Loss) else None

    def miswritten(self, change: Callable[[Formula], Formula]) -> Numbers | None:
        """What its formula gives after a change, if the shapes still allow it."""
        try:
            return evaluate(rewritten(self.formula, change), _value) if self.formula else None
        except ValueError:
            return None


def _value(part: Formula) -> Numbers:
    return part.value


def _not_transposed(edge: Edge) -> Numbers | None:
    return edge.miswritten(lambda f: f.args[0] if isinstance(f, Call) and is_flip(f) else f)


def _reshaped_to_fit(edge: Edge) -> Numbers | None:
    def change(part: Formula) -> Formula:
        if isinstance(part, Call) and is_flip(part):
            return replace(part, op=reshape, settings=(np.shape(part.value),))
        return part

    return edge.miswritten(change)


def _left_transposed(edge: Edge) -> Numbers | None:
    return edge.right.T if edge.last_op and edge.last_op.op is matmul else None


def _not_summed(edge: Edge) -> Numbers | None:
    last = edge.last_op
    return last.args[0].value if last and last.op is reductions.total else None


def _summed_the_other_way(edge: Edge) -> Numbers | None:
    every, last = _not_summed(edge), edge.last_op
    if every is None or last is None or np.ndim(every) != 2 or np.ndim(last.value) != 1:
        return None
    wrong = np.sum(every, axis=1 - np.ravel(last.settings[0])[0] % 2)
    return wrong.reshape(edge.right.shape) if wrong.size == edge.right.size else wrong


def _not_divided(edge: Edge) -> Numbers | None:
    inside = edge.op.inside if isinstance(edge.op, Loss) else [edge.item]
    return edge.right * np.prod(list(map(divisor, inside))) if edge.on_tensors else None


def _averaged(edge: Edge) -> Numbers | None:
    last = edge.last_op
    if edge.op is reductions.total:
        return edge.right * np.size(edge.item.value) / max(edge.right.size, 1)
    if last and last.op is reductions.total:
        return edge.right * edge.right.size / max(np.size(last.args[0].value), 1)
    weight = edge.source
    while isinstance(weight.op, ArrayOp) and weight.op.moves:
        weight = weight.inputs[0]
    is_over_batch = last and last.op is matmul and not weight.op
    return edge.right / np.shape(last.args[0].value)[-1] if last and is_over_batch else None


def _loss_averaged(axes: int | None, edge: Edge) -> Numbers | None:
    """Over its samples, or over all its cells."""
    is_sum = isinstance(edge.op, Loss) and all(divisor(item) == 1 for item in edge.op.inside)
    return edge.right / np.prod(edge.source.shape[:axes]) if is_sum else None


def _unmasked(with_scale: bool, edge: Edge) -> Numbers | None:
    """Dropout's scale, in the mask or just after it, may be forgotten along with it or not."""
    other = edge.item.operands[1 - edge.i] if edge.op is ops.mul else None
    if not edge.on_tensors:
        return None
    if not other or not is_mask(other):
        return edge.with_local(1.0) if edge.op in (*ops.SELECTING, ops.leaky_relu) else None
    if with_scale:
        return edge.with_local(np.max(other.value))
    user, i = edge.item.uses[0] if edge.item.uses else (None, 0)
    is_scaled = user and user.op in (ops.mul, ops.div) and user.operands[1 - i] is None
    return edge.with_local(1 / local_derivatives(user)[i] if user and is_scaled else 1.0)


def _assigned(edge: Edge) -> Numbers | None:
    """dW[ids] = dE, or +=, either of which keeps only the last of a repeated id."""
    if edge.op is not index:
        return None
    gradient = np.zeros(edge.source.shape)
    gradient[edge.item.saved[1]] = edge.upstream
    return gradient


def is_mask(item: Item) -> bool:
    """Whether this is data that is 0 in some cells, and one other number in the rest."""
    array = np.asarray(item.value)
    return not item.tracked and not array.all() and len(np.unique(array)) <= 2


def _no_upstream(edge: Edge) -> Numbers | None:
    if not edge.item.has_slopes:
        return None
    (local,) = sums.slopes(edge.op, as_ieee(edge.item.saved), [edge.i])
    return unbroadcast(np.ones(edge.item.shape) * local, edge.source.shape)


def _swapped(edge: Edge) -> Numbers | None:
    op, i, half = edge.op, edge.i, len(edge.item.operands) // 2
    if not edge.item.has_slopes:
        return edge.miswritten(
            lambda f: replace(f, args=f.args[::-1]) if isinstance(f, Call) and f.op is matmul else f
        )
    if not (i < 2 * half if op is sums.dot else len(op.rules) == 2):
        return None
    return edge.with_local(sums.slopes(op, as_ieee(edge.item.saved), [(i + half) % (2 * half)])[0])


def _value_for_slope(edge: Edge) -> Numbers | None:
    is_curved = edge.item.has_slopes and edge.op not in LINEAR
    return edge.with_local(edge.item.value) if is_curved else None


def _left_out(edge: Edge) -> Numbers | None:
    return 0 * edge.right if len(edge.source.flows) > 1 else None


def _at_corners(slope: float, edge: Edge) -> Numbers | None:
    """No mistake: at its corner, a ReLU's slope may be taken as 0 or as 1."""
    is_ramp = edge.op is ops.relu or (edge.op is ops.maximum and len(edge.item.wanted) == 1)
    if not is_ramp or not edge.on_tensors:
        return None
    x, corner = edge.item.saved[edge.i], 0 if edge.op is ops.relu else edge.item.saved[1 - edge.i]
    return edge.with_local(np.where(x == corner, slope, x > corner))


class Slip(NamedTuple):
    mistake: str
    make: Callable[[Edge], Numbers | None]

    @quiet
    def __call__(self, edge: Edge) -> Numbers | None:
        """What the edge hands back with this slip; None if it cannot be made there, or not seen."""
        wrong = self.make(edge)
        return None if wrong is None or np.array_equal(wrong, edge.right) else wrong


KEPT_THE_LAST = Slip(OVERWROTE, lambda edge: None)  # it goes wrong in the sum, not on an edge
CONVENTIONS = [Slip("", partial(_at_corners, slope)) for slope in (0.0, 1.0)]
SLIPS = [  # where several give the same numbers, the first is the likeliest
    Slip(TRANSPOSE, _not_transposed),
    Slip(TRANSPOSE, _reshaped_to_fit),
    Slip(TRANSPOSE, _left_transposed),
    Slip(UNSUMMED, _not_summed),
    Slip(UNSUMMED, _summed_the_other_way),
    Slip(ONE_OVER_N, _not_divided),
    Slip(MEAN, _averaged),
    *(Slip(MEAN, partial(_loss_averaged, axes)) for axes in (1, None)),
    *(Slip(MASK, partial(_unmasked, with_scale)) for with_scale in (False, True)),
    KEPT_THE_LAST,
    Slip(OVERWROTE, _left_out),
    Slip(OVERWROTE, _assigned),
    Slip(UPSTREAM, _no_upstream),
    Slip(SIGN, lambda edge: -edge.right),
    Slip(SWAPPED, _swapped),
    Slip(F_FOR_SLOPE, _value_for_slope),
]
