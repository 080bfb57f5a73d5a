"""The forward functions that are too long for a row of the op table. No calculus lives here."""

import math

SQRT_2 = math.sqrt(2)
SQRT_2PI = math.sqrt(2 * math.pi)


def sign(x: float) -> float:
    if x > 0:
        return 1.0
    if x < 0:
        return -1.0
    return abs(x)  # 0 or nan


def sigmoid(x: float) -> float:
    small = math.exp(-abs(x))  # never overflows
    return (1 if x >= 0 else small) / (1 + small)


def softplus(x: float) -> float:
    return max(x, 0.0) + math.log1p(math.exp(-abs(x)))


def normal_cdf(x: float) -> float:
    return 0.5 * math.erfc(-x / SQRT_2)


def gelu(x: float) -> float:
    return x * (0.5 * math.erfc(-x / SQRT_2))


# Python's own max and min drop a nan, or not, depending on its position. These keep it.
def maximum(a: float, b: float) -> float:
    return a if a > b or a != a else b


def minimum(a: float, b: float) -> float:
    return a if a < b or a != a else b


def clip(x: float, low: float, high: float) -> float:
    raised = x if x > low or x != x else low
    return raised if raised < high or raised != raised else high
