"""Every answer of a backward pass, as found by someone who rounds, or who makes one mistake."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from ...arrays.ieee import quiet
from ..maths.numerals import Numbers, tidy
from ..reading.flow import Flow, handed_back, local_derivatives, saved_with
from ..reading.items import Item, Use
from .mistakes import KEPT_THE_LAST, OVERWROTE, SIGN, SLIPS, UPSTREAM, Edge, Slip
from .question import Rounding

type Answers = dict[str, Numbers]
type Place = Use | Literal["update", "throughout"]  # where a mistake is made


class Way(NamedTuple):
    """The answers that come of one mistake."""

    mistake: str
    at: Place
    answers: Answers


class Solver:
    """`truth` has every right answer by name, in the order of work."""

    def __init__(self, flow: Flow, learners: list[Item], lr: float | None) -> None:
        self.flow, self.items, self.lr = flow, flow.snapshot.items, lr
        self.learners = [] if lr is None else learners
        self.back = [item for item in reversed(self.items) if item in flow.grads and item.op]
        self.edges = [(item, i) for item in self.back for i in item.wanted]
        self.truth = self.solve()

    def old(self, name: str) -> Numbers:
        """The weight that this answer is a step from; or 0."""
        return next((leaf.value for leaf in self.learners if name == f"new {leaf.name}"), 0.0)

    @quiet
    def solve(
        self,
        rounded: Rounding | None = None,
        read: Rounding | None = None,
        slip: Slip | None = None,
        at: Place = "throughout",
    ) -> Answers:
        """`read` rounds the numbers that are given, and `rounded` each that is worked out."""
        saved = self._forward(rounded or tidy, read or tidy) if rounded or read else {}
        answers: Answers = {
            f"value {item.name}": tidy(saved.get(item, item.saved)[-1])
            for item in self.items
            if item.op
        }
        grads = {self.flow.root: self.flow.seed}
        answers[self.flow.root.name] = self.flow.seed
        lost: set[Item] = set()  # behind a shape that no one could go on with
        for item in self.back:
            if item in lost or np.shape(grads[item]) != item.shape:
                lost.update(item.inputs)
                continue
            pieces = self._pieces(item, grads[item], saved.get(item, item.saved), rounded or tidy)
            for i, (local, piece) in pieces.items():
                source, made = item.source(i), slip if at in ("throughout", (item, i)) else None
                if made and (wrong := made(Edge(item, i, grads[item], piece))) is not None:
                    piece, local = wrong, self._slipped_local(made, item, i, local)
                if np.shape(piece) == source.shape:
                    piece = source.unfrozen(piece)
                if source in grads and np.shape(grads[source]) != np.shape(piece):
                    lost.add(source)
                elif source in grads and made is not KEPT_THE_LAST:
                    piece = grads[source] + piece
                if local is not None:
                    answers.setdefault(f"local {item.name} {source.name}", local)
                answers.pop(source.name, None)  # its place is where it becomes final
                grads[source] = answers[source.name] = tidy(piece)
        for item in lost:
            answers.pop(item.name, None)
        for leaf in self.learners:
            if self.lr is not None and leaf not in lost and np.shape(grads[leaf]) == leaf.shape:
                step = self.lr * grads[leaf] * (1 if at == "update" else -1)
                answers[f"new {leaf.name}"] = (read or tidy)(leaf.value) + step
        return answers

    def _forward(self, rounded: Rounding, read: Rounding) -> dict[Item, tuple[Numbers, ...]]:
        """What each item would have saved."""
        values: dict[Item, Numbers] = {}
        saved = {}
        for item in self.items:
            if item.op:
                *given, out = saved_with(item, values)
                saved[item] = (*given, rounded(out))
            values[item] = saved[item][-1] if item.op else read(item.value)
        return saved

    def _pieces(
        self, item: Item, upstream: Numbers, saved: tuple[Numbers, ...], rounded: Rounding
    ) -> dict[int, tuple[Numbers | None, Numbers]]:
        """For each operand: the local derivative, if it is one number, and what it receives."""
        if not item.is_scalar_step:
            pieces = handed_back(item, upstream, saved)
            return {i: (None, rounded(piece)) for i, piece in pieces.items()}
        slopes = {i: rounded(local) for i, local in local_derivatives(item, saved).items()}
        return {i: (local, rounded(upstream * local)) for i, local in slopes.items()}

    def _slipped_local(
        self, slip: Slip, item: Item, i: int, local: Numbers | None
    ) -> Numbers | None:
        if local is None or slip.mistake in (UPSTREAM, OVERWROTE):
            return local
        wrong = slip(Edge(item, i, 1.0, local))
        return local if wrong is None else tidy(wrong)

    def wrong_ways(self) -> Iterator[Way]:
        """Each mistake at each edge, the latest edge first, and throughout; then in the update."""
        flow = self.flow
        edges = [Edge(item, i, flow.grads[item], flow.piece(item, i)) for item, i in self.edges]
        edges.reverse()
        for slip in SLIPS:
            places: list[Place] = [
                (edge.item, edge.i)
                for edge in edges
                if slip(edge) is not None
                or (slip is KEPT_THE_LAST and flow.flows(edge.source)[edge.item, edge.i])
            ]
            if len(places) > 1:
                places.append("throughout")
            yield from (Way(slip.mistake, at, self.solve(slip=slip, at=at)) for at in places)
        if self.learners:
            yield Way(SIGN, "update", self.solve(at="update"))
