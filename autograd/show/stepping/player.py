"""A walkthrough as one HTML page. Python computes everything; the scripts only display it."""

import json
import re
from html import escape
from string import Template

import numpy as np

from ...arrays.ieee import quiet
from ..documents import pages
from ..documents.blocks import APART, Blocks, Fold
from ..marking.question import RIGHT
from ..maths.cells import MOST_TERMS
from ..maths.numerals import TYPED, number
from ..pictures.numbers import Figures, Slot
from ..pictures.painter import Painter
from ..pictures.parts import Box
from ..pictures.picture import Picture
from ..pictures.render import as_svgs
from ..pictures.views import View, view
from ..reading.items import Item
from ..reading.models import is_loss
from .pointing import Json, Pointable
from .quiz import NOT_A_NUMBER, Ask, Quiz
from .stepper import Stepper
from .steps import Step
from .timeline import Timeline

MOST_PICTURES = 60


def title(walk: Stepper) -> str:
    return f"Backprop through {walk.flow.root.name}, step by step"


class Page:
    """`painters` has the whole picture, and then the inside of each box that opens."""

    @quiet
    def __init__(self, walk: Stepper) -> None:
        self.walk, self.steps = walk, list(walk)
        self.timeline = Timeline(walk, self.steps)
        self.whole = view(walk.snapshot, None, walk.focus)
        self.painters = [self._painter(self.whole)]
        self.trails: list[list[tuple[str, int]]] = [[("all", 0)]]  # the way into each picture
        self.inside: dict[Box, int] = {}
        for i, painter in enumerate(self.painters):  # the list grows as we go
            for box in filter(painter.label.is_closed, painter.view.boxes):
                if len(self.painters) < MOST_PICTURES or i == 0:
                    self.inside[box] = len(self.painters)
                    self.trails.append(
                        [*self.trails[i], (painter.label.title(box), self.inside[box])]
                    )
                    self.painters.append(self._painter(painter.view.opened(box)))
        arrays = [item for item in walk.opened.items if item.shape]
        copies = 2 if walk.lr is None else 3  # its value, its gradient, its new value
        self.write = Pointable([int(np.size(x.value)) for x in arrays for _ in range(copies)])

    def _painter(self, shown: View) -> Painter:
        """A page is short of height, so only the whole picture may take several rows."""
        in_rows = shown is self.whole and shown.level == "layers"
        figures = Figures(shown, {}, "live", self.timeline.room)
        return Painter(figures, direction=None if in_rows else "right")

    def still(self) -> str:
        """The whole picture, with every number in it."""
        return Picture(Painter(Figures(self.whole, self.walk.flow.grads))).svg

    @quiet
    def html(self, start: int = 0) -> str:
        svgs = as_svgs([painter.source() for painter in self.painters])
        quizzes = [
            Quiz(self.walk.narrator, step, entry.item)
            for step, entry in zip(self.steps, self.walk.plan, strict=True)
        ]
        sections = "\n".join(map(self._section, self.steps, quizzes, strict=True))
        data = {
            "start": start,
            "pictures": list(map(self._picture, self.painters, self.trails, strict=True)),
            "steps": [self._places(i) for i in range(len(self.steps))],
            "asks": [list(map(_marking, quiz.asks)) for quiz in quizzes],
            "typed": TYPED,
            "notANumber": NOT_A_NUMBER,
            "mostTerms": MOST_TERMS,
            "arrays": self.write.arrays,
            "images": list(self.write.images),
            "workings": self.write.workings,
        }
        scripts = ["cells.js", "picture.js", "predict.js", "player.js"]
        body = Template(pages.asset("stepping/player.html")).substitute(
            title=escape(title(self.walk)),
            pictures="".join(map(_with_slots, svgs)),
            steps=sections,
            last=len(self.steps) - 1,
            data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
            script="\n".join(pages.asset(f"stepping/{name}") for name in scripts),
        )
        return pages.page(title(self.walk), body, "stepping/player.css")

    def _picture(self, painter: Painter, trail: list[tuple[str, int]]) -> Json:
        boxes, edges = painter.view.boxes, painter.view.edges
        weights: Json = {}
        for i, edge in enumerate(edges if painter.crowded else ()):  # they have no room for labels
            if edge.weight:
                grad = self.timeline(Slot("grad", (edge.weight,), tuple(edge.uses)))
                weights[str(i)] = [f"{edge.weight.name} = {number(edge.weight.value)}", grad]
        return {
            "trail": trail,
            "slots": [self.timeline(slot) for slot in painter.figures.slots],
            "slotSteps": [self._step_of(slot.items[0]) for slot in painter.figures.slots],
            "boxSteps": [self._step_of(box.out) for box in boxes],
            "opens": [self.inside.get(box) for box in boxes],
            "boxes": [
                self._steps_of(box.ops if box.out in painter.view.computed else []) for box in boxes
            ],
            "edges": [self._steps_of([user for user, _ in edge.uses]) for edge in edges],
            "weights": weights,
        }

    def _step_of(self, item: Item) -> int:
        return self.walk.step_of(item) if item in self.walk.opened.shown else 0

    def _steps_of(self, ops: list[Item]) -> list[int]:
        when = (self.timeline.forward, self.timeline.backward)
        found = {steps[item] for steps in when for item in ops if item in steps}
        return sorted(found | {self.timeline.seed} if self.walk.flow.root in ops[-1:] else found)

    def _places(self, step: int) -> int:
        """The picture to show with a step: that of the innermost box with much to see in it."""
        picture, about = 0, self.walk.plan[step].item
        item = about and self.walk.snapshot.of[about.node]
        while True:
            box = next((box for box in self.painters[picture].view.boxes if item in box.ops), None)
            if box is None or box not in self.inside or (box.group and is_loss(box.group)):
                return picture
            if len(box.ops) <= 4 and box.kind != "gap":
                return picture
            picture = self.inside[box]

    def _section(self, step: Step, quiz: Quiz) -> str:
        fields = "".join(
            f'<div class="ask">{self.write(ask.given)}<label>{self.write.line(ask.label)} = '
            '<input autocomplete="off" autocapitalize="off"></label><output></output></div>'
            for ask in quiz.asks
        )
        buttons = '<button>Check</button> <button type="button" class="tell">Show me</button>'
        given = f'<div class="given">{self.write(quiz.given)}</div>'
        form = (
            f'<form>{given}<div class="asks">{fields}</div><p>{buttons}</p></form>'
            if fields
            else ""
        )
        body = self.write(step.body + self._nudges(step))
        phase, _, about = map(escape, step.title.partition(APART))
        return (
            f'<section class="{step.phase}"><h2><span>{phase}</span> <code>{about}</code></h2>'
            f'{form}<div class="body">{body}</div></section>'
        )

    def _nudges(self, step: Step) -> Blocks:
        nudges: Blocks = []
        for name in [row.to for row in step.rows if row.use == row.uses][:8]:
            source = self.walk.snapshot.find(name)
            corner = (0,) * len(source.shape)
            if np.size(source.value) and not source.frozen_at(corner):
                nudges += self.walk.opened.nudge(source, corner).blocks()
        return [Fold("Check with a nudge", nudges)] if nudges else []


def _marking(ask: Ask) -> Json:
    """The marker's verdicts, as ranges of answers."""
    bands = [band for band in ask.question.bands() if np.isfinite(band.middle + band.radius)]
    ranges = dict.fromkeys((float(x), float(radius), verdict) for x, radius, verdict in bands)
    verdicts = {verdict: None for _, _, verdict in ranges}
    replies = {verdict or "": ask.reply(verdict) for verdict in [*verdicts, None]}
    return {
        "ranges": list(ranges),
        "replies": replies,
        "right": RIGHT,
        "told": f"It is {ask.answer}.",
    }


def _with_slots(svg: str) -> str:
    """Graphviz can mark a cell only as a link. Turn those links into slots."""
    svg = re.sub(r'<a xlink:href="#slot(\d+)"[^>]*>', r'<g data-slot="\1">', svg)
    return re.sub(r'<g id="[^"]*"', "<g", svg.replace("</a>", "</g>"))
