"""chalkgrad's engine: differentiate any expression, draw it, and step through backprop.

>>> x = Value(3.0)
>>> y = x * x + 1
>>> y.backward()
>>> x.grad
6.0

To read the source, start with engine.py. It holds all of backprop on single numbers.
"""

from functools import partial

from . import hooks, pickles, spellings
from .arrays import ieee, masked, ndarray, numpy_api
from .arrays.apply import apply, stack
from .arrays.functions import (
    METHODS,
    concatenate,
    dot,
    log_softmax,
    logsumexp,
    softmax,
    total,
    where,
)
from .arrays.tensor import Tensor
from .calculus.derivatives import grad, hessian, jacobian, jvp, value_and_grad
from .compiler import TraceError, jit
from .engine import Node, Value
from .scalar.convert import as_float
from .scalar.modes import no_grad
from .show import diagnose, draw, explain, group, practice, walkthrough, worksheet
lazy from .calculus.checking import gradcheck
lazy from .calculus.custom import define_op

# Here the rest plugs into the engine.
hooks.as_float = as_float
hooks.apply_to_others = apply
hooks.inf_or_nan = ieee.inf_or_nan
hooks.keep_finite = masked.keep_finite
hooks.accumulate = masked.accumulate
hooks.functions.update(METHODS, numpy=numpy_api.by_name)
hooks.functions.update(numpy_ufunc=numpy_api.ufunc, numpy_function=numpy_api.function)

ndarray.add_ufunc_methods()
pickles.register()
spellings.add_hints(Node, "node")
spellings.add_hints(Tensor, "tensor")
globals()["__getattr__"] = partial(spellings.no_such_name, "autograd")  # unseen by type checkers

exp, log, sqrt = Node.exp, Node.log, Node.sqrt
sin, cos, tan, atan = Node.sin, Node.cos, Node.tan, Node.atan
tanh, sigmoid, softplus, gelu = Node.tanh, Node.sigmoid, Node.softplus, Node.gelu
relu, leaky_relu = Node.relu, Node.leaky_relu
maximum, minimum, clip = Node.maximum, Node.minimum, Node.clip

__all__ = [
    "Node", "Tensor", "TraceError", "Value", "atan", "clip", "concatenate", "cos", "define_op",
    "diagnose", "dot", "draw", "exp", "explain", "gelu", "grad", "gradcheck", "group", "hessian",
    "jacobian", "jit", "jvp", "leaky_relu", "log", "log_softmax", "logsumexp", "maximum", "minimum",
    "no_grad", "practice", "relu", "sigmoid", "sin", "softmax", "softplus", "sqrt", "stack", "tan",
    "tanh", "total", "value_and_grad", "walkthrough", "where", "worksheet",
]  # fmt: skip
