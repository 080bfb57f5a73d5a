import copy
import io
import os
import re
import select
import sys
from contextlib import redirect_stdout

import numpy as np
import pytest
from examples import mazur
from numpy.testing import assert_allclose
from programs import scalar_program, tensor_program
from records import OPS, RECORDS, name

import autograd as ag
import nn
from autograd import Tensor, Value, explain, walkthrough
from autograd.show.documents.blocks import Table

cube = ag.define_op("cube", lambda x: x**3 / 9, lambda x: x**2 / 3)
elu = ag.define_op(
    "elu", lambda x: x if x > 0 else np.expm1(x), lambda x, out: 1 if x > 0 else out + 1
)
FUNCTIONS = {**OPS, "abs": abs, "cube": cube, "elu": elu}


def scalar_graph(seed):
    inputs, run = scalar_program(seed, extra=[cube, elu])
    leaves = [Value(x, f"p{i}") for i, x in enumerate(inputs)]
    return run(*leaves), leaves


def tensor_graph(seed):
    inputs, run = tensor_program(seed)
    leaves = [Tensor(x, f"p{i}") for i, x in enumerate(inputs)]
    return run(ag, *leaves) + cube(leaves[0]).sum() * leaves[1].reshape(-1).values()[0], leaves


GRAPHS = [(make, seed) for make in (scalar_graph, tensor_graph) for seed in range(25)]


@pytest.mark.parametrize(("make", "seed"), GRAPHS)
def test_the_last_gradients_are_those_of_backward(make, seed):
    loss, leaves = make(seed)
    walk = walkthrough(loss, 0.1)
    last = {row.to: row.after for step in walk for row in step.rows}
    assert not any(np.any(leaf.grad) for leaf in leaves)
    loss.backward()
    for item in walk.snapshot.items[:-1]:
        if item.tracked:
            assert_allclose(last[item.name], item.node.grad, rtol=1e-12, atol=1e-13)
    assert max(map(len, str(walk).splitlines())) <= 80


def evaluate(text, names=None):
    return eval(text.replace(" x ", " * "), FUNCTIONS, names)


@pytest.mark.parametrize("seed", range(25))
def test_each_printed_formula_gives_the_number_beside_it(seed):
    walk, checked = walkthrough(scalar_graph(seed)[0]), 0
    names = {item.name: item.value for item in walk.snapshot.items}

    def check(chain):
        nonlocal checked
        *forms, result = chain.split(" = ")
        for form in forms:
            if not form.startswith("slope of"):
                assert evaluate(form, names) == pytest.approx(float(result), rel=2e-3), chain
                checked += 1

    for step in walk:
        if step.numbers:
            check(f"{step.symbols} = {str(step.body[0]).split(' = ', 1)[1]}")
        for block in step.body:
            if isinstance(block, Table) and step.rows:
                for cells, row in zip(block.rows, step.rows, strict=True):
                    _, local, product, gradient, _ = map(str, cells)
                    check(local)
                    check(f"{product} = {row.product}")
                    check(f"{gradient.removeprefix('? -> ')} = {row.after}")
    assert checked > 2


@pytest.mark.parametrize("record", RECORDS, ids=name)
def test_the_printed_rule_of_every_op_is_its_gradient(record):
    inputs = [Tensor(x, f"p{i}") for i, x in enumerate(record.inputs(0))]
    walk = walkthrough(np.sum(ag.sin(record.call(*inputs))))
    names = {item.name: np.asarray(item.value) for item in walk.snapshot.items}
    names |= {"broadcast_to": np.broadcast_to, "softmax": ag.softmax}
    for step in walk:
        for row in step.rows:
            assert_allclose(row.after, (0 if row.before is None else row.before) + row.product)
            if not re.search(r"array\(|picked|slope|\[|scatter|put|stack", row.symbols):
                upstream = np.asarray(step.upstream)
                rule = evaluate(row.symbols, names | {"upstream": upstream})
                rule = rule if row.local is None else upstream * rule
                assert_allclose(np.sum(rule), np.sum(row.product), rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize(("make", "seed"), GRAPHS)
def test_the_paths_add_up_to_the_gradient(make, seed):
    loss, leaves = make(seed)
    loss.backward()
    for leaf in (leaf for leaf in leaves if np.any(leaf.grad)):
        every, few = explain(loss, leaf, paths=10_000), explain(loss, leaf, paths=2)
        assert every.count == len(every.paths)
        assert_allclose(sum(path.product for path in every.paths), leaf.grad, atol=1e-10)
        assert_allclose(
            sum(path.product for path in few.paths) + few.remainder, leaf.grad, atol=1e-10
        )
        if make is scalar_graph:
            assert_allclose(
                [abs(p.product) for p in few.paths], [abs(p.product) for p in every.paths[:2]]
            )


def test_explain_does_not_list_exponentially_many():
    y = x = Value(1.0)
    for _ in range(60):
        y = y + y
    found = explain(y, x)
    assert (len(found.paths), found.remainder + 5) == (5, 2**60)
    assert "all the others" in str(found)


def test_explain_finds_a_cell_in_a_batch():
    model = nn.MLP(2, [3, 1], activation="tanh")
    loss, w = nn.mse(model([[1, 2], [3, 4]]), [0, 1]), model[0].neurons[2].w[1]
    loss.backward()
    assert explain(loss, w).gradient == pytest.approx(w.grad)
    assert walkthrough(loss, focus=w).nudge(w).slope == pytest.approx(w.grad, rel=0.05)


def test_mazur():
    walk = walkthrough(mazur()[0], lr=0.5)
    values = {step.name: step.value for step in walk if step.phase == "forward"}
    found = [values["o1"], values["o2"], values["E"], *map(walk.gradients.get, ["h1", "w5", "w1"])]
    published = [0.75136507, 0.772928465, 0.298371109, 0.036350306, 0.082167041, 0.000438568]
    assert_allclose(found, published, atol=1e-9, rtol=0)
    after = [0.149780716, 0.19956143, 0.24975114, 0.29950229, 0.35891648, 0.408666186, 0.51130127]
    assert_allclose(list(walk[-2].values.values()), [*after, 0.561370121], atol=1e-8, rtol=0)
    assert walk[-1].value == pytest.approx(0.291027774, abs=1e-9)


def test_cs231n():
    x, y, z = Value(-2), Value(5), Value(-4)
    f = (x + y) * z
    assert walkthrough(f).end().values == {"x": -4, "y": -4, "z": 3}
    w, xs = [Value(2), Value(-3)], [Value(-1), Value(-2)]
    out = ag.dot(w, xs, bias=-3).sigmoid()
    found = [out.data, *walkthrough(out).end().values.values()]
    assert_allclose(
        found, [0.731058579, -0.196611933, -0.393223866, 0.393223866, -0.5898358], atol=1e-9
    )


def test_moving_about():
    walk = walkthrough(mazur()[0], lr=0.5)
    assert [walk.back().phase, walk.next().phase, walk.back().phase] == [
        "setup",
        "forward",
        "setup",
    ]
    assert walk.goto("w7").name == walk.goto("net_o2").name == "net_o2"
    assert "Waiting for other uses before the gradient is final: h1, h2" in str(walk.current)
    assert "2 of 2 uses: add" in str(walk.goto("net_o1"))
    assert walk.end().title == walk.next().title == walk[-1].title
    assert "dE/dE = 1" in str(next(step for step in walk if step.phase == "backward"))
    with pytest.raises(ValueError, match="The names are: i1"):
        walk.goto("nobody")


def test_later_training_changes_no_step():
    model = nn.MLP(2, [2, 1], activation="tanh")
    losses = [nn.mse(model([1, 2]), 1), nn.mse(model([[1, 2]]), [1])]
    before, walks = ([walkthrough(loss, 0.1) for loss in losses] for _ in range(2))
    before = list(map(str, before))
    nn.fit(model, [[1, 2]], [5], epochs=3, progress=False)
    for walk in walks:
        for step in walk:
            for row in step.rows:
                np.asarray(row.after)[...] = np.asarray(row.product)[...] = 0
    assert list(map(str, walks)) == before
    assert copy.deepcopy(walks[0][3]) == walks[0][3]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("f", "why"),
    [
        (lambda x: x.relu(), "the ReLU's input was -6"),
        (lambda x: ag.maximum(x, 1), "maximum did not select x"),
        (lambda x: (x * 200).tanh(), "tanh is saturated"),
        (lambda x: x * Value(0.0, "k"), "its local derivative, k, is 0"),
        (lambda x: ag.where(False, x.sqrt(), 1), "0 (not selected)"),
        (lambda x: x.log(), "not finite"),
    ],
)
def test_it_says_why(f, why):
    assert why in " ".join(str(walkthrough(f(Value(-6.0, "x")))).split())


@pytest.mark.parametrize(
    "f",
    [
        lambda w: ag.where(w > 0, w, -10 * w),
        lambda w: w * (w > 0) - 10 * w * (w <= 0),
        lambda w: (t := w * np.array([3, 1, 2]))[t > 0].sum(),
        lambda w: ((t := w * np.array([3, 1, 2])) * ((t > 0) * 11 - 10)).sum(),
        lambda w: (w * np.ones(2) * (w * np.array([1, -1]) > 0)).sum(),
    ],
)
def test_the_update_makes_no_claim_across_a_choice(f):
    last = walkthrough(f(Value(0.5)), lr=1).end()
    assert last.value is None
    assert "fell" not in str(last)


def test_the_masks_of_nn_are_no_choice():
    model = nn.Sequential(nn.Dropout(0.5), nn.Layer(9, 1, activation="sigmoid"))
    loss = nn.binary_cross_entropy(model(Tensor(np.ones((2, 9)))), [0, 1])
    assert "It fell." in str(walkthrough(loss, lr=0.01).end())


def test_every_row_of_a_long_step_can_be_reached():
    step = walkthrough(ag.total([Value(i, f"a{i}") for i in range(60)])).goto("a0")
    assert "a59 " in str(step).split("gradient")[1]
    assert "20 more, which print() shows" in repr(step)


def test_tensor_steps_show_shapes_broadcasts_and_any_cell():
    a, b = Tensor([[1], [2]]), Tensor([3, 4, 5])
    walk = walkthrough((a * b).sum())
    assert "a was broadcast to (2, 3), so sum over axis 1" in str(walk)
    assert "= 1 x 3 + 1 x 4 + 1 x 5 = 12" in str(walk.cell("a", 1, 0))


def test_names():
    model = nn.MLP(2, [2, 1])
    mine, twins = Value(1.0), [Value(2.0, "t"), Value(3.0, "t"), Value(4.0)]
    loss = model([1, 2]) * mine * twins[0] * twins[1] * twins[2]
    assert {"mine", "t", "t_2", "twins[2]", "w¹₂₁", "h1", "z¹₁", "o", "v1", "loss"} < set(
        walkthrough(loss).gradients
    )
    assert explain(loss, "w1_21").paths[0].names[:3] == ["w¹₂₁", "z¹₂", "h2"]
    terminal = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    with redirect_stdout(terminal):
        print(walkthrough(loss), ag.draw(loss), flush=True)
    assert b"w1_21" in terminal.buffer.getvalue()


def test_a_large_graph_steps_but_refuses_to_be_saved():
    y, late = Value(1.0), Value(2.0)
    for _ in range(5000):
        y = y + 1
    walk = walkthrough(y * late)
    assert walk.goto("late").rows[1].after == 5001
    with pytest.raises(ValueError, match="focus="):
        walk.save("walk.html")
    assert not os.listdir()
    assert len(walkthrough(y * late, focus=late)) == 5


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("ending", ["q\n", "\x03", "\x04", "p\n\n\x03", "p\n\n\x04", "p\n\nq\n"])
def test_interact_in_a_terminal(ending):
    import pty
    import subprocess

    code = """
import fcntl, signal, termios
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
signal.signal(signal.SIGINT, signal.default_int_handler)
from autograd import *
w = Value(3.0)
L = (2 * w) ** 2
walkthrough(L).interact()
print("back at the prompt")
"""
    ours, theirs = pty.openpty()
    ends = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    child = subprocess.Popen([sys.executable, "-c", code], start_new_session=True, **ends)

    def say(text, until=r"(\] | = )$"):
        os.write(ours, text.encode())
        shown = ""
        while not re.search(until, shown):
            assert select.select([ours], [], [], 30)[0], shown
            shown += os.read(ours, 4096).decode()
        select.select([], [], [], 0.05)  # let it settle into its next read
        return shown

    try:
        assert "Setup" in say("")
        assert "v1 = 2 * 3 = 6" in say("\n")
        assert "Setup" in say("b\n")
        assert "? -> 24" in say("w\n")
        assert "a slope of 24.00" in say("nudge w\n")
        assert "Nothing here is called" in say("zzz\n")
        say("0\n"), say("p\n")
        assert "give answers away" in say("e\n")
        assert "6" not in say("\n")
        assert "Write a number" in say("abc\n")
        assert "Yes: 6" in say("6,0\n")
        say("\n")
        assert "36" not in say("12\n")
        assert "It is 36" in say("\n")
        say("\n"), say("2/2\n"), say("\n"), say("12\n"), say("12\n"), say("\n"), say("2\n")
        assert "forgot the upstream" in say("2\n")
        assert "Yes: 24" in say("24\n")
        say("0\n")
        say("p\n")
        *lines, last = ending.splitlines(keepends=True)
        for line in lines:
            say(line)
        assert "Traceback" not in say(last, until="back at the prompt")
        assert child.wait(30) == 0
    finally:
        child.kill()
        os.close(ours), os.close(theirs)


def test_a_weight_that_is_used_alone_and_in_its_tensor():
    model = nn.MLP(2, [2, 1], activation="tanh")
    loss, w = nn.mse(model([1, 2]), 1) + (model[0].weight ** 2).sum(), model[0].neurons[0].w[1]
    loss.backward()
    assert explain(loss, w).gradient == pytest.approx(w.grad)
    assert walkthrough(loss).nudge(w).gradient == pytest.approx(w.grad)
    assert "w" not in walkthrough(loss).gradients


def test_a_frozen_cell_gets_nothing():
    model = nn.Linear(2, 1)
    model.neurons[0].w[1].requires_grad = False
    loss = nn.mse(model([[1, 2]]), [5])
    assert explain(loss, "W").paths[0].product[0, 1] == 0
    assert "partly frozen" in str(walkthrough(loss))
    with pytest.raises(ValueError, match=r"W\[0, 1\] gets no gradient"):
        explain(loss, model.neurons[0].w[1])


def test_a_label_that_is_an_expression_gets_brackets():
    s, w = Value(5.0, "x + w"), Value(3.0)
    o = s * w
    assert "o = (x + w) * w" in str(walkthrough(o))
    assert "do/d(x + w) = 3" in str(explain(o, s))
