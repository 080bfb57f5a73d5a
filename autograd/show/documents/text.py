"""Blocks for a terminal."""

import re
import sys
import textwrap
from itertools import zip_longest

from ..letters import to_ascii
from ..maths.notation import text
from ..maths.numerals import number, subscript
from .blocks import EQUALS, Blocks, Grid, Heading, Maths, Table, Working, in_a_line

COLUMNS, GAP = 80, 3
INDENT = "    "


def for_terminal(words: str) -> str:
    words = words.replace("\n", "\\n")
    try:
        words.encode(getattr(sys.stdout, "encoding", None) or "utf-8")
    except UnicodeEncodeError:
        return to_ascii(words)
    return words


def as_text(blocks: Blocks, most_rows: int | None = None) -> str:
    lines: list[str] = []
    for block in in_a_line(blocks):
        if isinstance(block, Table):
            lines += ["", *_table(Table(block.header, block.rows[:most_rows])), ""]
            if most_rows and len(block.rows) > most_rows:
                lines.append(f"... and {len(block.rows) - most_rows:,} more, which print() shows.")
        elif isinstance(block, Grid):
            lines += ["", *_grid(block), ""]
        elif isinstance(block, Heading):
            lines += ["", *_wrap(block)]
        elif isinstance(block, Working):
            lines += [*_wrap(EQUALS.join(block.sides(text))), ""]
        elif isinstance(block, Maths):
            lines += _wrap(str(block))
        else:
            lines += textwrap.wrap(for_terminal(block), COLUMNS)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")


def _wrap(words: str, width: int = COLUMNS, indent: str = INDENT) -> list[str]:
    """Break at a wide gap if that is enough; else before an =, a + or any word."""
    room = width - len(indent)

    def glued(part: str, breaks: list[str]) -> str:
        if len(part) <= room:
            return part.replace(" ", "\0")
        if not breaks:
            return part
        return " ".join(glued(x, breaks[1:]) for x in re.split(breaks[0], part))

    words = glued(for_terminal(words), ["(?<=   ) (?! )", " (?== )", r" (?=\+ )"])
    lines = textwrap.wrap(words, width, subsequent_indent=indent, break_on_hyphens=False)
    return [line.replace("\0", " ").rstrip() for line in lines] or [""]


def _table(table: Table) -> list[str]:
    rows = [[for_terminal(str(cell)) for cell in row] for row in table.without_empty_columns()]
    widths = [min(max(map(len, column)), COLUMNS) for column in zip(*rows, strict=True)]
    while sum(widths) + GAP * (len(widths) - 1) > COLUMNS:
        widths[widths.index(max(widths))] -= 1
    lines = []
    for row in rows:
        cells = [_wrap(cell, width, "") for cell, width in zip(row, widths, strict=True)]
        for line in zip_longest(*cells, fillvalue=""):
            parts = [part.ljust(width) for part, width in zip(line, widths, strict=True)]
            lines.append((" " * GAP).join(parts).rstrip())
    return lines


def caption(grid: Grid) -> str:
    """What follows a grid's name: its shape, and its range if its numbers are not written out."""
    if grid.is_small or grid.blank or not grid.array.size:
        return f", shape {grid.array.shape}"
    return f", {number(grid.array, grid.digits)}"


def numbered_tables(grid: Grid) -> list[Table]:
    """A small grid's numbers, with the rows and columns numbered."""
    tables = []
    for at, tile in grid.tiles() if grid.is_small else ():
        rows: list[list[str | Maths]] = [
            [
                f"[{i}]" if grid.array.ndim > 1 else "",
                *("" if grid.blank else number(x, grid.digits) for x in row),
            ]
            for i, row in enumerate(tile)
        ]
        tables.append(Table([subscript(at), *(f"[{j}]" for j in range(tile.shape[1]))], rows))
    return tables


def _grid(grid: Grid) -> list[str]:
    lines = _wrap(text(grid.symbol) + caption(grid))
    for table in numbered_tables(grid):
        rows = [[str(cell) or "______" for cell in row[1:]] for row in table.lines()]
        labels = [str(row[0]) for row in table.lines()]
        margin, width = max(map(len, labels)), 2 + max(len(cell) for row in rows for cell in row)
        across = (COLUMNS - margin) // width
        for start in range(0, len(rows[0]), across):
            for label, row in zip(labels, rows, strict=True):
                cells = [cell.rjust(width) for cell in row[start : start + across]]
                lines.append(label.rjust(margin) + "".join(cells))
    return lines
