"""Tables saved as text. Arrow splits them into cells, which stay text until each column is judged whole."""

import csv
import gzip
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from aebound._util.threads import in_threads
from aebound._util.wording import counted, first_line, quoted
from aebound.data import limits
from aebound.data.columns.transposing import transposed_cells
from aebound.data.options import ReadOptions
from aebound.data.read.binary import open_unpacked
from aebound.data.read.table import Table
from aebound.data.read.text.cells import parse_rows, spaces_to_tabs
from aebound.data.read.text.layout import Layout, find_layout
from aebound.data.read.text.numerals import parse_columns, rough_number
from aebound.data.writing import FORMULA_START
from aebound.errors import InputError

_BYTES_IN_MEMORY_PER_BYTE = 4  # The lines, their bytes, Arrow's cells, and the numbers.
_CHARACTERS_PER_PART = 2**21
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_STATISTIC = re.compile(r"(n|count|sd|std|st[d.]* ?dev\.?|sem?|median|min|max|\d\d%):?", re.IGNORECASE)
_ESCAPED = f"^'({FORMULA_START})"


def read_text(path: Path, options: ReadOptions, known: Sequence[str] | None) -> Table:
    lines = _read_lines(path, options.encoding)
    # In a file that is to be transposed, the header is the first column, and is judged later.
    layout = find_layout(lines, replace(options, header=True) if options.transpose else options, known)
    stop = _table_end(lines, layout)
    notes = list(layout.notes)
    if footer := next((line for line in lines[stop:] if not _is_filler(line, layout)), None):
        notes.append(f"Skipped the text below the table, from {quoted(footer)} on.")
    cells, line_numbers = _split(lines, layout, stop)
    empty = _empty_lines(lines, layout, line_numbers, int(line_numbers[-1]) if footer else len(lines))
    del lines

    columns, names = cells.columns, layout.names
    # Rows that end with a separator have an empty cell after it.
    while len(columns) > 1 and not (names and names[len(columns) - 1]) and _is_empty(columns[-1]).all():
        columns.pop()
    if options.transpose:
        columns, names = transposed_cells(columns, names or [], options, known, notes)
    limits.check_shape((len(columns[0]), len(columns)), 8)
    table = Table(
        np.zeros((len(columns[0]), len(columns)), order="F"),
        names and [re.sub(_ESCAPED, r"\1", name) for name in names[: len(columns)]],
        lambda position: pc.replace_substring_regex(columns[position], _ESCAPED, r"\1"),
        notes=notes,
        is_transposed=bool(options.transpose),
    )
    if not options.transpose:
        table.lines = line_numbers
        table.empty_rows = tuple((np.searchsorted(line_numbers, empty) + np.arange(len(empty))).tolist())
        if known is not None and empty:
            # pandas saves a row of NaN like this, and its owner expects a result for each row.
            notes.append(
                f"Skipped {counted(len(empty), 'row')} of empty cells, the first on line {empty[0]}."
            )
    parse_columns(table, dict(enumerate(columns)), options, layout.separator)
    return table


def _read_lines(path: Path, encoding: str | None) -> list[str]:
    packed = path.stat().st_size
    with open_unpacked(path) as file:
        size = packed
        if isinstance(file, gzip.GzipFile):
            size = 0
            while chunk := file.read(2**24):
                size += len(chunk)
                limits.check_unpacking(packed, size)
            file.seek(0)
        limits.check_bytes(_BYTES_IN_MEMORY_PER_BYTE * size)
        try:
            with io.TextIOWrapper(file, encoding or "utf-8") as decoded:
                text = decoded.read()
        except LookupError as error:
            raise InputError(f"--encoding {encoding} is not a known text encoding.") from error
        except UnicodeError as error:
            raise _not_text(encoding) from error
    if "\0" in text[:4] or text.count("\0", 0, 4096) > len(text[:4096]) / 4:  # UTF-16, or no text at all.
        raise _not_text(encoding)
    return text.removeprefix("\ufeff").removesuffix("\x1a").split("\n")


def _not_text(encoding: str | None) -> InputError:
    return InputError(
        f"The file is neither {encoding or 'UTF-8'} text nor .npy, .npz, IDX or Parquet. If it is text, name "
        "its encoding: Windows writes --encoding cp1252 or --encoding utf-16."
    )


def _is_filler(line: str, layout: Layout) -> bool:
    """Whether a line is blank, or a comment."""
    return not line.strip(f' \t\u00a0"{layout.separator}') or line.startswith(("# ", "##", "% ", "//"))


def _empty_lines(lines: list[str], layout: Layout, line_numbers: np.ndarray, last: int) -> list[int]:
    """The lines up to `last` that are rows of empty cells. A blank line is one only in a single column."""
    first = layout.start + 1 if layout.names or layout.notes else 1
    skipped = np.setdiff1d(np.arange(first, last + 1), line_numbers, assume_unique=True).tolist()
    marks = '"' + layout.separator.strip(" ")
    return [
        number
        for number in skipped
        if not (line := lines[number - 1].strip(" ")).strip(f" {marks}")
        and (line or (layout.width == 1 and line_numbers[0] < number < line_numbers[-1]))
    ]


def _table_end(lines: list[str], layout: Layout) -> int:
    """Where the rows stop, and totals or footnotes begin."""
    stop = len(lines)
    for index in range(len(lines) - 1, layout.start, -1):
        word = _first_cell(lines[index], layout)
        if _is_footer(lines, index, layout):
            # A statistic counts only below a summary, as it can be a name too.
            stop = index if stop == index + 1 or _SUMMARY.fullmatch(word) else stop
        elif word == "count" and stop == index + 1 < len(lines) and lines[stop].startswith("mean"):
            return index  # As pandas describes a table.
        elif not _STATISTIC.fullmatch(word):
            break
    return stop


def _first_cell(line: str, layout: Layout) -> str:
    return line.lstrip(" ").partition(layout.separator)[0].strip(' \t"')


def _is_footer(lines: list[str], index: int, layout: Layout) -> bool:
    line = lines[index]
    if line.count('"') % 2 or len(line) > csv.field_size_limit():  # Part of a cell with line breaks, or data.
        return False
    rows = parse_rows(lines, layout.separator, index, index + 1)
    if not rows or (_is_filler(line, layout) and len(rows[0].cells) != layout.width):
        return True
    row = rows[0]
    if layout.width == 1 or rough_number(row.filled[0]) is not None:
        return False
    if _SUMMARY.fullmatch(row.filled[0]):
        # Where it recurs, "Total" is a category like any other.
        return not any(row.filled[0] in above for above in lines[max(layout.start, index - 1000) : index])
    # One word beside empty cells could be a sample that was not measured, and "2024-01-3" a row cut short.
    after_gap = _is_filler(lines[index - 1], layout)
    stands_apart = after_gap or len(row.cells) != layout.width
    return stands_apart and not row.numbers and not row.filled[0][0].isdigit()


def _split(lines: list[str], layout: Layout, stop: int) -> tuple[pa.Table, np.ndarray]:
    """The cells of every row that is not blank, and the line on which each row starts."""
    body = lines[layout.start : stop]
    separator = layout.separator
    if separator == " ":
        body, separator = list(map(spaces_to_tabs, body)), "\t"
    quoting = any('"' in line for line in body)
    if quoting and separator != "\t":
        # Arrow sees a quote only straight after the separator. The first branch steps over quoted cells.
        spaced = re.compile(rf'("[^"]*")|(?<={re.escape(separator)}) +(?=")')
        body = [spaced.sub(r"\1", line) if f'{separator} "' in line else line for line in body]
    # Without quotes each line is a row, so parts of the table can be split on their own.
    step = len(body) if quoting else max(1024, _CHARACTERS_PER_PART // (max(map(len, body)) + 1))
    parts = in_threads(
        lambda first: _split_part(body[first : first + step], first, separator, quoting, layout),
        range(0, len(body), step),
    )
    cells = pa.concat_tables(part for part, _ in parts)
    odd_rows = [row for _, skipped in parts for row in skipped]

    line_numbers = layout.start + 1 + np.delete(np.arange(cells.num_rows + len(odd_rows)), odd_rows)
    if cells.num_rows + len(odd_rows) < len(body):
        breaks = sum(pc.count_substring(column, "\n").to_numpy() for column in cells.columns)
        line_numbers += np.cumsum(breaks) - breaks
        if (swallowed := _unclosed_quote(cells, separator)) is not None:
            raise InputError(
                f"A quote on line {line_numbers[swallowed]} takes in the rows below it. Close it."
            )

    # A comment can have the right number of cells by chance.
    comments = pc.match_substring_regex(cells.column(0), "^(# |##)[^0-9]").to_numpy()
    blank = np.ones(cells.num_rows, bool)
    for column in cells.columns[::-1][: max(1, layout.width - 1)]:
        if not (blank := blank & _is_empty(column)).any():
            return cells, line_numbers
    blank &= comments | _is_empty(cells.column(0))
    if blank.all():
        raise InputError("The file holds no rows of numbers.")
    return cells.filter(pa.array(~blank)), line_numbers[~blank]


def _split_part(
    body: list[str], first: int, separator: str, quoting: bool, layout: Layout
) -> tuple[pa.Table, list[int]]:
    """The cells of the lines from row `first` on, and the numbers of the comments that were left out."""
    odd_rows: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd_rows.append(row)
        return "skip" if _is_filler(row.text, layout) else "error"

    names = [str(position) for position in range(layout.width)]
    block_size = min(2**30, max(2**24, 256 * max(map(len, body))))
    try:
        cells = pyarrow.csv.read_csv(
            pa.py_buffer("\n".join([*body, ""]).encode()),
            # Without threads, Arrow knows the number of a ragged row.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=block_size),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=quoting,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        if not odd_rows:
            raise InputError(
                f"The rows cannot be split; look for an unclosed quote: {first_line(error)}."
            ) from error
        row = odd_rows[-1]
        line = layout.start + first + body.index(row.text.split("\n")[0], row.number - 1) + 1
        cause = (
            "an unclosed quote" if "\n" in row.text else "a cut or joined row, or a separator inside a cell"
        )
        raise InputError(
            f"Line {line} has {counted(row.actual_columns, 'cell')}, but other rows have {layout.width:,}. "
            f"Look for {cause}, or give --separator or --skip-rows."
        ) from error
    return cells, [first + row.number - 1 for row in odd_rows]


def _unclosed_quote(cells: pa.Table, separator: str) -> int | None:
    """The first row with a cell that holds what looks like further whole rows."""
    mark = re.escape(separator)
    row_inside = rf"\n(?:[^\n{mark}]*{mark}){{{min(cells.num_columns - 1, 100)},}}[^\n]*\n"
    found = np.any(
        [pc.match_substring_regex(column, row_inside).to_numpy() for column in cells.columns], axis=0
    )
    return int(found.argmax()) if found.any() else None


def _is_empty(column: pa.ChunkedArray) -> np.ndarray:
    return pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()
