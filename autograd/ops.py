"""The table of elementwise ops. Each derivative is written here, once.

A row holds a name, how the op prints, a kernel for floats, a kernel for arrays, and one rule per
input. A rule takes the inputs and the output, and returns the *local derivative*: how fast the
output moves when that one input moves.

Rules use only arithmetic and other ops. So one rule serves Values (run on floats), Tensors (run on
arrays), and higher derivatives, printed formulas and the compiler (run on nodes).
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

import autograd as ag

from . import kernels

Function = Callable[..., Any]


class Op:
    """One row of the table. Call it on floats, arrays or nodes."""

    moves = False  # see ArrayOp

    def __init__(
        self,
        name: str,
        prints: str,
        scalar: Function,
        array: Function,
        *rules: Any,
        selects: bool = False,
    ) -> None:
        self.name, self.prints, self.scalar, self.array = name, prints, scalar, array
        self.rules = rules  # None, or no rule at all, where no gradient flows
        self.selects = selects  # a local derivative of 0 means "this input was not chosen"

    def __call__(self, *args: Any) -> Any:
        kernel = self.scalar
        for arg in args:
            kind = type(arg)
            if kind is ndarray:
                kernel = self.array
            elif kind is not float and kind is not int and kind is not bool:
                if isinstance(arg, ag.Node):
                    return ag.dispatch.apply(self, args)
                kernel = self.array
        return kernel(*args)

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def locals(self, saved: tuple, wanted: list[int]) -> list:
        """The local derivatives for the inputs at the `wanted` positions."""
        return [self.rules[i](*saved) for i in wanted]


# fmt: off
add = Op("add", "{} + {}", operator.add, np.add,
         lambda a, b, out: 1.0,
         lambda a, b, out: 1.0)
mul = Op("mul", "{} * {}", operator.mul, np.multiply,
         lambda a, b, out: b,
         lambda a, b, out: a)
exp = Op("exp", "exp({})", math.exp, np.exp,
         lambda x, out: out)
tanh = Op("tanh", "tanh({})", math.tanh, np.tanh,
          lambda x, out: 1 - out * out)
relu = Op("relu", "relu({})", lambda x: 0.0 if x <= 0 else x, kernels.relu_array,
          lambda x, out: positive(x), selects=True)

# Those five are all you need to go on to graph.py. The rest follow the same pattern.

sub = Op("sub", "{} - {}", operator.sub, np.subtract,
         lambda a, b, out: 1.0,
         lambda a, b, out: -1.0)
div = Op("div", "{} / {}", operator.truediv, np.divide,
         lambda a, b, out: 1 / b,
         lambda a, b, out: -out / b)
neg = Op("neg", "-{}", operator.neg, np.negative,
         lambda x, out: -1.0)
# The textbook's n * x**(n - 1), except that x**0 stays flat at 0, where 0 * x**-1 is nan.
power = Op("pow", "{} ** {}", math.pow, operator.pow,
           lambda x, n, out: n * power(x, n - not_equal(n, 0)),
           None)
# The same op when the exponent is tracked too. 0**b is flat, though log(0) is -inf.
exponential = Op("pow", "{} ** {}", math.pow, operator.pow,
                 lambda a, b, out: b * exponential(where(equal(a, 0) * equal(b, 0), 1, a), b - 1),
                 lambda a, b, out: out * log(where(equal(a, 0), 1, a)))
log = Op("log", "log({})", math.log, np.log,
         lambda x, out: 1 / x)
sqrt = Op("sqrt", "sqrt({})", math.sqrt, np.sqrt,
          lambda x, out: 0.5 / out)
sin = Op("sin", "sin({})", math.sin, np.sin,
         lambda x, out: cos(x))
cos = Op("cos", "cos({})", math.cos, np.cos,
         lambda x, out: -sin(x))
tan = Op("tan", "tan({})", math.tan, np.tan,
         lambda x, out: 1 + out * out)
atan = Op("atan", "atan({})", math.atan, np.arctan,
          lambda x, out: 1 / (1 + x * x))
sigmoid = Op("sigmoid", "sigmoid({})", kernels.sigmoid, lambda x: 1 / (1 + np.exp(-x)),
             lambda x, out: out * (1 - out))
softplus = Op("softplus", "softplus({})", kernels.softplus, kernels.softplus_array,
              lambda x, out: sigmoid(x))
normal_cdf = Op("normal_cdf", "normal_cdf({})", kernels.normal_cdf, kernels.normal_cdf_array,
                lambda x, out: exp(-0.5 * x * x) / kernels.SQRT_2PI)
gelu = Op("gelu", "gelu({})", kernels.gelu, lambda x: x * kernels.normal_cdf_array(x),
          lambda x, out: normal_cdf(x) + x * exp(-0.5 * x * x) / kernels.SQRT_2PI)

# Kinks. docs/conventions.md lists the slope that each takes at its corner.
absolute = Op("abs", "abs({})", math.fabs, np.abs,
              lambda x, out: sign(x))
leaky_relu = Op("leaky_relu", "leaky_relu({}, {})", lambda x, slope: x if x > 0 else slope * x,
                lambda x, slope: np.where(x > 0, x, slope * x),
                lambda x, slope, out: where(positive(x), 1, slope),
                lambda x, slope, out: where(positive(x), 0, x))
maximum = Op("maximum", "maximum({}, {})", kernels.maximum, np.maximum,
             lambda a, b, out: greater(a, b) + 0.5 * equal(a, b),
             lambda a, b, out: greater(b, a) + 0.5 * equal(a, b), selects=True)
minimum = Op("minimum", "minimum({}, {})", kernels.minimum, np.minimum,
             lambda a, b, out: less(a, b) + 0.5 * equal(a, b),
             lambda a, b, out: less(b, a) + 0.5 * equal(a, b), selects=True)
first_max = Op("first_max", "maximum({}, {})", kernels.maximum, np.maximum,  # a wins a tie
               lambda a, b, out: greater_equal(a, b),
               lambda a, b, out: less(a, b), selects=True)
clip = Op("clip", "clip({}, {}, {})", kernels.clip, np.clip,
          lambda x, low, high, out: greater_equal(x, low) * less_equal(x, high),
          lambda x, low, high, out: less(x, low) * less_equal(low, high),
          lambda x, low, high, out: greater(maximum(x, low), high), selects=True)
where = Op("where", "where({}, {}, {})", lambda c, a, b: a if c != 0 else b, np.where,
           None,
           lambda c, a, b, out: not_equal(c, 0),
           lambda c, a, b, out: equal(c, 0), selects=True)

# The same number, with the gradient let through or stopped.
identity = Op("identity", "{}", operator.pos, lambda x: x,
              lambda x, out: 1.0)
detach = Op("detach", "detach({})", operator.pos, lambda x: x)

# Steps are flat wherever they have a slope, so they need no rule. True is 1 and False is 0.
sign = Op("sign", "sign({})", lambda x: x if x != x else 1.0 * (x > 0) - (x < 0), np.sign)
floor = Op("floor", "floor({})", np.floor, np.floor)
positive = Op("positive", "{} > 0", lambda x: x > 0, kernels.positive_array)
greater = Op("greater", "{} > {}", operator.gt, np.greater)
greater_equal = Op("greater_equal", "{} >= {}", operator.ge, np.greater_equal)
less = Op("less", "{} < {}", operator.lt, np.less)
less_equal = Op("less_equal", "{} <= {}", operator.le, np.less_equal)
equal = Op("equal", "{} == {}", operator.eq, np.equal)
not_equal = Op("not_equal", "{} != {}", operator.ne, np.not_equal)
# fmt: on

COMPARISONS = (greater, greater_equal, less, less_equal, equal, not_equal)
TABLE = [row for row in list(globals().values()) if isinstance(row, Op)]
