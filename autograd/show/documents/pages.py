"""Where blocks go: a prompt, a notebook, or a file of their own."""

import base64
import os
from collections.abc import Callable, Mapping
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

from .blocks import Blocks
from .html import Html
from .text import as_text

type FilePath = str | os.PathLike[str]
MOST_ROWS = 40  # of a table that shows itself unasked


class Shown:
    """Shows its `blocks()` at a prompt and in a notebook."""

    def blocks(self) -> Blocks:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.blocks(), MOST_ROWS)

    def __str__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str | None:
        return in_notebook(Html()(self.blocks()), f"<pre>{escape(repr(self))}</pre>")


def asset(path: str) -> str:
    """A file that comes with `show`, such as "sheets/sheet.css"."""
    return files("autograd.show").joinpath(path).read_text("utf-8")


def page(title: str, body: str, style: str) -> str:
    """A whole HTML file that needs no network."""
    styles = "".join(map(asset, ["documents/blocks.css", "documents/page.css", style]))
    whole = Template(asset("documents/page.html"))
    return whole.substitute(
        title=escape(title), style=styles, body=body, theme=asset("documents/theme.js")
    )


def in_notebook(html: str, still: str) -> str:
    """HTML in a notebook's own colours.

    A notebook that is not trusted strips frames, drawings, MathML and style sheets. So it is a
    style sheet that shows `html`, and hides `still`.
    """
    classes = "chalkgrad tex2jax_ignore mathjax_ignore"  # a $ in a label is not TeX
    style = f"<style>{asset('documents/blocks.css')}</style>"
    both = f'<div class="live" style="display:none">{html}</div><div class="still">{still}</div>'
    return f'<div class="{classes}">{style}{both}</div>'


def framed(whole_page: str, svg: str, words: str) -> str:
    """A page inside a notebook. A frame keeps its keys and styles apart from its neighbours'."""
    fit = (
        "const body = this.contentDocument.body; new ResizeObserver(() => "
        "this.style.height = body.offsetHeight + 4 + 'px').observe(body)"
    )
    style = "width:100%;height:640px;border:0"
    frame = f'<iframe style="{style}" onload="{fit}" srcdoc="{escape(whole_page)}"></iframe>'
    return in_notebook(frame, f"{still_picture(svg)}<pre>{escape(words)}</pre>")


def still_picture(svg: str) -> str:
    return f'<img alt="The graph" src="{address_of(svg)}">'


def address_of(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def write(path: FilePath, makers: Mapping[str, Callable[[], str | bytes]]) -> None:
    """Write the one file, in the form that its suffix asks for. It is made before it is opened."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in makers:
        raise ValueError(f"Cannot tell what to write to {path}: end it in {' or '.join(makers)}.")
    content = makers[path.suffix.lower()]()
    path.write_bytes(content.encode() if isinstance(content, str) else content)
