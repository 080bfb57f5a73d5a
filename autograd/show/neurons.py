"""Recognise neurons and layers in a graph, whether `nn` built them or the user wrote them out."""

from dataclasses import dataclass
from typing import Any

from ..arrays import ArrayOp
from ..scalar import ops, sums

ACTIVATIONS = {ops.relu, ops.leaky_relu, ops.gelu, ops.softplus, ops.tanh, ops.sigmoid}


@dataclass(eq=False)
class Neuron:
    """activation(weights . inputs + bias). On a batch, a whole layer is one such."""

    pairs: list[tuple]  # (weight, input); the input is None if it is a constant
    bias: Any
    parts: list  # the items that add up to the weighted sum, which comes last
    out: Any  # the activation, or else the weighted sum again
    owner: Any = None  # the weight Tensor, if nn built it
    layer: int = 0  # counting from 1

    @property
    def net(self) -> Any:
        return self.parts[-1]

    @property
    def unit(self) -> Any:
        """The same for this neuron on every sample."""
        return self.pairs[0][0]


def find_neurons(items: list, roots: list) -> list[Neuron]:
    found, taken = [], set()
    for item in reversed(items):
        if (
            (item.op in SUMS or is_linear(item.op))
            and item not in taken
            and (neuron := _neuron(item, roots))
        ):
            found.append(neuron)
            taken.update(neuron.parts)
    found.reverse()
    owners: dict = {}
    depth: dict = {}
    for neuron in found:
        if neuron.owner is not None:
            neuron.layer = owners.setdefault(neuron.owner, len(owners) + 1)
            for _, x in neuron.pairs:
                if x and x.op is None and x.node.role in ("", "input"):
                    x.kind = "input"
        else:
            neuron.layer = 1 + max(depth.get(x, 0) for _, x in neuron.pairs)
        depth[neuron.out] = neuron.layer
    return found


SUMS = {ops.add, sums.dot, sums.total}


def is_linear(op: Any) -> bool:
    return type(op) is ArrayOp and op.name == "linear"


def _neuron(net: Any, roots: list) -> Neuron | None:
    """Read `net` as a sum of weight * input, with at most one bias."""
    pairs, biases, parts, todo = [], [], [], [net]
    while todo:
        item = todo.pop()
        if item is None:
            continue  # a constant, such as the 0 that sum() starts from
        if _is_leaf(item):
            biases.append(item)
            continue
        if item is not net and (len(item.uses) > 1 or item in roots or item.shape):
            return None
        parts.append(item)
        if item.op in (ops.add, sums.total) and not item.shape:
            if len(parts) > 10_000:
                return None
            todo += item.operands[::-1]
        elif is_linear(item.op):
            pairs, todo = [(item.operands[1], item.operands[0])], [item.operands[2]]
        elif item.op in (ops.mul, sums.dot):
            n = len(item.operands) // 2
            pairs += map(_weight_first, item.operands[:n], item.operands[n : 2 * n])
            todo += item.operands[2 * n :]
        else:
            return None
        if pairs and not all(_is_leaf(w) and w is not x for w, x in pairs[-2:]):
            return None
    if not pairs or len(biases) > 1 or not all(_is_leaf(w) for w, _ in pairs):
        return None
    first = pairs[0][0].node
    owner = getattr(first, "owner", first) if first.role == "weight" else None
    if owner is not None and len(parts) > 1:
        return None  # a layer's neuron is a single node: this is arithmetic on top of one
    user = net.uses[0][0] if len(net.uses) == 1 and net not in roots else None
    out = user if user and user.op in ACTIVATIONS and sum(map(bool, user.operands)) == 1 else net
    if owner is None and out is net and not (biases and len(pairs) > 1):
        return None  # too little to call a neuron
    return Neuron(pairs, biases[0] if biases else None, parts[::-1], out, owner)


def _is_leaf(x: Any) -> bool:
    return bool(x) and (x.op is None or x.is_reading)


def _weight_first(a: Any, b: Any) -> tuple:
    if a and a.node.role == "weight":
        return a, b
    return (b, a) if _like_a_weight(b) > _like_a_weight(a) else (a, b)


def _like_a_weight(x: Any) -> tuple:
    if not x or x.op:
        return (False,)
    named = str(x.node.label).lower().startswith("w")
    return True, x.node.role == "weight", x.kind == "parameter", named, -len(x.uses)
