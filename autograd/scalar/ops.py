"""The table of elementwise ops: the engine's few, and the rest in the same pattern.

Rules use only arithmetic and other ops. So one rule serves Values (run on floats), Tensors (run on
arrays), and higher derivatives, printed formulas and the compiler (run on nodes).
"""

import math
import operator

import numpy as np

from ..engine import Op, add, div, mul, neg, power, relu, sub, tanh
from . import kernels
from .kernels import SQRT_2PI

# fmt: off
# Steps are flat wherever they have a slope, so they have no rules. True is 1 and False is 0.
sign = Op("sign", kernels.sign)
floor = Op("floor", np.floor)
greater = Op("greater", operator.gt)
greater_equal = Op("greater_equal", operator.ge)
less = Op("less", operator.lt)
less_equal = Op("less_equal", operator.le)
equal = Op("equal", operator.eq)
not_equal = Op("not_equal", operator.ne)

# The same number, with the gradient let through or stopped.
identity = Op("identity", operator.pos,
              lambda x, out: 1.0)
detach = Op("detach", operator.pos)

# Kinks. docs/conventions.md lists the slope that each takes at its corner.
where = Op("where", lambda c, a, b: a if c != 0 else b,
           lambda c, a, b, out: 0.0,
           lambda c, a, b, out: not_equal(c, 0),
           lambda c, a, b, out: equal(c, 0))
absolute = Op("abs", math.fabs,
              lambda x, out: sign(x))
leaky_relu = Op("leaky_relu", lambda x, slope: x if x > 0 else slope * x,
                lambda x, slope, out: where(greater(x, 0), 1, slope),
                lambda x, slope, out: where(greater(x, 0), 0, x))
maximum = Op("maximum", kernels.maximum,
             lambda a, b, out: greater(a, b) + 0.5 * equal(a, b),
             lambda a, b, out: greater(b, a) + 0.5 * equal(a, b))
minimum = Op("minimum", kernels.minimum,
             lambda a, b, out: less(a, b) + 0.5 * equal(a, b),
             lambda a, b, out: less(b, a) + 0.5 * equal(a, b))
first_max = Op("first_max", kernels.maximum,  # a wins a tie
               lambda a, b, out: greater_equal(a, b),
               lambda a, b, out: less(a, b))
clip = Op("clip", kernels.clip,
          lambda x, low, high, out: greater_equal(x, low) * less_equal(x, high),
          lambda x, low, high, out: less(x, low) * less_equal(low, high),
          lambda x, low, high, out: greater(maximum(x, low), high))

# Smooth functions.
exp = Op("exp", math.exp,
         lambda x, out: out)
log = Op("log", math.log,
         lambda x, out: 1 / x)
sqrt = Op("sqrt", math.sqrt,
          lambda x, out: 0.5 / out)
# A power whose exponent needs a gradient too. 0**b is flat, though log(0) is -inf.
exponential: Op = Op("pow", math.pow,
    lambda a, b, out: b * exponential(where(equal(a, 0) * equal(b, 0), 1, a), b - 1),
    lambda a, b, out: out * log(where(equal(a, 0), 1, a)))
sin: Op = Op("sin", math.sin,
             lambda x, out: cos(x))
cos: Op = Op("cos", math.cos,
             lambda x, out: -sin(x))
tan = Op("tan", math.tan,
         lambda x, out: 1 + out * out)
atan = Op("atan", math.atan,
          lambda x, out: 1 / (1 + x * x))
sigmoid = Op("sigmoid", kernels.sigmoid,
             lambda x, out: out * (1 - out))
softplus = Op("softplus", kernels.softplus,
              lambda x, out: sigmoid(x))
normal_cdf = Op("normal_cdf", kernels.normal_cdf,
                lambda x, out: exp(-0.5 * x * x) / SQRT_2PI)
gelu = Op("gelu", kernels.gelu,
          lambda x, out: normal_cdf(x) + x * exp(-0.5 * x * x) / SQRT_2PI)

COMPARISONS = (greater, greater_equal, less, less_equal, equal, not_equal)
# For these, a slope of 0 means "this input was not chosen", so it may even be nan.
SELECTING = (relu, where, maximum, minimum, first_max, clip)
TABLE = (
    add, sub, mul, div, neg, power, tanh, sign, floor, identity, detach, absolute, leaky_relu, exp,
    log, sqrt, exponential, sin, cos, tan, atan, sigmoid, softplus, normal_cdf, gelu,
    *COMPARISONS, *SELECTING,
)
# fmt: on
