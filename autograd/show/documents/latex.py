"""Blocks as a LaTeX document."""

from ..maths.notation import latex, latex_words
from ..maths.numerals import number, subscript
from .blocks import (
    APART,
    BECOMES,
    EQUALS,
    Blocks,
    Grid,
    Heading,
    Maths,
    Plain,
    Table,
    Working,
    in_a_line,
)
from .text import caption

START = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath, array, longtable}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\renewcommand{\arraystretch}{1.5}
\everymath{\displaystyle}
\setlength{\lineskip}{1ex}
\raggedright
\begin{document}"""
SIGNS = {EQUALS: r"\hspace{0pt}${}={}$", BECOMES: r"${}\to{}$", APART: r"\qquad "}


def as_latex(title: str, blocks: Blocks) -> str:
    body = map(_block, in_a_line(blocks))
    return "\n\n".join([START, rf"\section*{{{latex_words(title)}}}", *body, "\\end{document}\n"])


def _block(block: Plain) -> str:
    if isinstance(block, Table):
        return _table(block)
    if isinstance(block, Grid):
        return _grid(block)
    if isinstance(block, Working):
        return f"${EQUALS.join(block.sides(latex))}$"
    if isinstance(block, Maths):
        return "".join(
            SIGNS.get(part, latex_words(part)) if isinstance(part, str) else f"${latex(part)}$"
            for part in block.parts
        )
    words = latex_words(block).replace(APART, r"\quad ")
    return rf"\subsection*{{{words}}}" if isinstance(block, Heading) else words


def _table(table: Table) -> str:
    rows = table.without_empty_columns()
    widths = [
        6 + min(40, max(len(str(cell)) for cell in column)) for column in zip(*rows, strict=True)
    ]
    room = 1 - 0.03 * len(widths)
    columns = "".join(
        rf">{{\raggedright\arraybackslash}}p{{{room * width / sum(widths):.2f}\linewidth}}"
        for width in widths
    )
    head, *body = (" & ".join(map(_block, row)) + r" \\" for row in rows)
    return "\n".join(
        [rf"\begin{{longtable}}{{{columns}}}", head + r" \hline", *body, r"\end{longtable}"]
    )


def _grid(grid: Grid) -> str:
    if not grid.is_small:
        return f"${latex(grid.symbol)}$" + latex_words(caption(grid))

    def cell(x: float) -> str:
        return r"\rule{3em}{0.4pt}" if grid.blank else latex.numeral(number(x, grid.digits))

    lines = []
    for at, tile in grid.tiles():
        rows = " \\\\\n".join(" & ".join(map(cell, row)) for row in tile)
        matrix = f"\\begin{{bmatrix}}\n{rows}\n\\end{{bmatrix}}"
        lines.append(rf"${latex(grid.symbol)}{subscript(at)} = {matrix}$")
    return "\n\n".join(lines)
