"""Find the methods by their files. Listing them loads no JAX, so that a command's help stays quick."""

import pkgutil
from collections.abc import Mapping
from dataclasses import fields
from importlib import import_module
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, get_args, get_type_hints

from aebound.errors import InputError

if TYPE_CHECKING:
    from aebound.methods.base import Method

# What methods are built from. Any other file that is not a method starts with an underscore.
_NOT_METHODS = {"base", "jacobians", "penalised", "supervised"}
_OPTION_TYPES: dict[Any, tuple[type, str]] = {
    bool: (bool, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "a word"),
}


def method_names() -> list[str]:
    """The names of the methods' files, with hyphens for underscores."""
    files = {found.name for found in pkgutil.iter_modules(import_module(__package__).__path__)}
    return sorted(file.replace("_", "-") for file in files - _NOT_METHODS if not file.startswith("_"))


def available_methods() -> dict[str, type[Method]]:
    return {name: _method_class(name) for name in method_names()}


def make_method(name: str, options: Mapping[str, Any] | None = None) -> Method:
    if name not in method_names():
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(method_names())}.")
    method = _method_class(name)
    known, hints = [field.name for field in fields(method)], get_type_hints(method)
    for option, value in (options or {}).items():
        if option not in known:
            raise InputError(f"{name} has no option {option!r}. Its options: {', '.join(known) or 'none'}.")
        _require_type(f"{name}'s {option}", value, hints[option])
    return method(**(options or {}))


def _method_class(name: str) -> type[Method]:
    file = name.replace("-", "_")
    for value in vars(import_module(f"{__package__}.{file}")).values():
        if isinstance(value, type) and vars(value).get("name") == name:
            return value
    raise InputError(
        f'aebound/methods/{file}.py must hold a subclass of Method with name = "{name}". '
        "Name the file after its method or, if it holds none, start its name with an underscore."
    )


def _require_type(label: str, value: Any, hint: Any) -> None:
    """Only plain types and their unions are checked. The method itself checks any other."""
    allowed = get_args(hint) if isinstance(hint, UnionType) else (hint,)
    if not all(kind in _OPTION_TYPES or kind is NoneType for kind in allowed) or type(value) in allowed:
        return
    # NumPy's booleans are not Python's, and Python's are integers.
    plain = value.item() if getattr(value, "ndim", None) == 0 else value
    kinds = [_OPTION_TYPES[kind] for kind in allowed if kind in _OPTION_TYPES]
    if not (
        bool in allowed if isinstance(plain, bool) else any(isinstance(plain, kind) for kind, _ in kinds)
    ):
        raise InputError(f"{label} must be {' or '.join(words for _, words in kinds)}, not {value!r}.")
