"""Read what a learner hands in: any way of naming an answer, and of writing its numbers."""

import math
from collections.abc import Mapping

import numpy as np

from ...arrays.convert import Data, as_array
from ...engine import Node
from ..letters import to_ascii
from ..maths.formulas import Symbol
from ..maths.notation import text
from ..maths.numerals import Numbers, read_number, tidy
from ..reading.items import Item
from ..reading.snapshot import Target
from .answers import Answers, Solver

type Answer = Data | str | None  # as the learner gave it; None or "" for a blank


def read_answers[Asked: Target](given: Mapping[Asked, Answer], solver: Solver) -> Answers:
    """Those that are not blank, under the solver's names and in its order."""
    spellings, found = _spellings(solver), {}
    for key, answer in given.items() if isinstance(given, Mapping) else ():
        if _is_blank(answer):
            continue
        words = solver.flow.snapshot.find(key).name if isinstance(key, Node) else str(key)
        name = spellings.get(words) or spellings.get(words.replace("∂", "d"))
        if name is None:
            asked = ", ".join(solver.truth)
            raise ValueError(f"The sheet does not ask for {words!r}. It asks for: {asked}.")
        found[name] = _read(words, answer, solver.truth[name])
    if not found:
        raise ValueError("Give some answers by name, as in check({'w': -0.5}).")
    return {name: found[name] for name in solver.truth if name in found}


def _spellings(solver: Solver) -> dict[str, str]:
    def derivative(top: Item, bottom: Item) -> str:
        return text(Symbol(0.0, bottom.name, top.name))

    flow = solver.flow
    spellings = {f"d{item.name}": item.name for item in flow.grads}
    for item, i in solver.edges:
        if item.is_scalar_step:
            source = item.source(i)
            spellings[derivative(item, source)] = f"local {item.name} {source.name}"
    spellings |= {derivative(flow.root, item): item.name for item in flow.grads}
    spellings |= {name: name for name in solver.truth}
    return {to_ascii(words): name for words, name in spellings.items()} | spellings


def _is_blank(answer: object) -> bool:
    return answer is None or (isinstance(answer, str) and not answer.strip())


def _read(key: str, answer: Answer, right: Numbers) -> Numbers:
    """An answer as numbers, but for blank cells. A row or a column will do for a flat array."""
    shape = np.shape(right)
    if isinstance(answer, (str, list, tuple)):
        cells = np.array(answer, object)
        can_skip = cells.shape == shape and not all(map(_is_blank, cells.flat))
        answer = np.reshape(
            [
                np.ravel(right)[i] if can_skip and _is_blank(cell) else _number(key, cell)
                for i, cell in enumerate(cells.flat)
            ],
            cells.shape,
        )
    array = as_array(
        answer.peek() if isinstance(answer, Node) else answer, f"the answer for {key!r}"
    )
    is_flat = min(array.ndim, len(shape)) <= 1
    if is_flat and array.squeeze().shape == tuple(n for n in shape if n != 1):
        array = array.reshape(shape)
    return tidy(array)


def _number(key: str, cell: object) -> float:
    found = read_number(str(cell.item() if isinstance(cell, Node) else cell))
    if math.isnan(found):
        raise ValueError(
            f"The answer for {key!r} has {cell!r}. Write a number, such as -0.5 or 1/3."
        )
    return found
