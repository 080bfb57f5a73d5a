"""Place what a picture's boxes are computed from: in the box that it belongs to, or in its own."""

import re
from collections import defaultdict
from collections.abc import Container, Hashable
from dataclasses import replace

from ..reading.items import Item
from ..reading.models import is_built_in
from .parts import Box

MOST = 8  # that keep a box each, beside closed boxes


def with_leaves(
    parts: list[Box], shown: set[Item], apart: list[Item], may_bundle: bool
) -> list[Box]:
    """The parts, with boxes for the rest. What is in `apart` keeps one of its own."""
    parts = [replace(part, items=part.ops) for part in parts]
    box_of = {item: box for box in parts for item in box.items}
    users: dict[Item, dict[Box, None]] = {leaf: {} for leaf in apart}
    alone = set(apart)
    for item, box in box_of.items():
        for source in sources(item):
            if source in shown and source not in box_of:
                users.setdefault(source, {})[box] = None
    neurons = [neuron for box in parts for neuron in box.neurons]
    weights = {weight for neuron in neurons for weight in (*neuron.weights, neuron.bias)}
    weights -= {given for neuron in neurons for given in neuron.inputs}

    held: dict[Box, list[Item]] = defaultdict(list)
    loose: dict[Hashable, list[Item]] = defaultdict(list)  # those that feed the same boxes
    for source, fed in users.items():
        if source not in alone and _belongs(source, list(fed), box_of, shown, source in weights):
            held[next(iter(fed))].append(source)
        else:
            loose[source if source in alone else (*fed, source.kind)].append(source)
    for box in parts:
        box.items = held[box] + box.items

    most = MOST if any(box.opens for box in parts) else 5 * MOST
    is_crowded = may_bundle and sum(map(len, loose.values())) > most
    is_crowded = is_crowded or any(box.kind == "layer" for box in parts)
    bundles = list(loose.values())
    if len(bundles) > 3 * MOST and is_crowded:
        kinds = {source.kind: None for bundle in bundles for source in bundle}
        bundles = [[x for bundle in bundles for x in bundle if x.kind == kind] for kind in kinds]
    for bundle in bundles:
        if is_crowded and len(bundle) > 1:
            parts.append(Box("leaves", bundle))
        else:
            parts += [Box("value", [source]) for source in bundle]
    return parts


def sources(item: Item) -> list[Item]:
    """Its operands, and the data that it or they were made from."""
    if not item.groups:
        return item.inputs
    made_from = [x.origin for x in (item, *item.inputs) if x.origin and (x is item or not x.op)]
    return [*item.inputs, *made_from]


def _belongs(
    source: Item, fed: list[Box], drawn: Container[Item], shown: set[Item], is_weight: bool
) -> bool:
    """Whether it needs no box of its own, beside those that it feeds."""
    if any(user in shown and user not in drawn for user, _ in source.uses):
        return False
    if is_weight and all(box.kind == "neuron" for box in fed):
        return True  # it is written on their edges
    if len(fed) > 1 or not fed[0].opens:
        return False
    return is_weight or (fed[0].kind != "neuron" and _is_minor(source))


def _is_minor(source: Item) -> bool:
    if source.op:
        return False
    if source.kind == "data":
        is_ours = all(user.groups and is_built_in(user.groups[-1]) for user, _ in source.uses)
        return bool(source.origin or (is_ours and re.fullmatch(r"data\d+", source.name)))
    if source.kind == "parameter" and source.node.role:
        return True
    return not (source.is_named or source.node.role) and (source.tracked or not source.shape)
