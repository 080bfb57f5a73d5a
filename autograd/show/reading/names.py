"""A node's name: its label, else the caller's variable, else its place in a model, else v1, v2."""

import os
import sys
import traceback
from collections import Counter
from collections.abc import Iterable
from itertools import count, islice
from typing import Any

from ...arrays.cells import Cell, home
from ...engine import Node
from ..letters import lowered, printable, raised
from .data import variables_holding
from .items import Item
from .models import Model, is_loss
from .neurons import Neuron

SHOW_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


def assign(items: list[Item], item_of: dict[Node, Item], neurons: list[Neuron]) -> dict[Item, str]:
    """Give every item a unique name. Returns the places, which remain as other names."""

    def by_item(found: dict[Node, str]) -> dict[Item, str]:
        return {item_of[node]: name for node, name in reversed(found.items()) if node in item_of}

    held = _callers_variables()
    variables, contents = _names_of_nodes(held, item_of)
    data = [item for item in items if item.kind == "data"]
    labels = {item: str(node.label) for node, item in item_of.items() if _labelled(node)}
    labels |= {item: item.node.label for item in data if item.origin}
    places = _places(items, neurons)
    for item in items:
        if isinstance(item.node, Cell) and item.op is None:  # it takes after its Tensor
            owner = item.node.owner
            if base := str(owner.label) if _labelled(owner) else variables.get(owner):
                places[item] = base + str(list(item.node.at))
    own, listed = by_item(variables) | variables_holding(data, held), by_item(contents)
    _hand_out(items, [labels, own, places, listed])
    for item in items:
        item.is_named = item in labels or item in own or item in listed
    return places


def _hand_out(items: list[Item], sources: list[dict[Item, str]]) -> None:
    """Name each item from the first source that knows it. A second w becomes w_2."""
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    for source in sources:
        for item in items:
            if not item.name and item in source and not item.is_reading:
                name = base = printable(source[item])
                while name in taken:
                    repeats[base] += 1
                    name = f"{base}_{repeats[base] + 1}"
                taken.add(name)
                item.name = name
    spare = (name for number in count(1) if (name := f"v{number}") not in taken)
    for_data = (name for number in count(1) if (name := f"data{number}") not in taken)
    for item in items:
        item.name = item.name or next(for_data if item.kind == "data" else spare)


def _labelled(node: Node) -> bool:
    return node.label is not None and bool(str(node.label).strip())


def _callers_variables() -> list[tuple[str, Any]]:
    """Those of whoever called into this package, but for a prompt's memory of earlier results."""
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
    ours = [frame for frame in frames if frame.f_code.co_filename.startswith(SHOW_FOLDER)]
    frame = ours[-1].f_back or ours[-1]
    return [
        (name, held)
        for name, held in [*frame.f_locals.items(), *frame.f_globals.items()]
        if isinstance(name, str) and name.isidentifier() and name[0] != "_" and name != "Out"
    ]


def _names_of_nodes(
    callers: list[tuple[str, Any]], wanted: dict[Node, Item]
) -> tuple[dict[Node, str], dict[Node, str]]:
    """Variables that hold a node; and entries of lists, dicts and models that variables hold.

    It asks for `type(held)`, since `isinstance` would run the code of a proxy or a lazy module.
    """
    variables: dict[Node, str] = {}
    contents: dict[Node, str] = {}
    for name, held in callers:
        entries: Iterable[tuple[str, Node]] = ()
        if issubclass(type(held), Node):
            variables.setdefault(held, name)
        elif type(held) in (list, tuple):
            entries = ((f"{name}[{i}]", entry) for i, entry in enumerate(held))
        elif type(held) in (dict, frozendict):
            entries = ((str(key), entry) for key, entry in held.items())
        elif issubclass(type(held), Model):
            entries = held.named_tensors()
        for key, entry in islice(entries, 1000):
            if issubclass(type(entry), Node) and entry in wanted and key.strip():
                contents.setdefault(entry, key)
    return variables, contents


def _places(items: list[Item], neurons: list[Neuron]) -> dict[Item, str]:
    """The textbook's names for the parts of a model that `nn` built."""
    letters = {"weight": "W", "bias": "b"}
    places = {
        item: letters[item.node.role] for item in items if item.shape and item.node.role in letters
    }
    for item in items:
        in_loss = any(any(map(is_loss, user.groups)) for user, _ in item.uses or [(item, 0)])
        if item.origin:
            places[item.origin] = "y" if in_loss else "X"
        elif item.is_noted and in_loss:
            places[item] = "y"
    built = [neuron for neuron in neurons if neuron.owner is not None]
    layers = max((neuron.layer for neuron in built), default=0)
    for neuron in built:
        if neuron.net.shape:
            _place_layer(neuron, layers, places)
        else:
            _place_neuron(neuron, layers, places)
    return places


def _place_layer(neuron: Neuron, layers: int, places: dict[Item, str]) -> None:
    """H = relu(Z¹), where Z¹ = X @ W¹.T + b¹."""
    layer = raised(neuron.layer) if layers > 1 else ""
    weight, given = neuron.pairs[0]
    places[weight] = f"W{layer}"
    if neuron.bias:
        places[neuron.bias] = f"b{layer}"
    places[neuron.net] = f"Z{layer}"
    if neuron.layer == layers:
        places[neuron.out] = "O"
    else:
        places[neuron.out] = f"H{layer}" if layers > 2 else "H"
    if given and given.op is None:
        places[given] = "X"


def _place_neuron(neuron: Neuron, layers: int, places: dict[Item, str]) -> None:
    """w¹₂₁ is the weight in layer 1, to neuron 2, from input 1."""
    layer = raised(neuron.layer) if layers > 1 else ""
    rows, columns = home(neuron.unit.node)[0].shape
    alone = rows == 1 and layers == 1  # the model is this one neuron, so it needs no number
    comma = "," if max(rows, columns) > 9 else ""
    for weight, given in neuron.pairs:
        row, column = (i + 1 for i in home(weight.node)[1] or (0, 0))
        if weight.is_reading:
            places[weight.source(0)] = f"W{layer}"
        elif weight not in places:
            places[weight] = f"w{layer}{lowered(column if alone else f'{row}{comma}{column}')}"
        if given and given.kind == "input":
            places[given] = f"x{column}"
    index = "" if alone else layer + lowered(row)
    if neuron.bias:
        places[neuron.bias] = f"b{index}"
    places[neuron.net] = f"z{index}"
    if neuron.layer == layers:
        places[neuron.out] = f"o{row}" if rows > 1 else "o"
    else:
        places[neuron.out] = f"h{index}" if layers > 2 else f"h{row}"
