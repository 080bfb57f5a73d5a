"""Tensor: the engine on whole arrays. docs/api.md lists these names, for code that builds on it."""

from .apply import as_tensor
from .cells import Cell, home
from .convert import Array, Data, as_array, holds_nodes, numbers, position
from .functions import Result, first_max
from .ieee import warn
from .ops import ArrayOp
from .storage import noting_reads

__all__ = [
    "Array", "ArrayOp", "Cell", "Data", "Result", "as_array", "as_tensor", "first_max",
    "holds_nodes", "home", "noting_reads", "numbers", "position", "warn",
]  # fmt: skip
