"""Split single lines into cells, to work out the layout of a text table from a sample of it."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from aebound.data.limits import check_columns
from aebound.data.read.text.numerals import rough_number

CELLS_TO_JUDGE = 60
_SPACED_CELL = re.compile(r'"(?:[^"]|"")*"(?!\S)|\S+')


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
        ends = self.filled[:CELLS_TO_JUDGE] + self.filled[CELLS_TO_JUDGE:][-CELLS_TO_JUDGE:]
        return [cell for cell in ends if rough_number(cell) is not None]

    @property
    def only_numbers(self) -> bool:
        return len(self.numbers) == min(len(self.filled), 2 * CELLS_TO_JUDGE)


def parse_rows(lines: list[str], separator: str, start: int, stop: int) -> list[Row]:
    """The rows between two lines that hold anything."""
    sample = lines[start:stop]
    if separator == " ":
        sample, separator = list(map(spaces_to_tabs, sample)), "\t"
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


def spaces_to_tabs(line: str) -> str:
    """Neither Arrow nor `csv` takes any run of spaces and tabs for one separator."""
    return "\t".join(_SPACED_CELL.findall(line) if '"' in line else line.split())
