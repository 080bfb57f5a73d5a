"""Cells: Values that are windows on a Tensor. This is how one weight is both things at once."""

from typing import Any

import numpy as np

from . import convert, fused, indexing
from .graph import next_id
from .value import Value


class Cell(Value):
    """A Value that keeps nothing of its own: it reads and writes `owner[at]`."""

    __slots__ = ("_at", "_owner")

    def __init__(self, owner: Any, at: tuple, label: str = "") -> None:
        self._owner, self._at, self.label = owner, at, label
        self._id = next_id()
        self._operands = self._sources = (owner,)
        self._saved = ()
        self.op = indexing.index

    def _pass_back(self, saved: tuple, grads: dict, patches: dict) -> None:
        if self._owner in grads:
            patches.setdefault(self._owner, []).append((self._at, grads[self]))

    @property
    def _data(self) -> float:
        owner = self._owner
        return float((owner._data if owner._lent is None else owner._lent)[self._at])

    @_data.setter
    def _data(self, data: float) -> None:
        self._owner.data[self._at] = data

    @property
    def grad(self) -> float:
        return float(self._owner.grad[self._at])

    @grad.setter
    def grad(self, grad: Any) -> None:
        self._owner.grad[self._at] = 0.0 if grad is None else convert.number(grad)

    @property
    def _tracked(self) -> bool:  # type: ignore[override]
        owner = self._owner
        return owner._tracked if owner._trainable is None else bool(owner._trainable[self._at])

    def _track(self, wanted: bool) -> None:
        owner = self._owner
        before = owner._tracked if owner._trainable is None else owner._trainable
        mask = np.full(owner.shape, before)
        mask[self._at] = wanted
        owner._tracked = bool(mask.any())
        owner._trainable = mask if owner._tracked and not mask.all() else None

    @property
    def _role(self) -> str:  # type: ignore[override]
        return self._owner._role if self._owner.op is None else ""

    @property
    def inputs(self) -> tuple:
        return () if self._role else (self._owner,)  # a model's weight is a leaf in its own right

    def __reduce__(self) -> tuple:
        return Cell, (self._owner, self._at, self.label)


def open_up(owner: Any, at: tuple = ()) -> Any:
    """A Tensor's cells, in nested lists."""
    if len(at) == owner.ndim:
        return Cell(owner, at)
    return [open_up(owner, (*at, i)) for i in range(owner.shape[len(at)])]


class Grid:
    """The cells of a layer's weights, made once, and read once for as long as they stay the same.

    Every sample's graph then shares one set of floats, which saves most of the time and memory.
    """

    def __init__(self, owner: Any) -> None:
        self.owner = owner
        cells = owner.values()
        self.cells = [tuple(row) for row in cells] if owner.ndim == 2 else [(c,) for c in cells]
        self._read: tuple = (None, None, None, [])

    def rows(self) -> list[fused.Row]:
        owner = self.owner
        data = owner._now()
        was, tracked, trainable, rows = self._read
        if was is not data or tracked != owner._tracked or trainable is not owner._trainable:
            if owner._tracked and owner._trainable is None:
                numbers = data.reshape(len(data), -1).tolist()
                rows = [fused.Row(c, c, tuple(x)) for c, x in zip(self.cells, numbers, strict=True)]
            else:
                rows = [fused.row(cells) for cells in self.cells]
            self._read = (data, owner._tracked, owner._trainable, rows)
        return rows

    def __getstate__(self) -> dict:
        return {**vars(self), "_read": (None, None, None, [])}
