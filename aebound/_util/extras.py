"""Libraries that only some users need."""

from importlib import import_module
from types import ModuleType

from aebound.errors import InputError


def from_extra(module: str, extra: str) -> ModuleType:
    """Import a module that one of the package's extras installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}. In aebound's folder, run: pip install '.[{extra}]'"
        ) from error
