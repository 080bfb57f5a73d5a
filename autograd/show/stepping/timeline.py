"""What each slot of a live picture holds at each step."""

from collections import defaultdict
from typing import NamedTuple

from ..maths.numerals import Numbers, number, telling_digits
from ..pictures.numbers import Slot, added_up, briefly
from ..reading.items import Item, Use
from .stepper import Stepper
from .steps import Step


class Change(NamedTuple):
    step: int
    text: str
    state: str = "final"  # or "partial", for a gradient that waits for more uses


class Timeline:
    """`forward` and `backward` have the number of each op's step. A loss's ops share one."""

    def __init__(self, walk: Stepper, steps: list[Step]) -> None:
        self.walk, self.flow, self.steps = walk, walk.flow, steps
        self.forward: dict[Item, int] = {}
        self.backward: dict[Item, int] = {}
        self._known: dict[Slot, list[Change]] = {}
        self.seed = next(i for i, step in enumerate(steps) if step.phase == "backward")
        for i, entry in enumerate(walk.plan):
            if entry.item and i != self.seed:
                ops = walk.ops_of(entry.item) or [walk.snapshot.of[entry.item.node]]
                (self.forward if i < self.seed else self.backward).update(dict.fromkeys(ops, i))

    def __call__(self, slot: Slot) -> list[Change]:
        if slot not in self._known:  # it is asked for the slot's size, and again for the page
            self._known[slot] = self._changes(slot)
        return self._known[slot]

    def _changes(self, slot: Slot) -> list[Change]:
        item = slot.items[0]
        if slot.part == "marks":
            return [Change(0, ""), Change(self.forward.get(item, 0), slot.said)]
        if slot.part == "value":
            return [Change(self.forward.get(item, 0), number(item.value)), *self._updated(item)]
        if item is self.flow.root:
            return [Change(self.seed, "1")]
        return self._arrivals(slot.uses or [use for x in slot.items for use in self.flow.flows(x)])

    def room(self, slot: Slot) -> str:
        return max(["?", *(change.text for change in self(slot))], key=len)

    def _arrivals(self, uses: tuple[Use, ...] | list[Use]) -> list[Change]:
        by_step = defaultdict(list)
        for user, i in uses:
            if user in self.backward:
                by_step[self.backward[user]].append((user, i))
        changes: list[Change] = []
        totals: dict[Item, Numbers] = {}
        for step in sorted(by_step):
            totals = added_up(self.flow, by_step[step], totals)
            text = briefly(list(totals.values()))
            is_last = len(changes) + 1 == len(by_step)
            changes.append(
                Change(step, text) if is_last else Change(step, f"{text} +...", "partial")
            )
        return changes

    def _updated(self, item: Item) -> list[Change]:
        """The old number and the new, for a parameter and for the loss."""
        if self.walk.lr is None:
            return []
        last, new = len(self.steps) - 1, self.steps[-2].values.get(item.name)
        if item is self.flow.root:
            new = self.steps[last].value
        if new is None:
            return []
        return [Change(last if item is self.flow.root else last - 1, becoming(item.value, new))]


def becoming(old: Numbers, new: Numbers) -> str:
    digits = min(telling_digits(old, new, 4), 6)
    return f"{number(old)} → {number(new, digits)}"
