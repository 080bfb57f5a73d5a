"""One look at a model's first graph. Building an optimiser or a training step asks for it."""

import weakref
from collections.abc import Callable
from typing import Any

from autograd import Node
from autograd.arrays import home, noting_reads, warn
from autograd.calculus import ancestors

from ..holdings import Holdings, computed_field_error, now
from ..inputs import remember_columns
from ..module import Module, first_looks, walk
from ..samples import nodes_in
from ..tables import is_table
from . import untrained
from .last_op import warn_if_constant

EARLY_STEPS = 5


def look_at_next_call(model: Module, held: Holdings) -> None:
    first_looks[id(model)] = FirstLook(model, held)


class FirstLook:
    """It waits in `first_looks` for a call that builds a graph, and keeps nothing alive."""

    def __init__(self, model: Module, held: Holdings) -> None:
        key = id(model)
        self._model = weakref.ref(model, lambda _: first_looks.pop(key, None))
        self._held, self._asked = weakref.ref(held), now()
        self._known = set(_paths(model).values())

    def __call__(self, model: Module, forward: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        first_looks.pop(id(model), None)
        if (held := self._held()) is None:
            return forward(*args, **kwargs)
        start, is_done = now(), False
        try:
            with noting_reads() as read:
                out = forward(*args, **kwargs)
            if roots := [node for node in nodes_in(out) if node.requires_grad]:
                warn_if_constant(out)
                is_done = self._look(model, held, nodes_in((args, kwargs)), roots, read, start)
                remember_columns(model, args[0] if args else None)
        except (NotImplementedError, ValueError) as error:
            for path, field in walk(model):
                if is_table(field):
                    error.add_note(
                        f"{path} is a table, and x an array. Store its .to_numpy(float)."
                    )
            raise
        finally:
            if not is_done:
                first_looks[id(model)] = self
        return out

    def _look(
        self,
        model: Module,
        held: Holdings,
        inputs: list[Node],
        roots: list[Node],
        read: list[Node],
        start: int,
    ) -> bool:
        """Raise or warn if something is wrong. False means that the next call needs a look too."""
        paths = _paths(model)
        used = _sources(roots, inputs, start)
        for node in used:
            if not node.is_leaf and node.born < self._asked and node in paths:
                raise computed_field_error(paths[node], node)
            if node.born > start and untrained.is_a_layers(node):
                untrained.refuse_if_rebuilt(model, paths.get(node), self._known)
        untrained.check_used(model, held, used, paths, start)
        kept = _sources([*roots, *(node for node in paths if node.born > start)], inputs, start)
        untrained.warn_if_cut_off(
            [x for x in _sources(read, inputs, start) if x not in kept], paths
        )

        has_new_weights = any(x.is_leaf and paths[x] not in self._known for x in used if x in paths)
        self._known = set(paths.values())
        return not has_new_weights  # a weight may be built on first use, but only then


def check_early_step(held: Holdings, has_moved: bool) -> None:
    """What an optimiser can tell by itself, in a loop that no look has reached."""
    held.steps, held.has_moved = held.steps + 1, held.has_moved or has_moved
    if held.steps <= 2:  # a result that gets a new gradient at each step is no cached activation
        for model in held.models:
            for node, path in _paths(model).items():
                if node.is_leaf or node.born > held.born:
                    continue
                if held.first_grads.setdefault(node, node.peek_grad()) is not node.peek_grad():
                    raise computed_field_error(path, node)
    else:
        held.first_grads.clear()
    is_idle = held.steps == EARLY_STEPS and not held.has_moved
    if is_idle and any(leaf.requires_grad for leaf in held.leaves()):
        warn(
            f"In {EARLY_STEPS} steps, none of this optimiser's weights has had a gradient. Call "
            "zero_grad(), loss.backward() and step(), in that order. If you built the model again, "
            "build the optimiser again too.",
            UserWarning,
        )


def _sources(roots: list[Node], inputs: list[Node], start: int) -> dict[Node, None]:
    """The tracked leaves behind these nodes, and results from before the call, but its inputs."""

    def behind(node: Node) -> list[Node]:
        return [node.operands[i] for i in node.wanted] if node.born > start else []

    given = set(inputs)
    ends = [node for node in ancestors(roots, behind) if not behind(node) and node not in given]
    return dict.fromkeys(home(node)[0] for node in ends if node.requires_grad)


def _paths(model: Module) -> dict[Node, str]:
    paths: dict[Node, str] = {}
    for name, item in walk(model):
        if isinstance(item, Node):
            paths.setdefault(home(item)[0], name)
    return paths
