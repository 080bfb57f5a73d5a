"""Whole models in plain NumPy. Each agrees with finite differences, jit, and a twin in PyTorch."""

import numpy as np
import pytest
import scipy.optimize
import scipy.special
from numpy.testing import assert_allclose

from autograd import grad, gradcheck, hessian, jacobian, jit, jvp, value_and_grad

random = np.random.default_rng(0)
X = random.normal(size=(12, 2))
Y = np.sin(X[:, 0]) + 0.1 * random.normal(size=12)
SYMBOLS = random.integers(3, size=15).tolist()
WAITS = random.gamma(3.0, 0.5, size=200)
POPULATIONS = random.uniform(0.5, 2, size=(10, 2))
POINTS = np.linspace(0, 1, 9)


def gaussian_process(p):
    scaled = X / np.exp(p[:2])
    distances = np.square(scaled[:, None] - scaled).sum(axis=-1)
    K = np.exp(p[2] - distances / 2) + np.logaddexp(0, p[3]) * np.eye(len(X))
    L = np.linalg.cholesky(K)
    return np.linalg.solve(L.T, np.linalg.solve(L, Y)).dot(Y) / 2 + np.log(np.diag(L)).sum()


def torch_gaussian_process(torch, p):
    scaled = torch.tensor(X) / p[:2].exp()
    distances = (scaled[:, None] - scaled).square().sum(-1)
    K = (p[2] - distances / 2).exp() + p[3].exp().log1p() * torch.eye(len(X))
    normal = torch.distributions.MultivariateNormal(torch.zeros(len(X)), K)
    return -normal.log_prob(torch.tensor(Y)) - len(X) * np.log(2 * np.pi) / 2


def mixture(p):
    logits, means, roots = np.split(p, [2, 6])
    roots = np.tril(roots.reshape(2, 2, 2)) + 2 * np.eye(2)
    covariances = np.einsum("kij,klj->kil", roots, roots)
    gaps = X[:, None] - means.reshape(2, 2)
    squares = np.einsum("nki,kij,nkj->nk", gaps, np.linalg.inv(covariances), gaps)
    densities = -(squares + np.linalg.slogdet(2 * np.pi * covariances)[1]) / 2
    return -np.logaddexp.reduce(densities + logits - np.logaddexp.reduce(logits), axis=1).sum()


def torch_mixture(torch, p):
    kinds = torch.distributions
    roots = p[6:].reshape(2, 2, 2).tril() + 2 * torch.eye(2)
    parts = kinds.MultivariateNormal(p[2:6].reshape(2, 2), roots @ roots.mT)
    mixed = kinds.MixtureSameFamily(kinds.Categorical(logits=p[:2]), parts)
    return -mixed.log_prob(torch.tensor(X)).sum()


def hidden_markov(p):
    moves, emits = (np.exp(part) for part in np.hsplit(p.reshape(2, 5), [2]))
    moves, emits = moves / moves.sum(1, keepdims=True), emits / emits.sum(1, keepdims=True)
    belief, total = np.full(2, 0.5), 0
    for symbol in SYMBOLS:
        belief = np.dot(belief, moves) * emits.take(symbol, axis=1)
        total += np.log(belief.sum())
        belief /= belief.sum()
    return -total


def torch_hidden_markov(torch, p):
    moves, emits = (part.log_softmax(1) for part in p.reshape(2, 5).split([2, 3], dim=1))
    belief = torch.full((2,), np.log(0.5))
    for symbol in SYMBOLS:
        belief = (belief[:, None] + moves).logsumexp(0) + emits[:, symbol]
    return -belief.logsumexp(0)


def gamma_likelihood(p):
    shape, rate = np.exp(p)
    each = scipy.special.xlogy(shape - 1, WAITS) - rate * WAITS
    return -np.sum(each + shape * np.log(rate) - scipy.special.gammaln(shape))


def torch_gamma_likelihood(torch, p):
    return -torch.distributions.Gamma(*p.exp()).log_prob(torch.tensor(WAITS)).sum()


def path(rates, y, steps=10, dt=0.1):
    """Runge and Kutta's method of order 4."""
    for _ in range(steps):
        k1 = rates(y)
        k2 = rates(y + dt / 2 * k1)
        k3 = rates(y + dt / 2 * k2)
        y = y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + rates(y + dt * k3))
        yield y


def populations(p):
    def rates(y):
        return np.array([p[0] * y[0] - p[1] * y[0] * y[1], p[2] * y[0] * y[1] - p[3] * y[1]])

    return np.array(list(path(rates, np.array([1.0, 0.5]))))


def ode_fit(p):
    return np.mean((np.log(populations(p)) - np.log(POPULATIONS)) ** 2)


def torch_ode_fit(torch, p):
    def rates(y):
        return y * torch.stack([p[0] - p[1] * y[1], p[2] * y[0] - p[3]])

    found = torch.stack(list(path(rates, torch.tensor([1.0, 0.5]))))
    return (found / torch.tensor(POPULATIONS)).log().square().mean()


def physics_informed(p):
    """A network u is to solve u'' = -sin(pi x), with u = 0 at both ends."""
    w, b, v = p.reshape(3, 4)

    def u(x):
        return np.tanh(np.outer(x, w) + b) @ v

    def slope(x):
        return jvp(u, x, np.ones(x.shape))[1]

    bend = grad(lambda x: slope(x).sum())(POINTS)
    return np.mean((bend + np.sin(np.pi * POINTS)) ** 2) + np.sum(u(np.array([0, 1])) ** 2)


def torch_physics_informed(torch, p):
    (w, b, v), x = p.reshape(3, 4), torch.tensor(POINTS, requires_grad=True)
    u = (x[:, None] * w + b).tanh() @ v
    (slope,) = torch.autograd.grad(u.sum(), x, create_graph=True)
    (bend,) = torch.autograd.grad(slope.sum(), x, create_graph=True)
    return (bend + (np.pi * x).sin()).square().mean() + u[0] ** 2 + u[-1] ** 2


SIZES = {
    gaussian_process: 4,
    mixture: 14,
    hidden_markov: 10,
    gamma_likelihood: 2,
    ode_fit: 4,
    physics_informed: 12,
}
every_program = pytest.mark.parametrize("loss", SIZES, ids=lambda loss: loss.__name__)


def point(loss, seed=0):
    return np.random.default_rng(seed).uniform(-0.9, 0.9, SIZES[loss])


@every_program
def test_against_finite_differences(loss):
    p = point(loss)
    assert value_and_grad(loss)(p)[0] == pytest.approx(loss(p), rel=1e-12)
    assert gradcheck(loss, p, verbose=False).ok


@every_program
def test_compiled(loss):
    fast = jit(grad(loss))
    for seed in range(3):
        assert_allclose(fast(point(loss, seed)), grad(loss)(point(loss, seed)), 1e-9, 1e-12)


@pytest.mark.peer
@every_program
def test_against_pytorch(loss, request):
    import torch

    request.addfinalizer(lambda: torch.set_default_dtype(torch.float32))
    torch.set_default_dtype(torch.float64)
    p, functional = point(loss), torch.autograd.functional

    def twin(p):
        return globals()[f"torch_{loss.__name__}"](torch, p)

    assert loss(p) == pytest.approx(twin(torch.tensor(p)).item(), rel=1e-12)
    assert_allclose(grad(loss)(p), functional.jacobian(twin, torch.tensor(p)), 1e-10, 1e-12)
    assert_allclose(hessian(loss)(p), functional.hessian(twin, torch.tensor(p)), 1e-9, 1e-11)


def test_standard_errors_of_a_gamma_fit_are_those_of_the_fisher_information():
    fit = scipy.optimize.minimize(value_and_grad(gamma_likelihood), np.zeros(2), jac=True, tol=1e-9)
    shape = np.exp(fit.x[0])
    information = [[shape**2 * scipy.special.polygamma(1, shape), -shape], [-shape, shape]]
    errors = np.sqrt(np.diag(np.linalg.inv(hessian(gamma_likelihood)(fit.x))))
    assert_allclose(errors, np.sqrt(np.diag(np.linalg.inv(information)) / len(WAITS)), rtol=1e-6)
    assert np.all(abs(fit.x - np.log([3, 2])) < 3 * errors)


def test_an_ode_fit_finds_the_true_rates():
    true = np.array([1.5, 1.0, 0.8, 2.0])

    def residuals(p):
        return (populations(p) - populations(true)).ravel()

    fit = scipy.optimize.least_squares(residuals, np.ones(4), jacobian(residuals))
    assert_allclose(fit.x, true, rtol=1e-6)
