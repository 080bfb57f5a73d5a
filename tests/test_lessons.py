"""Run every lesson, and assert what it claims. SEED=3 pytest -m lesson tries another seed."""

import copy
import os
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nn

DEMOS = Path(__file__).parent.parent / "demos"
pytestmark = pytest.mark.filterwarnings("error::UserWarning")
lesson = pytest.mark.lesson


def compiled_agrees(fit, model, X, y, **options):
    """A few steps on copies of the model, eagerly and compiled."""
    results, state = [], np.random.get_state()
    rows = int(2.5 * options.get("batch_size", len(X)))
    for jit in (False, True):
        np.random.set_state(state)
        twin, same = copy.deepcopy((model, options))
        same |= {"epochs": 2, "jit": jit, "progress": False, "callback": None}
        history = fit(twin, X[:rows], y[:rows], **same)
        results.append(
            np.concatenate([history.loss, *[t.data.ravel() for _, t in twin.named_tensors()]])
        )
    np.random.set_state(state)
    assert_allclose(*results, rtol=1e-10, atol=1e-10)


@pytest.fixture
def run(monkeypatch):
    def checked_fit(*args, fit=nn.fit, **options):
        compiled_agrees(fit, *args, **options)
        return fit(*args, **options)

    def run(name, *arguments, picture=None):
        monkeypatch.syspath_prepend(DEMOS)
        monkeypatch.delitem(sys.modules, "lesson", raising=False)
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        monkeypatch.setattr(nn, "fit", checked_fit)
        variables = runpy.run_path(str(DEMOS / f"{name}.py"))
        assert os.path.getsize(f"out/{picture or name + '.png'}") > 3000
        return SimpleNamespace(**variables)

    return run


def test_every_lesson_has_a_test():
    assert {f"test_{path.stem}" for path in DEMOS.glob("*.py")} - {"test_lesson"} < set(globals())


def test_first_look(run, capsys):
    demo = run("first_look", picture="mazur.svg")
    assert_allclose(*zip(*demo.comparison.values(), strict=True), atol=1e-9, rtol=0)
    assert "w7   h1 = 0.5933" in capsys.readouterr().out
    assert demo.score >= 0.96
    assert_allclose([w.grad for w in demo.neuron.w], demo.neuron.b.grad * demo.X_test[demo.hardest])


@lesson
def test_backward_pass(run):
    demo = run("backward_pass", picture="backward_pass.html")
    assert demo.sheet.check(demo.mine).marks == {"S": True}
    assert demo.sheet.check(demo.right).ok
    assert len(demo.right) == len(demo.mine) == 7
    assert (demo.unmasked.mistake, demo.unmasked.carried) == ("ignored the mask", ["W1"])
    assert demo.averaged.mistake == "mean instead of sum"
    assert demo.accuracy() >= 0.95


@lesson
def test_backprop_by_hand(run):
    demo = run("backprop_by_hand", picture="backprop_by_hand.svg")
    assert_allclose(demo.found, [demo.d_w, demo.d_b])
    assert demo.loss.data < 1e-6 < demo.start


@lesson
def test_the_notebook_tour():
    import nbclient
    import nbformat

    notebook = nbclient.execute(nbformat.read(DEMOS / "tour.ipynb", as_version=4))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("<iframe" in output.get("data", {}).get("text/html", "") for output in outputs) == 3
    assert not [output for output in outputs if output.get("name") == "stderr"]


@lesson
def test_linear_regression(run):
    demo = run("linear_regression")
    assert demo.slope == pytest.approx(np.polyfit(demo.area, demo.price, 1)[0], rel=1e-2)
    assert demo.history.loss[-1] < demo.y.var() / 4
    assert demo.too_fast.loss == sorted(demo.too_fast.loss)
    assert demo.gap < 1e-6


@lesson
def test_forecasting(run):
    demo = run("forecasting")
    assert (len(demo.flights), demo.flights.sum()) == (365, 336_776)
    mean = {name: error.mean() for name, error in demo.errors.items()}
    assert mean["7 days, mse"] < 0.7 * mean["1 day, mse"] < 0.7 * mean["same as yesterday"]
    assert mean["28 days, mse"] == pytest.approx(mean["7 days, mse"], rel=0.15)
    for days in ("1 day", "7 days", "28 days"):
        assert np.median(demo.errors[f"{days}, mae"]) < np.median(demo.errors[f"{days}, mse"])
    assert min(error.max() for error in demo.errors.values()) > 300


@lesson
def test_xor(run):
    demo = run("xor")
    assert (demo.and_score, demo.xor_score < 1, demo.solved >= 19) == (1, True, True)


@lesson
def test_classification(run):
    demo = run("classification")
    never, even, wary = demo.scores.values()
    assert demo.entropy < demo.base_entropy / 3
    assert even[0] > 0.94 > 0.75 > never[0]
    assert wary[2] >= even[2] > never[2] == 0
    assert wary[1] < even[1]
    assert demo.moons[1] > 0.94 > demo.moons[0]


@lesson
def test_overfitting(run):
    demo = run("overfitting")
    assert demo.by_width[40] < 0.005 < demo.by_width[3] < demo.by_width[1]
    assert max(demo.ends) > 1.5 * min(demo.ends)
    nothing, *remedied = demo.unseen.values()
    assert demo.seen["nothing"] < 0.02
    assert max(remedied) < 0.9 * nothing


@lesson
def test_images(run):
    demo = run("images")
    assert demo.score >= 0.98
    assert demo.score > demo.baseline


@lesson
def test_autoencoder(run):
    from sklearn.decomposition import PCA

    demo = run("autoencoder")
    pca = PCA(demo.WIDTH, svd_solver="full").fit(demo.X)
    assert_allclose(demo.by_pca, pca.inverse_transform(pca.transform(demo.X_test)), atol=1e-9)
    assert demo.error < 0.8 * demo.pca_error


@lesson
def test_contrastive_divergence(run):
    demo = run("contrastive_divergence")
    assert demo.error < demo.baseline / 2
    assert demo.prefers > 0.9


@lesson
def test_word_vectors(run):
    demo = run("word_vectors")
    assert np.median(demo.ranks) <= 10
    assert demo.answer == "queen"


@lesson
def test_word_vectors_read_the_users_file(run):
    words = [a + b for a in "éßøk" for b in "abcdefgh"]
    Path("mine.txt").write_text(",\r\n".join(words * 9).upper().replace("SS", "ß"), "utf-8-sig")
    assert set(run("word_vectors", "mine.txt").vectors) == set(words)


@lesson
def test_generation(run):
    demo = run("generation")
    assert demo.history.val_loss[-1] < demo.baseline - 0.2
    assert len(demo.invented) >= 10


@lesson
def test_gaussian_process(run):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    demo = run("gaussian_process")
    height, width, noise = np.exp(demo.fit.x)
    peer = GaussianProcessRegressor(height**2 * kernels.RBF(width), alpha=noise**2, optimizer=None)
    peer.fit(demo.x[:, None], demo.y)
    assert demo.fit.fun == pytest.approx(-peer.log_marginal_likelihood_value_)
    assert np.all(abs(demo.fit.x - demo.TRUTH) < 4 * demo.doubts)
    assert demo.errors["the fit"] < min(demo.errors["the first guess"], 0.4)
