"""The generated code: right on every processor, inside its arrays, and of bounded size."""

import math
import platform
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import autograd as ag
import nn
from autograd import jit, value_and_grad
from autograd.arrays import as_tensor
from autograd.arrays.kernels import kernel
from autograd.calculus import leaves
from autograd.scalar import ops

pytest.importorskip("llvmlite")

from autograd.compiler import formulas, lower, machine, places, simplify
from autograd.compiler.program import Program

HOST = machine.processor
PROCESSORS = {
    "host": HOST,
    "AVX2": machine.Processor("haswell", "", 4, 16),
    "SSE2": machine.Processor("x86-64", "", 2, 16),
    "the tiles of AVX-512": HOST._replace(lanes=8, registers=32),  # LLVM splits the vectors
}
GUARD = np.array(0x7FF8_0000_DEAD_BEEF).view(float)  # a nan, which would spoil whatever read it


@pytest.fixture(params=PROCESSORS)
def processor(request, monkeypatch):
    if request.param == "AVX2" and "+avx2" not in HOST.features:
        pytest.skip("this processor has no AVX2")
    if request.param == "SSE2" and platform.machine() not in ("x86_64", "AMD64"):
        pytest.skip("this processor has no SSE2")
    monkeypatch.setattr(machine, "processor", PROCESSORS[request.param])


@pytest.fixture
def runs(monkeypatch):
    """Guards every cell of each buffer that no array was given. Lists whether each run passed."""
    passed, buffers = [], []
    new, allocate, run = places.Memory.new, places.Memory.allocate, Program.run

    def noted(self, *args):
        vars(self).setdefault("given", [[0]]).append(np.ravel(place := new(self, *args)))
        return place

    def guarded(self):
        buffer = allocate(self)
        gaps = np.ones(buffer.size, bool)
        gaps[np.concatenate(self.given)] = False
        buffer[gaps] = GUARD
        buffers.append((buffer, gaps))
        return buffer

    def checked(self, *args):
        passed.append(run(self, *args))
        for buffer, gaps in buffers:
            assert (buffer[gaps].view(np.int64) == GUARD.view(np.int64)).all()
            assert buffer[0] == 0
        return passed[-1]

    monkeypatch.setattr(places.Memory, "new", noted)
    monkeypatch.setattr(places.Memory, "allocate", guarded)
    monkeypatch.setattr(Program, "run", checked)
    return passed


SIZES = [0, 1, 1, 2, 3, 4, 5, 7, 8, 9, 11, 13, 16, 17, 19, 23, 31, 33, 37]


def random_program(seed):
    """A function of three arrays and some row numbers, and a way to draw such arguments."""
    random = np.random.default_rng(seed)
    batch, (m, k, n) = random.choice([1, 2, 3]), random.choice(SIZES, 3)
    picks = random.integers(1000, size=(9, 3)).tolist()

    def moves(x, i):
        axis = i % 3
        return [
            lambda: x.swapaxes(-1, -2),
            lambda: x[:, ::-1, i % 2 :],
            lambda: x[:, :, ::2],
            lambda: np.roll(x, i % 5, axis),
            lambda: np.concatenate([x, np.tanh(x)], axis),
            lambda: np.pad(x, [(0, 0), (1, 0), (0, i % 3)]),
            lambda: x.swapaxes(-1, -2).reshape(x.shape),
            lambda: x[:, :, [0, -1, 0]] if x.shape[2] else x,
        ][i // 3 % 8]()

    def folds(x, i):
        axis = [0, 1, 2, (0, 2), (1, 2), None][i % 6]
        if not x.size or i % 4 == 0:
            return x + np.tanh((x * x).sum(axis, keepdims=True) / 50)
        return [
            lambda: x - x.max(axis, keepdims=True) + x.min(axis, keepdims=True),
            lambda: ag.softmax(x, i % 3) * 3,
            lambda: np.tanh(x @ x.swapaxes(-1, -2) / 9),
            lambda: x * np.tanh(x @ x[0, 0])[..., None],
            lambda: x + np.tanh(x[0, :, 0] @ x)[:, None],
        ][i // 6 % 5]()

    def cells(x, i):
        return [
            lambda: ag.relu(x) + 0.1 * x,
            lambda: np.exp(-x * x) + x,
            lambda: np.log(1 + x * x) * ag.sigmoid(x),
            lambda: ag.where(x > 0.3, ag.softplus(x), np.sin(x)),
            lambda: x / np.sqrt(1 + x * x) + x[:, :1] * x[:, :, :1],
        ][i % 5]()

    def f(a, b, c, ids):
        a, b, c = map(as_tensor, (a, b, c))
        x = np.tanh(a @ (b if seed % 2 else (2 * b.T).T) / 3 + c)
        total = (x[0][ids] ** 2).sum() if m else 0
        for kind, i, j in picks:
            x = [moves, folds, cells][kind % 3](x, i)
            total = total + (x * np.cos(np.arange(x.size) + j).reshape(x.shape)).sum() / 9
        return total

    def draw():
        arrays = [random.normal(size=shape) for shape in ((batch, m, k), (k, n), (n,))]
        return *arrays, random.integers(-m, max(m, 1), size=5)

    return value_and_grad(f, (0, 1, 2)), draw


@pytest.mark.parametrize("seed", range(30))
def test_random_programs_of_odd_sizes(seed, processor, runs):
    f, draw = random_program(seed)
    fast = jit(f)
    for args in (draw(), draw()):
        for ours, eager in zip(leaves(fast(*args)), leaves(f(*args)), strict=True):
            assert np.shape(ours) == np.shape(eager)
            assert_allclose(ours, eager, rtol=1e-10, atol=1e-10)
    assert runs == [True, True]


@pytest.mark.parametrize("seed", range(4))
def test_training_on_batches_of_odd_sizes(seed, processor, runs):
    random = np.random.default_rng(seed)
    nin, hidden, nout, batch = random.choice(SIZES[3:], 4).tolist()
    X, y = random.normal(size=(41, nin)), random.integers(nout, size=41)
    results = []
    for compiled in (False, True):
        model = nn.MLP(nin, [hidden, nout], activation=["relu", "tanh"][seed % 2], seed=0)
        options = {"batch_size": batch, "epochs": 3, "seed": 0, "progress": False}
        history = nn.fit(model, X, y, loss=nn.cross_entropy, jit=compiled, **options)
        results.append([*history.loss, *model.predict(X).flat])
    assert_allclose(*results, rtol=1e-10, atol=1e-10)
    assert runs
    assert all(runs)


@pytest.mark.parametrize("bad", [-6, 5, 0.5, 2**31, 2**63, -1e300, np.inf, np.nan])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_bad_row_number_never_reaches_memory(bad, runs):
    fast = jit(ag.grad(lambda table, ids: (table[ids] ** 2).sum()))
    fast(np.ones((5, 3)), np.array([0.0, 4.0]))
    with pytest.raises(IndexError):
        fast(np.ones((5, 3)), np.array([0, bad], float))
    assert runs == [True, False]


@pytest.mark.parametrize(
    ("batches", "losses"),
    [
        ([[0, 4]], np.zeros(1)),
        ([[-1, 0]], np.zeros(1)),
        ([[0, 1]], np.zeros(2)),
        ([0, 1], np.zeros(2)),
        (None, np.zeros(4, np.float32)),
        (None, np.zeros(4)[::-1]),
    ],
)
def test_the_loop_takes_no_array_that_it_could_overrun(batches, losses):
    model = nn.Linear(1, 1)
    step = nn.train_step(model, nn.mse, nn.SGD(model, 0.1), jit=True)
    with pytest.raises(ValueError, match="loss"):
        step.loop((np.ones((4, 1)), np.ones((4, 1))), batches, losses)


@pytest.fixture
def unchecked(monkeypatch):
    """Otherwise a result with inf or nan would come from NumPy."""
    monkeypatch.setattr(simplify.Graph, "check", lambda self, terms: None)


EDGES = [0, 5e-324, 2.2250738585072014e-308, 1e-17, 0.5, 1, 2, 19.07, 20, 708.4, 709.78, 709.79]
EDGES += [745.13, 745.14, 746, 1.7976931348623157e308, np.inf, np.nan]


def every_kind_of_float():
    random = np.random.default_rng(0)
    x = np.concatenate([
        EDGES,
        random.integers(2**63, size=100_000).view(float),  # every exponent alike
        random.integers(2**52, size=10_000).view(float),  # subnormal
        random.uniform(0, 750, 100_000),
        random.uniform(0, 3, 100_000),
        1 + random.normal(size=20_000) * 10 ** random.uniform(-16, -1, 20_000),
    ])  # fmt: skip
    return np.concatenate([x, -x])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("op", [ops.exp, ops.log, ops.tanh, ops.sigmoid, ops.softplus], ids=str)
def test_vector_functions_are_within_4_ulp_of_numpy(op, processor, unchecked, runs):
    x = every_kind_of_float()
    fast = jit(op)
    fast(np.ones_like(x))
    ours, theirs = fast(x), kernel(op)(x)
    finite = np.isfinite(theirs)
    assert runs == [True, True]
    assert_array_equal(ours[~finite], theirs[~finite])
    assert_array_equal(np.signbit(ours[finite]), np.signbit(theirs[finite]))
    assert np.abs(ours[finite].view(np.int64) - theirs[finite].view(np.int64)).max() <= 4


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("op", ops.TABLE, ids=str)
def test_every_op_treats_inf_and_nan_as_numpy_does(op, unchecked, runs):
    n = 2 if op in (ops.power, *ops.COMPARISONS) else len(op.rules) or 1
    grid = np.meshgrid(*[[-np.inf, -2, -0.0, 0, 0.5, 3, np.inf, np.nan]] * n)
    fast = jit(lambda *args: op(*args))
    fast(*np.ones_like(grid))
    assert_allclose(fast(*grid), kernel(op)(*grid), rtol=1e-10)
    assert runs == [True, True]


def test_the_two_parts_of_log_2():
    assert float(Decimal(2).ln() - Decimal(formulas.LN2)) == pytest.approx(formulas.LN2_REST, 1e-15)


@pytest.fixture
def written(monkeypatch):
    """The kernels that are compiled from now on."""
    found, write = [], machine.write
    monkeypatch.setattr(machine, "_known", {})
    monkeypatch.setattr(machine, "write", lambda *args: (found.append(args[0]), write(*args)))
    return found


@pytest.mark.parametrize(
    ("start", "step"),
    [
        (0.3, lambda x, w: ag.tanh(x * w) + 0.1 * x),
        (np.ones(5), lambda x, w: np.tanh(x * w) + 0.1 * x),
        (np.ones((5, 5)), lambda x, w: np.tanh(np.roll(x, 1, 0) @ w)),
    ],
)
def test_a_longer_loop_needs_hardly_more_kernels(start, step, written):
    def loop(x, w, n):
        for _ in range(n):
            x = step(x, w)
        return np.sum(x)

    counts = []
    for n in (100, 600):
        jit(ag.grad(lambda x, w, n=n: loop(x, w, n), (0, 1)))(start, start / 5)
        counts.append(len(written))
    assert counts[1] < 1.5 * counts[0] < 60
    assert max(len(kernel.formula.steps) for kernel in written) < 3 * lower.LONGEST


def test_a_second_model_of_the_same_shapes_compiles_nothing(written):
    counts = []
    for lr in (0.1, 0.2):
        model = nn.MLP(3, [5, 2])
        nn.train_step(model, nn.mse, nn.Adam(model, lr), jit=True)(np.ones((4, 3)), np.ones((4, 2)))
        counts.append(len(written))
    assert counts[0] == counts[1] > 0


def test_a_layer_is_one_kernel(written):
    jit(lambda x, w, b: np.tanh(x @ w + b))(np.ones((9, 9)), np.ones((9, 9)), np.ones(9))
    (only,) = written
    assert (only.formula.fold, [op for op, _ in only.formula.steps]) == (
        ops.add,
        [ops.add, ops.tanh],
    )


def test_a_program_outlives_the_store_of_kernels(monkeypatch, written):
    monkeypatch.setattr(machine, "KEPT", 0)
    functions = [jit(lambda x: np.exp(x).sum()) for _ in range(3)]
    for _ in range(2):
        for n, fast in enumerate(functions, 2):
            assert fast(np.ones(n)) == pytest.approx(n * math.e)
    assert len(machine._known) < len(written)


def test_a_large_product_goes_to_numpy(runs, written):
    a, b = np.random.normal(size=(2, 200, 200))
    assert_allclose(jit(lambda a, b: np.tanh(a @ b.T))(a, b), np.tanh(a @ b.T), atol=1e-10)
    assert runs == [True]
    assert not any(kernel.formula.fold for kernel in written)


@pytest.mark.parametrize(
    "f",
    [
        ag.grad(lambda x, ids: (x[:, :][:, :1] ** 2).sum() + (x[:, :][:, 1:] ** 3).sum()),
        ag.value_and_grad(lambda x, ids: (x[:, ::-1][ids] ** 2 * [[1], [10]]).sum()),
    ],
)
def test_cells_from_here_and_there_on_every_call(f, runs):
    fast = jit(f)
    for ids in ([0, 2, 2], [1, 0, 2]):
        args = np.random.normal(size=(3, 2, 4)), np.array(ids)
        for ours, eager in zip(leaves(fast(*args)), leaves(f(*args)), strict=True):
            assert_allclose(ours, eager, rtol=1e-10)
    assert runs == [True, True]
