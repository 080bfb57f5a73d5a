"""Call NumPy's and SciPy's functions by their real names, and say what to write in their place."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from types import FrameType, FunctionType

import numpy as np

from .convert import Function

ADVICE = {
    **{
        f"scipy.special.{name}": f"autograd.{name}(x, axis), whose axis is -1 unless you say None"
        for name in ("logsumexp", "softmax", "log_softmax")
    },
    "scipy.special.softplus": "autograd.softplus(x)",
    "scipy.special.polygamma": "the grad of scipy.special.digamma",
    "scipy.linalg.solve scipy.linalg.solve_triangular scipy.linalg.cho_solve": "np.linalg.solve",
    "scipy.linalg.cholesky scipy.linalg.cho_factor": "np.linalg.cholesky, for the lower factor",
    "scipy.linalg.inv scipy.linalg.pinv scipy.linalg.det scipy.linalg.eigh scipy.linalg.svd "
    "scipy.linalg.norm": "the function of that name in np.linalg",
    "scipy.signal.convolve scipy.signal.correlate": "np.convolve or np.correlate, or nn.Conv2d",
    "np.linalg.eig np.linalg.eigvals": "np.linalg.eigh or eigvalsh, for a symmetric matrix",
    "np.linalg.lstsq np.polyfit": "np.linalg.pinv(A) @ b",
    "np.polynomial.polynomial.polyval": "np.polyval(c[::-1], x)",
    "np.put np.place np.putmask np.copyto np.put_along_axis np.fill_diagonal np.add.at": (
        "a new Tensor, with where(mask, a, b), stack([...]) or np.bincount(ids, weights)"
    ),
    "np.nanmax np.nanmin np.nanvar np.nanstd np.nanmedian np.nanprod": (
        "the plain function, on t[~np.isnan(t)]"
    ),
    "np.piecewise": "np.select",
    "np.r_ np.c_": "np.hstack([...]) or np.column_stack([...])",
    "np.vectorize": "np.stack([f(x) for x in t]), or f(t) with np.where in place of `if`",
    "np.full_like": "x * np.ones_like(array), since a plain array cannot hold a node",
}
INSTEAD = {name: ours for names, ours in ADVICE.items() for name in names.split()}
LIBRARIES = ("numpy", "scipy", "matplotlib", "sklearn")


def public_name(module: str, name: str) -> str:
    """The likes of np.linalg.solve, without the private modules that it is written in."""
    package, *inside = [part for part in module.split(".") if not part.startswith("_")]
    return ".".join(["np" if package == "numpy" else package, *inside, name])


def own_name(function: Function) -> str:
    name = function.__name__
    if not isinstance(function, np.ufunc):
        return public_name(function.__module__, name)
    for module in ("numpy", "scipy.special"):  # a ufunc need not say whose it is
        if getattr(sys.modules.get(module), name, None) is function:
            return public_name(module, name)
    return name


def by_own_name(ours: Function, *functions: Function) -> dict[str, Callable[..., object]]:
    """Rows for a table, in which one function of ours is told which of NumPy's it stands for."""
    return {own_name(function): partial(ours, function) for function in functions}


def no_rule(name: str, option: str = "") -> TypeError:
    advice = "Write it with the functions listed in docs/api.md, or add a rule with define_op."
    if name in INSTEAD:
        advice = f"Write {INSTEAD[name]}."
    if option:
        name, advice = f"{name} with {option}", "Leave that out, and compute its effect yourself."
    return TypeError(
        f"There is no gradient rule for {name}. {advice} If you need no gradient, call it on "
        ".data, or on what grad and its relatives give inside `with no_grad():`."
    )


def library_call() -> str:
    """The library function that the user called, if one is now asking for plain numbers.

    Most of NumPy hands a call over to us. The rest convert their arguments at once.
    """
    frame: FrameType | None = sys._getframe()
    while frame and _package(frame) == __name__.partition(".")[0]:
        frame = frame.f_back
    name = ""
    while frame and _package(frame) in LIBRARIES:
        name, frame = _running(frame), frame.f_back
    return name


def _running(frame: FrameType) -> str:
    """The shortest public name of the function, or of the object whose method, runs in a frame."""
    module, code, owner = frame.f_globals["__name__"], frame.f_code, frame.f_locals.get("self")
    for free in code.co_freevars:  # in a decorator, the function that it wraps
        wrapped = frame.f_locals.get(free)
        if isinstance(wrapped, FunctionType) and wrapped.__name__[0].isalpha():
            module, code = wrapped.__module__, inspect.unwrap(wrapped).__code__
    name = code.co_name
    for place in accumulate(module.split("."), "{}.{}".format):
        for key, thing in vars(sys.modules[place]).items():
            if key == name and getattr(inspect.unwrap(thing), "__code__", None) is code:
                return public_name(place, name)
            if owner is not None and (thing is owner or thing is type(owner)):
                return public_name(place, key if name.startswith("_") else f"{key}.{name}")
    return public_name(module, name)


def _package(frame: FrameType) -> str:
    return frame.f_globals.get("__name__", "").partition(".")[0]
