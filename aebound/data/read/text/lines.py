"""The text of a file: whole, or its lines a block at a time."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from aebound._util.spelling import read_option
from aebound.data import limits
from aebound.data.read.binary import open_unpacked
from aebound.errors import InputError

LONGEST_LINE = 2**26
_CHARACTERS_PER_BLOCK = 2**22

type Numbered = Iterator[tuple[int, str]]


def unpacked_size(path: Path) -> int:
    """A gzip file does not reliably state it, so it is counted."""
    size = packed = path.stat().st_size
    with open_unpacked(path) as file:
        if isinstance(file, gzip.GzipFile):
            size = 0
            while chunk := file.read(2**24):
                size += len(chunk)
                limits.check_unpacking(packed, size)
    return size


def read_characters(path: Path, encoding: str | None, most: int = -1) -> str:
    with _opened(path, encoding) as file:
        text = file.read(most)
    # NUL decodes without an error, but is no text.
    if "\0" in text[:4] or text.count("\0", 0, 4096) > len(text[:4096]) / 4:
        raise _not_text(encoding)
    return text.removeprefix("\ufeff").removesuffix("\x1a")


def after_lines(text: str, count: int | None) -> str:
    return "".join(text.split("\n", count)[count:]) if count else text


def numbered_lines(path: Path, encoding: str | None, skipped: int | None = 0) -> Numbered:
    """Each line that is not blank, with its number from 1, after the first `skipped`."""
    with _opened(path, encoding) as file:
        lines = enumerate(iter(partial(file.readline, LONGEST_LINE), ""), 1)
        for number, line in islice(lines, skipped, None):
            if len(line) == LONGEST_LINE:
                raise InputError(
                    f"Line {number} is over {LONGEST_LINE:,} characters long, which is the limit."
                )
            if line := (line.removeprefix("\ufeff") if number == 1 else line).strip(" \t\n\x1a"):
                yield number, line


def blocks(lines: Numbered, most: int | None = None) -> Iterator[tuple[np.ndarray, list[str]]]:
    """The numbers and texts of `most` lines at a time. By default, a block holds a few megabytes."""
    numbers, texts, characters = [], [], 0
    for number, line in lines:
        numbers.append(number)
        texts.append(line)
        characters += len(line)
        if len(texts) == most or (most is None and characters >= _CHARACTERS_PER_BLOCK):
            yield np.array(numbers), texts
            numbers, texts, characters = [], [], 0
    if texts:
        yield np.array(numbers), texts


@contextmanager
def _opened(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    with open_unpacked(path) as file:
        try:
            with io.TextIOWrapper(file, encoding or "utf-8") as decoded:
                yield decoded
        except LookupError as error:
            raise InputError(f"{read_option('encoding', encoding)} is not a known text encoding.") from error
        except UnicodeError as error:
            raise _not_text(encoding) from error


def _not_text(encoding: str | None) -> InputError:
    return InputError(
        f"The file is neither {encoding or 'UTF-8'} text nor in a format that aebound knows. If it is "
        f"text, name its encoding. Files from Windows often need {read_option('encoding', 'cp1252')} "
        f"or {read_option('encoding', 'utf-16')}."
    )
