"""Notice a softmax or a sigmoid at the end of a model, where it does harm."""

from typing import Any

from autograd import Node
from autograd.arrays import ArrayOp, warn

SUMS = ("add", "sum", "total")


def warn_if_applied(function: str, prediction: object, loss: str) -> None:
    """For a loss that applies this function itself."""
    if _name(_last_op(prediction)) == function:
        message = f"{loss} includes the {function}. Take it off the end of the model."
        warn(message, UserWarning)


def warn_if_constant(out: object) -> None:
    node = _last_op(out)
    if _op_name(node) == "softmax" and (node.saved[-1] == 1).all():
        warn(
            "A softmax of one output is always 1, so the model cannot learn. For yes or no, use "
            "sigmoid, or no activation and binary_cross_entropy_with_logits.",
            UserWarning,
        )


def _last_op(out: Any) -> Any:
    """The node that computed these numbers, whatever has moved them since."""
    while isinstance(out, (list, tuple)) and out:
        out = out[0]
    while isinstance(out, Node) and isinstance(out.op, ArrayOp) and out.op.moves:
        out = out.operands[0]
    return out


def _name(node: Any) -> str | None:
    """Its op's name, with exp(z) / sum and 1 / (1 + exp(-z)) known for what they are."""
    name = _op_name(node)
    if name != "div":
        return name
    above, below = node.operands[0], _last_op(node.operands[1])
    if _op_name(above) == "exp" and _op_name(below) in SUMS:
        return "softmax"
    if not isinstance(above, Node) and _op_name(below) == "add":
        return "sigmoid" if "exp" in map(_op_name, below.operands) else name
    return name


def _op_name(node: object) -> str | None:
    return node.op.name if isinstance(node, Node) and node.op is not None else None
