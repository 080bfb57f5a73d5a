"""One run of a function that is being differentiated."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from .. import hooks
from ..arrays.aliases import as_on_arrays
from ..arrays.apply import as_operand
from ..arrays.convert import Function
from ..arrays.tensor import Tensor
from ..engine import Node, Value, birthdays
from ..scalar import ops
from ..scalar.modes import observer, plain_type, setting
from ..trees import leaves, rebuild, tree_map
from .slopes import gradients, history, like

type Argnums = int | Sequence[int]

nested = ContextVar("nested", default=False)  # inside a function that is being differentiated


class Call:
    """One run of a function, with nodes of its own in place of the chosen arguments."""

    def __init__(
        self,
        fn: Function,
        argnums: Argnums,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        direction: object = (),
    ) -> None:
        chosen = _positions(argnums, len(args))
        self.start = next(birthdays)
        picked = leaves([direction, *(args[i] for i in chosen)])
        given_nodes = any(isinstance(x, Node) and not plain_type(x) for x in picked)
        run = fn if given_nodes else as_on_arrays(fn, self.start)
        with setting(hooks.recording, True), setting(nested, True):
            given = [tree_map(_variable, arg) if i in chosen else arg for i, arg in enumerate(args)]
            inputs = tuple(given[i] for i in chosen)
            self.variables: list[Node] = leaves(inputs)
            inputs = rebuild(inputs, self.variables)  # a copy, since fn may change its lists
            self.inputs = inputs if isinstance(argnums, Sequence) else inputs[0]
            self.outputs = tree_map(as_node, run(*given, **kwargs))
        self.nodes = history(*leaves(self.outputs), since=self.start)
        looks_out = any(node.born < self.start and node.requires_grad for node in self.nodes)
        # Whether the results belong to a larger graph, so that gradients must flow through them.
        self.linked = hooks.recording.get() and (nested.get() or given_nodes or looks_out)
        self.as_nodes = self.linked or observer() is not None

    def slopes(self, out: Node) -> list[Any]:
        """d out / d variable for each variable; zeros for one that `out` does not depend on."""
        found = gradients(out, self.variables, as_nodes=self.as_nodes)
        return [found[x] if x in found else like(x, 0.0, self.as_nodes) for x in self.variables]

    def hand_over(self, results: Any) -> Any:
        """Under an observer, what would be plain numbers is still nodes. Tell it which."""
        watching = observer()
        if self.linked or not watching:
            return results
        return tree_map(lambda x: watching.as_plain(x) if isinstance(x, Node) else x, results)


def _positions(argnums: Argnums, count: int) -> list[int]:
    chosen = list(argnums) if isinstance(argnums, Sequence) else [argnums]
    if not all(-count <= i < count for i in chosen):
        raise TypeError(
            f"argnums={argnums} asks for an argument that is not there: the call has {count}. "
            "Pass the arguments to differentiate by position."
        )
    return [i % count for i in chosen]


def _variable(argument: object) -> Node:
    """A node of this call's own, so that an inner `grad` cannot confuse it with an outer one's."""
    operand = as_operand(argument)
    node = ops.identity(operand) if isinstance(operand, Node) else as_node(operand)
    node.requires_grad = True
    return node


def as_node(data: object) -> Node:
    if data is None:
        raise TypeError("The function returned None. Make it return the number to differentiate.")
    operand = as_operand(data)
    if isinstance(operand, Node):
        return operand
    if isinstance(operand, float):
        return Value(operand, requires_grad=False)
    return Tensor.around(operand)
