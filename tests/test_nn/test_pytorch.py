"""From the same weights and batches, everything follows PyTorch for 50 steps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd as ag
import nn

pytestmark = pytest.mark.peer
ACTIVATIONS = ["relu", "tanh", "sigmoid", "gelu", "softplus", "leaky_relu"]
OPTIMISERS = {
    "sgd": ("SGD", {"lr": 0.05}),
    "momentum": ("SGD", {"lr": 0.02, "momentum": 0.9, "weight_decay": 0.01}),
    "adam": ("Adam", {"lr": 0.01}),
    "adam with decay": ("Adam", {"lr": 0.01, "weight_decay": 0.1, "betas": (0.8, 0.9)}),
}
LOSSES = {
    "mse": ("mse_loss", lambda r: r.normal(size=(8, 3))),
    "mae": ("l1_loss", lambda r: r.normal(size=(8, 3))),
    "huber": ("huber_loss", lambda r: 2 * r.normal(size=(8, 3))),
    "hinge": (None, lambda r: r.choice([-1.0, 1.0], size=(8, 3))),
    "binary_cross_entropy": ("binary_cross_entropy", lambda r: r.choice([0, 0.3, 1], (8, 3))),
    "binary_cross_entropy_with_logits": (
        "binary_cross_entropy_with_logits",
        lambda r: r.random((8, 3)),
    ),
    "cross_entropy": ("cross_entropy", lambda r: r.integers(3, size=8)),
    "cross_entropy soft": ("cross_entropy", lambda r: r.dirichlet([1, 1, 1], size=8)),
}


def follow(ours, theirs, draw, loss="mse", optimiser="sgd", clip=None):
    """`theirs(x, *weights)` is the same model in PyTorch's functions."""
    import torch

    tensors = [t for _, t in ours.named_tensors()]
    weights = [torch.tensor(t.data, requires_grad=True) for t in tensors]
    (kind, options), (name, targets) = OPTIMISERS[optimiser], LOSSES[loss]
    our_loss = getattr(nn, loss.split()[0])
    step = nn.train_step(ours, our_loss, getattr(nn, kind)(ours, **options), clip=clip)
    optimizer = getattr(torch.optim, kind)(weights, **options)
    random = np.random.default_rng(0)
    for _ in range(50):
        X, y = draw(random), targets(random)
        out, t = theirs(torch.tensor(X), *weights), torch.tensor(y)
        value = getattr(torch.nn.functional, name)(out, t) if name else (1 - t * out).relu().mean()
        optimizer.zero_grad()
        value.backward()
        if clip:
            torch.nn.utils.clip_grad_norm_(weights, clip)
        optimizer.step()
        assert_allclose(step(X, y), value.item(), rtol=1e-10)
    for tensor, weight in zip(tensors, weights, strict=True):
        assert_allclose(tensor.data, weight.detach(), rtol=1e-10, atol=1e-10)


@pytest.fixture
def F():
    import torch

    return torch.nn.functional


def rows(random):
    return random.normal(size=(8, 4))


@pytest.mark.parametrize("optimiser", OPTIMISERS)
@pytest.mark.parametrize("loss", LOSSES)
def test_losses_and_optimisers(F, loss, optimiser):
    last = "sigmoid" if loss == "binary_cross_entropy" else None

    def theirs(x, w1, b1, w2, b2):
        out = F.linear(F.linear(x, w1, b1).tanh(), w2, b2)
        return out.sigmoid() if last else out

    ours = nn.MLP(4, [5, 3], activation="tanh", output_activation=last)
    follow(ours, theirs, rows, loss, optimiser)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activations_with_clipping(F, activation):
    ours = nn.Layer(4, 3, activation=activation)
    follow(ours, lambda x, w, b: getattr(F, activation)(F.linear(x, w, b)), rows, clip=0.3)


@pytest.mark.parametrize(("stride", "padding", "pool"), [(1, 0, 2), (2, 1, 2), ((1, 2), (2, 0), 1)])
def test_convolution_and_pooling(F, stride, padding, pool):
    front = nn.Sequential(
        nn.Conv2d(2, 2, 1),
        nn.Conv2d(2, 3, (3, 2), stride=stride, padding=padding, activation="relu"),
        nn.MaxPool2d(2, stride=pool),
        nn.Flatten(),
    )
    ours = nn.Sequential(front, nn.Linear(front(np.ones((1, 2, 7, 6))).size, 3))

    def theirs(x, w0, b0, w1, b1, w2, b2):
        x = F.conv2d(F.conv2d(x, w0, b0), w1, b1, stride, padding).relu()
        return F.linear(F.max_pool2d(x, 2, pool).flatten(1), w2, b2)

    follow(ours, theirs, lambda r: r.normal(size=(8, 2, 7, 6)), "cross_entropy", "adam")


def test_pooling_breaks_ties_as_pytorch_does(F):
    import torch

    image = np.random.randint(2, size=(2, 1, 5, 5)) * 1.0
    theirs = torch.tensor(image, requires_grad=True)
    F.max_pool2d(theirs, 2).sum().backward()
    assert_allclose(ag.grad(lambda x: nn.MaxPool2d(2)(x).sum())(image), theirs.grad)


def test_embedding_layer_norm_and_dropout(F):
    import torch

    ours = nn.Sequential(
        nn.Embedding(6, 4), nn.LayerNorm(4), nn.Dropout(0.25, seed=3), nn.Flatten(), nn.Linear(8, 3)
    )
    coins = np.random.default_rng(3)

    def theirs(ids, table, scale, shift, w, b):
        x = F.layer_norm(F.embedding(ids, table), (4,), scale, shift)
        return F.linear((x * torch.tensor(coins.random(x.shape) >= 0.25) / 0.75).flatten(1), w, b)

    follow(ours, theirs, lambda r: r.integers(6, size=(8, 2)), "cross_entropy", "adam")


def test_rbm_takes_the_textbook_contrastive_divergence_step():
    import torch

    rbm, coins = nn.RBM(5, 3, seed=1), np.random.default_rng(1)
    W, c, b = torch.tensor(coins.normal(0, 0.01, (3, 5))), *torch.zeros(8).double().split([3, 5])
    step = nn.train_step(rbm, rbm.contrastive_divergence, nn.SGD(rbm, 0.1))

    def flip(chance):
        return (chance > torch.tensor(coins.random(chance.shape))).double()

    for _ in range(50):
        v = torch.tensor(np.random.randint(2, size=(8, 5))).double()
        step(v.numpy(), v.numpy())
        h = (v @ W.T + c).sigmoid()
        dream = flip((flip(h) @ W + b).sigmoid())
        again = (dream @ W.T + c).sigmoid()
        W = W + 0.1 * (h.T @ v - again.T @ dream) / 8
        c, b = c + 0.1 * (h - again).mean(0), b + 0.1 * (v - dream).mean(0)
    for (_, tensor), expected in zip(rbm.named_tensors(), (W, c, b), strict=True):
        assert_allclose(tensor.data, expected, atol=1e-9)


def test_layers_without_a_bias(F):
    ours = nn.Sequential(nn.Conv2d(1, 2, 2, bias=False), nn.Flatten(), nn.Linear(8, 3, bias=False))

    def theirs(x, filters, w):
        return F.linear(F.conv2d(x, filters).flatten(1), w)

    follow(ours, theirs, lambda r: r.normal(size=(8, 1, 3, 3)))


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize(
    ("loss", "weight"),
    [(loss, None) for loss in LOSSES if loss != "hinge"]
    + [(loss, [0.2, 0.0, 3.0]) for loss in ("cross_entropy", "cross_entropy soft")],
)
def test_loss_options(F, loss, weight, reduction):
    import torch

    (name, targets), random = LOSSES[loss], np.random.default_rng(0)
    scores, y = random.uniform(0.1, 0.9, (8, 3)), targets(random)
    ours, theirs = ag.Tensor(scores), torch.tensor(scores, requires_grad=True)
    options = {"weight": torch.tensor(np.array(weight))} if weight else {}
    expected = getattr(F, name)(theirs, torch.tensor(y), reduction=reduction, **options)
    options = {"weight": weight} if weight else {}
    found = getattr(nn, loss.split()[0])(ours, y, reduction=reduction, **options)
    upstream = random.normal(size=found.shape)
    found.backward(upstream), expected.backward(torch.tensor(upstream))
    assert_allclose(found.data, expected.detach(), rtol=1e-10)
    assert_allclose(ours.grad, theirs.grad, rtol=1e-10, atol=1e-14)
