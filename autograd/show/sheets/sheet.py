"""Worksheet: a backprop exercise with blanks, and its worked key."""

from collections.abc import Mapping
from functools import cached_property
from html import escape
from string import Template

from ...arrays.kernels import all_finite
from ...engine import Node
from ..documents import pages
from ..documents.blocks import Blocks, Heading, Table
from ..documents.html import Html
from ..documents.latex import as_latex
from ..documents.markdown import as_markdown
from ..documents.text import as_text
from ..marking.answers import Answers, Solver
from ..marking.handed_in import Answer
from ..marking.marker import Marker
from ..marking.report import Report
from ..pictures.numbers import Figures
from ..pictures.painter import Direction, Painter
from ..pictures.picture import Picture
from ..pictures.views import view
from ..reading.losses import with_whole_losses
from ..reading.snapshot import Snapshot, Target
from ..stepping.stepper import Stepper
from .exercises import on_arrays, on_numbers

MAX_VALUES, MAX_ARRAYS = 40, 150


class Exercise(Stepper):
    """On single numbers, a loss's own ops are part of the exercise."""

    def _with_losses(self, snapshot: Snapshot) -> Snapshot:
        self.has_arrays = any(item.shape for item in snapshot.items)
        return with_whole_losses(snapshot) if self.has_arrays else snapshot

    @cached_property
    def marker(self) -> Marker:
        return Marker(Solver(self.narrator.flow, self.narrator.learners, self.lr))


class Sheet:
    """A page to print: with blanks, or with every answer."""

    def __init__(self, walk: Exercise, subtitle: str, solved: bool) -> None:
        self._walk, self._solved = walk, solved
        self.title = "Key: backprop by hand" if solved else "Backprop by hand"
        if subtitle:
            self.title += f", {subtitle}"

    @property
    def _large(self) -> bool:
        """Too much for one page, so the picture may take all the room it needs."""
        return len(self._walk.snapshot.items) > 13 and not self._walk.has_arrays

    def save(self, path: pages.FilePath) -> None:
        """Write the one file: .html to print, .md or .tex."""
        pages.write(path, {
            ".html": self._page,
            ".md": self._markdown,
            ".tex": lambda: as_latex(self.title, self._blocks()),
        })  # fmt: skip

    def _parts(self) -> dict[str, Blocks]:
        return (on_arrays if self._walk.has_arrays else on_numbers)(self._walk, self._solved)

    def _blocks(self) -> Blocks:
        return [block for part in self._parts().values() for block in part]

    @cached_property
    def _svg(self) -> str:
        walk = self._walk
        shown = view(walk.snapshot, None if walk.has_arrays else "operations", None)
        direction: Direction = "down" if self._large else "right"  # the tables need the height
        figures = Figures(shown, walk.flow.grads) if self._solved else Figures(shown, {}, "blank")
        return Picture(Painter(figures, direction=None if walk.has_arrays else direction)).svg

    def _page(self) -> str:
        parts = self._parts()
        rows = {
            name: sum(len(block.rows) for block in blocks if isinstance(block, Table))
            for name, blocks in parts.items()
        }
        most = max(rows["forward"] + rows["totals"], rows["backward"] + rows["update"], 1)
        body = Template(pages.asset("sheets/sheet.html")).substitute(
            {name: Html()(blocks) for name, blocks in parts.items()},
            title=escape(self.title),
            picture=self._svg,
            look="arrays" if self._walk.has_arrays else "large" if self._large else "",
            row="0" if self._solved else f"{min(max(140 / most, 8), 16):.1f}mm",  # to fill the page
            signature="" if self._solved else "Name: ________________________",
        )
        return pages.page(self.title, body, "sheets/sheet.css")

    def _markdown(self) -> str:
        given, *rest = map(as_markdown, filter(None, self._parts().values()))
        image = f"![The graph]({pages.address_of(self._svg)})\n"
        return "\n".join(["# " + as_markdown([self.title]), given, image, *rest])

    def __repr__(self) -> str:
        return as_text([Heading(self.title), *self._blocks()])

    def _repr_html_(self) -> str:
        return pages.framed(self._page(), self._svg, repr(self))


class Key(Sheet):
    @property
    def answers(self) -> Answers:
        """Every answer, under the name that `check` takes."""
        return self._walk.marker.solver.solve()


class Worksheet(Sheet):
    """`.save(path)` writes the sheet, `.key.save(path)` the answers, and `.check` marks some."""

    def __init__(self, loss: Node, lr: float | None, subtitle: str = "") -> None:
        walk = Exercise(loss, lr)
        items = walk.narrator.items
        if not items[-1].op:
            raise ValueError(
                "A worksheet needs a computation, such as (3 * w - 5) ** 2, not a leaf."
            )
        if len(items) > (most := MAX_ARRAYS if walk.has_arrays else MAX_VALUES):
            raise ValueError(
                f"{len(items):,} values are too many to do by hand; the limit is {most}. "
                "Use a smaller network, a batch as one array, or practice()."
            )
        gradients = walk.narrator.flow.grads.values()
        if not all(map(all_finite, [*(item.value for item in items), *gradients])):
            raise ValueError("This graph has inf or nan in it: diagnose(loss) shows where.")
        super().__init__(walk, subtitle, solved=False)
        self.key = Key(walk, subtitle, solved=True)

    def check[Asked: Target](self, answers: Mapping[Asked, Answer]) -> Report:
        """Mark some answers: {"w": gradient, "value h": ..., "local h w": ..., "new w": ...}."""
        return self._walk.marker.mark(answers)
