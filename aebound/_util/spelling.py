"""Messages name an option as their reader would give it: as an argument in Python, or as a flag."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_FLAGS = {"latent_dim": "latent", "latent_dims": "latent", "input_dim": "dim", "overwrite": "force"}
# Not a context variable, since threads do not inherit those.
_as_flags = False


@contextmanager
def spelled_as_flags() -> Iterator[None]:
    global _as_flags
    before, _as_flags = _as_flags, True
    try:
        yield
    finally:
        _as_flags = before


def option(name: str, value: Any = None) -> str:
    """``scale``, or with a value ``scale='none'``. In a command, ``--scale`` or ``--scale none``."""
    if not _as_flags:
        return name if value is None else f"{name}={value!r}"
    flag = _FLAGS.get(name, name).replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    return f"--{flag} {shlex.quote(str(value))}"


def read_option(name: str, value: Any = None) -> str:
    """As `option`, for a field of `ReadOptions`. Other functions take what `read_data` returns."""
    if _as_flags:
        return option(name, value)
    argument = f"{name}=..." if value is None else option(name, value)
    return f"read_data(x, ReadOptions({argument}))"
