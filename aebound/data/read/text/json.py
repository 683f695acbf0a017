"""JSON and JSON Lines: from text to values. `records.py` finds the rows among them."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from aebound._util.wording import first_line
from aebound.data import limits
from aebound.data.options import ReadOptions
from aebound.data.read.records import Memory, compact, document_table, rows_table
from aebound.data.read.table import Parts, Table
from aebound.data.read.text.lines import Numbered, blocks, numbered_lines, read_characters, unpacked_size
from aebound.errors import InputError

_BYTES_IN_MEMORY_PER_BYTE = 4
# What Python and the table take for each value, and for each list or object.
_BYTES_PER_MARK = {",": 48, "[": 200, "{": 300}
_BLANKS = re.compile(r"\s*")


def read(path: Path, start: str, options: ReadOptions, known: Sequence[str] | None) -> Table:
    size = unpacked_size(path)
    if _has_lines(start):
        limits.check_bytes(size)
        return _lines_table(numbered_lines(path, options.encoding), options, Memory())
    limits.check_bytes(_BYTES_IN_MEMORY_PER_BYTE * size)
    text = read_characters(path, options.encoding)
    limits.check_bytes(size + _weight(text))
    values = _decode(text, 1)
    del text
    return document_table(values[0], options, known) if len(values) == 1 else rows_table(values, options)


def open_parts(path: Path, start: str, options: ReadOptions) -> Parts | None:
    if not _has_lines(start):
        return None
    memory = Memory()

    def tables(rows: range, most: int) -> Iterator[Table]:
        lines = islice(numbered_lines(path, options.encoding), rows.start, rows.stop)
        for _ in rows[::most]:
            yield _lines_table(islice(lines, most), options, memory)

    return Parts(path, sum(1 for _ in numbered_lines(path, options.encoding)), path.stat().st_size, tables)


def _has_lines(start: str) -> bool:
    """Whether the first line is a whole value, and more follows."""
    first, _, rest = start.lstrip().partition("\n")
    try:
        return bool(rest.strip() and _decode(first, 1))
    except InputError:
        return False


def _lines_table(lines: Numbered, options: ReadOptions, memory: Memory) -> Table:
    """Each line's vectors become arrays at once, so the memory is little more than that of the numbers."""
    rows: list[Any] = []
    places, held = [], 0
    for numbers, texts in blocks(lines):
        limits.check_bytes(held + sum(map(_weight, texts)))
        for number, text in zip(numbers.tolist(), texts, strict=True):
            values = _decode(text, number)
            if len(values) > 1:
                raise InputError(f"Line {number} holds several JSON values. Put each on a line of its own.")
            row, size = compact(values[0])
            rows.append(row)
            held += size
        places.append(numbers)
    return rows_table(rows, options, np.concatenate(places), memory)


def _weight(text: str) -> int:
    return sum(size * text.count(mark) for mark, size in _BYTES_PER_MARK.items())


def _decode(text: str, line: int) -> list[Any]:
    """Every value in a text that starts on this line."""
    try:
        try:
            return [msgspec.json.decode(text)]
        except msgspec.MsgspecError:
            # Python's own decoder is slower, but takes the NaN that Python writes, and jq's runs of values.
            return list(_values(text))
    except json.JSONDecodeError as error:
        place = f"line {line + error.lineno - 1}, character {error.colno:,}"
        raise InputError(
            f"The JSON is truncated or damaged at {place}: {error.msg.removesuffix(' at')}."
        ) from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"The JSON is nested too deeply, or damaged: {first_line(error)}.") from error


def _values(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(), 0
    while (blanks := _BLANKS.match(text, end)) and blanks.end() < len(text):
        value, end = decoder.raw_decode(text, blanks.end())
        yield value
