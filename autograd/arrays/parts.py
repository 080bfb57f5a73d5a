"""Gradients for just a part of a Tensor wait for its turn, and are then added up in one go.

Turning each into a whole array at once would make a loop over `t[i]` take quadratic time.
"""

from typing import Any

from ..engine import Grads, Node
from .ieee import quiet
from .indexing import scatter


class Parts:
    """What a Tensor has received so far. It stands in for the Tensor's entry in `grads`."""

    def __init__(self, whole: Any) -> None:
        self.whole = whole  # from the uses of all of it; the float 0.0 until there is one
        self.indices: list[tuple[Any, ...]] = []
        self.pieces: list[Any] = []

    @staticmethod
    def of(tensor: Node, grads: Grads) -> Parts:
        if not isinstance(grads[tensor], Parts):
            grads[tensor] = Parts(grads[tensor])
        return grads[tensor]

    def add(self, at: tuple[Any, ...], piece: Any) -> None:
        self.indices.append(at)
        self.pieces.append(piece)

    def add_whole(self, piece: Any) -> None:
        self.whole = piece if type(self.whole) is float else self.whole + piece

    @quiet
    def total(self, shape: tuple[int, ...]) -> Any:
        self.add_whole(scatter(*self.pieces, self.indices, shape))
        return self.whole
