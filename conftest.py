"""Set-up shared by the tests and by the examples in docstrings."""

import os
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import settings

import autograd
import nn

os.environ["MPLBACKEND"] = "Agg"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
collect_ignore = [] if find_spec("llvmlite") else ["autograd/compiler"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Where llvmlite has no wheel, a test that turns out to need it is skipped."""
    report = yield
    if report.failed and not find_spec("llvmlite") and "'jit' extra" in report.longreprtext:
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "needs the jit extra")
    return report


@pytest.fixture(autouse=True)
def clean_slate(doctest_namespace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.random.seed(0)
    public = {
        name: getattr(package, name) for package in (autograd, nn) for name in package.__all__
    }
    doctest_namespace.update(public, np=np, nn=nn)
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
