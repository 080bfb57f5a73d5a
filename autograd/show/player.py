"""A walkthrough as one HTML page. Python computes everything; player.js only displays it."""

import html
import json
import math
import re
from string import Template
from typing import Any

import numpy as np

from . import document
from .boxes import Painter
from .formulas import extent, number
from .picture import Picture
from .prompt import CLOSE
from .steps import Step
from .views import view

MAX_CELLS = 12  # a Tensor this small has every cell's arithmetic on the page


def page(walk: Any) -> str:
    snapshot, focus = walk._snapshot, walk._focus
    steps = list(walk)
    changes = list(map(_changes, steps))
    room: dict[tuple, str] = {}
    for key, (text, _) in (change for step in changes for change in step.items()):
        room[key] = max(room.get(key, ""), text, key=len)
    painter = Painter(view(snapshot, None, focus), {}, "live", room=room)
    svg, boxes = Picture(painter).svg, painter.view.boxes
    home = {item.name: k for k, box in enumerate(boxes) for item in box.items}
    slots = {(what, item.name): k for (what, item), k in painter.slots.items()}
    states = [
        {"box": home.get(step.name), "slots": {slots[k]: v for k, v in made.items() if k in slots}}
        for step, made in zip(steps, changes, strict=True)
    ]
    sections = [_section(walk, step, plan[1]) for step, plan in zip(steps, walk._plan, strict=True)]
    data = {
        "steps": states,
        "boxes": [walk._step_of(box.items[-1]) for box in boxes],
        "slots": [walk._step_of(x) if x in walk._tell.shown else 0 for _, x in painter.slots],
        "close": CLOSE,
    }
    body = Template(document.asset("player.html")).substitute(
        picture=_with_slots(svg),
        steps="\n".join(sections),
        last=len(walk) - 1,
        data=html.escape(json.dumps(data)),
        script=document.asset("player.js"),
    )
    return document.page(f"Backprop through {snapshot.roots[0].name}", body, "player.css")


def _changes(step: Step) -> dict:
    """What this step writes into the picture: a text and a state for each slot."""

    def short(x: Any) -> str:
        return extent(x) if np.ndim(x) else number(x)

    if step.phase == "forward":
        return {("value", step.name): [short(step.value), "final"]}
    if step.phase == "backward" and step.name and not step.rows:
        return {("grad", step.name): ["1", "final"]}
    return {
        ("grad", row.to): [short(row.after), "final"]
        if row.use == row.uses
        else [short(row.after) + " +...", "partial"]
        for row in step.rows
    }


def _section(walk: Any, step: Step, item: Any) -> str:
    tell, extras = walk._tell, []
    if step.rows:
        sources = dict.fromkeys(item.operands[i] for i in tell.edges(item)[:8])
        final = {row.to for row in step.rows if row.use == row.uses}
        nudges = [
            tell.nudge(x, (0,) * len(x.shape))
            for x in sources
            if x.name in final and np.size(x.value) and not x.frozen_at((0,) * len(x.shape))
        ]
        extras.append(("Check with a nudge", [line for nudge in nudges for line in nudge.blocks()]))
        small = [
            i for i in tell.edges(item)[:4] if 1 < np.size(item.operands[i].value) <= MAX_CELLS
        ]
        cells = [tell.cell(item, i, at) for i in small for at in np.ndindex(item.operands[i].shape)]
        extras.append(("Every cell", list(map(document.Maths, cells))))
    details = "".join(
        f"<details><summary>{title}</summary>{document.as_html(blocks)}</details>"
        for title, blocks in extras
        if blocks
    )
    questions = "".join(
        f'<label><span>{html.escape(question)} =</span><input data-answer="{answer!r}" '
        f'data-shown="{number(answer)}" autocomplete="off"><output></output></label>'
        for question, answer in step.questions
        if math.isfinite(answer)
    )
    given = document.as_html(step.body[:1] if step.rows else [])  # the upstream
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
