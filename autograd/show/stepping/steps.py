"""What a walkthrough hands out: steps, their rows, and nudges."""

from dataclasses import dataclass, field

from ..documents.blocks import Blocks, Heading
from ..documents.pages import Shown
from ..maths.numerals import Numbers, number
from .tasks import Task

NUDGE = 0.001


@dataclass
class Row:
    """What one operand receives in a backward step. Numbers are floats or arrays."""

    to: str
    symbols: str  # the local derivative in names; for an array op, the whole rule
    numbers: str  # the same in numbers, where it is a single number
    local: Numbers | None  # None for an array op
    product: Numbers
    before: Numbers | None  # None if nothing had arrived yet
    after: Numbers
    use: int  # this is use number `use` of `uses`
    uses: int

    @property
    def which_use(self) -> str:
        """Such as "2 of 3 uses"; nothing for an only use."""
        if self.uses == 1:
            return ""
        return f"{self.use} of {self.uses} uses{': add' if self.use > 1 else ''}"


@dataclass(repr=False)
class Step(Shown):
    """One step. `phase` is "setup", "forward", "backward" or "update"."""

    phase: str
    title: str = ""
    name: str | None = None  # the node that it is about, if it is about one
    symbols: str = ""  # how that node was computed, in names
    numbers: str = ""  # and in numbers
    value: Numbers | None = None
    upstream: Numbers | None = None
    rows: list[Row] = field(default_factory=list)
    values: dict[str, Numbers] = field(default_factory=dict)  # for a step about many nodes
    inside: list[Step] = field(default_factory=list)  # for a loss, the steps of its ops
    tasks: list[Task] = field(default_factory=list, compare=False)
    body: Blocks = field(default_factory=list)

    def blocks(self) -> Blocks:
        return [Heading(self.title), *self.body]


@dataclass(repr=False)
class Nudge(Shown):
    """A gradient beside the slope that a small change really gives."""

    name: str
    root: str
    before: float
    after: float
    gradient: float

    @property
    def slope(self) -> float:
        return (self.after - self.before) / NUDGE

    def blocks(self) -> Blocks:
        agree = abs(self.slope - self.gradient) <= 0.1 * abs(self.gradient) + 10 * NUDGE
        why = "" if agree else " They differ when a kink or a sharp bend lies within the nudge."
        return [
            f"Raise {self.name} by {NUDGE}, and {self.root} moves by "
            f"{number(self.after - self.before)}. That is a slope of {number(self.slope)}; "
            f"backprop says {number(self.gradient)}.{why}"
        ]


@dataclass(repr=False)
class Lines(Shown):
    """Some lines of arithmetic."""

    lines: Blocks

    def blocks(self) -> Blocks:
        return self.lines
