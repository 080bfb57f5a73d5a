"""The forward step for arrays: the engine's `apply`, for any mix of nodes, numbers and arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import engine, hooks
from ..engine import Node, Op, Value
from ..scalar.convert import REAL, as_float
from ..scalar.modes import muted, plain_type
from ..spellings import hint_options
from .aliases import overwritten
from .convert import Array, Data, as_array, holds_nodes
from .ieee import as_ieee, compute
from .indexing import index
from .kernels import kernel
from .ops import ArrayOp, reshape, stacked
from .reductions import Reduction
from .tensor import Tensor


def apply(op: Op, operands: tuple[Any, ...], settings: tuple[Any, ...] = ()) -> Any:
    """Compute an op's result, and make a node for it. `settings` are the likes of an axis."""
    if not _any_node(operands):  # a rule is running on plain arrays
        return kernel(op)(*operands, *settings)

    kept, numbers, wanted = [], [], []
    floats = 0  # how many of the numbers are not arrays
    for i, operand in enumerate(operands):
        if not isinstance(operand, Node):
            operand = as_operand(operand)
        number = operand
        if isinstance(operand, Node):
            number = operand.peek()
            if operand.requires_grad:
                wanted.append(i)
        kept.append(operand)
        numbers.append(number)
        if type(number) is float:
            floats += 1
    operands = tuple(kept)
    if isinstance(op, ArrayOp):
        if floats:
            numbers = list(as_ieee(numbers))  # its forward function expects .shape and .sum()
    elif floats == len(numbers):  # single numbers after all, such as a NumPy float32
        return engine.apply(op, *operands)
    elif floats < len(numbers) - 1:
        _refuse_accidental_table(op, operands)

    out = compute(op, numbers, settings)
    if not op.rules:
        out = out.astype(float, copy=False)  # a comparison gives booleans
    node = Tensor.around(out)
    if settings:
        node.axis_added = _adds_axis(op, settings)
    saved = (*numbers, *settings, out)
    if wanted and op.rules and hooks.recording.get():
        node.requires_grad = True
        node.op, node.operands, node.wanted, node.saved = op, operands, tuple(wanted), saved
        node.group = hooks.group.get()
    if changes := overwritten.get():
        changes.check_op(op, saved)
    if observer := hooks.observer.get():
        observer.saw(node, op, operands, saved)
    return node


def call(op: Op, *given: object, settings: tuple[Any, ...] = ()) -> Any:
    """An op as users call it: on nodes, lists of nodes, or plain data, which gives plain data."""
    if isinstance(given[0], Value) and not isinstance(op, ArrayOp):
        return engine.apply(op, *given)  # type: ignore[arg-type]
    if _any_node(given):
        return apply(op, given, settings)
    operands = tuple(map(as_operand, given))
    if _any_node(operands):  # there were lists of them
        return apply(op, operands, settings)
    out = compute(op, as_ieee(operands), settings)
    return out if np.ndim(out) else float(out)


def _any_node(operands: tuple[object, ...]) -> bool:
    for operand in operands:  # noqa: SIM110 (every op comes here, and a generator is slower)
        if isinstance(operand, Node):
            return True
    return False


def as_operand(data: object) -> Node | float | Array:
    """A node, a float, or a private copy of an array. A list of nodes becomes a Tensor."""
    if isinstance(data, Node) or type(data) is float:
        return data
    if not isinstance(data, np.ndarray) and isinstance(data, REAL):
        return as_float(data)
    if holds_nodes(data):
        inside: Any = data.tolist() if isinstance(data, np.ndarray) else data
        return inside if isinstance(inside, Node) else stack(inside)
    array = as_array(data, "an operand")
    return array if array.ndim else float(array)


def as_tensor(data: Data) -> Any:
    """A Value or a list of Values as a Tensor in the same graph; plain numbers as an array."""
    if type(data) is Tensor:
        return data
    if type(data) is np.ndarray and data.dtype.kind in "biuf":
        return data.astype(float, copy=False)  # an op makes its own copy
    operand = as_operand(data)
    if isinstance(operand, Value):
        return reshape(operand, ())
    return operand if isinstance(operand, Node) else np.asarray(operand)


@hint_options
def stack(nodes: Iterable[Data], axis: int = 0) -> Tensor:
    """Join Values, or Tensors of one shape, along a new axis. Lists may be nested.

    If there is no node among them, the result is a plain array.

    >>> stack([Value(1.0), Value(2.0), 3])
    Tensor([1., 2., 3.])
    """
    parts = [as_operand(node) for node in nodes]
    if not parts:
        raise ValueError("There is nothing to stack: give at least one Value or Tensor.")
    axis = normalize_axis_index(axis, len(np.shape(parts[0])) + 1)
    return call(stacked, *parts, settings=(axis, range(len(parts))))


def _adds_axis(op: Op, settings: tuple[Any, ...]) -> bool:
    if op is index:
        return any(part is None for part in settings[0])
    return op is reshape or (isinstance(op, Reduction) and bool(settings[1]))


def _refuse_accidental_table(op: Op, operands: tuple[Any, ...]) -> None:
    """Refuse `model(X) - y` when it would silently pair every row with every other."""
    for column in operands:
        if not isinstance(column, Tensor) or column.shape[1:] != (1,) or column.axis_added:
            continue
        n = column.shape[0]
        for flat in operands:
            if n < 2 or type(flat) is float or flat.shape != (n,):
                continue
            is_plain = not isinstance(flat, Tensor) or plain_type(flat)
            if (is_plain or op is engine.sub) and not plain_type(column) and not muted.get():
                raise ValueError(
                    f"Shape ({n}, 1) with shape ({n},) would give ({n}, {n}). Write y[:, None] to "
                    "pair them row by row, or y[None, :] if you do want every pair. (For a "
                    "pandas series, take y = y.to_numpy() first.)"
                )
