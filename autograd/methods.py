"""Everything that you can type on both a Value and a Tensor: operators, functions, conversions.

Each named method is also the function of that name: `autograd.exp` is `Methods.exp`.
"""

import math
from typing import Any

import numpy as np

import autograd as ag

from . import modes, ops


class Methods:
    __slots__ = ()
    __hash__ = object.__hash__
    __pandas_priority__ = 5000  # so that `series * tensor` comes to us
    _tracked: bool
    _role: str
    _now: Any  # the node's numbers, which nobody else can change
    label: str
    op: Any
    shape: Any

    # fmt: off
    def __add__(self, other: Any) -> Any: return ag.value.binary(ops.add, self, other)
    def __sub__(self, other: Any) -> Any: return ag.value.binary(ops.sub, self, other)
    def __mul__(self, other: Any) -> Any: return ag.value.binary(ops.mul, self, other)
    def __truediv__(self, other: Any) -> Any: return ag.value.binary(ops.div, self, other)
    def __pow__(self, other: Any) -> Any: return power(self, other)
    def __matmul__(self, other: Any) -> Any: return matmul(self, other)
    def __neg__(self) -> Any: return ag.value.unary(ops.neg, self)
    def __pos__(self) -> Any: return self
    def __abs__(self) -> Any: return ag.value.unary(ops.absolute, self)

    def __radd__(self, other: Any) -> Any: return ag.value.binary(ops.add, other, self)
    def __rsub__(self, other: Any) -> Any: return ag.value.binary(ops.sub, other, self)
    def __rmul__(self, other: Any) -> Any: return ag.value.binary(ops.mul, other, self)
    def __rtruediv__(self, other: Any) -> Any: return ag.value.binary(ops.div, other, self)
    def __rpow__(self, other: Any) -> Any: return power(other, self)
    def __rmatmul__(self, other: Any) -> Any: return matmul(other, self)

    def __iadd__(self, other: Any) -> Any: return _in_place(ops.add, self, other)
    def __isub__(self, other: Any) -> Any: return _in_place(ops.sub, self, other)
    def __imul__(self, other: Any) -> Any: return _in_place(ops.mul, self, other)
    def __itruediv__(self, other: Any) -> Any: return _in_place(ops.div, self, other)

    def __lt__(self, other: Any) -> Any: return compare(ops.less, self, other)
    def __le__(self, other: Any) -> Any: return compare(ops.less_equal, self, other)
    def __gt__(self, other: Any) -> Any: return compare(ops.greater, self, other)
    def __ge__(self, other: Any) -> Any: return compare(ops.greater_equal, self, other)
    def __eq__(self, other: Any) -> Any: return _equality(ops.equal, self, other)
    def __ne__(self, other: Any) -> Any: return _equality(ops.not_equal, self, other)

    # Under jit a comparison gives a node, and these combine such nodes.
    def __and__(self, other: Any) -> Any: return logic(ops.minimum, self, other)
    def __or__(self, other: Any) -> Any: return logic(ops.maximum, self, other)
    def __invert__(self) -> Any: return logic(ops.equal, self, False)
    __rand__, __ror__ = __and__, __or__
    # fmt: on

    def exp(x: Any) -> Any:
        """e to the power x.

        >>> exp(Value(0.0)).data
        1.0
        """
        return ag.value.unary(ops.exp, x)

    def log(x: Any) -> Any:
        """The natural logarithm.

        >>> log(Value(1.0)).data
        0.0
        """
        return ag.value.unary(ops.log, x)

    def sqrt(x: Any) -> Any:
        """The square root.

        >>> sqrt(Tensor([4, 9]))
        Tensor([2., 3.])
        """
        return ag.value.unary(ops.sqrt, x)

    def sin(x: Any) -> Any:
        """The sine of an angle in radians.

        >>> grad(sin)(0.0)
        1.0
        """
        return ag.value.unary(ops.sin, x)

    def cos(x: Any) -> Any:
        """The cosine of an angle in radians.

        >>> cos(Value(0.0)).data
        1.0
        """
        return ag.value.unary(ops.cos, x)

    def tan(x: Any) -> Any:
        """The tangent of an angle in radians.

        >>> grad(tan)(0.0)
        1.0
        """
        return ag.value.unary(ops.tan, x)

    def atan(x: Any) -> Any:
        """The angle whose tangent is x.

        >>> grad(atan)(1.0)
        0.5
        """
        return ag.value.unary(ops.atan, x)

    def tanh(x: Any) -> Any:
        """Squash x to between -1 and 1.

        >>> tanh(Tensor([-1000, 0, 1000]))
        Tensor([-1.,  0.,  1.])
        """
        return ag.value.unary(ops.tanh, x)

    def sigmoid(x: Any) -> Any:
        """Squash x to between 0 and 1: 1 / (1 + exp(-x)).

        >>> sigmoid(Value(0.0)).data
        0.5
        """
        return ag.value.unary(ops.sigmoid, x)

    def relu(x: Any) -> Any:
        """x where it is positive, else 0.

        >>> relu(Tensor([-2, 3]))
        Tensor([0., 3.])
        """
        return ag.value.unary(ops.relu, x)

    def leaky_relu(x: Any, slope: Any = 0.01) -> Any:
        """x where it is positive, else slope * x.

        >>> leaky_relu(Tensor([-2, 3]), slope=0.5)
        Tensor([-1.,  3.])
        """
        return ag.value.binary(ops.leaky_relu, x, slope)

    def softplus(x: Any) -> Any:
        """A smooth relu: log(1 + exp(x)).

        >>> softplus(Value(1000.0)).data
        1000.0
        """
        return ag.value.unary(ops.softplus, x)

    def gelu(x: Any) -> Any:
        """A smooth relu: x times the chance that a standard normal draw is below x.

        >>> round(gelu(Value(1.0)), 4)
        0.8413
        """
        return ag.value.unary(ops.gelu, x)

    def maximum(a: Any, b: Any) -> Any:
        """The larger of the two, cell by cell. At a tie they share the gradient.

        >>> maximum(Tensor([1, 5]), 3)
        Tensor([3., 5.])
        """
        return ag.value.binary(ops.maximum, a, b)

    def minimum(a: Any, b: Any) -> Any:
        """The smaller of the two, cell by cell. At a tie they share the gradient.

        >>> minimum(Tensor([1, 5]), 3)
        Tensor([1., 3.])
        """
        return ag.value.binary(ops.minimum, a, b)

    def clip(x: Any, low: Any = None, high: Any = None) -> Any:
        """x, held between low and high. Either may be None.

        >>> clip(Tensor([-5, 1, 5]), 0, 2)
        Tensor([0., 1., 2.])
        """
        bounds = (-math.inf if low is None else low, math.inf if high is None else high)
        return ag.dispatch.apply(ops.clip, (x, *bounds))

    def detach(self) -> Any:
        """The same numbers, cut off from the graph.

        >>> (Value(3.0) * 2).detach()
        Value(data=6.0, grad=0.0, requires_grad=False)
        """
        return ag.dispatch.apply(ops.detach, (self,))

    def item(self) -> float:
        """The one number in this node, as a plain float.

        >>> Tensor([1, 2]).sum().item()
        3.0
        """
        data = self._read(".item()")
        if isinstance(data, float):
            return float(data)
        if data.size != 1:
            raise ValueError(f"Shape {self.shape} is not one number: index it, or use .data.")
        return data.item()

    @property
    def requires_grad(self) -> bool:
        """Whether gradients are wanted here. Set it to False to freeze a weight.

        >>> Value(1.0, requires_grad=False).requires_grad
        False
        """
        return self._tracked

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        self._track(bool(wanted))

    def _track(self, wanted: bool) -> None:
        self._tracked = wanted  # type: ignore[misc]

    def _read(self, what: str) -> Any:
        modes.refuse_in_trace(what)
        return self._now()

    def __bool__(self) -> bool:
        return bool(self._read("a branch (if, while, and, or, max, min) on the result"))

    def __float__(self) -> float:
        self._leave("float() or a math.* function", "x.sin() or autograd.sin(x)", ".item()")
        return self.item()

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        modes.refuse_in_trace("a count, or an index into a list or a plain array, made")
        raise TypeError("A node is not a whole number. For its data, use int(x).")

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def _leave(self, by: str, stay: str, leave: str) -> None:
        modes.refuse_in_trace(by)
        if self._tracked and modes.recording():
            raise TypeError(
                f"{by} would lose this node's gradient. To keep it, use the likes of {stay}. "
                f"For the plain numbers, use {leave}."
            )

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **options: Any) -> Any:
        return ag.numpy_api.ufunc(ufunc, method, args, options)

    def __array_function__(self, function: Any, types: Any, args: tuple, options: dict) -> Any:
        return ag.numpy_api.function(function, args, options)

    def __reduce__(self: Any) -> tuple:
        if self.op is not None:
            raise TypeError(
                "Only a leaf can be pickled or copied, and this node is the result of "
                f"{self.op.name}. Use .detach() to keep its numbers without its graph."
            )
        state = {"grad": self.grad, "_role": self._role, "_tracked": self._tracked}
        return type(self), (self._now(), self.label), (None, state)

    def _shown_grad(self: Any) -> Any:
        return modes.quietly(getattr, self, "grad")  # outside any trace

    def _options(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return label + ("" if self._tracked else ", requires_grad=False")


def where(cond: Any, a: Any, b: Any) -> Any:
    """a where the condition holds, else b. The one that was not chosen gets no gradient.

    >>> x = Tensor([-4, 4])
    >>> where(x > 0, x, 0)
    Tensor([0., 4.])
    """
    return ag.dispatch.apply(ops.where, (cond, a, b))


def matmul(a: Any, b: Any) -> Any:
    return ag.dispatch.apply(ag.array_ops.matmul, (a, b))


def power(base: Any, exponent: Any) -> Any:
    if type(exponent) in ag.value.NUMBERS:
        return ag.value.binary(ops.power, base, exponent)
    exponent = ag.dispatch.operand_of(exponent)
    varies = isinstance(exponent, Methods) and exponent._tracked
    return ag.value.binary(ops.exponential if varies else ops.power, base, exponent)


def compare(op: ops.Op, a: Any, b: Any) -> Any:
    """Plain booleans, from the data. In a trace, a node that will be recomputed on each run."""
    if modes.trace():
        return ag.dispatch.apply(op, (a, b))
    if isinstance(a, ag.value.Value) and isinstance(b, (ag.value.Value, float, int)):
        return bool(op.scalar(a._data, b._data if isinstance(b, ag.value.Value) else b))
    result = ag.dispatch.apply(op, (a, b))._data
    return result != 0 if np.ndim(result) else bool(result)


def logic(op: ops.Op, a: Any, b: Any) -> Any:
    if not (ag.dispatch.is_mask(a) and ag.dispatch.is_mask(b)):
        raise TypeError("&, | and ~ combine comparisons, as in (x > 0) & (x < 1), not numbers.")
    return ag.dispatch.apply(op, (a, b))


def _equality(op: ops.Op, node: Methods, other: Any) -> Any:
    """Two nodes are equal only if they are the same node, so that `p in params` works."""
    if isinstance(other, Methods):
        if (trace := modes.trace()) and (node in trace.plain or other in trace.plain):
            return compare(op, node, other)  # eagerly, one of them is an array
        return (node is other) == (op is ops.equal)
    numeric = isinstance(other, (*ag.convert.REAL, list, tuple)) or hasattr(other, "__array__")
    return compare(op, node, other) if numeric else NotImplemented


def _in_place(op: ops.Op, node: Methods, other: Any) -> Any:
    if node._role in ("weight", "bias", "parameter") and not isinstance(other, Methods):
        sign = op.prints.strip("{} ")
        raise TypeError(
            f"`p {sign}= ...` would make a new node and leave the model's parameter as it was. "
            f"Write `p.data {sign}= ...` to change the parameter, or `q = p {sign} ...` to "
            "compute with it."
        )
    return ag.value.binary(op, node, other)
