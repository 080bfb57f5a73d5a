"""Save and load a model's weights. docs/training.md describes the file format."""

import os
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from autograd.arrays import home, numbers

from .init import ACTIVATIONS, activation_name
from .module import Module

FORMAT = 1
Model = TypeVar("Model", bound=Module)


def save(model: Module, path: str | os.PathLike[str]) -> None:
    """Write the weights to an .npz file. If it fails half way, an earlier file stays whole.

    >>> save(MLP(2, [4, 1]), "model.npz")
    """
    arrays: dict[str, Any] = {name: numbers(leaf) for name, leaf in _leaves(model).items()}
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise ValueError(f"Nothing was saved, because {name} holds inf or nan.")
    activations = np.array(list(_activations(model).items()), dtype=str).reshape(-1, 2)
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: make the folder {target.parent} first.")
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)  # a private file stays private
            np.savez(file, __format__=FORMAT, __activations__=activations, **arrays)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def load(model: Model, path: str | os.PathLike[str]) -> Model:
    """Read saved weights into a model built the same way, and return it. On any error the model
    is left as it was.

    >>> save(MLP(2, [4, 1], seed=0), "model.npz")
    >>> again = load(MLP(2, [4, 1]), "model.npz")
    >>> again([1, 2]).data == MLP(2, [4, 1], seed=0)([1, 2]).data
    True
    """
    leaves, arrays = _leaves(model), _read(path)
    version, activations = arrays.pop("__format__", None), arrays.pop("__activations__", None)
    if version is None or version.shape or version.dtype.kind != "i":
        raise ValueError(f"{path} was not written by nn.save: it has no format version.")
    if version != FORMAT:
        raise ValueError(f"{path} has format {version}; this chalkgrad reads {FORMAT}. Upgrade it.")
    if activations is None or activations.shape[1:] != (2,):
        raise ValueError(f"{path} is damaged: its list of activations is lost. Use another copy.")
    problems = [f"{name} is not in the file" for name in leaves if name not in arrays]
    for name, array in arrays.items():
        if array.dtype.kind != "f" or not np.isfinite(array).all():
            raise ValueError(f"{path} is damaged: {name} is not finite numbers. Use another copy.")
        if name not in leaves:
            problems.append(f"{name} is not in the model")
        elif array.shape != leaves[name].shape:
            problems.append(_differs(name, array.shape, leaves[name].shape))
    ours = _activations(model)
    problems += [_differs(k, v, ours[k]) for k, v in activations.tolist() if ours.get(k, v) != v]
    if problems:
        raise ValueError(
            f"{path} does not fit this model: {'; '.join(problems[:4])}. "
            "Build the model as it was when it was saved."
        )
    for name, leaf in leaves.items():
        leaf.data = arrays[name]
    return model


def _differs(name: str, saved: object, ours: object) -> str:
    return f"{name} is {saved} in the file but {ours} in the model"


def _read(path: str | os.PathLike[str]) -> dict[str, np.ndarray]:
    with open(Path(path).expanduser(), "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                return {name: np.asarray(archive[name]) for name in archive.files}
        except Exception as error:  # zip, zlib and NumPy each have their own ways to say so
            raise ValueError(
                f"{path} is damaged, or was not written by nn.save ({error}). Use another copy."
            ) from None


def _leaves(model: Module) -> dict[str, Any]:
    if not isinstance(model, Module):
        raise TypeError(f"The model comes first and then the path, not {type(model).__name__}.")
    pairs = model.named_tensors()
    if type(model).parameters is not Module.parameters:  # it may list some that no field holds
        found = {leaf for _, leaf in pairs}
        extra = [p for p in model.parameters() if p not in found and home(p)[0] not in found]
        pairs += [(f"parameters.{i}", p) for i, p in enumerate(extra)]
    if len(dict(pairs)) < len(pairs):
        raise ValueError("Two parameters have the same dotted name. Rename a field or a dict key.")
    return dict(pairs)


def _activations(model: Module) -> dict[str, str]:
    """Each layer's activation, where it is one that has a name."""
    names = {
        f"{name}.activation".lstrip("."): activation_name(module.activation)
        for name, module in model.named_modules()
        if type(module).__module__.startswith("nn.") and hasattr(module, "activation")
    }
    return {key: str(name) for key, name in names.items() if name is None or name in ACTIVATIONS}
