"""Steps on arrays: what is printed is read back, worked out, and compared with `backward()`."""

import re
from pathlib import Path
from xml.etree import ElementTree

import models
import numpy as np
import pytest
from examples import LABELS, labelled
from numpy.testing import assert_allclose
from programs import tensor_program
from records import OPS, RECORDS, name

import autograd as ag
import nn
from autograd import Tensor, Value, walkthrough
from autograd.show.documents.blocks import Grid, in_a_line
from autograd.show.maths.notation import text

FUNCTIONS = {**OPS, "abs": abs, "max": max, "min": min, "prod": lambda *xs: np.prod(xs)}


def work_out(words):
    return eval(words.replace(" x ", " * "), FUNCTIONS)


def check_cells(loss):
    """Every cell of every step. Returns how many had their arithmetic written out."""
    walk, worked = walkthrough(loss, 0.1, digits=12), 0
    loss.backward()
    true = {item.name: item.node.grad for item in walk.snapshot.items if item.tracked}
    for step in walk:
        for task in (task for inner in (step, *step.inside) for task in inner.tasks):
            result = task.result
            if task.kind == "gradient" and not result.note:
                assert_allclose(result.value, true[result.name], rtol=1e-9, atol=1e-12)
            for at in list(np.ndindex(np.shape(result.value)))[:: 1 + np.size(result.value) // 6]:
                *_, numbers, printed = task.working(at).sides(text)
                assert float(printed) == pytest.approx(
                    np.asarray(result.value)[at], rel=1e-10, nan_ok=True
                )
                if re.search(r" [-+x/] |\(", numbers) and not re.search(r"\[|more|^d", numbers):
                    assert work_out(numbers) == pytest.approx(
                        float(printed), rel=1e-5, abs=1e-8, nan_ok=True
                    )
                    worked += 1
    return worked


@pytest.mark.parametrize("seed", range(30))
def test_the_printed_arithmetic_of_random_programs_gives_the_true_gradients(seed):
    inputs, run = tensor_program(seed)
    assert check_cells(run(ag, *(Tensor(x, f"p{i}") for i, x in enumerate(inputs)))) > 20


@pytest.mark.parametrize("record", RECORDS, ids=name)
def test_the_printed_arithmetic_of_every_op(record):
    inputs = [Tensor(x, f"p{i}") for i, x in enumerate(record.inputs(0))]
    assert check_cells(np.sum(ag.sin(record.call(*inputs)))) > 1


@pytest.mark.parametrize("seed", range(30))
def test_the_printed_rules_run_as_python(seed):
    inputs, run = tensor_program(seed)
    loss = run(ag, *(Tensor(x, f"p{i}") for i, x in enumerate(inputs)))
    loss.label = "L"
    walk, ran = walkthrough(loss), 0
    loss.backward()
    names = FUNCTIONS | {"broadcast_to": np.broadcast_to, "softmax": ag.softmax}
    for item in walk.snapshot.items:
        names |= {item.name: np.asarray(item.value), f"d_{item.name}": np.asarray(item.node.grad)}
    for task in (task for step in walk if step.rows for task in step.tasks):
        if task.has_arrays and task.formula and task.operands:
            rule = text(task.formula).replace("dL/d", "d_")
            if not re.search(r"array\(|concatenate|stack", rule):
                assert_allclose(eval(rule, names), task.result.value, rtol=1e-5, atol=1e-9)
                ran += 1
    assert ran > 5


def words(thing):
    return " ".join(str(thing).split())


def test_a_small_network_reads_like_the_textbook():
    loss = models.small()
    loss.label = "L"
    walk = walkthrough(loss)
    assert [step.name for step in walk if step.phase == "forward"] == ["Z¹", "H", "O", "L"]
    last_layer, softmax = words(walk.goto("W2")), words(walk.goto("L"))
    assert "dL/dW² = dL/dO.T @ H (3, 5) @ (5, 6) -> (3, 6)" in last_layer
    assert re.search(r"dL/dW²\[(\d), (\d)] = column \1 of dL/dO \. column \2 of H = ", last_layer)
    assert "L = cross_entropy(O, y)" in softmax
    assert "dL/dO = (probability - target) / 5" in softmax
    assert "y, shape (5,) [0] [1] [2] [3] [4] 0 2 1 1 0" in softmax
    assert "array(" not in str(walk)
    assert [step.symbols for step in walk.current.inside][-1] == "log_softmax(O, axis=-1)"
    assert walk.goto(walk.current.inside[1].name).name == "L"


TARGETS = {
    "mse": [1, 0, 2], "mae": [1, 0, 2], "huber": [1, 0, 3], "hinge": [1, -1, 1],
    "binary_cross_entropy": [1, 0, 0.3], "binary_cross_entropy_with_logits": [1, 0, 1],
    "cross_entropy": [0.2, 0.3, 0.5],
}  # fmt: skip


@pytest.mark.parametrize("loss", TARGETS)
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("kind", [Tensor, lambda xs: list(map(Value, xs))])
def test_every_loss_is_one_step_with_right_arithmetic(loss, reduction, kind):
    out = getattr(nn, loss)(kind([0.2, 0.7, 0.4]), TARGETS[loss], reduction=reduction)
    root = np.sum(out) * 3
    forward = [step for step in walkthrough(root) if step.phase == "forward"]
    if not isinstance(out, list):
        assert forward[0].symbols.startswith(f"{loss}(")
        assert len(forward[0].inside) > 1
    assert check_cells(root) > 3


@pytest.mark.parametrize(
    "options",
    [{"weight": [1, 2, 3]}, {"reduction": "sum"}, {"scale": 900}, {"scale": [1, 1, np.inf]}],
)
def test_a_short_form_is_shown_only_where_it_is_true(options):
    scores = Tensor(np.array([[1, 2, -1], [3, 1, -2.0]]) * options.pop("scale", 1), "S")
    loss = nn.cross_entropy(scores, [0, 1], **options)
    walk = walkthrough(loss)
    loss.backward()
    for task in (task for step in walk for task in step.tasks if task.formula):
        assert_allclose(task.formula.value, task.result.value)
    assert_allclose(walk.goto("S").rows[0].after, scores.grad)
    assert ("probability - target" in str(walk)) == ("weight" not in options)


@pytest.mark.parametrize(
    ("loss", "options", "rule"),
    [
        ("mse", {}, "2 * (p - y) / 3"),
        ("huber", {}, "clip(p - y, -1, 1) / 3"),
        ("binary_cross_entropy", {}, "(p - y) / (p * (1 - p)) / 3"),
        ("binary_cross_entropy_with_logits", {"reduction": "sum"}, "sigmoid(p) - y"),
    ],
)
def test_a_loss_shows_its_target_and_its_short_rule(loss, options, rule):
    p = Tensor([0.2, 0.7, 0.4])
    L = getattr(nn, loss)(p, np.array([1, 0, 1]), **options)
    walk = walkthrough(L)
    assert {name: list(x) for name, x in walk[0].values.items()} == {
        "p": [0.2, 0.7, 0.4],
        "y": [1, 0, 1],
    }
    assert f"L = {loss}(p, y)" in walk.goto(p).title
    assert f"dL/dp = {rule} " in words(walk.current)


def test_a_short_form_does_not_rest_on_a_coincidence():
    z = Tensor([[40, 0], [0, 40]])
    assert "target[0, 1]) / 2 =" in words(walkthrough(nn.cross_entropy(z, [0, 1])).cell(z, 0, 1))
    p, q, frozen = Value(1.0), Value(2.0), Value(0.0, requires_grad=False)
    rows = walkthrough(nn.huber([p, q], [0.5, 5])).goto(p).rows
    assert [row.symbols for row in rows] == ["clip(p - 0.5, -1, 1) / 2", "clip(q - 5, -1, 1) / 2"]
    for scores in ([frozen, p, q], [0, p, q]):
        walk = walkthrough(nn.cross_entropy(scores, 1))
        assert "probability[2] - target[2]" in words(walk.cell(q))


def test_our_own_names_give_way_to_the_users():
    probability, lr = Tensor([[1, 2, 3]]), Tensor([1, 1, 1])
    p_true = probability * lr
    said = words(walkthrough(nn.cross_entropy(p_true, [0]), 0.1))
    assert "probability_ = softmax(p_true" in said
    assert "p_true_ = (probability_ * target)" in said
    assert "new lr = lr - lr_ x" in said


def test_frozen_cells_are_in_the_arithmetic():
    layer = nn.Layer(2, 2, activation="tanh")
    layer.neurons[0].w[0].requires_grad = layer.neurons[0].b.requires_grad = False
    assert check_cells(layer(np.array([[1, 2], [3, -1]])).sum()) > 10


def test_a_class_that_is_ruled_out():
    walk = walkthrough(nn.cross_entropy(Tensor([[1, -np.inf, 2]]), [0]), 0.1)
    walk.save("walk.html")
    assert "It fell." in str(walk)


def test_data_has_the_name_of_its_variable():
    inputs, wanted, W = np.arange(6).reshape(3, 2), [1, 0, 1], Tensor([[1], [2]])
    loss = nn.mse(inputs @ W + inputs[:, 0][:, None], wanted)
    assert {"inputs", "wanted", "inputs[:, 0]"} < set(walkthrough(loss)[0].values)


def test_gradients_share_one_colour_scale():
    walk = walkthrough(models.deep())
    grids = [x for step in walk for x in in_a_line(step.body) if isinstance(x, Grid)]
    scales = {grid.darkest for grid in grids if grid.symbol.top}
    assert scales == {max(np.abs(g).max() for g in walk.narrator.flow.grads.values() if np.ndim(g))}


def test_a_cell_of_a_large_array():
    X, W = np.ones((100, 20)), Tensor(np.ones((20, 30)))
    Z = X @ W
    L = (Z * 2).sum()
    assert words(walkthrough(L).cell(W, 3, -1)) == (
        "dL/dW[3, 29] = column 3 of X . column 29 of dL/dZ "
        "= 1 x 2 + 1 x 2 + 1 x 2 + 1 x 2 + ... (96 more) = 200"
    )


def test_latex_and_mathml_come_from_the_same_steps():
    loss = models.small()
    loss.label = "L"
    walk = walkthrough(loss, 0.1)
    walk.save("walk.tex")
    tex = Path("walk.tex").read_text("utf-8")
    rule = r"{\left(\frac{\partial L}{\partial O}\right)}^{\top} \, H"
    assert rule in tex
    assert tex.count(r"\subsection*") == len(walk)
    assert tex.isascii()
    formulas = re.findall("<math>.*?</math>", walk.goto("W2")._repr_html_())
    assert "(∂L∂O)⊤H" in ["".join(ElementTree.fromstring(x).itertext()) for x in formulas]


@pytest.mark.parametrize("label", [*LABELS, "50%", "a_b^c#~", r"\input{x}"])
def test_a_label_is_never_latex(label):
    walkthrough(labelled(label)).save("walk.tex")
    walkthrough(labelled("plain")).save("plain.tex")
    odd, plain = (Path(file).read_text("utf-8") for file in ("walk.tex", "plain.tex"))
    escapes = (
        r"\\text(backslash|less|greater|bar|ascii\w+|subscript)|\\ensuremath{\\theta}|\\[#$%&_{}]"
    )
    odd = re.sub(escapes + r"|\\left|\\right\b", "", odd)
    assert set(re.findall(r"\\[a-zA-Z]+", odd)) <= set(re.findall(r"\\[a-zA-Z]+", plain))
    assert odd.count("{") == odd.count("}")
    assert [odd.count(sign) for sign in "$%&#"] == [plain.count(sign) for sign in "$%&#"]
