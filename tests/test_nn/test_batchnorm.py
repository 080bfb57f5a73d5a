import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd as ag
import nn

X = np.random.default_rng(0).normal(3, 2, size=(17, 2))
y = X @ [1, -1]


def network():
    return nn.Sequential(
        nn.Linear(2, 3, bias=False, seed=0),
        nn.BatchNorm(3),
        nn.Layer(3, 1, activation=None, seed=0),
    )


@pytest.mark.peer
@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("shape", [(5, 3), (4, 1), (4, 3, 6), (2, 3, 4, 5), (1, 2, 3, 3)])
def test_it_follows_pytorch(shape, jit):
    import torch

    options = {"momentum": 0.3, "eps": 1e-3}
    ours = nn.BatchNorm(shape[1], **options)
    kind = torch.nn.BatchNorm2d if len(shape) == 4 else torch.nn.BatchNorm1d
    theirs = kind(shape[1], **options).double()
    step = nn.train_step(ours, nn.mse, nn.SGD(ours, 0.1), jit=jit)
    optimizer = torch.optim.SGD(theirs.parameters(), 0.1)
    for training in [True] * 5 + [False] * 2 + [True]:
        x, target = np.random.normal(2, 3, (2, *shape))
        ours.train(training), theirs.train(training)
        loss = torch.nn.functional.mse_loss(theirs(torch.tensor(x)), torch.tensor(target))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        assert_allclose(step(x, target), loss.item(), rtol=1e-10)
    for name in ("weight", "bias", "running_mean", "running_var"):
        assert_allclose(getattr(ours, name).data, getattr(theirs, name).detach(), rtol=1e-10)
    assert_allclose(ours.predict(x), theirs.eval()(torch.tensor(x)).detach(), rtol=1e-10)
    given = torch.tensor(x, requires_grad=True)
    (theirs.train()(given) * torch.tensor(target)).sum().backward()
    with ag.no_grad():
        assert_allclose(ag.grad(lambda x: (ours(x) * target).sum())(x), given.grad, atol=1e-10)


@pytest.mark.parametrize("shape", [(4, 2), (2, 2, 3, 2)])
def test_the_gradient_passes_through_the_statistics(shape):
    norm, (x, w) = nn.BatchNorm(2), np.random.normal(size=(2, *shape))
    assert ag.gradcheck(lambda x: (norm(x) * w).sum(), x, verbose=False).ok


def test_jit_updates_the_statistics_at_each_use():
    def run(wrap):
        norm = nn.BatchNorm(2)
        function = wrap(lambda x: norm(norm(x) * x))
        with ag.no_grad():
            outs = [np.asarray(function(X + i)) for i in range(3)]
        return [*outs, norm.predict(X)]

    assert_allclose(run(ag.jit), run(lambda f: f), rtol=1e-10)


def test_only_training_moves_the_statistics():
    model = network()
    model.predict(X)
    assert "<svg" in ag.draw(model).svg
    with pytest.warns(RuntimeWarning):
        model(X * 1e200)
    assert model.training
    assert model[1].running_var.data.tolist() == [1, 1, 1]
    assert [name for name, _ in model[1].named_tensors()] == ["weight", "bias"]


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("batch_size", [8, 16])
def test_a_last_batch_of_one_row_joins_the_one_before(batch_size, jit):
    history = nn.fit(network(), X, y, batch_size=batch_size, epochs=30, progress=False, jit=jit)
    assert history.loss[-1] < history.loss[0]


def test_patience_restores_the_statistics_with_the_weights():
    class Centred(nn.Module):
        def __init__(self):
            self.net, self.mean = network(), np.zeros(2)

        def forward(self, x):
            if self.training:
                self.mean += 0.1 * (x.mean(axis=0) - self.mean)
            return self.net(x - self.mean)

    model = Centred()
    history = nn.fit(model, X, y, validation=(X, y / 3), patience=3, lr=0.1, progress=False)
    assert history.stopped == "patience"
    assert nn.mse(model.predict(X), y / 3) == pytest.approx(min(history.val_loss), rel=1e-12)


def test_fit_leaves_a_part_that_is_in_eval_mode():
    model = network()
    model[1].eval().running_mean = [1, 2, 3]
    nn.fit(model, X, y, epochs=2, progress=False)
    assert model[1].running_mean.data.tolist() == [1, 2, 3]
    nn.fit(model.eval(), X, y, epochs=2, progress=False)
    assert model[1].running_mean.data.tolist() != [1, 2, 3]
