"""A trace must give what the plain function gives. So that is run once too, on copies."""

import copy
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays.comparisons import is_mask
from ..arrays.convert import Array, numbers
from ..engine import Node
from ..scalar.modes import setting
from ..trees import leaves, tree_map
from .tape import Tape, TraceError, is_data, is_table, replay


def rehearse(describe: Callable[..., Any], given: Any, traced: object, tape: Tape) -> None:
    def plainly(given: Any) -> Array | None:
        kept = {leaf: leaf.peek() for leaf in tape.stored}
        try:
            args, kwargs = tree_map(_copy, given)
            draws = [node.peek() for node in tape.draws]
            with setting(replay, draws), warnings.catch_warnings(action="ignore"):
                return _cells(describe(*args, **kwargs)[0])
        except Exception:  # it was written for nodes, as x.tanh() is: there is nothing to compare
            return None
        finally:
            for leaf, data in kept.items():
                leaf.assign(data)

    _compare(_cells(traced), plainly(given))
    if any(map(is_table, leaves(given))):  # columns that are alike would hide a difference
        shaken = tree_map(lambda x: _shaken(x) if is_table(x) else x, given)
        bare = tree_map(lambda x: np.asarray(x) if is_table(x) else x, shaken)
        _compare(plainly(bare), plainly(shaken))


def _compare(ours: Array | None, plain: Array | None) -> None:
    if ours is None or plain is None:
        return
    finite = np.isfinite(ours)  # a run that gives anything else is repeated eagerly
    if ours.size != plain.size or not np.allclose(ours[finite], plain[finite], 1e-6, 1e-10):
        raise TraceError(
            "jit cannot compile this function: its trace gives another result than a plain call. "
            "It may make a random generator (pass the numbers in), read the clock, ask for the "
            "type of an argument (that is a node), or use a table's own methods (pass .to_numpy())."
        )


def _cells(tree: object) -> Array:
    found = [x for x in leaves(tree) if isinstance(x, Node) or is_data(x) or is_mask(x)]
    return np.concatenate([[], *[np.ravel(numbers(x)).astype(float) for x in found]])


def _copy(x: Any) -> object:
    """In float64, as the trace had it. Masks and indices keep their type."""
    if not is_data(x):
        return x
    keeps_type = is_mask(x) or np.asarray(x).dtype == int or not hasattr(x, "astype")
    return copy.deepcopy(x) if keeps_type else x.astype(float)


def _shaken(table: Any) -> object:
    noise = np.random.default_rng(0).random(np.shape(table))
    return table if is_mask(table) or not hasattr(table, "axes") else table + noise
