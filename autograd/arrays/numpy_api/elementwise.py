"""NumPy's elementwise functions: the rows of scalar/ops.py, and more in the same pattern."""

import math
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ...engine import Op
from ...scalar import ops
from ...scalar.ops import absolute, equal, exp, sigmoid, sign, sqrt, where
from .. import functions
from ..apply import as_operand, as_tensor, call
from ..convert import Array, Data, Function
from ..ieee import quiet
from ..kernels import KERNELS
from ..refusals import no_rule

LN_2, LN_10, LARGEST = math.log(2), math.log(10), sys.float_info.max


def row(kernel: Function, *rules: Function, name: str = "") -> Op:
    """An op that NumPy computes, for a Value as for a Tensor."""
    on_floats = quiet(lambda *numbers: float(kernel(*numbers)))
    op = Op(name or kernel.__name__, on_floats, *rules)
    KERNELS[op] = kernel
    return op


def _over_square(x: Array, length: Array) -> Array:
    return x / length / length  # the square itself may overflow


# fmt: off
ceil, trunc, rint, spacing = row(np.ceil), row(np.trunc), row(np.rint), row(np.spacing)
floor_divide = row(np.floor_divide)
exponent = row(lambda x: np.frexp(x)[1], name="exponent")

remainder = row(np.remainder,
                lambda a, b, out: 1.0,
                lambda a, b, out: rint((out - a) / b))
fmod = row(np.fmod,
           lambda a, b, out: 1.0,
           lambda a, b, out: rint((out - a) / b))
fraction = row(lambda x: np.modf(x)[0],
               lambda x, out: 1.0, name="fraction")
copysign = row(np.copysign,
               lambda a, b, out: sign(a) * sign(out),
               lambda a, b, out: 0.0)
heaviside = row(np.heaviside,
                lambda x, at_zero, out: 0.0,
                lambda x, at_zero, out: equal(x, 0))
nextafter = row(np.nextafter,
                lambda a, b, out: 1.0,
                lambda a, b, out: 0.0)
ldexp = row(lambda x, n: np.ldexp(x, np.asarray(n).astype(int)),
            lambda x, n, out: exp2(trunc(n)),
            lambda x, n, out: 0.0, name="ldexp")

sinh: Op = row(np.sinh, lambda x, out: cosh(x))
cosh: Op = row(np.cosh, lambda x, out: sinh(x))
# (1 - x) * (1 + x) keeps the digits that 1 - x * x loses near 1, and hypot never overflows.
arcsin = row(np.arcsin, lambda x, out: 1 / sqrt((1 - x) * (1 + x)))
arccos = row(np.arccos, lambda x, out: -1 / sqrt((1 - x) * (1 + x)))
arctanh = row(np.arctanh, lambda x, out: 1 / ((1 - x) * (1 + x)))
arcsinh = row(np.arcsinh, lambda x, out: 1 / hypot(x, 1.0))
arccosh = row(np.arccosh, lambda x, out: 1 / (sqrt(x - 1) * sqrt(x + 1)))
hypot: Op = row(np.hypot,  # at the origin it has a corner like that of abs, and the slope is 0
                lambda a, b, out: a / (out + equal(out, 0)),
                lambda a, b, out: b / (out + equal(out, 0)))
arctan2 = row(np.arctan2,
              lambda y, x, out: _over_square(x, hypot(x, y)),
              lambda y, x, out: _over_square(-y, hypot(x, y)))

cbrt = row(np.cbrt, lambda x, out: 1 / (3 * out * out))
exp2: Op = row(np.exp2, lambda x, out: out * LN_2)
expm1 = row(np.expm1, lambda x, out: exp(x))
log2 = row(np.log2, lambda x, out: 1 / x / LN_2)
log10 = row(np.log10, lambda x, out: 1 / x / LN_10)
log1p = row(np.log1p, lambda x, out: 1 / (1 + x))
# a - b, except that it is 0 for two impossible events, whose logs are both -inf.
difference = row(lambda a, b: np.maximum(a, -LARGEST) - np.maximum(b, -LARGEST),
                 lambda a, b, out: 1.0,
                 lambda a, b, out: -1.0, name="difference")
logaddexp = row(np.logaddexp,
                lambda a, b, out: sigmoid(difference(a, b)),
                lambda a, b, out: sigmoid(difference(b, a)))
logaddexp2 = row(np.logaddexp2,
                 lambda a, b, out: sigmoid(difference(a, b) * LN_2),
                 lambda a, b, out: sigmoid(difference(b, a) * LN_2))

OPS = (
    ops.add, ops.sub, ops.mul, ops.div, ops.neg, ops.maximum, ops.minimum, absolute, sign,
    ops.floor, exp, ops.log, sqrt, ops.sin, ops.cos, ops.tan, ops.atan, ops.tanh,
    ceil, trunc, rint, spacing, floor_divide, remainder, fmod, copysign, heaviside, nextafter,
    sinh, cosh, arcsin, arccos, arctanh, arcsinh, arccosh, hypot, arctan2,
    cbrt, exp2, expm1, log2, log10, log1p, logaddexp, logaddexp2,
)
# fmt: on


def _unless_nan(pick: Op, left: Data, right: Data) -> Any:
    a, b = as_operand(left), as_operand(right)
    return call(pick, call(where, np.isnan(a), b, a), call(where, np.isnan(b), a, b))


def _round(x: Any, decimals: int = 0) -> Any:
    scale = 10.0 ** abs(decimals)
    return rint(x * scale) / scale if decimals >= 0 else rint(x / scale) * scale


def _sinc(x: Any) -> Any:
    """sin(y) / y. Near 0 its derivatives are lost to rounding, so the series stands in there."""
    y = math.pi * x
    is_small = abs(y) < 0.25
    small, large = where(is_small, y, 0.0), where(is_small, 1.0, y)
    series = np.polyval([(-1) ** k / math.factorial(2 * k + 1) for k in range(6, -1, -1)], small**2)
    return where(is_small, series, ops.sin(large) / large)


def _clip(
    x: Data, a_min: Data | None = None, a_max: Data | None = None, min: Any = None, max: Any = None
) -> Any:
    return functions.clip(x, min if a_min is None else a_min, max if a_max is None else a_max)


def _where(condition: Data, x: Data | None = None, y: Data | None = None) -> Any:
    if x is None and y is None:
        return np.nonzero(as_tensor(condition))
    if x is None or y is None:
        raise ValueError("np.where takes both x and y, or neither.")
    return functions.where(condition, x, y)


def _select(conditions: Sequence[Data], choices: Sequence[Data], default: Data = 0.0) -> Any:
    if len(conditions) != len(choices):
        raise ValueError(f"np.select got {len(conditions)} conditions for {len(choices)} choices.")
    chosen = default
    for k in reversed(range(len(choices))):  # the first condition that holds has the last word
        chosen = functions.where(conditions[k], choices[k], chosen)
    return chosen


def _nan_to_num(
    x: Any, nan: Data = 0.0, posinf: Data | None = None, neginf: Data | None = None
) -> Any:
    stand_ins = [nan, LARGEST if posinf is None else posinf, -LARGEST if neginf is None else neginf]
    return _select([np.isnan(x), x == math.inf, x == -math.inf], stand_ins, x)


def _astype(x: Data, dtype: Any, copy: bool = True) -> Any:
    return as_tensor(x).astype(dtype, copy)


def _outer(ufunc: np.ufunc, left: Data, right: Data) -> Any:
    a, b = as_tensor(left), as_tensor(right)
    if ufunc.signature:
        raise no_rule(f"np.{ufunc.__name__}.outer")
    return ufunc(a.reshape(a.shape + (1,) * b.ndim), b.reshape((1,) * a.ndim + b.shape))


TABLE: dict[str, Function] = {
    **{f"np.{KERNELS[op].__name__}": partial(call, op) for op in OPS},
    **dict.fromkeys(["np.power", "np.float_power"], functions.power),
    **dict.fromkeys(["np.positive", "np.conjugate", "np.real"], lambda x: x),
    **dict.fromkeys(["np.deg2rad", "np.radians"], lambda x: x * (math.pi / 180)),
    **dict.fromkeys(["np.rad2deg", "np.degrees"], lambda x: x * (180 / math.pi)),
    **dict.fromkeys(["np.round", "np.around"], _round),
    "np.fabs": partial(call, absolute),
    "np.fix": trunc,
    "np.ldexp": partial(call, ldexp),
    "np.square": lambda x: x**2,
    "np.reciprocal": lambda x: 1 / x,
    "np.imag": lambda x: np.zeros(x.shape),
    "np.fmax": partial(_unless_nan, ops.maximum),
    "np.fmin": partial(_unless_nan, ops.minimum),
    "np.divmod": lambda a, b: (call(floor_divide, a, b), call(remainder, a, b)),
    "np.modf": lambda x: (fraction(x), trunc(x)),
    "np.frexp": lambda x: (ldexp(x, -exponent(x)), exponent(x)),
    "np.sinc": _sinc,
    "np.clip": _clip,
    "np.where": _where,
    "np.select": _select,
    "np.nan_to_num": _nan_to_num,
    "np.astype": _astype,
    "ufunc.outer": _outer,
}
