"""Split lines into cells: a sample by `csv`, which takes ragged rows, and the whole table by Arrow."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from aebound._util.spelling import read_option
from aebound._util.threads import in_threads
from aebound._util.wording import counted, first_line
from aebound.data.limits import check_columns
from aebound.data.read.text.numerals import rough_number
from aebound.errors import InputError

_CELLS_TO_JUDGE = 60
_CHARACTERS_PER_PART = 2**21
_PRINTED_ARRAY = r"(?s)^\s*(\w+\()?\[.*[\])]\s*$"  # NumPy breaks its lines.
_QUOTED_CELL = re.compile(r'("(?<!\S")(?:[^"]|"")*"(?!\S))')


@dataclass(frozen=True)
class Row:
    """`line` is where the row starts and `end` where the next one does, both counted from 0."""

    line: int
    end: int
    cells: list[str]

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @cached_property
    def numbers(self) -> list[str]:
        """The numbers among the cells. Of a long row, only the two ends are looked at."""
        ends = self.filled[:_CELLS_TO_JUDGE] + self.filled[_CELLS_TO_JUDGE:][-_CELLS_TO_JUDGE:]
        return [cell for cell in ends if rough_number(cell) is not None]

    @property
    def only_numbers(self) -> bool:
        return len(self.numbers) == min(len(self.filled), 2 * _CELLS_TO_JUDGE)


def parse_rows(lines: list[str], separator: str, start: int, stop: int) -> list[Row]:
    """The rows between two lines that hold anything."""
    sample = map(_single_spaced, lines[start:stop]) if separator == " " else lines[start:stop]
    reader = csv.reader((line + "\n" for line in sample), delimiter=separator, skipinitialspace=True)
    rows, line = [], start
    for cells in reader:
        check_columns(len(cells))
        rows.append(Row(line, start + reader.line_num, [cell.strip() for cell in cells]))
        line = rows[-1].end
    return [row for row in rows if row.filled]


def usual_width(rows: list[Row]) -> int:
    """The length of the rows that hold the most numbers. Among equals the later wins, as headers vary."""
    weights = Counter[int]()
    for row in reversed(rows):
        weights[len(row.cells)] += 100 * len(row.numbers) + 1
    return max(weights, key=weights.__getitem__, default=0)


def is_filler(line: str, separator: str) -> bool:
    """Whether a line is blank, or a comment."""
    return not line.strip(f' \t\u00a0"{separator}') or line.startswith(("# ", "##", "% ", "//"))


def is_empty(column: pa.ChunkedArray) -> np.ndarray:
    return pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()


def split_table(
    lines: list[str], separator: str, start: int, stop: int, width: int
) -> tuple[pa.Table, np.ndarray]:
    """The cells of every row that is not blank, and the line on which each row starts."""
    body = lines[start:stop]
    quoting = any('"' in line for line in body)
    if separator == " ":
        body = list(map(_single_spaced, body))
    elif quoting and separator != "\t":
        # Arrow sees a quote only straight after the separator. The first branch steps over quoted cells.
        spaced = re.compile(rf'("[^"]*")|(?<={re.escape(separator)}) +(?=")')
        body = [spaced.sub(r"\1", line) if f'{separator} "' in line else line for line in body]
    # Without quotes each line is a row, so parts of the table can be split on their own.
    step = len(body) if quoting else max(1024, _CHARACTERS_PER_PART // (max(map(len, body)) + 1))
    parts = in_threads(
        lambda first: _split_part(body[first : first + step], start + first, separator, width, quoting),
        range(0, len(body), step),
    )
    cells = pa.concat_tables(part for part, _ in parts)
    fillers = [row - start for _, skipped in parts for row in skipped]

    line_numbers = start + 1 + np.delete(np.arange(cells.num_rows + len(fillers)), fillers)
    if cells.num_rows + len(fillers) < len(body):
        breaks = sum(pc.count_substring(column, "\n").to_numpy() for column in cells.columns)
        line_numbers += np.cumsum(breaks) - breaks
        if (swallowed := _unclosed_quote(cells, separator)) is not None:
            raise InputError(
                f"A quote on line {line_numbers[swallowed]} takes in the rows below it. Close it."
            )

    # A comment can have the right number of cells by chance.
    comments = pc.match_substring_regex(cells.column(0), "^(# |##)[^0-9]").to_numpy()
    blank = np.ones(cells.num_rows, bool)
    for column in cells.columns[::-1][: max(1, width - 1)]:
        if not (blank := blank & is_empty(column)).any() and cells.num_rows:
            return cells, line_numbers
    blank &= comments | is_empty(cells.column(0))
    if blank.all():
        raise InputError("The file holds no rows of numbers.")
    return cells.filter(pa.array(~blank)), line_numbers[~blank]


def _split_part(
    body: list[str], first: int, separator: str, width: int, quoting: bool
) -> tuple[pa.Table, list[int]]:
    """The cells of `body`, which starts at line `first`, and the numbers of the fillers left out."""
    odd_rows: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd_rows.append(row)
        return "skip" if is_filler(row.text, separator) else "error"

    names = [str(position) for position in range(width)]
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
        line = first + body.index(row.text.split("\n")[0], row.number - 1) + 1
        cause = (
            "an unclosed quote" if "\n" in row.text else "a cut or joined row, or a separator inside a cell"
        )
        raise InputError(
            f"Line {line} has {counted(row.actual_columns, 'cell')}, but other rows have {width:,}. "
            f"Look for {cause}, or give {read_option('separator')} or {read_option('skip_rows')}."
        ) from error
    return cells, [first + row.number - 1 for row in odd_rows]


def _unclosed_quote(cells: pa.Table, separator: str) -> int | None:
    """The first row with a cell that holds what looks like further whole rows, or the ends of two."""
    mark, width = re.escape(separator), cells.num_columns
    cell = rf"[^\n{mark}]*"
    row_inside = rf"\n(?:{cell}{mark}){{{min(width - 1, 100)},}}[^\n]*\n"
    number_inside = rf"(?:^|[\n{mark}]) *[-+]?[\d.,]*\d *[\n{mark}]"
    found = np.zeros(cells.num_rows, bool)
    for position, column in enumerate(cells.columns):
        column = pc.if_else(pc.match_substring_regex(column, _PRINTED_ARRAY), "", column)
        found |= pc.match_substring_regex(column, row_inside).to_numpy()
        # Ditto marks on two lines running take in the rest of one row, and the start of the next.
        for row in np.flatnonzero(pc.match_substring(column, "\n").to_numpy()):
            text = column[row].as_py()
            counts = [line.count(separator) for line in text.split("\n")]
            if counts == [width - 1 - position, position] and re.search(number_inside, text):
                found[row] = True
    return int(found.argmax()) if found.any() else None


def _single_spaced(line: str) -> str:
    """One space for each run of blanks outside quotes, as Arrow takes a single character for a separator."""
    if "  " not in line and line.isprintable():
        return line.strip()
    if '"' not in line:
        return " ".join(line.split())
    pieces = _QUOTED_CELL.split(line)
    pieces[::2] = [" ".join(unquoted.split()) for unquoted in pieces[::2]]
    return " ".join(filter(None, pieces))
