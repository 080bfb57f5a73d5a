"""The whole product in one go: differentiate, draw, step through, and train on real data."""

import numpy as np
from lesson import OUT, digits

import nn
from autograd import Value, dot, draw, softmax, walkthrough

# 1. The network in Matt Mazur's "A Step by Step Backpropagation Example".
i1, i2, b1, b2 = (Value(x, requires_grad=False) for x in (0.05, 0.10, 0.35, 0.60))
w1, w2, w3, w4, w5, w6, w7, w8 = map(Value, (0.15, 0.20, 0.25, 0.30, 0.40, 0.45, 0.50, 0.55))
net_h1, net_h2 = dot([w1, w2], [i1, i2], bias=b1), dot([w3, w4], [i1, i2], bias=b1)
h1, h2 = net_h1.sigmoid(), net_h2.sigmoid()
net_o1, net_o2 = dot([w5, w6], [h1, h2], bias=b2), dot([w7, w8], [h1, h2], bias=b2)
o1, o2 = net_o1.sigmoid(), net_o2.sigmoid()
E = nn.mse([o1, o2], [0.01, 0.99])

walk = walkthrough(E, lr=0.5)
print(walk)
E.backward()

comparison = {
    "o1": (o1.data, 0.75136507),
    "o2": (o2.data, 0.772928465),
    "E": (E.data, 0.298371109),
    "dE/dh1": (h1.grad, 0.036350306),
    "dE/dw5": (w5.grad, 0.082167041),
    "dE/dw1": (w1.grad, 0.000438568),
    "new w1": (walk[-2].values["w1"], 0.149780716),
    "new w5": (walk[-2].values["w5"], 0.35891648),
}
print(f"\n{'':8}{'computed':>13}{'published':>13}")
for name, (computed, published) in comparison.items():
    print(f"{name:8}{computed:13.9f}{published:13.9f}")
print(f"After the step, E is {walk[-1].value:.9f}. (The article prints 0.291027924.)")

draw(E).save(OUT / "mazur.svg")
walk.save(OUT / "mazur.html")
print(f"Saved {OUT / 'mazur.svg'}, and {OUT / 'mazur.html'} to step through in a browser.\n")

# 2. The same machinery on batches, to read handwritten digits.
X, y, X_test, y_test = digits()
model = nn.MLP(64, [64, 10])
smudged = nn.Sequential(nn.Dropout(0.15), model)  # hiding a few pixels stops it memorising
nn.fit(smudged, X, y, loss=nn.cross_entropy, batch_size=32, schedule=lambda e: 0.01 * 0.97**e)
score = nn.accuracy(model.predict(X_test), y_test)
guess = np.mean(y_test == np.bincount(y).argmax())
print(f"{score:.1%} of {len(y_test)} held-out digits are right. One fixed guess gets {guess:.1%}.")

# 3. Back under the magnifying glass: one image gives a graph of single numbers.
hardest = np.argmin(softmax(model.predict(X_test))[np.arange(len(y_test)), y_test])
model.zero_grad()
nn.cross_entropy(model(X_test[hardest]), y_test[hardest]).backward()
neuron = max(model.layers[0].neurons, key=lambda neuron: abs(neuron.b.grad))
print(f"\nOne hidden neuron, on the image of a {y_test[hardest]} that the model finds hardest.")
print(f"Its bias is {neuron.b}")
print("Each weight's gradient is the bias's, times that weight's pixel:")
for row in np.reshape([w.grad for w in neuron.w], (8, 8)):
    print(" ".join(f"{g:7.3f}" if g else "      ." for g in row))
