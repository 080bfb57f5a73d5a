"""The door for one number: make it a float, or say why that cannot be done."""

import datetime
import reprlib
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ..engine import Node

REAL = (float, int, Real, Decimal, np.bool_)
TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
TIME_REMEDY = "Turn dates and durations into numbers, such as the days since the first."


def as_float(data: Any) -> float:
    """Any real number as a float."""
    if type(data) is not int and type(data) is not float:
        data = data[()] if isinstance(data, np.ndarray) else data
        if not isinstance(data, REAL) or isinstance(data, TIMES):  # a NumPy duration is an integer
            raise TypeError(f"Expected one real number, not {reprlib.repr(data)}. {remedy(data)}")
    try:
        return float(data)
    except OverflowError:
        raise ValueError("This number is too large for float64: scale it below 1.8e308.") from None


def remedy(data: object, inside_list: bool = False) -> str:
    """What to use in place of something that is no real number."""
    if isinstance(data, Node):
        keep = (
            "stack([...]) to join nodes" if inside_list else "the node itself to keep its gradient"
        )
        return f"It is already a node: use {keep}, or .data or .detach() to leave the graph."
    if isinstance(data, (str, bytes)):
        return (
            "Convert text with float(...). Encode categories with pd.get_dummies, and class "
            "labels with pd.factorize."
        )
    if isinstance(data, TIMES):
        return TIME_REMEDY
    if isinstance(data, (complex, np.complexfloating)):
        return "Complex numbers are not supported: use .real or abs()."
    if np.iterable(data):
        return "For several numbers use a Tensor, made from a list or an array."
    return "Use a number such as 0.0; fill in or drop missing values."
