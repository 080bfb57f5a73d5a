"""Compute as IEEE arithmetic does, and warn where finite inputs give inf or nan."""

import math
import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from ..engine import Op
from ..scalar.modes import muted
from .convert import Array
from .kernels import all_finite, kernel
from .ops import ArrayOp, matmul

FOLDERS = (Path(__file__).parents[1], Path(__file__).parents[2] / "nn", Path(np.__file__).parent)
NOT_THE_USERS = tuple(f"{folder}{os.sep}" for folder in FOLDERS)
quiet = np.errstate(all="ignore")  # as a decorator
strict = np.errstate(all="raise", under="ignore")


def as_ieee(args: Iterable[Any]) -> tuple[Any, ...]:
    """The same things with floats as NumPy's, which give inf or nan where Python's raise."""
    return tuple([np.float64(arg) if type(arg) is float else arg for arg in args])


@strict
def compute(op: Op, numbers: Sequence[Any], settings: tuple[Any, ...]) -> Array:
    """The op's result on arrays."""
    try:
        return kernel(op)(*numbers, *settings)
    except FloatingPointError:
        return _with_warning(op, numbers, settings)
    except ValueError as error:
        shapes = " and ".join(dict.fromkeys(str(np.shape(number)) for number in numbers))
        advice = str(error).strip()
        if op is matmul:
            advice = "each row on the left must be as long as each column on the right; try .T"
        raise type(error)(f"Cannot {op.name} with shapes {shapes}: {advice}.") from None


def flagged(out: Array) -> Array:
    """Raise for inf or nan when NumPy's arithmetic would, so that the user is warned."""
    if not all_finite(out) and np.geterr()["invalid"] == "raise":
        raise FloatingPointError
    return out


def inf_or_nan(op: Op, numbers: list[float]) -> float:
    """The op's result on floats, where Python's arithmetic has raised or overflowed."""
    return float(_with_warning(op, as_ieee(numbers), ()))


@quiet
def _with_warning(op: Op, numbers: Sequence[Any], settings: tuple[Any, ...]) -> Any:
    try:
        out = kernel(op)(*numbers, *settings)
    except OverflowError, ValueError:  # from a math function, in an op with no NumPy kernel
        out = math.nan
    fresh = ~np.isfinite(out)
    for number in numbers:
        finite = np.isfinite(number)
        fresh = fresh & (finite.all() if isinstance(op, ArrayOp) else finite)
    if fresh.any() and not muted.get():
        result = np.asarray(out)[fresh][0]
        warn(f"{op.name} gave {result} from finite inputs; diagnose(result) shows where")
    return out


def warn(message: str, category: type[Warning] = RuntimeWarning) -> None:
    """Give a warning that points at the user's own line."""
    frame: FrameType | None = sys._getframe()
    depth = 1
    while frame and frame.f_code.co_filename.startswith(NOT_THE_USERS):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, category, stacklevel=depth)
