"""A Gaussian process in plain NumPy: let the gradient of its likelihood choose its settings."""

import numpy as np
from lesson import panels, save
from scipy.optimize import minimize

from autograd import hessian, value_and_grad

NAMES = ["height of the curve", "width of its bumps", "noise"]
TRUTH = np.log([1.0, 0.8, 0.25])  # we work with the settings' logs, so that they stay positive


def kernel(a, b, settings):
    """How alike the curve is at two places: the closer, the more."""
    height, width, _ = np.exp(settings)
    return height**2 * np.exp(-((np.subtract.outer(a, b) / width) ** 2) / 2)


def covariance(at, settings):
    """The same for measurements, each of which has noise of its own."""
    return kernel(at, at, settings) + np.exp(settings[2]) ** 2 * np.eye(len(at))


# The data are generated: 300 noisy measurements of a random curve. We see 100, and hide the rest.
places = np.random.uniform(0, 15, 300)
measured = np.linalg.cholesky(covariance(places, TRUTH)) @ np.random.normal(size=300)
(x, x_hidden), (y, y_hidden) = np.split(places, [100]), np.split(measured, [100])


def surprise(settings):
    """Minus the log of the marginal likelihood. Nothing here knows about gradients."""
    factor = np.linalg.cholesky(covariance(x, settings))
    whitened = np.linalg.solve(factor, y)
    return whitened @ whitened / 2 + np.log(np.diag(factor)).sum() + len(y) * np.log(2 * np.pi) / 2


def predict(at, settings):
    """The expected measurements at these places, and their standard deviation."""
    across = kernel(x, at, settings)
    weights = np.linalg.solve(covariance(x, settings), across)
    variance = np.diag(covariance(at, settings)) - (weights * across).sum(axis=0)
    return y @ weights, np.sqrt(variance)


guess = np.log([0.5, 2.0, 0.5])
fit = minimize(value_and_grad(surprise), guess, jac=True, bounds=[(-3, 2)] * 3)
print(f"{fit.nfev} gradients took the surprise from {surprise(guess):.1f} to {fit.fun:.1f}.")

# The sharper the minimum, the surer we are. The Hessian measures that.
doubts = np.sqrt(np.diag(np.linalg.inv(hessian(surprise)(fit.x))))
for name, found, doubt, true in zip(NAMES, np.exp(fit.x), doubts, np.exp(TRUTH), strict=True):
    print(f"  {name}: {found:.2f}, give or take {doubt:.0%}; the truth is {true:.2f}")

guesses = {
    "the average": y.mean(),
    "the first guess": predict(x_hidden, guess)[0],
    "the fit": predict(x_hidden, fit.x)[0],
}
errors = {name: np.sqrt(np.mean((y_hidden - said) ** 2)) for name, said in guesses.items()}
for name, error in errors.items():
    print(f"On the hidden measurements, {name} is off by {error:.2f}.")

line = np.linspace(0, 15, 300)
for ax, settings, title in zip(panels(2), (guess, fit.x), ("first guess", "fitted"), strict=True):
    mean, deviation = predict(line, settings)
    ax.fill_between(line, mean - 2 * deviation, mean + 2 * deviation, color="0.88", label="95%")
    ax.plot(line, mean, color="0.3", label="expected")
    ax.plot(x, y, ".", label="generated data")
    ax.set(title=title, xlabel="x", ylabel="y", ylim=(y.min() - 1, y.max() + 1.5))
ax.legend(ncols=3, loc="upper center", fontsize="small")
save("gaussian_process.png")
