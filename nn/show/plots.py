"""One-call plots. Each draws on `ax`, or on a new figure, and returns the Axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd import no_grad, sigmoid
from autograd.arrays import Data, as_array, numbers
from autograd.extras import need

from ..batchnorm import BatchNorm
from ..dense import Layer, Neuron
from ..inputs import as_rows, in_trained_order
from ..losses import mse
from ..metrics import confusion_matrix, labels
from ..module import Module
from ..predicting import outputs
from ..tables import column_names, plain

if TYPE_CHECKING:  # matplotlib is optional
    from matplotlib.axes import Axes


def _axes(ax: Axes | None) -> Any:
    return ax or need("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]


def plot_history(history: dict, *, metric: str = "loss", ax: Axes | None = None) -> Axes:
    """Learning curves: the loss or a metric by epoch, for the training and the held-out data.

    >>> plot_history({"loss": [3, 2, 1]}).get_ylabel()
    'loss'
    """
    if metric not in history:
        raise ValueError(f"This history has no {metric!r}, only {', '.join(history)}.")
    ax, shown = _axes(ax), []
    for key, name, style in ((metric, "training", "-"), (f"val_{metric}", "validation", "--")):
        if key in history:
            ax.plot(history[key], style, label=name, marker="o" if len(history[key]) < 2 else "")
            shown.extend(history[key])
    if (best := getattr(history, "best_epoch", None)) is not None:
        ax.axvline(best, color="grey", linestyle=":", label="weights kept")
    if shown and 0 < 20 * min(shown) < max(shown):
        ax.set_yscale("log")
    ax.set(xlabel="epoch", ylabel=metric)
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.legend()
    return ax


def plot_boundary(
    model: Module,
    X: Any,
    y: Any,
    *,
    neurons: bool = True,
    threshold: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Where a model with two inputs predicts each class, with the samples on top.

    Each dashed line is where one neuron of the first hidden layer has a weighted sum of 0.

    >>> plot_boundary(MLP(2, [3, 2], seed=0), [[0, 0], [1, 1]], [0, 1]).get_xlabel()
    'x1'
    """
    X = in_trained_order(model, X)
    names, X = column_names(X) or ("x1", "x2"), as_array(X, "X")
    if X.ndim != 2 or X.shape[1] != 2:
        raise ValueError(f"A boundary needs X with two columns, not shape {X.shape}. Pick two.")
    ax, y = _axes(ax), as_array(y, "y")
    margin = 0.15 * np.where(np.ptp(X, axis=0), np.ptp(X, axis=0), 1)
    low, high = X.min(axis=0) - margin, X.max(axis=0) + margin
    xs, ys = np.meshgrid(*np.linspace(low, high, 250).T)
    scores = model.predict(np.concatenate([X, np.c_[xs.ravel(), ys.ravel()]]))
    if threshold is None and scores.size == len(scores):
        threshold = _best_threshold(scores[: len(X)].ravel(), y.ravel())
    _, truth = labels(scores[: len(X)], y, threshold)
    said, _ = labels(scores[len(X) :], np.resize(truth, xs.size), threshold)
    for k, label in enumerate(np.union1d(truth, said)):
        colour, region = f"C{k}", (said == label).reshape(xs.shape) * 1.0
        ax.contourf(xs, ys, region, levels=[0.5, 1.5], colors=[colour], alpha=0.2)
        marker = "o^sDvP*Xph"[k % 10]
        ax.scatter(
            *X[truth == label].T, c=colour, marker=marker, ec="white", label=f"class {label}"
        )
    dense = [m for _, m in model.named_modules() if isinstance(m, (Layer, Neuron))]
    if any(isinstance(module, BatchNorm) for _, module in model.named_modules()):
        neurons = False  # it moves the place where each one switches on
    if neurons and len(dense) > 1 and isinstance(dense[0], Layer) and dense[0].nin == 2:
        style = {"color": "grey", "linestyle": "--", "linewidth": 0.8, "zorder": 0.9}
        biases = np.zeros(dense[0].nout) if dense[0].bias is None else numbers(dense[0].bias)
        for w, b in zip(numbers(dense[0].weight), biases, strict=True):
            if w.any():
                foot = -b * w / (w @ w)
                ax.axline(foot, foot + np.array([-w[1], w[0]]), **style)
        ax.plot([], [], label="hidden neuron", **style)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel=names[0], ylabel=names[1])
    ax.legend(fontsize="small", ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.15))
    return ax


def _best_threshold(scores: np.ndarray, y: np.ndarray) -> float:
    """0.5 if the scores fit the targets as they are, and 0 if they fit better as logits."""
    are_probabilities = scores.min() >= 0 and scores.max() <= 1
    fit_as_they_are = mse(scores, y) < mse(sigmoid(scores), y)
    return 0.5 if y.min() >= 0 and (are_probabilities or fit_as_they_are) else 0.0


def plot_loss_surface(
    model: Module,
    X: Any,
    y: Any,
    *,
    loss: Callable = mse,
    params: Sequence | None = None,
    path: Any = None,
    span: float = 1.0,
    ax: Axes | None = None,
) -> Axes:
    """Contours of the loss as two weights vary, by default the model's first two.

    `path` is the pairs of numbers that they took in training. The plot reaches `span` beyond it.

    >>> plot_loss_surface(Linear(1, 1), [1, 2], [3, 5], path=[(0, 0), (2, 1)]).get_xlabel()
    'weight[0, 0]'
    """
    names = {p: name for name, p in model.named_parameters()}
    pair = list(names)[:2] if params is None else list(params)
    if len(pair) != 2 or any(p.shape for p in pair):
        raise ValueError("A surface needs two scalar weights: pass params=(neuron.w[0], neuron.b).")
    X = as_rows(model, plain(in_trained_order(model, X), "X"))
    ax, y = _axes(ax), as_array(y, "y")
    now = [p.item() for p in pair]
    points = as_array([now] if path is None else path, "path").reshape(-1, 2)
    axes = np.linspace(points.min(axis=0) - span, points.max(axis=0) + span, 50).T
    heights = np.empty((50, 50))
    try:
        with no_grad():
            for row, column in np.ndindex(heights.shape):
                pair[0].data, pair[1].data = axes[0][column], axes[1][row]
                heights[row, column] = float(loss(outputs(model, X, None), y))
    finally:
        pair[0].data, pair[1].data = now
    ax.figure.colorbar(ax.contourf(*axes, heights, levels=20, cmap="Blues"), ax=ax, label="loss")
    if path is not None:
        ax.plot(*points.T, ".-", color="C1", label="descent")
        ax.plot(*points[0], "s", color="C1", mec="black", label="start")
    ax.plot(
        *points[-1], "*", color="C3", ms=13, mec="white", label="now" if path is None else "end"
    )
    labelled = [p.label or names.get(p, "weight") for p in pair]
    ax.set(xlabel=labelled[0], ylabel=labelled[1])
    ax.legend(fontsize="small")
    return ax


def plot_confusion(
    prediction: Data,
    target: Data,
    *,
    names: Any = None,
    threshold: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The confusion matrix as a picture. `names[k]` is what to call class k.

    >>> plot_confusion([0, 1, 1], [0, 1, 0], names=["cat", "dog"]).get_xlabel()
    'predicted class'
    """
    said, truth = labels(prediction, target, threshold)
    counts, classes = confusion_matrix(said, truth), np.union1d(said, truth)
    ax = _axes(ax)
    ax.imshow(counts, cmap="Blues", vmin=0)
    for (row, column), n in np.ndenumerate(counts):
        if n or len(counts) < 6:
            colour = "white" if n > counts.max() / 2 else "black"
            ax.text(column, row, str(n), ha="center", va="center", color=colour)
    ticks = [str(k if names is None else names[max(k, 0)]) for k in classes]
    ax.set_xticks(range(len(ticks)), ticks, parse_math=False)
    ax.set_yticks(range(len(ticks)), ticks, parse_math=False)
    ax.set(xlabel="predicted class", ylabel="true class")
    return ax
