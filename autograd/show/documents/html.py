"""Blocks as HTML, with formulas in MathML, which needs no script and no network."""

import re
from functools import lru_cache
from html import escape

import numpy as np
lazy from latex2mathml.converter import convert

from ...arrays.convert import Array
from ...arrays.ieee import quiet
from ..maths.formulas import Call, Formula
from ..maths.notation import Latex, Piece, Text
from ..maths.numerals import largest, number, subscript
from . import heat
from .blocks import (
    APART,
    BECOMES,
    EQUALS,
    Beside,
    Blocks,
    Fold,
    Grid,
    Heading,
    Maths,
    Table,
    Working,
)
from .text import caption


class _Sealed(Latex):
    """LaTeX with the words in hexadecimal, so that nothing in them can be taken for markup."""

    def words(self, text: str) -> str:
        return rf"\text{{{text.encode().hex()}}}" if text else ""


class Printed(Text):
    """Text with a printer's signs, for arithmetic that must wrap as text does."""

    inner = " · "

    def derivative(self, top: str, bottom: str) -> Piece:
        return Piece(f"∂{top}/∂{bottom}")

    def sign(self, formula: Call) -> str:
        return super().sign(formula).replace("x", "×")


def mathml(formula: Formula) -> str:
    return _converted(_Sealed()(formula))


@lru_cache(maxsize=4096)
def _converted(latex: str) -> str:
    def opened(match: re.Match[str]) -> str:
        words = re.sub("^ | $", "\N{NO-BREAK SPACE}", bytes.fromhex(match[1]).decode())
        return f"<mtext>{escape(words)}</mtext>"

    return re.sub(r"<mtext>(\w*)</mtext>", opened, re.sub(" xmlns=[^>]*", "", convert(latex)))


class Html:
    """Call it on blocks. A page that can be pointed at overrides `marks` and `heat_map`."""

    def __call__(self, blocks: Blocks) -> str:
        return "".join(map(self.block, blocks))

    def block(self, block: Beside | Fold | Table | Grid | Working | Maths | str) -> str:
        if isinstance(block, Beside):
            columns = "".join(f"<div>{self(column)}</div>" for column in block.columns)
            return f'<div class="beside">{columns}</div>'
        if isinstance(block, Fold):
            summary = f"<summary>{escape(block.title)}</summary>"
            return f"<details>{summary}{self(block.blocks)}</details>"
        if isinstance(block, Table):
            return self.table(block)
        if isinstance(block, Grid):
            return self.grid(block)
        if isinstance(block, Working):
            flat = np.ravel_multi_index(block.at, np.shape(block.result.value)) if block.at else 0
            words = escape(EQUALS.join(block.sides(Printed())))
            return f'<p class="working" data-cell="{flat}">{words}</p>'
        if isinstance(block, Maths):
            return f'<p class="maths">{self.line(block)}</p>'
        return (
            f"<h3>{escape(block)}</h3>" if isinstance(block, Heading) else f"<p>{escape(block)}</p>"
        )

    def line(self, line: str | Maths) -> str:
        if isinstance(line, str):
            return escape(line)
        runs = [""]
        for part in line.parts:
            if part == APART:
                runs.append("")
            else:
                sign = " → " if part == BECOMES else part
                runs[-1] += escape(sign) if isinstance(sign, str) else mathml(sign)
        return "".join(f'<span class="run">{run}</span> ' for run in runs) if runs[1:] else runs[0]

    def table(self, table: Table) -> str:
        header, *rows = table.without_empty_columns()
        head = "".join(f"<th>{self.line(cell)}</th>" for cell in header)
        body = "".join(
            "<tr>" + "".join(f"<td>{self.line(cell)}</td>" for cell in row) + "</tr>"
            for row in rows
        )
        return f'<div class="table"><table><thead><tr>{head}</tr></thead>{body}</table></div>'

    @quiet
    def grid(self, grid: Grid) -> str:
        darkest = largest(grid.array) if grid.darkest is None else grid.darkest
        if grid.is_small:
            cells = "".join(_tile(grid, subscript(at), tile, darkest) for at, tile in grid.tiles())
        else:
            cells = self.heat_map(grid, darkest) if grid.array.size and not grid.blank else ""
        title = f'<div class="name">{mathml(grid.symbol)}<span>{caption(grid)}</span></div>'
        cells = f'<div class="cells">{cells}</div>'
        cells += "" if grid.is_small else '<div class="reading"></div>'
        return f'<div class="grid"{self.marks(grid)}>{title}{cells}</div>'

    def marks(self, grid: Grid) -> str:
        return ""

    def heat_map(self, grid: Grid, darkest: float) -> str:
        """Up to 8 tiles each way, of up to 48 squares a side."""
        tiles = heat.shrunk(heat.tiled(grid.array)[:8, :8], 48)
        address, width, height = heat.image(tiles, darkest)
        return f'<img alt="heat map" src="{address}" {image_size(width, height)}>'


def image_size(width: int, height: int) -> str:
    pixels = max(3, min(14, 300 // width, 130 // height))
    return f'width="{width * pixels}" height="{height * pixels}"'


def _tile(grid: Grid, place: str, tile: Array, darkest: float) -> str:
    def cell(x: float) -> str:
        if grid.blank:
            return "<td></td>"
        share = float(heat.strength(np.array(x), darkest))
        tint = f' style="--{"up" if x > 0 else "down"}:{abs(share):.2f}"' if abs(share) > 0 else ""
        return f"<td{tint}>{number(x, grid.digits)}</td>"

    head = f"<th>{place}</th>" + "".join(f"<th>{j}</th>" for j in range(tile.shape[1]))
    rows = [
        f"<tr><th>{i if grid.array.ndim > 1 else ''}</th>{''.join(map(cell, row))}</tr>"
        for i, row in enumerate(tile)
    ]
    return f"<table><tr>{head}</tr>{''.join(rows)}</table>"
