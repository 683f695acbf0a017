"""How rows, columns, sizes and numbers are named in messages."""

import re
from collections.abc import Sequence
from itertools import groupby

_POSITIONAL = re.compile(r"column \d+")
_MOST_DECIMALS = 5  # Of a percentage. Beyond them lies the rounding of 32-bit numbers.


def positional_label(position: int) -> str:
    """The label of a column that has no name."""
    return f"column {position}"


def is_positional(label: str) -> bool:
    return _POSITIONAL.fullmatch(label) is not None


def spellings(column: str) -> tuple[str, ...]:
    """The labels that a user's word may stand for: a name, or the position of a column that has none."""
    return (column, positional_label(int(column))) if column.isdecimal() else (column,)


def quoted(text: str) -> str:
    """A user's text, short and on one line."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def printable(text: str) -> str:
    """Control characters in a user's names are spelled out, and never reach the terminal."""
    return "".join(
        c if c.isprintable() or c == "\u00a0" else c.encode("unicode_escape").decode() for c in text
    )


def column_phrase(label: str) -> str:
    return label if is_positional(label) else f"column {quoted(label)}"


def row_phrase(row: int, line: int | None) -> str:
    """Rows of a text file count from 1, as its lines do. Rows of an array count as they are indexed."""
    return f"row {row} (counted from 0)" if line is None else f"row {row + 1} (line {line} of the file)"


def listing(labels: Sequence[str], most: int = 6) -> str:
    shown = ", ".join(label if is_positional(label) else quoted(label) for label in labels[:most])
    return shown if len(labels) <= most else f"{shown} and {len(labels) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def rounded_percent(share: float, decimals: int = 1, *, short_of: float = 1.0) -> str:
    """A share, with more decimals where rounding would make it seem to reach `short_of`."""
    for places in range(decimals, _MOST_DECIMALS + 1):
        if share >= short_of or round(100 * share, places) < round(100 * short_of, 10):
            return f"{100 * share:.{places}f}%"
    return f">{100 * short_of - 10**-_MOST_DECIMALS:.{_MOST_DECIMALS}f}%"


def exact(value: object) -> str:
    """A number with the digits that read back as the same number."""
    return str(value).removesuffix(".0")


def first_line(error: BaseException) -> str:
    """A library's own explanation, cut to fit in one of our messages."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:160].rstrip(".")


def size_ranges(sizes: Sequence[int]) -> str:
    """Ascending sizes as "size 3" or "sizes 1-4, 8"."""
    runs = [[size for _, size in run] for _, run in groupby(enumerate(sizes), lambda pair: pair[1] - pair[0])]
    parts = [f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs]
    return f"size{'s' * (len(sizes) > 1)} {', '.join(parts)}"
