"""Picture: a drawn graph, to show or to save."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from ... import hooks
from ...arrays.convert import Array
from ...engine import Node, Value
from ...scalar.modes import Observer, muted, setting
from ...trees import leaves
from ..documents import pages
from ..documents.blocks import Blocks, Grid, Maths, Table, is_small
from ..documents.text import as_text
from ..letters import to_ascii
from ..maths.formulas import Symbol
from ..maths.numerals import Numbers, elided, number
from ..reading.flow import Flow
from ..reading.items import Item
from ..reading.models import Dense, Model, Weighted, field_of, title_of
from ..reading.snapshot import Snapshot, Target
from .numbers import Figures, Mode
from .painter import Direction, Painter
from .parts import Box
from .render import as_svgs, render
from .views import FOLD_ABOVE, Level, view

type Nodes = Node | Array | Sequence[Nodes] | Mapping[str, Nodes]
type Drawable = Nodes | Model


class Picture:
    """`.source` is the DOT text and `.svg` the drawing. At a prompt it prints as a table."""

    def __init__(self, painter: Painter) -> None:
        self._painter, self.source, self.level = painter, painter.source(), painter.view.level

    @cached_property
    def svg(self) -> str:
        return as_svgs([self.source])[0]

    def save(self, path: pages.FilePath) -> None:
        """Write that one file: .svg, .png, .pdf or .dot."""
        pages.write(path, {
            ".svg": lambda: self.svg,
            ".png": lambda: render([self.source.replace("{", "{ dpi=144", 1)], "png"),
            ".pdf": lambda: render([self.source], "pdf"),
            ".dot": lambda: self.source,
        })  # fmt: skip

    def open(self, name: str) -> Picture:
        """The picture of what is inside a box. Give its title, or a value's name in it."""
        painter = self._painter
        drawn = [box for shown in painter.view.boxes for box in (shown, *shown.frames) if box.opens]
        every = drawn[:]
        for box in every:  # the list grows as we go
            every += [part for part in box.members if part.opens] if box.kind == "gap" else []
        title = painter.label.title

        def other_names(box: Box) -> list[str]:
            called = [field_of(box.group), title_of(box.group)] if box.group else []
            return [title(box).partition(":")[0], box.turn, *called]

        def holds(box: Box) -> bool:
            return any(name in (item.name, to_ascii(item.name)) for item in box.ops)

        matches: list[Callable[[Box], bool]] = [
            lambda box: title(box) == name,
            lambda box: name in other_names(box),
            holds,
            lambda box: title(box).startswith(str(name)),
        ]
        found = next((box for match in matches for box in every if match(box)), None)
        if found is None:
            names = ", ".join(dict.fromkeys(repr(title(box)) for box in drawn))
            raise ValueError(f"No box here is called {name!r}. These open: {names or 'none'}.")
        return self._inside(found)

    def _inside(self, box: Box) -> Picture:
        painter, old = self._painter, self._painter.figures
        figures = Figures(painter.view.opened(box), old.grads, old.mode)
        return Picture(Painter(figures, local=painter.local, direction=painter.direction))

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_html_(self) -> str:
        return pages.in_notebook(self.svg, pages.still_picture(self.svg))

    def __repr__(self) -> str:
        painter, figures = self._painter, self._painter.figures
        rows: list[list[str | Maths]] = []
        for box in painter.view.boxes:
            is_one = box.kind in ("value", "neuron")
            marks = "" if figures.mode == "weights" else ", ".join(painter.label.warnings(box))
            rows.append(
                [painter.label.title(box), *(self._numbers(box.out) if is_one else ["", ""]), marks]
            )
            inner: list[Item | None] = [] if is_one else [*painter.label.shown(box)]
            if box.kind == "neuron" and not painter.crowded:
                (neuron,) = box.neurons
                inner = [x for x in (neuron.net, neuron.bias, *neuron.weights) if x is not box.out]
            rows += [[f"  {item.name}", *self._numbers(item), ""] for item in inner if item]
        blocks: Blocks = [Table(["name", "value", "grad", ""], rows)]
        for item in filter(self._is_grid, figures.arrays):
            if figures.mode != "weights" or item.kind == "parameter":
                blocks.append(Grid(Symbol(item.value, item.name)))
            if figures.mode != "weights" and item in figures.grads:
                blocks.append(Grid(Symbol(figures.grads[item], item.name, before="grad of")))
        return as_text([*blocks, *painter.view.notes(), *painter.view.surprises])

    def _is_grid(self, item: Item) -> bool:
        return (
            is_small(item.shape) and np.size(item.value) > 4 and self._painter.figures.writes_arrays
        )

    def _numbers(self, item: Item) -> list[str]:
        figures = self._painter.figures

        def written(numbers: Numbers | None) -> str:
            return "below" if numbers is not None and self._is_grid(item) else number(numbers)

        if figures.mode == "weights":
            return [written(item.value) if item.kind == "parameter" else "", ""]
        return [written(item.value), written(figures.grads.get(item)) if item.tracked else ""]


def picture(
    what: Drawable,
    level: Level | None,
    focus: Target | None,
    local: bool,
    direction: Direction | None,
) -> Picture:
    if direction not in (None, "right", "down"):
        raise ValueError(f"direction is 'right' or 'down', not {direction!r}.")
    mode: Mode = "still"
    results: object = what.tolist() if isinstance(what, np.ndarray) else what
    if isinstance(what, Model):
        (results, level), mode = _run_once(what, level), "weights"
    roots = leaves(results)
    if not roots or not all(isinstance(root, Node) for root in roots):
        raise TypeError(
            "draw takes a Value or a Tensor, a list of them, or a model. Keep the node itself, "
            "not its .data or .item()."
        )
    snapshot = Snapshot(roots)
    if local and level is None and len(snapshot.items) <= FOLD_ABOVE:
        level = "operations"  # the level whose edges are single derivatives
    shown, grads = view(snapshot, level, focus), snapshot.stored_grads()
    if mode == "still" and len(snapshot.items) <= 500:
        shown.surprises = _surprises(snapshot, grads)
    return Picture(Painter(Figures(shown, grads, mode), local=local, direction=direction))


def _surprises(snapshot: Snapshot, grads: dict[Item, Numbers]) -> list[str]:
    """Notes on leaves whose numbers do not belong to this graph."""
    starts = [item for item in snapshot.items if item.op is None]
    notes = []
    moved = [
        leaf.name
        for leaf in starts
        if not np.array_equal(leaf.value, leaf.node.peek(), equal_nan=True)
    ]
    if moved:
        notes.append(f"{elided(moved, ', ')}: changed since; shown as the forward pass saw it.")
    root, *others = snapshot.roots
    if root.tracked and not others and np.size(root.value) == 1 and root.is_finite:
        true = Flow(snapshot).grads
        odd = [
            leaf.name
            for leaf in starts
            if np.any(grads.get(leaf, 0))
            and not np.allclose(grads[leaf], true.get(leaf, 0), rtol=1e-9, atol=1e-14)
        ]
        if odd:
            cause = "backward() adds to .grad, so set it to 0 between passes"
            notes.append(f"{elided(odd, ', ')}: .grad is not this graph's alone. {cause}.")
    return notes


def _run_once(model: Model, level: Level | None) -> tuple[object, Level]:
    """A model's graph on a made-up input, of which only the shape and the weights are shown."""
    size = sum(math.prod(leaf.shape) for _, leaf in model.named_tensors())
    if size > 1000 and level in ("operations", "neurons"):
        raise ValueError(f"{size:,} weights are too many to draw one by one: use level='layers'.")
    needs_input = TypeError("This model needs an input to be drawn: call draw(model(x)).")
    modules = [module for _, module in model.named_modules()]
    first = next((module for module in modules if isinstance(module, (Dense, Weighted))), None)
    if not isinstance(first, Dense):
        raise needs_input
    level = level or ("layers" if size > 600 else "neurons")
    sample = [Value(1.0, requires_grad=False) for _ in range(first.nin)]
    modes = [module.training for module in modules]
    try:
        for module in modules:  # so that looking draws no random numbers, and moves no statistics
            module.training = False
        with setting(hooks.observer, Observer()), setting(muted, True):
            return model(np.ones((1, first.nin)) if level == "layers" else sample), level
    except (AttributeError, IndexError, TypeError, ValueError) as error:  # it wants another shape
        raise needs_input from error
    finally:
        for module, mode in zip(modules, modes, strict=True):
            module.training = mode
