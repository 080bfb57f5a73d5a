"""An autoencoder squeezes 64 pixels through 4 numbers, and beats the best flat squeeze: PCA."""

import numpy as np
from lesson import digits, gallery, plt, save

import nn

X, _, X_test, _ = digits()
WIDTH = 4

# PCA keeps the directions in which the images differ most.
centre = X.mean(axis=0)
directions = np.linalg.svd(X - centre, full_matrices=False)[2][:WIDTH]
by_pca = centre + (X_test - centre) @ directions.T @ directions

# The autoencoder's target is its own input. Hidden layers let it bend.
encoder = nn.MLP(64, [64, WIDTH])
decoder = nn.MLP(WIDTH, [64, 64], output_activation="sigmoid")
model = nn.Sequential(encoder, decoder)
nn.fit(model, X, X, epochs=200, batch_size=64, schedule=lambda epoch: 0.01 * 0.99**epoch)
rebuilt = model.predict(X_test)

error, pca_error = nn.mse(rebuilt, X_test), nn.mse(by_pca, X_test)
print(
    f"Squared error per held-out pixel, through {WIDTH} numbers: {error:.4f}. PCA: {pca_error:.4f}."
)

axes = plt.subplots(3, figsize=(9, 3.8), layout="constrained")[1]
rows = {"held-out digits": X_test, "autoencoder": rebuilt, "PCA": by_pca}
for ax, (title, images) in zip(axes, rows.items(), strict=True):
    gallery(ax, images[:12], title)
save("autoencoder.png")
