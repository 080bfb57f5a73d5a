"""The pieces of Graphviz's HTML-like labels. Whatever text goes in stays text."""

import html
import re
from collections.abc import Callable
from unicodedata import east_asian_width
from xml.etree import ElementTree

import numpy as np

from ...arrays.convert import Array
from ...arrays.ieee import quiet
from ..documents.heat import NEGATIVE, POSITIVE, shrunk, strength, tiled
from ..letters import HIGH, LOW
from ..maths.numerals import number

INK, FAINT, LINE, PAPER = "#1b2430", "#566170", "#808b99", "#ffffff"
GRAD, ALARM = "#a03c00", "#d1242f"
FILL = {
    "data": "#dff2e1", "input": "#dff2e1", "parameter": "#dcebfc", "result": "#ffe9b3",
    "inner": "#eceff3",
}  # fmt: skip
MOST_SQUARES, MOST_TILES = 8, 3  # along each side of a heat map; side by side
SMALL = set(HIGH + LOW)
NARROW = set(" .,:;'()[]*/-ijlftr")


def words(
    text: str, colour: str = INK, span: int = 1, bold: bool = False, width: int = 0, **look: str
) -> str:
    """A cell of text. We set its least size, since the viewer's font is not Graphviz's."""
    lines = [line[i : i + 100] for line in text.split("\n") for i in range(0, len(line) or 1, 100)]
    lines = lines if len(lines) <= 12 else [*lines[:11], "..."]
    needed = max(sum(map(_width, line)) for line in lines) * (1.08 if bold else 1)
    lines = [f'<FONT COLOR="{colour}">{_escaped(line or " ")}</FONT>' for line in lines]
    content = "<BR/>".join(f"<B>{line}</B>" if bold else line for line in lines)
    return cell(content, COLSPAN=span, BALIGN="LEFT", **look, WIDTH=max(width, round(needed) + 5))


def _escaped(line: str) -> str:
    return html.escape(line).replace("\\", "\\\\").replace("]", "&#93;")


def without_words(source: str) -> tuple[str, Callable[[str], str]]:
    """The DOT with a dot for each line of words, and a function that puts them back in its SVG.

    Each dot's colour is its number.
    """
    taken: list[str] = []

    def take(match: re.Match[str]) -> str:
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


def cell(content: str, **look: str | int) -> str:
    options = "".join(f' {key}="{value}"' for key, value in look.items())
    return f'<TD ALIGN="LEFT"{options}>{content}</TD>'


def row(*cells: str) -> str:
    return f"<TR>{''.join(cells)}</TR>"


def table(
    rows: list[str],
    border: int = 1,
    colour: str = LINE,
    fill: str = PAPER,
    dashed: bool = False,
    padding: int = 2,
) -> str:
    look = f'BORDER="{border}" COLOR="{colour}" BGCOLOR="{fill}"'
    if dashed:
        look += ' STYLE="dashed"'
    spacing = f'CELLBORDER="0" CELLSPACING="0" CELLPADDING="{padding}"'
    return f"<TABLE {look} {spacing}>{''.join(rows)}</TABLE>"


def numbers_grid(array: Array, colour: str) -> str:
    rows = [row(*(words(number(x), colour) for x in line)) for line in np.atleast_2d(array)]
    return cell(table(rows, border=0, padding=1), CELLPADDING=1, COLSPAN=3)


@quiet
def heat_map(array: Array, darkest: float) -> tuple[str, bool]:
    """A cell with the first few of an array's tiles; and whether that leaves anything out."""
    every = tiled(array)
    every = every.swapaxes(0, 1) if every.shape[1] == 1 else every
    tiles = shrunk(every[0, : MOST_TILES if array.ndim > 3 else 1], MOST_SQUARES)
    side = 3 if max(tiles.shape) > 4 else 6

    def square(x: float) -> str:
        fill = heat(float(strength(np.array(x), darkest))) if np.isfinite(x) else "#000000"
        return cell("", BGCOLOR=fill, WIDTH=side, HEIGHT=side, FIXEDSIZE="TRUE")

    def tile(matrix: Array) -> str:
        rows = "".join(row(*map(square, line)) for line in matrix)
        size = f'WIDTH="{side * matrix.shape[1]}" HEIGHT="{side * len(matrix)}" FIXEDSIZE="TRUE"'
        return cell(f'<TABLE {size} BORDER="0" CELLSPACING="0" CELLPADDING="0">{rows}</TABLE>')

    inner = table([row(*map(tile, tiles))], border=0, padding=1)
    return cell(inner, CELLPADDING=0), tiles.size < array.size


def width_of(label: str) -> float:
    """In points, near enough to plan the rows of a picture."""

    def across(part: ElementTree.Element) -> float:
        inner = [across(child) for child in part if child.tag in ("TABLE", "TR", "TD")]
        whole = sum(inner) if part.tag == "TR" else max(inner, default=0)
        return max(whole, float(part.get("WIDTH", 0))) + 2 * float(part.get("BORDER", 0))

    return across(ElementTree.fromstring(label))


def heat(share: float) -> str:
    full = POSITIVE if share > 0 else NEGATIVE
    return "#" + "".join(f"{round(245 + (channel - 245) * abs(share)):02x}" for channel in full)
