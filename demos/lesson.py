"""What every lesson shares. To try another seed: SEED=3 python demos/xor.py"""

import os
from pathlib import Path

import numpy as np

from autograd.extras import need

plt = need("matplotlib.pyplot", "demos")
datasets = need("sklearn.datasets", "demos")

SEED = int(os.environ.get("SEED", 0))
np.random.seed(SEED)  # nn draws from NumPy's global state unless it is given a seed
OUT = Path("out")
OUT.mkdir(exist_ok=True)


def split(X, y, held_out=0.25):
    """Shuffle, and keep some rows back: X, y, X_test, y_test."""
    test, train = np.split(np.random.permutation(len(X)), [round(held_out * len(X))])
    return X[train], y[train], X[test], y[test]


def digits():
    """scikit-learn's 1,797 handwritten digits, 8 x 8 pixels from 0 to 1, already split."""
    X, y = datasets.load_digits(return_X_y=True)
    return split(X / 16, y)


def panels(n):
    return plt.subplots(1, n, figsize=(4.6 * n, 4), layout="constrained")[1]


def gallery(ax, images, title, rows=1, **look):
    """Flat 8 x 8 images, side by side in one Axes."""
    framed = np.pad(
        np.reshape(images, (rows, -1, 8, 8)), [(0,), (0,), (1,), (1,)], constant_values=np.nan
    )
    ax.imshow(
        np.block([list(row) for row in framed]),
        **(look or {"cmap": "gray_r", "vmin": 0, "vmax": 1}),
    )
    ax.set_title(title)
    ax.axis("off")


def save(name):
    plt.savefig(OUT / name, dpi=110)
    plt.close()
    print(f"Saved {OUT / name}")
