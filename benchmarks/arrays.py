"""Each family of ops on its own, forward and backward, beside PyTorch."""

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


def _inputs(n):
    random = np.random.default_rng(0)
    return *random.uniform(0.5, 1.5, (2, int(n), int(n))), random.integers(int(n), size=int(n))


def _run(lib, family, a, b, ids):
    def run():
        a.grad = b.grad = None
        FAMILIES[family](lib, a, b, ids).sum().backward()
        return a.grad[0, 0]

    return run


def ours(family, n):
    import autograd

    a, b, ids = _inputs(n)
    return _run(autograd, family, autograd.Tensor(a), autograd.Tensor(b), ids)


def pytorch(family, n):
    import torch

    torch.gelu = torch.nn.functional.gelu
    a, b, ids = map(torch.tensor, _inputs(n))
    return _run(torch, family, a.requires_grad_(), b.requires_grad_(), ids)
