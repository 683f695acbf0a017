"""Sources that are copied to a file first: pipes, which give their bytes only once, and some in gzip."""

import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any

from aebound._util.files import using_scratch
from aebound._util.stopping import if_stopped
from aebound.data import limits
from aebound.data.read.binary import open_unpacked
from aebound.data.read.formats import file_faults, naming, needs_unpacking
from aebound.errors import InputError


class Copy(Path):
    """A temporary file that goes when this path does. Messages call it `origin`."""

    origin: str
    file: IO[bytes]
    tidying: ExitStack


def rereadable(source: Any) -> Any:
    """A copy of ``-``, of a pipe, or of a file that must be unpacked. Any other source is left as it is."""
    if not isinstance(source, str | Path):
        return source
    if (is_input := source == "-") and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("- stands for standard input, but nothing is piped in. Name a file.")
    origin = "Standard input" if is_input else getattr(source, "origin", str(source))
    with naming(origin), file_faults():
        path = Path(source).expanduser()
        if is_input:
            source = path = _copy(sys.stdin.buffer, origin, _check_pipe)
        elif path.is_fifo():
            with path.open("rb") as pipe:
                source = path = _copy(pipe, origin, _check_pipe)
        if path.is_file() and needs_unpacking(path):
            with open_unpacked(path) as file:
                return _copy(file, origin, partial(limits.check_unpacking, path.stat().st_size))
    return source


def _check_pipe(size: int) -> None:
    if size > (most := limits.memory_budget()):
        raise InputError(
            f"A pipe may bring {most / 2**30:,.1f} GiB, half of this machine's memory. "
            "Save the data to a file."
        )


def _copy(stream: IO[bytes], origin: str, check_size: Callable[[int], None]) -> Copy:
    size, tidying = 0, ExitStack()
    with using_scratch():
        file = tempfile.NamedTemporaryFile(delete_on_close=False)  # noqa: SIM115
        tidying.enter_context(if_stopped(Path(file.name).unlink))
        with file.file:
            while chunk := stream.read(2**20):
                check_size(size := size + len(chunk))
                file.write(chunk)
    if not size:
        raise InputError("Nothing arrived. Check the command before it. A pipe is read only once.")
    copy = Copy(file.name)
    copy.origin, copy.file, copy.tidying = origin, file, tidying
    return copy
