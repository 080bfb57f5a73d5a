"""Notice when anything that a function can see has changed since it was traced.

A trace bakes in every plain number, array and setting that the function read. So we walk all that
it could have read (its closure, the globals that it names, the fields of the objects there) and
remember what we found. Each call checks that it is all still the same.
"""

import array
import functools
import gc
import io
import pickle
import random
import sys
from collections import deque
from collections.abc import Iterator
from contextvars import ContextVar
from itertools import chain, repeat
from operator import is_, length_hint
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

import numpy as np

from ..arrays.tensor import Tensor
from ..engine import Node

LIBRARIES = {*sys.stdlib_module_names, "autograd", "nn", "numpy", "scipy", "pandas", "sklearn"}
DICE = (np.random.Generator, np.random.RandomState, random.Random)
WRAPPERS = (
    MethodType,
    BuiltinMethodType,
    MethodWrapperType,
    property,
    staticmethod,
    classmethod,
    functools.partial,
)
WRAPPED = ("__func__", "__self__", "fget", "func", "args", "keywords")
OPAQUE = (int, float, str, bytes, type(None), np.generic, np.ufunc, Node)


class Watch:
    def __init__(self, *roots: Any) -> None:
        self._views: list = []  # lists, and the live views of dicts
        self._owners: list = []  # with the next: attributes to read
        self._names: list[str] = []
        self._arrays: list = []
        self._dice: list = []
        self._modes: dict[ContextVar[Any], object] = {}
        self._modules: list[ModuleType] = []  # the user's own, such as a config
        self._mentioned: dict[str, None] = {}  # every name in the user's functions
        looked: set[tuple] = set()
        seen, todo = {}, list(roots)
        while todo:
            while todo:
                item = todo.pop()
                if not isinstance(item, OPAQUE) and id(item) not in seen:
                    seen[id(item)] = item
                    todo += self._inside(item)
            for module in self._modules:  # as in config.scale
                names = [
                    n for n in self._mentioned if n in vars(module) and (module, n) not in looked
                ]
                looked.update((module, name) for name in names)
                todo += self._read(module, names)
        self._remember()

    def _inside(self, item: Any) -> list:
        """Note how to look at this item again, and return what it holds."""
        if isinstance(item, DICE):
            self._dice.append(item)
            return []
        if isinstance(item, Iterator) and not isinstance(item, io.IOBase):
            self._dice.append(item)
            return [x for x in gc.get_referents(item) if isinstance(x, (Iterator, tuple))]
        if isinstance(item, ModuleType):
            if not _in_library(item.__name__):
                self._modules.append(item)
            return []
        if isinstance(item, type):
            own = not _in_library(item.__module__)
            return [*self._view(vars(item).values()), *item.__bases__] if own else []
        if isinstance(item, FunctionType):
            return self._of_function(item)
        if isinstance(item, WRAPPERS):
            return [getattr(item, name, None) for name in WRAPPED]
        if hasattr(type(item), "__array__") or isinstance(item, (bytearray, array.array)):
            self._arrays.append(item)
            if _in_library(type(item).__module__):
                self._read(item, ["index", "columns"] if hasattr(item, "axes") else [])  # pandas
                return np.ravel(item).tolist() if np.asarray(item).dtype == object else []
        return self._of_object(item)

    def _of_object(self, item: Any) -> list:
        found = [type(item)]
        if isinstance(item, (tuple, frozenset)):
            found += item
        elif isinstance(item, (list, set, deque)):
            found += self._view(item)
        elif isinstance(item, (dict, frozendict, MappingProxyType)):
            found += self._view(item.keys()) + self._view(item.values())
        if hasattr(item, "__dict__"):
            found += self._view(vars(item).values())
        for kind in type(item).__mro__:
            if "__slots__" in vars(kind):
                slots = [k for k, v in vars(kind).items() if isinstance(v, MemberDescriptorType)]
                found += self._read(item, slots)
        return found

    def _of_function(self, function: FunctionType) -> list:
        found: list = [function.__defaults__, function.__kwdefaults__, vars(function) or None]
        for cell in function.__closure__ or ():
            found += self._read(cell, ["cell_contents"])
        if not _in_library(function.__globals__.get("__name__")):
            names, scope = _names(function.__code__), function.__globals__
            self._mentioned |= dict.fromkeys(names)
            found += self._read(_Globals(scope), [name for name in names if name in scope])
            found += [sys.modules.get(name) for name in names]  # what it may import
        return found

    def _view(self, live: Any) -> list:
        self._views.append(live)
        return list(live)

    def _read(self, owner: Any, names: list[str]) -> list:
        self._owners += [owner] * len(names)
        self._names += names
        return [getattr(owner, name, None) for name in names]

    def also(self, leaves: list[Node], modes: dict[ContextVar[Any], object]) -> None:
        """Watch these modes, and what is frozen in these leaves. Their numbers are read afresh."""
        self._modes = modes
        for leaf in leaves:
            self._read(leaf, ["trainable" if isinstance(leaf, Tensor) else "requires_grad"])
        self._remember()

    def _remember(self) -> None:
        self._then = list(self._now())
        self._lengths = list(map(len, self._views))
        self._bytes = list(map(_contents, self._arrays))

    def _now(self) -> Iterator[object]:
        fields = map(getattr, self._owners, self._names, repeat(None))  # None if it is gone
        return chain(*self._views, fields)

    def holds(self) -> bool:
        return (
            list(map(len, self._views)) == self._lengths
            and all(map(is_, self._now(), self._then, strict=False))
            and (not self._modes or all(mode.get() == was for mode, was in self._modes.items()))
            and (not self._arrays or list(map(_contents, self._arrays)) == self._bytes)
        )

    def luck(self) -> list:
        """The state of every source of random numbers in reach, and of every iterator."""
        return [pickle.dumps(np.random.get_state()), random.getstate(), *map(_state, self._dice)]


class _Globals:
    """A function's globals, to be read like attributes."""

    def __init__(self, names: dict) -> None:
        self.__dict__ = names


def _state(dice: Any) -> Any:
    if isinstance(dice, DICE):
        return None if isinstance(dice, random.SystemRandom) else pickle.dumps(dice)
    frame = getattr(dice, "gi_frame", None)
    inside = frame and (frame.f_lasti, list(map(id, frame.f_locals.values())))
    return repr(dice), length_hint(dice), inside


def _contents(item: Any) -> tuple:
    cells = np.asarray(item)
    return cells.shape, cells.tolist() if cells.dtype == object else cells.tobytes()


def _in_library(module: Any) -> bool:
    return str(module).partition(".")[0] in LIBRARIES


def _names(code: CodeType) -> list[str]:
    inner = [name for x in code.co_consts if isinstance(x, CodeType) for name in _names(x)]
    return list(dict.fromkeys([*code.co_names, *inner]))
