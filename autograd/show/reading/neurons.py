"""Recognise neurons and layers in a graph, whether `nn` built them or the user wrote them out."""

from dataclasses import dataclass

from ...arrays.cells import home
from ...engine import Node
from ...scalar import ops, sums
from .items import Item, Use
from .models import is_linear

ACTIVATIONS = {ops.relu, ops.leaky_relu, ops.gelu, ops.softplus, ops.tanh, ops.sigmoid}
SUMS = {ops.add, sums.dot, sums.total}
MAX_PARTS, LONG_SUM = 10_000, 50


@dataclass(eq=False)
class Neuron:
    """activation(weights . inputs + bias). On a batch, a whole layer is one such."""

    pairs: list[tuple[Item, Item | None]]  # (weight, input); the input is None if it is a constant
    bias: Item | None
    parts: list[Item]  # the items that add up to the weighted sum, which comes last
    out: Item  # the activation, or else the weighted sum again
    owner: Node | None = None  # the weight Tensor, if nn built it
    layer: int = 0  # counting from 1

    @property
    def net(self) -> Item:
        return self.parts[-1]

    @property
    def weights(self) -> list[Item]:
        return [weight for weight, _ in self.pairs]

    @property
    def inputs(self) -> list[Item]:
        """Those that are no constants."""
        return [given for _, given in self.pairs if given]

    def uses_of(self, leaf: Item) -> list[Use]:
        """Where this neuron uses a weight, which others may share."""
        return [(part, i) for part in self.parts for i, x in enumerate(part.operands) if x is leaf]

    @property
    def unit(self) -> Item:
        """The same for this neuron on every sample."""
        return self.pairs[0][0]


def find_neurons(items: list[Item], roots: list[Item]) -> list[Neuron]:
    found: list[Neuron] = []
    taken: set[Item] = set()
    for item in reversed(items):
        is_sum = item.op in SUMS or is_linear(item.op)
        if not is_sum or item in taken:
            continue
        parts: list[Item] = []
        if neuron := _neuron(item, roots, parts):
            found.append(neuron)
        if neuron or len(parts) > LONG_SUM:  # trying each shorter sum in it would be quadratic
            taken.update(parts)
    found.reverse()
    owners: dict[Node, int] = {}
    depth: dict[Item, int] = {}
    for neuron in found:
        if neuron.owner is not None:
            neuron.layer = owners.setdefault(neuron.owner, len(owners) + 1)
            for given in neuron.inputs:
                if given.kind == "parameter" and given.node.role in ("", "input"):
                    given.kind = "input"
        else:
            neuron.layer = 1 + max((depth.get(given, 0) for given in neuron.inputs), default=0)
        depth[neuron.out] = neuron.layer
    return found


def _neuron(net: Item, roots: list[Item], parts: list[Item]) -> Neuron | None:
    """Read `net` as a sum of weight * input, with at most one bias. It fills `parts` as it goes."""
    pairs: list[tuple[Item, Item | None]] = []
    biases: list[Item] = []
    todo: list[Item | None] = [net]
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
        if item.op in (ops.add, sums.total) and not item.shape and len(parts) <= MAX_PARTS:
            todo += item.operands[::-1]
            continue
        if is_linear(item.op):
            given, weight, *rest = item.operands
            products = [(weight, given)]
        elif item.op in (ops.mul, sums.dot):
            half = len(item.operands) // 2
            left, right = item.operands[:half], item.operands[half : 2 * half]
            products = list(map(_weight_first, left, right, strict=True))
            rest = item.operands[2 * half :]
        else:
            return None
        for weight, given in products:
            if weight is None or not _is_leaf(weight) or weight is given:
                return None
            pairs.append((weight, given))
        todo += rest
    if not pairs or len(biases) > 1:
        return None
    first = pairs[0][0].node
    owner = home(first)[0] if first.role == "weight" else None
    if owner is not None and len(parts) > 1:
        return None  # a layer's neuron is a single node: this is arithmetic on top of one
    user = net.uses[0][0] if len(net.uses) == 1 and net not in roots else None
    out = user if user and user.op in ACTIVATIONS and len(user.inputs) == 1 else net
    if owner is None and out is net and not (biases and len(pairs) > 1):
        return None  # too little to call a neuron
    return Neuron(pairs, biases[0] if biases else None, parts[::-1], out, owner)


def _is_leaf(item: Item) -> bool:
    return item.op is None or item.is_reading


def _weight_first(left: Item | None, right: Item | None) -> tuple[Item | None, Item | None]:
    if left and left.node.role == "weight":
        return left, right
    return (right, left) if _like_a_weight(right) > _like_a_weight(left) else (left, right)


def _like_a_weight(item: Item | None) -> tuple[int, ...]:
    """The evidence, strongest first, for comparing two factors."""
    if not item or item.op:
        return (False,)
    named = str(item.node.label).lower().startswith("w")
    return True, item.node.role == "weight", item.kind == "parameter", named, -len(item.uses)
