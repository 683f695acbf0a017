"""JSON and JSON Lines: from text to values. `records.py` finds the rows among them."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from aebound._util.wording import first_line
from aebound.data import limits
from aebound.data.options import ReadOptions
from aebound.data.read.table import Parts, Table
from aebound.data.read.tables.records import Memory, compact, document_table, rows_table
from aebound.data.read.tables.vectors import as_numbers
from aebound.data.read.text.lines import (
    Numbered,
    after_lines,
    blocks,
    numbered_lines,
    read_characters,
    unpacked_size,
)
from aebound.errors import InputError

_BYTES_IN_MEMORY_PER_BYTE = 4
_COPIES = 2  # The rows, and the table that is made of them.
# What Python and the table take for each value, and for each list or object.
_BYTES_PER_MARK = {",": 48, "[": 200, "{": 300}
_BLANKS = re.compile(r"\s*")


def read(path: Path, start: str, options: ReadOptions, known: Sequence[str] | None) -> Table:
    size = unpacked_size(path)
    if _first_row(start, options) is not None:
        limits.check_bytes(size)
        return _lines_table(numbered_lines(path, options.encoding, options.skip_rows), options, Memory())
    limits.check_bytes(_BYTES_IN_MEMORY_PER_BYTE * size)
    text = after_lines(read_characters(path, options.encoding), options.skip_rows)
    limits.check_bytes(size + _weight(text))
    values = _decode(text, 1 + (options.skip_rows or 0))
    del text
    return document_table(values[0], options, known) if len(values) == 1 else rows_table(values, options)


def open_parts(path: Path, start: str, options: ReadOptions) -> Parts | None:
    first = _first_row(start, options)
    if not isinstance(first, dict) and as_numbers(first) is None:
        return None
    memory = Memory()

    def tables(rows: range, most: int) -> Iterator[Table]:
        lines = islice(numbered_lines(path, options.encoding, options.skip_rows), rows.start, rows.stop)
        for _ in rows[::most]:
            table = _lines_table(islice(lines, most), options, memory)
            # The first rows may happen to hold only whole numbers.
            yield replace(table, numbers=table.numbers.astype(np.float64, copy=False))

    return Parts(
        path,
        sum(1 for _ in numbered_lines(path, options.encoding, options.skip_rows)),
        path.stat().st_size,
        tables,
    )


def _first_row(start: str, options: ReadOptions) -> Any:
    """None unless the first line is a whole value, and more follows."""
    first, _, rest = after_lines(start, options.skip_rows).lstrip().partition("\n")
    try:
        return _decode(first, 1)[0] if rest.strip() else None
    except InputError:
        return None


def _lines_table(lines: Numbered, options: ReadOptions, memory: Memory) -> Table:
    """Each line's vectors become arrays at once, so the memory is little more than that of the numbers."""
    rows: list[Any] = []
    places, held = [], 0
    for numbers, texts in blocks(lines):
        limits.check_bytes(_COPIES * held + sum(map(_weight, texts)))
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
