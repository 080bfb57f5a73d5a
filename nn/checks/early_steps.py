"""What an optimiser can tell, from its first few steps, about a loop of the user's."""

from itertools import pairwise
from weakref import WeakKeyDictionary

from autograd import Node, Tensor
from autograd.arrays import warn

from ..holdings import Holdings, computed_field_error
from ..module import node_paths

STEPS = 5
LOOP = "In each round: compute the loss, and call zero_grad(), loss.backward() and step()."


class Record:
    def __init__(self) -> None:
        self.output: Node | None = None  # of the model's first call
        self.first_grads: dict[Node, object] = {}  # of results, not of leaves
        self.passes: list[int] = []  # how many had piled up, at each step
        self.has_moved = False

    def is_reached_again(self, node: Node) -> bool:
        """Whether a backward pass has come through this result since we first asked."""
        return self.first_grads.setdefault(node, node.peek_grad()) is not node.peek_grad()


_records: WeakKeyDictionary[Holdings, Record] = WeakKeyDictionary()


def watch_output(held: Holdings, output: Node) -> None:
    if not held.steps:
        _records.setdefault(held, Record()).output = output


def check(held: Holdings, has_moved: bool) -> None:
    held.steps += 1
    record = _records.setdefault(held, Record())
    record.has_moved |= has_moved
    record.passes.append(max((x.passes for x in held.leaves() if isinstance(x, Tensor)), default=0))
    if held.steps <= 2:
        _refuse_computed_fields(held, record)

    if record.output is not None and record.is_reached_again(record.output):
        _say(held, "This step's gradient came through a graph from before the last step.")
    elif held.steps == 2:
        record.output = None  # so that its graph is freed
        record.first_grads.clear()
    elif held.steps == STEPS:
        del _records[held]
        if not record.has_moved and any(leaf.requires_grad for leaf in held.leaves()):
            _say(
                held,
                f"In {STEPS} steps, none of this optimiser's weights has had a gradient. If you "
                "built the model again, build the optimiser again too.",
            )
        elif len(record.passes) == STEPS and all(a < b for a, b in pairwise(record.passes)):
            _say(held, f"The gradients of {STEPS} steps have piled up, since nothing reset them.")


def _refuse_computed_fields(held: Holdings, record: Record) -> None:
    """For a loop that the first look cannot reach, such as one that calls `forward` itself."""
    for model in held.models:
        for node, path in node_paths(model).items():
            if not node.is_leaf and node.born < held.born and record.is_reached_again(node):
                raise computed_field_error(path, node)


def _say(held: Holdings, problem: str) -> None:
    held.steps = STEPS
    _records.pop(held, None)
    warn(f"{problem} {LOOP}", UserWarning)
