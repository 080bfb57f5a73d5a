"""Derivatives as functions, ways to check them, and ops of your own."""

from ..trees import leaves
from .slopes import gradients
from .walks import ancestors

__all__ = ["ancestors", "gradients", "leaves"]
