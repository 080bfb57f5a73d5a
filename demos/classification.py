"""Classification: probabilities, cross-entropy, and why accuracy is not the whole story."""

import numpy as np
from lesson import SEED, datasets, panels, save, split

import nn
from autograd import sigmoid

# 569 real tumours with 30 measurements each. We make class 1 "malignant": the one to find.
X, benign = datasets.load_breast_cancer(return_X_y=True)
X, y, X_test, y_test = split(X, 1 - benign)
X, X_test = [(rows - X.mean(axis=0)) / X.std(axis=0) for rows in (X, X_test)]

# The model gives a score, and the sigmoid turns that into a probability. Cross-entropy is
# -log of the probability that it gave to the truth, so a confident mistake costs the most.
model = nn.Linear(30, 1)
optimizer = nn.Adam(model, lr=0.05, weight_decay=0.01)
loss = nn.binary_cross_entropy_with_logits
nn.fit(model, X, y, loss=loss, optimizer=optimizer, epochs=300, progress=False)
chance = sigmoid(model.predict(X_test))

entropy = nn.binary_cross_entropy(chance, y_test)
base_entropy = nn.binary_cross_entropy(np.full(len(y_test), y.mean()), y_test)
print(
    f"Held-out cross-entropy is {entropy:.3f}; knowing only the base rate gives {base_entropy:.3f}."
)

rules = {"always benign": 1.0, "malignant above 50%": 0.5, "malignant above 10%": 0.1}
scores = {
    rule: [f(chance, y_test, threshold=cut) for f in (nn.accuracy, nn.precision, nn.recall)]
    for rule, cut in rules.items()
}
print(f"{'':20}  accuracy precision    recall")
for rule, row in scores.items():
    print(f"{rule:20}" + "".join(f"{score:10.1%}" for score in row))
print("A lower threshold misses fewer tumours (recall), and raises more false alarms (precision).")

# Two generated half-moons, which no straight line separates.
M, side, M_test, side_test = split(*datasets.make_moons(400, noise=0.15, random_state=SEED))
line, network = nn.Linear(2, 1), nn.MLP(2, [8, 1], activation="tanh")
moons = []
for candidate in (line, network):
    nn.fit(candidate, M, side, loss=loss, lr=0.05, epochs=500, progress=False)
    moons.append(nn.accuracy(candidate.predict(M_test), side_test, threshold=0))
print(f"Moons: a line gets {moons[0]:.0%}, and a hidden layer {moons[1]:.0%}.")

left, middle, right = panels(3)
left.hist([chance[y_test == k, 0] for k in (0, 1)], label=["benign", "malignant"])
left.set(xlabel="predicted chance of malignant", ylabel="held-out tumours")
left.legend()
nn.plot_confusion(chance, y_test, names=["benign", "malignant"], ax=middle)
nn.plot_boundary(network, M, side, threshold=0, ax=right)
save("classification.png")
