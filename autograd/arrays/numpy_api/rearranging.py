"""One mechanism for NumPy's functions that only move cells, with any number of inputs or outputs.

Forward, NumPy does the moving. Backward, it moves the cells' own numbers (1, 2, 3, ...) in the same
way, which shows where each cell of the result came from. A 0 there is padding.
"""

import copy
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from ... import hooks
from ...engine import Node
from ...trees import leaves, rebuild, tree_map
from ..apply import call
from ..convert import Array, Function
from ..indexing import private_copy, scatter
from ..ops import JoiningOp


class Recipe:
    """The arguments of a call, by position or name, with a hole for each array that gives cells."""

    def __init__(self, name: str, sources: dict[Any, Any], rest: dict[Any, Any]) -> None:
        self.name, self.holes = name, tree_map(lambda _: None, sources)
        self.rest = tree_map(_setting, rest)

    def filled(self, arrays: Iterable[object]) -> tuple[list[Any], dict[str, Any]]:
        given = rebuild(self.holes, arrays) | self.rest
        positions = sorted(key for key in given if isinstance(key, int))
        return [given.pop(key) for key in positions], given

    def __str__(self) -> str:
        """The call as it was typed, with {} for each hole."""
        args, options = self.filled(... for _ in leaves(self.holes))
        words = [*map(_written, args), *(f"{key}={_written(x)}" for key, x in options.items())]
        return f"{self.name}({', '.join(words)})"


class Rearrangement(JoiningOp):
    """Its settings are a Recipe, and which of the function's outputs this is, if it has several.

    sources  the positions or names of the arguments that give cells; by default, all positions
    undo     a shortcut for the gradient, from the upstream and the call's arguments; or None
    """

    def __init__(
        self, function: Function, *sources: int | str, undo: Function | None = None
    ) -> None:
        def forward(*given: Any) -> Array:
            *arrays, recipe, output = given
            args, options = recipe.filled(arrays)
            result = function(*args, **options)
            return result if output is None else result[output]

        super().__init__(function.__name__, "", forward, self.vjps, moves=True)
        self.sources, self.undo = sources, undo

    def answer(self, *args: Any, **options: Any) -> Any:
        """Stand in for NumPy's function."""
        rest: dict[Any, Any] = {**dict(enumerate(args)), **options}
        sources = {key: rest.pop(key) for key in self.sources or range(len(args)) if key in rest}
        recipe, arrays = Recipe(self.name, sources, rest), leaves(sources)
        if self.sources:
            return call(self, *arrays, settings=(recipe, None))
        return tuple(call(self, *arrays, settings=(recipe, k)) for k in range(len(args)))

    def written(self, arrays: int, settings: Sequence[str]) -> str:
        return settings[0] if settings[1] == "None" else f"{settings[0]}[{settings[1]}]"

    def vjps(self, g: Array, saved: tuple[Any, ...], wanted: Sequence[int]) -> list[Array]:
        *arrays, recipe, output, _ = saved
        if self.undo and len(arrays) == 1:
            args, options = recipe.filled(arrays)
            if args[0] is arrays[0] and (piece := self.undo(g, *args, **options)) is not None:
                return [piece for _ in wanted]
        starts = list(accumulate((x.size for x in arrays), initial=1))
        numbered = [np.arange(*starts[i : i + 2]).reshape(x.shape) for i, x in enumerate(arrays)]
        origins = self.forward(*numbered, recipe, output)
        received = scatter(g, [(origins,)], (starts[-1],))
        return [received[starts[i] : starts[i + 1]].reshape(arrays[i].shape) for i in wanted]


def _setting(given: object) -> object:
    """A copy, so that a later change to it cannot reach the graph."""
    if isinstance(given, Node):
        hooks.on_access("a position, a count or a mask, made")
        return private_copy(given)
    return copy.copy(given)


def _written(x: Any) -> str:
    if x is ...:
        return "{}"
    if isinstance(x, (list, tuple)) and (len(x) <= 6 or any(part is ... for part in leaves(x))):
        return f"[{', '.join(map(_written, x))}]"
    return f"array{np.shape(x)}" if np.size(x) > 6 else repr(np.asarray(x).tolist())
