"""jit gives the eager result or refuses; never a stale one."""

import itertools
import math
import os
import random
import subprocess
import sys
import threading
import types

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from programs import make_inputs, scalar_program, tensor_program
from records import ELEMENTWISE, RECORDS, name

import autograd as ag
import nn
from autograd import Tensor, TraceError, Value, grad, jit, value_and_grad
from autograd.arrays import as_tensor
from autograd.calculus import leaves

pytest.importorskip("llvmlite")

from autograd.compiler.program import Program
from autograd.compiler.trace import MAX_PROGRAMS, Compiled


@pytest.fixture(autouse=True)
def traces(monkeypatch):
    """Every trace that is made, and every run that fell back to eager code."""
    seen = types.SimpleNamespace(made=[], failed=0)
    trace, run = Compiled._trace, Program.run

    def counted_trace(self, args):
        seen.made.append(trace(self, args))
        return seen.made[-1]

    def counted_run(self, *args):
        seen.failed += not (ok := run(self, *args))
        return ok

    monkeypatch.setattr(Compiled, "_trace", counted_trace)
    monkeypatch.setattr(Program, "run", counted_run)
    return seen


def agree(f, calls, traces):
    fast = jit(f)
    for args in calls:
        for ours, eager in zip(leaves(fast(*args)), leaves(f(*args)), strict=True):
            assert np.shape(ours) == np.shape(eager)
            assert_allclose(ours, eager, rtol=1e-10, atol=1e-10)
    assert (len(traces.made), traces.failed) == (1, 0)


def with_second_order(f, n):
    every = tuple(range(n))
    first = value_and_grad(lambda *args: np.sum(np.sin(f(*args))), every)
    second = grad(lambda *args: sum(np.sum(g * g) for g in first(*args)[1]), every)
    return lambda *args: (first(*args), second(*args))


@pytest.mark.parametrize("record", RECORDS, ids=name)
def test_every_op(record, traces):
    calls = [record.inputs(seed) for seed in range(3)]
    agree(with_second_order(record.call, len(calls[0])), calls, traces)


@pytest.mark.parametrize("shape", [(), (30, 41)])
@pytest.mark.parametrize("record", ELEMENTWISE, ids=name)
def test_every_op_on_values_and_on_large_arrays(record, shape, traces):
    n = len(record.domains)
    calls = [record.inputs(seed, [shape] * n) for seed in range(3)]
    agree(with_second_order(record.call, n), calls, traces)


@pytest.mark.parametrize("seed", range(60))
def test_random_tensor_programs(seed, traces):
    _, run = tensor_program(seed)
    f = value_and_grad(lambda *args: run(ag, *map(as_tensor, args)), (0, 1, 2))
    agree(f, [make_inputs(seed, variant) for variant in range(3)], traces)


@pytest.mark.parametrize("seed", range(60))
def test_random_scalar_programs(seed, traces):
    _, run = scalar_program(seed, steps=25)
    agree(value_and_grad(run, (0, 1, 2)), np.random.normal(size=(4, 3)).tolist(), traces)


@pytest.mark.parametrize(
    "sizes", [(1, 1, 1), (3, 1, 5), (9, 7, 1), (1, 7, 9), (8, 9, 7), (70, 65, 66)]
)
@pytest.mark.parametrize("batch", [(), (2,)])
def test_products_of_every_size_and_layout(sizes, batch, traces):
    m, k, n = sizes

    def f(a, b):
        flipped = [np.swapaxes(np.swapaxes(x, -1, -2) * 2, -1, -2) for x in (a, b)]
        products = [x @ y for x in (a, flipped[0], a[..., ::-1]) for y in (b, flipped[1])]
        return sum(np.sin(p / k + i).sum() for i, p in enumerate(products))

    calls = [[np.random.normal(size=(*batch, *s)) for s in ((m, k), (k, n))] for _ in range(2)]
    agree(value_and_grad(f, (0, 1)), calls, traces)


def test_sums_of_products_fuse_and_keep_their_order(traces):
    def f(ws, xs):
        z = 0
        for w, x in zip(ws, xs, strict=True):
            z = z + w * x
        return z

    fast = jit(f)
    assert fast([1.0] * 50, [1.0, 1e17, -1e17] + [0.5] * 47) == 23.5
    steps = {op.name for x in traces.made[0].program._kernels for op, _ in x.formula.steps}
    assert steps == {"dot"}
    assert jit(lambda a, b, c: a + (b + c))(1.0, 1e17, -1e17) == 1
    with pytest.raises(TraceError, match="another result"):  # on floats, sum() keeps the lost 1
        jit(lambda xs: sum(xs))([1.0, 1e17, -1e17])


def test_mixtures_and_containers(traces):
    def f(p, scale=1.0):
        a, b = (p["t"] * p["v"]).values()
        return ag.softmax([a * b, p["v"]])[0] * scale + ag.stack([a, b]).sum()

    calls = [[{"t": np.random.normal(size=2), "v": v}] for v in (1.0, 2, np.float32(3))]
    fast = jit(value_and_grad(f))
    for (p,) in calls:
        assert_allclose(fast(p, scale=2.0)[1]["t"], grad(f)(p, scale=2.0)["t"])


def test_any_kind_of_number_shares_one_trace(traces):
    agree(lambda x: x * 2, [[1.5], [2], [np.float32(3)], [np.array(4)]], traces)


def test_results_belong_to_the_caller():
    constant = np.ones(2)
    fast = jit(lambda x: (x * 2, x > 1, x.sum(), constant, "text", None))
    first = fast(np.array([1, 2]))
    first[3][:] = 0
    second = fast(pd.Series([5, 6]))
    assert [np.asarray(x).tolist() for x in first[:3]] == [[2, 4], [False, True], 3]
    assert (second[3].tolist(), *second[4:]) == ([1, 1], "text", None)


@pytest.mark.parametrize(
    ("f", "hint"),
    [
        (lambda x: x if x > 0 else -x, "where"),
        (lambda x: max(x, 0), "maximum"),
        (lambda x: x * x.data, r"\.data"),
        (lambda x: x * x.item(), r"\.item"),
        (lambda x: math.sin(x), "math"),
        (lambda x: sum(x for _ in range(x)), "count"),
        (lambda x: x.backward(), "value_and_grad"),
        (lambda x: x * np.random.normal(), "random"),
        (lambda x: x * random.random(), "random"),
        (lambda x, dice=np.random.default_rng(): x * dice.random(), "random"),  # noqa: B008
        (lambda x, log=[]: x * len(log.append(1) or log), "changes something"),
        (lambda x, h=Value(1.0) * 2: x * h, "outside"),  # noqa: B008
        (lambda x, w=Value(1.0): x * w.data, r"\.data"),  # noqa: B008
        (lambda x, w=Value(1.0): setattr(w, "grad", 0), r"\.grad"),  # noqa: B008
        (lambda x: (x * np.ones(2))[x * np.ones(2) > 0], "where"),
        (lambda x: np.argmax(x * np.ones(2)), "argmax"),
        (lambda x: types.SimpleNamespace(x=x), "can return"),
    ],
)
def test_what_cannot_be_compiled_says_what_to_write(f, hint):
    with pytest.raises(TraceError, match=hint):
        jit(f)(1.0)


SCALE = 2.0


def scaled(x):
    return x * SCALE


class Settings:
    __slots__ = ("slot",)
    shared = 2.0


def test_whatever_was_captured_may_change(monkeypatch):
    w, t, array, number = Value(2.0), Tensor([2.0]), np.array([2.0]), 2.0
    box, settings, frame = {"k": [2.0]}, Settings(), pd.DataFrame({"a": [2.0]})
    settings.slot = 2.0

    def f(x):
        plain = (array + 0)[0] * number * box["k"][0] * settings.slot * settings.shared
        return scaled(x) * w * t.values()[0] * t.sum() * plain * frame["a"].sum()

    def rebind():
        nonlocal number, array
        number, array = 3.0, array * 2

    fast = jit(grad(f))
    changes = [
        lambda: setattr(w, "data", 3),
        lambda: setattr(t, "data", 3),
        lambda: t.data.fill(5),
        lambda: array.fill(3),
        rebind,
        lambda: array.fill(7),
        lambda: box["k"].insert(0, 3.0),
        lambda: box.update(k=[5.0]),
        lambda: setattr(settings, "slot", 3.0),
        lambda: monkeypatch.setattr(Settings, "shared", 3.0),
        lambda: monkeypatch.setitem(globals(), "SCALE", 3.0),
        lambda: frame.iloc.__setitem__((0, 0), 3.0),
    ]
    for change in changes:
        before = fast(1.0)
        change()
        assert before != fast(1.0) == grad(f)(1.0)


def test_a_changed_weight_needs_no_new_trace(traces):
    t = Tensor([1.0, 2.0])
    fast = jit(lambda x: (t * x).sum())
    for k in range(3):
        t.data += 1
        assert fast(1.0) == 5 + 2 * k
    assert len(traces.made) == 1


def test_settings_among_the_arguments():
    fast = jit(lambda x, how, box: x * box.k if how == "times" else x + box.k)
    box = types.SimpleNamespace(k=3)
    assert (fast(2.0, "times", box), fast(2.0, "plus", box)) == (6, 5)
    box.k = 4
    assert fast(2.0, "times", box) == 8


def test_indices_are_inputs_and_are_checked_on_each_call(traces):
    f = grad(lambda t, rows, columns: (t[rows, columns] * t[rows].sum()).sum())
    table = np.arange(6.0).reshape(3, 2)
    agree(f, [(table, *map(np.array, at)) for at in [([0, 1], [1, 1]), ([-1, 2], [0, -2])]], traces)
    fast = jit(f)
    fast(table, np.array([0, 1]), np.array([1, 1]))
    with pytest.raises(IndexError):
        fast(table, np.array([0, 1]), np.array([1, 2]))


def test_masks_combine(traces):
    f = grad(lambda x, keep: ag.where(((x > 0) & ~(x > 1)) | keep, x * x, 0).sum())
    agree(f, [(np.random.normal(size=9), np.random.random(9) < 0.3) for _ in range(3)], traces)


def test_user_defined_ops(traces):
    erf = ag.define_op("erf\nimport os", math.erf, lambda x: ag.exp(-x * x) * 2 / math.pi**0.5)
    f = value_and_grad(lambda x, t: erf(x) * erf(x * 2) + erf(t).sum(), (0, 1))
    agree(f, [(x, np.random.normal(size=3)) for x in (0.1, 0.7)], traces)
    with pytest.raises(TraceError, match="where"):
        jit(grad(ag.define_op("f", abs, lambda x: 1 if x > 0 else -1)))(1.0)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_nan_gets_the_eager_answer():
    fast = jit(lambda x: ag.tanh(grad(ag.sqrt)(x)))
    assert fast(4.0) == pytest.approx(math.tanh(0.25))
    with pytest.raises(FloatingPointError, match=r"sqrt\(0\)"):
        fast(0.0)
    masked = jit(grad(lambda x: ag.where(x > 0, x**0.5, 2 * x).sum()))
    assert masked(np.array([-4.0, 4.0])).tolist() == [2, 0.25]
    assert masked(np.array([4.0, 4.0])).tolist() == [0.25, 0.25]
    with pytest.warns(RuntimeWarning, match="log"):
        assert jit(ag.log)(0.0) == -math.inf


def test_inside_a_larger_graph_it_stays_differentiable():
    square, x = jit(lambda x: x * x), Value(3.0)
    square(x).backward()
    assert x.grad == grad(square)(3.0) == jit(grad(square))(3.0) == 6


def test_the_cache_is_bounded(traces):
    fast = jit(np.sum)
    for n in [*range(MAX_PROGRAMS + 1), MAX_PROGRAMS, 1, 0]:
        assert fast(np.ones(n)) == n
    assert len(traces.made) == MAX_PROGRAMS + 2


def test_threads_share_a_function():
    fast, wrong = jit(lambda x: (x * 2).sum()), []

    def work(k):
        wrong.extend(k for _ in range(300) if fast(np.full(2000, k)) != 4000 * k)

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong


PROGRAM = "import autograd as ag; print(ag.jit(ag.grad(lambda x: x * x))(3.0))"


def test_without_llvmlite_it_gives_the_install_command():
    code = f"import sys; sys.modules['llvmlite'] = None; {PROGRAM}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[jit]"' in done.stderr


def test_it_needs_neither_scipy_nor_a_file(tmp_path):
    code = f"import sys; sys.modules['scipy'] = sys.modules['numba'] = None; {PROGRAM}"
    env = {**os.environ, "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", code], env=env).strip() == b"6.0"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "f",
    [
        lambda a, b, x: (a * x, b[5:] + x, b.T @ a),
        lambda a, b, x: (a, b[::2] * x),
        lambda a, b, x: ag.concatenate([a, b]) * x,
        lambda a, b, x: (ag.stack([b, a]) * x, a.tanh()),
    ],
)
def test_large_captured_tensors_are_read_afresh(f):
    a, b = Tensor(np.zeros((72, 64))), Tensor(np.zeros((72, 64)))
    fast = jit(lambda x: f(a, b, x))
    for _ in range(2):
        a.data, b.data = np.random.normal(size=(2, 72, 64))
        for ours, eager in zip(leaves(fast(2.0)), leaves(f(a, b, 2.0)), strict=True):
            assert_allclose(ours, eager.data, atol=1e-12)


X3 = np.array([-1, 0.5, 2])


@pytest.mark.parametrize(
    ("f", "args"),
    [
        (grad(lambda w, ids, k: (w * (ids == k) + w * w * (ids != k)).sum()), ([0, 1, 1], 1)),
        (grad(lambda w, ids: (w * (ids[:, None] == ids[None])).sum()), ([0, 1, 1],)),
        (grad(lambda w, s: (w @ w) * s + ag.logsumexp(w) * s), (2.0,)),
        (ag.hessian(lambda w: (w @ w) * w.values()[0]), ()),
        (grad(lambda w: (w * ((w > 0) * (w < 1))).sum()), ()),
    ],
)
def test_arguments_behave_as_the_arrays_that_they_are(f, args, traces):
    args = [np.array(x) if isinstance(x, list) else x for x in args]
    agree(f, [(X3, *args), (X3[::-1], *args)], traces)


@pytest.mark.parametrize(
    "f",
    [
        lambda a, i: a[(a > 0) * (a < 1)],
        lambda a, i: a[ag.stack([i > 0, i > 1])[0]],
        lambda a, i: (a > 0) + (a > 1),
        lambda a, i: i & 1,
    ],
)
def test_booleans_are_never_taken_for_numbers(f):
    with pytest.raises(TypeError):
        jit(f)(X3, np.arange(3))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_harmless_nan_on_the_very_first_call():
    fast = jit(grad(grad(lambda x, k: ag.where(x > 0, ag.sqrt(x), x * x * (k == k)))))
    assert [fast(x, 1) for x in (-1.0, 4.0, -1.0)] == [2, -1 / 32, 2]


@pytest.mark.parametrize("frozen", [frozendict, types.MappingProxyType])
def test_an_array_in_a_frozen_mapping_can_still_change(frozen):
    table = frozen({"a": np.ones(2)})
    fast = jit(lambda x: (x * table["a"]).sum())
    assert fast(2.0) == 4
    table["a"][:] = 5
    assert fast(2.0) == 20


def test_a_frozendict_goes_in_and_out_like_a_dict(traces):
    slopes = grad(lambda p: p["w"] * p["x"])
    for f in (slopes, jit(slopes)):
        for w in (2.0, 3.0):
            found = f(frozendict(w=w, x=5.0))
            assert (type(found), found) == (frozendict, {"w": 5, "x": w})
    assert len(traces.made) == 1
    assert ag.jvp(lambda p: p["w"] ** 2, frozendict(w=3.0), {"w": 1.0}) == (9, 6)


def test_a_lazily_imported_setting_is_watched(monkeypatch):
    config, scope = types.ModuleType("my_config"), {}
    config.k = 2.0
    monkeypatch.setitem(sys.modules, "my_config", config)
    exec("lazy import my_config\ndef f(x): return x * my_config.k", scope)
    fast = jit(scope["f"])
    assert fast(3.0) == 6
    config.k = 5.0
    assert fast(3.0) == 15


def test_state_behind_methods_modules_and_keys(monkeypatch):
    config, table = types.ModuleType("my_config"), {"a": 2.0}
    config.k = 2.0
    monkeypatch.setitem(sys.modules, "my_config", config)
    get, holder = table.get, types.SimpleNamespace(config=config)

    def by_import(x):
        import my_config

        return x * my_config.k

    compiled = [
        jit(f) for f in (lambda x: x * get("a", 5), lambda x: x * holder.config.k, by_import)
    ]
    assert [f(1.0) for f in compiled] == [2, 2, 2]
    table["b"], config.k = table.pop("a"), 5.0
    assert [f(1.0) for f in compiled] == [5, 5, 5]
    for take in (itertools.count().__next__, random.Random(0).random):
        with pytest.raises(TraceError, match="iterator"):
            jit(lambda x, take=take: x * take())(1.0)
    for supply in (iter([1, 2]), (k for k in [1, 2]), map(float, [1, 2])):
        with pytest.raises(TraceError, match="iterator"):
            jit(lambda x, supply=supply: x * next(supply))(1.0)


TABLE = pd.DataFrame({"a": [1.0, 2.0, 6.0], "b": [10.0, 20.0, 60.0]})


@pytest.mark.parametrize(
    ("f", "given"),
    [
        (lambda d: d - d.mean(), TABLE),
        (lambda d: d - d.mean(), TABLE - TABLE.mean()),  # which would hide the difference
        (lambda d: d.sum(), TABLE),
        (lambda s: s / s.std(), TABLE["a"]),
        (lambda x: x + np.random.default_rng().normal(size=3), X3),
        (lambda x: x * 2 if isinstance(x, np.ndarray) else x, X3),
        (lambda x: x * 2 if isinstance(x, float) else x, 1.0),
        # A first call on zeros shows no difference.
        (lambda x: x * np.random.default_rng().normal(), 0.0),
        (lambda x: x * 2 if isinstance(x, np.ndarray) else x, np.zeros(3)),
        (lambda s: s.std(), pl.Series([0.0, 0.0, 0.0])),
        # These have no plain call.
        (lambda x: x.tanh() + np.random.default_rng().normal(), X3),
        (lambda d: (d - (2 * d).mean()).relu(), TABLE),
    ],
)
def test_a_trace_that_differs_from_a_plain_call_is_refused(f, given):
    with pytest.raises(TraceError, match="plain call"):
        jit(f)(given)


def test_tables_give_what_pandas_gives():
    add, centre, a = jit(lambda a, b: a + b), jit(lambda s: s - s.mean()), TABLE["a"]
    assert add(a, a).tolist() == [2, 4, 12]
    with pytest.raises(TraceError, match="to_numpy"):
        add(a, a[::-1])
    first = jit(lambda s: s[0])
    assert first(a) == 1
    with pytest.raises(TraceError, match="to_numpy"):
        first(a[::-1])
    assert centre(a).tolist() == [-2, -1, 3]
    assert_allclose(centre(pd.Series([1, np.nan, 3])), [-1, np.nan, 1])


def in_place(w, g):
    w -= 0.1 * g
    return w


def in_a_list(ws, g):
    for w in ws:
        w -= 0.1 * g


@pytest.mark.parametrize("g", [1.0, 0.0])
@pytest.mark.parametrize(
    ("f", "make"),
    [
        (in_place, lambda: np.ones(2)),
        (lambda w, g: in_place(w[1:], g), lambda: np.ones(2)),
        (in_a_list, lambda: [np.ones(2)]),
        (lambda d, g: d.update(w=d["w"] - g), lambda: {"w": np.ones(2)}),
        (lambda d, g: d.update(new=g), dict),
        (lambda log, g: log.append(g), list),
    ],
)
def test_changing_an_argument_is_refused(f, make, g):
    given = make()
    with pytest.raises(TraceError, match="changes its arguments"):
        jit(f)(given, g)
    assert repr(given) == repr(make())


@pytest.mark.parametrize(
    ("f", "given", "expected"),
    [
        (lambda x: in_place(x, 10), 3.0, 2),
        (lambda x: in_place(x.copy(), 10), np.array([3.0]), 2),
        (lambda x: x + np.random.default_rng(0).random(), 0.0, np.random.default_rng(0).random()),
        (lambda x: x.relu(), np.array([3.0]), 3),
        (lambda d: d.relu().sum(axis=0)[0], TABLE, 9),
        (grad(lambda x: in_place(x, 10).sum()), np.array([3.0]), 1),
        (lambda x: x**3, np.array([2**22]), 2.0**66),
        (lambda x: x * 2, np.array([200], np.uint8), 400),
        (lambda x: (x + 1e8) - 1e8, np.array([3], np.float32), 3),
    ],
)
def test_what_only_looks_like_those_is_compiled(f, given, expected, traces):
    assert jit(f)(given) == expected
    assert (len(traces.made), traces.failed) == (1, 0)


@pytest.mark.parametrize("x", [1.5, np.array([1.5, 2.0])])
@pytest.mark.parametrize("f", [lambda x: f"x is {x}", lambda x: (x, [str(x.tanh())])])
def test_text_made_from_the_numbers_is_refused(f, x):
    with pytest.raises(TraceError, match="format them outside"):
        jit(f)(x)


def test_other_text_comes_back():
    assert jit(lambda x, unit: f"{len(x)} {unit}")(np.ones(2), "rows") == "2 rows"


def test_a_refusal_stands_even_if_the_function_catches_it():
    def f(x):
        try:
            return math.sqrt(x)
        except TypeError:
            return x / 2  # the same at 4, so comparing the first call shows nothing

    with pytest.raises(TraceError, match="math"):
        jit(f)(4.0)


def test_the_plain_call_moves_no_statistic_and_draws_no_number():
    results = []
    for wrap in (ag.no_grad(), jit):
        model = nn.Sequential(nn.Dropout(0.5, seed=0), nn.BatchNorm(2))
        f = wrap(lambda x, model=model: model(x))
        outputs = [ag.arrays.numbers(f(TABLE.to_numpy())) for _ in range(2)]
        results.append([*np.ravel(outputs), *model[1].running_mean.data])
    assert_allclose(*results, atol=1e-12)


def with_jitter(x):
    try:
        return np.linalg.cholesky(x)
    except np.linalg.LinAlgError:
        return np.linalg.cholesky(x + 5 * np.eye(2))


def or_zero(y):
    try:
        return nn.hinge(y * 0.5, y)
    except ValueError:
        return y.sum() * 0


POSITIVE = ag.define_op("positive", lambda a: a[a > 0], backward=lambda g, a: a * 0)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("f", "calls"),
    [
        (with_jitter, [-np.eye(2), np.eye(2), -np.eye(2)]),
        (or_zero, [[1, 5], [1, -1], [1, 5]]),
        (lambda x: POSITIVE(x).sum(), [[1, 2, 3], [5, -2, -3], [1, 2, -3]]),
        (lambda x: np.arctan2(-x + 0.0, -1), [[1.0, 2.0], [0.0, 2.0]]),
        (lambda x: np.exp(-(x**0.5)), [[1.0, 2.0], [-np.inf, 2.0]]),
    ],
)
def test_the_first_call_does_not_decide_for_later_ones(f, calls):
    fast = jit(f)
    for x in map(np.array, calls):
        assert_allclose(fast(x), f(x))


def test_nan_in_an_argument_is_named_as_it_is_eagerly():
    f, messages = grad(lambda x: (x * x).sum()), []
    for run in (f, jit(f)):
        with pytest.raises(FloatingPointError) as error:
            run(np.array([np.nan, 1]))
        messages.append(str(error.value))
    assert messages[0] == messages[1]
