"""Find what separates the cells of a text table. `csv.Sniffer` takes decimal commas for separators."""

import csv
import re

from aebound._util.wording import quoted
from aebound.data.read.text.cells import Row, parse_rows, usual_width
from aebound.data.read.text.numerals import rough_number
from aebound.errors import InputError

SEPARATORS = "\t;|, "  # In order of preference.
_ROWS_TO_JUDGE = 50


def find_separator(lines: list[str], start: int, stop: int) -> str:
    """The separator that leaves the most digits inside numbers, over the last of the lines given."""
    text = "\n".join(lines[start:stop])
    scores: dict[str, float] = {}
    splitting: dict[str, list[Row]] = {}
    for separator in SEPARATORS:
        if separator not in text and separator != ";":  # A semicolon also stands for a single column.
            continue
        try:
            rows = parse_rows(lines, separator, start, stop)[-_ROWS_TO_JUDGE:]
        except csv.Error:
            continue
        usual = _usual_rows(rows)
        if separator == " " and _spaces_are_text(rows, splitting):
            continue
        scores[separator] = sum(len(re.findall(r"\d", "".join(row.numbers))) for row in usual)
        if (
            scores[separator]
            and len(usual[0].cells) > 1
            and 2 * len(usual) >= sum(bool(r.numbers) for r in rows)
        ):
            splitting[separator] = rows
            # Text holds commas, with numbers between them, more often than it holds the others.
            scores[separator] *= 1.01 if separator in ", " else 2
    best = max(scores, key=scores.__getitem__, default=",")
    if best == "," and best in splitting:
        _check_not_decimal_commas(splitting[best], lines)
    return best


def _usual_rows(rows: list[Row]) -> list[Row]:
    width = usual_width(rows)
    return [row for row in rows if len(row.cells) == width]


def _spaces_are_text(rows: list[Row], splitting: dict[str, list[Row]]) -> bool:
    """Spaces give way to any other separator that works, except to commas that are all decimal marks."""
    if splitting.keys() != {","}:
        return bool(splitting)
    cells = [cell for row in rows if row.numbers for cell in row.cells if "," in cell]
    if not cells or any(rough_number(cell) is None for cell in cells):
        return True
    return len(_usual_rows(splitting[","])) > len(_usual_rows(rows))


def _check_not_decimal_commas(rows: list[Row], lines: list[str]) -> None:
    """Lines such as 1,5 are two columns, unless they have one name or one of them reads 1,05."""
    data = [row for row in rows if row.numbers]
    if not all(re.fullmatch(r"-?\d+(,\d+)?", lines[row.line].strip()) for row in data):
        return
    worded = [line for line in lines[: data[0].line] if re.search(r"[^\W\d]", line)]
    if (worded and "," not in worded[-1]) or any(re.match(r"0\d", row.cells[-1]) for row in data):
        example = next(row for row in data if len(row.cells) == 2)
        raise InputError(
            f"Line {example.line + 1}, {quoted(lines[example.line])}, could be two numbers or one with a "
            "decimal comma. Use --separator comma for two columns, or --separator semicolon for one."
        )
