"""einsum: any sum of products, named by letters. Its gradient is another."""

import math
from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase
from typing import Any

import numpy as np

from ..apply import as_tensor
from ..convert import Array
from ..ieee import flagged
from ..ops import JoiningOp

LETTERS = ascii_uppercase + ascii_lowercase  # in the order of einsum's numbered axes
WORTH_PLANNING = 20_000  # products; for more, NumPy should find a good order and use BLAS


def _contract(*given: Any) -> Array:
    *arrays, inputs, output = given
    lengths = {}
    for term, x in zip(inputs.split(","), arrays, strict=True):
        lengths.update({letter: n for letter, n in zip(term, x.shape, strict=False) if n != 1})
    plan = math.prod(lengths.values()) > max(WORTH_PLANNING, *(x.size for x in arrays))
    return flagged(np.einsum(f"{inputs}->{output}", *arrays, optimize=plan))


def _einsum_rule(i: int, g: Array, saved: tuple[Any, ...]) -> Array:
    """The same sum, with operand i and the result in each other's place."""
    *arrays, inputs, output, _ = saved
    terms = inputs.split(",")
    own, x = terms[i], arrays[i]
    terms[i], arrays[i] = output, g
    shared = "".join(letter for letter in own if letter in "".join(terms))
    piece = einsum(*arrays, ",".join(terms), shared)
    if piece.shape == x.shape:
        return piece
    # Along an axis that only this operand had, it was just added up: every cell gets the same.
    piece = piece[tuple(slice(None) if letter in shared else None for letter in own)]
    return np.broadcast_to(piece, np.broadcast_shapes(piece.shape, x.shape))


# The settings are the two sides of the arrow, with no "..." and no letter twice in one term.
einsum: JoiningOp = JoiningOp("einsum", "einsum('{1}->{2}', {0})", _contract, _einsum_rule)


def on_nodes(*given: Any) -> Array:
    if not isinstance(given[0], str):  # each array is followed by a list of axis numbers
        terms = [_letters(axes) for axes in given[1::2]]
        output = f"->{_letters(given[-1])}" if len(given) % 2 else ""
        return on_nodes(",".join(terms) + output, *given[: 2 * len(terms) : 2])
    arrays = [as_tensor(x) for x in given[1:]]
    terms, output = _spelled_out(given[0].replace(" ", ""), [x.shape for x in arrays])
    for i, term in enumerate(terms):
        terms[i], arrays[i] = _without_repeats(term, arrays[i])
    return einsum(*arrays, ",".join(terms), output)


def _letters(axes: Sequence[Any]) -> str:
    return "".join("..." if axis is ... else LETTERS[axis] for axis in axes)


def _spelled_out(subscripts: str, shapes: list[tuple[int, ...]]) -> tuple[list[str], str]:
    """A letter for every axis of each operand, and of the result."""
    inputs, arrow, output = subscripts.partition("->")
    if not arrow:
        output = "..." + "".join(letter for letter in LETTERS if inputs.count(letter) == 1)
    spare = "".join(letter for letter in LETTERS if letter not in subscripts)
    terms, most = inputs.split(","), 0
    for i, (term, shape) in enumerate(zip(terms, shapes, strict=False)):
        if "..." in term:
            count = max(len(shape) - len(term) + len("..."), 0)
            terms[i], most = term.replace("...", spare[:count][::-1]), max(most, count)
    if list(map(len, terms)) != list(map(len, shapes)) or (most and "..." not in output):
        raise ValueError(f"np.einsum's {subscripts!r} does not name the axes of shapes {shapes}.")
    return terms, output.replace("...", spare[:most][::-1])


def _without_repeats(term: str, x: Array) -> tuple[str, Array]:
    """A letter that comes twice picks a diagonal."""
    for letter in dict.fromkeys(term):
        while term.count(letter) > 1:
            first, second = term.index(letter), term.rindex(letter)
            if x.shape[first] != x.shape[second]:
                raise ValueError(f"In np.einsum, {letter!r} stands for two lengths of {x.shape}.")
            x = np.diagonal(x, 0, first, second)
            term = term[:first] + term[first + 1 : second] + term[second + 1 :] + letter
    return term, x
