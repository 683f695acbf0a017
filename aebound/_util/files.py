"""Write results whole or not at all, and signed near their start, so that no other file is ever replaced."""

import json
import os
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from aebound.errors import InputError

# A JSON key, a key in a safetensors header, or a PNG text chunk.
_SIGNED = re.compile(rb'("written_by": ?"|Software\0)aebound \d')
_SIGNED_WITHIN = 256


def signature() -> str:
    return f"aebound {version('aebound')}"


def signed_json(content: Mapping[str, Any]) -> str:
    """Strict JSON: a NaN raises."""
    return json.dumps({"written_by": signature(), **content}, indent=2, allow_nan=False) + "\n"


def plain_number(value: Any) -> Any:
    """msgspec's hook for NumPy's numbers and arrays."""
    return value.tolist()


def is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNED.search(file.read(_SIGNED_WITHIN)) is not None


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """Raise unless these files can be written in `folder` without replacing anyone else's."""
    with writing_to(folder):
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not existing.is_dir():
            raise InputError(f"{existing} is a file, where a folder is needed.")
        tempfile.TemporaryFile(dir=existing).close()
        for path in (folder / name for name in names):
            if (path.exists() or path.is_symlink()) and not is_ours(path):
                raise InputError(
                    f"{path} was not written by aebound, so it is never replaced. Use another folder."
                )


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{place}: Cannot be written: {error.strerror or error}.") from error


@contextmanager
def atomic_file(path: str | Path) -> Iterator[Path]:
    """Yield a draft path, with the same suffix, that replaces `path` if the block succeeds."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # A rename is atomic only within one file system.
    draft = target.with_name(f".draft-{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
