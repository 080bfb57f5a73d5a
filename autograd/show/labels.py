"""The pieces of Graphviz's HTML-like labels. Whatever text goes in stays text."""

import html
import re
from collections.abc import Callable
from typing import Any
from unicodedata import east_asian_width

import numpy as np

from .formulas import extent, number
from .names import HIGH, LOW

INK, FAINT, LINE, PAPER = "#1b2430", "#566170", "#808b99", "#ffffff"
GRAD, ALARM = "#a03c00", "#d1242f"
POSITIVE, NEGATIVE = (47, 127, 209), (224, 112, 40)
MOST_SQUARES = 16  # along each side of a heat map
SMALL = set(HIGH + LOW)
NARROW = set(" .,:;'()[]*/-ijlftr")


def words(text: str, colour: str = INK, span: int = 1, bold: bool = False, **look: Any) -> str:
    """A cell of text. We set its least size, since the viewer's font is not Graphviz's."""
    lines = [line[i : i + 100] for line in text.split("\n") for i in range(0, len(line) or 1, 100)]
    lines = lines if len(lines) <= 12 else [*lines[:11], "..."]
    width = max(sum(map(_width, line)) for line in lines) * (1.08 if bold else 1)
    look["WIDTH"] = max(look.get("WIDTH", 0), round(width) + 5)
    safe = [html.escape(x or " ").replace("\\", "\\\\").replace("]", "&#93;") for x in lines]
    safe = [f'<FONT COLOR="{colour}">{line}</FONT>' for line in safe]
    content = "<BR/>".join(f"<B>{line}</B>" if bold else line for line in safe)
    return cell(content, COLSPAN=span, BALIGN="LEFT", **look)


def without_words(source: str) -> tuple[str, Callable[[str], str]]:
    """The DOT with a dot for each line of words, and a function that puts them back in its SVG.

    Each dot's colour is its number.
    """
    taken = []

    def take(match: re.Match) -> str:
        taken.append(f'fill="{match[1]}">' + match[2].replace("\\\\", "\\").replace("&#93;", "]"))
        return f'<FONT COLOR="#{len(taken):06x}">.</FONT>'

    def restore(svg: str) -> str:
        return re.sub(r'fill="#(\w{6})">\.', lambda match: taken[int(match[1], 16) - 1], svg)

    return re.sub(r'<FONT COLOR="(#\w{6})">(.*?)</FONT>', take, source), restore


def _width(letter: str) -> float:
    """In points, for Helvetica at 10."""
    if letter in NARROW or letter in SMALL:
        return 3.3 if letter in NARROW else 4
    if letter in "mwMW@%" or east_asian_width(letter) in "WF":
        return 8.4 if letter in "mw" else 10
    return 7.3 if letter.isupper() else 5.6


def cell(content: str, **look: Any) -> str:
    options = "".join(f' {key}="{value}"' for key, value in look.items())
    return f'<TD ALIGN="LEFT"{options}>{content}</TD>'


def row(*cells: str) -> str:
    return f"<TR>{''.join(cells)}</TR>"


def table(
    rows: list, border: int = 1, colour: str = LINE, fill: str = PAPER, dashed: bool = False
) -> str:
    look = f'BORDER="{border}" COLOR="{colour}" BGCOLOR="{fill}"' + ' STYLE="dashed"' * dashed
    return f'<TABLE {look} CELLBORDER="0" CELLSPACING="0" CELLPADDING="2">{"".join(rows)}</TABLE>'


def matrix(x: np.ndarray, colour: str) -> str:
    """A cell with a matrix's numbers if it is tiny, else its heat map and its range."""
    if max(x.shape) <= 3:
        return cell(table([row(*(words(number(v), colour) for v in line)) for line in x], border=0))
    small = _shrunk(_shrunk(x, MOST_SQUARES).T, MOST_SQUARES).T
    top = np.abs(small[np.isfinite(small)]).max(initial=0) or 1
    side = 7 if max(small.shape) <= 8 else 4
    square = {"WIDTH": side, "HEIGHT": side, "FIXEDSIZE": "TRUE"}
    rows = [row(*(cell("", BGCOLOR=heat(v / top), **square) for v in line)) for line in small]
    size = f'WIDTH="{side * small.shape[1]}" HEIGHT="{side * len(small)}" FIXEDSIZE="TRUE"'
    grid = f'<TABLE {size} ALIGN="LEFT" BORDER="0" CELLSPACING="0" CELLPADDING="0">{"".join(rows)}'
    return cell(table([row(cell(f"{grid}</TABLE>")), row(words(extent(x), colour))], border=0))


def _shrunk(x: np.ndarray, most: int) -> np.ndarray:
    """At most that many rows. Each shows the largest of the cells that it stands for."""
    parts = np.array_split(x, min(most, len(x)))
    return np.array([np.take_along_axis(p, np.abs(p).argmax(0)[None], 0)[0] for p in parts])


def heat(share: float) -> str:
    if not np.isfinite(share):
        return "#000000"
    full = POSITIVE if share > 0 else NEGATIVE
    return "#" + "".join(f"{round(245 + (c - 245) * abs(share)):02x}" for c in full)
