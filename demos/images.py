"""A convolutional network: the same small filters, slid over every part of the image."""

import numpy as np
from lesson import digits, gallery, panels, save

import nn

X, y, X_test, y_test = digits()

plain = nn.Linear(64, 10)
nn.fit(plain, X, y, loss=nn.cross_entropy, epochs=40, batch_size=32, progress=False)
baseline = nn.accuracy(plain.predict(X_test), y_test)

images, test_images = X.reshape(-1, 1, 8, 8), X_test.reshape(-1, 1, 8, 8)
model = nn.Sequential(
    nn.Conv2d(1, 16, 3, padding=1, activation="relu"),  # 16 x 8 x 8
    nn.Conv2d(16, 32, 3, activation="relu"),  # 32 x 6 x 6
    nn.MaxPool2d(2),  # 32 x 3 x 3
    nn.Flatten(),
    nn.Dropout(0.4),
    nn.Linear(288, 10),
)
EPOCHS = 50
history = nn.fit(
    model, images, y, loss=nn.cross_entropy, epochs=EPOCHS, batch_size=32,
    schedule=lambda epoch: 0.01 * (1 - epoch / EPOCHS),
)  # fmt: skip
scores = model.predict(test_images)
score = nn.accuracy(scores, y_test)
print(f"On {len(y_test)} held-out digits: {score:.1%}. A single linear layer gets {baseline:.1%}.")

left, middle, right = panels(3)
nn.plot_history(history, ax=left)
maps = model[0].predict(test_images[0])
gallery(
    middle,
    maps / np.maximum(maps.max(axis=(1, 2), keepdims=True), 1e-9),
    f"What 16 filters see in a {y_test[0]}",
    rows=4,
)
nn.plot_confusion(scores, y_test, ax=right)
save("images.png")
