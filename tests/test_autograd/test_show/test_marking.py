"""The marker, on backward passes written in NumPy as a student would write them."""

import re

import numpy as np
import pytest
from programs import scalar_program, tensor_program

import autograd as ag
import nn
from autograd import Tensor, Value, practice, walkthrough, worksheet
from autograd.show.documents.blocks import Grid, in_a_line
from autograd.show.marking.question import RIGHT
from autograd.show.maths.numerals import number


def network(seed):
    """A sheet, and a student's backward pass for it that can make one slip."""
    random = np.random.default_rng(seed)
    n, nin, hidden, classes = random.integers(3, 7 if seed % 2 else 40, 4)
    if seed % 3 == 0:
        n = nin = hidden = classes  # with square arrays, no shape gives a mistake away
    X, y = random.normal(size=(n, nin)), random.integers(classes, size=n)
    shapes = [(nin, hidden), hidden, (hidden, classes), classes]
    W1, b1, W2, b2 = (Tensor(random.normal(0, 0.5, shape)) for shape in shapes)
    Z = X @ W1 + b1
    H = Z.relu()
    S = H @ W2 + b2
    sheet = worksheet(nn.cross_entropy(S, y) + 0.1 * (W2 * W2).sum())

    def backward(slip=None):
        P = np.exp(S.data) / np.exp(S.data).sum(axis=1, keepdims=True)
        dS = (P - np.eye(classes)[y]) / (1 if slip == "forgot the 1/n" else n)
        dS = -dS if slip == "lost a sign" else dS
        dW2 = H.data.T @ dS + (0 if slip == "overwrote instead of adding" else 0.2 * W2.data)
        db2 = dS if slip == "broadcast not summed" else dS.sum(axis=0)
        dH = dS @ W2.data.T
        slopes = {"ignored the mask": 1, "used f for f'": H.data}
        dZ = slopes.get(slip, Z.data > 0) * (1 if slip == "forgot the upstream" else dH)
        dW1 = dZ.T @ X if slip == "missing transpose" else X.T @ dZ
        db1 = dZ.mean(axis=0) if slip == "mean instead of sum" else dZ.sum(axis=0)
        return {"W1": dW1, "b1": db1, "Z": dZ, "H": dH, "W2": dW2, "b2": db2, "S": dS}

    return sheet, backward


FIRST_WRONG = {
    "forgot the 1/n": "S", "lost a sign": "S", "broadcast not summed": "b2",
    "overwrote instead of adding": "W2", "ignored the mask": "Z", "used f for f'": "Z",
    "forgot the upstream": "Z", "mean instead of sum": "b1", "missing transpose": "W1",
}  # fmt: skip


@pytest.mark.parametrize("seed", range(12))
def test_each_planted_mistake_is_named(seed):
    sheet, backward = network(seed)
    assert sheet.check(backward()).ok
    assert sheet.check({name: x.astype(np.float32) for name, x in backward().items()}).ok
    for mistake, first in FIRST_WRONG.items():
        report = sheet.check(backward(mistake))
        assert (report.mistake, report.first_wrong) == (mistake, first)
        wrong = {name for name, right in report.marks.items() if not right}
        assert wrong == {first, *report.carried}


@pytest.mark.parametrize("mistake", ["forgot the 1/n", "ignored the mask", "missing transpose"])
def test_a_mistake_is_found_from_the_last_gradient_alone(mistake):
    sheet, backward = network(1)
    assert sheet.check({"dW1": backward(mistake)["W1"]}).mistake == mistake


def test_slips_that_square_arrays_hide():
    A, B = Tensor([[1, 2], [3, 5]]), Tensor([[2, -1], [4, 3]])
    C = A @ B
    check, dC = worksheet((C * C).sum()).check, 2 * C.data
    assert check({"A": dC @ B.data}).mistake == "missing transpose"
    assert check({"A": B.data.T @ dC}).mistake == "swapped operands"


def test_slips_in_other_layouts():
    W, x, b = Tensor([[1, 2], [3, 5]]), Tensor([1, -2]), Tensor([[1], [2], [4]])
    z = W @ x
    assert worksheet((z**2).sum()).check({x: W.data @ (2 * z.data)}).mistake == "missing transpose"
    for columns in (3, 4):
        Z = np.arange(3 * columns).reshape(3, -1) ** 2 + b
        check = worksheet((Z**2).mean()).check
        for keepdims in (False, True):
            db = (2 * Z.data / Z.size).sum(axis=0, keepdims=keepdims)
            assert check({b: db}).mistake == "broadcast not summed"
    check = worksheet((W[[0, 1, 0]] * [[1], [2], [3]]).sum()).check
    assert check({W: [[3, 3], [2, 2]]}).mistake == "overwrote instead of adding"
    check = worksheet(nn.mse(x, [0, 0], reduction="sum")).check
    assert check({x: x.data}).mistake == "mean instead of sum"


@pytest.mark.parametrize("drop", [lambda H, M: H * M / 0.4, lambda H, M: H * (M / 0.4)])
@pytest.mark.parametrize("scale", [1, 1 / 0.4])
def test_a_dropout_mask_that_is_ignored(drop, scale):
    H = Tensor([1, 2, 3])
    check = worksheet(drop(H, np.array([1, 0, 1])) @ [5, 7, 11]).check
    assert check({H: np.array([5, 7, 11]) * scale}).mistake == "ignored the mask"


def test_small_cells_count_beside_large_ones():
    p = Tensor([1e-5, 0.4, 0.6, 0.3])
    sheet = worksheet(nn.binary_cross_entropy(p, [1, 1, 0, 0]))
    assert not sheet.check({p: sheet.key.answers["p"] * [1, -1, -1, -1]}).ok
    X, W = np.random.randn(64, 100), Tensor(0.01 * np.random.randn(100, 10))
    loss = nn.cross_entropy(X @ W, np.arange(64) % 10)
    without = worksheet(loss).key.answers["W"]
    report = worksheet(loss + 1e-4 * (W * W).sum()).check({W: without})
    assert report.mistake == "overwrote instead of adding"


def test_float32_passes_where_terms_cancel():
    model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm(3), nn.Linear(3, 2))
    sheet = worksheet(nn.cross_entropy(model(np.random.randn(9, 2)), np.arange(9) % 2), lr=0.001)
    answers = {name: np.float32(x) for name, x in sheet.key.answers.items() if np.ndim(x)}
    assert sheet.check(answers | {"b1": answers["H"].sum(axis=0)}).ok


def test_blank_cells_are_skipped():
    W = Tensor([[1, 2], [3, 5]])
    L = (W * W).sum()
    check = worksheet(L).check
    assert check({"∂L/∂W": [["2", None], ["", "10,0"]]}).ok
    assert not check({"W": [[2, None], ["", 5]]}).ok


def test_predict_mode_gives_away_no_share_that_it_asks_for():
    W = Tensor([[1, 2], [3, 5]])
    L = (W * W).sum()
    quiz = walkthrough(L).quiz(5)
    assert len(quiz.asks) == 2
    assert [x.symbol.name for x in in_a_line(quiz.given)] == ["v1", "W"]


def test_a_computed_answer_that_is_slightly_off_is_wrong_but_a_rounded_one_is_right():
    sheet, backward = network(1)
    dW1 = backward()["W1"]
    assert "off by the same factor, 1.01" in sheet.check({"W1": dW1 * 1.008}).advice
    assert sheet.check({"W1": dW1.round(3).tolist(), "b1": backward()["b1"][None]}).ok
    dW1[1, 2] += 0.5
    assert "off in 1 of" in sheet.check({"W1": dW1}).advice
    assert "should have" in sheet.check({"W1": dW1[0]}).advice
    assert not sheet.check({"W1": dW1 * np.nan}).ok


@pytest.mark.parametrize("ramp", [ag.relu, lambda z: np.maximum(0, z)])
def test_either_slope_will_do_at_the_corner_of_a_relu(ramp):
    Z = Tensor([-1, 0, 2])
    check = worksheet(ramp(Z).sum()).check
    assert [check({"Z": [0, x, 1]}).ok for x in (0, 1, 2)] == [True, True, False]


def sheets():
    for seed in range(50):
        yield worksheet(
            nn.mse(nn.MLP(2, [2, 1], seed=seed)([0.5, -1]), 1), lr=[0.1, 1e-4][seed % 2]
        )
    for seed in range(12):
        numbers, run = scalar_program(seed, steps=4)
        yield worksheet(run(*map(Value, numbers)))
        arrays, run = tensor_program(seed, steps=4)
        yield worksheet(run(ag, *map(Tensor, arrays)))
        yield network(2 * seed + 1)[0]
        for topic in ("expression", "neuron", "network", "matrices"):
            yield practice(seed=seed, size=2 + seed % 7, topic=topic)


def printed_answers(key):
    """What the key prints, under the names that `check` takes."""
    parts = key._parts()
    if key._walk.has_arrays:
        for part, prefix in [("forward", "value "), ("backward", ""), ("update", "new ")]:
            for grid in (x for x in in_a_line(parts[part]) if isinstance(x, Grid)):
                if not grid.symbol.note and prefix + grid.symbol.name in key.answers:
                    cells = np.vectorize(number)(grid.array, grid.digits).tolist()
                    yield prefix + grid.symbol.name, cells
        return
    rows = {part: [list(map(str, row)) for row in parts[part][1].rows] for part in list(parts)[1:]}
    found = [(f"value {row[0].split(' = ')[0]}", row[1]) for row in rows["forward"]]
    found += [(f"local {row[0]} {row[1]}", row[3]) for row in rows["backward"]]
    found += [*rows["totals"], *((f"new {row[0]}", row[1]) for row in rows["update"])]
    yield from ((name, re.sub(".* = ", "", cell)) for name, cell in found)


def test_every_key_passes_its_own_marker():
    for sheet in sheets():
        assert sheet.check(sheet.key.answers).ok
        printed = list(printed_answers(sheet.key))
        assert len(printed) > 5
        for name, answer in printed:
            assert sheet.check({name: answer}).ok, (name, answer)


@pytest.mark.parametrize("seed", range(10))
def test_predict_mode_accepts_what_the_step_then_prints(seed):
    (numbers, on_values), (arrays, on_tensors) = scalar_program(seed), tensor_program(seed, 4)
    for loss in (on_values(*map(Value, numbers)), on_tensors(ag, *map(Tensor, arrays))):
        walk = walkthrough(loss, 0.01)
        asks = [ask for i in range(len(walk)) for ask in walk.quiz(i).asks]
        assert len(asks) > 10
        for ask in asks:
            printed = float(ask.answer.removesuffix(" in all").split()[-1])
            assert ask.question.verdict(printed) == RIGHT
            assert ask.question.verdict(printed + 10 + abs(printed)) != RIGHT


def test_a_value_that_is_used_twice_by_one_op():
    x = Value(3.0)
    y = x * x
    check = worksheet(y).check
    assert all(check({key: 6}).ok for key in ("dy/dx", "local y x", "x"))
    local, gradient = walkthrough(y).quiz(3).asks
    assert [local.question.verdict(x) for x in (6, 3, 9)] == [RIGHT, RIGHT, None]
    assert gradient.question.verdict(3) == "overwrote instead of adding"


def test_predict_mode_judges_an_update_by_its_step():
    a, b, c, f = map(Value, [2, -3, 10, -2])
    walk = walkthrough((a * b + c) * f, lr=0.01)
    ask = walk.quiz(len(walk) - 2).asks[2]
    assert [ask.question.verdict(x) for x in (10.02, 9.98, 10)] == [RIGHT, "lost a sign", None]


@pytest.mark.parametrize("topic", ["neuron", "network", "matrices"])
def test_practice_topics_are_friendly_and_varied(topic):
    made = [practice(seed=seed, size=size, topic=topic) for size in (2, 5, 8) for seed in range(4)]
    assert len({repr(sheet).split("\n", 1)[1] for sheet in made}) == 12
    for sheet in made:
        answers = {name: x for name, x in sheet.key.answers.items() if not name.startswith("new")}
        assert all(np.all(x * 8 % 1 == 0) for x in answers.values())
        assert any(map(np.ndim, answers.values())) == (topic == "matrices")
    with pytest.raises(ValueError, match="'matrices', not 'tensors'"):
        practice(topic="tensors")


def test_a_sheet_on_arrays_has_blank_grids():
    X, W = np.array([[1.5, 2]]), Tensor([[3, 1], [7, 1]])
    sheet = worksheet(((X @ W) ** 2).sum())
    for name in ("sheet.html", "sheet.md", "sheet.tex"):
        for page, has_answers in [(sheet, False), (sheet.key, True)]:
            page.save(name)
            with open(name, encoding="utf-8") as file:
                content = re.sub(r"(?s:<svg.*</svg>)|base64,.*", "", file.read())
            assert [answer in content for answer in ("18.5", "55.5")] == [has_answers] * 2
