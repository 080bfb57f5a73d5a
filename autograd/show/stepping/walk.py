"""Walkthrough: a Stepper that shows itself at a prompt, in a notebook and in a file."""

from ..documents import pages
from ..documents.blocks import Blocks, Heading
from ..documents.latex import as_latex
from ..documents.markdown import as_markdown
from ..documents.text import as_text
from . import player, prompt
from .stepper import Stepper

MAX_STEPS, MAX_EDGES = 600, 3000  # in a saved page, so that it opens at once


class Walkthrough(Stepper):
    """A sequence of Steps. `print` shows them all; at a prompt it shows the current one."""

    def interact(self, *, predict: bool = False) -> None:
        """Step through at a prompt. With `predict`, it asks for each number before showing it."""
        prompt.interact(self, predict)

    def save(self, path: pages.FilePath) -> None:
        """Write a page that needs no network (.html), or all the steps (.tex, .md, .txt)."""
        pages.write(path, {
            ".html": lambda: self._page().html(),
            ".tex": lambda: as_latex(player.title(self), self._all_blocks()),
            ".md": lambda: as_markdown(self._all_blocks()),
            ".txt": lambda: as_text(self._all_blocks()) + "\n",
        })  # fmt: skip

    def _too_large(self) -> str | None:
        edges = sum(len(self.opened.edges(item)) for item in self.opened.items)
        if len(self) <= MAX_STEPS and edges <= MAX_EDGES:
            return None
        return (
            f"This walkthrough has {len(self):,} steps over {edges:,} edges; {MAX_STEPS} steps and "
            f"{MAX_EDGES:,} edges can be shown at once. Use walkthrough(loss, focus=weight), the "
            "loss of one sample, or a batch as one array; or step with .next() and .goto(name)."
        )

    def _all_blocks(self) -> Blocks:
        if problem := self._too_large():
            raise ValueError(problem)
        return [block for step in self for block in step.blocks()]

    def _page(self) -> player.Page:
        if problem := self._too_large():
            raise ValueError(problem)
        return player.Page(self)

    def __repr__(self) -> str:
        hint = self._too_large() or "Try .next(), .interact() or .save('walk.html')."
        place = Heading(f"Step {self.position} of 0 to {len(self) - 1}. {hint}")
        return as_text([*self.current.blocks(), place], pages.MOST_ROWS)

    def __str__(self) -> str:
        return repr(self) if self._too_large() else as_text(self._all_blocks())

    def _repr_html_(self) -> str | None:
        if self._too_large():
            return None
        page, words = self._page(), as_text(self.current.blocks(), pages.MOST_ROWS)
        words += "\n\nTo step through it here, run this cell or trust this notebook."
        return pages.framed(page.html(start=self.position), page.still(), words)
