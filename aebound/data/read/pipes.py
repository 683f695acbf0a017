"""Standard input and other pipes. They give their bytes only once, so they are copied to a file first."""

import gzip
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from aebound._util.stopping import if_stopped
from aebound._util.wording import first_line
from aebound.data import limits
from aebound.data.read.binary import open_unpacked
from aebound.errors import InputError


class Copy(Path):
    """A temporary file that goes when this path does. Messages call it `origin`."""

    origin: str
    file: IO[bytes]
    tidying: ExitStack


def rereadable(source: Any) -> Any:
    """A copy of ``-`` or of a pipe. Any other source is returned as it is."""
    if isinstance(source, str) and source == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("- stands for standard input, but nothing is piped in. Name a file.")
        return _copy_of_pipe(sys.stdin.buffer, "Standard input")
    if isinstance(source, str | Path) and (path := Path(source).expanduser()).is_fifo():
        try:
            with path.open("rb") as pipe:
                return _copy_of_pipe(pipe, str(source))
        except OSError as error:
            raise InputError(f"{source}: Cannot be read: {error.strerror}.") from error
    return source


@contextmanager
def without_gzip(path: Path) -> Iterator[Path]:
    """The file itself, or an unpacked copy for a library that needs to move about in it."""
    with (
        open_unpacked(path) as file,
        tempfile.NamedTemporaryFile(delete_on_close=False) as copy,
        if_stopped(Path(copy.name).unlink),
    ):
        if packed := isinstance(file, gzip.GzipFile):
            while chunk := file.read(2**24):
                limits.check_unpacking(path.stat().st_size, copy.tell() + len(chunk))
                copy.write(chunk)
        copy.close()
        yield Path(copy.name) if packed else path


def _copy_of_pipe(pipe: IO[bytes], origin: str) -> Copy:
    size, most, tidying = 0, limits.memory_budget(), ExitStack()
    try:
        file = tempfile.NamedTemporaryFile(delete_on_close=False)  # noqa: SIM115
        tidying.enter_context(if_stopped(Path(file.name).unlink))
        with file.file:
            while chunk := pipe.read(2**20):
                if (size := size + len(chunk)) > most:
                    raise InputError(
                        f"{origin}: A pipe may bring {most / 2**30:,.1f} GiB, half of this machine's memory. "
                        "Save the data to a file."
                    )
                file.write(chunk)
    except OSError as error:
        raise InputError(
            f"{origin}: Cannot be copied to {tempfile.gettempdir()}: {error.strerror or first_line(error)}. "
            "Set TMPDIR to another disk."
        ) from error
    if not size:
        raise InputError(f"{origin}: Nothing arrived. Check the command before it. A pipe is read only once.")
    copy = Copy(file.name)
    copy.origin, copy.file, copy.tidying = origin, file, tidying
    return copy
