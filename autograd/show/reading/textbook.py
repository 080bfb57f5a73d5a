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
SLOPES: dict[str, Callable[..., Any]] = {
    "cross_entropy": lambda p, t: p - t,  # for the scores behind the probabilities
    "binary_cross_entropy": lambda p, t: (p - t) / (p * (1 - p)),
    "binary_cross_entropy_with_logits": lambda z, t: ops.sigmoid(z) - t,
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
        first, each = self.first, self._form(LIKELIHOODS)
        picked = traced(lambda p, t: (p * t).sum(axis=-1), self.prediction, self.target)
        if first and picked and self.loss.given[-1].origin:  # the target marks the true class
            true = Symbol(picked.value, "p_true")
            first, each = [*first, (true, picked)], call(ops.log, true)
        whole = traced(np.sum, each) if each and np.shape(each.value) != self.item.shape else each
        for formula in self._summed_or_averaged(whole and call(ops.neg, whole)):
            if _gives(formula, self.item.value):
                return first, formula
        return [], self.written.get(self.loss.inside[-1])

    def backward(self, i: int, upstream: Formula) -> Formula | None:
        """What operand i receives."""
        slope = None if self.item.shape else self._form(SLOPES)
        if slope and self.first and not self.item.source(i).shape:  # one score of one sample
            at = tuple(map(int, np.unravel_index(i % np.size(slope.value), np.shape(slope.value))))
            cells = (call(index, whole, settings=(at,)) for whole in (self.prediction, self.target))
            slope = call(ops.sub, *cells)
        for formula in self._summed_or_averaged(slope):
            if _gives(formula, self.pieces[i]):
                return product(upstream, formula)
        return rule(self.item, i, upstream, self.written)

    def _form(self, forms: dict[str, Callable[..., Any]]) -> Formula | None:
        if self.loss.name not in forms:
            return None
        return traced(forms[self.loss.name], self.prediction, self.target)

    def _summed_or_averaged(self, formula: Formula | None) -> list[Formula]:
        return [formula, call(ops.div, formula, Number(self.samples))] if formula else []


def _gives(formula: Formula, value: Numbers) -> bool:
    if np.shape(formula.value) != np.shape(value):
        return False
    return np.allclose(formula.value, value, rtol=1e-7, atol=1e-15)
