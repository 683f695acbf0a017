"""Turn columns of text into numbers, as people and spreadsheets write them. Arrow does the conversion."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from aebound._util.blocks import row_blocks
from aebound._util.spelling import read_option
from aebound._util.threads import in_threads
from aebound._util.wording import column_phrase, counted, is_positional, quoted
from aebound.data.options import ReadOptions
from aebound.data.read.table import Table

_MISSING = (
    r"|[-–—?.]|--+|na|n/a|n\.a\.|<na>|null|none|missing|\\n|[+-]?(nan|inf|infinity|∞)"
    r"|#(n/a|na|nv|div/0!|value!|num!|ref!|name\?|null!)"
)
_CURRENCY = "[$€£¥₹]"
# Applied in order, to leave a sign, digits and marks.
_REWRITES = (
    ("−", "-"),
    (r'^="(.*)"$|^\x27(.*)$', r"\1\2"),  # How spreadsheets are told to keep a number as text.
    ("[\u00a0\u202f\u2009]", " "),
    (rf" ?{_CURRENCY} ?", ""),
    (r"^\(([\d.,' ]+%?)\)$|^([\d.,' ]*\d)-$", r"-\1\2"),  # Accountants' negative numbers.
    (r"(\d)[dD]([+-]\d+)$", r"\1e\2"),  # Fortran's exponent.
    ("(?i)^true$", "1"),
    ("(?i)^false$", "0"),
)
PLAIN_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"


def _number_pattern(decimal: str, grouping: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{grouping} '’]\d{{3}})+)"
    return rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?( ?%)?"


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_ANY_NUMBER = re.compile(f"(?P<point>{_NUMBER['.']})|{_NUMBER[',']}", re.ASCII)
_ORNAMENT = {".": re.compile("[, '’%]"), ",": re.compile("[. '’%]")}
_ANY_MISSING = re.compile(_MISSING, re.IGNORECASE)
_COMPILED_REWRITES = [(re.compile(pattern), replacement) for pattern, replacement in _REWRITES]


def is_missing(cell: str) -> bool:
    return _ANY_MISSING.fullmatch(cell.strip()) is not None


def missing_cells(cells: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return _matches(cells, _MISSING)


def rough_number(cell: str) -> float | None:
    """The value of one cell if it is a number in either notation. Good enough to work out a layout."""
    cell = cell.strip()
    if not (found := _ANY_NUMBER.fullmatch(cell)):
        for pattern, replacement in _COMPILED_REWRITES:
            cell = pattern.sub(replacement, cell)
        if not (found := _ANY_NUMBER.fullmatch(cell)):
            return None
    return float(_ORNAMENT["." if found["point"] else ","].sub("", cell).replace(",", "."))


@dataclass(frozen=True)
class _Reading:
    """A column's cells, and which of them are numbers under each decimal mark."""

    cells: pa.ChunkedArray
    missing: np.ndarray
    declared: np.ndarray
    valid: dict[str, np.ndarray]

    @property
    def is_text(self) -> bool:
        numbers = np.count_nonzero(self.valid["."] | self.valid[","])
        present = np.count_nonzero(~self.missing & ~self.declared)
        # Readings such as <0.1 are no numbers, but neither do they make a column text.
        if 0 < 2 * numbers < present:
            numbers += np.count_nonzero(_matches(self.cells, r"[<>≤≥]=? ?[\d.,]+"))
        return bool(numbers == 0 or 2 * numbers < present)

    @property
    def mark(self) -> str | None:
        """The decimal mark that more cells need, if any cell needs one."""
        points, commas = (np.count_nonzero(self.valid[mark]) for mark in ".,")
        return None if (self.valid["."] == self.valid[","]).all() else "." if points >= commas else ","


def parse_columns(
    table: Table, columns: Mapping[int, pa.ChunkedArray], options: ReadOptions, separator: str = ","
) -> None:
    """Fill in the table's numbers, text columns and faults at the positions of `columns`."""

    def first_look(position: int) -> _Reading | None:
        """None for a column of plain numbers, which is filled in at once."""
        cells = columns[position]
        try:
            # A failing cast is slow, so a few cells go first.
            cells[:8].cast(pa.float64())
            table.numbers[:, position] = cells.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            return _read(cells, options)
        return None

    readings, plain = {}, []
    for position, reading in zip(columns, _for_columns(first_look, list(columns), table), strict=True):
        if reading is None:
            plain.append(position)
        elif not reading.is_text or (reading.declared.any() and (reading.declared | reading.missing).all()):
            readings[position] = reading
        elif reading.missing.all():
            table.numbers[:, position] = np.nan
        else:
            table.text_columns.add(position)

    marks = {reading.mark for reading in readings.values()} - {None}
    if "," in marks or options.decimal_mark == "," or (separator == ";" and options.decimal is None):
        # Here 1.234 may be over a thousand, so the plain columns need a second look.
        for position in plain:
            if options.decimal is None and _needs_point(columns[position]):
                marks.add(".")
            else:
                readings[position] = _read(columns[position], options)
    elif any((table.numbers[:, j] != np.rint(table.numbers[:, j])).any() for j in plain if readings):
        marks.add(".")
    table_mark = marks.pop() if len(marks) == 1 else None
    point_is_usual = separator != ";" and not marks

    def convert(position: int) -> None:
        mark = options.decimal_mark or readings[position].mark or table_mark
        _convert(table, position, readings[position], mark, point_is_usual, options)

    _for_columns(convert, list(readings), table)


def _for_columns(function: Callable[[int], Any], positions: list[int], table: Table) -> list[Any]:
    """Short columns go to a thread many at a time."""
    bands = (positions[band] for band in row_blocks(table.numbers.T[: len(positions)]))
    return [result for band in in_threads(lambda band: list(map(function, band)), bands) for result in band]


def _needs_point(cells: pa.ChunkedArray) -> bool:
    head = cells[:64]
    return bool((_matches(head, _NUMBER["."]) & ~_matches(head, _NUMBER[","])).any())


def _matches(cells: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, f"^({pattern})$", ignore_case=True).to_numpy(zero_copy_only=False)


def _read(cells: pa.ChunkedArray, options: ReadOptions) -> _Reading:
    cells = pc.utf8_trim_whitespace(cells)
    words = [word.strip() for word in options.missing_words if not re.fullmatch(r"[-+.\deE]*\d", word)]
    declared = pc.is_in(cells, pa.array(words, cells.type)).to_numpy()
    valid = {mark: _matches(cells, pattern) for mark, pattern in _NUMBER.items()}
    # A number is not missing, and no rewrite changes it, so only the other cells need a closer look.
    odd, missing = ~(valid["."] | valid[","]), np.zeros(len(cells), bool)
    if odd.any():
        missing[odd] = _matches(cells.filter(odd), _MISSING)
    if (odd & ~missing).any():
        for pattern, replacement in _REWRITES:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
        valid = {mark: _matches(cells, pattern) for mark, pattern in _NUMBER.items()}
    return _Reading(cells, missing, declared, {mark: found & ~declared for mark, found in valid.items()})


def _convert(
    table: Table,
    position: int,
    reading: _Reading,
    mark: str | None,
    point_is_usual: bool,
    options: ReadOptions,
) -> None:
    valid = reading.valid[mark or "."]
    cells = reading.cells.filter(pa.array(valid))
    digits, ornaments = cells, _ORNAMENT[mark or "."].pattern
    if pc.any(pc.match_substring_regex(cells, ornaments)).as_py():  # Far quicker than replacing nothing.
        digits = pc.replace_substring_regex(cells, ornaments, "")
    numbers = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
    table.numbers[:, position] = np.nan
    table.numbers[valid, position] = np.where(pc.ends_with(cells, "%").to_numpy(), numbers / 100, numbers)
    if reading.declared.any():
        table.declared_missing[position] = reading.declared

    label = table.labels[position]

    def place(row: int) -> str:
        cell = quoted(table.column(position)[row].as_py().strip())
        return f"{cell} at {table.describe_row(row)}, {column_phrase(label)}"

    strays = ~(valid | reading.missing | reading.declared)
    if strays.any():
        row = int(strays.argmax())
        count = "" if strays.sum() == 1 else f" ({counted(int(strays.sum()), 'cell')} of the column are not)"
        if (reading.valid["."] | reading.valid[","])[row]:
            cause = f"is not a number with a decimal {'comma' if mark == ',' else 'point'}{count}"
            fix = "Correct the cell" + (f", or check {read_option('decimal')}" if options.decimal else "")
        else:
            cause = f"is not a number{count}"
            word = reading.cells[row].as_py()
            mention = read_option("missing_value", word if quoted(word)[1:-1] == word else None)
            fix = f"Correct the cell, or mark it with {mention}"
        by_name = label.isprintable() and not is_positional(label) and re.match(r"[^\d-]", label)
        drop = read_option("drop", label if by_name else position)
        table.faults[position] = f"{place(row)} {cause}. {fix}, or leave the column out with {drop}."
    elif mark is None:
        unclear = valid & _matches(reading.cells, ".*,.*" if point_is_usual else ".*[.,].*")
        if unclear.any():
            table.faults[position] = (
                f"{place(int(unclear.argmax()))} could hold a decimal mark or a thousands separator. "
                f"Say which mark is the decimal one with {read_option('decimal', 'point')} "
                f"or {read_option('decimal', 'comma')}."
            )


def plain_numbers(cells: pa.Array, fault: Callable[[int, str], Exception]) -> np.ndarray:
    """Numbers as programs print them, or NaN if missing. `fault` takes a bad one's place and text."""
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.float64()).to_numpy()
    cells = pc.if_else(missing_cells(cells), "nan", cells)
    if (bad := pc.index(pc.match_substring_regex(cells, f"^({PLAIN_NUMBER}|nan)$"), False).as_py()) >= 0:
        raise fault(bad, cells[bad].as_py())
    return cells.cast(pa.float64()).to_numpy()
