"""The project as a whole: its docs, its public names, its types, and the one-file engine."""

import ast
import inspect
import math
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import autograd
import nn
from autograd import engine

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
                assert inspect.getdoc(getattr(thing, member)), (name, member)


def test_the_api_page_lists_numpys_functions_from_the_tables():
    listing = SimpleNamespace(**runpy.run_path(str(ROOT / "docs" / "numpy_list.py")))
    assert listing.PAGE.read_text("utf-8") == listing.page(), "run python docs/numpy_list.py"


def parsed(pattern):
    return [(path, ast.parse(path.read_text("utf-8"))) for path in ROOT.glob(pattern)]


def test_nn_uses_only_documented_names():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    for path, tree in parsed("nn/**/*.py"):
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and str(node.module).startswith("autograd"):
                assert node.module.count(".") <= 1, path
                assert all(re.search(rf"`{name.name}[`(]", page) for name in node.names), path


@pytest.mark.parametrize("package", ["nn", "autograd/show", "autograd/compiler"])
def test_no_private_field_of_a_node_is_used_outside_the_engine(package):
    nodes = [autograd.Value(1), autograd.Tensor(1), autograd.Tensor(1).storage]
    private = {name for node in nodes for name in dir(node) if re.match("_[a-z]", name)}
    for path, tree in parsed(f"{package}/**/*.py"):
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and node.attr in private - {"_state"}:
                assert getattr(node.value, "id", None) == "self", (path, node.attr)


def test_the_engine_is_short_and_runs_alone_on_the_standard_library():
    assert len((ROOT / "autograd" / "engine.py").read_text("utf-8").splitlines()) <= 250
    Path("alone").mkdir()
    for name in ("engine.py", "hooks.py", "methods.py"):
        shutil.copy(ROOT / "autograd" / name, "alone")
    code = "from alone.engine import Value; w = Value(4); ((3*w - 5)**2).backward(); print(w.grad)"
    assert subprocess.check_output([sys.executable, "-S", "-E", "-c", code]).strip() == b"42.0"


def test_an_op_added_to_the_engine_works_with_the_rest():
    sinh = engine.Op("sinh", math.sinh, lambda x, out: math.cosh(x))
    x = autograd.Value(0.5)
    y = engine.apply(sinh, x)
    y.backward()
    assert x.grad == math.cosh(0.5)
    assert "sinh(x)" in str(autograd.walkthrough(y))
    assert autograd.gradcheck(sinh, 0.5)
    with pytest.warns(RuntimeWarning, match="sinh"):
        sinh(autograd.Value(1000))


def test_a_type_checker_knows_the_results_and_finds_mistakes():
    Path("use.py").write_text(
        "import nn\n"
        "from autograd import Tensor, Value, exp\n"
        "x, t = Value(1), Tensor([[1, 2]])\n"
        "reveal_type((x * 2).sin() / exp(x) ** 2)\n"
        "reveal_type((x * t @ t.T).relu().cumsum().ravel().sum() % 2)\n"
        "reveal_type(nn.MLP(2, [1]).layers[0].weight)\n"
        "(x * 2).sum()\n"
        "x + 'one'\n"
        "t.mean(dim=0)\n"
        "nn.mse(t, t, reduction='average')\n"
    )
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "use.py"]
    env = {**os.environ, "MYPYPATH": str(ROOT)}
    said = subprocess.run(command, env=env, capture_output=True, text=True).stdout
    assert re.findall(r'type is ".*\.(\w+)"', said) == ["Value", "Tensor", "Tensor"]
    assert re.findall(r"use.py:(\d+): error", said) == ["7", "8", "9", "10"]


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
