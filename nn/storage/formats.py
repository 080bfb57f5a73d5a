"""What a file holds, and each format that has held it. docs/saving.md describes them."""

import json
import os
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autograd.arrays import Array

from . import archive
from .packing import pack, unpack

FORMAT = 2
USABLE_NAME = re.compile(r"(?!__)[^\x00-\x1f\\\ud800-\udfff]{1,200}")  # for a member of a zip file


@dataclass
class Saved:
    """Each dict goes by dotted path in the model."""

    tensors: dict[str, Array]  # parameters and running statistics
    structure: dict[str, str]
    optional: list[str] = field(default_factory=list)  # untracked Tensors that no layer owns
    results: list[str] = field(default_factory=list)  # fields that held the result of an op
    fields: dict[str, Any] = field(default_factory=dict)  # for each module, its plain data
    layouts: dict[str, Any] = field(default_factory=dict)
    optimizer: dict[str, Any] | None = None


def write(path: str | os.PathLike[str], saved: Saved) -> None:
    arrays: dict[str, Array] = {}
    keys: dict[int, str] = {}  # so that a constant which is also a field is written once

    def member(array: Array, name: str = "") -> str:
        if name or id(array) not in keys:
            keys[id(array)] = name if USABLE_NAME.fullmatch(name) else f"__array_{len(arrays)}__"
            arrays[keys[id(array)]] = array
        return keys[id(array)]

    header = {"tensors": {name: member(array, name) for name, array in saved.tensors.items()}}
    header |= {name: pack(part, member) for name, part in vars(saved).items() if name != "tensors"}
    text = np.array(json.dumps(header).encode("ascii"))
    archive.write(path, {"__format__": np.array(FORMAT), "__model__": text, **arrays})


def read(path: str | os.PathLike[str]) -> Saved:
    arrays = archive.read(path)
    version = arrays.pop("__format__", None)
    if version is None or version.shape or version.dtype.kind != "i":
        raise ValueError(f"{path} was not written by nn.save: it has no format version.")
    if not 1 <= version <= FORMAT:
        raise ValueError(
            f"{path} has format {version}; this chalkgrad reads up to {FORMAT}. Upgrade it."
        )
    try:
        saved = _format_1(arrays) if version == 1 else _format_2(arrays)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged ({error!r}). Use another copy.") from None
    for name, array in saved.tensors.items():
        if array.dtype.kind != "f" or not (name in saved.optional or np.isfinite(array).all()):
            raise ValueError(f"{path} is damaged: {name} is not finite numbers. Use another copy.")
    return saved


def _format_1(arrays: dict[str, Array]) -> Saved:
    structure = dict(arrays.pop("__activations__").tolist())
    return Saved(arrays, structure)


def _format_2(arrays: dict[str, Array]) -> Saved:
    header = json.loads(arrays["__model__"].item())
    tensors = {name: arrays[member] for name, member in header.pop("tensors").items()}
    return Saved(tensors, **{name: unpack(part, arrays) for name, part in header.items()})
