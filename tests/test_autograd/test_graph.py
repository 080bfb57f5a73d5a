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
    if held:  # NumPy's own changes work in place, and the others assign
        assert alias is t.data if change in (subtract, poke) else alias.tolist() == [3, 4]


def test_assigning_never_alters_an_array_that_was_read_earlier():
    w, path, grads = Tensor([1.0]), [], []
    for k in range(3):
        path.append(w.data)
        grads.append(w.grad)
        w.data, w.grad = w.data * 0.5, k + 1
    assert np.ravel(path).tolist() == [1, 0.5, 0.25]
    assert np.ravel(grads).tolist() == [0, 1, 2]


@pytest.mark.parametrize("jit", [False, True])
def test_a_step_never_alters_an_array_that_was_read_earlier(jit):
    model, path, grads = nn.Linear(1, 1), [], []
    model.weight, model.bias.requires_grad = 1, False
    step = nn.train_step(model, nn.mse, nn.SGD(model, lr=0.25), jit=jit)
    for _ in range(3):
        path.append(model.weight.data[0])
        step([[1]], [0])
        grads.append(model.weight.grad)
    step([[1]], [0])
    assert np.ravel(path).tolist() == [1, 0.5, 0.25]
    assert np.ravel(grads).tolist() == [2, 1, 0.5]
    model.weight.data[0] = 8  # and what is read now is the weight itself
    assert step([[1]], [0]) == 64


def test_assigning_to_a_cell_never_alters_an_array_that_was_read_earlier():
    t, path, grads = Tensor([1.0, 2.0]), [], []
    for _ in range(3):
        (t * t).sum().backward()
        path.append(t.data)
        grads.append(t.grad)
        for cell in t.values():
            cell.data -= 0.25 * cell.grad
            cell.grad = 0
    assert np.array_equal(path, [[1, 2], [0.5, 1], [0.25, 0.5]])
    assert np.array_equal(grads, [[2, 4], [1, 2], [0.5, 1]])


@pytest.mark.parametrize("jit", [False, True])
def test_looking_from_another_thread_loses_no_step(jit):
    model, done = nn.Linear(300, 300), threading.Event()
    model.weight = 0
    step = nn.train_step(model, lambda out, y: out.sum(), nn.SGD(model, lr=1), jit=jit)
    step(np.ones((1, 300)), [0])

    def look():
        while not done.wait(1e-4):
            model.weight.data.max(), model.weight.grad.max(), model.weight * 1

    thread = threading.Thread(target=look)
    thread.start()
    try:
        for _ in range(499):
            step(np.ones((1, 300)), [0])
    finally:
        done.set()
        thread.join()
    assert (model.weight.data == -500).all()


@pytest.mark.parametrize("make", [lambda: Value(1), lambda: Tensor(1), lambda: nn.Neuron(1).b])
def test_a_gradient_that_is_set_to_zero_lets_momentum_go_on(make):
    p = make()
    p.data, optimizer = 1, nn.SGD([p], lr=0.1, momentum=0.9)
    for grad in (1, 0):
        optimizer.zero_grad()
        p.grad = grad
        optimizer.step()
    assert p.item() == pytest.approx(0.81)


def test_reading_data_does_not_make_each_later_op_copy_it():
    t = Tensor(np.zeros(5))
    t.data[0] = 1
    assert t[0].saved[0] is t[1].saved[0] is t.storage.latest
    picked = [t[i] for i in range(5) if t.data[i] == 0]
    assert len({id(cell.saved[0]) for cell in picked}) == 1


@pytest.mark.parametrize("looks", [False, True])
@pytest.mark.parametrize(
    "make", [lambda: Value(1), lambda: Tensor([1]), lambda: Tensor([1, 1]).values()[0]]
)
def test_a_parameter_that_a_pass_did_not_reach_takes_no_step(make, looks):
    a, b = Value(1), make()
    optimizer = nn.Adam([a, b], lr=0.1)
    for k in range(10):
        optimizer.zero_grad()
        (a + b if k == 0 else a * 1).backward()
        if looks:
            assert b.grad == (k == 0)
        optimizer.step()
    assert b.item() == pytest.approx(0.9)


def test_a_gradient_written_into_the_zeros_counts():
    t = Tensor([1, 1])
    t.grad[0] = 4
    nn.SGD([t], lr=0.25).step()
    t.sum().backward()
    assert (t.data.tolist(), t.grad.tolist()) == ([0, 1], [5, 1])


@pytest.mark.parametrize(("kind", "passes"), [(Value, 30_000), (Tensor, 2000)])
def test_passes_from_several_threads_all_add_up(kind, passes):
    w = kind(1)

    def work():
        for _ in range(passes):
            (w * 1).backward()

    threads, usual = [threading.Thread(target=work) for _ in range(4)], sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(usual)
    assert w.grad == 4 * passes


def test_backward_takes_an_upstream():
    v, t, upstream = Value(3), Tensor([[1, 2], [3, 4]]), np.array([1.0, 10.0])
    (v * v).backward(0.5)
    y = t @ [5, 7]
    y.backward(upstream)
    upstream[:] = 0
    assert (v.grad, y.grad.tolist(), t.grad.tolist()) == (3, [1, 10], [[5, 7], [50, 70]])
    y.backward(Tensor([1, 0]))
    assert t.grad.tolist() == [[10, 14], [50, 70]]
    for wrong in (1, [1, 2, 3], [[1], [2]]):
        with pytest.raises(ValueError, match=r"shape, \(2,\)"):
            y.backward(wrong)
    with pytest.raises(FloatingPointError, match="upstream"):
        y.backward([1, np.nan])
    with pytest.raises(TypeError, match="one real number"):
        v.backward([1, 2])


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
