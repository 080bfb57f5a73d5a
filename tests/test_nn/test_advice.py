"""What fit says of a run that went wrong, and that it says nothing of one that did not."""

from functools import partial

import numpy as np
import pytest
from sklearn.datasets import load_wine

import autograd as ag
import nn

pytestmark = pytest.mark.filterwarnings("error")
fit = partial(nn.fit, progress=False)
random = np.random.default_rng(0)
X = random.normal(size=(60, 2))
y = X @ [2, -1] + 0.5
AREA = random.uniform(40, 200, size=(60, 1))
PRICE = 50_000 + 2000 * AREA[:, 0] + random.normal(0, 5000, 60)
WINE, GRAPE = load_wine(return_X_y=True)


def scaled(data):
    return (data - data.mean(axis=0)) / data.std(axis=0)


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("validation", [None, 0.25])
@pytest.mark.parametrize("lr", [1.5, 50, 1e150])
def test_divergence_under_patience_is_told_and_undone(lr, validation, jit):
    model = nn.Linear(2, 1)
    before = model.predict(X)
    options = {"patience": 3, "validation": validation, "jit": jit}
    with pytest.raises((RuntimeWarning, FloatingPointError), match=r"Lower the|gave inf|overflow"):
        fit(model, X, y, optimizer=nn.SGD, lr=lr, **options)
    assert np.array_equal(model.predict(X), before)


def test_a_loss_that_only_creeps_up_is_told_too():
    with pytest.warns(RuntimeWarning, match="loss grew"):
        fit(nn.Linear(1, 1), [-1, 1], [3, 5], optimizer=nn.SGD, lr=1.05, epochs=10)


def test_patience_says_when_it_kept_the_untrained_model():
    model = nn.Linear(2, 1)
    before = model.predict(X)
    with pytest.warns(UserWarning, match="No epoch lowered the validation loss"):
        history = fit(model, X, y, validation=(X, before), patience=2)
    assert history.best_epoch is None
    assert np.array_equal(model.predict(X), before)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("sizes", "X", "y", "options", "which"),
    [
        ([8, 1], AREA, PRICE, {}, "inputs and the targets"),
        ([8, 1], scaled(AREA), PRICE, {"loss": nn.mae, "epochs": 20}, "targets"),
        ([1], scaled(AREA), PRICE, {"loss": lambda p, t: abs(p[:, 0] - t).mean()}, "targets"),
        ([8, 1], scaled(AREA), PRICE * 1e-12, {"epochs": 20}, "targets"),
        ([16, 3], WINE, GRAPE, {"loss": nn.cross_entropy, "epochs": 5}, "inputs"),
        ([16, 3], WINE, GRAPE, {"loss": nn.cross_entropy, "optimizer": nn.SGD}, "inputs"),
        (
            [4, 1],
            WINE,
            GRAPE == 2,
            {"loss": nn.binary_cross_entropy_with_logits, "epochs": 3},
            "inputs",
        ),
    ],
)
def test_unscaled_data_gets_a_warning_whose_advice_works(sizes, X, y, options, which, seed):
    with pytest.warns(RuntimeWarning, match=f"scale the {which} to") as caught:
        fit(nn.MLP(X.shape[1], sizes, seed=seed), X, y, **options)
    assert caught[-1].filename == __file__
    fit(nn.MLP(X.shape[1], sizes, seed=seed), scaled(X), y if X is WINE else scaled(y), **options)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("epochs", [1, 3, 10])
def test_a_short_fit_on_scaled_data_gets_none(epochs, seed):
    classify = partial(fit, y=GRAPE, loss=nn.cross_entropy, epochs=epochs)
    words = nn.Sequential(nn.Embedding(200, 2, seed=seed), nn.Flatten(), nn.Linear(2, 3, seed=seed))
    histories = [
        fit(nn.MLP(2, [8, 1], seed=seed), X, y, epochs=epochs, batch_size=1),
        classify(nn.MLP(13, [16, 3], seed=seed), scaled(WINE)),
        classify(nn.Sequential(scaled, nn.MLP(13, [16, 3], seed=seed)), WINE),
        classify(
            nn.Sequential(nn.BatchNorm(13, momentum=1), nn.Linear(13, 3, seed=seed)),
            WINE,
            batch_size=32,
        ),
        classify(words, np.arange(178)[:, None]),
    ]
    assert [len(history.loss) for history in histories] == [epochs] * 5


def test_other_outputs_and_losses_on_unscaled_data_get_none():
    class Two(nn.Module):
        def __init__(self):
            self.a, self.b = nn.Linear(2, 1), nn.Linear(2, 2)

        def forward(self, x):
            return [self.a(x), self.b(x)]

    options = {"epochs": 2, "batch_size": 2, "validation": 0.2}
    first = fit(Two(), X, PRICE, loss=lambda out, t: nn.mse(out[0], t), **options)
    poisson = fit(
        nn.Linear(2, 1), X, PRICE[:, None], loss=lambda z, t: (z.exp() - t * z).mean(), epochs=2
    )
    assert len(first.val_loss) == len(poisson.loss) == 2


def test_a_good_fit_on_unscaled_data_gets_none():
    assert fit(nn.Linear(1, 1), AREA, 2 * AREA, lr=0.1, epochs=200).loss[-1] < AREA.var() / 100


@pytest.mark.parametrize("start", [-3.0, 3.0])
@pytest.mark.parametrize(
    "loss",
    [
        lambda w: (w - 1) ** 2,
        lambda w: (w * ag.Tensor([1, -2])).var() ** 3,
        lambda w: w.exp() + (-w).exp(),
    ],
)
def test_diagnose_names_a_rate_that_overflowed(loss, start):
    w = ag.Value(start)
    with pytest.warns(RuntimeWarning, match="gave inf"):
        while np.isfinite((value := loss(w)).data):
            w.grad = 0
            value.backward()
            w.data -= 50 * w.grad
    remedy = ag.diagnose(value).findings[0].remedy
    assert "learning rate" in remedy
    assert "positive" not in remedy
