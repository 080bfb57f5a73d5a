"""The comforts of a prompt, for Values and Tensors alike: functions, comparisons, conversions.

This is the base class of the engine's Node, so that an editor can see these methods while the
engine stays short. Their ops are built on the engine, and reached through `hooks.functions`.

Each named function is also in `autograd`, where it takes plain data too: `exp` is `Node.exp`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, Self

from . import hooks
from .hooks import functions

PARAMETER_ROLES = ("weight", "bias", "parameter")


class Methods:
    __slots__ = ("_role", "group")
    __hash__ = object.__hash__
    __pandas_priority__ = 5000  # so that `series * tensor` comes to us

    # The engine and Tensor provide these.
    label: str
    op: Any
    operands: tuple[Any, ...]
    requires_grad: bool
    _data: Any
    _grad: Any
    group: object  # only on a node that has an op

    shape: tuple[int, ...] = ()  # a Value's; a Tensor has its own

    # X: a Value gives a Value, a Tensor a Tensor, and plain data plain data.

    def exp[X](x: X) -> X:
        """e to the power x.

        >>> exp(Value(0.0)).data
        1.0
        """
        return functions["exp"](x)

    def log[X](x: X) -> X:
        """The natural logarithm.

        >>> log(Value(1.0)).data
        0.0
        """
        return functions["log"](x)

    def sqrt[X](x: X) -> X:
        """The square root.

        >>> sqrt(Tensor([4, 9]))
        Tensor([2., 3.])
        """
        return functions["sqrt"](x)

    def sin[X](x: X) -> X:
        """The sine of an angle in radians.

        >>> grad(sin)(0.0)
        1.0
        """
        return functions["sin"](x)

    def cos[X](x: X) -> X:
        """The cosine of an angle in radians.

        >>> cos(Value(0.0)).data
        1.0
        """
        return functions["cos"](x)

    def tan[X](x: X) -> X:
        """The tangent of an angle in radians.

        >>> grad(tan)(0.0)
        1.0
        """
        return functions["tan"](x)

    def atan[X](x: X) -> X:
        """The angle whose tangent is x.

        >>> grad(atan)(1.0)
        0.5
        """
        return functions["atan"](x)

    def tanh[X](x: X) -> X:
        """Squash x to between -1 and 1.

        >>> tanh(Tensor([-1000, 0, 1000]))
        Tensor([-1.,  0.,  1.])
        """
        return functions["tanh"](x)

    def sigmoid[X](x: X) -> X:
        """Squash x to between 0 and 1: 1 / (1 + exp(-x)).

        >>> sigmoid(Value(0.0)).data
        0.5
        """
        return functions["sigmoid"](x)

    def relu[X](x: X) -> X:
        """x where it is positive, else 0.

        >>> relu(Tensor([-2, 3]))
        Tensor([0., 3.])
        """
        return functions["relu"](x)

    def leaky_relu[X](x: X, slope: X | float = 0.01) -> X:
        """x where it is positive, else slope * x.

        >>> leaky_relu(Tensor([-2, 3]), slope=0.5)
        Tensor([-1.,  3.])
        """
        return functions["leaky_relu"](x, slope)

    def softplus[X](x: X) -> X:
        """A smooth relu: log(1 + exp(x)).

        >>> softplus(Value(1000.0)).data
        1000.0
        """
        return functions["softplus"](x)

    def gelu[X](x: X) -> X:
        """A smooth relu: x times the chance that a standard normal draw is below x.

        >>> round(gelu(Value(1.0)), 4)
        0.8413
        """
        return functions["gelu"](x)

    def maximum[X](a: X, b: object) -> X:
        """The larger of the two, cell by cell. At a tie they share the gradient.

        >>> maximum(Tensor([1, 5]), 3)
        Tensor([3., 5.])
        """
        return functions["maximum"](a, b)

    def minimum[X](a: X, b: object) -> X:
        """The smaller of the two, cell by cell. At a tie they share the gradient.

        >>> minimum(Tensor([1, 5]), 3)
        Tensor([1., 3.])
        """
        return functions["minimum"](a, b)

    def clip[X](
        x: X, low: object = None, high: object = None, *, min: object = None, max: object = None
    ) -> X:
        """x, held between low and high. Either may be None. NumPy calls them min and max.

        >>> clip(Tensor([-5, 1, 5]), 0, 2)
        Tensor([0., 1., 2.])
        """
        return functions["clip"](x, min if low is None else low, max if high is None else high)

    def detach(self) -> Self:
        """The same numbers, cut off from the graph."""
        return functions["detach"](self)

    # A comparison gives a bool, or an array of them. Under jit it gives a node, for & | ~ to join.
    # fmt: off
    def __lt__(self, other: object) -> Any: return functions["less"](self, other)
    def __le__(self, other: object) -> Any: return functions["less_equal"](self, other)
    def __gt__(self, other: object) -> Any: return functions["greater"](self, other)
    def __ge__(self, other: object) -> Any: return functions["greater_equal"](self, other)
    def __eq__(self, other: object) -> Any: return functions["equal"](self, other)
    def __ne__(self, other: object) -> Any: return functions["not_equal"](self, other)
    def __and__(self, other: object) -> Self: return functions["and"](self, other)
    def __or__(self, other: object) -> Self: return functions["or"](self, other)
    def __xor__(self, other: object) -> Self: return functions["numpy"]("bitwise_xor", self, other)
    def __invert__(self) -> Self: return functions["not"](self)
    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __pos__(self) -> Self: return self
    def __abs__(self) -> Self: return functions["abs"](self)
    def __rpow__(self, base: float) -> Self: return functions["power"](base, self)
    def __mod__(self, other: object) -> Self: return functions["numpy"]("mod", self, other)
    def __rmod__(self, other: object) -> Self: return functions["numpy"]("mod", other, self)
    def __floordiv__(self, other: object) -> Self:
        return functions["numpy"]("floor_divide", self, other)
    def __rfloordiv__(self, other: object) -> Self:
        return functions["numpy"]("floor_divide", other, self)
    def __divmod__(self, other: object) -> tuple[Self, Self]: return self // other, self % other
    def __rdivmod__(self, other: float) -> tuple[Self, Self]: return other // self, other % self

    def __iadd__(self, other: object) -> Self: return self._augmented("+", operator.add, other)
    def __isub__(self, other: object) -> Self: return self._augmented("-", operator.sub, other)
    def __imul__(self, other: object) -> Self: return self._augmented("*", operator.mul, other)
    def __itruediv__(self, other: object) -> Self:
        return self._augmented("/", operator.truediv, other)
    # fmt: on

    def _augmented(self, sign: str, combine: Callable[[Any, Any], Self], other: object) -> Self:
        """`p -= step` makes a new node. Refuse it where it was surely meant to change p."""
        is_parameter = self.role in PARAMETER_ROLES
        has_gradient = self.is_leaf and self.peek_grad() is not None
        if isinstance(other, Methods):  # a term of a sum, or else a step made under no_grad
            is_update = has_gradient and sign == "-" and not other.requires_grad
        else:
            is_update = has_gradient or is_parameter
        if is_update:
            raise TypeError(
                f"`p {sign}= ...` would make a new node and leave the parameter as it was. Write "
                f"`p.data {sign}= ...`, with .data in place of any node on the right, to change "
                f"it; or `q = p {sign} ...` to compute with it."
            )
        return combine(self, other)

    # For code that is built on the engine: no copies, no checks, and no observer is told.

    @property
    def inputs(self) -> tuple[Any, ...]:
        """The nodes that this one was computed from. A constant is no node."""
        return tuple(operand for operand in self.operands if isinstance(operand, Methods))

    @property
    def is_leaf(self) -> bool:
        """Whether this holds numbers of its own, which no op computed."""
        return self.op is None

    @property
    def role(self) -> str:
        """A leaf's part in a model: "weight", "bias", "parameter", "input", or "" for none."""
        return getattr(self, "_role", "")

    @role.setter
    def role(self, role: str) -> None:
        self._role = role

    def first_gradient(self) -> Any:
        """The gradient that a backward pass from here starts with: d(loss)/d(loss) = 1."""
        return 1.0

    def hand_back(self, grads: dict[Any, Any]) -> None:
        """Its turn in a backward pass, for any node but a plain Value. A leaf has nothing to do."""

    def peek(self) -> Any:
        """The numbers as they are now. Do not change them."""
        return self._data

    def peek_grad(self) -> Any:
        """The gradient, or None if no pass has reached this node since it was cleared."""
        return self._grad

    def assign(self, numbers: Any) -> None:
        """Take these numbers, of the node's own shape. Do not change them afterwards."""
        self._data = float(numbers)

    def assign_grad(self, grad: Any) -> None:
        """Take this gradient, of the node's own shape, or None."""
        self._grad = None if grad is None else float(grad)

    # The ways out of the graph.

    def item(self) -> float:
        """The one number in this node, as a plain float."""
        hooks.on_access(".item()")
        data = self.peek()
        if isinstance(data, float):
            return float(data)
        if data.size != 1:
            raise ValueError(f"Shape {self.shape} is not one number: index it, or use .data.")
        return data.item()

    def __bool__(self) -> bool:
        hooks.on_access("a branch (if, while, and, or, max, min) on the result")
        return bool(self.peek())

    def __float__(self) -> float:
        self._leave(
            "float(), a math.* function or a cell of a float array",
            "x.sin() or np.sin(x), and stack([...]) to fill an array",
            ".item()",
        )
        return self.item()

    def __int__(self) -> int:
        return int(self.item())

    def __floor__(self) -> int:
        return math.floor(self.item())

    def __ceil__(self) -> int:
        return math.ceil(self.item())

    __trunc__ = __int__

    def __index__(self) -> int:
        hooks.on_access("a count, or an index into a list or a plain array, made")
        raise TypeError("A node is not a whole number. For its data, use int(x).")

    def __round__(self, digits: int | None = None) -> float:
        return round(self.item(), digits)

    def _leave(self, by: str, stay: str, leave: str) -> None:
        hooks.on_access(by)
        if self.requires_grad and hooks.recording.get():
            raise TypeError(
                f"{by} would lose this node's gradient. To keep it, use the likes of {stay}. "
                f"For the plain numbers, use {leave}, or make the call inside `with no_grad():`."
            )

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __repr__(self) -> str:
        grad = self.peek_grad() or 0.0
        return f"Value(data={self.peek()!r}, grad={grad!r}{self._options()})"

    def _options(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return label if self.requires_grad else f"{label}, requires_grad=False"

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **options: Any) -> Any:
        return functions["numpy_ufunc"](ufunc, method, args, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return functions["numpy_function"](function, args, options)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.op is not None:
            raise TypeError(
                "Only a leaf can be pickled or copied, and this node is the result of "
                f"{self.op.name}. Use .data for its plain numbers, as in plt.plot(t.data), or "
                ".detach() for a node without its graph."
            )
        return type(self), (self.peek(), self.label), (None, self._state())

    def _state(self) -> dict[str, object]:
        """The attributes that a copy takes over."""
        return {"grad": self.peek_grad(), "role": self.role, "requires_grad": self.requires_grad}
