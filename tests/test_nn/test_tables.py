"""Columns go by name, and an index is never contradicted."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

import autograd as ag
import nn

fit = partial(nn.fit, progress=False, epochs=3)
X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=["a", "b", "c"])
y = X.a - 2 * X.b
SWAPPED = X[["c", "a", "b"]]


def by_fit(model):
    fit(model, X, y)


def by_step(model, jit=False):
    nn.train_step(model, nn.mse, nn.SGD(model, 0.1), jit=jit)(X, y)


def by_hand(model):
    optimizer = nn.SGD(model, 0.1)
    nn.mse(model(X), y).backward()
    optimizer.step()


@pytest.mark.parametrize("train", [by_fit, by_step, partial(by_step, jit=True), by_hand])
def test_columns_are_matched_by_name(train):
    trained = nn.MLP(3, [4, 1])
    train(trained)
    nn.save(trained, "m.npz")
    expected = trained.predict(X.to_numpy())
    for model in (trained, nn.load(nn.MLP(3, [4, 1]), "m.npz")):
        for table in (SWAPPED, pl.DataFrame(SWAPPED.to_dict("list")), pd.DataFrame(X.to_numpy())):
            assert model.predict(table) == pytest.approx(expected)
        assert model(SWAPPED).data == pytest.approx(expected)
        assert model.predict(SWAPPED.iloc[3]) == pytest.approx(expected[3, 0])
        assert model[:1].predict(SWAPPED) == pytest.approx(model[:1].predict(X))


@pytest.mark.parametrize(
    ("table", "hint"),
    [
        (X[["a", "b"]], "lacks 'c'"),
        (X.assign(id="text"), "has 'id' as well"),
        (X.rename(columns={"a": "A"}), "lacks 'a' and has 'A'"),
        (X.iloc[0].rename({"a": "A"}), "lacks 'a'"),
        (X[["a", "b", "c", "a"]], "twice"),
    ],
)
def test_other_columns_are_refused(table, hint):
    model = nn.Linear(3, 1)
    fit(model, X, y)
    for use in (
        model.predict,
        lambda t: fit(model, t, y),
        lambda t: fit(model, X, y, validation=(t, y)),
    ):
        with pytest.raises(ValueError, match=hint):
            use(table)


@pytest.mark.parametrize("jit", [False, True])
def test_validation_and_more_training_go_by_name(jit):
    def run(later, targets):
        model = nn.Linear(3, 3, seed=0)
        first = fit(model, X, X, validation=(later, targets), jit=jit)
        fit(model, X.to_numpy(), X)
        step = nn.train_step(model, nn.mse, nn.SGD(model, 0.1), jit=jit)
        return [*first.val_loss, *fit(model, later, X).loss, step(later, X), step(later, X)]

    assert run(SWAPPED, SWAPPED) == pytest.approx(run(X, X))


def test_a_model_round_a_trained_one_takes_its_order():
    inner, other = nn.Linear(3, 1), nn.Linear(3, 1)
    fit(inner, X, y), fit(other, SWAPPED, y)
    outer = nn.Sequential(inner, abs)
    assert outer.predict(SWAPPED) == pytest.approx(abs(inner.predict(X)))
    assert fit(outer, SWAPPED, y, lr=0).loss[0] == pytest.approx(nn.mse(abs(inner.predict(X)), y))
    with pytest.raises(ValueError, match="different orders"):
        nn.Sequential(inner, other).predict(X)


@pytest.mark.filterwarnings("error")
def test_rows_that_were_not_scaled_get_a_warning():
    model = nn.MLP(3, [4, 1])
    fit(model, X, y)
    nn.save(model, "m.npz")
    model = nn.load(nn.MLP(3, [4, 1]), "m.npz")
    model.predict(X * 10), model.predict(X[:0])
    for raw in (X + 500, X.iloc[0] - 500):
        with pytest.warns(UserWarning, match="Scale them"):
            model.predict(raw)


def test_jit_never_takes_swapped_columns_by_position():
    model = nn.Linear(3, 1)
    fit(model, X, y)
    for function in (model, lambda table: model(table * 1)):
        fast = ag.jit(function)
        assert fast(X) == pytest.approx(model.predict(X))
        with pytest.raises(ag.TraceError, match="'a', 'b', 'c'"):
            fast(SWAPPED)


def test_a_fit_that_failed_leaves_no_names():
    model = nn.Linear(2, 1)
    with pytest.raises(ValueError, match="2 inputs"):
        fit(model, X, y)
    assert len(fit(model, X[["a", "b"]], y).loss) == 3


def test_columns_that_are_numbers_or_tuples():
    for names in ([0, 1, 2], [True, False, 7], pd.MultiIndex.from_product([["x"], [1, 2, 3]])):
        model, table = nn.Linear(3, 1), X.set_axis(names, axis=1)
        fit(model, table, y)
        assert model.predict(table.iloc[:, ::-1]) == pytest.approx(model.predict(X.to_numpy()))


@pytest.mark.parametrize(
    ("X", "y", "validation"),
    [
        (X.sample(frac=1, random_state=0), y, None),
        (X, y.sort_values().to_frame(), None),
        (X, y, (X.sort_values("b"), y)),
    ],
)
def test_the_same_labels_in_another_order(X, y, validation):
    with pytest.raises(ValueError, match="index"):
        fit(nn.Linear(3, 1), X, y, validation=validation)


def test_a_metric_checks_the_index_too():
    with pytest.raises(ValueError, match=r"target\.loc\[prediction\.index\]"):
        nn.accuracy(y.sort_values() > 0, y > 0)


def test_other_labels_pair_up_by_position():
    shifted = fit(nn.Linear(3, 1, seed=0), X[:-1], y[1:]).loss
    assert shifted == fit(nn.Linear(3, 1, seed=0), X[:-1], y[1:].to_numpy()).loss
