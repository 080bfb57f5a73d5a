"""Linear regression: descend a loss surface, overshoot it, and match the textbook's answer."""

import warnings

import numpy as np
from lesson import datasets, panels, save

import nn

# House prices. These are generated, not real: 100 + 2.5 a square metre, in thousands, plus noise.
area = np.random.uniform(40, 160, 60)
price = 100 + 2.5 * area + np.random.normal(0, 25, 60)
X, y = (area - 100) / 50, price / 100  # descent is far easier on numbers near 1


def descend(lr, epochs):
    """Train from (-1, 0), and keep the weight and bias after every step."""
    model, path = nn.Linear(1, 1), [(-1.0, 0.0)]
    model.weight, model.bias = path[0]

    def note(epoch, history):
        path.append((model.weight.item(), model.bias.item()))

    options = {"epochs": epochs, "callback": note, "progress": False}
    return model, path, nn.fit(model, X, y, optimizer=nn.SGD(model, lr), **options)


model, path, history = descend(lr=0.15, epochs=60)
slope = model.weight.item() * 100 / 50
print(f"Generated house prices: the fit adds {slope:.2f} a square metre; the truth is 2.5.")
print(f"Its loss is {history.loss[-1]:.3f}. Always guessing the average gives {y.var():.3f}.")

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    _, _, too_fast = descend(lr=1.1, epochs=60)
print(f"With a rate of 1.1, each step overshoots further. fit says: {caught[0].message}")

# Real data: 442 diabetes patients, with ten measurements each.
A, outcome = datasets.load_diabetes(return_X_y=True)
A, outcome = A / A.std(axis=0), outcome / 100
real = nn.Linear(10, 1)
optimizer = nn.SGD(real, lr=0.1, momentum=0.9)
nn.fit(real, A, outcome, optimizer=optimizer, epochs=1500, progress=False)
exact = np.linalg.lstsq(np.c_[A, np.ones(len(A))], outcome)[0]
gap = np.abs(np.append(real.weight.data, real.bias.data) - exact).max()
print(f"Diabetes: descent and least squares differ by at most {gap:.0e} in any weight.")

left, middle, right = panels(3)
left.plot(area, price, ".", label="generated houses")
left.plot(area, 100 * model.predict(X), label="fit")
left.set(xlabel="area in square metres", ylabel="price in thousands")
left.legend()
nn.plot_loss_surface(model, X, y, path=path, ax=middle).set(xlabel="weight", ylabel="bias")
right.semilogy(history.loss, label="rate 0.15")
right.semilogy(too_fast.loss, "--", label="rate 1.1")
right.set(xlabel="step", ylabel="loss")
right.legend()
save("linear_regression.png")
