"""A restricted Boltzmann machine learns what digits look like, with no labels.

It gives every image a free energy: low means likely. Training lowers the free energy of real
images, and raises that of the images that the machine dreams up from them. That difference is an
ordinary loss, so backprop finds Hinton's contrastive-divergence rule without being told it.
"""

import numpy as np
from lesson import digits, gallery, plt, save

import nn

X, _, X_test, _ = digits()
X, X_test = 1.0 * (X > 0.5), 1.0 * (X_test > 0.5)  # its units are on or off

rbm = nn.RBM(64, 36)
optimizer = nn.SGD(rbm, lr=0.05, momentum=0.5, weight_decay=1e-3)
nn.fit(rbm, X, X, loss=rbm.contrastive_divergence, optimizer=optimizer, epochs=150, batch_size=20)

rebuilt = rbm.reconstruct(X_test).data
error, baseline = nn.mse(rebuilt, X_test), np.mean((X.mean(axis=0) - X_test) ** 2)
print(f"Rebuilding held-out digits: error {error:.3f}. The average image gives {baseline:.3f}.")

# Shuffle each pixel among the images. Each is on as often as before, but the shapes are gone.
jumbled = np.array([np.random.permutation(pixel) for pixel in X_test.T]).T
prefers = np.mean(rbm.free_energy(X_test) < rbm.free_energy(jumbled))
print(
    f"A real digit has less free energy than a jumbled one in {prefers:.0%} of pairs. Chance: 50%."
)

axes = plt.subplots(3, figsize=(9, 4.8), height_ratios=[3, 1, 1], layout="constrained")[1]
top = np.abs(rbm.weight.data).max()
title = "Filters: blue pixels switch a hidden unit on, and red ones off"
gallery(axes[0], rbm.weight.data, title, rows=3, cmap="RdBu", vmin=-top, vmax=top)
gallery(axes[1], X_test[:12], "held-out digits")
gallery(axes[2], rebuilt[:12], "reconstructions")
save("contrastive_divergence.png")
