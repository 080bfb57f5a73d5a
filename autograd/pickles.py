"""Leaves and models that version 0.1 pickled still open. They name that version's modules."""

import sys
from types import ModuleType
from typing import Any

from . import engine
from .arrays import cells, tensor
from .arrays.functions import log_softmax, logsumexp, softmax


class _Upgrading:
    """A node that reads the fields of 0.1, and then becomes an ordinary one."""

    __slots__ = ()

    def __setstate__(self: Any, state: tuple[None, dict[str, Any]]) -> None:
        fields = state[1]
        self.grad, self.role, self.requires_grad = (
            fields["grad"],
            fields["_role"],
            fields["_tracked"],
        )
        if fields.get("_trainable") is not None:
            self.trainable = fields["_trainable"]
        self.__class__ = type(self).__bases__[0]


class _Value(engine.Value, _Upgrading):
    __slots__ = ()


class _Tensor(tensor.Tensor, _Upgrading):
    __slots__ = ()


class _Grid:
    """A layer's cache of its cells. The layer makes a new one."""


def register() -> None:
    """Put the old names where pickle looks for them."""
    moved: dict[str, dict[str, object]] = {
        "value": {"Value": _Value},
        "fused": {"Fused": _Value},
        "tensor": {"Tensor": _Tensor},
        "cells": {"Cell": cells.Cell, "Grid": _Grid},
        "reductions": {"softmax": softmax, "log_softmax": log_softmax, "logsumexp": logsumexp},
    }
    for name, contents in moved.items():
        module = sys.modules[f"autograd.{name}"] = ModuleType(f"autograd.{name}")
        vars(module).update(contents)
