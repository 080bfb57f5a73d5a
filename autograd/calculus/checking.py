"""gradcheck: compare backprop with slopes measured by nudging each input."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import hooks
from ..arrays.apply import as_tensor
from ..arrays.cells import home
from ..arrays.convert import Array, numbers
from ..arrays.tensor import Tensor
from ..engine import Node, Value, birthdays
from ..scalar.modes import muted, setting
from ..trees import leaves, rebuild
from .calls import nested
from .slopes import gradients, history
from .tables import cells_of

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


def gradcheck(
    fn: Callable[..., Any], *inputs: object, rtol: float = 1e-6, verbose: bool = True
) -> Report:
    """Print backprop's slopes beside measured ones. The result is true if they all agree.

    The test is relative, so a tiny gradient is held to the same standard as a large one. If fn
    gives several numbers, all are checked, and each row shows the worst. At a kink, any slope
    between the one on the left and the one on the right is accepted.

    A weight that fn reaches through its model is nudged where it is, and put back.

    >>> gradcheck(lambda a, b: a * b**2, 2.0, 3.0)
    input          analytic           numeric
    #0                    9                 9  ok
    #1                   12                12  ok
    <gradcheck: 2 of 2 slopes agree>
    """
    given, start = leaves(inputs), next(birthdays)
    nodes = [_new_leaf(x) for x in given]
    if not any(numbers(node).size for node in nodes):
        raise TypeError("gradcheck needs a point to check at, as in gradcheck(fn, 2.0).")

    def run() -> Tensor:
        with setting(hooks.recording, True), setting(nested, True):
            out = as_tensor(fn(*rebuild(inputs, nodes))).reshape(-1)
        return out if isinstance(out, Tensor) else Tensor(out, requires_grad=False)

    # Where fn reaches an input by another way than its argument, check that node itself.
    older = history(run(), since=start)
    outside = [home(node)[0] for node in older if node.born < start and node.requires_grad]
    if all(node.is_leaf for node in outside):  # a result from outside would not follow a nudge
        reached = set(outside)
        for i, x in enumerate(given):
            if _is_tracked_leaf(x) and home(x)[0] in reached:
                nodes[i] = x

    owners = [home(node)[0] for node in nodes]
    slopes = [gradients(cell, owners, as_nodes=False) for cell in cells_of(run())]
    used = {owner for found in slopes for owner in found}
    rows = []
    for i, node in enumerate(nodes):
        owner, place = home(node)
        name = (given[i].label if isinstance(given[i], Node) else "") or f"#{i}"
        for at in np.ndindex(node.shape):
            cell = place + at
            analytic = [numbers(found[owner])[cell] if owner in found else 0.0 for found in slopes]
            with np.errstate(all="ignore"), setting(muted, True):  # a nudge may leave the domain
                measured = _measure(partial(_nudged, run, owner, cell), float(numbers(node)[at]))
                rows.append(_judge(f"{name}{list(at) or ''}", np.array(analytic), measured, rtol))
    report = Report(rows)

    # A plain copy of a model's weight has slope 0 both ways, which would prove nothing.
    idle = [x for x, owner in zip(given, owners, strict=True) if owner not in used]
    if report.ok and (not used or (outside and not all(map(_is_tracked_leaf, idle)))):
        raise ValueError(
            "There is nothing to check for an input that the result does not depend on. Use the "
            "function's arguments, or pass the model's own unfrozen weight, not its .data."
        )
    if verbose:
        print(report.table())
    return report


def _new_leaf(given: object) -> Value | Tensor:
    point = numbers(given)
    return Tensor(point) if np.ndim(point) else Value(point)


def _is_tracked_leaf(given: object) -> bool:
    """Whether this is a leaf with nothing frozen, or a cell of one."""
    if not isinstance(given, Node) or not given.is_leaf:
        return False
    owner = home(given)[0]
    return owner.trainable is True if isinstance(owner, Tensor) else owner.requires_grad


def _nudged(run: Callable[[], Tensor], owner: Node, at: tuple[int, ...], x: float) -> Array:
    """The outputs, with x in that cell of a leaf."""

    def put(number: float) -> None:
        if isinstance(owner, Tensor):
            owner.data[at] = number
        else:
            owner.assign(number)

    was = float(numbers(owner)[at])
    try:
        put(x)
        return run().peek()
    finally:
        put(was)


def _judge(name: str, analytic: Array, measured: tuple[Array, ...], rtol: float) -> Slope:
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


def _measure(evaluate: Callable[[float], Array], x: float) -> tuple[Array, ...]:
    """The slopes at one cell, how far off they may be, and half the jump if there is a corner.

    A small step suffers from rounding and a large one from curvature. So start small, and keep
    doubling for as long as the estimate gets better and agrees with the one before.
    """
    centre = evaluate(x)

    def nudge(step: float) -> tuple[Array, ...]:
        up, down = evaluate(x + step), evaluate(x - step)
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
