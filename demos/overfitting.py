"""A wide enough layer fits any curve. It also fits the noise, unless something stops it."""

import numpy as np
from lesson import SEED, panels, save

import nn


def curve(x):
    return np.sin(3 * x) + 0.5 * np.cos(7 * x)


def train(model, X, y, weight_decay=0.0, **options):
    optimizer = nn.Adam(model, lr=0.02, weight_decay=weight_decay)
    return nn.fit(model, X, y, optimizer=optimizer, progress=False, **options)


left, middle, right = panels(3)

# Approximation: each hidden neuron adds one bend.
x = np.linspace(-1.5, 1.5, 120)
left.plot(x, curve(x), color="grey", linewidth=5, alpha=0.4, label="the curve")
by_width = {}
for width, style in ((1, ":"), (3, "--"), (40, "-")):
    model = nn.MLP(1, [width, 1], activation="tanh")
    by_width[width] = min(train(model, x, curve(x), epochs=5000).loss[-100:])
    left.plot(x, model.predict(x), style, label=f"width {width}")
    print(f"Width {width:2}: loss {by_width[width]:.4f}")
print(f"A flat line: loss {curve(x).var():.4f}\n")
left.set(title="Wider fits better", xlabel="x", ylim=(-1.7, 2))
left.legend(ncols=2)

# Local minima: the same small network, from different starts, ends in different places.
ends = []
for start in range(8):
    history = train(
        nn.MLP(1, [4, 1], activation="tanh", seed=8 * SEED + start), x, curve(x), epochs=3000
    )
    ends.append(min(history.loss[-100:]))
    middle.semilogy(history.loss, linewidth=1)
middle.set(title="Eight starts, width 4", xlabel="epoch", ylabel="loss")
print(f"Eight starts at width 4 end with losses from {min(ends):.3f} to {max(ends):.3f}.\n")


# Overfitting: few samples, much noise, and nine of the ten inputs mean nothing.
def sample(n):
    X = np.random.uniform(-1, 1, (n, 10))
    return X, np.sin(2 * X[:, 0]) + np.random.normal(0, 0.5, n)


data, validation, test = sample(80), sample(200), sample(2000)
remedies = {
    "nothing": (0.0, {}),
    "weight decay": (0.0, {"weight_decay": 0.1}),
    "dropout": (0.8, {}),
    "early stopping": (0.0, {"patience": 30}),
}
seen, unseen = {}, {}
for name, (p, options) in remedies.items():
    model = nn.Sequential(
        nn.Layer(10, 32, activation="tanh", seed=SEED), nn.Dropout(p), nn.Linear(32, 1, seed=SEED)
    )
    history = train(model, *data, validation=validation, epochs=500, **options)
    seen[name], unseen[name] = (nn.mse(model.predict(X), y) for X, y in (data, test))
    print(f"With {name:15} training loss {seen[name]:.3f}, test loss {unseen[name]:.3f}")
    if name == "nothing":
        nn.plot_history(history, ax=right).set(title="Overfitting", yscale="linear", ylim=(0, None))
print("The noise alone costs 0.25, so a training loss below that is memorised noise.")
save("overfitting.png")
