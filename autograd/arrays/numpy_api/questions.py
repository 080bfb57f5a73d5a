"""Questions whose answers have no gradient to lose: a yes or no, a position, a shape."""

import math
from functools import partial
from typing import Any

import numpy as np

from ... import hooks
from ...engine import Node, Op
from ...scalar import ops
from ...trees import tree_map
from ..apply import as_operand, call
from ..comparisons import compare, is_mask, logic
from ..convert import Data, Function, holds_nodes, numbers
from ..kernels import KERNELS
from ..refusals import by_own_name


def _of_data(asked: Function, *args: Any, **options: Any) -> Any:
    def plain(x: object) -> object:
        return numbers(as_operand(x)) if holds_nodes([x]) else x

    hooks.on_access(f"np.{asked.__name__}")
    args, options = tree_map(plain, (args, options))
    return asked(*args, **options)


def _of_shape(asked: Function, x: Node, *args: Any, **options: Any) -> Any:
    return asked(np.broadcast_to(False if is_mask(x) else 0.0, x.shape), *args, **options)


def _compare(op: Op, a: Data, b: Data) -> Any:
    answer = compare(op, a, b)
    return np.bool_(answer) if isinstance(answer, bool) else answer  # for Python's, ~ is not "not"


def _logical(join: Op, a: Data, b: Data) -> Any:
    joined = call(join, call(ops.not_equal, a, 0.0), call(ops.not_equal, b, 0.0))
    return _compare(ops.not_equal, joined, 0.0)


# fmt: off
TABLE: dict[str, Function] = {
    # These are comparisons, so jit can compile them.
    **{f"np.{KERNELS[op].__name__}": partial(_compare, op) for op in ops.COMPARISONS},
    "np.isnan": lambda x: np.not_equal(x, x),
    "np.isinf": lambda x: np.equal(abs(x), math.inf),
    "np.isfinite": lambda x: np.less(abs(x), math.inf),
    "np.logical_and": partial(_logical, ops.minimum),
    "np.logical_or": partial(_logical, ops.maximum),
    "np.logical_xor": partial(_logical, ops.not_equal),
    "np.logical_not": lambda x: np.equal(x, 0),
    "np.bitwise_and": partial(logic, ops.minimum),
    "np.bitwise_or": partial(logic, ops.maximum),
    "np.bitwise_xor": partial(logic, ops.not_equal),
    "np.invert": lambda x: ~x,
    **by_own_name(_of_shape, np.shape, np.ndim, np.size, np.zeros_like, np.ones_like, np.empty_like,
                  np.isreal, np.isrealobj, np.iscomplex, np.iscomplexobj, np.diag_indices_from,
                  np.tril_indices_from, np.triu_indices_from),
    **by_own_name(_of_data, np.all, np.any, np.allclose, np.isclose, np.array_equal, np.array_equiv,
                  np.argmax, np.argmin, np.nanargmax, np.nanargmin, np.argsort, np.argpartition,
                  np.lexsort, np.searchsorted, np.digitize, np.isin, np.nonzero, np.flatnonzero,
                  np.argwhere, np.count_nonzero, np.signbit, np.isposinf, np.isneginf,
                  np.result_type, np.array2string, np.linalg.matrix_rank),
}
# fmt: on
