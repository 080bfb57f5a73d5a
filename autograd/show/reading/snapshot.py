"""A graph as the forward pass saw it, frozen, so that every view of it agrees."""

from collections.abc import Sequence

import numpy as np

from ...arrays.cells import Cell, home
from ...arrays.convert import Array
from ...arrays.indexing import index
from ...arrays.tensor import Tensor
from ...calculus.walks import ancestors
from ...engine import Node
from ...methods import PARAMETER_ROLES
from ..groups import Group, group_of
from ..letters import to_ascii
from ..maths.numerals import Numbers, Position, tidy
from . import names
from .items import Item
from .models import is_loss
from .neurons import find_neurons

type Target = Node | str  # how a user points at a node: with the node, or with its name


class Snapshot:
    """`items` has an Item for each node and each array of data, oldest first.

    `of` finds an item by its node.
    """

    def __init__(self, roots: Sequence[Node]) -> None:
        self.items: list[Item] = []
        self.of: dict[Node, Item] = {}
        self.cells: dict[tuple[Node, Position], Item] = {}  # by Tensor and position
        self._data: dict[tuple[Position, bytes, bool], Item] = {}  # each op has its own copy
        for node in _history(roots):
            if isinstance(node, Cell) and home(node) in self.cells:
                self.of[node] = self.cells[home(node)]  # a second window on the same number
                continue
            self.of[node] = self._cell(node) if isinstance(node, Cell) else self._item(node)
            self.items.append(self.of[node])
        self.roots = list(dict.fromkeys(self.of[root] for root in roots))
        for (_, at), item in self.cells.items():
            if item.op:  # only now are both values known to be those of the forward pass
                item.saved = (item.source(0).value, at, item.value)
        for item in self.items:
            if item.op is None and item.kind != "data":
                learns = item.tracked or item.node.role in PARAMETER_ROLES
                item.kind = "parameter" if learns else "input"
        self._read_groups()
        self.neurons = find_neurons(self.items, self.roots)
        for root in self.roots:
            if root.op:
                root.kind = "result"
        self.places = names.assign(self.items, self.of, self.neurons)

    def _cell(self, cell: Cell) -> Item:
        """A leaf; or an index into its Tensor, if that is in the graph too."""
        item = self.cells[home(cell)] = Item(cell, cell.peek(), cell.requires_grad)
        if owner := self.of.get(cell.owner):
            item.connect(index, [owner])
            item.wanted = (0,) if owner.tracked else ()
        return item

    def _item(self, node: Node) -> Item:
        item = Item(node, node.saved[-1] if node.op else node.peek(), node.requires_grad)
        if isinstance(node, Tensor) and isinstance(node.trainable, np.ndarray):
            item.trainable = node.trainable
        if node.op is None:
            return item
        item.saved, item.wanted = node.saved, node.wanted
        operands = [self._operand(operand, node) for operand in node.operands]
        wanted = set(node.wanted)
        for i, operand in enumerate(operands):
            if operand and not operand.saved:  # a leaf may have been assigned to or frozen since
                operand.value = item.saved[i]
                operand.tracked = i in wanted or (operand.tracked and bool(operand.uses))
        item.connect(node.op, operands)
        return item

    def _operand(self, operand: Node | Numbers, user: Node) -> Item | None:
        if isinstance(operand, Node):
            return self.of[operand]
        return self._data_item(operand, group_of(user)) if isinstance(operand, np.ndarray) else None

    def _data_item(self, array: Array, group: Group | None) -> Item:
        # Targets of all 0 are not the zeros that a model starts from.
        is_target = bool(group and is_loss(group) and (array == array.flat[:1]).all())
        key = array.shape, array.tobytes(), is_target
        if key not in self._data:
            self._data[key] = Item(Tensor.around(array), array, False, kind="data")
            self.items.append(self._data[key])
        return self._data[key]

    def _read_groups(self) -> None:
        """Give each item its groups, and each group's noted data an item."""
        nested: dict[Group | None, tuple[Group, ...]] = {None: ()}
        takers: dict[Group, Item] = {}  # the group's last array of data, or else its first op
        for item in self.items:
            group = group_of(item.node) if item.op else None
            if group not in nested:
                nested[group] = group.nesting() if group else ()
            item.groups = nested[group]
            if group and group.data is not None:
                data = [operand for operand in item.inputs if operand.kind == "data"]
                takers[group] = data[-1] if data else takers.get(group, item)
        known = self.items[:]
        for group, taker in takers.items():
            origin = self._data_item(np.asarray(group.data, float), group)
            origin.is_noted = True
            is_used = any(group in user.groups for user, _ in origin.uses)
            if not is_used:
                taker.origin = origin
                if taker.kind == "data":
                    taker.node.label = group.becomes
        self.items = list({x: None for item in known for x in (item.origin, item) if x})

    def find(self, what: Target) -> Item:
        """The item for a name or a node. A weight's cell may stand for its whole Tensor."""
        if isinstance(what, str):
            return self._called(what)
        if not isinstance(what, Node):
            raise TypeError(f"Give a Value, a Tensor or a name, not {type(what).__name__}.")
        whole, at = home(what)
        # If the whole Tensor is in the graph, only it has all of the cell's gradient.
        if item := self.of.get(whole) or self.cells.get((whole, at)):
            return item
        raise ValueError(
            "The result was not computed from that node. If it is a whole weight Tensor and the "
            "graph is of one sample, pick one weight, such as layer.neurons[0].w[0]."
        )

    def _called(self, name: str) -> Item:
        known = [*((item, item.name) for item in self.items), *self.places.items()]
        found = [item for item, spelling in known if name in (spelling, to_ascii(spelling))]
        if not found:
            some = ", ".join(item.name for item in self.items[:12])
            more = ", ..." if len(self.items) > 12 else ""
            raise ValueError(f"Nothing here is called {name!r}. The names are: {some}{more}")
        return next((item for item in found if item.name == name), found[0])

    def locate(self, what: Target) -> tuple[Item, Position]:
        """The item, and the position in it if `what` is one cell of that Tensor."""
        item = self.find(what)
        return item, what.at if isinstance(what, Cell) and item.shape else ()

    def downstream(self, focus: Target | None) -> list[Item]:
        """The items on the paths from `focus` to the roots; all of them for None."""
        if focus is None:
            return self.items
        reached = {self.find(focus)}
        for item in self.items:
            if item in reached or item.origin in reached:
                reached.add(item)
                reached.update(user for user, _ in item.uses)
        return [item for item in self.items if item in reached]

    def stored_grads(self) -> dict[Item, Numbers]:
        """Each `.grad` that has been computed. A 0 that nobody computed is left out."""
        grads = {item: item.node.peek_grad() for item in self.items if item.tracked}
        return {item: tidy(grad) for item, grad in grads.items() if grad is not None}


def _history(roots: Sequence[Node]) -> list[Node]:
    """The roots and all that went into them, tracked or not, oldest first."""
    return ancestors(roots, lambda node: () if node.is_leaf else node.operands)


def snapshot_of(loss: Node, caller: str) -> Snapshot:
    """The snapshot of one result, or an error that speaks of the function `caller`."""
    if not isinstance(loss, Node):
        raise TypeError(
            f"{caller} takes one result of a computation on Values or Tensors, such as a loss, not "
            f"a {type(loss).__name__}. Keep the node itself, not its .data or .item()."
        )
    return Snapshot([loss])
