"""A node's name: its label, else the caller's variable, else its place in a model, else v1, v2."""

import os
import re
import sys
import traceback
from collections import Counter
from itertools import count, islice
from typing import Any

from ..engine import Node

DIGITS, HIGH, LOW = "0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹", "₀₁₂₃₄₅₆₇₈₉"
UP, DOWN, FLAT = (
    str.maketrans(*x) for x in ((DIGITS, HIGH), (DIGITS, LOW), (HIGH + LOW, DIGITS * 2))
)


def assign(snapshot: Any) -> dict:
    """Give every item a unique name. Returns the places, which remain as other names."""
    variables, contents = _callers_names(snapshot.of)
    labels = {item: str(node.label) for node, item in snapshot.of.items() if _labelled(node)}
    places = _places(snapshot)
    for item in snapshot.items:  # a cell takes after its Tensor
        if (owner := getattr(item.node, "owner", None)) is not None:
            base = str(owner.label) if _labelled(owner) else variables.get(owner)
            if base and item.op is None:
                places[item] = base + str(list(item.node.at))
    variables, contents = (
        {snapshot.of[x]: name for x, name in reversed(found.items()) if x in snapshot.of}
        for found in (variables, contents)
    )
    taken: set[str] = set()
    repeats: Counter = Counter()
    for source in (labels, variables, places, contents):
        for item in snapshot.items:
            if not item.name and item in source and not item.is_reading:
                name = base = printable(source[item])
                while name in taken:
                    repeats[base] += 1
                    name = f"{base}_{repeats[base] + 1}"
                taken.add(name)
                item.name = name
    spare = (name for n in count(1) if (name := f"v{n}") not in taken)
    for item in snapshot.items:
        item.name = item.name or next(spare)
    return {item: place for item, place in places.items() if item}


def _labelled(node: Any) -> bool:
    return isinstance(node, Node) and node.label is not None and bool(str(node.label).strip())


def printable(text: str) -> str:
    """Spell out what would command a terminal or break XML. A line break stays."""
    unsafe = "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]"
    return re.sub(unsafe, lambda match: ascii(match[0])[1:-1], text)


def to_ascii(text: str) -> str:
    text = re.sub(f"(?<=[{HIGH}])(?=[{LOW}])", "_", text).translate(FLAT)
    return text.encode("ascii", "backslashreplace").decode()


def _callers_names(wanted: dict) -> tuple[dict, dict]:
    """Variables that hold a node; and entries of lists, dicts and models that variables hold."""
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
    ours = [f for f in frames if os.path.dirname(f.f_code.co_filename) == os.path.dirname(__file__)]
    frame = ours[-1].f_back or ours[-1]  # whoever called into this package
    variables: dict = {}
    contents: dict = {}
    for name, held in [*frame.f_locals.items(), *frame.f_globals.items()]:
        if not isinstance(name, str) or not name.isidentifier() or name[0] == "_" or name == "Out":
            continue  # a prompt's own memory of earlier results
        entries: Any = ()
        if issubclass(type(held), Node):
            variables.setdefault(held, name)
        elif type(held) in (list, tuple):
            entries = ((f"{name}[{i}]", x) for i, x in enumerate(held))
        elif type(held) is dict:
            entries = ((str(key), x) for key, x in held.items())
        elif hasattr(type(held), "named_tensors"):
            entries = held.named_tensors()
        for entry, x in islice(entries, 1000):
            if issubclass(type(x), Node) and x in wanted and entry.strip():
                contents.setdefault(x, entry)
    return variables, contents


def _places(snapshot: Any) -> dict:
    """w¹₂₁ is the weight in layer 1, to neuron 2, from input 1."""
    built = [neuron for neuron in snapshot.neurons if neuron.owner is not None]
    last = max((neuron.layer for neuron in built), default=0)
    letters = {"weight": "W", "bias": "b"}
    places = {x: letters[x.node.role] for x in snapshot.items if x.shape and x.node.role in letters}
    for neuron in built:
        layer = str(neuron.layer).translate(UP) if last > 1 else ""
        letter = "h" if neuron.layer < last else "o"
        if neuron.net.shape:
            (weight, x), bias = neuron.pairs[0], neuron.bias
            places |= {weight: f"W{layer}", bias: f"b{layer}", neuron.net: f"Z{layer}"}
            places[neuron.out] = letter.upper() + layer * (letter == "h" and last > 2)
            if x and x.op is None:
                places[x] = "X"
            continue
        rows, columns = neuron.owner.shape
        for weight, x in neuron.pairs:
            j, i = (n + 1 for n in getattr(weight.node, "at", (0, 0)))
            if weight.is_reading:
                places[weight.operands[0]] = f"W{layer}"
            elif weight not in places:
                index = f"{j}{',' * (max(rows, columns) > 9)}{i}" if rows > 1 or layer else str(i)
                places[weight] = f"w{layer}{index.translate(DOWN)}"
            if x and x.kind == "input":
                places[x] = f"x{i}"
        index = layer + str(j).translate(DOWN) * (rows > 1 or bool(layer))
        places |= {neuron.bias: f"b{index}", neuron.net: f"z{index}"}
        short = letter + str(j) * (rows > 1 or letter == "h")
        places[neuron.out] = f"h{index}" if letter == "h" and last > 2 else short
    return places
