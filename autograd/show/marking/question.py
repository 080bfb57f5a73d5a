"""Question: which answers count as right, and which show a mistake.

Its verdicts are a list of ranges, the first that holds the answer deciding. So the page can mark
an answer from the same list, with no rules of its own.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..maths.numerals import Numbers, as_printed, largest, telling_digits

type Rounding = Callable[[Numbers], Numbers]

RIGHT = "right"
ROUNDINGS: list[Rounding] = [  # that someone working by hand may use
    lambda x: np.round(x, 2),
    lambda x: np.round(x, 3),
    lambda x: as_printed(x, 3),
]
NOISE = 1e-12
MOST_BY_HAND = 100  # cells. A larger answer was computed, so it has no excuse to be rough.


class Band(NamedTuple):
    middle: Numbers
    radius: Numbers
    verdict: str  # RIGHT, or the name of a mistake

    def holds(self, answer: Numbers) -> bool:
        if np.shape(answer) != np.shape(self.middle):
            return False
        return bool(np.all(np.abs(answer - self.middle) <= self.radius))


@dataclass
class Question:
    """For a new weight, give the `old` one: it is the step that counts, not the weight.

    also      other answers that are right as they stand
    worked    what comes of working with rounded numbers
    upstream  the size of the gradients that an array's was added up from
    slips     gives each mistake with its answer. It is called only if it is needed.
    """

    exact: Numbers
    old: Numbers = 0.0
    also: list[Numbers] = field(default_factory=list)
    worked: list[Numbers] = field(default_factory=list)
    slips: Callable[[], Iterable[tuple[str, Numbers]]] = tuple
    digits: int = 4
    upstream: float = 0.0

    def verdict(self, answer: Numbers) -> str | None:
        """RIGHT, the name of a mistake, or None for one that has no name."""
        is_short = np.size(answer) <= MOST_BY_HAND and np.allclose(
            answer, as_printed(answer, 7), rtol=1e-12, atol=0
        )
        bands = self.bands(by_hand=is_short or not np.ndim(answer))
        return next((band.verdict for band in bands if band.holds(answer)), None)

    def bands(self, by_hand: bool = True) -> Iterator[Band]:
        yield from (self._tight(right, RIGHT) for right in (self.exact, *self.also))
        if np.size(self.exact) <= MOST_BY_HAND:
            more = telling_digits(self.old, self.exact, self.digits)
            yield Band(as_printed(self.exact, more), 0.0, RIGHT)
        slips = list(self.slips())
        # An answer that is exactly what a mistake gives is wrong, however near it comes.
        yield from (Band(wrong, 1e-9 * np.abs(wrong) + NOISE, name) for name, wrong in slips)
        if by_hand:
            yield from self._rough(self.exact, self.worked, RIGHT)
        for mistake, wrong in slips:
            yield self._tight(wrong, mistake)
            yield from self._rough(wrong, [], mistake) if by_hand else ()

    def _step(self, answer: Numbers) -> Numbers:
        return answer - self.old if np.ndim(self.old) in (0, np.ndim(answer)) else answer

    def _tight(self, middle: Numbers, verdict: str) -> Band:
        """An array's cells may be as far off as float32 would leave them."""
        step = np.abs(self._step(middle))
        if not np.ndim(middle):
            return Band(middle, 0.002 * step + NOISE, verdict)
        cancelled = 3e-6 * max(largest(step), self.upstream) + 2e-7 * np.abs(middle)
        return Band(middle, 1e-4 * step + cancelled + NOISE, verdict)

    def _rough(self, middle: Numbers, worked: list[Numbers], verdict: str) -> Iterator[Band]:
        """Within 1%, or rounded, or as near as rounded working comes; but never the wrong way."""
        step = self._step(middle)
        if np.ndim(middle):
            drift = max(largest(run - middle) for run in [*worked, np.round(middle, 2)])
            yield Band(middle, 0.01 * np.abs(step) + min(1.5 * drift, 0.1 * largest(step)), verdict)
            rounded = (np.round(middle, places) for places in (2, 3, 4))
            yield from (
                Band(x, NOISE, verdict) for x in rounded if np.sum(self._step(x) * step) > 0
            )
            return
        drift = max((largest(run - middle) for run in worked), default=0)
        yield Band(middle, min(1.5 * drift, 0.25 * largest(step)), verdict)
        yield Band(as_printed(self.old, self.digits) + step, 0.01 * largest(step), verdict)
        for run in (middle, *worked):
            near = [
                (run, 0.01 * largest(run - self.old)),
                *((np.round(run, n), NOISE) for n in (2, 3, 4)),
            ]
            yield from (Band(x, radius, verdict) for x, radius in near if (x - self.old) * step > 0)
