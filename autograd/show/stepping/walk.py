"""Walkthrough: a Stepper that shows itself at a prompt, in a notebook and in a file."""

from .. import document
from . import player, prompt
from .stepper import Stepper

MAX_STEPS, MAX_EDGES = 600, 3000  # in a saved page, so that it opens at once


class Walkthrough(Stepper):
    """A sequence of Steps. `print` shows them all; at a prompt it shows the current one."""

    def interact(self, *, predict: bool = False) -> None:
        """Step through at a prompt. With `predict`, it asks for each number before showing it."""
        prompt.interact(self, predict)

    def save(self, path: document.FilePath) -> None:
        """Write a page that needs no server and no network (.html), or all steps (.md, .txt)."""
        document.write(path, {
            ".html": self._page,
            ".md": lambda: document.as_markdown(self._all_blocks()),
            ".txt": lambda: document.as_text(self._all_blocks()) + "\n",
        })  # fmt: skip

    def _too_large(self) -> str | None:
        edges = sum(len(self.narrator.edges(item)) for item in self.narrator.items)
        if len(self) <= MAX_STEPS and edges <= MAX_EDGES:
            return None
        return (
            f"This walkthrough has {len(self):,} steps over {edges:,} edges; {MAX_STEPS} steps and "
            f"{MAX_EDGES:,} edges can be shown at once. Use walkthrough(loss, focus=weight), the "
            "loss of one sample, or a batch as one array; or step with .next() and .goto(name)."
        )

    def _all_blocks(self) -> document.Blocks:
        if problem := self._too_large():
            raise ValueError(problem)
        return [block for step in self for block in step.blocks()]

    def _page(self) -> str:
        if problem := self._too_large():
            raise ValueError(problem)
        return player.page(self)

    def __repr__(self) -> str:
        hint = self._too_large() or "Try .next(), .interact() or .save('walk.html')."
        place = document.Heading(f"Step {self.position} of 0 to {len(self) - 1}. {hint}")
        return document.as_text([*self.current.blocks(), place])

    def __str__(self) -> str:
        return repr(self) if self._too_large() else document.as_text(self._all_blocks())

    def _repr_html_(self) -> str | None:
        return None if self._too_large() else document.framed(self._page())
