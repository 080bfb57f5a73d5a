"""gradcheck: compare backprop with slopes measured by nudging each input."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import modes
from .array_ops import as_tensor
from .calculus import jacobian
from .convert import numbers
from .tensor import Tensor
from .trees import leaves, rebuild
from .value import Value

EPSILON = np.finfo(float).eps
MAX_ROWS = 20


class Slope(NamedTuple):
    input: str
    analytic: float
    numeric: float
    verdict: str  # "ok", "kink" or "WRONG"


@dataclass(repr=False)
class Report:
    """True if every slope agrees. `.rows` has one Slope for each input cell."""

    rows: list[Slope]

    @property
    def ok(self) -> bool:
        return all(row.verdict != "WRONG" for row in self.rows)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        wrong = sum(row.verdict == "WRONG" for row in self.rows)
        return f"<gradcheck: {len(self.rows) - wrong} of {len(self.rows)} slopes agree>"

    def table(self) -> str:
        rows = sorted(self.rows, key=lambda row: row.verdict != "WRONG")[:MAX_ROWS]
        width = max([5, *(len(row.input) for row in rows)])
        lines = [f"{'input':<{width}}  {'analytic':>16}  {'numeric':>16}"]
        lines += [f"{name:<{width}}  {a:>16.9g}  {n:>16.9g}  {ok}" for name, a, n, ok in rows]
        if len(self.rows) > len(rows):
            lines.append(f"... and {len(self.rows) - len(rows)} more; wrong ones come first")
        return "\n".join(lines)


def gradcheck(fn: Callable, *inputs: Any, rtol: float = 1e-6, verbose: bool = True) -> Report:
    """Print backprop's slopes beside measured ones. The result is true if they all agree.

    The test is relative, so a tiny gradient is held to the same standard as a large one. If fn
    gives several numbers, all are checked, and each row shows the worst. At a kink, any slope
    between the one on the left and the one on the right is accepted.

    >>> gradcheck(lambda a, b: a * b**2, 2.0, 3.0)
    input          analytic           numeric
    #0                    9                 9  ok
    #1                   12                12  ok
    <gradcheck: 2 of 2 slopes agree>
    """
    given = leaves(inputs)
    points = [np.array(numbers(x), float) for x in given]
    if not sum(point.size for point in points):
        raise TypeError("gradcheck needs a point to check at, as in gradcheck(fn, 2.0).")

    def flat(*args: Any) -> Any:
        return as_tensor(fn(*rebuild(inputs, args))).reshape(-1)

    def evaluate() -> np.ndarray:
        args = [
            Tensor(point) if point.ndim else Value(point, requires_grad=True) for point in points
        ]
        with modes.setting(modes.IN_RULE, True):  # a nudge may leave the domain: no warning
            return numbers(flat(*args))

    slopes = jacobian(flat, tuple(range(len(points))))(*points)
    rows = []
    for i, point in enumerate(points):
        for at in np.ndindex(point.shape):
            name = (getattr(given[i], "label", "") or f"#{i}") + (str(list(at)) if at else "")
            with np.errstate(all="ignore"):
                rows.append(_judge(name, slopes[i][:, *at], _measure(evaluate, point, at), rtol))
    report = Report(rows)
    if verbose:
        print(report.table())
    return report


def _judge(name: str, analytic: Any, measured: tuple, rtol: float) -> Slope:
    """The row for one input cell: that of its worst output, or else of its steepest."""
    numeric, doubt, corner = measured
    excess = np.nan_to_num(abs(analytic - numeric) - rtol * abs(numeric) - doubt, nan=np.inf)
    if (excess > corner).any():
        k, verdict = np.argmax(excess - corner), "WRONG"
    elif (excess > 0).any():
        k, verdict = np.argmax(excess), "kink"
    else:
        k, verdict = np.argmax(abs(numeric)), "ok"
    return Slope(name, float(analytic[k]), float(numeric[k]), verdict)


def _measure(evaluate: Callable, point: np.ndarray, at: tuple) -> tuple:
    """The slopes at one cell, how far off they may be, and half the jump if there is a corner.

    A small step suffers from rounding and a large one from curvature. So start small, and keep
    doubling for as long as the estimate gets better and agrees with the one before.
    """
    x, centre = float(point[at]), evaluate()

    def nudge(step: float) -> tuple:
        point[at] = x + step
        up = evaluate()
        point[at] = x - step
        down = evaluate()
        point[at] = x
        noise = 4 * EPSILON * (abs(up) + abs(down)) / step
        return (up - down) / (2 * step), noise, (up + down - 2 * centre) / (2 * step)

    step = 2.0 ** np.floor(np.log2(max(abs(x), 1e-30) if x else 1)) / 2**20
    slope, noise, bend = nudge(step)
    # A curve's bend doubles with the step, but a corner's stays the same.
    corner = np.where(abs(bend) > 4 * noise, abs(2 * bend - nudge(2 * step)[2]) * 1.001, 0)
    best, doubt = slope, np.full(slope.shape, np.inf)
    going = np.ones(slope.shape, bool)
    while going.any() and step < max(abs(x), 1):
        step *= 2
        wider, wider_noise, _ = nudge(step)
        error = noise + abs(wider - slope)
        estimate = slope + (slope - wider) / 3
        going &= (error < 2 * doubt) & (abs(estimate - best) <= doubt + error)
        better = going & (error < doubt)
        best, doubt = np.where(better, estimate, best), np.where(better, error, doubt)
        going &= doubt > 1e-8 * abs(best)
        going &= noise > 0
        slope, noise = wider, wider_noise
    return best, np.where(np.isfinite(doubt), doubt, 0), np.nan_to_num(corner)
