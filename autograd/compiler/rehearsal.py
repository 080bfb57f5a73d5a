"""A trace must give what the plain function gives. So that is run too, on copies."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from .. import hooks
from ..arrays.comparisons import is_mask
from ..arrays.convert import Array, numbers
from ..engine import Node
from ..scalar.modes import setting
from ..trees import leaves, tree_map
from .tape import Tape, TraceError, is_data, is_table, replay

DIFFERS = (
    "jit cannot compile this function: its trace gives another result than a plain call. It may "
    "make a random generator (pass the numbers in), read the clock, ask for the type of an "
    "argument (that is a node), or use a table's own methods (pass .to_numpy())."
)


def rehearse(describe: Callable[..., Any], given: Any, traced: object, tape: Tape) -> None:
    texts = {_text(traced)}  # a program cannot make text, so all runs must give the same

    def run(*conversions: Callable[[Any], Any], on: Tape | None = None) -> Array | None:
        """The results. None if it raises, as x.tanh() does on an array."""
        kept, draws = {x: x.peek() for x in tape.stored}, [x.peek() for x in tape.draws]
        try:
            with setting(hooks.observer, on), setting(replay, draws), suppress(Exception):
                args, kwargs = given
                for convert in conversions:
                    args, kwargs = tree_map(partial(_if_data, convert), (args, kwargs))
                results = describe(*args, **kwargs)[0]
                texts.add(_text(results))
                return _cells(results)
        finally:
            for leaf, data in kept.items():
                leaf.assign(data)
        return None

    def plainly(*first: Callable[[Any], Any]) -> Array | None:
        found = run(*first, _in_float64)
        return run(*first, deepcopy) if found is None else found  # indices must stay integers

    def on_nodes() -> Array | None:
        return run(_shaken, (other := Tape(one_off=True)).stand_in, on=other)

    with warnings.catch_warnings(action="ignore"):
        plain = plainly()
        _compare(_cells(traced), plain)
        if plain is None and tape.has_reduced_a_table:
            raise TraceError(DIFFERS)
        if plain is None or any(map(_could_hide_a_difference, filter(is_data, leaves(given)))):
            again = plainly(_shaken)
            _compare(on_nodes(), on_nodes() if again is None else again)
    if len(texts) > 1:
        raise TraceError(
            "jit cannot compile a function that writes its numbers into text: it would keep the "
            "first text for ever. Return the numbers, and format them outside."
        )


def _compare(ours: Array | None, plain: Array | None) -> None:
    if ours is not None and plain is not None:
        finite = np.isfinite(ours)  # a run that gives anything else is repeated eagerly
        if ours.size != plain.size or not np.allclose(ours[finite], plain[finite], 1e-6, 1e-10):
            raise TraceError(DIFFERS)


def _cells(tree: object) -> Array:
    found = [x for x in leaves(tree) if isinstance(x, Node) or is_data(x) or is_mask(x)]
    return np.concatenate([[], *[np.ravel(numbers(x)).astype(float) for x in found]])


def _text(tree: object) -> tuple[str, ...]:
    return tuple(x for x in leaves(tree) if isinstance(x, str))


def _if_data(convert: Callable[[Any], Any], x: object) -> object:
    return convert(x) if is_data(x) else x


def _in_float64(x: Any) -> object:
    return x.astype(float) if hasattr(x, "astype") and not is_mask(x) else deepcopy(x)


def _could_hide_a_difference(x: Any) -> bool:
    """As a table of like columns does, or the zeros or ones of a first call."""
    return is_table(x) or not np.any(x) or bool(np.all(x == 1))


def _shaken(x: Any) -> object:
    if np.asarray(x).dtype.kind != "f" and not is_table(x):
        return x
    noise = np.random.default_rng(0).random(np.shape(x) or None)
    return x if is_mask(x) else x + noise
