"""One look at a model's first graph. Building an optimiser or a training step asks for it."""

import weakref
from collections.abc import Callable
from typing import Any

from autograd import Node
from autograd.arrays import home, noting_reads
from autograd.calculus import ancestors

from ..holdings import Holdings, computed_field_error, now
from ..inputs import remember_columns
from ..module import Module, first_looks, node_paths, walk
from ..samples import nodes_in
from ..tables import is_table
from . import early_steps, untrained
from .last_op import warn_if_constant


def look_at_next_call(model: Module, held: Holdings, *, is_own_loop: bool) -> None:
    first_looks[id(model)] = FirstLook(model, held, is_own_loop)


class FirstLook:
    """It waits in `first_looks` for a call that builds a graph, and keeps nothing alive."""

    def __init__(self, model: Module, held: Holdings, is_own_loop: bool) -> None:
        key, self._is_own_loop = id(model), is_own_loop
        self._model = weakref.ref(model, lambda _: first_looks.pop(key, None))
        self._held, self._asked = weakref.ref(held), now()
        self._known = set(node_paths(model).values())

    def __call__(self, model: Module, forward: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        first_looks.pop(id(model), None)
        if (held := self._held()) is None:
            return forward(*args, **kwargs)
        start, is_done = now(), False
        try:
            with noting_reads() as read:
                out = forward(*args, **kwargs)
            if out is None:
                raise TypeError(f"{type(model).__name__}'s forward gave None: add its `return`.")
            if roots := [node for node in nodes_in(out) if node.requires_grad]:
                warn_if_constant(out)
                is_done = self._look(model, held, nodes_in((args, kwargs)), roots, read, start)
                if self._is_own_loop:
                    early_steps.watch_output(held, roots[0])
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
        paths = node_paths(model)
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


def _sources(roots: list[Node], inputs: list[Node], start: int) -> dict[Node, None]:
    """The tracked leaves behind these nodes, and results from before the call, but its inputs."""

    def behind(node: Node) -> list[Node]:
        return [node.operands[i] for i in node.wanted] if node.born > start else []

    given = set(inputs)
    ends = [node for node in ancestors(roots, behind) if not behind(node) and node not in given]
    return dict.fromkeys(home(node)[0] for node in ends if node.requires_grad)
