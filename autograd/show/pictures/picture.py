"""Picture: a drawn graph, to show or to save."""

import importlib.util
import math
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ... import hooks
from ...arrays.convert import Array
from ...calculus.trees import leaves
from ...engine import Node, Value
from ...scalar.modes import Observer, muted, setting
from .. import document
from ..reading.flow import Flow
from ..reading.formulas import elided, number
from ..reading.items import Item, Numbers
from ..reading.models import Dense, Model, Weighted
from ..reading.snapshot import Snapshot, Target
from .boxes import Direction, Mode, Painter, title_of, warnings
from .labels import without_words
from .views import FOLD_ABOVE, Level, view

Nodes: TypeAlias = Node | Array | Sequence["Nodes"] | Mapping[str, "Nodes"]
Drawable: TypeAlias = Nodes | Model

# Graphviz runs in a process of its own. There it can be timed out and interrupted, and its
# grumbling about the machine's font settings stays off the user's screen.
RENDER = """import sys; sys.path.append(sys.argv[1]); import pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=sys.argv[2], prog="dot"))"""
SECONDS = 30


class Picture:
    """`.source` is the DOT text and `.svg` the drawing. At a prompt it prints as a table."""

    def __init__(self, painter: Painter) -> None:
        self._painter, self.source, self.level = painter, painter.source(), painter.view.level

    @cached_property
    def svg(self) -> str:
        """An SVG is shown in the viewer's font, not this machine's. So Graphviz lays out dots in
        cells of the sizes that we set, and then the words go back in."""
        source, restore = without_words(self.source)
        svg = render(source, "svg").decode()
        svg = re.sub(r"<title>.*?</title>\n|<!--.*?-->\n", "", svg[svg.index("<svg") :])
        fitted = 'style="font-size-adjust: ch-width 0.556"'  # any font, as wide as Helvetica
        return restore(svg).replace("<svg", f"<svg {fitted}", 1)

    def save(self, path: document.FilePath) -> None:
        """Write that one file: .svg, .png, .pdf or .dot."""
        document.write(path, {
            ".svg": lambda: self.svg,
            ".png": lambda: render(self.source.replace("{", "{ dpi=144", 1), "png"),
            ".pdf": lambda: render(self.source, "pdf"),
            ".dot": lambda: self.source,
        })  # fmt: skip

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        painter, rows = self._painter, []
        for box in painter.view.boxes:
            numbers = self._numbers(box.out) if box.kind in ("value", "neuron") else ["", ""]
            marks = "" if painter.mode == "weights" else ", ".join(warnings(box))
            rows.append([title_of(box), *numbers, marks])
            if box.kind == "neuron" and not painter.crowded:
                (neuron,) = box.neurons
                for item in (neuron.net, neuron.bias, *neuron.weights):
                    if item and item is not box.out:
                        rows.append([f"  {item.name}", *self._numbers(item), ""])
        return document.as_text(
            [document.Table(["name", "value", "grad", ""], rows), *painter.view.notes]
        )

    def _numbers(self, item: Item) -> list[str]:
        weights_only = self._painter.mode == "weights"
        if weights_only and item.kind != "parameter":
            return ["", ""]
        grad = number(self._painter.grads.get(item)) if item.tracked and not weights_only else ""
        return [number(item.value), grad]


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
        shown.notes += _surprises(snapshot, grads)
    return Picture(Painter(shown, grads, mode, local=local, direction=direction))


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


def render(source: str, form: str) -> bytes:
    if found := importlib.util.find_spec("pygraphviz"):
        packages = Path(str(found.origin)).parents[1]
        command = [sys.executable, "-P", "-c", RENDER, str(packages), form]
    elif shutil.which("dot"):
        command = ["dot", f"-T{form}"]
    else:
        raise RuntimeError(
            "Drawing needs Graphviz. Run pip install 'pygraphviz>=2', or install the dot program "
            "from graphviz.org. Saving as .dot needs neither."
        )
    try:
        done = subprocess.run(command, input=source.encode(), capture_output=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        raise ValueError(
            "This layout takes too long. Pass focus=node, or a coarser level."
        ) from None
    if done.returncode:
        raise RuntimeError(f"Graphviz failed: {done.stderr.decode(errors='replace')[-500:]}")
    return done.stdout
