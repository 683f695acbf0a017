"""Excel workbooks. Text is stored as text, so it is never a formula and keeps its leading zeros."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter

from aebound._util.files import scratch_folder
from aebound.data.write.part import AddPart, Destination, Part, is_text, python_values
from aebound.errors import InputError

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 2**20 - 1, 2**14, 2**15 - 1
_CELLS_AT_ONCE = 2**20


@contextmanager
def writer(to: Destination) -> Iterator[AddPart]:
    """Writing is slow, so none starts until all the rows are known to fit."""
    tables: list[pa.Table] = []

    def add(part: Part) -> None:
        tables.append(table := part.table(to.columns))
        _check(table.num_columns, _MOST_COLUMNS, "columns")
        _check(sum(map(len, tables)), _MOST_ROWS, "rows below its header")
        for texts in (pa.array(table.column_names), *filter(is_text, table.columns)):
            _check(pc.max(pc.utf8_length(texts)).as_py() or 0, _MOST_CHARACTERS, "characters in a cell")

    _check(len(to.columns or ()), _MOST_COLUMNS, "columns")
    yield add
    try:
        with scratch_folder() as scratch:
            book = xlsxwriter.Workbook(
                to.path, {"constant_memory": True, "use_zip64": True, "tmpdir": scratch}
            )
            _fill(book, "codes" if to.holds_codes else "rows", tables)
            book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from error


def _check(count: int, most: int, what: str) -> None:
    if count > most:
        raise InputError(f"A sheet holds at most {most:,} {what}, not {count:,}. Write .csv or .parquet.")


def _fill(book: xlsxwriter.Workbook, title: str, tables: list[pa.Table]) -> None:
    sheet, text, row = book.add_worksheet(title), book.add_format({"num_format": "@"}), 0
    for column, name in enumerate(tables[0].column_names if tables else ()):
        sheet.write_string(0, column, name, text)
    for table in tables:
        for batch in table.to_batches(max(1, _CELLS_AT_ONCE // table.num_columns)):
            for cells in zip(*map(python_values, batch.columns), strict=True):
                row += 1
                for column, cell in enumerate(cells):
                    if isinstance(cell, bool):
                        sheet.write_boolean(row, column, cell)
                    elif isinstance(cell, str) and cell:
                        sheet.write_string(row, column, cell, text)
                    elif isinstance(cell, int | float) and math.isfinite(cell):
                        sheet.write_number(row, column, cell)
