import copy

import numpy as np
import pytest

import nn
from autograd import Tensor, Value

OPTIMISERS = [
    lambda params: nn.SGD(params, 0.1, momentum=0.9, weight_decay=0.1),
    lambda params: nn.Adam(params, 0.1, weight_decay=0.1),
]
X, y = [[1, 2], [3, -1]], [[1, 0], [0, 1]]


def moved(model, optimizer):
    before = [p.data for p in model.parameters()]
    step = nn.train_step(model, nn.mse, optimizer)
    for _ in range(3):
        step(X, y)
    return [p.data != was for p, was in zip(model.parameters(), before, strict=True)]


@pytest.mark.parametrize("make", OPTIMISERS)
def test_only_given_and_unfrozen_cells_move(make):
    model = nn.Linear(2, 2)
    params = model.parameters()
    optimizer = make(params[:4])
    params[1].requires_grad = False
    assert moved(model, optimizer) == [True, False, True, True, False, False]
    assert params[1].grad == 0
    model.weight.requires_grad = False
    params[3].requires_grad = True
    assert moved(model, make(model)) == [False, False, True, True, False, True]


@pytest.mark.parametrize("make", OPTIMISERS)
def test_values_and_tensors_take_the_same_steps(make):
    v, t = Value(2), Tensor([2])
    optimizer = make([v, t])
    for _ in range(5):
        optimizer.zero_grad()
        (v**3 + (t**3).sum()).backward()
        optimizer.step()
    assert v.data == pytest.approx(t.item(), rel=1e-14)
    assert type(v.data) is float


REPLACEMENTS = {
    "weight": lambda model: setattr(model[1], "weight", Tensor(np.ones((2, 2)))),
    "tie": lambda model: setattr(model[1], "weight", model[0].weight),
    "layer": lambda model: model.layers.__setitem__(1, nn.Linear(2, 2)),
    "list": lambda model: setattr(model, "layers", [model[0], nn.Linear(2, 2)]),
    "one more": lambda model: model.layers.append(nn.Linear(2, 2)),
}


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("given", [lambda model: model, lambda model: model.parameters()])
@pytest.mark.parametrize("replace", REPLACEMENTS)
def test_an_optimiser_follows_its_model(replace, given, jit):
    model = nn.MLP(2, [2, 2], activation="tanh")
    step = nn.train_step(model, nn.mse, nn.Adam(given(model), 0.1), jit=jit)
    step(X, y)
    REPLACEMENTS[replace](model)
    before = [p.data for p in model.parameters()]
    step(X, y)
    assert all(p.data != was for p, was in zip(model.parameters(), before, strict=True))


@pytest.mark.parametrize("jit", [False, True])
def test_a_listed_weight_that_is_replaced_is_an_error(jit):
    model = nn.MLP(2, [2, 2])
    step = nn.train_step(model, nn.mse, nn.SGD(model.parameters()[6:], 0.1), jit=jit)
    step(X, y)
    REPLACEMENTS["weight"](model)
    with pytest.raises(RuntimeError, match="Build the optimiser again"):
        step(X, y)
    assert any(moved(model, nn.SGD(model.parameters()[6:], 0.1)))


def test_parameters_that_were_listed_before_a_weight_was_replaced():
    model = nn.MLP(2, [2, 2], activation="tanh")
    params = model.parameters()
    REPLACEMENTS["weight"](model)
    assert all(moved(model, nn.SGD(params, 0.1)))
    with pytest.raises(RuntimeError, match="Build the optimiser again"):
        nn.SGD(list(params), 0.1).step()


def test_a_weight_that_is_untied_from_one_layer_still_trains_in_the_other():
    model = nn.MLP(2, [2, 2], activation="tanh")
    REPLACEMENTS["tie"](model)
    REPLACEMENTS["weight"](model)
    assert sum(moved(model, nn.SGD([model[0].weight], 0.1))) == 4


def test_what_forward_caches_does_not_become_a_weight():
    class Net(nn.Module):
        def __init__(self):
            self.layer, self.mask, self.start = nn.Linear(2, 2), None, Tensor([0, 0])

        def forward(self, x):
            self.mask = Tensor([1, 0.5]) if self.mask is None else self.mask
            self.start = Tensor([0, 0])
            self.latest_weight = self.layer.weight
            return self.layer(x) * self.mask + self.start

    model = Net()
    optimizer = nn.Adam(model, 0.1)
    with pytest.warns(UserWarning, match="mask will not train"):  # it might have been a weight
        nn.fit(model, X, y, optimizer=optimizer, epochs=20, progress=False)
    assert model.mask.data.tolist() == [1, 0.5]
    assert len(optimizer._state) <= 4
    assert all(moved(model.layer, optimizer))


def test_a_copy_of_an_optimiser_follows_the_copy_of_its_model():
    model = nn.MLP(2, [2, 2], activation="tanh")
    twin, optimizer = copy.deepcopy((model, nn.Adam(model, 0.1)))
    REPLACEMENTS["layer"](twin)
    assert all(moved(twin, optimizer))


def test_a_repeated_parameter_is_stepped_once():
    w = Value(1)
    w.backward()
    nn.SGD([w, w], lr=0.25).step()
    assert w.data == 0.75


def test_clip_shortens_the_whole_gradient():
    a, b = Value(0), Tensor([0])
    (30 * a + 40 * b).sum().backward()
    nn.SGD([a, b], lr=1).step(clip=5)
    assert (a.data, b.item()) == pytest.approx((-3, -4))


def test_an_update_that_overflows_changes_nothing():
    a, b = Tensor([1]), Tensor([1])
    (a + b * 1e300).sum().backward()
    with pytest.raises(FloatingPointError):
        nn.SGD([a, b], lr=1e10).step()
    assert a.item() == b.item() == 1


@pytest.mark.parametrize(
    ("make", "hint"),
    [
        (lambda: nn.SGD([], 0.1), "no parameters"),
        (lambda: nn.SGD(nn.Neuron(1).parameters, 0.1), "brackets"),
        (lambda: nn.SGD([Value(1) * 2], 0.1), "leaves"),
        (lambda: nn.SGD([np.ones(2)], 0.1), "leaves"),
        (lambda: nn.SGD([Value(1)], -1), "lr"),
        (lambda: nn.SGD([Value(1)], 1).step(clip=-1), "clip"),
        (lambda: nn.Adam([Value(1)], betas=(0.9, 1)), "betas"),
    ],
)
def test_mistakes_are_explained(make, hint):
    with pytest.raises((TypeError, ValueError), match=hint):
        make()


def test_an_update_may_work_in_place():
    class InPlace(nn.Optimizer):
        def update(self, w, g, lr):
            g *= lr
            w -= g
            return (w,)

    a, b = Tensor([1]), Tensor([1])
    ((a + b) * 2).sum().backward()
    earlier = (a * a).sum()
    InPlace([a, b], lr=0.25).step()
    earlier.backward()
    assert (a.item(), b.item(), a.grad.item()) == (0.5, 0.5, 4)
