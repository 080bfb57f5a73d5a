"""The project as a whole: its docs, its public names, and which part may import which."""

import ast
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import autograd
import autograd.toolkit
import nn

ROOT = Path(__file__).parent.parent
docs = SimpleNamespace(**runpy.run_path(str(ROOT / "docs" / "examples.py")))
every_page = pytest.mark.parametrize("page", docs.PAGES, ids=lambda page: page.name)
PUBLIC = [(package, name) for package in (autograd, nn) for name in package.__all__]


@every_page
def test_examples_run_and_draw_their_pictures(page):
    docs.run(page)
    assert all(Path(name).exists() for name in docs.pictures(page))


@pytest.mark.peer
def test_the_example_that_needs_pytorch():
    docs.run(ROOT / "docs" / "other-libraries.md", with_torch=True)
    assert Path("model.npz").exists()


@every_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
        assert (page.parent / file).is_file()
        if anchor:
            text = (page.parent / file).read_text("utf-8").lower()
            assert f"# {anchor.replace('-', ' ')}\n" in text


def test_every_public_name_is_in_the_api_page_and_has_an_example():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    for package, name in PUBLIC:
        thing = getattr(package, name)
        assert re.search(rf"`{name}[`(]", page), name
        assert ">>>" in thing.__doc__, name
        for member in dir(thing) if isinstance(thing, type) and name != "History" else ():
            found = inspect.getattr_static(thing, member)
            if member[0] != "_" and (inspect.isfunction(found) or isinstance(found, property)):
                assert ">>>" in inspect.getdoc(getattr(thing, member)), (name, member)


def imports(path):
    """Each name that a file imports, in full, and each that it reaches through `ag.`."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [*package[: len(package) + 1 - node.level]] if node.level else []
            yield from (".".join(filter(None, [*base, node.module, a.name])) for a in node.names)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in (
            "ag",
            "autograd",
        ):
            yield f"autograd.{node.attr}"


@pytest.mark.parametrize(
    ("files", "forbidden"),
    [
        ("autograd/*.py", ("nn.", "autograd.show", "autograd.compiler")),
        ("autograd/show/*.py", ("nn.", "autograd.compiler")),
        ("autograd/compiler/*.py", ("nn.", "autograd.show")),
    ],
)
def test_imports_run_one_way(files, forbidden):
    fronts = [
        ROOT / "autograd" / name for name in ("__init__.py", "toolkit.py")
    ]  # they only export
    for path in set(ROOT.glob(files)) - set(fronts):
        assert not [name for name in imports(path) if f"{name}.".startswith(forbidden)], path
    for path in fronts:
        assert not [name for name in imports(path) if f"{name}.".startswith("nn.")], path


def test_nn_uses_only_public_names():
    allowed = {f"{m.__name__}.{name}" for m in (autograd, autograd.toolkit) for name in m.__all__}
    private = {*autograd.Node.__slots__, *autograd.Tensor.__slots__, "_owner", "_at", "_now"}
    private = "|".join(name for name in private if name[0] == "_")
    for path in ROOT.glob("nn/*.py"):
        assert {name for name in imports(path) if name.startswith("autograd.")} <= allowed, path
        assert not re.findall(rf"\.({private})\b", path.read_text("utf-8")), path


def test_importing_loads_only_numpy():
    code = "import sys, numpy; a = {*sys.modules}; import autograd, nn; print(*{*sys.modules} - a)"
    names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    loaded = {name.split(".")[0] for name in names}
    assert loaded - set(sys.stdlib_module_names) <= {"autograd", "nn", "numpy"}
    assert {"autograd", "nn"} <= loaded


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
        nn.plot_history({"loss": [1]})
