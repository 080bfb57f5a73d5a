"""Blocks as Markdown."""

import html
import re

from ..maths.notation import text
from .blocks import EQUALS, Blocks, Grid, Heading, Maths, Plain, Table, Working, in_a_line
from .text import caption, numbered_tables


def as_markdown(blocks: Blocks) -> str:
    return "\n\n".join(map(_block, in_a_line(blocks))) + "\n"


def _block(block: Plain) -> str:
    if isinstance(block, Table):
        rows = [f"| {' | '.join(map(_plain, row))} |" for row in block.lines()]
        return "\n".join([rows[0], "|---" * len(block.header) + "|", *rows[1:]])
    if isinstance(block, Grid):
        title = _plain(text(block.symbol) + caption(block))
        return "\n\n".join([title, *map(_block, numbered_tables(block))])
    if isinstance(block, Working):
        return _plain(EQUALS.join(block.sides(text)))
    return f"## {_plain(block)}" if isinstance(block, Heading) else _plain(block)


def _plain(words: str | Maths) -> str:
    words = re.sub(r"[\\`*_{}\[\]|#~$!]|^[-+=]|(?<=^\d)[.)]", r"\\\g<0>", str(words))
    return html.escape(words, quote=False).replace("\n", "<br>")
