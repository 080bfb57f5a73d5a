"""diagnose: after the fact, what went wrong in a graph, where, and what to do about it."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from ...arrays.blame import Failure, first_bad_value
from ...arrays.cells import home
from ...arrays.convert import Array
from ...arrays.ieee import quiet
from ...arrays.kernels import all_finite
from ...arrays.masked import MaskedPass
from ...arrays.ops import MatrixOp
from ...engine import Node, Op, order
from ...methods import PARAMETER_ROLES
from ...scalar import ops
from ..documents.blocks import Blocks, Heading, Maths
from ..documents.pages import Shown
from ..maths.numerals import Numbers, elided, number, tidy
from .flow import Flow, local_derivatives
from .items import Item
from .neurons import ACTIVATIONS
from .rules import equation
from .snapshot import Snapshot, snapshot_of

FLAT, TINY = 0.01, 1e-4  # a saturated slope; a vanishing gradient beside the largest
GROWN = 100  # no healthy weight starts anywhere near this size
SCALE = "Scale the inputs, start from smaller weights, or lower the learning rate."
REVIVE = "A few do no harm. For many, lower the learning rate or use leaky_relu."
POWERS = (ops.sqrt, ops.power, ops.exponential)
DOMAINS = {
    **dict.fromkeys(["arcsin", "arccos", "arctanh", "erfinv"], "strictly between -1 and 1"),
    **dict.fromkeys(["logit", "ndtri"], "strictly between 0 and 1"),
    **dict.fromkeys(["log2", "log10", "gammaln", "digamma", "betaln"], "positive"),
    "log1p": "above -1",
    "arccosh": "above 1",
}


@dataclass
class Finding:
    kind: str  # "data", "forward", "backward", "dead", "saturated" or "vanishing"
    name: str
    op: str | None
    what: str
    remedy: str
    operands: list[Numbers] = field(default_factory=list)
    path: list[str] = field(default_factory=list)  # from there to the result
    title: str = ""  # if not that of its kind


@dataclass(repr=False)
class Diagnosis(Shown):
    findings: list[Finding]

    @property
    def ok(self) -> bool:
        return not self.findings

    def blocks(self) -> Blocks:
        blocks: Blocks = []
        for finding in self.findings:
            blocks += [Heading(finding.title or TITLES[finding.kind]), finding.what]
            if len(finding.path) > 1:
                blocks.append(Maths("Path: " + elided(finding.path, " -> ")))
            blocks.append(f"Remedy: {finding.remedy}")
        return blocks or ["All is finite, with no dead or saturated units or vanishing gradients."]


TITLES = {
    "data": "The data is not finite",
    "forward": "The forward pass is not finite",
    "backward": "The backward pass is not finite",
    "dead": "Dead units",
    "saturated": "Saturated units",
    "vanishing": "Vanishing gradients",
}


@quiet
def diagnosis(node: Node) -> Diagnosis:
    snapshot = snapshot_of(node, "diagnose")
    failure = _failure(node)
    findings = [_not_finite(snapshot, failure)] if failure else []
    findings += _flat_units(snapshot)
    dead = any(finding.kind == "dead" for finding in findings)
    if not failure and not dead and node.requires_grad and np.size(node.peek()) == 1:
        findings += _vanishing(Flow(snapshot))
    return Diagnosis(findings)


def _failure(node: Node) -> Failure | None:
    if not all_finite(node.peek()):
        return first_bad_value(node)
    nodes = order(node)
    return MaskedPass(nodes, np.ones(node.shape)[()]).failure(x for x in nodes if x.op is None)


def _not_finite(snapshot: Snapshot, failure: Failure) -> Finding:
    item = snapshot.of.get(failure.node) or snapshot.cells[failure.node, failure.cell()]
    path = _path_of_damage(item)
    if item.op is None:
        what, remedy = _bad_data(item.name, item.value), _data_remedy(item, snapshot)
        return Finding("data", item.name, None, what, remedy, [], path)

    operands = failure.operands()
    what = f"In {equation(item, 60)}, {failure}."
    spoiled = [  # the constants and leaves that came in that way
        i
        for i, operand in enumerate(item.operands)
        if not (operand and operand.op) and not all_finite(operands[i])
    ]
    if failure.operand is not None:
        kind, remedy = "backward", _backward_remedy(item, operands)
    elif spoiled:
        holder = item.operands[spoiled[0]]
        who = holder.name if holder else f"A plain number given to {item.name}"
        what = f"{_bad_data(who, item.saved[spoiled[0]])} {what}"
        kind, remedy = "data", _data_remedy(holder, snapshot)
    else:
        kind, (cause, remedy) = "forward", _forward_cause(item, operands)
        what += cause
        remedy += _grown_weight(snapshot) if remedy != SCALE else ""
    return Finding(kind, item.name, item.op.name, what, remedy, list(map(tidy, operands)), path)


def _path_of_damage(item: Item) -> list[str]:
    """The names from here to the result, by way of inf and nan where there is a choice."""
    names = [item.name]
    while item.uses:
        users = [user for user, _ in item.uses]
        item = next((user for user in users if not user.is_finite), users[0])
        names.append(item.name)
    return names


def _bad_data(who: str, numbers: Numbers) -> str:
    array = np.asarray(numbers)
    at = np.argwhere(~np.isfinite(array))[0].tolist()
    where = f" at {at}" if at else ""
    return f"{who} holds {array[tuple(at)]}{where}."


def _data_remedy(holder: Item | None, snapshot: Snapshot) -> str:
    if holder and holder.node.role in PARAMETER_ROLES:
        return "A weight has been spoiled: start again, with a lower learning rate."
    remedy = "Fill in or drop the missing values before they enter the graph."
    if holder is snapshot.roots[0]:
        remedy += " If this is a result made under no_grad(), compute it again outside."
    return remedy


def _forward_cause(item: Item, operands: list[Array]) -> tuple[str, str]:
    """What to add to the account of a failed op, and the remedy."""
    op = item.made_by
    if op is ops.log and operands[0] == 0:
        for near in _just_before(item):
            if near.op is ops.sigmoid and (rounded := np.isin(near.value, (0, 1))).any():
                score = np.asarray(near.saved[0])[rounded][0]
                return (
                    f" The sigmoid {near.name} is saturated: its input was {number(score)}, so it "
                    f"rounded to exactly {int(score > 0)}. Multiplying by 0 does not help: 0 * inf "
                    "is nan.",
                    "Give the raw score to nn.binary_cross_entropy_with_logits.",
                )
        return "", "Use log_softmax or nn.cross_entropy on raw scores, or log(x + 1e-12)."
    if op is ops.exp:
        remedy = "Subtract the largest score first, or use softmax, log_softmax or logsumexp."
        return " exp overflows above about 709.", remedy
    if op is ops.div and operands[1] == 0:
        return "", "Keep the denominator away from 0, for example by adding 1e-12."
    overflowed = op in POWERS and operands[0] != 0 and not np.isnan(item.value).any()
    if op in (ops.log, *POWERS) and operands[0] <= 0 and not overflowed:
        return "", f"Keep the input of {op.name} positive, with softplus, clip or abs."
    if isinstance(op, MatrixOp) and op.name == "slogdet":
        return " The matrix is singular.", "Add a little to its diagonal, such as 1e-9 * np.eye(n)."
    if op.name in DOMAINS:
        return "", f"Keep the input of {op.name} {DOMAINS[op.name]}."
    return "", SCALE


def _grown_weight(snapshot: Snapshot) -> str:
    """What to add to a remedy if training may have driven the weights out of range."""
    weights = [item for item in snapshot.items if item.kind == "parameter"]
    largest = max((np.abs(item.value).max(initial=0) for item in weights), default=0)
    if largest < GROWN:
        return ""
    return f" If training took a weight to {number(largest)}, lower the learning rate."


def _just_before(item: Item) -> list[Item]:
    """The item and those up to three ops before it, nearest first."""
    found = [item]
    for _ in range(3):
        earlier = [operand for user in found for operand in user.operands[:4] if operand]
        found = list(dict.fromkeys(found + earlier))
    return found


def _backward_remedy(item: Item, operands: list[Array]) -> str:
    if item.op in POWERS and not np.any(operands[0]):
        return "A root is infinitely steep at 0. Write sqrt(x + 1e-12), or leave the root out."
    if item.op is ops.exponential and operands[0] < 0:
        return "A negative base has no slope in its exponent. Make the exponent a plain number."
    if isinstance(item.op, MatrixOp) and item.op.undefined:
        return "Use only values, or vectors whose values stand apart; or add a little noise."
    if item.made_by.name in DOMAINS:
        return f"Keep the input of {item.made_by.name} {DOMAINS[item.made_by.name]}."
    return f"The slope of {item.made_by.name} is too steep here. {SCALE}"


def _slopes(items: list[Item]) -> Array:
    """An activation's slopes, with a row for each sample and a column for each unit."""
    slopes = np.array([local_derivatives(item)[0] for item in items])
    if slopes.ndim == 5:  # images: a unit is a channel
        slopes = np.moveaxis(slopes, 2, -1)
    return slopes.reshape(-1, slopes.shape[-1] if slopes.ndim > 1 else 1)


def _flat_units(snapshot: Snapshot) -> list[Finding]:
    """Units whose slope is 0, or nearly, on every sample in the graph."""
    neurons = {neuron.out: neuron for neuron in snapshot.neurons if not neuron.out.shape}
    # By op and layer, then by unit: the unit's output on each sample. A Tensor is its own layer.
    layers: dict[tuple[Op, int | Item | None], dict[Item, list[Item]]] = defaultdict(dict)
    for item in snapshot.items:
        can_go_flat = item.op in (ops.relu, ops.sigmoid, ops.tanh)
        if not (can_go_flat and item.wanted and np.size(item.value) and item.is_finite):
            continue
        if neuron := neurons.get(item):
            layers[item.made_by, neuron.layer].setdefault(neuron.unit, []).append(item)
        else:
            layers[item.made_by, item if item.shape else None][item] = [item]
    findings = []
    for (op, _), units in layers.items():
        flat, count = [], 0
        for items in units.values():
            slopes = _slopes(items)
            count += slopes.shape[1]
            columns = np.flatnonzero((slopes < FLAT).all(axis=0))
            first = items[0]
            flat += [f"{first.name}[{i}]" if first.shape else first.name for i in columns]
        dead, samples = op is ops.relu, len(slopes)
        if not flat or (dead and samples == 1 and len(flat) < count):
            continue  # on one sample half of a healthy layer is off, as is much of a hinge loss
        what = (
            f"{len(flat)} of {count} {op.name} units are flat "
            f"{f'on all {samples} samples' if samples > 1 else 'here'}, so they pass "
            f"{'nothing' if dead else 'almost nothing'} back: {elided(flat, ', ')}."
        )
        kind, remedy = ("dead", REVIVE) if dead else ("saturated", SCALE)
        title = "Units that are off for this sample" if dead and samples == 1 else ""
        findings.append(Finding(kind, flat[0], op.name, what, remedy, title=title))
    return findings[:8]


def _vanishing(flow: Flow) -> list[Finding]:
    sizes = {item: np.abs(grad).max(initial=0) for item, grad in flow.grads.items()}
    parameters = [item for item in sizes if item.kind == "parameter"]
    learners: dict[Node, Item] = {}  # the largest in each weight Tensor
    for item in sorted(parameters, key=lambda item: sizes[item]):
        learners[home(item.node)[0]] = item
    yardsticks = [*learners.values(), *(item for item in sizes if item.op in ACTIVATIONS)]
    top = max(yardsticks, key=lambda item: sizes[item]) if len(yardsticks) > 1 else flow.root
    faint = [
        item
        for item in learners.values()
        if sizes[item] < TINY * min(sizes[top], 10)
        and (sizes[item] or item.node.role == "weight")  # a plain 0 is often right
    ]
    if not faint or len(sizes) < 6:
        return []
    names = [item.name for item in faint]
    what = (
        f"The gradient is {number(sizes[top])} at {top.name}, but only {number(sizes[faint[0]])} "
        f"at {names[0]}. These will hardly learn: {elided(names, ', ')}."
    )
    remedy = "Use relu in place of sigmoid, fewer layers, skip connections, or Adam."
    if not sizes[faint[0]]:
        remedy = "Check for inputs or weights that are all 0. Start from random weights."
    return [Finding("vanishing", names[0], None, what, remedy)]
