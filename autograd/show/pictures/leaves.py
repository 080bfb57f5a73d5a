"""Place what a picture's boxes are computed from: in the box that it belongs to, or in its own."""

import re
from collections import defaultdict
from collections.abc import Hashable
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
        is_shared = len(fed) > 1 and not (
            source in weights and all(b.kind == "neuron" for b in fed)
        )
        if source in alone:
            loose[source].append(source)
        elif is_shared or any(user not in box_of for user, _ in source.uses if user in shown):
            loose[*fed, source.kind].append(source)
        elif (box := next(iter(fed))).opens and (source in weights or _is_minor(source, box)):
            held[box].append(source)
        else:
            loose[*fed, source.kind].append(source)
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


def _is_minor(source: Item, box: Box) -> bool:
    """Whether it can go unseen in the one box that uses it."""
    if source.op or box.kind == "neuron":
        return False
    if source.kind == "data":
        is_ours = all(user.groups and is_built_in(user.groups[-1]) for user, _ in source.uses)
        return bool(source.origin or (is_ours and re.fullmatch(r"data\d+", source.name)))
    if source.kind == "parameter" and source.node.role:
        return True
    return not (source.is_named or source.node.role) and (source.tracked or not source.shape)
