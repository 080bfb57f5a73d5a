"""PyTorch's spellings get ours in reply."""

import matplotlib.pyplot as plt
import pytest

import autograd as ag
import nn
from autograd import Tensor, Value

t = Tensor([[1.0, 2.0]])


@pytest.mark.parametrize(
    ("mistake", "ours"),
    [
        (lambda: t.view(2), r"t\.reshape"),
        (lambda: t.numpy(), r"t\.data"),
        (lambda: t.unsqueeze(0), r"t\[None\]"),
        (lambda: Value(1).retain_grad(), "every node keeps"),
        (lambda: t.sum(dim=0), "axis="),
        (lambda: t.max(0, keepdim=True), "keepdims="),
        (lambda: ag.softmax(t, dim=1), "axis="),
        (lambda: ag.stack([t, t], dim=1), "axis="),
        (lambda: ag.cat, "concatenate"),
        (lambda: nn.ReLU(), "activation='relu'"),
        (lambda: nn.Parameter(t), "Tensor in a field"),
        (lambda: nn.BatchNorm2d, r"nn\.BatchNorm\("),
        (lambda: nn.Linear(1, 1).state_dict(), r"nn\.save"),
        (lambda: setattr(nn.Adam([Value(1)]), "learning_rate", 1), r"optimizer\.lr"),
        (lambda: plt.plot(t[0]), r"t\.data"),
        (lambda: plt.plot([0], t), r"\.data"),
        (lambda: plt.imshow(t), r"\.data"),
    ],
)
def test_the_error_gives_our_spelling(mistake, ours):
    with pytest.raises((AttributeError, TypeError), match=ours):
        mistake()


def test_they_are_hints_and_no_aliases():
    model = nn.Linear(1, 1)
    for thing, name in ((t, "view"), (model, "state_dict"), (nn, "ReLU"), (nn, "other")):
        assert not hasattr(thing, name)
        assert name not in dir(thing)
    model.state_dict = {}
    assert "state_dict" in dir(model)
