"""Pictures follow the user's Modules, losses, groups and time steps."""

import gc
import re
import threading
import weakref
from graphlib import TopologicalSorter

import models
import numpy as np
import pytest
from examples import pixels, texts
from programs import tensor_program

import autograd as ag
import nn
from autograd import Tensor, Value, draw, group


def titles(picture):
    painter = picture._painter
    return [
        painter.label.title(box) for box in painter.view.boxes if box.out in painter.view.computed
    ]


def check_whole(picture, depth=3):
    """No cycle and nothing twice, here and in the boxes that open. Returns the ops that it has."""
    before = {}
    for start, end in re.findall(r"(\w+)(?::e)? -> (\w+)", picture.source):
        before.setdefault(end, set()).add(start)
    TopologicalSorter(before).prepare()
    assert not re.search(r"\d x [a-z]+|more kinds", picture.source)
    view = picture._painter.view
    ops = [item for box in view.boxes for item in box.items if item in view.computed]
    assert len(ops) == len(set(ops))
    for box in [box for box in view.boxes if box.opens][:4] if depth else ():
        assert check_whole(picture._inside(box), depth - 1) == set(box.ops)
    return set(ops)


STEPS = ["step 1", "step 2", "steps 3 to 15", "step 16", "head: 10 -> 1, linear", "mse"]


@pytest.mark.parametrize(
    ("make", "parts"),
    [
        (models.deep, ["layer 1: 20 -> 20, linear", "BatchNorm(20)", "layer 6: 20 -> 3, linear"]),
        (models.lstm, ["Cell, step 1", "Cell, step 2", "steps 3 to 15", "Cell, step 16", "mse"]),
        (lambda: models.lstm(inline=True), STEPS),
        (models.cnn, ["Conv2d(1, 4, (3, 3), relu)", "MaxPool2d((2, 2))", "cross_entropy"]),
        (models.transformer, ["norm1: LayerNorm(16)", "Attention", "Layer(16, 32, relu)"]),
    ],
)
def test_a_model_fits_a_screen_and_shows_its_own_parts(make, parts):
    loss = make()
    loss.backward()
    picture = draw(loss)
    assert set(parts) <= set(titles(picture))
    assert np.all(np.array(pixels(picture)) <= [1400, 650])
    assert len(check_whole(picture)) == sum(bool(x.op) for x in picture._painter.view.shown)


def test_boxes_open_by_title_field_or_step():
    block = draw(models.transformer())
    assert "query: Linear(16, 16)" in titles(block.open("attention"))
    assert titles(block.open("think")) == titles(block.open("think: MLP"))
    step = draw(models.lstm()).open("step 7")
    assert "forget: Linear(13, 10)" in titles(step)
    assert len(titles(step.open("forget"))) == 1
    with pytest.raises(ValueError, match="These open: 'Cell, step 1'"):
        draw(models.lstm()).open("nothing")


def test_groups_nest_as_blocks_and_decorators():
    @group("inner")
    def inner(x):
        return (x * 2).tanh()

    x = Value(1.0)
    with group("outer"):
        y = inner(x) + 1
    picture = draw(y * 3)
    assert titles(picture) == ["inner", "y = v2 + 1", "v3 = y * 3"]
    assert "outer" in texts(picture.svg)
    assert titles(picture.open("inner")) == ["v1 = x * 2", "v2 = tanh(v1)"]
    with pytest.raises(TypeError, match="needs a name"):
        group(inner)


def test_a_group_ends_with_an_error_and_stays_in_its_thread():
    x, made = Value(1.0), []
    with pytest.raises(ZeroDivisionError), group("failed"):
        thread = threading.Thread(target=lambda: made.append(x * 2))
        thread.start(), thread.join()
        raise ZeroDivisionError
    assert draw(made[0] + 1).level == "operations"


def test_a_group_keeps_no_old_graph_alive():
    layer, h = nn.Layer(2, 2), Tensor([[1, 2]])
    first = layer(h)
    with group("next"):
        h = layer(first.detach())
    first = weakref.ref(first)
    gc.collect()
    assert first() is None
    assert h.requires_grad


def test_a_model_that_stores_its_output_is_freed_at_once():
    class Keeper(nn.Linear):
        def forward(self, x):
            self.last = super().forward(x)
            return self.last

    model = Keeper(2, 2)
    out, model = model(np.ones((1, 2))), weakref.ref(model)
    assert model() is None
    assert "Keeper" in texts(draw(out).svg)


def test_a_generators_group_may_end_out_of_turn():
    def steps():
        with group("rnn"):
            yield

    x, running = Value(1.0), steps()
    next(running)
    with group("head"):
        running.close()
    assert draw(x * 2).level == "operations"


def loop(names, same_weights=True):
    h, W = Tensor(np.ones((2, 2)), requires_grad=False), Tensor(np.eye(2))
    for name in names:
        with group(name):
            h = (h @ (W if same_weights else Tensor(np.eye(2)))).tanh()
    return draw(h)


def test_steps_keep_the_users_numbers_and_need_the_same_weights():
    numbered = loop([f"step {t}" for t in range(8)])
    assert titles(numbered) == ["step 0", "step 1", "step 2 to step 6", "step 7"]
    assert titles(numbered.open("step 5"))[-1] == "v13 = tanh(v12)"
    assert titles(loop(["layer"] * 6, same_weights=False)) == ["layer"] * 6
    assert titles(loop(["layer"] * 6, same_weights=False).open("v9"))[-1] == "v10 = tanh(v9)"


def test_two_loops_that_share_an_embedding():
    embed, encode, decode = nn.Embedding(9, 2), nn.Layer(2, 2), nn.Layer(2, 2)
    h = 0
    for t, cell in enumerate([encode] * 4 + [decode] * 4):
        h = cell(embed([t, t]) + h) if t else cell(embed([t, t]) + 0)
    picture = draw(h)
    assert titles(picture) == ["step 1", "step 2", "step 3", "step 4"] * 2
    assert len(titles(picture.open("step 1"))) == 3


def test_each_value_is_carried_to_the_next_row_under_its_own_name():
    x = Tensor(np.ones((20, 20)))
    with group("split"):
        skip, gate = x * 2, x * 3
    h = skip + 1
    for i in range(9):
        with group(f"part {'abcdefghi'[i]}"):
            h = h.tanh()
    added = h + skip
    shown = texts(draw(added * gate).svg)
    assert (shown.count("skip"), shown.count("gate")) == (3, 3)


def test_focus_reaches_into_neurons_and_from_labels():
    w1, w2, b = map(Value, [1, 2, 3])
    L = ((w1 * Value(1.0) + w2 * Value(2.0) + b).tanh() - 1) ** 2
    assert len(titles(draw(L, focus=w1, level="layers").open("layer 1"))) == 4
    assert len(titles(draw(models.small(), focus="y"))) == 3


def test_targets_of_zero_are_not_the_first_state():
    U, targets = Tensor(np.eye(2)), np.zeros((3, 2))
    out = np.zeros((3, 2)) @ U
    assert titles(draw(nn.mse(out, targets)))[0] == "out = data1 @ U"


def test_code_without_groups_folds_at_its_names():
    h, named = Tensor(np.ones((2, 3))), {}
    for i in range(12):
        h = named[f"h{i}"] = ((h @ Tensor(np.eye(3)) + i).tanh() * 2 - 1) / 3
    assert [title.split()[0].rstrip(",") for title in titles(draw(h))][:11] == list(named)[:11]


def test_one_module_between_different_layers_is_no_loop():
    drop = nn.Dropout(0.1)
    model = nn.Sequential(*(part for _ in range(4) for part in (nn.Layer(3, 3), drop)))
    assert titles(draw(model(np.ones((2, 3))))).count("Dropout(0.1)") == 4


def recurrent(kind, steps):
    layer, h, loss = nn.Layer(3, 2, activation="tanh"), [0.1, 0.2], 0
    if kind == "batch":
        h = np.zeros((4, 2))
    for t in range(steps):
        h = layer([*h, t] if kind == "sample" else ag.concatenate([h, np.full((4, 1), t)], 1))
        loss = loss + nn.mse(h, np.ones(np.shape(h)))
    return loss + (layer.weight**2).sum()


@pytest.mark.parametrize("kind", ["sample", "batch"])
@pytest.mark.parametrize("steps", [2, 3, 9, 100])
@pytest.mark.parametrize("level", [None, "layers"])
def test_a_recurrent_network_has_no_cycle(kind, steps, level):
    picture = draw(recurrent(kind, steps), level=level)
    check_whole(picture)
    assert steps < 9 or any(title.startswith("steps 3 to") for title in titles(picture))


@pytest.mark.parametrize("seed", range(20))
def test_random_programs_in_random_groups(seed):
    random, (inputs, run) = np.random.default_rng(seed), tensor_program(seed)
    tensors, loss = list(map(Tensor, inputs)), 0
    for _ in range(6):
        part = [run, group("a")(run), group("b")(group("a")(run))][random.integers(3)]
        loss = loss * 0.5 + part(ag, *tensors)
        tensors[0] = tensors[0] * loss.tanh()
    check_whole(draw(loss))


def shares(loss):
    loss.backward()
    shown = texts(draw(loss).svg)
    return sorted(shown[i + 1] for i, word in enumerate(shown) if word == "share")


def test_an_edge_from_a_shared_weight_shows_that_uses_share():
    w = Value(3.0)
    assert shares((w * 2).sin() * 0 + w * 5 + w * 7) == ["0", "5", "7"]
    neuron = nn.Neuron(1, activation="tanh")
    neuron.w, neuron.b = [0.0], 0.0
    assert shares(neuron([2]) + neuron([3]) + neuron([4])) == ["2", "3", "4"]


def test_a_relu_is_dead_only_for_a_whole_batch():
    layer = nn.Layer(1, 3)
    layer.weight = [[1], [-1], [0]]
    assert "off: slope 0" in repr(draw(layer([1])))
    assert "off: 2 of 3 units" in repr(draw(layer([[1]])))
    assert "dead: 1 of 3 units" in repr(draw(layer([[1], [-1]])))
    assert "dead" not in (repr(draw(layer([1]))) + str(ag.diagnose(sum(layer([0]))))).lower()


def test_a_small_array_is_a_grid_of_numbers():
    W = Tensor(np.arange(64).reshape(8, 8) + 0.5)
    picture = draw(W.sum())
    assert {"0.5", "63.5"} < set(texts(picture.svg))
    assert re.search(r"\n\[7] +56.5 .* 63.5", repr(picture))
