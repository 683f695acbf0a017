"""The command line. Nothing heavy is imported until the arguments and the data have been checked."""

import gc
import io
import signal
import sys
from collections.abc import Sequence

import typer

from aebound._util.spelling import spelled_as_flags
from aebound._util.wording import printable
from aebound.cli.commands import app
from aebound.cli.compile_cache import use_compile_cache
from aebound.errors import InputError, TrainingError

__all__ = ["main", "run"]

_FAILED, _BAD_INPUT, _INTERRUPTED = 1, 2, 130


def main() -> None:
    """The `aebound` program."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Leaving by an exception lets a file that is being written remove its draft.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    use_compile_cache()
    # Imports and tracing make a million objects that stay, and each full collection would visit them all.
    gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        with spelled_as_flags():
            status = app(list(arguments) or ["--help"], prog_name="aebound", standalone_mode=False)
    except typer.TyperException as error:
        return _stop(f"Error: {error.format_message()}", _BAD_INPUT)
    except InputError as error:
        return _stop(f"Error: {error}", _BAD_INPUT)
    except TrainingError as error:
        return _stop(f"Error: {error}", _FAILED)
    except MemoryError:
        return _stop("Error: Out of memory. Use fewer rows, fewer columns or a smaller --latent.", _FAILED)
    if status == _INTERRUPTED:
        return _stop("Interrupted. A run with --out resumes if you give the same command again.", status)
    return status or 0


def _stop(message: str, status: int) -> int:
    print(printable(" ".join(message.splitlines())), file=sys.stderr)
    return status
