"""The perceptron and XOR: one line cannot separate it, and a hidden layer can."""

from lesson import SEED, panels, save

import nn

X = [[0, 0], [0, 1], [1, 0], [1, 1]]
AND, XOR = [0, 0, 0, 1], [0, 1, 1, 0]


def train(model, y):
    loss = nn.binary_cross_entropy_with_logits
    nn.fit(model, X, y, loss=loss, lr=0.05, epochs=500, progress=False)
    return nn.accuracy(model.predict(X), y, threshold=0)


# A single neuron says yes on one side of a line. On XOR no line helps, so it gives up.
on_and, on_xor = nn.Neuron(2, activation=None), nn.Neuron(2, activation=None)
and_score, xor_score = train(on_and, AND), train(on_xor, XOR)
print(f"One neuron gets {and_score:.0%} of AND, but only {xor_score:.0%} of XOR.")

# Each hidden neuron draws a line of its own, and the output neuron combines them.
models = [nn.MLP(2, [6, 1], activation="tanh", seed=20 * SEED + k) for k in range(20)]
solved = sum(train(model, XOR) == 1 for model in models)
print(f"With a hidden layer, {solved} of 20 random starts get all of XOR.")

cases = [
    (on_and, AND, "AND, one neuron"),
    (on_xor, XOR, "XOR, one neuron"),
    (models[0], XOR, "XOR, a hidden layer"),
]
for ax, (model, y, title) in zip(panels(3), cases, strict=True):
    nn.plot_boundary(model, X, y, threshold=0, ax=ax).set_title(title)
save("xor.png")
