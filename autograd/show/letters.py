"""Raised and lowered digits, as in w¹₂₁, and text that is safe to print."""

import re

DIGITS, HIGH, LOW = "0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹", "₀₁₂₃₄₅₆₇₈₉"


def raised(index: int | str) -> str:
    return str(index).translate(str.maketrans(DIGITS, HIGH))


def lowered(index: int | str) -> str:
    return str(index).translate(str.maketrans(DIGITS, LOW))


def to_ascii(text: str) -> str:
    """w¹₂₁ becomes w1_21."""
    text = re.sub(f"(?<=[{HIGH}])(?=[{LOW}])", "_", text)
    text = text.translate(str.maketrans(HIGH + LOW, DIGITS + DIGITS))
    return text.encode("ascii", "backslashreplace").decode()


def printable(text: str) -> str:
    """Spell out what would command a terminal or break XML. A line break stays."""
    unsafe = "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]"
    return re.sub(unsafe, lambda match: ascii(match[0])[1:-1], text)
