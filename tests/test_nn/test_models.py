"""Modules, and the one model at two magnifications."""

import copy
import pickle
import random
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import autograd as ag
import nn
from autograd import Tensor, Value


class Arithmetic(nn.Module):
    def __init__(self):
        self.a, self.b = nn.Layer(2, 2, activation="tanh"), nn.Linear(2, 2, bias=False)

    def forward(self, x):
        h = x + self.a(x)
        h += 2 * self.b(h) * self.a(h) - 1
        h *= 0.5
        return -h / 3 + ag.softmax(h) * 2 + (1 - h) ** 2


MODELS = [
    lambda: nn.MLP(3, [4, 2], activation=lambda z: ag.softmax(z / 2)),
    lambda: nn.Sequential(nn.Linear(3, 2), lambda z: z - z.mean(axis=-1, keepdims=True)),
    lambda: nn.MLP(3, [5, 4, 2]),
    lambda: nn.Sequential(nn.Layer(3, 4, bias=False), nn.BatchNorm(4).eval(), nn.Linear(4, 2)),
    lambda: nn.Sequential(nn.Linear(3, 2), Arithmetic()),
    lambda: nn.MLP(3, [1, 2], activation="tanh", output_activation="sigmoid"),
    lambda: nn.MLP(3, (4, 2), activation=lambda x: x * x, output_activation="softmax"),
    lambda: nn.Sequential(nn.Linear(3, 4), nn.LayerNorm(4), ag.gelu, nn.Linear(4, 2), ag.softmax),
]
LOSSES = [
    (nn.mse, np.array([[0.5, 1], [0, 2], [1, 1], [-1, 0]])),
    (nn.huber, np.array([[0.5, 3], [0, 2], [1, 1], [-4, 0]])),
    (nn.hinge, np.array([[1, -1], [1, 1], [-1, 1], [-1, -1]])),
    (nn.binary_cross_entropy_with_logits, np.array([[0.5, 1], [0, 1], [1, 1], [0, 0]])),
    (nn.cross_entropy, np.array([0, 1, 1, 0])),
]


def grads(model):
    return np.concatenate([np.ravel(p.grad) for p in model.parameters()])


@pytest.mark.filterwarnings("ignore:.* includes the")
@pytest.mark.parametrize(("loss", "y"), LOSSES)
@pytest.mark.parametrize("make", MODELS)
def test_samples_and_batches_agree(make, loss, y):
    model, X = make(), np.random.normal(size=(4, 3))
    batch = model(X)
    loss(batch, y).backward()
    expected = grads(model)
    outputs = [model(x) for x in X]
    assert_allclose([[v.data for v in row] for row in outputs], batch.data, atol=1e-12, rtol=0)
    for total in (sum(map(loss, outputs, y, strict=True)) / 4, loss(outputs, y)):
        model.zero_grad()
        assert isinstance(total, Value)
        total.backward()
        assert_allclose(grads(model), expected, atol=1e-12, rtol=0)


def test_a_sample_in_any_container_gives_a_scalar_graph():
    model = nn.MLP(2, [3, 1], activation="tanh")
    forms = [(1, 2), np.array([1, 2], "u1"), pd.Series([1, 2]), Tensor([1, 2]), [Value(1), 2]]
    outputs = [model(x) for x in [[1.0, 2.0], iter([1, 2]), *forms]]
    assert all(isinstance(out, Value) and out.data == outputs[0].data for out in outputs)
    for X in ([[1, 2]], pd.DataFrame([[1, 2]]), [[Value(1), Value(2)]], np.array([[[1, 2]]])):
        assert model(X).item() == pytest.approx(outputs[0].data, abs=1e-15)


def test_a_function_in_a_sequential_takes_rows_of_values_as_one_batch():
    rows = [[Value(-1), Value(2)], [Value(3), Value(-4)]]
    assert nn.Sequential(ag.relu)(rows).data.tolist() == [[0, 2], [3, 0]]


def test_a_micrograd_program():
    points = np.random.normal(size=(40, 2))
    signs = np.where(points[:, 0] * points[:, 1] > 0, 1, -1)
    model = nn.MLP(2, [16, 16, 1])
    assert len(model.parameters()) == 337
    for k in range(60):
        scores = list(map(model, [list(map(Value, row)) for row in points]))
        margins = [(1 + -t * s).relu() for t, s in zip(signs, scores, strict=True)]
        loss = sum(margins) * (1.0 / 40) + 1e-4 * sum(p * p for p in model.parameters())
        model.zero_grad()
        loss.backward()
        for p in model.parameters():
            p.data -= (0.5 - k / 200) * p.grad
    assert np.mean([(t > 0) == (s.data > 0) for t, s in zip(signs, scores, strict=True)]) > 0.9


@pytest.mark.peer
def test_the_same_gradients_as_micrograd():
    import micrograd.engine
    import micrograd.nn

    random.seed(0)
    theirs, ours = micrograd.nn.MLP(2, [4, 3, 1]), nn.MLP(2, [4, 3, 1])
    for p, q in zip(ours.parameters(), theirs.parameters(), strict=True):
        p.data = q.data
    for model, kind in ((theirs, micrograd.engine.Value), (ours, Value)):
        penalty = sum(p * p for p in model.parameters())
        (np.float64(2) * model([kind(0.5), kind(-1)]) + penalty / 7).backward()
    assert_allclose(grads(ours), grads(theirs), atol=1e-12)


def test_cells_and_arrays_are_the_same_weights():
    layer = nn.Layer(2, 2, activation=None)
    neuron = layer.neurons[1]
    layer.weight, layer.bias = [[1, 2], [3, 4]], [0, 1]
    assert neuron([1, 1]).data == 8
    neuron.w[0].data = 10
    neuron.b = 0
    assert layer([1, 1])[1].data == neuron([[1, 1]]).item() == 14
    layer.weight.data[1, 1] = 5
    assert neuron([1, 1]).data == 15
    neuron.w = [Value(7), 8]
    assert layer.weight.data.tolist() == [[1, 2], [7, 8]]
    assert isinstance(neuron.w, tuple)
    assert neuron.w[0] in layer.parameters()


@pytest.mark.parametrize("opened", [False, True])
def test_assigning_another_layers_weight_ties_them(opened):
    a, b = nn.Linear(1, 1), nn.Linear(1, 1)
    model, neuron = nn.Sequential(a, b), b.neurons[0] if opened else None
    a.weight = 3
    b.weight = a.weight
    assert b.weight is a.weight
    assert (neuron or b.neurons[0]).w[0].data == 3
    for x in ([1], [[1]]):
        model.zero_grad()
        model(x).backward()
        assert a.weight.grad == 6
    assert len(model.parameters()) == len(model.named_tensors()) == 3
    assert b.neurons[0].w[0] in model.parameters()
    twin = copy.deepcopy(model)
    assert twin[0].weight is twin[1].weight is not a.weight


def test_plain_numbers_and_untracked_tensors_are_copied_in():
    a, b = nn.Embedding(2, 2), nn.Linear(2, 2)
    own = b.weight
    for source in (a.weight.data, a.weight.detach(), a.weight.T.data.T.tolist()):
        b.weight = 0
        b.weight = source
        assert b.weight is own
        assert np.array_equal(own.data, a.weight.data)
    b.weight = b.weight * 0  # from itself alone, so no other weight is cut off
    assert a.weight.data.all()
    assert not own.data.any()


def test_a_fresh_leaf_that_cannot_be_shared_is_copied_in():
    layer = nn.Linear(2, 2)
    layer.bias = Tensor(3.0)
    layer.neurons[0].w, layer.neurons[0].b = Tensor([1, 2]), Tensor(4.0)
    assert (layer.weight.data[0].tolist(), layer.bias.data.tolist()) == ([1, 2], [4, 3])
    layer.bias = Value(5)
    assert layer.bias.data.tolist() == [5, 5]


def test_a_shallow_copy_has_neurons_of_its_own():
    layer = nn.Linear(1, 1)
    before, twin = layer([1]).data, copy.copy(layer)
    twin.weight = Tensor([[5]])
    assert (twin([1]).data, twin([[1]]).item(), layer([1]).data) == (5, 5, before)


def test_parameters_pickle_without_their_model():
    params = nn.Layer(1, 1, activation=lambda x: x * x).parameters()
    assert [p.data for p in pickle.loads(pickle.dumps(params))] == [p.data for p in params]


def test_a_copy_that_would_cut_a_weight_off_is_refused():
    encoder, decoder = nn.Linear(3, 2), nn.Linear(2, 3)
    first, second = encoder.neurons
    with pytest.raises(TypeError, match=r"assign its \.data"):
        decoder.weight = encoder.weight.T
    with pytest.raises(ValueError, match=r"\(3, 2\).*\(2, 3\)"):
        decoder.weight = encoder.weight
    with pytest.raises(TypeError, match="tied"):
        second.w = first.w
    with pytest.raises(TypeError, match="gradient would be lost"):
        second.b = decoder.neurons[0].b * 2


def test_a_scalar_graph_keeps_the_weights_it_was_made_with():
    model = nn.MLP(1, [1, 1], activation=None)
    for layer in model.layers:
        layer.weight = 3
    out = model([2])
    model.layers[1].weight.data[...] = 100
    out.backward()
    assert model.layers[0].weight.grad == 6


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_whole_and_independent(duplicate):
    model = nn.Sequential(nn.MLP(2, [3, 1], activation=ag.tanh), nn.Dropout(0))
    model.parameters()[1].requires_grad = False
    before = model([1, 2]).data
    twin = duplicate(model)
    twin.parameters()[0].data += 1
    assert twin([1, 2]).data == pytest.approx(twin([[1, 2]]).item())
    assert model([1, 2]).data == before != twin([1, 2]).data
    assert [p.requires_grad for p in twin.parameters()[:3]] == [True, False, True]


def test_rebinding_a_parameter_is_refused():
    class Line(nn.Module):
        def __init__(self):
            self.w, self.t, self.neuron = Value(1), Tensor([1]), nn.Neuron(1)

    model = Line()
    for p in [*model.parameters(), nn.Linear(1, 1).weight]:
        with pytest.raises(TypeError, match=r"p\.data -="):
            p -= 0.1 * p.grad
    total = model.neuron.b
    total += model.w * 2
    total -= 1
    assert total.data == 1


def test_fields_are_found_once():
    class Net(nn.Module):
        def __init__(self):
            shared = nn.Linear(1, 1)
            self.parts = {"a": [shared, (shared, nn.Linear(1, 2))], "me": self}
            self.scale, self.last = Value(1), shared([1])

    names = [name for name, _ in Net().named_tensors()]
    assert names == [
        *("parts.a.0.weight", "parts.a.0.bias", "parts.a.1.1.weight", "parts.a.1.1.bias", "scale")
    ]
    assert len(Net().parameters()) == 7


@pytest.mark.parametrize("x", [[1, 2], np.ones(9), np.ones((3, 2))])
def test_the_wrong_number_of_inputs(x):
    with pytest.raises(ValueError, match=f"4 inputs.*given {np.shape(x)[-1]}"):
        nn.Neuron(4)(x)


def test_a_wide_neuron():
    neuron = nn.Neuron(5000, activation=None)
    neuron(np.arange(5000)).backward()
    assert [w.grad for w in neuron.w] == list(range(5000))


@pytest.mark.parametrize(
    ("make", "hint"),
    [
        (lambda: nn.MLP(2, 3), "list"),
        (lambda: nn.MLP(2, [0]), "at least 1"),
        (lambda: nn.Layer(2, 2, activation="rleu"), "relu"),
        (lambda: nn.Sequential(nn.Flatten), "built layers"),
        (lambda: nn.Dropout(1), "below 1"),
        (lambda: nn.Embedding(3, 2)([-1]), "id -1"),
        (lambda: nn.Embedding(3, 2)([0.5]), "id 0.5"),
        (lambda: nn.LayerNorm(3)(np.ones((2, 1))), r"\(2, 1\)"),
        (lambda: nn.Conv2d(1, 1, 3)(np.ones((5, 64))), "reshape"),
        (lambda: nn.Conv2d(1, 1, 3)(np.ones((5, 8, 8, 1))), "channel"),
        (lambda: nn.Conv2d(3, 1, 3)(np.ones((5, 8, 8, 3))), "moveaxis"),
        (lambda: nn.Conv2d(1, 1, 3)(np.ones((6, 8, 8))), r"\(6, 8, 8\).*channel axis"),
        (lambda: nn.Conv2d(1, 1, 3).predict(np.ones((3000, 8, 8))), r"axis.*\(3000, 8, 8\)"),
        (lambda: nn.MLP(64, [2])(np.ones((6, 8, 8))), r"\(6, 8, 8\).*flatten"),
        (lambda: nn.Neuron(64)(Tensor(np.ones((6, 1, 8, 8)))), r"\(6, 1, 8, 8\).*flatten"),
        (lambda: nn.MLP(64, [2]).predict(np.ones((8, 8))), r"\(8, 8\).*flatten"),
        (lambda: nn.Linear(1, 2)([1]) + nn.Linear(1, 3)([1]), "stack"),
        (lambda: nn.Linear(1, 2)([1]).__radd__([1.0, 2.0]), "stack"),
        (lambda: nn.Linear(1, 2)([1]) * (1, 2), "stack"),
        (lambda: nn.BatchNorm(3)(np.ones((4, 2))), r"\(4, 2\)"),
        (lambda: nn.BatchNorm(2)([1, 2]), r"model\.eval"),
        (lambda: nn.BatchNorm(2, momentum=2), "momentum"),
        (lambda: nn.MaxPool2d(3)(np.ones((1, 1, 2, 2))), "does not fit"),
    ],
)
def test_mistakes_are_explained(make, hint):
    with pytest.raises((TypeError, ValueError), match=hint):
        make()


@pytest.mark.parametrize("activation", ["relu", None])
def test_initial_weights_keep_the_signal_level(activation):
    model = nn.MLP(200, [200] * 8, activation=activation, output_activation=activation)
    assert 0.4 < np.sqrt(np.mean(model.predict(np.random.normal(size=(50, 200))) ** 2)) < 2.5


def test_seeds():
    def weights(**seed):
        return [p.data for p in nn.MLP(2, [2, 2], **seed).parameters()]

    first = weights()
    assert first != weights()
    np.random.seed(0)
    assert first == weights()
    assert weights(seed=1) == weights(seed=1) != weights(seed=2)


def test_predict_is_in_eval_mode_and_restores_each_mode():
    model = nn.Sequential(nn.Dropout(0.5), nn.Dropout(0.5).eval())
    assert model.predict(np.ones((3, 9))).tolist() == np.ones((3, 9)).tolist()
    assert [layer.training for layer in model.layers] == [True, False]
    assert model(Tensor(np.ones((200, 200)))).data.mean() == pytest.approx(1, abs=0.02)


def test_rbm_free_energy_sums_out_the_hidden_units():
    rbm, v = nn.RBM(3, 2), np.array([1.0, 0, 1])
    rbm.weight, rbm.hidden_bias, rbm.visible_bias = (
        np.random.normal(size=(2, 3)),
        [1, -1],
        [2, 3, 4],
    )
    hidden = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    energy = -(hidden @ rbm.weight.data @ v + hidden @ [1, -1] + v @ [2, 3, 4])
    assert rbm.free_energy(v).item() == pytest.approx(-np.log(np.exp(-energy).sum()))


def test_a_neuron_sees_its_layers_softmax():
    layer = nn.Layer(2, 3, activation="softmax")
    expected = layer([[1, 2]]).data[0, 1]
    assert_allclose([layer.neurons[1](x).item() for x in ([1, 2], [[1, 2]])], expected)


def test_a_plain_list_is_never_joined_to_a_layers_outputs():
    x = [1.0, 2.0]
    with pytest.raises(TypeError, match="stack"):
        x + nn.Linear(2, 2)(x)
    out = nn.Linear(2, 4)(x)
    assert [len(out[:2] + out[2:]), len(2 * out[:2]), len(out.copy() * 2)] == [2, 2, 4]
    assert (np.array(x) + nn.Linear(2, 2)(x)).shape == (2,)


def test_printing_shows_every_position():
    shared = nn.Linear(2, 2, bias=False)
    model = nn.Sequential(shared, ag.tanh, shared, partial(ag.leaky_relu, slope=0.2), lambda x: x)
    assert repr(model).splitlines()[1:-1] == [
        "  layers.0: Linear(2, 2, bias=False)",
        "  layers.1: tanh",
        "  layers.2: Linear(2, 2, bias=False)",
        "  layers.3: leaky_relu(slope=0.2)",
        "  layers.4: <lambda>",
    ]


def test_a_layer_without_a_bias():
    layer = nn.Linear(2, 1, bias=False)
    layer.weight = [[3, 4]]
    assert (layer.bias, layer.neurons[0].b, len(layer.parameters())) == (None, None, 2)
    assert layer([1, 1]).data == layer([[1, 1]]).item() == 7
    for x in ([1, 1], [[1, 1]]):
        assert "<svg" in ag.draw(layer(x)).svg
        assert ag.walkthrough(nn.mse(layer(x), [0])).end()


def test_predict_refuses_missing_values():
    with pytest.raises(ValueError, match="nan in row 1, column 0"):
        nn.Linear(2, 3).predict([[1, 2], [np.nan, 1]])
