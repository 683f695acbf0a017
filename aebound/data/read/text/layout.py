"""Work out from its first lines how a text table is laid out: where it starts, and what its names are."""

import csv
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from aebound._util.wording import counted, first_line, quoted
from aebound.data.limits import check_columns
from aebound.data.options import ReadOptions
from aebound.data.read.text.cells import Row, parse_rows, usual_width
from aebound.data.read.text.header import first_row_is_header, is_row_of_codes
from aebound.data.read.text.numerals import is_missing, rough_number
from aebound.data.read.text.separators import SEPARATORS, find_separator
from aebound.errors import InputError

_SAMPLE_ROWS = 100
_MIN_SAMPLE_ROWS = 12
_SAMPLE_CHARACTERS = 100_000
_MAX_TITLE_LINES = 50_000  # An ARFF file has a line for each column.
_MAX_CAPTIONS = 2


@dataclass(frozen=True)
class Layout:
    """`start` is the number of lines above the first row of data, and `width` the cells in such a row."""

    separator: str
    names: list[str] | None
    start: int
    width: int
    notes: list[str]


def find_layout(lines: list[str], options: ReadOptions, known: Sequence[str] | None) -> Layout:
    """`known` is None for a first file. For a second, it holds the names that the first one had."""
    skipped = options.skip_rows or 0
    stop = _sample_end(lines, skipped)
    separator = options.separator_mark or find_separator(lines, skipped, stop)
    try:
        rows = parse_rows(lines, separator, skipped, stop)
    except csv.Error as error:
        raise InputError(
            f"The first lines cannot be split into cells ({first_line(error)}). Look for an unclosed quote, "
            "or give --separator."
        ) from error
    if not rows:
        raise InputError("The file holds no rows.")
    width = usual_width(rows)
    top = _find_top(rows, width) if options.skip_rows is None else 0
    first, *body = rows[top:]
    notes = []
    if top:
        notes.append(f"Skipped {counted(first.line, 'line')} above the table. --skip-rows changes that.")

    counted_rows = options.header_rows
    captions = _captions(first, body, width) if counted_rows is None else body[: max(0, counted_rows - 1)]
    body = [row for row in body[len(captions) :] if len(row.cells) == width]
    cells = _align(first, body, width)
    has_header = options.has_header
    if has_header is None:
        quoted_alone = _quotes_numbers(first, lines) and not any(_quotes_numbers(row, lines) for row in body)
        has_header = first_row_is_header(
            cells, [row.cells for row in body], line=first.line + 1, quoted_alone=quoted_alone, known=known
        )
        if has_header and first.only_numbers and cells[0] and not quoted_alone:
            notes.append(f"Line {first.line + 1} was read as column names. If it is data, use --header no.")
    if not has_header:
        return Layout(separator, None, first.line, width, notes)
    if not body:
        raise InputError(f"The file holds no rows of numbers, only {quoted(lines[first.line])}.")
    if counted_rows is None:
        for row in captions:
            notes.append(f"Skipped line {row.line + 1}, which holds no numbers: {quoted(lines[row.line])}.")
        for row in [] if options.transpose else _rows_of_codes(body, 1 + len(captions), lines):
            captions.append(row)
            notes.append(
                f"Skipped line {row.line + 1}, which holds codes for the columns: {quoted(lines[row.line])}. "
                f"If it is data, use --header {len(captions)}."
            )
    return Layout(separator, cells, (captions or [first])[-1].end, width, notes)


def _rows_of_codes(body: list[Row], header_rows: int, lines: list[str]) -> list[Row]:
    """The first rows, if they hold a code for each column and are no data."""
    below = [row.cells for row in body[_MAX_CAPTIONS:]]
    codes: list[Row] = []
    for row in body[:_MAX_CAPTIONS]:
        verdict = is_row_of_codes(row.cells, below)
        if verdict is None and is_row_of_codes(row.cells, [r.cells for r in body[len(codes) + 1 :]]) is None:
            above = header_rows + len(codes)
            raise InputError(
                f"Line {row.line + 1} could be data, or codes for the columns: {quoted(lines[row.line])} is "
                f"unlike the rows below. Use --header {above + 1} to skip it, or --header {above} to keep it."
            )
        if not verdict:
            break
        codes.append(row)
    return codes


def _sample_end(lines: list[str], start: int) -> int:
    """Take lines until enough of them look like data, however long the title is."""
    rows = characters = 0
    stop = min(len(lines), start + _MAX_TITLE_LINES)
    for index in range(start, stop):
        line = lines[index]
        check_columns(max(map(line.count, SEPARATORS.strip(" "))) + 1)
        if not line.startswith(("#", "%", "@")) and re.search(r"\d", line):
            rows, characters = rows + 1, characters + len(line)
        if rows >= _SAMPLE_ROWS or (rows >= _MIN_SAMPLE_ROWS and characters >= _SAMPLE_CHARACTERS):
            return index + 1
    return stop


def _find_top(rows: list[Row], width: int) -> int:
    """The index of the header, or of the first row of data if there is none."""
    for index, row in enumerate(rows[:-1]):
        if row.cells[0].lower() == "@data":  # The end of an ARFF preamble.
            return index + 1
    full = max(_extent(row) for row in rows if len(row.cells) == width)
    fitting = [i for i, row in enumerate(rows) if _fits(row, width, full)]
    data = [i for i in fitting if rows[i].numbers and (len(rows[i].cells) == width or rows[i].only_numbers)]
    if not data:
        return 0
    # In a narrow table, details such as "Year,2024" look like data, until a gap and a header follow them.
    for index, row in enumerate(rows[:20]):
        if len(row.numbers) > 1 or row.only_numbers:
            break
        repeated = any(row.cells == above.cells for above in rows[:index])
        if index > data[0] and index + 1 in data and _follows_gap(rows, index) and not repeated:
            return index if _is_caption(row, rows[index + 1]) else data[0]

    headers = [i for i in fitting if i < data[0] and not all(map(is_missing, rows[i].cells[1:] or ["name"]))]
    # A gap ends a title. A header has more distinct names than headings above it or units below it.
    gap = max(
        (i for i in headers if _follows_gap(rows, i) and _is_caption(rows[i], rows[data[0]])), default=0
    )
    return max(
        (i for i in headers if i >= gap),
        key=lambda i: (len(set(rows[i].cells[: _extent(rows[i])])), len(rows[i].cells) == width),
        default=data[0],
    )


def _extent(row: Row) -> int:
    return max(j for j, cell in enumerate(row.cells) if cell) + 1


def _follows_gap(rows: list[Row], index: int) -> bool:
    return index > 0 and rows[index].line > rows[index - 1].end


def _fits(row: Row, width: int, full: int) -> bool:
    """Whether this can be part of the table, and not a title, even one padded with separators."""
    if row.only_numbers:
        return True  # Numbers are never skipped.
    # A comment can be the header, if it has a name for each column. Its mark may be a cell of its own.
    if row.cells[0].startswith(("#", "%")) and len(row.cells) - (len(row.cells[0]) == 1) != width:
        return len(row.cells) == width and row.cells[0] == "#" and not row.numbers
    if row.cells[0].endswith(":") and _extent(row) <= 2:
        return False
    return full < 2 * _extent(row) and _extent(row) <= width + 1


def _is_caption(row: Row, data: Row) -> bool:
    """Whether a row has words, or the dashes that stand for "no unit", above most of another's numbers."""
    above = [top for top, cell in zip(row.cells, data.cells, strict=False) if rough_number(cell) is not None]
    return (
        not row.numbers
        and 2 * sum(top.startswith("-") or not is_missing(top) for top in above) >= len(above) > 0
    )


def _captions(first: Row, body: list[Row], width: int) -> list[Row]:
    """Units, or a second level of names, between the header and the numbers."""
    data = next((row for row in body if row.numbers), None)
    if data is None or first.numbers or width == 1 or len(data.numbers) < 2:
        return []
    return list(itertools.takewhile(lambda row: _is_caption(row, data), body[:_MAX_CAPTIONS]))


def _align(first: Row, body: list[Row], width: int) -> list[str]:
    """The first row's cells, one above each column."""
    cells = list(first.cells)
    # numpy.savetxt writes its header as a comment.
    if len(cells) == width + 1 and cells[0] in ("#", "%"):
        del cells[0]
    cells[0] = re.sub(r"^[#%] ", "", cells[0])
    while len(cells) > width and not cells[-1]:
        cells.pop()
    while len(cells) < width and not any(row.cells[len(cells)] for row in body):
        cells.append("")
    if len(cells) == width - 1 and _are_row_names([row.cells[0] for row in body]):
        cells.insert(0, "")  # R gives them no name.
    if len(cells) != width:
        raise InputError(
            f"Line {first.line + 1} has {counted(len(cells), 'cell')}, but the rows below it have {width:,}. "
            f"If it is a title, use --skip-rows {first.end}; otherwise correct it, or give --separator."
        )
    return cells


def _are_row_names(cells: list[str]) -> bool:
    counter = any(cells == [str(start + i) for i in range(len(cells))] for start in (0, 1))
    # Rows keep their numbers when some are chosen or shuffled.
    numbered = len(set(cells)) == len(cells) >= 8 and all(map(str.isdecimal, cells))
    return counter or numbered or all(rough_number(cell) is None for cell in cells)


def _quotes_numbers(row: Row, lines: list[str]) -> bool:
    # A number with a comma needs its quotes anyway.
    plain = [cell for cell in row.cells[-3:] if "," not in cell and rough_number(cell) is not None]
    return bool(plain) and all(f'"{cell}"' in lines[row.line] for cell in plain)
