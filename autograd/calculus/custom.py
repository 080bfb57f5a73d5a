"""define_op: add an op from outside."""

from typing import Any

import numpy as np

from ..arrays.apply import as_tensor, call
from ..arrays.convert import Array, Data, Function, as_array
from ..arrays.ieee import flagged, quiet
from ..arrays.ops import OpaqueOp
from ..engine import Node
from .elementwise import accepts, elementwise_op, read_only


def define_op(
    name: str, forward: Function, *derivatives: Function | None, backward: Function | None = None
) -> Function:
    """Make a new op. `forward` sees plain numbers and may do anything.

    For an elementwise op, give one local derivative per input. A derivative takes the inputs and,
    if it wants it, the output last. Give None for an input that gets no gradient.

    >>> cube = define_op("cube", lambda x: x**3, lambda x: 3 * x**2)
    >>> cube(Tensor([1, 2])), grad(grad(cube))(2.0)
    (Tensor([1., 8.]), 12.0)

    For an op on whole arrays, give `backward(upstream, *inputs)`, with one gradient per input.

    >>> flip = define_op("flip", lambda a: a[::-1], backward=lambda upstream, a: upstream[::-1])
    >>> grad(lambda t: flip(t) @ [1, 10])(np.zeros(2))
    array([10.,  1.])

    Write either with arithmetic and autograd's ops, and it will also serve second derivatives,
    walkthroughs and `jit`.
    """
    n = len(derivatives)
    elementwise = n > 0 and backward is None and accepts(forward, n)
    if not isinstance(name, str) or not (elementwise or (n == 0 and callable(backward))):
        raise TypeError(
            "define_op takes a name, the function, and one derivative for each of its inputs, as "
            "in define_op('cube', lambda x: x**3, lambda x: 3 * x**2); or, for an op on whole "
            "arrays, backward= in place of the derivatives."
        )
    if backward is None:
        function = elementwise_op(name, forward, derivatives)
    else:
        function = _on_whole_arrays(name, forward, backward)
    function.__name__ = function.__qualname__ = name
    return function


def _on_whole_arrays(name: str, forward: Function, backward: Function) -> Function:
    def checked_forward(*inputs: Array) -> Array:
        return flagged(as_array(quiet(forward)(*map(read_only, inputs)), f"the result of {name}"))

    def checked_backward(upstream: Any, *inputs: Any) -> list[Any]:
        found = backward(*[x if isinstance(x, Node) else read_only(x) for x in (upstream, *inputs)])
        if not isinstance(found, (tuple, list)):
            found = [found]
        grads = [_own_gradient(g, x.shape) for g, x in zip(found, inputs, strict=False)]
        shapes = [g.shape for g in grads]
        if len(found) != len(inputs) or shapes != [x.shape for x in inputs]:
            raise TypeError(
                f"The backward of {name} must give one gradient in the shape of each input, "
                f"{[x.shape for x in inputs]}, but it gave {[np.shape(g) for g in found]}."
            )
        return grads

    prints = name.replace("{", "{{").replace("}", "}}") + "({})"
    op = OpaqueOp(name, prints, checked_forward, checked_backward)
    return lambda *inputs: call(op, *inputs)


def _own_gradient(given: Data | None, shape: tuple[int, ...]) -> Any:
    """A user's gradient as a Tensor, or as an array that they cannot change later."""
    grad = as_tensor(np.zeros(shape) if given is None else given)
    return grad if isinstance(grad, Node) else grad.copy()
