import html
import os
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from examples import LABELS, labelled, mazur, pixels, texts
from programs import scalar_program, tensor_program

import autograd as ag
import nn
from autograd import Tensor, Value, draw
from autograd.show.pictures.render import render


def boxes(picture):
    return len(re.findall(r"^\tn\d+ \[", picture.source, re.MULTILINE))


def test_one_box_per_value_and_one_edge_per_use():
    a = Value(1 / 3)
    L = 5 - a * a
    picture = draw(L)
    assert (boxes(picture), picture.source.count("n0 -> n1")) == (3, 2)
    assert {"a, parameter", "v1 = a * a", "L = 5 - v1", "0.3333"} < set(texts(picture.svg))


def test_an_unknown_gradient_is_not_zero():
    x, t = Value(-1.0), Tensor([1.0])
    assert not t.grad.any()
    L = (x.relu() * t).sum()
    assert texts(draw(L).svg).count("?") == 5
    L.grad = 1
    assert texts(draw(L).svg).count("?") == 4
    L.backward()
    assert "?" not in texts(draw(L).svg)
    assert "off: slope 0" in texts(draw(L).svg)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_marks_and_local_derivatives():
    x = Value(0.0)
    assert "not finite" in texts(draw(x.log()).svg)
    assert "local -7" in texts(draw(x * -7, local=True).svg)
    assert "not finite" in texts(draw(Tensor(np.eye(9)).log()).svg)


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
@pytest.mark.parametrize("seed", range(4))
def test_a_small_network_fits(seed, activation):
    model = nn.MLP(2, [2, 1], activation=activation, seed=seed)
    loss = nn.mse(model([0.5, -1]), 1)
    loss.backward()
    picture = draw(loss)
    assert (picture.level, boxes(picture)) == ("neurons", 6)
    assert pixels(picture)[0] <= 900
    assert set(re.findall(r'font-size="([\d.]+)"', picture.svg)) == {"10.00"}
    assert {"w¹₂₁", "z¹₁"} < set(texts(picture.svg))
    assert [boxes(draw(loss, level=level)) for level in ("operations", "layers")] == [18, 4]


def test_the_width_does_not_depend_on_this_machines_fonts(monkeypatch):
    out = nn.MLP(2, [2, 1])([1, 2])
    usual = pixels(draw(out))[0]
    Path("none.conf").write_text("<fontconfig></fontconfig>")
    monkeypatch.setenv("FONTCONFIG_FILE", os.path.abspath("none.conf"))
    assert pixels(draw(out))[0] == pytest.approx(usual, rel=0.02)


def test_neurons_written_by_hand_are_recognised():
    xs = [Value(1.0), Value(2.0)]
    for width in (2, 1):
        xs = [sum((Value(0.5) * x for x in xs), Value(0.1)).tanh() for _ in range(width)]
    assert boxes(draw((xs[0] - 1) ** 2)) == 7


def chain():
    y = x = Value(0.5)
    for _ in range(2000):
        y = (y * x).tanh()
    return y


def many_samples():
    model = nn.MLP(2, [16, 16, 1])
    return sum((model(x) - 1) ** 2 for x in np.random.normal(size=(30, 2)))


@pytest.mark.parametrize(
    "make",
    [
        chain,
        many_samples,
        lambda: nn.MLP(2, [16, 16, 1])([1, 2]),
        lambda: nn.MLP(64, [64, 10])(np.ones(64)),
        lambda: [Value(i) * 2 for i in range(500)],
        lambda: nn.MLP(2, [2] * 70)(np.ones((3, 2))),
        lambda: ag.stack([Value(i) for i in range(500)]).sum(),
    ],
)
def test_large_graphs_fold_say_so_and_drop_nothing(make):
    picture = draw(make())
    view = picture._painter.view
    assert boxes(picture) <= 60
    assert "folded into" in " ".join(texts(picture.svg))
    items = [item for box in view.boxes for item in box.items]
    assert len(items) == len(set(items))
    assert all(x in set(items) for item in items[-300:] for x in item.operands[:3] if x)


def test_a_wide_network_fits_one_screen():
    loss = nn.mse(nn.MLP(2, [16, 16, 1])([1, 2]), 1)
    loss.backward()
    width, height = pixels(draw(loss))
    assert width <= 1440
    assert height <= 720


def test_too_fine_a_level_is_refused_and_focus_helps():
    model = nn.MLP(2, [16, 16, 1])
    out, w = model([1, 2]), model[1].neurons[3].w[0]
    with pytest.raises(ValueError, match="focus="):
        draw(out, level="operations")
    picture = draw(out, focus=w)
    assert boxes(picture) == 4
    assert "left out" in " ".join(texts(picture.svg))
    assert boxes(draw(model([[1, 2]]), focus=w)) == 4
    with pytest.raises(ValueError, match="not computed from"):
        draw(out, focus=Value(1.0))


def test_models():
    big, small = nn.MLP(784, [256, 10]), nn.MLP(2, [2, 1])
    small[0].weight.requires_grad = small[0].bias.requires_grad = False
    assert "layer 1: 784 -> 256, relu [+]" in texts(draw(big).svg)
    assert big[0]._scalars is None
    assert boxes(draw(small)) == 5
    assert boxes(draw(nn.Neuron(2))) == 3
    with pytest.raises(TypeError, match=r"draw\(model\(x\)\)"):
        draw(nn.Conv2d(1, 1, 2))


@pytest.mark.parametrize("seed", range(5))
def test_random_graphs_can_be_drawn_at_every_level(seed):
    (arrays, on_tensors), (numbers, on_values) = tensor_program(seed), scalar_program(seed)
    roots = [on_tensors(ag, *map(Tensor, arrays)), on_values(*map(Value, numbers))]
    for level in ("operations", "neurons", "layers"):
        assert "grad" in texts(draw(roots, level=level, local=True).svg)


def test_save_writes_that_one_file():
    picture = draw(mazur()[0])
    starts = {"g.svg": b"<svg", "g.png": b"\x89PNG", "g.pdf": b"%PDF", "g.dot": b"digraph"}
    for name, start in starts.items():
        picture.save(name)
        assert Path(name).read_bytes().startswith(start)
    with pytest.raises(ValueError, match=r"\.svg or \.png"):
        picture.save("g.txt")
    assert set(os.listdir()) == set(starts)


def test_it_needs_no_dot_program_and_prints_no_warning():
    code = "import autograd as ag; ag.draw(ag.Value(1.0) * 2).save('g.png')"
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"PATH": ""}, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        if tag not in ("text", "mo", "mtext", "mrow"):  # a label may take brackets, or lines
            self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def saved(thing, name):
    thing.save(name)
    return Path(name).read_text("utf-8")


@pytest.mark.parametrize("label", LABELS)
def test_labels_stay_text(label):
    loss, plain = labelled(label), labelled("plain")
    assert f"{label}, parameter" in "\n".join(texts(draw(loss).svg))
    assert f"{label}, parameter" in "\n".join(texts(render([saved(draw(loss), "g.dot")], "svg")))
    for make in (ag.walkthrough, lambda loss: ag.worksheet(loss).key):
        page = Page(saved(make(loss), "page.html"))
        assert label in page.text
        assert page.tags == Page(saved(make(plain), "page.html")).tags
        markdown = saved(make(loss), "page.md")
        assert "<" not in markdown.replace("<br>", "")
        cells = [
            c.strip() for line in markdown.splitlines() for c in re.split(r"(?<!\\)\| | \|", line)
        ]
        assert label in [
            html.unescape(re.sub(r"\\(.)", r"\1", c.replace("<br>", "\n"))) for c in cells
        ]
    assert label in Page(ag.explain(loss, label)._repr_html_()).text


def test_odd_labels_and_op_names_break_nothing():
    op = ag.define_op("<b>{0}</b>\\", lambda x: x, lambda x: 1)
    loss = op(
        Value(1.0, "\x1b[2J\x00") * Value(1.0, " ") * Value(1.0, 7) * Value(1.0, "w" * 30_000)
    )
    assert any("<b>{0}</b>\\" in text for text in texts(draw(loss).svg))
    assert "\x1b" not in str(ag.walkthrough(loss))


@pytest.mark.parametrize("kind", [Value, Tensor])
def test_an_infinite_gradient_inside_the_graph_is_drawn_as_inf(kind):
    x = kind(-1.0)
    off = x.relu()
    L = off.sqrt()
    L.backward()
    assert (x.grad, off.grad) == (0, np.inf)
    assert re.search(r"off = relu\(x\) +0 +inf ", repr(draw(L)))
    assert texts(draw(L).svg).count("inf") == 1
    assert ag.walkthrough(L).gradients == {"x": 0, "off": np.inf, "L": 1}


@pytest.mark.parametrize(("size", "shown"), [(2, "inf"), (9, "up to"), (40, "up to")])
def test_an_infinite_gradient_shows_in_a_matrix(size, shown):
    L = Tensor([-1] + [1] * (size - 1)).relu().sqrt().sum()
    L.backward()
    picture = draw(L)
    assert {shown, "inf"} <= set(texts(picture.svg))
    assert picture.source.count('BGCOLOR="#000000"') == (0 if size == 2 else 1)


def test_a_convolution_is_one_box():
    model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.MaxPool2d(), nn.Flatten(), nn.Linear(8, 3))
    picture = draw(model(np.ones((2, 1, 6, 6))))
    assert boxes(picture) == 5  # with X
    assert "MaxPool2d((2, 2)) [+]" in texts(picture.svg)


def test_numbers_from_another_pass_are_pointed_out():
    w = Value(3.0)
    L = w * w
    L.backward()
    assert "w:" not in repr(draw(L))
    L.backward()
    w.data = 5
    assert "w: .grad is not this graph's alone" in repr(draw(L))
    assert "w: changed since" in repr(draw(L))
    width, height = pixels(draw(L.sin().exp().log().tanh().relu(), direction="down"))
    assert height > width
