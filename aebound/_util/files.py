"""Write results whole or not at all, and signed near their start, so that no other file is ever replaced."""

import errno
import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from aebound._util.stopping import if_stopped, uninterrupted
from aebound.errors import InputError

# A JSON key, a key in a safetensors header, or a PNG text chunk.
_SIGNED = re.compile(rb'("written_by": ?"|Software\0)aebound \d')
_SIGNED_WITHIN = 256
# What `size` and `train` write about the models in a folder. It goes when they are replaced.
ABOUT_MODELS = ("report.json", "sizes.png", "learning-curve.png", "latent.png", "reconstructions.png")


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


@dataclass
class _Changes:
    """Each step is a path, and the draft that replaces it or None to remove it."""

    steps: list[tuple[Path, Path | None]] = field(default_factory=list)
    tidying: ExitStack = field(default_factory=ExitStack)


_pending: ContextVar[_Changes | None] = ContextVar("pending", default=None)


@contextmanager
def all_or_nothing() -> Iterator[_Changes]:
    """Hold back each `atomic_file` and `discard` until the outermost such block succeeds.

    What is left to do then needs no room, so a full disk leaves the earlier files as they were.
    """
    if (outer := _pending.get()) is not None:
        yield outer
        return
    changes = _Changes()
    with _pending.set(changes), changes.tidying:
        yield changes
        with uninterrupted:
            for path, draft in changes.steps:
                if draft is None:
                    path.unlink(missing_ok=True)
                else:
                    draft.replace(path)


def discard(paths: Iterable[Path]) -> None:
    """Remove those of these files that we wrote."""
    with all_or_nothing() as changes:
        changes.steps += [(path, None) for path in paths if is_ours(path)]


@contextmanager
def atomic_file(path: str | Path) -> Iterator[Path]:
    """Yield a draft path, with the same suffix, that replaces `path` if the block succeeds."""
    with all_or_nothing() as changes:
        # A link is followed, unless it is about to go.
        target = Path(path) if (Path(path), None) in changes.steps else Path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        # A rename is atomic only within one file system.
        draft = target.with_name(f".draft-{uuid.uuid4().hex[:12]}{target.suffix}")
        remove = partial(draft.unlink, missing_ok=True)
        changes.tidying.enter_context(if_stopped(remove))
        changes.tidying.callback(remove)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        changes.steps.append((target, draft))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that goes even if a signal ends the command."""
    with tempfile.TemporaryDirectory() as folder, if_stopped(partial(shutil.rmtree, folder)):
        yield Path(folder)


@contextmanager
def using_scratch() -> Iterator[None]:
    """For temporary files. A disk without room for them is no fault of the file that is being read."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"Reading it needs more room in {tempfile.gettempdir()}: {error.strerror}. "
            "Set TMPDIR to another disk."
        ) from error
