"""diagnose: after the fact, what went wrong in a graph, where, and what to do about it."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import masked
from ..arrays.blame import Failure, first_bad_value
from ..arrays.kernels import all_finite
from ..engine import order
from ..scalar import ops
from .document import Blocks, Heading, Maths, Shown
from .flow import Flow, local_derivatives, quiet, tidy
from .formulas import elided, equation, number
from .neurons import ACTIVATIONS
from .snapshot import Item, Snapshot, is_bad, root_of

FLAT, TINY = 0.01, 1e-4  # a saturated slope; a vanishing gradient beside the largest
SCALE = "Scale the inputs, start from smaller weights, or lower the learning rate."
REVIVE = "A few do no harm. For many, lower the learning rate or use leaky_relu."
POWERS = (ops.sqrt, ops.power, ops.exponential)


@dataclass
class Finding:
    kind: str  # "data", "forward", "backward", "dead", "saturated" or "vanishing"
    name: str
    op: str | None
    what: str
    remedy: str
    operands: list = field(default_factory=list)
    path: list[str] = field(default_factory=list)  # from there to the result


@dataclass(repr=False)
class Diagnosis(Shown):
    findings: list[Finding]

    @property
    def ok(self) -> bool:
        return not self.findings

    def blocks(self) -> Blocks:
        blocks: Blocks = []
        for finding in self.findings:
            blocks += [Heading(TITLES[finding.kind]), finding.what]
            blocks += [Maths("Path: " + elided(finding.path, " -> "))] * (len(finding.path) > 1)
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
def diagnosis(node: Any) -> Diagnosis:
    snapshot = Snapshot([root_of(node, "diagnose")])
    failure = _failure(node)
    findings = [_not_finite(snapshot, failure)] if failure else []
    findings += _flat_units(snapshot)
    dead = any(finding.kind == "dead" for finding in findings)
    if not failure and not dead and node.requires_grad and np.size(node) == 1:
        findings += _vanishing(Flow(snapshot))
    return Diagnosis(findings)


def _failure(node: Any) -> Failure | None:
    if not all_finite(node.peek()):
        return first_bad_value(node)
    nodes = order(node)
    careful = masked.MaskedPass(nodes, np.ones(node.shape)[()])
    for leaf in nodes:
        if leaf.op is None and not all_finite(careful.grads[leaf]):
            return first_bad_value(node) or careful.blame.get(leaf)
    return None


def _not_finite(snapshot: Snapshot, failure: Failure) -> Finding:
    item = snapshot.of.get(failure.node) or snapshot.of[failure.node, failure.cell()]
    operands = failure.operands() if item.op else []
    spoiled = [i for i, x in enumerate(operands) if not all_finite(x)]
    spoiled = [i for i in spoiled if item.operands[i] is None or item.operands[i].op is None]
    what = f"In {equation(item, 60)}, {failure}." if item.op else ""
    if failure.operand is not None:
        kind, remedy = "backward", _backward_remedy(item, operands)
    elif spoiled or not item.op:
        holder = item.operands[spoiled[0]] if item.op else item
        data = np.asarray(item.saved[spoiled[0]] if item.op else item.value)
        at = np.argwhere(~np.isfinite(data))[0].tolist()
        who = holder.name if holder else f"A plain number or array given to {item.name}"
        what = f"{who} holds {data[tuple(at)]}{f' at {at}' * bool(at)}. {what}".strip()
        kind, remedy = "data", "Fill in or drop the missing values before they enter the graph."
        if holder and holder.node.role in ("weight", "bias", "parameter"):
            remedy = "A weight has been spoiled: start again, with a lower learning rate."
        elif holder is snapshot.roots[0]:
            remedy += " If this is a result made under no_grad(), compute it again outside."
    else:
        kind, (cause, remedy) = "forward", _forward_cause(item, operands)
        what += cause
    path = [item]
    while path[-1].uses:  # follow the damage where there is some
        users = [user for user, _ in path[-1].uses]
        path.append(next((x for x in users if not all_finite(x.value)), users[0]))
    op = item.op.name if item.op else None
    return Finding(
        kind, item.name, op, what, remedy, list(map(tidy, operands)), [x.name for x in path]
    )


def _forward_cause(item: Item, operands: list) -> tuple[str, str]:
    op = item.op
    if op is ops.log and operands[0] == 0:
        near = [item]
        for _ in range(3):
            near += [x for y in near for x in y.operands[:4] if x and x not in near]
        for x in near:
            if x.op is ops.sigmoid and np.isin(x.value, (0, 1)).any():
                z = np.asarray(x.saved[0])[np.isin(x.value, (0, 1))][0]
                return (
                    f" The sigmoid {x.name} is saturated: its input was {number(z)}, so it rounded "
                    f"to exactly {int(z > 0)}. Multiplying by 0 does not help: 0 * inf is nan.",
                    "Give the raw score to nn.binary_cross_entropy_with_logits.",
                )
        return "", "Use log_softmax or nn.cross_entropy on raw scores, or log(x + 1e-12)."
    if op is ops.exp:
        remedy = "Subtract the largest score first, or use softmax, log_softmax or logsumexp."
        return " exp overflows above about 709.", remedy
    if op is ops.div and operands[1] == 0:
        return "", "Keep the denominator away from 0, for example by adding 1e-12."
    if op in (ops.log, *POWERS) and operands[0] <= 0:
        return "", f"Keep the input of {op.name} positive, with softplus, clip or abs."
    return "", SCALE


def _backward_remedy(item: Item, operands: list) -> str:
    if item.op in POWERS and not np.any(operands[0]):
        return "A root is infinitely steep at 0. Write sqrt(x + 1e-12), or leave the root out."
    if item.op is ops.exponential and operands[0] < 0:
        return "A negative base has no slope in its exponent. Make the exponent a plain number."
    return f"The slope of {item.op.name} is too steep here. {SCALE}"


def _slopes(items: list[Item]) -> np.ndarray:
    """An activation's slopes, with a row for each sample and a column for each unit."""
    slopes = np.array([local_derivatives(item)[0] for item in items])
    if slopes.ndim == 5:  # images: a unit is a channel
        slopes = np.moveaxis(slopes, 2, -1)
    return slopes.reshape(-1, slopes.shape[-1] if slopes.ndim > 1 else 1)


def _flat_units(snapshot: Snapshot) -> list[Finding]:
    """Units whose slope is 0, or nearly, on every sample in the graph."""
    neurons = {neuron.out: neuron for neuron in snapshot.neurons if not neuron.out.shape}
    layers: dict = defaultdict(lambda: defaultdict(list))  # by op and layer, then by unit
    for item in snapshot.items:
        if item.op in (ops.relu, ops.sigmoid, ops.tanh) and item.wanted and np.size(item.value):
            if is_bad(item):
                continue
            neuron = neurons.get(item)
            layer = neuron.layer if neuron else item if item.shape else None
            layers[item.op, layer][neuron.unit if neuron else item].append(item)
    findings = []
    for (op, _), units in layers.items():
        flat, count = [], 0
        for items in units.values():
            slopes = _slopes(items)
            count += slopes.shape[1]
            columns = np.flatnonzero((slopes < FLAT).all(axis=0))
            flat += [items[0].name + f"[{k}]" * bool(items[0].shape) for k in columns]
        dead, samples = op is ops.relu, len(slopes)
        if not flat or (dead and samples == 1 and len(flat) < count):
            continue  # on one sample half of a healthy layer is off, as is much of a hinge loss
        what = (
            f"{len(flat)} of {count} {op.name} units are flat "
            f"{f'on all {samples} samples' if samples > 1 else 'here'}, so they pass "
            f"{'nothing' if dead else 'almost nothing'} back: {elided(flat, ', ')}."
        )
        kind, remedy = ("dead", REVIVE) if dead else ("saturated", SCALE)
        findings.append(Finding(kind, flat[0], op.name, what, remedy))
    return findings[:8]


def _vanishing(flow: Flow) -> list[Finding]:
    sizes = {item: np.abs(g).max(initial=0) for item, g in flow.grads.items()}
    learners: dict = {}  # the largest in each weight Tensor
    for item in sorted((x for x in sizes if x.kind == "parameter"), key=sizes.__getitem__):
        learners[getattr(item.node, "owner", item.node)] = item
    yardsticks = [*learners.values(), *(x for x in sizes if x.op in ACTIVATIONS)]
    top = max(yardsticks if len(yardsticks) > 1 else [flow.root], key=sizes.__getitem__)
    faint = [x for x in learners.values() if sizes[x] < TINY * min(sizes[top], 10)]
    faint = [x for x in faint if sizes[x] or x.node.role == "weight"]  # a plain 0 is often right
    if not faint or len(sizes) < 6:
        return []
    what = (
        f"The gradient is {number(sizes[top])} at {top.name}, but only {number(sizes[faint[0]])} "
        f"at {faint[0].name}. These will hardly learn: {elided([x.name for x in faint], ', ')}."
    )
    remedy = "Use relu in place of sigmoid, fewer layers, skip connections, or Adam."
    if not sizes[faint[0]]:
        remedy = "Check for inputs or weights that are all 0. Start from random weights."
    return [Finding("vanishing", faint[0].name, None, what, remedy)]
