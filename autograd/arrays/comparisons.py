"""Comparisons give plain booleans. Under an observer they give nodes, which & | ~ can join."""

from typing import Any

import numpy as np

from ..engine import Node, Op, Value
from ..scalar import ops
from ..scalar.convert import REAL
from ..scalar.modes import observer, plain_type
from .apply import call
from .convert import Data, holds_nodes


def compare(op: Op, a: Data, b: Data) -> Any:
    """Plain booleans, from the data: NumPy's, but for a Value. An observer gets the node."""
    result = call(op, a, b)
    if observer():
        return result
    return bool(result.peek()) if isinstance(result, Value) else result.peek() != 0


def equality(op: Op, node: Node, other: Any) -> Any:
    """Two Values are equal only if they are the same node, or all zero biases would match."""
    if isinstance(node, Value) and isinstance(other, Value):
        if not (plain_type(node) or plain_type(other)):
            return (node is other) == (op is ops.equal)
    elif not isinstance(other, (Node, REAL, list, tuple)) and not hasattr(other, "__array__"):
        return NotImplemented
    return compare(op, node, other)


def is_mask(data: object) -> bool:
    """Whether this is booleans, or a node that stands in for them."""
    if isinstance(data, Node):
        return plain_type(data) is bool
    return not holds_nodes(data) and np.asarray(data).dtype == bool


def logic(op: Op, a: Data, b: Data) -> Any:
    if not (is_mask(a) and is_mask(b)):
        raise TypeError("&, | and ~ combine comparisons, as in (x > 0) & (x < 1), not numbers.")
    return call(op, a, b)
