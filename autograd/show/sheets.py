"""Worksheet: a backprop exercise with blanks, and its worked key."""

import base64
import html
from collections import defaultdict
from functools import cached_property
from string import Template
from typing import Any

from ..arrays import ArrayOp
from ..arrays.kernels import all_finite
from . import document
from .boxes import Painter
from .document import Blocks, Heading, Table
from .formulas import equal
from .marking import Marker, Report
from .picture import Picture
from .views import view
from .walk import Walkthrough

MAX_VALUES = 40


class Sheet:
    """A page to print: with blanks, or with every answer."""

    def __init__(self, walk: Walkthrough, subtitle: str, solved: bool) -> None:
        self._walk, self._tell, self._solved = walk, walk._tell, solved
        self.title = (
            "Key: backprop by hand" if solved else "Backprop by hand"
        ) + f", {subtitle}" * bool(subtitle)

    @property
    def _large(self) -> bool:
        """Too much for one page, so the picture may take all the room it needs."""
        return len(self._tell.items) > 13

    def save(self, path: Any) -> None:
        """Write the one file: .html to print, or .md."""
        document.write(path, {".html": self._page, ".md": self._markdown})

    def _parts(self) -> dict[str, Blocks]:
        tell, steps = self._tell, list(self._walk)
        root, n, gradients = tell.root.name, tell.n, self._walk.gradients
        forward, backward, pieces = [], [], defaultdict(list)
        for step in steps:
            if step.phase == "forward":
                worked = equal(step.numbers, n(step.value))
                forward.append([f"{step.name} = {step.symbols}", worked])
            for row in step.rows:
                local = equal(row.symbols, row.numbers, n(row.local))
                backward.append([step.name, row.to, n(step.upstream), local, n(row.product)])
                pieces[row.to].append(n(row.product))
        totals = [
            [
                tell.d(self._walk._snapshot.find(name)),
                equal(" + ".join(parts).replace("+ -", "- "), n(gradients[name])),
            ]
            for name, parts in pieces.items()
        ]
        given = ", ".join(f"{x.name} = {n(x.value)}" for x in tell.leaves)
        task = f"Given {given}. Find the gradients of {root}, starting from d{root}/d{root} = 1."
        columns = ["from", "to", "upstream", "local derivative", "product"]
        parts = {
            "given": [task],
            "forward": self._part("1. Forward", ["compute", "value"], forward),
            "backward": self._part("2. Backward: upstream x local", columns, backward, given=2),
            "totals": self._part(
                "3. Totals: add what each receives", ["gradient", "total"], totals
            ),
            "update": [],
        }
        if tell.lr is not None:
            rows = [[x.name, equal(tell.descent(x), n(new))] for x, new in tell.updated().items()]
            title = f"4. Update: new = old - {tell.lr:g} x gradient"
            parts["update"] = self._part(title, ["name", "new value"], rows)
        return parts

    def _part(self, title: str, header: list[str], rows: list, given: int = 1) -> Blocks:
        """A table. On the sheet itself, all but the first `given` columns are blank."""
        if not self._solved:
            rows = [row[:given] + [""] * (len(row) - given) for row in rows]
        return [Heading(title), Table(header, rows)]

    @cached_property
    def _svg(self) -> str:
        shown = view(self._walk._snapshot, "operations", None)
        grads = self._walk._flow.grads if self._solved else {}
        painter = Painter(shown, grads, "still" if self._solved else "blank")
        painter.direction = "down" if self._large else "right"  # the tables need the page's height
        return Picture(painter).svg

    def _page(self) -> str:
        parts = {name: document.as_html(blocks) for name, blocks in self._parts().items()}
        body = Template(document.asset("sheet.html")).substitute(
            parts, title=html.escape(self.title), picture=self._svg, size="large" * self._large,
            signature="" if self._solved else "Name: ________________________",
        )  # fmt: skip
        return document.page(self.title, body, "sheet.css")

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
        return Marker(self._tell).truth


class Worksheet(Sheet):
    """`.save(path)` writes the sheet, `.key.save(path)` the answers, and `.check` marks some."""

    def __init__(self, loss: Any, lr: float | None, subtitle: str = "") -> None:
        walk = Walkthrough(loss, lr, None, 4)
        items = walk._snapshot.items
        if any(x.shape or (x.op and isinstance(x.op, ArrayOp)) for x in items) or not items[-1].op:
            raise ValueError(
                "A worksheet needs a computation on single numbers, and this one has a Tensor in "
                "it. Use one sample, and write out any softmax or cross_entropy with exp and log."
            )
        if len(items) > MAX_VALUES:
            raise ValueError(
                f"{len(items):,} values are too many to do by hand; the limit is {MAX_VALUES}. "
                "Use one sample and a smaller network, or practice()."
            )
        if not all(map(all_finite, [x.value for x in items] + list(walk._flow.grads.values()))):
            raise ValueError("This graph has inf or nan in it: diagnose(loss) shows where.")
        super().__init__(walk, subtitle, solved=False)
        self.key = Key(walk, subtitle, solved=True)

    def check(self, answers: dict) -> Report:
        """Mark some answers: {"w": gradient, "value h": ..., "local h w": ..., "new w": ...}."""
        return Marker(self._tell).mark(answers)
