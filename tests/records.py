"""One record for each op. The generic tests, and the compiler's, run over all of them."""

from typing import Any, NamedTuple

import numpy as np
import numpy_records

import autograd as ag
from autograd.arrays import first_max, indexing, reductions
from autograd.arrays import ops as array_ops
from autograd.arrays.numpy_api import elementwise, matrices, special
from autograd.scalar import ops, sums
from nn.dense import linear, unbiased

ANY, POSITIVE, NARROW = (-2.0, 2.0), (0.3, 2.5), (-1.2, 1.2)


class Record(NamedTuple):
    op: Any  # or the name of one of NumPy's functions
    call: Any  # on nodes
    reference: Any  # the same on plain arrays, written without the engine
    domains: tuple = (ANY,)
    shapes: tuple | None = None  # None for an elementwise op

    def inputs(self, seed, shapes=None):
        random = np.random.default_rng(seed)
        shapes = shapes or self.shapes or [(2, 3), (3,), (2, 1)][: len(self.domains)]
        domains = tuple(self.domains) * len(shapes)
        return [random.uniform(*d, shape) for d, shape in zip(domains, shapes, strict=False)]


def arrays(op, call, *shapes, reference=None):
    return Record(op, call, reference or call, (ANY,), shapes)


def same(op, call, *domains):
    return Record(op, call, call, domains or (ANY,))


def step(op, reference):
    """A step has no slope, so use it as a factor."""
    return Record(op, lambda a, b: op(a, b) * a, lambda a, b: reference(a, b) * a, (ANY, ANY))


def cdf(x):
    from scipy.special import ndtr

    return ndtr(x)


def soft(x, axis):
    return np.exp(x) / np.exp(x).sum(axis=axis, keepdims=True)


def scattered(a, b):
    out = np.zeros(4)
    out[1:] += a
    np.add.at(out, [0, 0], b)
    return out


# fmt: off
ELEMENTWISE = [
    same(ops.add, lambda a, b: a + b, ANY, ANY),
    same(ops.sub, lambda a, b: a - b, ANY, ANY),
    same(ops.mul, lambda a, b: a * b, ANY, ANY),
    same(ops.div, lambda a, b: a / b, ANY, POSITIVE),
    same(ops.neg, lambda x: -x),
    same(ops.power, lambda x: x**3),
    same(ops.power, lambda x: x**2 + x**1 + x**0),
    same(ops.power, lambda x: x**-1.5, POSITIVE),
    same(ops.exponential, lambda a, b: a**b, POSITIVE, ANY),
    same(ops.exponential, lambda x: 3**x),
    same(ops.absolute, abs),
    Record(ops.exp, ag.exp, np.exp),
    Record(ops.log, ag.log, np.log, (POSITIVE,)),
    Record(ops.sqrt, ag.sqrt, np.sqrt, (POSITIVE,)),
    Record(ops.sin, ag.sin, np.sin),
    Record(ops.cos, ag.cos, np.cos),
    Record(ops.tan, ag.tan, np.tan, (NARROW,)),
    Record(ops.atan, ag.atan, np.arctan),
    Record(ops.tanh, ag.tanh, np.tanh),
    Record(ops.sigmoid, ag.sigmoid, lambda x: (1 + np.tanh(x / 2)) / 2),
    Record(ops.softplus, ag.softplus, lambda x: np.logaddexp(0, x)),
    Record(ops.normal_cdf, ops.normal_cdf, cdf),
    Record(ops.gelu, ag.gelu, lambda x: x * cdf(x)),
    Record(ops.relu, ag.relu, lambda x: x * (x > 0)),
    Record(ops.leaky_relu, ag.leaky_relu, lambda x, s: x * (x > 0) + s * x * (x < 0), (ANY, ANY)),
    Record(ops.maximum, ag.maximum, np.maximum, (ANY, ANY)),
    Record(ops.minimum, ag.minimum, np.minimum, (ANY, ANY)),
    Record(ops.first_max, first_max, np.maximum, (ANY, ANY)),
    Record(ops.clip, ag.clip, np.clip, (ANY, NARROW, NARROW)),
    Record(ops.where, lambda c, a, b: ag.where(c > 0, a, b),
           lambda c, a, b: np.where(c > 0, a, b), (ANY, ANY, ANY)),
    Record(ops.identity, ops.identity, lambda x: x),
    Record(ops.detach, lambda x: x * (x.detach() > 0), lambda x: x * (x > 0)),
    same(ops.sign, lambda x: np.sign(x) * x),
    same(ops.floor, lambda x: np.floor(x) * x),
    step(ops.greater, np.greater), step(ops.greater_equal, np.greater_equal),
    step(ops.less, np.less), step(ops.less_equal, np.less_equal),
    step(ops.equal, np.equal), step(ops.not_equal, np.not_equal),
]
MATMUL_SHAPES = [
    ((2, 3), (3, 4)), ((3,), (3,)), ((3,), (3, 2)), ((2, 3), (3,)), ((2, 2, 3), (3, 2)),
    ((2, 3), (2, 3, 2)), ((2, 1, 2, 3), (3, 3, 1)), ((3,), (2, 3, 2)), ((2, 2, 3), (3,)),
]
INDICES = [
    1, -1, (0, 2), slice(None, None, -1), (..., None, 1), [2, 0, 2], ([0, 1, 1], [3, 2, 2]),
    (slice(1, None), [0, 0]), np.array([True, False, True]), np.arange(12).reshape(3, 4) % 5 == 0,
    (np.array([[0], [2]]), np.array([1, 1, 3])), (), True,
]
AXES = [(None, False), (0, False), (-1, True), ((0, 2), False), (None, True), ((), False)]
REDUCTIONS = {"sum": reductions.total, "mean": reductions.mean, "max": reductions.largest,
              "min": reductions.smallest, "prod": reductions.prod, "var": reductions.var,
              "std": reductions.std}
ARRAY = [
    *[arrays(array_ops.matmul, lambda a, b: a @ b, *shapes) for shapes in MATMUL_SHAPES],
    *[arrays(indexing.index, lambda x, at=at: x[at], (3, 4)) for at in INDICES],
    *[arrays(op, lambda x, name=name, axis=axis, keep=keep: getattr(x, name)(axis, keepdims=keep),
             (2, 3, 2)) for name, op in REDUCTIONS.items() for axis, keep in AXES],
    arrays(reductions.var, lambda x: x.var(1, ddof=1) + x.std(1, ddof=1), (2, 3)),
    arrays(linear, linear, (4, 3), (2, 3), (2,),
           reference=lambda x, w, b: x @ w.T + b),
    arrays(unbiased, unbiased, (4, 3), (2, 3), reference=lambda x, w: x @ w.T),
    arrays(array_ops.reshape, lambda x: x.reshape(3, -1).squeeze(), (2, 1, 3)),
    arrays(array_ops.flatten, lambda x: x.flatten("F") * x.flatten(), (2, 3)),
    arrays(array_ops.transpose, lambda x: x.transpose(1, -1, 0).T, (2, 3, 2)),
    arrays(array_ops.broadcast, lambda x: np.broadcast_to(x, (2, 3, 2)), (3, 1)),
    arrays(array_ops.stacked, lambda a, b: np.stack([a, b, a], axis=-1), (2, 3), (2, 3)),
    arrays(array_ops.joined, lambda a, b: np.concatenate([a, b, a], axis=1), (2, 3), (2, 1)),
    arrays(indexing.scatter, lambda a, b: indexing.scatter(
        a, b, [(slice(1, None),), (np.array([0, 0]),)], (4,)), (3,), (2,), reference=scattered),
    arrays(indexing.take, lambda x: indexing.take(x, np.array([[2.0, 0], [2, 2]])), (3, 2),
           reference=lambda x: x[np.array([[2, 0], [2, 2]])]),
    arrays(indexing.put, lambda x: indexing.put(x, np.array([2.0, 0.0, 2.0]), 3), (3, 2),
           reference=lambda x: np.array([x[1], [0, 0], x[0] + x[2]])),
    arrays(reductions.softmax, lambda x: ag.softmax(x, 0), (2, 3), reference=lambda x: soft(x, 0)),
    arrays(reductions.log_softmax, ag.log_softmax, (2, 3), reference=lambda x: np.log(soft(x, 1))),
    arrays(reductions.logsumexp, ag.logsumexp, (2, 3),
           reference=lambda x: np.log(np.exp(x).sum(1))),
    arrays(sums.dot, lambda a, b: ag.dot(a.values(), b.values()[:3], bias=b.values()[3]),
           (3,), (4,), reference=lambda a, b: a @ b[:3] + b[3]),
    arrays(reductions.norm, np.linalg.norm, (2, 3)),
    arrays(reductions.norm, lambda x: np.linalg.norm(x, axis=1, keepdims=True), (2, 3)),
    arrays(sums.total, lambda x: ag.total(x.values()), (4,), reference=np.sum),
]
# fmt: on
ELEMENTWISE += [Record(name, call, call, on) for name, call, on in numpy_records.CELLWISE]
ARRAY += [arrays(name, call, *on) for name, call, on in numpy_records.WHOLE]
RECORDS = ELEMENTWISE + ARRAY
# The names with which to work out a printed formula.
OPS = {**vars(special), **vars(elementwise), **vars(ops), "inf": np.inf, "nan": np.nan}
OPS |= {name: getattr(np, name) for name in ("flip", "fliplr", "flipud", "tril", "triu", "roll")}
OPS |= {
    "diag": np.diag,
    "einsum": np.einsum,
    "solve": np.linalg.solve,
    "cofactors": matrices.cofactors,
}


def name(record):
    return getattr(record.op, "name", record.op)
