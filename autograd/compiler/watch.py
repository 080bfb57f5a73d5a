"""Notice when anything that a function can see has changed since it was traced.

A trace bakes in every plain number, array and setting that the function read. So we walk all that
it could have read (its closure, the globals that it names, the fields of the objects there) and
remember what we found. Each call checks that it is all still the same.
"""

import functools
import pickle
import random
import sys
from collections import deque
from itertools import chain, repeat
from operator import is_
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..cells import Grid
from ..graph import Node

LIBRARIES = {*sys.stdlib_module_names, "autograd", "nn", "numpy", "scipy", "pandas", "sklearn"}
DICE = (np.random.Generator, np.random.RandomState, random.Random)
OPAQUE = (int, float, str, bytes, type(None), np.generic, np.ufunc, Node, Grid)


class Watch:
    def __init__(self, *roots: Any) -> None:
        self._views: list = []  # lists, and the live views of dicts
        self._owners: list = []  # with the next: attributes to read
        self._names: list[str] = []
        self._arrays: list = []
        self._dice: list = []
        self._roots = roots
        seen, todo = {}, list(roots)
        while todo:
            item = todo.pop()
            if not isinstance(item, OPAQUE) and id(item) not in seen:
                seen[id(item)] = item
                todo.extend(self._inside(item))
        self._remember()

    def _inside(self, item: Any) -> list:
        """Note how to look at this item again, and return what it holds."""
        if isinstance(item, DICE):
            self._dice.append(item)
            return []
        if isinstance(item, (ModuleType, type)):
            return self._of_class(item) if isinstance(item, type) else []
        if isinstance(item, FunctionType):
            return self._of_function(item)
        if isinstance(item, MethodType):
            return [item.__func__, item.__self__]
        if isinstance(item, (property, staticmethod, classmethod)):
            return [getattr(item, "fget", None), getattr(item, "__func__", None)]
        if hasattr(type(item), "__array__") or isinstance(item, bytearray):
            self._arrays.append(item)
            return np.ravel(item).tolist() if np.asarray(item).dtype == object else []
        found = [item.func, item.args, item.keywords] if type(item) is functools.partial else []
        if isinstance(item, (tuple, frozenset)):
            found += item
        elif isinstance(item, (list, set, deque)):
            found += self._view(item)
        elif isinstance(item, dict):
            found += [*item, *self._view(item.values())]
        if hasattr(item, "__dict__"):
            found += self._view(vars(item).values())
        for kind in type(item).__mro__:
            slots = [k for k, v in vars(kind).items() if type(v).__name__ == "member_descriptor"]
            found += self._read(item, slots) if "__slots__" in vars(kind) else []
        return [*found, type(item)]

    def _of_class(self, kind: type) -> list:
        if _in_library(kind.__module__):
            return []
        return [*self._view(vars(kind).values()), *kind.__bases__]

    def _of_function(self, function: FunctionType) -> list:
        found = [
            x for cell in function.__closure__ or () for x in self._read(cell, ["cell_contents"])
        ]
        found += [function.__defaults__, function.__kwdefaults__, vars(function) or None]
        if _in_library(function.__globals__.get("__name__")):
            return found
        names = _names(function.__code__)
        found += self._read(
            _Globals(function.__globals__), [n for n in names if n in function.__globals__]
        )
        modules = set()
        for item in found:  # as in config.scale; the list grows as we go
            if (
                isinstance(item, ModuleType)
                and not _in_library(item.__name__)
                and item not in modules
            ):
                modules.add(item)
                found += self._read(item, [name for name in names if name in vars(item)])
        return found

    def _view(self, live: Any) -> list:
        self._views.append(live)
        return list(live)

    def _read(self, owner: Any, names: list[str]) -> list:
        self._owners += [owner] * len(names)
        self._names += names
        return [getattr(owner, name, None) for name in names]

    def also(self, leaves: list[Node]) -> None:
        """Watch what is frozen in these. Their numbers are read afresh on each run anyway."""
        for leaf in leaves:
            self._read(leaf, ["_tracked", "_trainable"] if leaf.shape else ["_tracked"])
        self._remember()

    def _remember(self) -> None:
        self._then = self._now()
        self._lengths = list(map(len, self._views))
        self._bytes = list(map(_contents, self._arrays))

    def _now(self) -> list:
        return [*chain(*self._views), *map(getattr, self._owners, self._names, NONE)]

    def holds(self) -> bool:
        return (
            list(map(len, self._views)) == self._lengths
            and all(map(is_, self._now(), self._then))
            and (not self._arrays or list(map(_contents, self._arrays)) == self._bytes)
        )

    def luck(self) -> list:
        """The state of every source of random numbers in reach."""
        return [pickle.dumps(np.random.get_state()), random.getstate(), *map(_state, self._dice)]


NONE = repeat(None)


class _Globals:
    """A function's globals, to be read like attributes."""

    def __init__(self, names: dict) -> None:
        self.__dict__ = names


def _state(dice: Any) -> Any:
    return None if isinstance(dice, random.SystemRandom) else pickle.dumps(dice)


def _contents(item: Any) -> tuple:
    array = np.asarray(item)
    return array.shape, array.tolist() if array.dtype == object else array.tobytes()


def _in_library(module: Any) -> bool:
    return str(module).partition(".")[0] in LIBRARIES


def _names(code: CodeType) -> list[str]:
    inner = [name for x in code.co_consts if isinstance(x, CodeType) for name in _names(x)]
    return list(dict.fromkeys([*code.co_names, *inner]))
