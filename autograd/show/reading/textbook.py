"""A loss as a textbook writes it.

nn's losses guard against overflow, which hides the short forms that a course teaches. A short form
is shown only if it gives the numbers that the real ops gave. Otherwise those ops are written out.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...arrays import reductions
from ...arrays.indexing import index
from ...arrays.ops import stacked
from ...scalar import ops, sums
from ..maths.formulas import Formula, Number, Symbol, call, product, traced
from ..maths.numerals import Numbers
from .flow import handed_back
from .items import Item
from .losses import Loss, divisor
from .rules import rule, symbol, written_out

# Given a prediction and a target: the log-likelihood of each cell, and the loss's slope there.
LIKELIHOODS: dict[str, Callable[..., Any]] = {
    "cross_entropy": lambda p, t: t * ops.log(p),
    "binary_cross_entropy": lambda p, t: t * ops.log(p) + (1 - t) * ops.log(1 - p),
}
SLOPES: dict[str, Callable[..., Any]] = {
    "cross_entropy": lambda p, t: p - t,  # for the scores behind the probabilities
    "weighted cross_entropy": lambda p, t: p * t.sum(axis=-1, keepdims=True) - t,
    "binary_cross_entropy": lambda p, t: (p - t) / (p * (1 - p)),
    "binary_cross_entropy_with_logits": lambda z, t: ops.sigmoid(z) - t,
}


class Textbook:
    """`first` has what to compute on the way, such as the probabilities, each with its name.

    `fresh` makes a name one that no item has.
    """

    def __init__(self, item: Item, loss: Loss, fresh: Callable[[str], str]) -> None:
        self.item, self.loss, self.fresh, self.written = item, loss, fresh, written_out(loss)
        self.pieces = handed_back(item, np.ones(item.shape), item.saved)
        self.prediction, self.target = symbol(loss.given[0]), symbol(loss.given[-1])
        self.first: list[tuple[Symbol, Formula]] = []
        for inner in loss.inside:
            if inner.op is reductions.log_softmax:
                scores = self.written.get(inner.source(0)) or symbol(inner.source(0))
                softmax = call(reductions.softmax, scores, settings=(-1,))
                self.prediction = Symbol(softmax.value, fresh("probability"))
                self.first.append((self.prediction, softmax))
        self.is_weighted = bool(self.first) and not np.allclose(np.sum(self.target.value, -1), 1)

    def forward(self) -> tuple[list[tuple[Symbol, Formula]], Formula | None]:
        """What to compute first, and then the formula of the loss."""
        first, each = self.first, self._form(LIKELIHOODS.get(self.loss.name))
        picked = self._form(lambda p, t: (p * t).sum(axis=-1))
        if first and picked and np.isin(self.target.value, (0, 1)).all():  # it marks the true class
            true = Symbol(picked.value, self.fresh("p_true"))
            first, each = [*first, (true, picked)], call(ops.log, true)
        if each and np.shape(each.value) != self.item.shape:
            each = traced(lambda x: x.sum(axis=-1 if self.item.shape else None), each)
        if each and _gives(formula := self._averaged(call(ops.neg, each)), self.item.value):
            return first, formula
        return [], self.written.get(self.loss.inside[-1])

    def backward(self, i: int, upstream: Formula) -> Formula | None:
        """What operand i receives."""
        slope = self._slope(self.loss.given[i])
        if slope and _gives(formula := self._averaged(slope), self.pieces[i]):
            if self.first and self.item.shape:  # each sample's upstream goes to its row of scores
                return product(call(index, upstream, settings=((..., None),)), formula)
            if np.ndim(upstream.value) in (0, np.ndim(formula.value)):
                return product(upstream, formula)
        return rule(self.item, i, upstream, self.written)

    def _slope(self, source: Item) -> Formula | None:
        uses = [(user, i) for user, i in source.uses if user in self.loss.own]
        if self.loss.name == "huber":  # the error, clipped
            near = [x for error, i in uses if i == 0 for x, _ in error.uses if x.op is ops.clip]
            return self.written.get(near[0]) if len(near) == 1 else None
        slope = self._form(
            SLOPES.get("weighted " + self.loss.name if self.is_weighted else self.loss.name)
        )
        places = [(i,) for user, i in uses if user.op is stacked and len(user.shape) == 1]
        if slope and self.first and places and not self.is_weighted:  # one score of one sample
            cells = [
                [call(index, x, settings=(at,)) for x in (self.prediction, self.target)]
                for at in places
            ]
            terms = [call(ops.sub, *pair) for pair in cells]
            return call(sums.total, *terms) if terms[1:] else terms[0]
        return slope if source is self.loss.given[0] else None

    def _form(self, form: Callable[..., Any] | None) -> Formula | None:
        is_whole = np.shape(self.prediction.value) == np.shape(self.target.value) != ()
        return traced(form, self.prediction, self.target) if form and is_whole else None

    def _averaged(self, formula: Formula) -> Formula:
        """Over whatever the loss's last op divides by."""
        last = next(item for item in reversed(self.loss.inside) if item.op is not index)
        n = abs(last.saved[1]) if last.op is ops.div else divisor(last)
        weight = traced(np.sum, self.target) if self.is_weighted else None
        if weight and last.op is ops.div and weight.value == n:
            return call(ops.div, formula, weight)
        return formula if n == 1 else call(ops.div, formula, Number(n))


def _gives(formula: Formula, value: Numbers) -> bool:
    if np.shape(formula.value) != np.shape(value):
        return False
    return np.allclose(formula.value, value, rtol=1e-7, atol=1e-15)
