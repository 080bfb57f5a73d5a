"""SciPy's special functions. SciPy computes them: whoever calls one has imported it already."""

import math
import sys
from functools import partial

from ...engine import Op
from ...scalar.kernels import SQRT_2PI
from ...scalar.ops import equal, exp, log
from ..apply import call
from ..convert import Array, Function
from ..ieee import flagged
from .elementwise import log1p, row

SQRT_PI = math.sqrt(math.pi)


def special(name: str, *rules: Function) -> Op:
    def kernel(*inputs: Array) -> Array:
        return flagged(getattr(sys.modules["scipy.special"], name)(*inputs)[()])

    return row(kernel, *rules, name=name)


# fmt: off
expit: Op = special("expit", lambda x, out: out * expit(-x))  # 1 - out would round to 0
log_expit = special("log_expit", lambda x, out: expit(-x))
logit = special("logit", lambda p, out: 1 / (p * (1 - p)))

erf = special("erf", lambda x, out: 2 / SQRT_PI * exp(-x * x))
erfc = special("erfc", lambda x, out: -2 / SQRT_PI * exp(-x * x))
erfinv = special("erfinv", lambda x, out: SQRT_PI / 2 * exp(out * out))
erfcinv = special("erfcinv", lambda x, out: -SQRT_PI / 2 * exp(out * out))
ndtr = special("ndtr", lambda x, out: exp(-0.5 * x * x) / SQRT_2PI)
log_ndtr = special("log_ndtr", lambda x, out: exp(-0.5 * x * x - out) / SQRT_2PI)
ndtri = special("ndtri", lambda p, out: SQRT_2PI * exp(0.5 * out * out))

zeta: Op = special("zeta",  # Hurwitz's: the sum of (x + k)**-n over k = 0, 1, 2, ...
                   lambda n, x, out: 0.0,
                   lambda n, x, out: -n * zeta(n + 1, x))
digamma = special("digamma", lambda x, out: zeta(2.0, x))
gamma = special("gamma", lambda x, out: out * digamma(x))
gammaln = special("gammaln", lambda x, out: digamma(x))
beta = special("beta",
               lambda a, b, out: out * (digamma(a) - digamma(a + b)),
               lambda a, b, out: out * (digamma(b) - digamma(a + b)))
betaln = special("betaln",
                 lambda a, b, out: digamma(a) - digamma(a + b),
                 lambda a, b, out: digamma(b) - digamma(a + b))
# With x = 0 these are 0 for every y, so they are flat even where the log is -inf.
xlogy = special("xlogy",
                lambda x, y, out: log(y),
                lambda x, y, out: x / (y + equal(x, 0) * equal(y, 0)))
xlog1py = special("xlog1py",
                  lambda x, y, out: log1p(y),
                  lambda x, y, out: x / (1 + y + equal(x, 0) * equal(y, -1)))

OPS = (expit, log_expit, logit, erf, erfc, erfinv, erfcinv, ndtr, log_ndtr, ndtri,
       digamma, gamma, gammaln, beta, betaln, xlogy, xlog1py)
# fmt: on
TABLE: dict[str, Function] = {f"scipy.special.{op.name}": partial(call, op) for op in OPS}
TABLE["scipy.special.psi"] = TABLE["scipy.special.digamma"]  # one ufunc, with two names
