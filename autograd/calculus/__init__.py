"""Derivatives as functions, ways to check them, and ops of your own."""

from .slopes import gradients
from .trees import leaves
from .walks import ancestors

__all__ = ["ancestors", "gradients", "leaves"]
