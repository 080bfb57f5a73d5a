"""A walkthrough as one HTML page. Python computes everything; player.js only displays it."""

import html
import json
import math
import re
from string import Template

import numpy as np

from .. import document
from ..document import Blocks, Maths
from ..pictures.boxes import Painter, Part
from ..pictures.picture import Picture
from ..pictures.views import view
from ..reading.formulas import extent, number
from ..reading.items import Item, Numbers
from .prompt import CLOSE
from .stepper import Stepper
from .steps import Narrator, Step

MAX_CELLS = 12  # a Tensor this small has every cell's arithmetic on the page


def page(walk: Stepper) -> str:
    steps = list(walk)
    changes = list(map(_changes, steps))
    room: dict[tuple[Part, str], str] = {}
    for written in changes:
        for key, (text, _) in written.items():
            room[key] = max(room.get(key, ""), text, key=len)
    painter = Painter(view(walk.snapshot, None, walk.focus), {}, "live", room=room)
    svg, boxes = Picture(painter).svg, painter.view.boxes
    box_of = {item.name: i for i, box in enumerate(boxes) for item in box.items}
    slot_of = {(part, item.name): slot for (part, item), slot in painter.slots.items()}
    states = [
        {
            "box": box_of.get(step.name or ""),
            "slots": {slot_of[key]: shown for key, shown in written.items() if key in slot_of},
        }
        for step, written in zip(steps, changes, strict=True)
    ]
    sections = [
        _section(step, _extras(walk.narrator, step, entry.item) if entry.item else {})
        for step, entry in zip(steps, walk.plan, strict=True)
    ]
    shown = walk.narrator.shown
    data = {
        "steps": states,
        "boxes": [walk.step_of(box.out) for box in boxes],
        "slots": [walk.step_of(item) if item in shown else 0 for _, item in painter.slots],
        "close": CLOSE,
    }
    body = Template(document.asset("stepping/player.html")).substitute(
        picture=_with_slots(svg),
        steps="\n".join(sections),
        last=len(walk) - 1,
        data=html.escape(json.dumps(data)),
        script=document.asset("stepping/player.js"),
    )
    return document.page(f"Backprop through {walk.flow.root.name}", body, "stepping/player.css")


def _changes(step: Step) -> dict[tuple[Part, str], tuple[str, str]]:
    """What this step writes into the picture: a text and a state for each slot."""

    def short(numbers: Numbers | None) -> str:
        return extent(numbers) if isinstance(numbers, np.ndarray) else number(numbers)

    changes: dict[tuple[Part, str], tuple[str, str]] = {}
    if step.name and step.phase == "forward":
        changes["value", step.name] = short(step.value), "final"
    elif step.name and not step.rows:  # the start of the backward pass
        changes["grad", step.name] = "1", "final"
    for row in step.rows:
        if row.use == row.uses:
            changes["grad", row.to] = short(row.after), "final"
        else:
            changes["grad", row.to] = short(row.after) + " +...", "partial"
    return changes


def _extras(narrator: Narrator, step: Step, item: Item) -> dict[str, Blocks]:
    """What a backward step keeps folded away, by title."""
    if not step.rows:
        return {}
    edges = narrator.edges(item)
    final = {row.to for row in step.rows if row.use == row.uses}
    nudges: Blocks = []
    for source in dict.fromkeys(map(item.source, edges[:8])):
        corner = (0,) * len(source.shape)
        if source.name in final and np.size(source.value) and not source.frozen_at(corner):
            nudges += narrator.nudge(source, corner).blocks()
    cells: Blocks = []
    for i in edges[:4]:
        if 1 < np.size(item.source(i).value) <= MAX_CELLS:
            cells += [Maths(narrator.cell(item, i, at)) for at in np.ndindex(item.source(i).shape)]
    return {"Check with a nudge": nudges, "Every cell": cells}


def _section(step: Step, extras: dict[str, Blocks]) -> str:
    details = "".join(
        f"<details><summary>{title}</summary>{document.as_html(blocks)}</details>"
        for title, blocks in extras.items()
        if blocks
    )
    questions = "".join(
        f'<label><span>{html.escape(question)} =</span><input data-answer="{answer!r}" '
        f'data-shown="{number(answer)}" autocomplete="off"><output></output></label>'
        for question, answer in step.questions
        if math.isfinite(answer)
    )
    given = document.as_html(step.given)
    quiz = f"<form>{given}{questions}<button>Show the step</button></form>" if questions else ""
    phase, _, about = map(html.escape, step.title.partition("    "))
    return (
        f'<section class="{step.phase}"><h2><span>{phase}</span> <code>{about}</code></h2>{quiz}'
        f'<div class="body">{document.as_html(step.body)}{details}</div></section>'
    )


def _with_slots(svg: str) -> str:
    """Graphviz can mark a cell only as a link. Turn those links into slots."""
    svg = re.sub(r'<a xlink:href="#slot(\d+)"[^>]*>', r'<g data-slot="\1">', svg)
    return svg.replace("</a>", "</g>")
