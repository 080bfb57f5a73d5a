"""One content, three forms: text for a terminal, HTML and Markdown. All of it stays text."""

import html
import os
import re
import sys
import textwrap
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from itertools import zip_longest
from pathlib import Path
from string import Template
from typing import NamedTuple, TypeAlias, TypeVar

from .letters import to_ascii

COLUMNS, GAP = 80, 3
INDENT = "    "

T = TypeVar("T")
FilePath: TypeAlias = str | os.PathLike[str]


class Heading(str):
    """A line that starts a part."""


class Maths(str):
    """A line of arithmetic."""


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


Block: TypeAlias = Heading | Maths | Table | str
Blocks: TypeAlias = list[Block]


def shortened(
    header: list[str], rows: Sequence[T], most: int, cells: Callable[[T], list[str]]
) -> Blocks:
    """A table of the first rows, which says how many it left out."""
    blocks: Blocks = [Table(header, [cells(row) for row in rows[:most]])]
    if len(rows) > most:
        blocks.append(f"... and {len(rows) - most:,} more.")
    return blocks


class Shown:
    """Shows its `blocks()` at a prompt and in a notebook."""

    def blocks(self) -> Blocks:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str | None:
        style = ".chalkgrad :is(td,th){text-align:left}.chalkgrad *{white-space:pre-wrap}"
        classes = "chalkgrad tex2jax_ignore mathjax_ignore"  # a $ in a label is not TeX
        return f'<div class="{classes}"><style>{style}</style>{as_html(self.blocks())}</div>'


def for_terminal(text: str) -> str:
    text = text.replace("\n", "\\n")
    try:
        text.encode(getattr(sys.stdout, "encoding", None) or "utf-8")
    except UnicodeEncodeError:
        return to_ascii(text)
    return text


def as_text(blocks: Blocks) -> str:
    lines: list[str] = []
    for block in blocks:
        if isinstance(block, Table):
            lines += ["", *_text_table(block), ""]
        elif isinstance(block, Heading):
            lines += ["", *_wrap(for_terminal(block), COLUMNS, INDENT)]
        elif isinstance(block, Maths):
            lines += _wrap(for_terminal(block), COLUMNS, INDENT)
        else:
            lines += textwrap.wrap(for_terminal(block), COLUMNS)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")


def _wrap(text: str, width: int, indent: str = "") -> list[str]:
    """Break before an = if that is enough, and between words if not."""
    sides = re.split(" (?== )", text)
    if max(map(len, sides)) <= width - len(indent):
        text = " ".join(side.replace(" ", "\0") for side in sides)
    lines = textwrap.wrap(text, width, subsequent_indent=indent, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines] or [""]


def _text_table(table: Table) -> list[str]:
    rows = [[for_terminal(cell) for cell in row] for row in (table.header, *table.rows)]
    columns = [column for column in zip(*rows, strict=True) if any(column)]
    widths = [min(max(map(len, column)), COLUMNS) for column in columns]
    while sum(widths) + GAP * (len(widths) - 1) > COLUMNS:
        widths[widths.index(max(widths))] -= 1
    lines = []
    for row in zip(*columns, strict=True):
        cells = [_wrap(cell, width) for cell, width in zip(row, widths, strict=True)]
        for line in zip_longest(*cells, fillvalue=""):
            parts = [part.ljust(width) for part, width in zip(line, widths, strict=True)]
            lines.append((" " * GAP).join(parts).rstrip())
    return lines


def as_html(blocks: Blocks) -> str:
    def tag(name: str, text: str) -> str:
        return f"<{name}>{html.escape(text)}</{name}>"

    def one(block: Block) -> str:
        if isinstance(block, Table):
            used = [any(column) for column in zip(block.header, *block.rows, strict=True)]
            rows = [
                "".join(tag(kind, cell) for cell, keep in zip(row, used, strict=True) if keep)
                for kind, row in [("th", block.header), *(("td", row) for row in block.rows)]
            ]
            head, *body = (f"<tr>{cells}</tr>" for cells in rows)
            return f'<div class="table"><table><thead>{head}</thead>{"".join(body)}</table></div>'
        if isinstance(block, Maths):
            return f"<p>{tag('code', block)}</p>"
        return tag("h3" if isinstance(block, Heading) else "p", block)

    return "".join(map(one, blocks))


def as_markdown(blocks: Blocks) -> str:
    def plain(text: str) -> str:
        text = re.sub(r"[\\`*_{}\[\]|#~$!]|^[-+=]|(?<=^\d)[.)]", r"\\\g<0>", text)
        return html.escape(text, quote=False).replace("\n", "<br>")

    def one(block: Block) -> str:
        if isinstance(block, Table):
            rows = [f"| {' | '.join(map(plain, row))} |" for row in (block.header, *block.rows)]
            return "\n".join([rows[0], "|---" * len(block.header) + "|", *rows[1:]])
        return f"## {plain(block)}" if isinstance(block, Heading) else plain(block)

    return "\n\n".join(map(one, blocks)) + "\n"


def asset(path: str) -> str:
    """A file that comes with this package, such as "sheets/sheet.css"."""
    return files(__package__).joinpath(path).read_text("utf-8")


def page(title: str, body: str, style: str) -> str:
    """A whole HTML file that needs no network."""
    styles = asset("page.css") + asset(style)
    return Template(asset("page.html")).substitute(
        title=html.escape(title), style=styles, body=body
    )


def framed(whole_page: str) -> str:
    """A page inside a notebook. A frame keeps its keys and styles apart from its neighbours'."""
    fit = (
        "const body = this.contentDocument.body; new ResizeObserver(() => "
        "this.style.height = body.offsetHeight + 4 + 'px').observe(body)"
    )
    style = "width:100%;height:640px;border:0"
    return f'<iframe style="{style}" onload="{fit}" srcdoc="{html.escape(whole_page)}"></iframe>'


def write(path: FilePath, makers: Mapping[str, Callable[[], str | bytes]]) -> None:
    """Write the one file, in the form that its suffix asks for. It is made before it is opened."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in makers:
        raise ValueError(f"Cannot tell what to write to {path}: end it in {' or '.join(makers)}.")
    content = makers[path.suffix.lower()]()
    path.write_bytes(content.encode() if isinstance(content, str) else content)
