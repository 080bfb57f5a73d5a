import numpy as np
import pytest

import autograd as ag
import nn
from autograd import Tensor, Value, diagnose

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def vector(kind, numbers):
    return Tensor(numbers) if kind is Tensor else [Value(x) for x in numbers]


@pytest.mark.parametrize("kind", [Value, Tensor])
class TestTheFourCauses:
    def test_a_saturated_sigmoid(self, kind):
        p = kind(40.0).sigmoid()
        loss = -(1 * p.log() + 0 * (1 - p).log())
        finding = diagnose(loss).findings[0]
        assert (finding.kind, finding.op, finding.operands) == ("forward", "log", [0])
        assert "sigmoid p is saturated" in finding.what
        assert "with_logits" in finding.remedy
        assert finding.path[-1] == "loss"

    @pytest.mark.parametrize("label", [0, 1])
    def test_a_softmax_by_hand(self, kind, label):
        weights = [z.exp() for z in vector(kind, [1000, 1])]
        finding = diagnose(-(weights[label] / sum(weights)).log()).findings[0]
        assert (finding.kind, finding.op, finding.operands) == ("forward", "exp", [1000])
        assert "softmax" in finding.remedy

    def test_a_norm_at_zero(self, kind):
        ws = vector(kind, [0, 0])
        finding = diagnose(ag.sqrt(sum(w**2 for w in ws)) + 1).findings[0]
        assert (finding.kind, finding.op, finding.operands) == ("backward", "sqrt", [0])

    def test_nan_in_the_data(self, kind):
        x = [1, np.nan] if kind is Value else [[1, 2], [3, np.nan]]
        out = nn.MLP(2, [3, 1])(x)
        finding = diagnose(np.sum(out**2)).findings[0]
        assert finding.kind == "data"
        assert ("x2 holds nan" if kind is Value else "holds nan at [1, 1]") in finding.what


def test_a_spoiled_weight():
    model = nn.MLP(2, [2, 1])
    model[0].neurons[1].w[0].data = np.nan
    for x in ([1, 2], [[1, 2]]):
        assert "weight has been spoiled" in str(diagnose(model(x)))


def test_an_innocent_nan_is_not_blamed():
    x = Value(-1.0)
    assert diagnose(ag.where(False, x.log(), x)).ok
    assert diagnose(ag.where(False, x.log(), x) / 0).findings[0].op == "div"


@pytest.mark.parametrize("batch", [True, False])
@pytest.mark.parametrize(("activation", "kind"), [("relu", "dead"), ("tanh", "saturated")])
def test_flat_units(activation, kind, batch):
    model, X = nn.MLP(2, [4, 1], activation=activation), np.random.normal(size=(30, 2))

    def run():
        return diagnose(nn.mse(model(X) if batch else [model(x) for x in X], X[:, 0]))

    assert run().ok
    model[0].neurons[2].b = -50
    (finding,) = run().findings
    assert finding.kind == kind
    assert "1 of 4" in finding.what
    assert ("H[2]" if batch else "h3") in finding.what


@pytest.mark.parametrize("x", [[1, 2], [[1, 2], [0, 1]]])
def test_vanishing_gradients(x):
    out = nn.MLP(2, [4] * 12 + [1], activation="sigmoid")(x)
    assert [finding.kind for finding in diagnose(np.sum(out)).findings] == ["vanishing"]


def test_no_false_alarms():
    assert diagnose(sum((1 - Value(score)).relu() for score in (3, 2, 0.5))).ok
    assert diagnose((Value(1.0) * 1e5 - 1) ** 2 + Value(2.0)).ok
    assert [f.kind for f in diagnose(nn.MLP(2, [3, 1])([1, np.nan])).findings] == ["data"]


def test_weights_that_are_all_zero():
    model = nn.MLP(2, [3, 1], activation="tanh")
    model[0].weight = model[1].weight = 0
    assert "random weights" in str(diagnose(nn.mse(model([1, 2]), 1)))
