"""chalkgrad's engine: differentiate any expression, draw it, and step through backprop.

>>> x = Value(3.0)
>>> y = x * x + 1
>>> y.backward()
>>> x.grad
6.0

To read the source, start with ops.py, graph.py and value.py.
"""

# An op makes a node, and a node's methods apply ops. Where a file needs one that is built on top
# of it, it says `import autograd as ag` and looks the name up when it is called.
from . import array_ops, convert, dispatch, nonfinite, numpy_api, tensor, value  # noqa: F401
from .array_ops import concatenate, stack
from .calculus import grad, hessian, jacobian, value_and_grad
from .checking import gradcheck
from .compiler import jit
from .custom import define_op
from .fused import dot, total
from .graph import Node
from .methods import where
from .modes import TraceError, no_grad
from .reductions import log_softmax, logsumexp, softmax
from .show import diagnose, draw, explain, practice, walkthrough, worksheet
from .tensor import Tensor
from .value import Value

exp, log, sqrt = Node.exp, Node.log, Node.sqrt
sin, cos, tan, atan = Node.sin, Node.cos, Node.tan, Node.atan
tanh, sigmoid, softplus, gelu = Node.tanh, Node.sigmoid, Node.softplus, Node.gelu
relu, leaky_relu = Node.relu, Node.leaky_relu
maximum, minimum, clip = Node.maximum, Node.minimum, Node.clip

__all__ = [
    "Node", "Tensor", "TraceError", "Value", "atan", "clip", "concatenate", "cos", "define_op",
    "diagnose", "dot", "draw", "exp", "explain", "gelu", "grad", "gradcheck", "hessian", "jacobian",
    "jit", "leaky_relu", "log", "log_softmax", "logsumexp", "maximum", "minimum", "no_grad",
    "practice", "relu", "sigmoid", "sin", "softmax", "softplus", "sqrt", "stack", "tan", "tanh",
    "total", "value_and_grad", "walkthrough", "where", "worksheet",
]  # fmt: skip
