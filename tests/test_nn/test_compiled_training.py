"""Compiled training follows eager training, whatever changes between steps."""

import copy
import signal
import subprocess
import sys
from functools import partial, wraps
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd as ag
import nn
from autograd import Value
from nn import train, trainer

pytest.importorskip("llvmlite")

from autograd.compiler import places
from autograd.compiler.program import Program
from autograd.compiler.trace import Compiled

X = np.random.default_rng(0).normal(size=(22, 4))
TARGETS = np.random.default_rng(1).random((22, 3))
LABELS = TARGETS.argmax(axis=1)


def weights(model):
    return np.concatenate([np.ravel(t.data) for _, t in model.named_tensors()])


def close(a, b):
    assert_allclose(a, b, rtol=1e-10, atol=1e-10)


class Scalars(nn.Module):
    """Plain Values as weights, and a network run one sample at a time."""

    def __init__(self):
        self.scale, self.unused, self.net = Value(0.5), Value(1.0), nn.MLP(4, [3, 3], seed=0)

    def forward(self, X):
        return [[self.scale * out for out in self.net(x)] for x in X]


def mlp(**options):
    return lambda: nn.MLP(4, [5, 3], seed=0, **options)


def convolution():
    front = [lambda x: x.reshape(-1, 1, 2, 2), nn.Conv2d(1, 2, 2, padding=2, activation="tanh")]
    return nn.Sequential(*front, nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8, 3))


def normalised():
    front = [
        nn.BatchNorm(4),
        lambda x: x.reshape(-1, 1, 2, 2),
        nn.Conv2d(1, 2, 2, padding=1, bias=False),
    ]
    back = [nn.Flatten(), nn.Linear(18, 3, bias=False)]
    return nn.Sequential(*front, ag.tanh, nn.BatchNorm(2, momentum=0.3), ag.tanh, *back)


def embedding():
    middle = [nn.LayerNorm(4), nn.Dropout(0.3, seed=1), nn.Flatten(), nn.Dropout(0.1)]
    return nn.Sequential(nn.Embedding(3, 4), *middle, nn.Linear(4, 3))


CASES = {
    **{loss.__name__: (mlp(), loss, X, TARGETS) for loss in (nn.mse, nn.mae, nn.huber)},
    "hinge": (mlp(activation="gelu"), nn.hinge, X, np.sign(TARGETS - 0.5)),
    "logits": (mlp(activation="softplus"), nn.binary_cross_entropy_with_logits, X, TARGETS),
    "binary": (mlp(output_activation="sigmoid"), nn.binary_cross_entropy, X, TARGETS > 0.5),
    "labels": (mlp(activation="leaky_relu"), nn.cross_entropy, X, LABELS),
    "soft labels": (mlp(), nn.cross_entropy, X, TARGETS / TARGETS.sum(axis=1, keepdims=True)),
    "class weights": (mlp(), partial(nn.cross_entropy, weight=[1, 0, 2.5]), X, LABELS),
    "row weights": (mlp(), lambda p, t: (nn.mse(p, t, reduction="none") * t).mean(), X, TARGETS),
    "batch norm": (normalised, nn.cross_entropy, X, LABELS),
    "column": (lambda: nn.Neuron(4, activation="tanh"), nn.mse, X, TARGETS[:, 0]),
    "convolution": (convolution, nn.cross_entropy, X, LABELS),
    "embedding": (embedding, nn.cross_entropy, LABELS[:, None], LABELS[::-1]),
    "rbm": (lambda: nn.RBM(4, 3, steps=2, seed=0), None, X > 0, X > 0),
    "scalars": (Scalars, nn.huber, X, TARGETS),
}
OPTIMISERS = [
    lambda model: nn.SGD(model, 0.05),
    lambda model: nn.SGD(model, 0.05, momentum=0.5, weight_decay=0.1),
    lambda model: nn.Adam(model, 0.01),
]


@pytest.mark.parametrize(
    ("optimiser", "options"),
    [
        (OPTIMISERS[0], {}),
        (OPTIMISERS[1], {"batch_size": 11, "clip": 0.2}),
        (OPTIMISERS[2], {"batch_size": 8}),
        (OPTIMISERS[2], {"batch_size": 8, "schedule": lambda epoch: 0.1 / (1 + epoch)}),
    ],
)
@pytest.mark.parametrize("case", CASES)
def test_fit_agrees(case, optimiser, options):
    make, loss, X, y = CASES[case]
    results = []
    for jit in (False, True):
        np.random.seed(1)
        model = make()
        history = nn.fit(
            model, X, y, loss=loss or model.contrastive_divergence, optimizer=optimiser(model),
            epochs=7, progress=False, jit=jit, **options,
        )  # fmt: skip
        grads = [np.ravel(t.grad) for _, t in model.named_tensors()]
        results.append(
            np.concatenate([history.loss, weights(model), *grads, model.predict(X).ravel()])
        )
    close(*results)


def freeze(model, optimizer):
    model.parameters()[1].requires_grad = False


CHANGES = {
    "rate": lambda model, optimizer: setattr(optimizer, "lr", 0.3),
    "momentum": lambda model, optimizer: setattr(optimizer, "momentum", 0.8),
    "decay": lambda model, optimizer: setattr(optimizer, "weight_decay", 0.5),
    "one weight": lambda model, optimizer: setattr(model.parameters()[0], "data", 2),
    "all weights": lambda model, optimizer: setattr(model[0], "weight", 0.25),
    "one frozen": freeze,
    "all frozen": lambda model, optimizer: setattr(model[0].weight, "requires_grad", False),
    "eval": lambda model, optimizer: model.eval(),
    "dropout rate": lambda model, optimizer: setattr(model[1], "p", 0.1),
    "activation": lambda model, optimizer: setattr(model[0], "activation", "tanh"),
    "a layer": lambda model, optimizer: model.layers.append(ag.tanh),
    "an eager step": lambda model, optimizer: nn.train_step(model, nn.mse, optimizer)(X, TARGETS),
}


@pytest.mark.parametrize("change", CHANGES)
def test_nothing_goes_stale(change):
    results = []
    for jit in (False, True):
        model = nn.Sequential(
            nn.Layer(4, 5, seed=0), nn.Dropout(0.5, seed=0), nn.Linear(5, 3, seed=0)
        )
        optimizer = nn.SGD(model, 0.1, momentum=0.3)
        step = nn.train_step(model, nn.mse, optimizer, jit=jit)
        losses = [step(X, TARGETS), step(X[::-1].tolist(), TARGETS)]
        CHANGES[change](model, optimizer)
        losses += [step(X, TARGETS), step(X[:5], TARGETS[:5]), step(-X, TARGETS)]
        results.append([*losses, *weights(model), *[v.data for v in model(X[0])]])
        results[-1] += list(model[0].weight.grad.flat)
    close(*results)


def test_a_copy_made_after_compiled_training_is_current_and_independent():
    model = nn.MLP(4, [5, 3])
    step = nn.train_step(model, nn.mse, nn.Adam(model, 0.1), jit=True)
    step(X, TARGETS)
    twin, graph = copy.deepcopy(model), nn.mse(model(X), TARGETS)
    close(step(X, TARGETS), graph.item())
    twin.zero_grad()
    model.zero_grad()
    nn.mse(twin(X), TARGETS).backward()
    graph.backward()
    close(model[0].weight.grad, twin[0].weight.grad)
    close(nn.mse(twin.predict(X), TARGETS), graph.item())


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("spoil", "hint"),
    [
        (lambda ids, y: ids.fill(3), "id 3"),
        (lambda ids, y: ids.fill(-1), "id -1"),
        (lambda ids, y: ids.fill(np.nan), "id nan"),
        (lambda ids, y: y.fill(1.5), "1.5 is not a class"),
        (lambda ids, y: y.fill(3), "3 is not a class"),
    ],
)
def test_ids_and_labels_are_checked_on_each_call(spoil, hint):
    model, ids, y = embedding(), LABELS[:, None] * 1.0, LABELS * 1.0
    step = nn.train_step(model, nn.cross_entropy, nn.Adam(model), jit=True)
    step(ids, y)
    before = weights(model)
    spoil(ids, y)
    with pytest.raises(ValueError, match=hint):
        step(ids, y)
    assert np.array_equal(weights(model), before)


def test_nan_gets_the_eager_diagnosis_and_changes_nothing():
    model = nn.MLP(4, [5, 3])
    step = nn.train_step(model, nn.mse, nn.SGD(model, 0.1), jit=True)
    step(X, TARGETS)
    before, held = weights(model), model[0].weight.data
    with pytest.raises(FloatingPointError, match=r"linear.*nan at \[0, 0\]"):
        step(X * np.nan, TARGETS)
    assert np.array_equal(weights(model), before)
    assert np.isfinite(model[0].weight.grad).all()
    assert model[0].weight.data is held


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_harmless_nan_is_redone_eagerly_with_the_same_dropout():
    def loss(out, y):
        return nn.mse(ag.where(out > 0, out.sqrt(), out), y)

    results = []
    for jit in (False, True):
        model = nn.Sequential(nn.Dropout(0.5, seed=0), nn.Linear(4, 3, seed=0))
        nn.fit(
            model, X, TARGETS, loss=loss, batch_size=2, epochs=3, seed=0, progress=False, jit=jit
        )
        results.append(weights(model))
    close(*results)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_compiled_fit_shows_progress_and_answers_ctrl_c():
    code = """
import signal, nn
signal.signal(signal.SIGINT, signal.default_int_handler)
model = nn.MLP(1, [8, 1], seed=0)
history = nn.fit(model, [0, 1], [1, 3], epochs=10**10, jit=True)
print(history.stopped, len(history.loss) > 0, model.predict([1]).round(1).item())
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as child:
        shown = (line for line in child.stderr if "loss" in line)
        assert next(shown) != next(shown)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[0].split() == ["interrupted", "True", "3.0"]


@pytest.mark.parametrize("given", [np.array, ag.Tensor])
def test_a_loss_with_a_gradient_inside(given):
    results = []
    for jit in (False, True):
        model, points = nn.MLP(4, [3, 1], activation="tanh", seed=0), given(X)

        def loss(out, y, model=model, points=points):
            return ((ag.grad(lambda x: model(x).sum())(points) - out) ** 2).mean()

        step = nn.train_step(model, loss, nn.SGD(model, 0.1), jit=jit)
        results.append([step(X, LABELS) for _ in range(3)])
    close(*results)


@pytest.mark.parametrize("masks", [(0, -np.inf, 0), (-np.inf, 0, -np.inf)])
def test_a_class_that_is_ruled_out_on_some_steps(masks):
    results = []
    for jit in (False, True):
        model = nn.Linear(4, 3, seed=0)

        def loss(out, mask):
            return nn.cross_entropy(out + mask, np.zeros(len(X)))

        step = nn.train_step(model, loss, nn.SGD(model, 0.1), jit=jit)
        results.append([step(X, np.array([0, 0, mask])) for mask in masks])
    close(*results)
    assert np.isfinite(results).all()


def test_boolean_targets_stay_booleans():
    model = nn.Linear(4, 1)
    with pytest.raises(ag.TraceError, match="where"):
        nn.train_step(model, lambda p, y: p[y].sum(), nn.SGD(model, 0.1), jit=True)(X, LABELS > 0)


def test_an_optimiser_that_reaches_no_weight_changes_nothing():
    model = nn.Sequential(nn.Linear(4, 3))
    model.spare = ag.Tensor([1.0])
    history = nn.fit(
        model, X, TARGETS, optimizer=nn.SGD([model.spare], 0.1), batch_size=11, epochs=2, jit=True
    )
    close(history.loss, nn.mse(model.predict(X), TARGETS))


def test_noise_from_a_generator_made_in_forward_is_refused():
    model = nn.Sequential(lambda x: x + np.random.default_rng().normal(size=4), nn.Linear(4, 3))
    with pytest.raises(ag.TraceError, match="generator"):
        nn.fit(model, X, TARGETS, jit=True, progress=False)


def test_two_steps_and_a_function_share_one_model():
    results = []
    for jit in (False, True):
        model = nn.MLP(4, [5, 3], seed=0)
        optimizer = nn.Adam(model, 0.05)
        steps = [nn.train_step(model, loss, optimizer, jit=jit) for loss in (nn.mse, nn.mae)]
        predict = ag.jit(lambda x, model=model: model(x)) if jit else model.predict
        results.append([(steps[i](X, TARGETS), predict(X).sum()) for i in (0, 0, 1, 0, 1, 1, 1, 0)])
    close(*results)


def test_a_loop_returns_to_python_within_one_long_epoch(monkeypatch):
    """That is when Ctrl-C is answered. The weights are then those of the last whole step."""
    loop, taken = Program.loop, []

    def interrupted(self, *args):
        if taken:
            raise KeyboardInterrupt
        taken.append(loop(self, *args))
        return taken[-1]

    monkeypatch.setattr(Program, "loop", interrupted)
    model, twin = (nn.Linear(1, 1, seed=0) for _ in range(2))
    ones = np.ones((1000, 1))
    history = nn.fit(model, ones, ones, optimizer=nn.SGD, batch_size=1, jit=True, progress=False)
    assert (history.stopped, taken) == ("interrupted", [(1, True)])
    nn.train_step(twin, nn.mse, nn.SGD(twin, 0.01))(ones[:1], ones[:1])
    close(weights(model), weights(twin))


@pytest.fixture
def traced(monkeypatch):
    """The number of rows in each trace."""
    rows, trace = [], Compiled._trace

    def noted(self, args):
        rows.append(len(args[0][0]))
        return trace(self, args)

    monkeypatch.setattr(Compiled, "_trace", noted)
    return rows


class OwnLayer(nn.Linear):
    pass


class OwnSGD(nn.SGD):
    pass


def patched(model):
    optimizer = nn.SGD(model, 0.01)
    optimizer.update = lambda w, g, lr: (w - lr * g,)
    return {"optimizer": optimizer}


@pytest.mark.parametrize(
    ("make", "options", "rows"),
    [
        (mlp(), {}, [22]),
        (mlp(), {"loss": partial(nn.huber, delta=2), "validation": 0.1}, [20]),
        (mlp(), {"epochs": 100, "batch_size": 4}, [4]),  # the odd last batch stays eager
        (mlp(), {"batch_size": 12}, [12, 10]),
        (lambda: nn.RBM(4, 3), lambda m: {"loss": m.contrastive_divergence, "y": X}, [22]),
        (mlp(), {"epochs": 499}, []),
        (mlp(), {"jit": False}, []),
        (mlp(activation=lambda x: x.relu()), {}, []),
        (lambda: OwnLayer(4, 3), {}, []),
        (mlp(), {"loss": lambda p, t: nn.mse(p, t)}, []),
        (mlp(), {"loss": wraps(nn.mse)(lambda p, t: nn.mse(p, t))}, []),
        (mlp(), {"optimizer": OwnSGD}, []),
        (mlp(), patched, []),
        (mlp(), lambda m: {"optimizer": nn.SGD(m[1], 0.1)}, []),
        (mlp(), lambda m: {"callback": lambda epoch, _: setattr(m, "seen", epoch)}, [22] * 5),
    ],
)
def test_fit_compiles_unasked_only_what_is_safe_and_pays(make, options, rows, traced):
    model = make()
    options = {"y": TARGETS, "epochs": 500} | (options(model) if callable(options) else options)
    nn.fit(model, X, progress=False, **options)
    assert traced == rows


def trained(**options):
    model = nn.Sequential(nn.Layer(4, 5, seed=0), nn.Dropout(0.1, seed=0), nn.Linear(5, 3, seed=0))
    options = {"epochs": 100, "batch_size": 4, "seed": 0, "progress": False} | options
    if "callback" in options:
        options["callback"] = partial(options["callback"], model)
    return np.concatenate([nn.fit(model, X, TARGETS, **options).loss, weights(model)])


def test_a_seed_gives_the_same_bits_when_fit_compiles_unasked():
    assert trained().tobytes() == trained().tobytes()
    close(trained(), trained(jit=False))


@pytest.mark.parametrize("jit", [False, True])
def test_the_bits_do_not_depend_on_how_many_epochs_run_at_a_go(jit, monkeypatch):
    def with_a_clock(tick):
        clock = SimpleNamespace(perf_counter=count(0, tick).__next__)
        monkeypatch.setattr(train, "time", clock)
        return trained(jit=jit, epochs=30).tobytes()

    assert with_a_clock(tick=0) == with_a_clock(tick=1)


def test_fit_stays_eager_without_the_extra():
    code = """
import sys, nn
sys.modules["llvmlite"] = None
for jit in (False, None, True):
    print(nn.fit(nn.Linear(1, 1, seed=0), [0, 1], [1, 3], epochs=500, jit=jit).loss[-1].hex())
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    eager, unasked = done.stdout.split()
    assert eager == unasked
    assert "pip install" in done.stderr.splitlines()[-1]


def test_fit_goes_on_eagerly_if_what_it_compiled_unasked_is_refused(monkeypatch, traced):
    def meddle(model, epoch, history):
        model[0].activation = lambda x: x * float(x.data.max() > 0)

    close(trained(callback=meddle), trained(callback=meddle, jit=False))
    monkeypatch.setattr(trainer, "ROOM", 100)
    assert trained().tobytes() == trained(jit=False).tobytes()
    assert traced == [4, 4, 4]
    monkeypatch.setattr(places, "LIMIT", 100)
    with pytest.raises(MemoryError, match="smaller batches"):
        trained(jit=True)
