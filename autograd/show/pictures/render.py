"""Run Graphviz."""

import importlib.util
import re
import shutil
import subprocess
import sys
from pathlib import Path

from .labels import without_words

# Graphviz runs in a process of its own. There it can be timed out and interrupted, and its
# grumbling about the machine's font settings stays off the user's screen.
RENDER = """import sys; sys.path.append(sys.argv[1]); import pygraphviz
for source in sys.stdin.buffer.read().decode().split("\\0"):
    graph = pygraphviz.AGraph(string=source)
    sys.stdout.buffer.write(graph.draw(format=sys.argv[2], prog="dot"))"""
SECONDS = 30


def render(sources: list[str], form: str) -> bytes:
    """The drawings, one after another."""
    if found := importlib.util.find_spec("pygraphviz"):
        packages = Path(str(found.origin)).parents[1]
        command, between = [sys.executable, "-P", "-c", RENDER, str(packages), form], "\0"
    elif shutil.which("dot"):
        command, between = ["dot", f"-T{form}"], "\n"
    else:
        raise RuntimeError(
            "Drawing needs Graphviz. Run pip install 'pygraphviz>=2', or install the dot program "
            "from graphviz.org. Saving as .dot needs neither."
        )
    try:
        given = between.join(sources).encode()
        done = subprocess.run(command, input=given, capture_output=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        raise ValueError(
            "This layout takes too long. Pass focus=node, or a coarser level."
        ) from None
    if done.returncode:
        raise RuntimeError(f"Graphviz failed: {done.stderr.decode(errors='replace')[-500:]}")
    return done.stdout


def as_svgs(sources: list[str]) -> list[str]:
    """An SVG is shown in the viewer's font, not this machine's. So Graphviz lays out dots in
    cells of the sizes that we set, and then the words go back in."""
    dotted, restorers = zip(*map(without_words, sources), strict=True)
    svgs = re.findall(r"(?s)<svg.*?</svg>\n", render(list(dotted), "svg").decode())
    fitted = 'style="font-size-adjust: ch-width 0.556"'  # any font, as wide as Helvetica
    return [
        restore(re.sub(r"<title>.*?</title>\n|<!--.*?-->\n", "", svg)).replace(
            "<svg", f"<svg {fitted}", 1
        )
        for svg, restore in zip(svgs, restorers, strict=True)
    ]
