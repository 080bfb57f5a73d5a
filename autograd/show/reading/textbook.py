"""A loss as a textbook writes it.

nn's losses guard against overflow, which hides the short forms that a course teaches. A short form
is shown only if it gives the numbers that the real ops gave. Otherwise those ops are written out.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...arrays import reductions
from ...arrays.indexing import index
from ...scalar import ops
from ..maths.formulas import Formula, Number, Symbol, call, product, traced
from ..maths.numerals import Numbers
from .flow import handed_back
from .items import Item
from .losses import Loss
from .rules import rule, symbol, written_out

# Given a prediction and a target: the log-likelihood of each cell, and the loss's slope there.
LIKELIHOODS: dict[str, Callable[..., Any]] = {
    "cross_entropy": lambda p, t: t * ops.log(p),
    "binary_cross_entropy": lambda p, t: t * ops.log(p) + (1 - t) * ops.log(1 - p),
}
SLOPES: dict[str, list[Callable[..., Any]]] = {
    "cross_entropy": [  # for the scores behind the probabilities; the second has class weights
        lambda p, t: p - t,
        lambda p, t: p * t.sum(axis=-1, keepdims=True) - t,
    ],
    "binary_cross_entropy": [lambda p, t: (p - t) / (p * (1 - p))],
    "binary_cross_entropy_with_logits": [lambda z, t: ops.sigmoid(z) - t],
}


class Textbook:
    """`first` has what to compute on the way, such as the probabilities, each with its name."""

    def __init__(self, item: Item, loss: Loss) -> None:
        self.item, self.loss, self.written = item, loss, written_out(loss)
        self.pieces = handed_back(item, np.ones(item.shape), item.saved)
        self.prediction, self.target = symbol(loss.given[0]), symbol(loss.given[-1])
        self.samples = np.size(self.prediction.value)
        self.first: list[tuple[Symbol, Formula]] = []
        for inner in loss.inside:
            if inner.op is reductions.log_softmax:
                scores = self.written.get(inner.source(0)) or symbol(inner.source(0))
                softmax = call(reductions.softmax, scores, settings=(-1,))
                self.prediction = Symbol(softmax.value, "probability")
                self.first.append((self.prediction, softmax))
                self.samples = np.size(inner.value) // inner.shape[-1]

    def forward(self) -> tuple[list[tuple[Symbol, Formula]], Formula | None]:
        """What to compute first, and then the formula of the loss."""
        first, form = self.first, LIKELIHOODS.get(self.loss.name)
        each = form and traced(form, self.prediction, self.target)
        picked = traced(lambda p, t: (p * t).sum(axis=-1), self.prediction, self.target)
        if first and picked and np.isin(self.target.value, (0, 1)).all():  # it marks the true class
            true = Symbol(picked.value, "p_true")
            first, each = [*first, (true, picked)], call(ops.log, true)
        if each and np.shape(each.value) != self.item.shape:
            each = traced(lambda x: x.sum(axis=-1 if self.item.shape else None), each)
        for formula in self._summed_or_averaged(each and call(ops.neg, each)):
            if _gives(formula, self.item.value):
                return first, formula
        return [], self.written.get(self.loss.inside[-1])

    def backward(self, i: int, upstream: Formula) -> Formula | None:
        """What operand i receives."""
        forms = SLOPES.get(self.loss.name, [])
        slopes = [traced(form, self.prediction, self.target) for form in forms]
        slopes += [self.written.get(x) for x in self.loss.inside if x.op is ops.clip]  # huber's
        if self.first and not self.item.source(i).shape:  # one score of one sample
            shape = np.shape(self.prediction.value)
            at = tuple(map(int, np.unravel_index(i % np.prod(shape), shape)))
            cells = (call(index, whole, settings=(at,)) for whole in (self.prediction, self.target))
            slopes = [call(ops.sub, *cells)] if np.shape(self.target.value) == shape else []
        if self.first and self.item.shape:  # each sample's upstream goes to its row of scores
            each_row: Formula = call(index, upstream, settings=((..., None),))
        else:
            each_row = upstream
        for formula in (x for slope in slopes for x in self._summed_or_averaged(slope)):
            fits = np.ndim(each_row.value) in (0, np.ndim(formula.value))
            if fits and _gives(formula, self.pieces[i]):
                return product(each_row, formula)
        return rule(self.item, i, upstream, self.written)

    def _summed_or_averaged(self, formula: Formula | None) -> list[Formula]:
        """It as it is, over the number of samples, and over their total weight."""
        counts = [Number(self.samples), traced(np.sum, self.target)]
        return [formula, *(call(ops.div, formula, n) for n in counts if n)] if formula else []


def _gives(formula: Formula, value: Numbers) -> bool:
    if np.shape(formula.value) != np.shape(value):
        return False
    return np.allclose(formula.value, value, rtol=1e-7, atol=1e-15)
