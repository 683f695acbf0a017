"""The two streams. Results go to standard output; progress and notes go to standard error."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn
from rich.text import Text

from aebound._util.files import signed_json
from aebound._util.stopping import if_stopped
from aebound._util.wording import first_line, printable
from aebound.errors import InputError

if TYPE_CHECKING:
    from aebound.report.reports import Report

# Clear the line, and show the cursor again.
_REMOVE_BAR = b"\r\x1b[2K\x1b[?25h"


def make_console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    # In a file or a pipe, a sentence stays on one line.
    console.soft_wrap = not console.is_terminal
    return console


def say(message: str) -> None:
    make_console(stderr=True).print(printable(message))


@contextmanager
def showing(report: Report, source: str | None, as_json: bool) -> Iterator[list[str]]:
    """Show a report after the block, and then the closing lines that the block has added.

    Files are written in the block, so a closed pipe cannot lose them, nor a full disk the answer.
    """
    closing: list[str] = []
    try:
        yield closing
    except BaseException:
        with suppress(InputError):
            show(report, source, as_json)
        raise
    try:
        show(report, source, as_json)
    finally:
        for line in closing:
            say(line)


def show(report: Report, source: str | None, as_json: bool) -> None:
    try:
        _print(report, source, as_json)
    except BrokenPipeError:
        raise  # The reader has seen enough, and Typer ends quietly.
    except OSError as error:
        raise InputError(f"Could not print the result: {error.strerror or first_line(error)}.") from error


def _print(report: Report, source: str | None, as_json: bool) -> None:
    console, tables = make_console(), [] if as_json else list(report.tables(source))
    for part in tables:
        console.print(part, crop=False)
    for note in report.notes:
        make_console(stderr=True).print(Text.assemble(("Note: ", "yellow"), printable(note)))
    if as_json:
        sys.stdout.write(signed_json(report.to_dict()))
    else:
        console.print(Text("\n" * bool(tables and report.notes) + printable(report.sentence), "bold"))


@contextmanager
def progress() -> Iterator[Callable[[str, float], None]]:
    """Yield `show(label, fraction)`: a bar on a terminal, and elsewhere a line for each new step.

    A step gets its line once it has advanced, so that the message about bad input is the only line.
    """
    console = make_console(stderr=True)
    if not console.is_interactive:
        seen: set[str] = set()

        def print_step(label: str, fraction: float) -> None:
            if fraction and label not in seen:
                seen.add(label)
                say(f"{label} ...")

        yield print_step
        return

    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(20),
        TextColumn("{task.fields[left]}"),
    )
    with (
        if_stopped(partial(os.write, 2, _REMOVE_BAR)),
        Progress(*columns, console=console, transient=True, refresh_per_second=5) as bar,
    ):
        task = bar.add_task("Starting", total=1, left="")

        def move_bar(label: str, fraction: float) -> None:
            (shown,) = bar.tasks
            if shown.description != printable(label):
                bar.reset(task, description=printable(label), left="")
            # A full bar would stop the spinner.
            bar.update(task, completed=min(fraction, 0.999))
            if (seconds := shown.time_remaining) is not None:
                bar.update(task, left=f"{timedelta(seconds=seconds)} left")

        yield move_bar
