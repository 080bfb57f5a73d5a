"""A saved model is the whole model, and no other."""

import runpy
import subprocess
import sys
from collections import OrderedDict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import autograd as ag
import nn
from autograd import Tensor, Value

X = np.random.default_rng(0).normal(5, 2, size=(8, 2))


class Holder(nn.Module):
    def __init__(self, **fields):
        vars(self).update(fields)


def through_a_file(model, target):
    nn.save(model, "m.npz")
    return nn.load(target, "m.npz")


@pytest.mark.parametrize(
    "before", [{}, {"kept": None}, {"kept": 0.0}, {"kept": np.zeros(9)}, {"kept": {0: 1}}]
)
@pytest.mark.parametrize(
    "kept",
    [
        np.array([1.5, -np.inf]),
        np.arange(3),
        np.float32(2.5),
        0.1,
        (np.ones(2), [True, 3]),
        {"a": 1, 2: np.ones((1, 2))},
        ["cat", "dog"],
        pd.Series([1.0, 2.0], ["a", "b"]),
        pd.factorize(pd.Series(["no", "yes"]))[1],
        np.array(["no", "yes"], object),
        pd.DataFrame({"a": [1.0, 3.0], "b": [True, False]}).agg(["max", "min"]),
        pl.DataFrame({"a": [1.0, 3.0], "b": [1, 2]}).max(),
        {(1, 2): 3, "kind": "z", "mean": None},
        (Tensor([1], requires_grad=False), {"s": Tensor([2], requires_grad=False)}),
        Tensor([1, 2], requires_grad=False),
        Value(3, requires_grad=False),
    ],
    ids=lambda kept: type(kept).__name__,
)
def test_plain_data_comes_back(kept, before):
    inner = through_a_file(nn.Sequential(Holder(kept=kept)), nn.Sequential(Holder(**before)))[0]
    assert repr(inner.kept) == repr(kept)


def test_a_frozendict_holds_layers_and_data_like_a_dict():
    def make(seed):
        return Holder(parts=frozendict(layer=nn.Linear(2, 1, seed=seed), mean=X[seed]))

    model = make(0)
    layer, untrained = model.parts["layer"], make(0).parts["layer"]
    nn.train_step(layer, nn.mse, nn.SGD(model, lr=0.01))(X, X[:, 0])
    parts = through_a_file(model, make(1)).parts
    assert type(parts) is frozendict
    assert parts["mean"].tolist() == X[0].tolist()
    assert parts["layer"](X[0]).data == layer(X[0]).data != untrained(X[0]).data


def test_data_beside_layers_comes_back_and_nothing_outside_is_changed():
    def make(config, mean, key):
        return Holder(pairs=[(nn.Linear(1, 1), mean)], config=config, key=key)

    config, mean = OrderedDict(scale=1, log=print), np.zeros(1)
    model = through_a_file(make({"scale": 2}, np.ones(1), "secret"), make(config, mean, "mine"))
    assert (model.pairs[0][1], model.config, model.key) == (1, {"scale": 2, "log": print}, "mine")
    assert (config["scale"], mean, type(model.config)) == (1, 0, OrderedDict)
    assert b"secret" not in Path("m.npz").read_bytes()


def test_a_table_that_cannot_be_saved_is_named():
    with pytest.warns(UserWarning, match="bins was not saved"):
        nn.save(Holder(bins=pd.interval_range(0, 2)), "m.npz")


class Caching(nn.Module):
    def __init__(self):
        self.layer, self.hidden = nn.Linear(2, 2), Tensor([0, 0], requires_grad=False)

    def forward(self, x):
        self.hidden = self.layer(x)
        self.seen, self.doubled = [self.hidden.data, self.hidden], 2 * self.hidden
        return self.hidden


USES = [lambda m: None, lambda m: m(X), lambda m: m.predict(X), lambda m: m.predict(X[:3])]


@pytest.mark.parametrize("use_saved", USES)
@pytest.mark.parametrize("use_target", USES)
def test_a_cached_activation_never_blocks_loading(use_saved, use_target):
    saved, target = Caching(), Caching()
    use_saved(saved), use_target(target)
    assert np.array_equal(through_a_file(saved, target).predict(X), saved.predict(X))


def test_running_statistics_come_back_and_free_settings_stay():
    saved = nn.Sequential(nn.BatchNorm(2), nn.Dropout(0.5))
    saved(X)
    model = through_a_file(
        saved, nn.Sequential(nn.BatchNorm(2, momentum=1), nn.Dropout(0.2)).eval()
    )
    assert np.array_equal(model.predict(X), saved.predict(X))
    assert (model[0].momentum, model[1].p, model.training) == (1, 0.2, False)


class Square(nn.Module):
    pass


class Cube(nn.Module):
    pass


def between(part):
    return nn.Sequential(nn.Linear(2, 2), part, nn.Linear(2, 1))


A, B = nn.Linear(1, 1), nn.Linear(1, 1)


@pytest.mark.parametrize(
    ("saved", "other", "hint"),
    [
        (between(ag.tanh), between(ag.relu), "layers.1 is tanh in the file but relu"),
        (between(ag.tanh), between(nn.Dropout()), "tanh in the file but Dropout"),
        (between(Square()), between(Cube()), "Square in the file but Cube"),
        (*(between(partial(ag.leaky_relu, slope=s)) for s in (0.1, 0.2)), "slope=0.1"),
        (nn.Sequential(A, ag.sigmoid), nn.Sequential(A), "sequence of 2"),
        (nn.Sequential(A, B, A), nn.Sequential(A, B, B), "same layer as layers.0"),
        (nn.Conv2d(1, 1, 2), nn.Conv2d(1, 1, 2, stride=2), r"stride is \(1, 1\)"),
        (nn.Conv2d(1, 1, 2), nn.Conv2d(1, 1, 2, padding=1), "padding"),
        (Holder(pool=nn.MaxPool2d(2)), Holder(pool=nn.MaxPool2d(3)), "pool.window"),
        (Holder(act=ag.gelu), Holder(act=ag.relu), "act is gelu"),
        (Holder(act=ag.gelu), Holder(act=None), "gelu in the file but empty"),
        (Holder(parts=[A, ag.tanh]), Holder(parts=[A]), "sequence of 2"),
        (*(Holder(w=Tensor(np.ones(n), requires_grad=False)) for n in (2, 3)), r"w is \(2,\)"),
        (Holder(), Holder(w=Tensor([1], requires_grad=False)), "w is not in the file"),
        (nn.Neuron(2), nn.Neuron(2, activation=None), "relu in the file but None"),
        (nn.LayerNorm(2), nn.BatchNorm(2), "running_mean is not in the file"),
        (nn.LayerNorm(2), nn.LayerNorm(2, eps=1), "eps"),
        (nn.Linear(2, 1), nn.Linear(2, 1, bias=False), "bias is not in the model"),
    ],
)
def test_another_model_is_refused(saved, other, hint):
    with pytest.raises(ValueError, match=hint):
        through_a_file(saved, other)


def test_the_same_model_under_another_class_loads():
    saved = nn.MLP(2, [3, 1])
    model = through_a_file(
        saved, nn.Sequential(nn.Layer(2, 3, activation=ag.relu), nn.Linear(3, 1))
    )
    assert np.array_equal(model.predict(X), saved.predict(X))


def test_any_name_is_saved():
    names = ["file", "allow_pickle", "__format__", "__model__", "__array_0__", "θ"]
    keys = ["a", "a.npy", "", "../b", "c\\d", "e\0f", "g" * 70000, 3, (1, 2)]

    def make():
        fields = {name: Value(np.random.normal()) for name in names}
        return Holder(**fields, d={key: Tensor(np.random.normal(size=1)) for key in keys})

    saved = make()
    assert repr(through_a_file(saved, make()).named_tensors()) == repr(saved.named_tensors())


SCRIPT = """
import sys, numpy as np, nn
from autograd import tanh

def run(kind, jit, *steps):
    X = np.random.default_rng(0).normal(size=(30, 5))
    layers = nn.Linear(5, 9, seed=0), nn.BatchNorm(9), tanh, nn.Dropout(0.2, seed=1)
    model = nn.Sequential(*layers, nn.Linear(9, 1, seed=2))
    options = {"lr": 0.03, "weight_decay": 0.01} | ({"momentum": 0.8} if kind == "SGD" else {})
    optimizer = getattr(nn, kind)(model, **({"lr": 1} if "load" in steps else options))
    for step in steps:
        if step in ("save", "load"):
            getattr(nn, step)(model, f"{kind}{jit}.npz", optimizer)
        else:
            nn.fit(model, X, X[:, 0], optimizer=optimizer, epochs=step, jit=jit, progress=False)
    return model.predict(X).tobytes().hex()

CASES = [(kind, jit) for kind in ("SGD", "Adam") for jit in (False, True)]
if __name__ == "__main__":
    print(*[run(*case, "load", 10) for case in CASES])
"""


def test_training_goes_on_in_a_new_process_to_the_bit():
    Path("script.py").write_text(SCRIPT)
    script = runpy.run_path("script.py")
    for case in script["CASES"]:
        script["run"](*case, 10, "save")
    resumed = subprocess.check_output([sys.executable, "script.py"], text=True).split()
    assert resumed == [script["run"](*case, 20) for case in script["CASES"]]


@pytest.mark.parametrize(
    ("saving", "loading", "hint"),
    [
        (lambda m: None, nn.Adam, "holds no optimiser"),
        (nn.Adam, lambda m: nn.SGD(m, 0.1), "saved with Adam"),
        (nn.Adam, lambda m: nn.Adam(nn.MLP(2, [2, 1])), "from this model"),
        (nn.Adam, lambda m: nn.Adam(m[0]), "from this model"),
    ],
)
def test_another_optimiser_is_refused_and_nothing_changes(saving, loading, hint):
    saved, model = nn.MLP(2, [2, 1]), nn.MLP(2, [2, 1])
    optimizer, before = saving(saved), model.predict(X)
    nn.fit(saved, X, X[:, 0], optimizer=optimizer, epochs=1, progress=False)
    nn.save(saved, "m.npz", optimizer)
    with pytest.raises(ValueError, match=hint):
        nn.load(model, "m.npz", loading(model))
    assert np.array_equal(model.predict(X), before)


def test_an_optimiser_that_cannot_be_saved_whole_is_refused():
    with pytest.raises(ValueError, match="not in this model"):
        nn.save(A, "m.npz", nn.Adam([A, B]))
    optimizer = nn.SGD(A, 0.1)
    optimizer.squares = {A.weight: np.ones(1)}
    with pytest.raises(TypeError, match="squares"):
        nn.save(A, "m.npz", optimizer)
    assert not Path("m.npz").exists()
