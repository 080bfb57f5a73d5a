"""An op on whole arrays, from `define_op(..., backward=...)`, in every view."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd as ag
from autograd import Tensor, Value, diagnose, draw, explain, walkthrough


def in_ops(upstream, a, b):
    return upstream[::-1] * b, (upstream[::-1] * a).sum()


def in_numpy(upstream, a, b):
    flipped = np.zeros(a.shape)
    flipped[::-1] = upstream.astype(float)
    return flipped * b, np.vdot(flipped, a)


def graph(backward, name="flip", size=3):
    flip = ag.define_op(name, lambda a, b: a[::-1] * b, backward=backward)
    a, b = Tensor(np.arange(size) + 1, "a"), Value(2.0, "b")
    out = flip(a, b)
    out.label = "out"
    return (out * out).sum(), a, b


@pytest.mark.parametrize("name", ["flip", "linear", "{0} / {} axis=None"])
@pytest.mark.parametrize(
    ("backward", "rule"),
    [(in_ops, "dloss/dout[::-1] * b "), (in_numpy, "dloss/dout times the slopes of")],
)
def test_every_view(backward, rule, name):
    loss, a, b = graph(backward, name)
    loss.backward()
    assert f"out = {name}(a, b)" in draw(loss, local=True).svg
    assert diagnose(loss).ok
    assert_allclose(sum(path.product for path in explain(loss, a).paths), a.grad)

    walk = walkthrough(loss, lr=0.01)
    assert f"dloss/da = {rule}" in str(walk)
    assert str(walk.cell(a, 0)).endswith("= 4 x 2 = 8")
    assert set(re.findall(r"\d+ x \d+|56$", str(walk.cell(b)))) == {
        "12 x 3",
        "8 x 2",
        "4 x 1",
        "56",
    }
    assert walk.nudge(b).slope == pytest.approx(b.grad, rel=0.01)
    assert "It fell." in str(walk.end())
    walk.save("walk.html")


def test_a_large_result_gives_the_total_of_a_cell_without_its_terms():
    loss, a, _ = graph(in_numpy, size=1000)
    assert str(walkthrough(loss).cell(a, 0)) == "dloss/da[0] = 8"


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("start", "kind"), [(-1, "forward"), (0, "backward")])
def test_diagnose_blames_it(start, kind):
    root = ag.define_op("root", np.sqrt, backward=lambda upstream, a: upstream / (2 * np.sqrt(a)))
    loss = root(Tensor([start, 4])).sum()
    (finding,) = diagnose(loss).findings
    assert (finding.kind, finding.op) == (kind, "root")
    assert "root(" in str(walkthrough(loss))
