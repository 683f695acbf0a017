"""The two streams. Results go to standard output; progress and notes go to standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.text import Text


def printable(text: str) -> str:
    """Control characters in a user's names are spelled out, and never reach the terminal."""
    return "".join(
        c if c.isprintable() or c == "\u00a0" else c.encode("unicode_escape").decode() for c in text
    )


def make_console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    # In a file or a pipe, a sentence stays on one line.
    console.soft_wrap = not console.is_terminal
    return console


def say(message: str) -> None:
    make_console(stderr=True).print(printable(message))


def note(message: str) -> None:
    make_console(stderr=True).print(Text.assemble(("Note: ", "yellow"), printable(message)))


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

    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(20),
        TextColumn("{task.fields[left]}"),
    )
    with Progress(*columns, console=console, transient=True, refresh_per_second=5) as bar:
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
