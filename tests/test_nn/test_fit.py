import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import nn

X = np.random.default_rng(0).normal(size=(50, 2))
y = X @ [2, -1] + 0.5
signs = (y > 0.5) * 1


def fit(model, X=X, y=y, **options):
    return nn.fit(model, X, y, progress=False, **options)


def test_it_finds_least_squares_without_making_cells():
    model = nn.Linear(2, 1)
    history = fit(model, optimizer=nn.SGD, lr=0.2, batch_size=16, epochs=50)
    assert_allclose([*model.weight.data[0], *model.bias.data], [2, -1, 0.5], atol=1e-9)
    assert len(history.loss) == 50
    assert model._scalars is None


def test_each_epoch_sees_every_row_once_in_a_new_order():
    seen = []

    def loss(prediction, target):
        seen.append(target.tolist())
        return nn.mse(prediction, target)

    model = nn.Linear(2, 1)
    history = fit(model, loss=loss, batch_size=16, epochs=2, lr=0)
    first, second = np.concatenate(seen).reshape(2, -1).tolist()
    assert [len(batch) for batch in seen] == [16, 16, 16, 2] * 2
    assert first != second
    assert sorted(first) == sorted(second) == sorted(y)
    assert history.loss[0] == pytest.approx(nn.mse(model.predict(X), y))


def test_any_container_gives_the_same_run():
    def run(X, y):
        return fit(nn.MLP(2, [3, 1], seed=0), X, y, epochs=3, batch_size=8, seed=0).loss

    frame = pd.DataFrame(X, index=np.arange(50)[::-1])
    expected = run(X, y)
    assert run(X.tolist(), tuple(y)) == run(np.asfortranarray(X), y[:, None]) == expected
    assert run(frame, pd.Series(y, index=frame.index)) == expected


@pytest.mark.parametrize(
    ("X", "y", "hint"),
    [
        ([[1, 2], [3]], [1, 2], "row 1"),
        (pd.DataFrame({"age": [1, 2], "town": ["a", "b"]}), [1, 2], "column 'town'"),
        (pd.DataFrame({"age": [1, None], "b": [1, 2]}), [1, 2], "row 1, column 'age'"),
        (pd.DataFrame({"age": [1, None], "b": [1, 2]}, dtype="Int64"), [1, 2], "column 'age'"),
        (pd.DataFrame({"day": pd.to_datetime(["2020-01-01"]), "b": [1]}), [1], "column 'day'"),
        ([[1, 2], [3, 4]], [1, np.inf], "inf in row 1 of y"),
        ([[1, 2], [3, 4]], pd.Series(["no", "yes"]), "'no' in row 0 of y"),
        ([[1, 2], [3, 4]], [1, 2, 3], "2 rows but y has 3"),
        ([1, 2], [1, 2], "one row per sample"),
        ([], [], "empty"),
    ],
)
def test_bad_data_is_named(X, y, hint):
    with pytest.raises((TypeError, ValueError), match=hint):
        fit(nn.Linear(2, 1), X, y)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("jit", [False, True])
def test_a_rate_that_diverges(jit):
    model = nn.Linear(2, 1)
    with pytest.raises(FloatingPointError, match=r"loss grew.*Lower the learning.*scale") as caught:
        fit(model, optimizer=nn.SGD(model, 50), epochs=1000, jit=jit)
    assert np.isfinite([p.data for p in model.parameters()]).all()
    assert 10 < len(caught.value.history.loss) < 1000


def test_a_loss_that_grows_but_stays_finite_warns():
    with pytest.warns(RuntimeWarning, match="loss grew"):
        fit(nn.Linear(2, 1), optimizer=nn.SGD, lr=2, epochs=20)


def test_early_stopping_restores_the_best_weights():
    model = nn.Linear(2, 1)
    history = fit(model, validation=(X, y / 2), patience=4, lr=0.1, epochs=500)
    assert history.stopped == "patience"
    assert len(history.loss) == history.best_epoch + 5
    assert nn.mse(model.predict(X), y / 2) == pytest.approx(min(history.val_loss))


@pytest.mark.parametrize("loss", [nn.mse, nn.binary_cross_entropy_with_logits])
def test_metrics_read_one_column_as_the_loss_does(loss):
    history = fit(
        nn.Linear(2, 1), y=signs, loss=loss, metrics=[nn.accuracy, nn.mae], validation=0.2, lr=0.05
    )
    assert list(history) == ["loss", "accuracy", "mae", "val_loss", "val_accuracy", "val_mae"]
    assert history.accuracy[-1] > 0.85


def test_schedule_and_callback():
    model, rates = nn.Linear(2, 1), []
    optimizer = nn.SGD(model, 1)

    def callback(epoch, history):
        rates.append(optimizer.lr)
        return epoch == 2

    history = fit(model, optimizer=optimizer, schedule=lambda e: 0.5**e / 8, callback=callback)
    assert (rates, history.stopped) == ([1 / 8, 1 / 16, 1 / 32], "callback")


def test_ctrl_c_leaves_a_usable_model_and_its_history():
    calls = iter(range(1000))

    def loss(prediction, target):
        if next(calls) == 7:
            raise KeyboardInterrupt
        return nn.mse(prediction, target)

    model = nn.Linear(2, 1).eval()
    history = fit(model, loss=loss, batch_size=25, metrics=nn.mae)
    assert (len(history.loss), len(history.mae), history.stopped) == (3, 3, "interrupted")
    assert not model.training
    assert fit(model, epochs=5).loss[-1] < history.loss[0]


def test_the_progress_bar_shows_the_loss(capsys):
    nn.fit(nn.Linear(2, 1), X, y, epochs=3)
    assert "3/3" in (shown := capsys.readouterr().err)
    assert "loss" in shown


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"optimizer": nn.SGD(nn.Linear(2, 1), 0.1)}, "build the optimiser again"),
        ({"optimizer": "sgd", "lr": 1}, "nn.SGD"),
        ({"loss": "mse"}, "nn.mse"),
        ({"metrics": ["accuracy"]}, "nn.accuracy"),
    ],
)
def test_wrong_options_are_explained(options, hint):
    with pytest.raises((TypeError, ValueError), match=hint):
        fit(nn.Linear(2, 1), **options)


def test_the_usual_mistakes_get_a_word():
    with pytest.warns(RuntimeWarning, match="hardly fell"):
        fit(nn.Linear(2, 1), y=300_000 + 1000 * y)
    with pytest.warns(UserWarning, match="includes the softmax"):
        fit(nn.MLP(2, [2], output_activation="softmax"), y=signs, loss=nn.cross_entropy)
    with pytest.raises(ValueError, match=r"use loss=nn\.cross_entropy"):
        fit(nn.Linear(2, 3), y=signs)
