"""The pieces of Graphviz's HTML-like labels. Whatever text goes in stays text."""

import html
import re
from collections.abc import Callable
from unicodedata import east_asian_width

import numpy as np

from ...arrays.convert import Array
from ..letters import HIGH, LOW
from ..reading.formulas import extent, number

INK, FAINT, LINE, PAPER = "#1b2430", "#566170", "#808b99", "#ffffff"
GRAD, ALARM = "#a03c00", "#d1242f"
POSITIVE, NEGATIVE = (47, 127, 209), (224, 112, 40)
MOST_NUMBERS = 3  # along each side of a matrix that is written out
MOST_SQUARES = 16  # along each side of a heat map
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
    rows: list[str], border: int = 1, colour: str = LINE, fill: str = PAPER, dashed: bool = False
) -> str:
    look = f'BORDER="{border}" COLOR="{colour}" BGCOLOR="{fill}"'
    if dashed:
        look += ' STYLE="dashed"'
    return f'<TABLE {look} CELLBORDER="0" CELLSPACING="0" CELLPADDING="2">{"".join(rows)}</TABLE>'


def matrix(array: Array, colour: str) -> str:
    """A cell with a matrix's numbers if it is tiny, else its heat map and its range."""
    if max(array.shape) <= MOST_NUMBERS:
        rows = [row(*(words(number(entry), colour) for entry in line)) for line in array]
    else:
        rows = [row(cell(_heat_map(array))), row(words(extent(array), colour))]
    return cell(table(rows, border=0))


def _heat_map(array: Array) -> str:
    small = _shrunk(_shrunk(array).T).T
    top = np.abs(small[np.isfinite(small)]).max(initial=0) or 1
    side = 7 if max(small.shape) <= 8 else 4

    def square(entry: float) -> str:
        return cell("", BGCOLOR=heat(entry / top), WIDTH=side, HEIGHT=side, FIXEDSIZE="TRUE")

    rows = "".join(row(*map(square, line)) for line in small)
    size = f'WIDTH="{side * small.shape[1]}" HEIGHT="{side * len(small)}" FIXEDSIZE="TRUE"'
    return f'<TABLE {size} ALIGN="LEFT" BORDER="0" CELLSPACING="0" CELLPADDING="0">{rows}</TABLE>'


def _shrunk(array: Array) -> Array:
    """Few enough rows for a heat map. Each shows the largest of the cells that it stands for."""
    bands = np.array_split(array, min(MOST_SQUARES, len(array)))
    columns = np.arange(array.shape[1])
    return np.array([band[np.abs(band).argmax(axis=0), columns] for band in bands])


def heat(share: float) -> str:
    if not np.isfinite(share):
        return "#000000"
    full = POSITIVE if share > 0 else NEGATIVE
    return "#" + "".join(f"{round(245 + (channel - 245) * abs(share)):02x}" for channel in full)
