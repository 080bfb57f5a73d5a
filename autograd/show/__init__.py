"""See a graph and step through it. All of this reads the engine, and holds no calculus of its own.

The folders build on one another in this order: maths, documents, reading, pictures, marking,
stepping, sheets. They load on first use, so that `import autograd` stays quick.
"""

from ..engine import Node
from .groups import Group, as_loss, group, note_data, running
lazy from .pictures.painter import Direction
lazy from .pictures.picture import Drawable, Picture, picture
lazy from .pictures.views import Level
lazy from .reading.diagnosis import Diagnosis, diagnosis
lazy from .sheets.problems import Seed, Topic, problem
lazy from .sheets.sheet import Worksheet
lazy from .stepping.paths import Explanation, explanation
lazy from .stepping.walk import Walkthrough

__all__ = [
    "Group", "as_loss", "diagnose", "draw", "explain", "group", "note_data", "practice", "running",
    "walkthrough", "worksheet",
]  # fmt: skip


def draw(
    what: Drawable,
    *,
    level: Level | None = None,
    focus: Node | str | None = None,
    local: bool = False,
    direction: Direction | None = None,
) -> Picture:
    """A picture of the graph behind a node or a list of nodes, or of a model.

    `level` is "operations", "neurons" or "layers"; by default, the finest that stays readable.
    `focus` keeps only the paths from one node to the result. `local` writes the local derivatives
    on the edges. `direction` is "right" or "down". A notebook shows the picture, and
    `.save("g.svg")` writes it.

    >>> x = Value(3.0)
    >>> y = x * x
    >>> y.backward()
    >>> draw(y)
    name           value   grad
    x, parameter   3       6
    y = x * x      9       1
    """
    return picture(what, level, focus, local, direction)


def walkthrough(
    loss: Node, lr: float | None = None, *, focus: Node | str | None = None, digits: int = 4
) -> Walkthrough:
    """Backprop one step at a time: setup, forward, backward and, given a rate, the update.

    It works on a snapshot, so it changes no `.grad` and no weight. `focus` keeps only the steps on
    the paths from one node to the loss.

    >>> w = Value(3.0)
    >>> L = 2 * w
    >>> walkthrough(L).goto("w")
    Backward 2 of 3    L = 2 * w
    upstream  dL/dL = 1
    <BLANKLINE>
    to   local derivative   upstream x local   gradient
    w    2                  1 x 2              ? -> 2
    """
    return Walkthrough(loss, lr, focus, digits)


def explain(loss: Node, node: Node | str, *, paths: int = 5) -> Explanation:
    """A gradient as a sum over paths of products of local derivatives, the largest first.

    >>> w = Value(3.0)
    >>> [path.product for path in explain(w * w + w, w).paths]
    [3.0, 3.0, 1.0]
    """
    return explanation(loss, node, paths)


def diagnose(node: Node) -> Diagnosis:
    """Find the first inf or nan, dead and saturated units, and vanishing gradients.

    >>> w = Value(0.0)
    >>> [(finding.kind, finding.op) for finding in diagnose(sqrt(w * w)).findings]
    [('backward', 'sqrt')]
    """
    return diagnosis(node)


def worksheet(loss: Node, lr: float | None = 0.1) -> Worksheet:
    """A backprop exercise on Values or Tensors, with a worked `.key` and a `.check`.

    >>> w = Value(3.0)
    >>> worksheet((2 * w) ** 2).check({"w": 2}).mistake
    'forgot the upstream'
    """
    return Worksheet(loss, lr)


def practice(*, seed: Seed = None, size: int = 4, topic: Topic = "expression") -> Worksheet:
    """A fresh worksheet in friendly numbers. `size` goes from 2 to 8.

    `topic` is "expression", which has `size` operations, "neuron", "network" or "matrices".

    >>> sheet = practice(seed=1)
    >>> sheet.check(sheet.key.answers).ok
    True
    """
    return Worksheet(problem(seed, size, topic), 0.1, "" if seed is None else f"problem {seed}")
