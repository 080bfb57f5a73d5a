"""A graph as the forward pass saw it, frozen, so that every view of it agrees."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import Cell, indexing
from ..arrays.kernels import all_finite
from ..arrays.tensor import Tensor
from ..engine import Node
from . import names
from .neurons import find_neurons


@dataclass(eq=False, slots=True, repr=False)
class Item:
    """One node."""

    node: Any
    op: Any = None  # None for a leaf
    operands: list = field(default_factory=list)  # an Item each, or None for a constant
    saved: tuple = ()
    wanted: list[int] = field(default_factory=list)  # the operands that get a gradient
    uses: list = field(default_factory=list)  # (user, operand number), in forward order
    value: Any = None
    tracked: bool = False
    trainable: Any = None  # a mask, if only some cells are frozen
    kind: str = "inner"  # or "input", "parameter", "result"
    name: str = ""

    @property
    def shape(self) -> tuple:
        return self.node.shape

    @property
    def is_reading(self) -> bool:
        """Whether this is a Cell of a leaf Tensor that the graph also uses whole."""
        return type(self.node) is Cell and bool(self.op) and self.operands[0].op is None

    def frozen_at(self, at: tuple) -> bool:
        return self.trainable is not None and not self.trainable[at].any()

    @property
    def flows(self) -> list:
        """The uses that hand a gradient back, in backward order."""
        flows = [(user, i) for user, i in self.uses if user.tracked and i in user.wanted]
        return sorted(flows, key=lambda use: -use[0].node.born)


class Snapshot:
    def __init__(self, roots: list[Node]) -> None:
        nodes, seen = list(dict.fromkeys(roots)), {*roots}
        for node in nodes:
            if type(node) is not Cell or node.owner.op is not None:  # a weight is a leaf
                fresh = dict.fromkeys(
                    x for x in node.operands if isinstance(x, Node) and x not in seen
                )
                seen.update(fresh)
                nodes += fresh
        self.of: dict[Any, Item] = {}  # by node, and a cell by (owner, position) too
        self.items: list[Item] = []
        for node in sorted(nodes, key=lambda node: node.born):
            key = (node.owner, node.at) if type(node) is Cell else node
            if key not in self.of:
                self.items.append(self.of.setdefault(key, self._item(node)))
            self.of[node] = self.of[key]
        self.roots = list(dict.fromkeys(self.of[root] for root in roots))
        for item in self.items:
            if type(item.node) is Cell and item.op:
                item.saved = (item.operands[0].value, item.node.at, item.value)
            if item.op is None:
                learns = item.tracked or item.node.role in ("weight", "bias", "parameter")
                item.kind = "parameter" if learns else "input"
        self.neurons = find_neurons(self.items, self.roots)
        for root in self.roots:
            root.kind = "result" if root.op else root.kind
        self.places = names.assign(self)

    def _item(self, node: Any) -> Item:
        item = Item(node, tracked=node.requires_grad)
        if isinstance(node, Tensor) and isinstance(node.trainable, np.ndarray):
            item.trainable = node.trainable
        if type(node) is Cell and node.owner in self.of:
            owner = self.of[node.owner]
            item.op, item.operands, item.wanted = indexing.index, [owner], [0] * owner.tracked
            owner.uses.append((item, 0))
        if type(node) is Cell or node.op is None:
            item.value = node.peek()
            return item
        item.op, item.saved, item.value = node.op, node.saved, node.saved[-1]
        item.operands = [self.of[x] if isinstance(x, Node) else None for x in node.operands]
        item.wanted = list(node.wanted)
        for i, operand in enumerate(item.operands):
            if operand:
                if not operand.saved:  # it may have been assigned to or frozen since
                    operand.value = item.saved[i]
                    flows = i in node.wanted
                    operand.tracked = flows or (operand.tracked and bool(operand.uses))
                operand.uses.append((item, i))
        return item

    def find(self, what: Any) -> Item:
        """The item for a name or a node. A weight's cell may stand for its whole Tensor."""
        if isinstance(what, str):
            found = [x for x in self.items if what in (x.name, names.to_ascii(x.name))]
            found += [
                x for x, place in self.places.items() if what in (place, names.to_ascii(place))
            ]
            some = ", ".join(item.name for item in self.items[:12])
            if not found:
                more = ", ..." * (len(self.items) > 12)
                raise ValueError(f"Nothing here is called {what!r}. The names are: {some}{more}")
            return next((item for item in found if item.name == what), found[0])
        if not isinstance(what, Node):
            raise TypeError(f"Give a Value, a Tensor or a name, not {type(what).__name__}.")
        # If the whole Tensor is in the graph, only it has all of the cell's gradient.
        for key in [what.owner, (what.owner, what.at)] if type(what) is Cell else [what]:
            if key in self.of:
                return self.of[key]
        raise ValueError(
            "The result was not computed from that node. If it is a whole weight Tensor and the "
            "graph is of one sample, pick one weight, such as layer.neurons[0].w[0]."
        )

    def locate(self, what: Any) -> tuple[Item, tuple]:
        """The item, and the position in it if `what` is one cell of that Tensor."""
        item = self.find(what)
        return item, getattr(what, "at", ()) if item.shape else ()

    def downstream(self, focus: Any) -> list[Item]:
        """The items on the paths from `focus` to the roots; all of them for None."""
        if focus is None:
            return self.items
        reached = {self.find(focus)}
        for item in self.items:
            if item in reached:
                reached.update(user for user, _ in item.uses)
        return [item for item in self.items if item in reached]

    def stored_grads(self) -> dict[Item, Any]:
        """Each `.grad` that has been computed. A 0 that nobody computed is left out."""
        grads: dict[Item, Any] = {}
        for item in reversed(self.items):
            if item.tracked and (grad := item.node.peek_grad()) is not None:
                grads[item] = np.array(grad) if item.shape else float(grad)
        return grads


def is_bad(item: Item) -> bool:
    return not all_finite(item.value)


def root_of(loss: Any, what: str) -> Node:
    if not isinstance(loss, Node):
        raise TypeError(
            f"{what} takes one result of a computation on Values or Tensors, such as a loss, not "
            f"a {type(loss).__name__}. Keep the node itself, not its .data or .item()."
        )
    return loss
