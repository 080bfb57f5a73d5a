"""Write the backward pass of a two-layer network in NumPy, and have it marked.

Fill in `my_backward`, one line at a time, and run this file after each. A worked solution is
further down: look at it last. out/backward_pass.html steps through the same numbers.
"""

import numpy as np
from lesson import OUT, SEED, datasets

import nn
from autograd import Tensor, walkthrough, worksheet


def forward(X, W1, b1, W2, b2):
    """The same lines serve NumPy's arrays and our Tensors. Each row is one sample."""
    Z = X @ W1 + b1
    H = np.maximum(Z, 0)
    S = H @ W2 + b2
    return Z, H, S


def probabilities(S):
    return np.exp(S) / np.exp(S).sum(axis=1, keepdims=True)


def my_backward(X, y, W1, b1, W2, b2):
    """dS stands for dL/dS, and so on. Each gradient has the shape of its own array."""
    Z, H, S = forward(X, W1, b1, W2, b2)  # noqa: RUF059 (you will need all three)
    target = np.eye(S.shape[1])[y]
    dS = (probabilities(S) - target) / len(X)  # the loss is the mean cross-entropy
    dW2 = None  # Your turn. S = H @ W2 + b2
    db2 = None
    dH = None
    dZ = None  # H = max(Z, 0)
    dW1 = None  # Z = X @ W1 + b1
    db1 = None
    return {"S": dS, "W2": dW2, "b2": db2, "H": dH, "Z": dZ, "W1": dW1, "b1": db1}


# A 4-6-3 network, on five flowers. The worksheet knows each Tensor by its variable's name.
flowers, kinds = datasets.load_iris(return_X_y=True)
flowers = (flowers - flowers.mean(axis=0)) / flowers.std(axis=0)
X, y = flowers[::30].round(1), kinds[::30]
random = np.random.default_rng(SEED)
weights = [random.normal(0, 0.5, shape).round(2) for shape in [(4, 6), 6, (6, 3), 3]]
W1, b1, W2, b2 = map(Tensor, weights)
Z, H, S = forward(X, W1, b1, W2, b2)
L = nn.cross_entropy(S, y)
sheet = worksheet(L)
walkthrough(L, lr=0.1).save(OUT / "backward_pass.html")

mine = my_backward(X, y, *weights)
print(f"Your backward pass:\n{sheet.check(mine)}")
print("Still to write:", ", ".join(name for name in mine if mine[name] is None) or "nothing")


def solution(X, y, W1, b1, W2, b2):
    Z, H, S = forward(X, W1, b1, W2, b2)
    dS = (probabilities(S) - np.eye(S.shape[1])[y]) / len(X)
    dW2, db2, dH = H.T @ dS, dS.sum(axis=0), dS @ W2.T
    dZ = dH * (Z > 0)
    return {"S": dS, "W2": dW2, "b2": db2, "H": dH, "Z": dZ, "W1": X.T @ dZ, "b1": dZ.sum(axis=0)}


# The marker names the usual mistakes. Here are two.
right = solution(X, y, *weights)
unmasked = sheet.check(right | {"Z": right["H"], "W1": X.T @ right["H"], "b1": None})
averaged = sheet.check({"b2": right["S"].mean(axis=0)})
print(f"\nWith dZ = dH:\n{unmasked}\n\nWith db2 = dS.mean(axis=0):\n{averaged}")


def accuracy():
    return np.mean(forward(flowers, *weights)[2].argmax(axis=1) == kinds)


# Gradients that pass are all that training needs.
is_done = all(gradient is not None for gradient in mine.values()) and sheet.check(mine).ok
backward, before = my_backward if is_done else solution, accuracy()
for _ in range(300):
    gradients = backward(flowers, kinds, *weights)
    for weight, name in zip(weights, ["W1", "b1", "W2", "b2"], strict=True):
        weight -= 0.5 * gradients[name]
print(f"\nTrained with {backward.__name__}: {accuracy():.0%} right, from {before:.0%} untrained.")
print(f"Saved {OUT / 'backward_pass.html'}")
