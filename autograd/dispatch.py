"""Apply any op to any mix of Values, Tensors, numbers and arrays, and record what happened."""

import os
import sys
import warnings
from math import isfinite
from typing import Any

import numpy as np
from numpy import ndarray

import autograd as ag

from . import convert, graph, modes, ops

PRODUCT = tuple(
    os.path.join(os.path.dirname(os.path.dirname(__file__)), name, "")
    for name in ("autograd", "nn")
)


def apply(op: Any, operands: Any, *params: Any) -> Any:
    """The result of an op: a Tensor if an array is involved, a Value if not, plain if no node is.

    `params` are an array op's settings, such as an axis. They are saved after the operands.
    """
    nodes: list = []
    sources: list = []
    args: list = []
    scalar, any_node, tracked = op.scalar is not None, False, False
    for operand in operands:
        if type(operand) is not float and not isinstance(operand, graph.Node):
            operand = operand_of(operand)
        if isinstance(operand, graph.Node):
            any_node = True
            arg = operand._now()
            nodes.append(operand)
            sources.append(operand if operand._tracked else None)
            tracked = tracked or operand._tracked
        else:
            arg = operand
            nodes.append(None)
            sources.append(None)
        if type(arg) is not float:
            scalar = False
        elif op.scalar is None:
            arg = np.float64(arg)  # an array op expects .shape and .sum()
        args.append(arg)

    out: Any
    if scalar:
        out = _on_floats(op, args)
    else:
        if op.scalar is not None:
            _check_outer(nodes, args)
        try:
            out = modes.strictly(op.array, *args, *params)
        except FloatingPointError:
            out = _ieee(op, args, params)
        except ValueError as error:
            raise _mismatch(op, args, error) from None
    if not any_node:
        return out

    if scalar:
        node = object.__new__(getattr(op, "makes", ag.Value))
        graph.Node.__init__(node, out, "", False)
    else:
        node = ag.tensor.wrap(out if op.rules else out.astype(float, copy=False))
    if tracked and op.rules and modes.recording():
        if None in op.rules:  # such as the condition of `where`
            sources = [rule and source for rule, source in zip(op.rules, sources, strict=True)]
            tracked = any(source is not None for source in sources)
        node._tracked = tracked
    if trace := modes.trace():
        _note_if_plain(trace, op, operands, nodes, node)
    if node._tracked or trace:
        node.op, node._operands, node._saved = op, tuple(nodes), (*args, *params, node._data)
        node._sources = tuple(sources) if node._tracked else ()
    return node


def is_mask(x: Any) -> bool:
    """Whether eager code would have booleans here."""
    if isinstance(x, graph.Node):
        return bool((trace := modes.trace()) and trace.plain.get(x))
    return not convert.holds_nodes(x) and np.asarray(x).dtype == bool


def _note_if_plain(trace: modes.Trace, op: Any, operands: Any, nodes: list, result: Any) -> None:
    if op in ops.COMPARISONS:
        trace.plain[result] = True
    elif all(node is None or node in trace.plain for node in nodes):
        masks = all(map(is_mask, operands[1:] if op is ops.where else operands))
        if masks and op is ops.add:
            raise modes.TraceError("Adding booleans is ambiguous: write a | b, or 1.0 * a + b.")
        keeps = op.moves or op in (ops.mul, ops.maximum, ops.minimum, ops.where)
        trace.plain[result] = masks and keeps


def operand_of(data: Any) -> Any:
    """A node, a float, or a private copy of an array. A list of nodes becomes a Tensor."""
    if isinstance(data, graph.Node):
        return data
    if type(data) is not ndarray and isinstance(data, convert.REAL):
        return convert.number(data)
    if convert.holds_nodes(data):
        return ag.stack(data)
    array = convert.as_array(data, "an operand")
    return array if array.ndim else float(array)


def _on_floats(op: Any, args: list) -> float:
    try:
        out = float(op.scalar(*args))
        if isfinite(out):
            return out
    except (ArithmeticError, ValueError):  # Python raises where IEEE has an answer
        pass
    return float(_ieee(op, [np.float64(arg) for arg in args], ()))


def _ieee(op: Any, args: list, params: tuple) -> Any:
    """The result when something overflowed or was undefined, with a warning if it shows."""
    with np.errstate(all="ignore"):
        out = op.array(*args, *params)
        many_steps = op.scalar is None or hasattr(op, "makes")
        if many_steps and not np.isfinite(out).all() and all(np.isfinite(x).all() for x in args):
            # A sum or product may overflow half way and yet fit in the end. Try with more range.
            wide = op.array(*[np.asarray(arg, np.longdouble)[()] for arg in args], *params)
            out = np.where(np.isfinite(out), out, wide).astype(float)
    if not modes.IN_RULE.get():
        _warn_if_fresh(op, args, out)
    return out


def _warn_if_fresh(op: Any, args: list, out: Any) -> None:
    fresh = ~np.isfinite(out)
    for arg in args:
        finite = np.isfinite(arg)
        fresh = fresh & (finite.all() if op.scalar is None else finite)
    if fresh.any():
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_code.co_filename.startswith(PRODUCT):
            frame, level = frame.f_back, level + 1
        result = np.asarray(out)[fresh][0]
        message = f"{op.name} gave {result} from finite inputs; diagnose(result) shows where"
        warnings.warn(message, RuntimeWarning, stacklevel=level)


def _mismatch(op: Any, args: list, error: ValueError) -> ValueError:
    shapes = " and ".join(map(str, dict.fromkeys(np.shape(arg) for arg in args)))
    advice = str(error).strip()
    if op.name == "matmul":
        advice = "each row on the left must be as long as each column on the right; try .T"
    return type(error)(f"Cannot {op.name} with shapes {shapes}: {advice}.")


def _check_outer(nodes: Any, args: Any) -> None:
    """Refuse `model(X) - y` when it would silently pair every row with every other."""
    for column, arg in zip(nodes, args, strict=True):
        if isinstance(column, ag.Tensor) and arg.shape[1:] == (1,) and len(arg) > 1:
            n = len(arg)
            for other, flat in zip(nodes, args, strict=True):
                plain = other is None or ((trace := modes.trace()) and other in trace.plain)
                if plain and getattr(flat, "shape", ()) == (n,) and not modes.IN_RULE.get():
                    raise ValueError(
                        f"A Tensor of shape ({n}, 1) with an array of shape ({n},) would give "
                        f"({n}, {n}). Write y[:, None] to pair them row by row, or y[None, :] if "
                        "you do want every pair."
                    )
