"""A gradient belongs to the forward pass that made it."""

import copy
import gc
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest

import autograd as ag
import nn
from autograd import Tensor, Value


def test_leaves_accumulate_and_inner_nodes_show_the_latest_pass():
    x = Value(1.5)
    h = x * x
    y = h * 3
    y.backward()
    assert (x.grad, h.grad) == (9, 3)
    y.backward()
    assert (x.grad, h.grad) == (18, 3)


@pytest.mark.parametrize("kind", [Value, Tensor])
def test_two_losses_share_an_inner_node(kind):
    w = kind(2)
    h = w * 5
    (h * 2).backward()
    (h * 7).backward()
    assert w.grad == 45


@pytest.mark.parametrize("kind", [Value, Tensor])
def test_assigning_data_leaves_earlier_graphs_alone(kind):
    w = kind(3)
    y, e = w * w, (w * 0).exp()
    w.data = e.data = 10
    (y + e * w.detach()).backward()
    assert w.grad == 6


def subtract(t):
    t.data -= 1


def poke(t):
    t.data[0] = 9


def poke_cell(t):
    t.values()[0].data = 9


def optimise(t):
    t.grad = 1
    nn.SGD([t], lr=1).step()
    t.grad = 0


@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize("change", [subtract, poke, poke_cell, optimise])
def test_changing_a_tensor_leaves_earlier_graphs_alone(change, held):
    t = Tensor([3, 4])
    alias = t.data if held else None
    y = (t * t).sum()
    change(t)
    y.backward()
    assert t.grad.tolist() == [6, 8]
    assert (t * 1).data[0] != 3
    assert alias is None or alias is t.data


def test_a_view_taken_earlier_stays_linked_but_cannot_reach_the_graph():
    t = Tensor([[3, 4]])
    row = t.data[0]
    before = (t * t).sum()
    row[0] = 10
    after = (t * t).sum()
    row[0] = -1
    (before + after).backward()
    assert t.grad.tolist() == [[26, 16]]


def test_arrays_and_indices_are_copied_at_the_door():
    a, at, mask = np.array([1.0, 2.0]), np.array([1, 1]), np.array([True, False])
    t, w = Tensor(a), Tensor([1, 1])
    y = (w * a).sum() + w[at].sum() + ag.where(mask, w, 0).sum()
    a[:], at[:], mask[:] = 0, 0, False
    y.backward()
    assert (t.data.tolist(), w.grad.tolist()) == ([1, 2], [2, 4])


def test_results_share_no_memory():
    a, b = Tensor([1, 2]), Tensor([3, 4])
    total, view = a + b, a.reshape(2, 1)
    total.sum().backward()
    a.grad[:] = 0
    view.data[:] = a.detach().data[:] = 7
    assert b.grad.tolist() == total.grad.tolist() == [1, 1]
    assert a.data.tolist() == [1, 2]


def test_a_million_ops_need_no_recursion_and_no_collector():
    gc.collect()
    gc.disable()
    try:
        before = len(gc.get_objects())
        y = x = Value(1.0)
        for _ in range(1_000_000):
            y = y + 1
        y.backward()
        assert (x.grad, repr(y)) == (1, "Value(data=1000001.0, grad=1.0)")
        del y
        assert len(gc.get_objects()) < before + 1000
    finally:
        gc.enable()


def test_shared_nodes_are_visited_once():
    y = x = Value(1.0)
    for _ in range(60):
        y = y + y
    y.backward()
    assert x.grad == 2**60


def test_five_processes_give_identical_bits():
    code = (
        "import nn; m = nn.MLP(3, [9, 9, 1], activation='tanh', seed=1);"
        "sum(m([i, 0.3, -i / 7]) ** 2 for i in range(9)).backward();"
        "print([p.grad.hex() for p in m.parameters()])"
    )
    assert len({subprocess.check_output([sys.executable, "-c", code]) for _ in range(5)}) == 1


COPIES = [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]


@pytest.mark.parametrize("duplicate", COPIES)
@pytest.mark.parametrize("kind", [Value, Tensor])
def test_a_leaf_copies_and_an_inner_node_refuses(duplicate, kind):
    x = kind(2, "x")
    (x * x).backward()
    y = duplicate(x)
    (y * x).backward()
    y.data += 1
    y.grad += 1
    assert (y.label, y.data, y.grad, x.data, x.grad) == ("x", 3, 7, 2, 6)
    with pytest.raises(TypeError, match=r"\.detach\(\)"):
        duplicate(x * 2)


def test_backward_needs_one_tracked_number():
    with pytest.raises(ValueError, match=r"\(2,\).*\.sum\(\)"):
        Tensor([1, 2]).backward()
    with ag.no_grad():
        y = Value(1.0) * 2
    with pytest.raises(RuntimeError, match="Nothing is tracked"):
        y.backward()


def test_no_grad_belongs_to_one_thread():
    inside, done = threading.Event(), threading.Event()

    @ag.no_grad()
    def wait():
        inside.set()
        done.wait(10)

    thread = threading.Thread(target=wait)
    thread.start()
    inside.wait(10)
    tracked = (Value(1.0) * 2).requires_grad
    done.set()
    thread.join()
    assert tracked


def test_an_interrupted_pass_writes_nothing():
    def interrupt(x):
        raise KeyboardInterrupt

    a, b = Value(1.0), Tensor([2.0])
    inner = ag.define_op("stop", lambda x: x, interrupt)(a)
    loss = (inner * b).sum()
    with pytest.raises(KeyboardInterrupt):
        loss.backward()
    assert a.grad == b.grad == inner.grad == loss.grad == 0


def test_what_was_frozen_in_the_forward_pass_stays_out_of_its_gradient():
    x, w = Value(3.0, requires_grad=False), Value(2.0)
    y = x * x + w * x
    x.requires_grad = True
    y.backward()
    assert (x.grad, w.grad) == (0, 3)


def test_detach_stops_the_gradient_and_keeps_no_history():
    x = Value(3.0)
    (x * x.detach()).backward()
    assert x.grad == 3
    assert (x.detach() * 2).inputs == ()


def test_values_and_tensors_mix():
    v, t = Value(2.0), Tensor([1, 2, 3])
    a, b, _ = (v * t).values()
    (ag.stack([a * b, v, 5]) @ t).backward()  # 2v² + 2v + 15
    assert (v.grad, t.grad.tolist()) == (10, [16, 6, 5])


def test_repr():
    assert repr(Value(0.1, "x")) == "Value(data=0.1, grad=0.0, label='x')"
    assert repr(Tensor([1 / 3])) == "Tensor([0.3333333333333333])"
    assert len(repr(Tensor(np.zeros((500, 500))))) < 400
