"""Optional dependencies."""

import importlib
from types import ModuleType


def need(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"This needs {error.name}, which comes with chalkgrad's '{extra}' extra. "
            f'In your clone of chalkgrad, run: pip install ".[{extra}]"'
        ) from None
