"""What PyTorch calls things, and what to write here. There are no aliases, only these hints."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import NoReturn

# By where it was looked for: what to write in place of each of the names.
OURS = {
    "node": {
        "view view_as": "t.reshape(...)",
        "permute": "t.transpose(...)",
        "unsqueeze": "t[None], t[:, None] or np.expand_dims(t, axis)",
        "numpy": "t.data",
        "retain_grad": "nothing: every node keeps its .grad",
        "requires_grad_": "t.requires_grad = True",
        "zero_": "t.grad = None, or t.data = 0",
        "clamp": "t.clip(low, high)",
        "softmax log_softmax": "softmax(t) or log_softmax(t), from autograd",
        "to cpu cuda float double": "nothing: all numbers are float64, on the CPU",
    },
    "tensor": {
        "sort partition": "t = np.sort(t), since a node never changes",
        "fill put resize": "a new Tensor, or change t.data",
    },
    "option": {"dim": "axis=", "keepdim": "keepdims=", "unbiased correction": "ddof="},
    "autograd": {"tensor from_numpy": "Tensor(data)", "cat": "concatenate([...], axis=...)"},
    "model": {
        "state_dict load_state_dict": "nn.save(model, path) and nn.load(model, path)",
        "register_buffer": "self.name = array: a NumPy array in a field is saved, and not trained",
    },
    "optimizer": {"learning_rate param_groups": "optimizer.lr = rate"},
    "nn": {
        "ReLU LeakyReLU GELU Tanh Sigmoid Softmax": (
            "a function from autograd, as in Sequential(Linear(2, 8), relu, Linear(8, 1)), or "
            "name it, as in Layer(2, 8, activation='relu')"
        ),
        "Parameter": "self.w = Tensor(data): a Tensor in a field is a parameter",
        "functional": "a function from autograd, such as relu, or a loss from nn, such as nn.mse",
        "ModuleList ModuleDict": "a plain list or dict of layers",
        "BatchNorm1d BatchNorm2d": "nn.BatchNorm(size)",
        "MSELoss L1Loss": "nn.mse(prediction, target) or nn.mae(prediction, target)",
        "CrossEntropyLoss": "nn.cross_entropy(scores, labels)",
        "BCELoss BCEWithLogitsLoss": "nn.binary_cross_entropy, or ..._with_logits for raw scores",
    },
}


def hints(place: str) -> dict[str, str]:
    """A message for each of PyTorch's names that might be tried in this place."""
    return {
        name: f"`{name}` is another library's spelling. Here, write {ours}."
        for names, ours in OURS[place].items()
        for name in names.split()
    }


def no_such_name(package: str, name: str) -> NoReturn:
    """The body of a package's `__getattr__`."""
    raise AttributeError(hints(package).get(name, f"module {package!r} has no attribute {name!r}"))


class Hint:
    """An attribute that is not there, and says what is. `__getattr__` would slow all others."""

    def __init__(self, message: str) -> None:
        self.message = message

    def __get__(self, instance: object, owner: type) -> NoReturn:
        raise AttributeError(self.message)


class Refusal(Hint):
    """One that cannot be set either."""

    def __set__(self, instance: object, value: object) -> NoReturn:
        raise AttributeError(self.message)


def add_hints(kind: type, place: str, *, can_be_set: bool = True) -> None:
    """Give a class the hints for this place, out of sight of `dir` and of tab completion."""
    messages = hints(place)
    for name, message in messages.items():
        setattr(kind, name, Hint(message) if can_be_set else Refusal(message))

    inherited: Callable[[object], Iterable[str]] = kind.__dir__  # type: ignore[assignment]

    def __dir__(self: object) -> list[str]:
        return [name for name in inherited(self) if name not in messages or hasattr(self, name)]

    kind.__dir__ = __dir__  # type: ignore[method-assign, assignment]


def hint_options[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A decorator that answers `dim=` and its like."""
    messages = hints("option")

    @wraps(function)
    def checked(*args: P.args, **options: P.kwargs) -> R:
        for name in options:
            if name in messages:
                raise TypeError(messages[name])
        return function(*args, **options)

    return checked
