"""Each family of ops on its own, forward and backward, beside PyTorch."""

import functools
import sys
from types import SimpleNamespace

import numpy as np

FAMILIES = {
    "arithmetic": lambda lib, a, b, ids: a * b + a / b - b,
    "broadcasting": lambda lib, a, b, ids: a * b[0] + b[:, :1],
    "powers": lambda lib, a, b, ids: a**2 + a**b,
    "exp_and_log": lambda lib, a, b, ids: a.exp() + b.log(),
    "trigonometry": lambda lib, a, b, ids: a.sin() + b.atan(),
    "activations": lambda lib, a, b, ids: a.tanh() + b.sigmoid() + a.relu(),
    "gelu": lambda lib, a, b, ids: lib.gelu(a),
    "selection": lambda lib, a, b, ids: lib.where(a > 1, a, b) + lib.maximum(a, b),
    "matmul": lambda lib, a, b, ids: a @ b,
    "reductions": lambda lib, a, b, ids: a.sum(0) * b.mean(1) + a.max(),
    "softmax": lambda lib, a, b, ids: lib.softmax(a, -1) * lib.log_softmax(b, -1),
    "indexing": lambda lib, a, b, ids: a[ids][::2] * b[1::2],
    "shapes": lambda lib, a, b, ids: lib.concatenate([a.T, b]).reshape(-1),
}


# These are NumPy's own functions for us. PyTorch has its own names for some.
NUMPY = {
    "hyperbolic": lambda np, a, b, ids: np.sinh(a) + np.arcsinh(b),
    "log1p_and_logaddexp": lambda np, a, b, ids: np.log1p(a) + np.logaddexp(a, b),
    "angles_and_remainders": lambda np, a, b, ids: np.arctan2(a, b) + np.hypot(a, b) + a % b,
    "erf_and_expit": lambda np, a, b, ids: np.special.erf(a) + np.special.expit(b),
    "gammaln_and_digamma": lambda np, a, b, ids: np.special.gammaln(a) + np.special.digamma(b),
    "roll_and_flip": lambda np, a, b, ids: np.roll(a, 1, 0) * np.flip(b, (1,)),
    "split_and_join": lambda np, a, b, ids: np.vstack(np.hsplit(a, 2)) * np.tile(b[:, ::2], (2, 1)),
    "pad_and_triangles": lambda np, a, b, ids: np.pad(np.tril(a) * np.triu(b, -1), 1),
    "diagonals": lambda np, a, b, ids: np.diag(np.diag(a)) * b + np.trace(b),
    "sort_and_quantile": lambda np, a, b, ids: np.sort(a) * np.quantile(b, 0.5, 0),
    "cumsum_and_diff": lambda np, a, b, ids: np.diff(np.cumsum(a, 1) * b),
    "cumprod": lambda np, a, b, ids: np.cumprod(a, 1),
    "einsum": lambda np, a, b, ids: np.einsum("ij,jk,ik->i", a, b, a),
    "convolve": lambda np, a, b, ids: np.convolve(a.ravel(), b[0, :7], "valid"),
    "solve_and_inv": lambda np, a, b, ids: (
        np.linalg.solve(_definite(a), b) + np.linalg.inv(_definite(b))
    ),
    "cholesky_and_slogdet": lambda np, a, b, ids: (
        np.linalg.cholesky(_definite(a)) + np.linalg.slogdet(b)[1]
    ),
    "eigh": lambda np, a, b, ids: np.linalg.eigh(a + a.T)[1] ** 2 * b,
    "svd": lambda np, a, b, ids: np.linalg.svd(a)[0] ** 2 * b,
}


def _definite(a):
    return a @ a.T / len(a) + _identity(type(a).__module__, len(a))


@functools.cache
def _identity(module, n):
    return sys.modules["torch"].tensor(np.eye(n)) if module == "torch" else np.eye(n)


def _inputs(n):
    random = np.random.default_rng(0)
    return *random.uniform(0.5, 1.5, (2, int(n), int(n))), random.integers(int(n), size=int(n))


def _run(lib, family, a, b, ids):
    def run():
        a.grad = b.grad = None
        expression(lib, a, b, ids).sum().backward()
        return a.grad[0, 0]

    expression, run.rtol = (FAMILIES | NUMPY)[family], 1e-7
    return run


def ours(family, n):
    import scipy.special

    import autograd

    a, b, ids = _inputs(n)
    lib = SimpleNamespace(**vars(np), special=scipy.special) if family in NUMPY else autograd
    return _run(lib, family, autograd.Tensor(a), autograd.Tensor(b), ids)


def pytorch(family, n):
    import torch

    functional, sort = torch.nn.functional, torch.sort
    torch.gelu = functional.gelu
    torch.pad = lambda x, width: functional.pad(x, [width] * 4)
    torch.sort = lambda x: sort(x).values
    torch.convolve = lambda x, v, mode: functional.conv1d(x[None], v.flip(0)[None, None])
    a, b, ids = map(torch.tensor, _inputs(n))
    return _run(torch, family, a.requires_grad_(), b.requires_grad_(), ids)
