"""Enough about how a model is built to tell it from another with weights of the same shapes."""

from ..batchnorm import BatchNorm
from ..dense import Layer, Neuron
from ..images import Conv2d, MaxPool2d
from ..init import ACTIVATIONS, function_name
from ..layers import RBM, Dropout, Embedding, Flatten, LayerNorm
from ..module import Module, walk
from ..sequential import Sequential

# For each kind of layer, the settings that change what it predicts. Files hold these names.
SETTINGS: dict[type, tuple[str, ...]] = {
    Neuron: ("activation",),
    Layer: ("activation",),
    Conv2d: ("activation", "stride", "padding"),
    MaxPool2d: ("window", "stride"),
    BatchNorm: ("eps",),
    LayerNorm: ("eps",),
    **dict.fromkeys((Dropout, Embedding, Flatten, RBM, Sequential), ()),
}
# And those that do not, which stay as the user has built them.
FREE_SETTINGS: dict[type, tuple[str, ...]] = {
    Module: ("training", "_layout"),
    Neuron: ("_index",),
    Layer: ("nin", "nout"),
    BatchNorm: ("momentum",),
    Dropout: ("p",),
    RBM: ("steps",),
}
EMPTY = "empty"


def settings(module: Module) -> list[str]:
    """The fields of a module that nn itself has filled, other than with weights."""
    table = [*SETTINGS.items(), *FREE_SETTINGS.items()]
    return [name for kind, names in table if isinstance(module, kind) for name in names]


def structure(model: Module) -> dict[str, str]:
    """Words for each layer, function and setting. Two models must agree on the paths they share."""
    words: dict[str, str] = {}
    first_paths: dict[int, str] = {}
    for path, item in walk(model):
        if not isinstance(item, Module):
            if callable(item) or (isinstance(item, str) and item in ACTIVATIONS):
                words[path] = _setting(item)
            elif item is None:
                words.setdefault(path, EMPTY)
            continue
        kind = next((kind for kind in SETTINGS if isinstance(item, kind)), None)
        first = first_paths.setdefault(id(item), path)
        if first != path and item.named_tensors():
            words[path] = f"the same layer as {first}"
        elif kind:
            words[path] = kind.__name__
            for name in SETTINGS[kind]:
                words[f"{path}.{name}".lstrip(".")] = _setting(getattr(item, name, None))
        elif path and not item.named_tensors():  # its class is all that there is to it
            words[path] = type(item).__name__
        for name, field in vars(item).items():
            if isinstance(field, (list, tuple)) and any(isinstance(x, Module) for x in field):
                words[f"{path}.{name}".lstrip(".")] = f"a sequence of {len(field)}"
    return words


def agree(one: str, other: str) -> bool:
    """An empty field may await anything, such as a callback; but it is no activation."""
    return one == other or (EMPTY in (one, other) and not {one, other} & ACTIVATIONS.keys())


def _setting(item: object) -> str:
    if callable(item):
        return function_name(item)
    return str(float(item) if isinstance(item, int) else item)
