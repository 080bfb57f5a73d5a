import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nn
from autograd import Tensor, Value, tanh


def weights(model):
    return [np.array(p.data).tolist() for p in model.parameters()]


def test_round_trip_of_every_kind_of_parameter(tmp_path):
    class Net(nn.Module):
        def __init__(self):
            self.parts = [nn.Conv2d(1, 2, 2), nn.Embedding(3, 2), nn.RBM(2, 2), nn.Neuron(2)]
            self.scale = Value(np.random.normal())

    model = Net()
    nn.save(model, "net.weights")
    assert weights(nn.load(Net(), tmp_path / "net.weights")) == weights(model)
    assert [path.name for path in tmp_path.iterdir()] == ["net.weights"]


def test_format_1_opens():
    model = nn.load(nn.MLP(2, [2, 1]), Path(__file__).parent / "format-1.npz")
    assert weights(model) == [1, 2, 0.5, 3, -4, -0.5, 5, 6, 7]
    assert model([1, 1]).data == 24.5


def test_format_2_opens():
    layers = nn.Linear(2, 2, bias=False), nn.BatchNorm(2, eps=0), tanh, nn.Dropout(0, seed=1)
    optimizer = nn.SGD(model := nn.Sequential(*layers), lr=9)
    nn.load(model, Path(__file__).parent / "format-2.npz", optimizer)
    assert model.predict(pd.DataFrame({"b": [0], "a": [2]}))[0] == pytest.approx(np.tanh([0.5, 3]))
    assert (model.kept["mean"]["a"], repr(model.kept["sizes"])) == (
        1.5,
        "(np.float64(2.0), array([0, 1]))",
    )
    model[0].weight.grad = 0
    optimizer.step()  # with a rate and a momentum of 0.5, from a velocity of 1
    assert weights(model[0]) == [0.75, 1.75, 2.75, 3.75]


def test_pickles_of_version_0_1_open():
    old = pickle.loads((Path(__file__).parent / "version-0.1.pickle").read_bytes())
    for found in (old, pickle.loads(pickle.dumps(old))):
        model, cell = found["model"], found["cell"]
        assert model.predict([[0.5, 0.25]])[0] == pytest.approx(found["answer"][0], rel=1e-14)
        assert [out.data for out in model([0.5, 0.25])] == pytest.approx(found["answer"][0])
        assert [p.requires_grad for p in model.parameters()[:3]] == [True, False, True]
        assert cell in model.parameters()
        assert repr(found["w"]) == "Value(data=3.0, grad=6.0, label='w')"
        assert repr(found["frozen"]) == "Tensor([1., 2.], requires_grad=False)"
        assert [type(found[name]) for name in ("w", "sum", "frozen")] == [Value, Value, Tensor]


@pytest.mark.parametrize(
    ("other", "hint"),
    [
        (nn.MLP(2, [3, 2]), r"layers.1.weight is \(1, 3\) in the file but \(2, 3\)"),
        (nn.MLP(2, [3, 1, 1]), "layers.2.weight is not in the file"),
        (nn.MLP(2, [3], output_activation="relu"), "layers.1.weight is not in the model"),
        (nn.MLP(2, [3, 1], activation="tanh"), "relu in the file but tanh"),
    ],
)
def test_a_mismatch_leaves_the_model_untouched(other, hint):
    nn.save(nn.MLP(2, [3, 1]), "m.npz")
    before = weights(other)
    with pytest.raises(ValueError, match=hint):
        nn.load(other, "m.npz")
    assert weights(other) == before


def test_damage_anywhere_is_refused_or_harmless():
    saved, path = nn.Linear(2, 1), Path("m.npz")
    nn.save(saved, path)
    whole = path.read_bytes()
    flipped = [whole[:i] + bytes([whole[i] ^ 0x41]) + whole[i + 1 :] for i in range(len(whole))]
    for damaged in [whole[:n] for n in range(0, len(whole), 50)] + flipped:
        path.write_bytes(damaged)
        model = nn.Linear(2, 1, seed=0)
        try:
            nn.load(model, path)
        except ValueError as error:
            assert "m.npz" in str(error)
            assert weights(model) == weights(nn.Linear(2, 1, seed=0))
        else:
            assert weights(model) == weights(saved)


@pytest.mark.parametrize(
    ("arrays", "hint"),
    [
        ({"weight": [[1.0]]}, "no format version"),
        ({"__format__": 3}, "format 3"),
        ({"__format__": 2}, "damaged"),
        ({"__format__": 1, "weight": np.array([print], object)}, "damaged"),
    ],
)
def test_foreign_files(arrays, hint):
    np.savez("m.npz", **arrays)
    with pytest.raises(ValueError, match=hint):
        nn.load(nn.Linear(1, 1), "m.npz")


def test_a_kill_during_save_leaves_the_earlier_file_whole():
    earlier = nn.MLP(2, [3, 1])
    nn.save(earlier, "m.npz")
    code = """
import time, numpy as np, nn
write = np.lib.format.write_array
def stall(file, array, **options):
    write(file, array, **options)
    if array.size > 10000:
        print("half way", flush=True)
        time.sleep(60)
np.lib.format.write_array = stall
nn.save(nn.MLP(500, [500, 1]), "m.npz")
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as child:
        assert child.stdout.readline().strip() == b"half way"
        child.kill()
    assert weights(nn.load(nn.MLP(2, [3, 1]), "m.npz")) == weights(earlier)
