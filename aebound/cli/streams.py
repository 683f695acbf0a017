"""The program's standard streams, which may be files on a full disk."""

import io
import os
import sys
from typing import Any


class _Log(io.FileIO):
    """A line of progress that cannot be written is not worth the run."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def prepare() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    if isinstance(sys.stderr, io.TextIOWrapper) and not sys.stderr.isatty():
        log = io.BufferedWriter(_Log(sys.stderr.fileno(), "w", closefd=False))
        sys.stderr = io.TextIOWrapper(log, sys.stderr.encoding, sys.stderr.errors, line_buffering=True)


def finish() -> None:
    """Drop what could not be printed. That was reported, and Python would fail on it again as it exits."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
