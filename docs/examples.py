"""Run the examples in the README and the docs. As a script, it redraws the pictures in img/.

A `python` block is run, and a `pycon` block must print what it shows. A block that starts with a
comment naming a source file is an excerpt, which must be in that file. A page's blocks share names.
"""

import contextlib
import doctest
import re
import shutil
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(page, language="python|pycon"):
    return re.findall(rf"^```({language})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pictures(page):
    return re.findall(r"img/([\w.-]+)\)", page.read_text("utf-8"))


def run(page, with_torch=False):
    names = {"__name__": "example"}
    for language, code in blocks(page):
        if source := re.match(r"# (\S+\.py)\n", code):
            assert code[source.end() :] in (DOCS.parent / source[1]).read_text("utf-8"), code
        elif language == "pycon":
            code = re.sub(r"(?m)^\n", "<BLANKLINE>\n", code)
            test = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
            assert not runner.run(test, clear_globs=False).failed, page.name
            names = test.globs
        elif with_torch or "import torch" not in code:
            exec(code, names)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for page in PAGES:
            run(page)
            for name in pictures(page):
                print(shutil.copy(name, DOCS / "img"))
