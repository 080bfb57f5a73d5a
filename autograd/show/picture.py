"""Picture: a drawn graph, to show or to save."""

import importlib.util
import re
import shutil
import subprocess
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .. import hooks
from ..calculus.trees import leaves
from ..engine import Node, Value
from ..scalar.modes import Observer, muted, setting
from . import document
from .boxes import Painter, title_of, warnings
from .flow import Flow
from .formulas import elided, number
from .labels import without_words
from .snapshot import Snapshot, is_bad
from .views import view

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

    def save(self, path: Any) -> None:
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
            shown = [box.items[-1]] if box.kind in ("value", "neuron") else []
            if box.kind == "neuron" and not painter.crowded:
                (neuron,) = box.neurons
                inside = [neuron.net, neuron.bias, *(w for w, _ in neuron.pairs)]
                shown += [x for x in inside if x and x is not shown[0]]
            marks = "" if painter.mode == "weights" else ", ".join(warnings(box))
            rows.append([title_of(box), *self._numbers(shown[0] if shown else None), marks])
            rows += [[f"  {item.name}", *self._numbers(item), ""] for item in shown[1:]]
        return document.as_text(
            [document.Table(["name", "value", "grad", ""], rows), *painter.view.notes]
        )

    def _numbers(self, item: Any) -> list[str]:
        weights_only = self._painter.mode == "weights"
        if item is None or (weights_only and item.kind != "parameter"):
            return ["", ""]
        grad = number(self._painter.grads.get(item)) if item.tracked and not weights_only else ""
        return [number(item.value), grad]


def picture(
    what: Any, level: str | None, focus: Any, local: bool, direction: str | None
) -> Picture:
    if direction not in (None, "right", "down"):
        raise ValueError(f"direction is 'right' or 'down', not {direction!r}.")
    mode = "still"
    if hasattr(what, "named_modules"):
        what, level, mode = *_run_once(what, level), "weights"
    roots = leaves(what.tolist() if isinstance(what, np.ndarray) else what)
    if not roots or not all(isinstance(root, Node) for root in roots):
        raise TypeError(
            "draw takes a Value or a Tensor, a list of them, or a model. Keep the node itself, "
            "not its .data or .item()."
        )
    snapshot = Snapshot(roots)
    if local and level is None and len(snapshot.items) <= 60:
        level = "operations"  # the level whose edges are single derivatives
    painter = Painter(view(snapshot, level, focus), snapshot.stored_grads(), mode, local)
    painter.direction = direction
    if mode == "still" and len(snapshot.items) <= 500:
        painter.view.notes += _surprises(snapshot, painter.grads)
    return Picture(painter)


def _surprises(snapshot: Snapshot, grads: dict) -> list[str]:
    """Notes on leaves whose numbers do not belong to this graph."""
    leaves = [item for item in snapshot.items if item.op is None]
    notes = []
    if moved := [x.name for x in leaves if not np.array_equal(x.value, x.node.peek(), True)]:
        notes.append(f"{elided(moved, ', ')}: changed since; shown as the forward pass saw it.")
    (root, *others) = snapshot.roots
    if root.tracked and not others and np.size(root.value) == 1 and not is_bad(root):
        true = Flow(snapshot).grads
        odd = [
            x.name
            for x in leaves
            if np.any(grads.get(x, 0)) and not np.allclose(grads[x], true.get(x, 0), 1e-9, 1e-14)
        ]
        if odd:
            cause = "backward() adds to .grad, so set it to 0 between passes"
            notes.append(f"{elided(odd, ', ')}: .grad is not this graph's alone. {cause}.")
    return notes


def _run_once(model: Any, level: str | None) -> tuple:
    """A model's graph on a made-up input, of which only the shape and the weights are shown."""
    sized = [m for _, m in model.named_modules() if hasattr(m, "nin") or hasattr(m, "weight")]
    size = sum(np.size(leaf) for _, leaf in model.named_tensors())
    if size > 1000 and level in ("operations", "neurons"):
        raise ValueError(f"{size:,} weights are too many to draw one by one: use level='layers'.")
    try:
        nin = sized[0].nin
        with setting(hooks.observer, Observer()), setting(muted, True):
            if level == "layers" or (level is None and size > 600):
                return model(np.ones((1, nin))), "layers"
            return model([Value(1.0, requires_grad=False) for _ in range(nin)]), level or "neurons"
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise TypeError("This model needs an input to be drawn: call draw(model(x)).") from error


def render(source: str, form: str) -> bytes:
    if found := importlib.util.find_spec("pygraphviz"):
        command = [
            sys.executable,
            "-P",
            "-c",
            RENDER,
            str(Path(str(found.origin)).parents[1]),
            form,
        ]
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
