"""Weights that would never train are named; correct code gets no word."""

import gc
import weakref
from collections import deque
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import autograd as ag
import nn
from autograd import Tensor, Value

pytestmark = pytest.mark.filterwarnings("error")
X = np.linspace(-1, 1, 12)[:, None]
y = 3 * X


def by_fit(model, **options):
    return nn.fit(model, X, y, epochs=3, progress=False, **options)


def compiled(model, **options):
    return by_fit(model, jit=True, **options)


def by_hand(model, optimizer=None):
    optimizer = optimizer or nn.SGD(model.parameters(), 0.1)
    model.predict(X)
    for _ in range(3):
        loss = nn.mse(model(X), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


every_way = pytest.mark.parametrize("train", [by_fit, compiled, by_hand])


class Net(nn.Module):
    def __init__(self, run, **fields):
        vars(self).update(fields, b=Tensor([0.0]))
        self.run = run

    def forward(self, x):
        return self.run(self, x) + self.b


@every_way
@pytest.mark.parametrize(
    ("run", "fields", "name"),
    [
        (lambda m, x: x @ m.w, lambda: {"w": Tensor([[1.0]]) * 0.01}, "w"),
        (lambda m, x: x * m.ws[0], lambda: {"ws": [Value(1.0) / 2]}, r"ws\.0"),
        (lambda m, x: x @ m.d["k"], lambda: {"d": {"k": Tensor([1.0]).reshape(1, 1)}}, r"d\.k"),
        (lambda m, x: m.a(x) @ m.t, lambda: {"a": (a := nn.Linear(1, 1)), "t": a.weight.T}, "t"),
        (lambda m, x: m.c(x), lambda: {"c": Net(lambda m, x: x * m.w, w=-Tensor(1))}, r"c\.w"),
    ],
)
def test_a_computed_weight_is_named(train, run, fields, name):
    with pytest.raises(ValueError, match=rf"^{name} would never train"):
        train(Net(run, **fields()))


def test_a_computed_weight_with_no_other_and_in_a_class_with_its_own_call():
    class Line(nn.Module):
        def __init__(self):
            self.w = Tensor([[1.0]]) * 0.01

        def __call__(self, x):
            return x @ self.w + getattr(self, "b", 0)

    model = Line()
    for _ in range(3):
        with pytest.raises(ValueError, match=r"^w would never train"):
            by_fit(model)
        model.b = Value(0.0)
    model.w = Tensor(model.w.data * 0.01)
    assert nn.fit(model, X, y, lr=0.1, epochs=300, progress=False).loss[-1] < 1e-9


def rebuilding(model, x):
    model.layer = nn.Linear(1, 1)
    return model.layer(x)


@every_way
@pytest.mark.parametrize(
    "run",
    [
        lambda m, x: nn.Linear(1, 1)(x),
        lambda m, x: nn.Conv2d(1, 1, 1)(x.reshape(-1, 1, 1, 1)).reshape(-1, 1),
        lambda m, x: ag.stack([nn.Neuron(1)(row) for row in x]).reshape(-1, 1),
        rebuilding,
    ],
)
def test_a_layer_built_in_forward(train, run):
    with pytest.raises((ValueError, ag.TraceError), match=r"keep it in a field|draws random"):
        train(Net(run))


@every_way
@pytest.mark.parametrize(
    ("run", "held", "hint"),
    [
        (lambda m, x: next(iter(m.held))(x), lambda: {nn.Linear(1, 1)}, "in held .* set"),
        (lambda m, x: m.held[0](x), lambda: deque([nn.Linear(1, 1)]), "in held .* deque"),
        (lambda m, x: x * m.held.w, lambda: SimpleNamespace(w=Value(1)), "in held"),
        (lambda m, x: x @ m.held, lambda: np.array([[Value(1)]], object), "in held"),
        (lambda m, x: m.held(x), lambda: lambda x, a=nn.Linear(1, 1): a(x), "not part of"),  # noqa: B008
    ],
)
def test_a_weight_where_it_is_not_found(train, run, held, hint):
    with pytest.warns(UserWarning, match=hint) as caught:
        train(Net(run, held=held()))
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize("train", [by_fit, compiled])
def test_a_list_from_before_a_layer_was_replaced(train):
    model = nn.MLP(1, [2, 1])
    optimizer = nn.SGD(list(model.parameters()), 0.1)
    model.layers[1] = nn.Linear(2, 1)
    with pytest.raises(ValueError, match=r"layers\.1\.\w+ will not train"):
        train(model, optimizer=optimizer)


def late(model, x):
    if model.w is None:
        model.w = Tensor(np.zeros(x.shape[1]))
    return x * model.w


class Shared(Net):
    w = Tensor(1.0)


@pytest.mark.parametrize("train", [by_fit, by_hand])
@pytest.mark.parametrize(
    ("make", "hint"),
    [
        (lambda: Net(late, w=None), "w will not train: it came into the model after"),
        (lambda: Net(lambda m, x: x @ m.w, w=np.array([[Value(1) / 2]], object)), "in w will not"),
        (lambda: Shared(lambda m, x: x * m.w), "in Shared will not train"),
        (lambda: Net(lambda m, x: m.a(x).tanh().data, a=nn.Linear(1, 1)), r"a\.weight .* \.data"),
    ],
)
def test_other_weights_that_will_not_train(train, make, hint):
    with pytest.warns(UserWarning, match=hint):
        train(make())


@every_way
@pytest.mark.parametrize("flag", ["requires_grad", "trainable"])
def test_a_flag_on_a_layer_freezes_nothing(train, flag):
    model = nn.MLP(1, [2, 1])
    setattr(model[0], flag, False)
    with pytest.raises(ValueError, match=rf"layers\.0 has {flag}"):
        train(model)
    for _, t in model[0].named_tensors():
        t.requires_grad = False
    train(model)


def test_a_loop_that_goes_round_the_look():
    model = Net(lambda m, x: x * m.w, w=Tensor(1.0) * 0.01)
    optimizer = nn.SGD(model, 0.1)
    with pytest.raises(ValueError, match=r"^w would never train"):
        for _ in range(2):
            nn.mse(model.forward(X), y).backward()
            optimizer.step()


def test_an_optimiser_that_never_gets_a_gradient():
    optimizer = nn.SGD(nn.Linear(1, 1), 0.1)
    with pytest.warns(UserWarning, match="none of this optimiser's weights") as caught:
        for _ in range(20):
            optimizer.step()
    assert len(caught) == 1


def test_a_loop_that_lacks_a_line():
    def loop(reset, is_fresh=True):
        model = nn.Linear(1, 1)
        optimizer = nn.SGD(model, 0.01)
        first = nn.mse(model(X), y)
        for i in range(9):
            reset(model)
            (nn.mse(model(X), y) if is_fresh and i else first).backward()
            nn.mse(model(X[:2]), y[:2]).backward()  # two passes in a step are fine
            optimizer.step()

    def by_cell(model):
        for p in model.parameters():
            p.grad = 0

    for reset in (
        nn.Module.zero_grad,
        by_cell,
        lambda m: [t.grad.fill(0) for t in (m.weight, m.bias)],
    ):
        loop(reset)
    with pytest.warns(UserWarning, match="piled up"):
        loop(lambda model: None)
    with pytest.warns(UserWarning, match="graph from before"):
        loop(nn.Module.zero_grad, is_fresh=False)


def test_a_forward_with_no_return():
    with pytest.raises(TypeError, match="return"):
        by_fit(nn.Sequential(nn.Linear(1, 1), lambda x: None))


def test_a_table_in_a_field_is_pointed_out():
    model = Net(lambda m, x: x - m.mean, mean=pd.Series([1.0]))
    with pytest.raises(ValueError, match=r"mean is a table.*to_numpy"):
        by_fit(model)


@every_way
def test_one_optimiser_for_two_heads(train):
    body, one, two = (nn.Linear(1, 1) for _ in range(3))
    train(nn.Sequential(body, one), optimizer=nn.SGD([*one.parameters(), *two.parameters()], 0.1))
    assert (body.bias.item(), one.bias.grad.any()) == (0, True)


def caching(model, x):
    model.hidden = model.a(x)
    model.log = [*getattr(model, "log", []), model.hidden]
    model.seen, model.input = model.hidden.data, Tensor(x)
    return model.hidden


def carrying(model, x):
    model.state = ag.tanh(model.a(x) + model.state.detach())
    return model.state


def lazily(model, x):
    if model.layer is None:
        model.layer = nn.Linear(1, 1, seed=0)
    return model.layer(x)


@pytest.mark.parametrize("train", [by_fit, by_hand])
@pytest.mark.parametrize(
    "make",
    [
        lambda: Net(caching, a=nn.Linear(1, 1)),
        lambda: Net(carrying, a=nn.Linear(1, 1), state=Tensor(0.0) * 0),
        lambda: Net(lazily, layer=None),
        lambda: Net(lambda m, x: m.a(x).detach(), a=nn.Linear(1, 1)),
        lambda: Net(lambda m, x: x * Tensor([2.0]) * Value(3) + Tensor(np.eye(1)) * 0.5),
        lambda: Net(lambda m, x: x * m.c, c=(Tensor([2.0]) * 3).detach()),
        lambda: Net(lambda m, x: x, unused=Tensor([2.0]) * 3, spare=nn.Linear(1, 1)),
        lambda: Net(lambda m, x: nn.Dropout(0.1)(x)),
    ],
)
def test_correct_code_gets_no_word(train, make):
    model = make()
    train(model)
    train(model)
    assert model.b.data != 0


@every_way
def test_part_of_a_model_trains_on_purpose(train):
    for part in (lambda m: m.layers[1], lambda m: m.layers[0].parameters()):
        model = nn.MLP(1, [2, 1], activation="tanh")
        before = [t.data.copy() for _, t in model.named_tensors()]
        train(model, optimizer=nn.SGD(part(model), 0.1))
        after = [t.data for _, t in model.named_tensors()]
        assert sum(map(np.array_equal, before, after, strict=True)) == 2


@every_way
def test_other_models_may_take_part(train):
    trained, frozen, critic = nn.Linear(1, 1), nn.Linear(1, 1, bias=False), nn.Linear(1, 1)
    by_fit(trained)
    frozen.weight.requires_grad = False
    model = Net(lambda m, x: frozen(trained(x)))
    train(model)
    by_fit(model, loss=lambda out, target: critic(out).mean())
    assert model.b.data != 0


def test_a_look_that_never_comes_keeps_nothing_alive():
    model = nn.Linear(1, 1)
    nn.SGD(model, 0.1)
    gone, key = weakref.ref(model), id(model)
    del model
    gc.collect()
    assert gone() is None
    assert key not in nn.module.first_looks


def written_out(z):
    return ag.exp(z) / ag.exp(z).sum(axis=1, keepdims=True)


@every_way
@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.MLP(1, [2, 1], output_activation="softmax"),
        lambda: nn.Neuron(1, activation="softmax"),
        lambda: nn.Sequential(nn.Linear(1, 1), lambda z: ag.softmax(z).reshape(-1)),
    ],
)
def test_a_softmax_of_one_output(train, make):
    with pytest.warns(UserWarning, match="softmax of one output"):
        train(make())


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize(
    ("end", "outputs", "loss", "name"),
    [
        (ag.softmax, 2, nn.cross_entropy, "softmax"),
        (written_out, 2, nn.cross_entropy, "softmax"),
        (lambda z: [ag.softmax(row.values()) for row in z], 2, nn.cross_entropy, "softmax"),
        (lambda z: z.sigmoid().squeeze(1), 1, nn.binary_cross_entropy_with_logits, "sigmoid"),
        (lambda z: 1 / (1 + np.exp(-z)), 1, nn.binary_cross_entropy_with_logits, "sigmoid"),
    ],
)
def test_an_ending_that_the_loss_includes(end, outputs, loss, name, jit):
    class Mine(nn.Module):
        def __init__(self):
            self.layer = nn.Linear(1, outputs)

        def forward(self, x):
            return end(self.layer(x))

    with pytest.warns(UserWarning, match=f"includes the {name}"):
        nn.fit(Mine(), X, X > 0, loss=lambda p, t: loss(p, t), epochs=2, progress=False, jit=jit)


@pytest.mark.parametrize(
    "rest", [[ag.softmax, nn.Linear(2, 2)], [ag.log_softmax], [ag.softmax, ag.log]]
)
def test_a_softmax_elsewhere_is_fine(rest):
    model = nn.Sequential(nn.Linear(1, 2), *rest)
    loss = nn.fit(model, X, X > 0, loss=nn.cross_entropy, epochs=9, progress=False).loss
    assert loss[-1] < loss[0]
