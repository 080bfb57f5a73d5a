"""The numbers in a picture: which there are, and how each is written."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ..documents.blocks import is_small
from ..maths.numerals import Numbers, largest, number
from ..reading.flow import Flow
from ..reading.items import Item, Use
from .labels import FAINT, GRAD, INK, LINE, PAPER, heat_map, numbers_grid, words
from .views import View

type Mode = Literal["still", "blank", "weights", "live"]
type Part = Literal["value", "grad", "marks"]

MOST_SHARED = 20_000  # values in a graph whose backward pass is run again, to find the shares
BLANK = "______"
MOST_NUMBERS = 400  # in a picture's arrays. Past that, only the tiniest are written out.


class Slot(NamedTuple):
    """A place in a live picture, for a page to fill in. Given `uses`, it is just their share."""

    part: Part
    items: tuple[Item, ...]
    uses: tuple[Use, ...] = ()
    said: str = ""  # the marks, such as "off"


class Figures:
    """`mode` is "still"; "blank", for a worksheet; "weights", for a model; or "live".

    A live picture has slots. `room` gives the longest text that one will hold.
    """

    def __init__(
        self,
        view: View,
        grads: dict[Item, Numbers],
        mode: Mode = "still",
        room: Callable[[Slot], str] = str,
    ) -> None:
        self.view, self.grads, self.mode, self.room = view, grads, mode, room
        self.slots: dict[Slot, int] = {}
        self.has_heat = self.is_shrunk = False  # so far
        self.arrays: list[Item] = []  # those that the picture shows

    @cached_property
    def darkest(self) -> float:
        """Gradients share one colour scale."""
        return max((largest(self.grads.get(item, 0.0)) for item in self.arrays), default=0)

    @cached_property
    def writes_arrays(self) -> bool:
        sizes = [np.size(x.value) * (1 + x.tracked) for x in self.arrays if is_small(x.shape)]
        return sum(sizes) <= MOST_NUMBERS

    @cached_property
    def _flow(self) -> Flow | None:
        root, *others = self.view.snapshot.roots
        has_run = root in self.grads and not others and np.size(root.value) == 1
        return Flow(self.view.snapshot) if has_run else None

    def slot(
        self, slot: Slot, colour: str, fill: str = PAPER, width: int = 0, span: int = 1
    ) -> str:
        link = f"#slot{self.slots.setdefault(slot, len(self.slots))}"
        return words(self.room(slot), colour, span, width=width, HREF=link, BGCOLOR=fill)

    def single(self, part: Part, item: Item, fill: str = PAPER, width: int = 0) -> str:
        """The cell for one value or gradient; nothing if there is none to show."""
        is_weight = part == "value" and item.kind == "parameter"
        if (part == "grad" and not item.tracked) or (self.mode == "weights" and not is_weight):
            return ""
        colour = GRAD if part == "grad" else INK
        if self.mode == "live" and (part == "grad" or item.op or item.tracked):
            return self.slot(Slot(part, (item,)), colour, fill, width)
        if self.mode == "blank" and (part == "grad" or item.op):
            return words(BLANK, LINE)
        shown = item.value if part == "value" else self.grads.get(item)
        return words(number(shown), FAINT if shown is None else colour, width=width)

    def share(self, uses: list[Use], fill: str = PAPER) -> str:
        """The cell for what these uses hand back, if they are only some of a weight's."""
        if len(self.view.snapshot.items) > MOST_SHARED:
            return ""
        uses = [(user, i) for user, i in uses if i in user.wanted]
        weights = tuple({user.source(i): None for user, i in uses})
        is_shared = sum(len(weight.flows) for weight in weights) > len(uses)
        if not is_shared or any(weight.kind != "parameter" for weight in weights):
            return ""
        if self.mode == "live":
            return self.slot(Slot("grad", weights, tuple(uses)), GRAD, fill)
        if self.mode != "still" or not self._flow:
            return ""
        return words(briefly(list(added_up(self._flow, uses, {}).values())), GRAD)

    def array(self, part: Part, items: list[Item], shape: tuple[int, ...]) -> str:
        """The cell for one Tensor, or for single items that fill a grid of this shape."""
        first = items[0]
        if part == "grad" and (self.mode == "weights" or not any(x.tracked for x in items)):
            return ""
        if self.mode == "live":
            return self.slot(Slot(part, tuple(items)), GRAD) if part == "grad" else ""
        if self.mode == "blank" or (self.mode == "weights" and first.kind != "parameter"):
            return ""
        if part == "grad" and not any(item in self.grads for item in items):
            return words("?", FAINT)
        if 0 in shape:
            return words("empty", FAINT)
        each = [item.value if part == "value" else self.grads.get(item, 0.0) for item in items]
        array = np.array(each).reshape(shape)
        colour = GRAD if part == "grad" else INK
        if self.is_written(shape):
            return numbers_grid(array, colour)
        darkest = max(self.darkest, largest(array)) if part == "grad" else largest(array)
        cell, is_shrunk = heat_map(array, darkest)
        self.has_heat, self.is_shrunk = True, self.is_shrunk or is_shrunk
        return (
            cell + words(briefly([array]).replace("to ", "to\n"), GRAD) if part == "grad" else cell
        )

    def is_written(self, shape: tuple[int, ...]) -> bool:
        is_tiny = np.prod(shape) <= 3
        return len(shape) <= 2 and is_small(shape) and bool(is_tiny or self.writes_arrays)


def added_up(flow: Flow, uses: list[Use], earlier: dict[Item, Numbers]) -> dict[Item, Numbers]:
    """What each source has once these uses have added to what it had."""
    totals = dict(earlier)
    for user, i in uses:
        if user in flow.grads:
            totals[user.source(i)] = totals.get(user.source(i), 0.0) + flow.piece(user, i)
    return totals


def briefly(gradients: list[Numbers]) -> str:
    """One number as it is; of more, the size of the largest."""
    if len(gradients) == 1 and not np.ndim(gradients[0]):
        return number(gradients[0])
    return "up to " + number(max((np.abs(x).max(initial=0) for x in gradients), default=0), 2)
