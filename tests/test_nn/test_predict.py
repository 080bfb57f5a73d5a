"""predict, validation and metrics: one row, integers, threads and batches."""

import threading
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd as ag
import nn
from autograd import Tensor

fit = partial(nn.fit, progress=False)


class Mine(nn.Module):
    def __init__(self, run, **fields):
        vars(self).update(fields)
        self.run = run

    def forward(self, x):
        return self.run(self, x)


def in_place(x):
    x **= 4
    return x


@pytest.mark.parametrize("form", [list, np.array, partial(np.array, dtype="i4")])
@pytest.mark.parametrize(
    "power",
    [
        lambda x: x**4,
        lambda x: x * x * x * x,
        lambda x: np.square(x @ x.T),
        lambda x: np.prod(np.hstack([x] * 4), axis=1),
        lambda x: [row[0] ** 4 * 1.0 for row in x],
        lambda x: np.vander(x[:, 0], 5)[:, 0],
        lambda x: 1 / x**-4,
        lambda x: np.asarray(x) ** 4,
        lambda x: np.inner(x * x, x * x),
        lambda x: np.ones(2)[x % 2] * x**4,
        lambda x: (x & x) * x * x * x,
        in_place,
    ],
)
def test_integers_do_not_wrap(power, form):
    assert Mine(lambda m, x: power(x)).predict(form([[100000]])).item() == pytest.approx(1e20)


def test_integers_are_never_cut_off():
    assert Mine(lambda m, x: np.full_like(x, 0.5) * x.std()).predict([[1, 5]]).tolist() == [[1, 1]]
    assert Mine(lambda m, x: x + x).predict(np.array([[200]], "u1")).item() == 400


def test_integers_do_not_wrap_in_fit():
    model = Mine(lambda m, x: m.w * (x**4 / 1e20), w=Tensor(0.0))
    loss = fit(model, [[100000]], [100000], loss=lambda p, t: nn.mse(p, t**4 / 1e20), lr=0.1).loss
    assert (loss[0], round(model.w.item(), 1)) == (1, 1)


@pytest.mark.parametrize("batch_size", [None, 2])
@pytest.mark.parametrize(
    "run",
    [
        lambda m, x: m.table[x],
        lambda m, x: m.table[2 * x[:, 0] + 1 - x[:, 0] - 1],
        lambda m, x: np.eye(3)[x[:, 0]] @ m.table,
    ],
)
def test_integers_still_index(run, batch_size):
    model, ids = Mine(run, table=Tensor(np.zeros(3))), [[0], [1], [2]]
    fit(
        model,
        ids,
        [1, 0, 2],
        lr=0.1,
        epochs=300,
        batch_size=batch_size,
        validation=(ids, [1, 0, 2]),
    )
    assert_allclose(model.predict(ids, batch_size).ravel(), [1, 0, 2], atol=1e-3)


@pytest.mark.parametrize("jit", [False, True])
def test_a_loss_and_a_metric_may_index_with_integer_targets(jit):
    def loss(scores, labels):
        return -ag.log_softmax(scores)[np.arange(len(labels)), labels].mean()

    X, y = np.eye(3), [2, 0, 1]
    metrics = {"m": lambda scores, labels: np.bincount(labels).max()}
    ours = fit(
        nn.Linear(3, 3, seed=0), X, y, loss=loss, validation=(X, y), metrics=metrics, jit=jit
    )
    theirs = fit(nn.Linear(3, 3, seed=0), X, y, loss=nn.cross_entropy, validation=(X, y))
    assert (ours.val_loss, ours.m[-1]) == (pytest.approx(theirs.val_loss), 1)


def test_a_step_that_jit_hands_back_can_still_index():
    model = Mine(lambda m, x: m.table[x], table=Tensor([1.0, 2.0]))
    with pytest.raises(IndexError, match="2"):
        fit(model, [0, 2], [0, 0], jit=True)
    with pytest.raises(FloatingPointError, match="Lower the"), pytest.warns(RuntimeWarning):
        fit(model, [0, 1], [0, 0], optimizer=nn.SGD, lr=1e20, jit=True)


@pytest.mark.parametrize("wrap", [lambda model: model, ag.jit])
def test_dropout_built_in_forward_follows_the_models_mode(wrap):
    calls, X = [], np.ones((4, 50))
    model = Mine(lambda m, x: nn.Dropout(0.5)(x))
    run = wrap(model)
    for mode in (True, False, True, False):
        model.train(mode)
        calls.append(bool(np.all(run(X))))
    assert calls == [False, True, False, True]


def test_dropout_that_insists_on_training_does_so_in_predict():
    class Always(nn.Dropout):
        def train(self, mode=True):
            return super().train(True)

    sampling = Mine(lambda m, x: m.dropout.train()(x), dropout=nn.Dropout().eval())
    assert not any(model.predict(np.ones((4, 50))).all() for model in (Always(), sampling))
    assert not sampling.dropout.training


def test_a_forward_that_works_in_place_leaves_the_data_alone():
    def run(model, x):
        x -= 1
        return x * model.w

    model, X = Mine(run, w=Tensor(1.0)), np.full((2, 1), 3.0)
    assert fit(model, X, [2, 2], epochs=3).loss == [0, 0, 0]
    assert (model.predict(X).tolist(), X.tolist()) == ([[2], [2]], [[3], [3]])


@pytest.mark.parametrize("trained", [False, True])
@pytest.mark.parametrize(
    "run",
    [
        lambda m, x: m.layer(x).squeeze(1),
        lambda m, x: m.layer(x).squeeze(),
        lambda m, x: m.layer(x)[:, 0],
        lambda m, x: m.layer(x.reshape(len(x), -1)).sum(axis=1),
    ],
)
def test_one_row_gives_the_batchs_numbers(run, trained):
    model, X = Mine(run, layer=nn.Linear(2, 1)), np.random.normal(size=(3, 2))
    if trained:
        fit(model, X, X[:, 0], epochs=1)
    whole = model.predict(X)
    assert_allclose([model.predict(row) for row in X], whole)
    assert_allclose(model.predict(X[:1]).item(), whole[0])
    assert_allclose([model.predict(X, size) for size in (1, 2)], [whole, whole])


def test_one_row_of_nns_own_models():
    dense = nn.MLP(3, [4, 2])
    images = nn.Sequential(nn.Conv2d(2, 2, 2), nn.BatchNorm(2), nn.Flatten(), nn.Linear(8, 2))
    for model, shape in ((dense, (3,)), (images, (2, 3, 3))):
        X = np.random.normal(size=(4, *shape))
        assert_allclose(model.predict(X[0], batch_size=1), model.predict(X)[0])
    assert nn.MLP(3, [1]).predict([1, 2, 3]).shape == ()


def test_a_forward_for_single_samples_still_gets_one():
    model = Mine(lambda m, x: m.neuron([x[0] * x[1], x[1]]), neuron=nn.Neuron(2, activation=None))
    assert model.predict([2, 3]) == model([2, 3]).data


def test_predict_in_one_thread_leaves_the_mode_of_another():
    inside, done, results = threading.Event(), threading.Event(), []

    def wait(x):
        if threading.current_thread() is thread:
            inside.set()
            done.wait(10)
        return x

    model, X = nn.Sequential(wait, nn.Dropout(0.5)), np.ones((4, 50))
    thread = threading.Thread(target=lambda: results.append(model.predict(X)))
    thread.start()
    inside.wait(10)
    results.append(model.predict(X))
    meanwhile = model.training, model(X)
    done.set()
    thread.join()
    assert np.array_equal(results, [X, X])
    assert meanwhile[0] and model.training and not meanwhile[1].all()


def test_jit_knows_when_it_runs_inside_predict():
    dropout, X = nn.Dropout(0.5), np.ones((4, 50))
    model = nn.Sequential(ag.jit(lambda x: dropout(x)))
    assert [bool(run(X).all()) for run in (model, model.predict) * 2] == [False, True] * 2


def test_jit_refuses_predict_and_never_keeps_its_first_answer():
    model = nn.Linear(2, 1)
    for function in (model.predict, lambda x: x + model.predict([[1, 2]])):
        with pytest.raises(ag.TraceError):
            ag.jit(function)(np.ones((1, 2)))


@pytest.fixture
def batches(monkeypatch):
    """How many rows each call of Flatten gets."""
    seen, forward = [], nn.Flatten.forward
    monkeypatch.setattr(nn.Flatten, "forward", lambda m, x: seen.append(len(x)) or forward(m, x))
    return seen


def test_nns_own_models_go_in_batches(batches):
    model = nn.Sequential(nn.Conv2d(1, 1, 3), ag.relu, nn.Flatten(), nn.Linear(676, 2))
    X, y = np.random.randint(2, size=(300, 1, 28, 28), dtype="u1"), np.random.randint(2, size=300)
    options = {"loss": partial(nn.cross_entropy, reduction="sum"), "metrics": nn.accuracy}
    history = fit(model, X, y, epochs=1, batch_size=50, validation=(X, y), **options)
    scores = model.predict(X)
    assert max(batches) < 100
    assert_allclose(scores, model(X).data, atol=1e-12)
    assert history.val_loss == pytest.approx([options["loss"](scores, y)])
    assert history.accuracy == history.val_accuracy == [nn.accuracy(scores, y)]


def centred(x):
    return x - x.mean(axis=0)


class Centring(nn.Linear):
    def forward(self, x):
        return centred(super().forward(x))


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Sequential(nn.Linear(1, 1), centred),
        lambda: nn.MLP(1, [1], output_activation=centred),
        lambda: nn.Neuron(1, activation=centred),
        lambda: nn.Sequential(nn.Linear(1, 2), partial(ag.softmax, axis=0)),
        lambda: nn.Sequential(Centring(1, 1)),
    ],
)
def test_any_other_model_gets_all_rows_at_once(make):
    model, X = make(), np.linspace(0, 1, 5000)[:, None]
    assert np.array_equal(model.predict(X), model(X).data)


def test_a_given_batch_size_cuts_up_any_model(batches):
    model, X = (
        Mine(lambda m, x: m.net(x), net=nn.Sequential(nn.Flatten(), nn.Linear(2, 1))),
        np.eye(9, 2),
    )
    history = fit(model, X, X[:, 0], epochs=1, batch_size=4, validation=(X, X[:, 1]))
    assert history.val_loss == pytest.approx([nn.mse(model.predict(X, batch_size=4), X[:, 1])])
    assert max(batches) == 4
    with pytest.raises(ValueError, match="Leave out batch_size"):
        Mine(lambda m, x: x.T).predict(X, batch_size=4)


def test_a_loss_that_needs_more_than_rows_of_outputs_gets_the_whole_set():
    def keeping(model, x):
        model.kept = model.layer(x)
        return model.kept

    X = np.random.normal(size=(9, 2))
    kept, pair = (
        Mine(run, layer=nn.Linear(2, 2)) for run in (keeping, lambda m, x: (m.layer(x), 1))
    )
    for model, read in ((kept, lambda out: kept.kept), (pair, lambda out: out[0])):
        loss = partial(lambda out, target, read: nn.mse(read(out), target), read=read)
        history = fit(model, X, X, loss=loss, epochs=1, batch_size=4, validation=(X, X))
        assert history.val_loss == pytest.approx([nn.mse(model.layer.predict(X), X)])
