"""Boxes for a network on single numbers: one for each neuron, or for each layer of them."""

from collections import defaultdict

from ..reading.items import Item
from ..reading.neurons import Neuron
from .parts import Box


def drawable(neurons: list[Neuron], shown: list[Item]) -> list[Neuron]:
    """Those whose weights are single leaves, and not read out of a Tensor that has its own box."""
    nets = set(shown[1:])
    return [
        neuron
        for neuron in neurons
        if neuron.net in nets and not neuron.net.shape
        if neuron.unit.op is None and (neuron.bias is None or neuron.bias.op is None)
    ]


def by_neuron(ops: list[Item], neurons: list[Neuron]) -> list[Box]:
    """A box for each neuron, and for each group that has none in it."""
    ending = {neuron.out: neuron for neuron in neurons}
    taken = {item for neuron in neurons for item in (*neuron.parts, neuron.out)}
    open_groups = {group for item in taken for group in item.groups}
    shown, boxes = set(ops), list[Box]()
    for item in ops:
        group = next((group for group in item.groups if group not in open_groups), None)
        if neuron := ending.get(item):
            boxes.append(
                Box(
                    "neuron",
                    list({x: None for x in (*neuron.parts, item) if x in shown}),
                    neurons=[neuron],
                )
            )
        elif group and boxes and boxes[-1].group is group:
            boxes[-1].items.append(item)
        elif item not in taken:
            boxes.append(Box("group" if group else "value", [item], group=group))
    return boxes


def by_layer(boxes: list[Box]) -> list[Box] | None:
    """Join the neurons that have as many before them. None if they are those of a loop."""
    depth_of: dict[Item, int] = {}
    neurons, others = defaultdict(list), defaultdict(list)  # by depth
    for box in boxes:
        before = (depth_of.get(operand, 0) for item in box.items for operand in item.inputs)
        depth = max(before, default=0) + len(box.neurons)
        depth_of.update(dict.fromkeys(box.items, depth))
        if box.neurons:
            neurons[depth].append(box)
        else:
            others[depth].append(box)
    layers = {
        depth: Box(
            "layer",
            [x for box in same for x in box.items],
            neurons=[box.neurons[0] for box in same],
        )
        for depth, same in neurons.items()
    }
    units = [{neuron.unit for neuron in layer.neurons} for layer in layers.values()]
    if len(set().union(*units)) < sum(map(len, units)):
        return None
    ordered = [[layers.get(depth), *others[depth]] for depth in range(len(layers) + 1)]
    return [box for same_depth in ordered for box in same_depth if box]
