"""Each elementwise op on a vector. LLVM has no vector `exp`, `log` or `tanh`, so they are here."""

import math
from collections.abc import Callable

import numpy as np

from ..arrays.kernels import kernel
from ..engine import Op
from ..scalar import ops, sums
from ..scalar.kernels import SQRT_2
from .lanes import UFUNCS, Lanes, from_c, intrinsic, multiply_add

LN2 = 2977044471 / 2**32  # so short that its product with an exponent is exact
LN2_REST = 1.9082149292705877e-10
WHOLE = 1.5 * 2**52  # a float of this size has no bits left for a fraction
ONE, ROOT_HALF = np.array([1, 1 / SQRT_2]).view(np.int64).tolist()  # the bits of these


def exp(x: Lanes) -> Lanes:
    vanishes = x < -746  # as -inf in a mask does. A product that underflows would be slow
    n, small = _split(vanishes.choose(0.0, _at_most(710, x)))
    half = n * 0.5 + WHOLE - WHOLE  # in two steps, since 2**n itself may not be a float
    return vanishes.choose(0.0, (1 + small) * _two_to(half) * _two_to(n - half))


def tanh(x: Lanes) -> Lanes:
    n, small = _split(2 * _at_most(20, abs(x)))
    power = _two_to(n)
    grown = multiply_add(power, small, power - 1)  # exp(2x) - 1, with all its digits near 0
    return intrinsic("copysign", grown / (grown + 2), x)


def log(x: Lanes) -> Lanes:
    """With x = m * 2**n and m near 1, it is n log(2) + 2 atanh((m - 1) / (m + 1))."""
    subnormal = x < 2.0**-1022
    bits = subnormal.choose(x * 2.0**54, x).on_bits("add", ONE - ROOT_HALF)
    m = bits.on_bits("and_", 2**52 - 1).on_bits("add", ROOT_HALF)
    exponent = bits.on_bits("lshr", 52).on_bits("add", ONE + (52 << 52)) - 2.0**52
    n = exponent - subnormal.choose(1023 + 54, 1023)
    s = (m - 1) / (m + 1)
    rest = s * s * s * _polynomial(s * s, [2 / k for k in range(3, 23, 2)])
    result = n * LN2 + (2 * s + (rest + n * LN2_REST))
    return (x > 0).choose((x < math.inf).choose(result, x), (x == 0).choose(-math.inf, math.nan))


def _split(x: Lanes) -> tuple[Lanes, Lanes]:
    """A whole number n and a small number, such that exp(x) = 2**n * (1 + small)."""
    n = multiply_add(x, 1 / math.log(2), WHOLE) - WHOLE
    r = multiply_add(n, -LN2_REST, multiply_add(n, -LN2, x))
    series = _polynomial(r, [1 / math.factorial(k) for k in range(2, 14)])
    return n, multiply_add(r * r, series, r)


def _two_to(n: Lanes) -> Lanes:
    return (n + (WHOLE + 1023)).on_bits("shl", 52)  # from the lowest bits up into the exponent


def _at_most(limit: float, x: Lanes) -> Lanes:
    return (x > limit).choose(limit, x)


def _polynomial(x: Lanes, coefficients: list[float]) -> Lanes:
    """The odd and the even powers apart, so that neither waits for the other (Estrin's scheme)."""
    if len(coefficients) == 1:
        return x.like(coefficients[0])
    square = x * x if len(coefficients) > 2 else x  # unused by a single coefficient
    odd, even = (_polynomial(square, coefficients[i::2]) for i in (1, 0))
    return multiply_add(x, odd, even)


def _softplus(x: Lanes) -> Lanes:
    small = exp(-abs(x))
    rounded = 1 + small
    return (x > 0).choose(x, 0.0) + (log(rounded) + (small - (rounded - 1)) / rounded)


def _dot(*inputs: Lanes) -> Lanes:
    """The bias comes last, but is the start of the sum: so a long sum can be cut into several."""
    *factors, total = inputs
    for a, b in zip(factors, factors[len(factors) // 2 :], strict=False):
        total = total + a * b
    return total


UFUNCS.update({np.exp: exp, np.log: log, np.tanh: tanh})
FORMULAS: dict[Op, Callable[..., Lanes]] = {op: kernel(op) for op in ops.TABLE} | {
    sums.dot: _dot,
    ops.where: Lanes.choose,
    ops.relu: lambda x: (x <= 0).choose(0.0, x),
    ops.leaky_relu: lambda x, slope: (x > 0).choose(x, slope * x),
    ops.clip: lambda x, low, high: np.minimum(np.maximum(x, low), high),
    ops.softplus: _softplus,
    ops.normal_cdf: lambda x: 0.5 * from_c("erfc", -x / SQRT_2),
}
