"""Worksheet: a backprop exercise with blanks, and its worked key."""

import base64
import html
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from string import Template

from ...arrays.kernels import all_finite
from ...engine import Node
from .. import document
from ..document import Blocks, Heading, Table
from ..pictures.boxes import Direction, Painter
from ..pictures.picture import Picture
from ..pictures.views import view
from ..reading.formulas import equal
from ..stepping.stepper import Stepper
from .marking import Answer, Asked, Marker, Report

MAX_VALUES = 40


class Sheet:
    """A page to print: with blanks, or with every answer."""

    def __init__(self, walk: Stepper, subtitle: str, solved: bool) -> None:
        self._walk, self._solved = walk, solved
        self.title = "Key: backprop by hand" if solved else "Backprop by hand"
        if subtitle:
            self.title += f", {subtitle}"

    @property
    def _large(self) -> bool:
        """Too much for one page, so the picture may take all the room it needs."""
        return len(self._walk.snapshot.items) > 13

    def save(self, path: document.FilePath) -> None:
        """Write the one file: .html to print, or .md."""
        document.write(path, {".html": self._page, ".md": self._markdown})

    def _parts(self) -> dict[str, Blocks]:
        walk, tell = self._walk, self._walk.narrator
        root, number = tell.root.name, tell.number
        forward, backward, pieces = [], [], defaultdict(list)
        for step in walk:
            if step.phase == "forward":
                worked = equal(step.numbers, number(step.value))
                forward.append([f"{step.name} = {step.symbols}", worked])
            for row in step.rows:
                local = equal(row.symbols, row.numbers, number(row.local))
                product = number(row.product)
                backward.append([step.name or "", row.to, number(step.upstream), local, product])
                pieces[row.to].append(product)
        totals = []
        for name, products in pieces.items():
            item, added = walk.snapshot.find(name), " + ".join(products).replace("+ -", "- ")
            totals.append([tell.derivative(item), equal(added, number(walk.flow.total(item)))])
        given = ", ".join(f"{leaf.name} = {number(leaf.value)}" for leaf in tell.leaves)
        task = f"Given {given}. Find the gradients of {root}, starting from d{root}/d{root} = 1."
        columns = ["from", "to", "upstream", "local derivative", "product"]
        parts: dict[str, Blocks] = {
            "given": [task],
            "forward": self._part("1. Forward", ["compute", "value"], forward),
            "backward": self._part("2. Backward: upstream x local", columns, backward, given=2),
            "totals": self._part(
                "3. Totals: add what each receives", ["gradient", "total"], totals
            ),
            "update": [],
        }
        if walk.lr is not None:
            rows = [
                [leaf.name, equal(tell.descent(leaf, walk.lr), number(new))]
                for leaf, new in tell.updated(walk.lr).items()
            ]
            title = f"4. Update: new = old - {walk.lr:g} x gradient"
            parts["update"] = self._part(title, ["name", "new value"], rows)
        return parts

    def _part(self, title: str, header: list[str], rows: list[list[str]], given: int = 1) -> Blocks:
        """A table. On the sheet itself, all but the first `given` columns are blank."""
        if not self._solved:
            rows = [row[:given] + [""] * (len(row) - given) for row in rows]
        return [Heading(title), Table(header, rows)]

    @cached_property
    def _svg(self) -> str:
        shown = view(self._walk.snapshot, "operations", None)
        direction: Direction = "down" if self._large else "right"  # the tables need the height
        if self._solved:
            return Picture(Painter(shown, self._walk.flow.grads, direction=direction)).svg
        return Picture(Painter(shown, {}, "blank", direction=direction)).svg

    def _page(self) -> str:
        parts = {name: document.as_html(blocks) for name, blocks in self._parts().items()}
        body = Template(document.asset("sheets/sheet.html")).substitute(
            parts,
            title=html.escape(self.title),
            picture=self._svg,
            size="large" if self._large else "",
            signature="" if self._solved else "Name: ________________________",
        )
        return document.page(self.title, body, "sheets/sheet.css")

    def _markdown(self) -> str:
        given, *rest = map(document.as_markdown, filter(None, self._parts().values()))
        data = base64.b64encode(self._svg.encode()).decode()
        image = f"![The graph](data:image/svg+xml;base64,{data})\n"
        return "\n".join(["# " + document.as_markdown([self.title]), given, image, *rest])

    def __repr__(self) -> str:
        blocks = [block for part in self._parts().values() for block in part]
        return document.as_text([Heading(self.title), *blocks])

    def _repr_html_(self) -> str:
        return document.framed(self._page())


class Key(Sheet):
    @property
    def answers(self) -> dict[str, float]:
        """Every answer, under the name that `check` takes."""
        return Marker(self._walk).truth


class Worksheet(Sheet):
    """`.save(path)` writes the sheet, `.key.save(path)` the answers, and `.check` marks some."""

    def __init__(self, loss: Node, lr: float | None, subtitle: str = "") -> None:
        walk = Stepper(loss, lr)
        items = walk.snapshot.items
        has_arrays = any(item.shape or (item.op and not item.has_slopes) for item in items)
        if not items[-1].op:
            raise ValueError(
                "A worksheet needs a computation, such as (3 * w - 5) ** 2, not a leaf."
            )
        if has_arrays:
            raise ValueError(
                "A worksheet needs a computation on single numbers, and this one has a Tensor in "
                "it. Use one sample, and write out any softmax or cross_entropy with exp and log."
            )
        if len(items) > MAX_VALUES:
            raise ValueError(
                f"{len(items):,} values are too many to do by hand; the limit is {MAX_VALUES}. "
                "Use one sample and a smaller network, or practice()."
            )
        if not all(map(all_finite, [*(item.value for item in items), *walk.flow.grads.values()])):
            raise ValueError("This graph has inf or nan in it: diagnose(loss) shows where.")
        super().__init__(walk, subtitle, solved=False)
        self.key = Key(walk, subtitle, solved=True)

    def check(self, answers: Mapping[Asked, Answer]) -> Report:
        """Mark some answers: {"w": gradient, "value h": ..., "local h w": ..., "new w": ...}."""
        return Marker(self._walk).mark(answers)
