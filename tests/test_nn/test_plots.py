import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import nn


@pytest.fixture
def ax():
    yield plt.subplots()[1]
    plt.close("all")


def test_history(ax):
    assert nn.plot_history({"loss": [3, 2], "val_loss": [4, 5]}, ax=ax) is ax
    assert [list(line.get_ydata()) for line in ax.lines] == [[3, 2], [4, 5]]


def test_boundary_draws_each_hidden_neurons_line(ax):
    model = nn.MLP(2, [3, 1])
    model.layers[0].bias = [1, -1, 0.5]
    nn.plot_boundary(model, pd.DataFrame({"a": [0, 1], "b": [1, 0]}), [0, 1], ax=ax)
    assert ax.get_xlabel() == "a"
    for line, neuron in zip(ax.lines[:3], model.layers[0].neurons, strict=True):
        for point in (line.get_xy1(), line.get_xy2()):
            assert np.dot([w.data for w in neuron.w], point) == pytest.approx(-neuron.b.data)


def test_loss_surface_leaves_the_weights_alone(ax):
    model = nn.Linear(1, 1)
    before = model.weight.item()
    nn.plot_loss_surface(model, [1, 2], [3, 5], path=[(0, 0), (2, 1)], ax=ax)
    assert model.weight.item() == before
    assert ax.collections[0].zmin == pytest.approx(0, abs=0.01)


def test_confusion(ax):
    nn.plot_confusion([0, 1, 1], [0, 1, 0], names=["$a", "b"], ax=ax)
    assert [text.get_text() for text in ax.texts] == ["1", "1", "0", "1"]
