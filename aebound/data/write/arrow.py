"""The tables that Arrow writes: CSV, TSV, Parquet and Feather."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from aebound.data.read.table import as_text
from aebound.data.write.part import AddPart, Destination, Part, is_text, printable
from aebound.data.writing import FORMULA_START

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_SIGNED_NUMBER = r"[+-]\d+(?:\.\d+)?(?:[eE][+-]?\d+)?"


@contextmanager
def writer(to: Destination) -> Iterator[AddPart]:
    suffix = to.suffix
    arrow: Any = None

    def add(part: Part) -> None:
        nonlocal arrow
        table = part.table(to.columns)
        if suffix in _SEPARATORS:
            columns = [_defused(cells) if is_text(cells) else printable(cells) for cells in table.columns]
            table = pa.table(columns, names=list(_defused(table.column_names)))
        arrow = arrow or closing.enter_context(_opened(file, suffix, table))
        arrow.write_table(table)

    with to.path.open("wb") as file, ExitStack() as closing:
        yield add


def _opened(file: IO[bytes], suffix: str, table: pa.Table) -> Any:
    if suffix in _SEPARATORS:
        # Arrow quotes all text, which also tells names that are numbers from a row of data.
        options = pyarrow.csv.WriteOptions(delimiter=_SEPARATORS[suffix])
        return pyarrow.csv.CSVWriter(file, table.schema, write_options=options)
    if suffix == ".parquet":
        # Measured numbers seldom repeat, so a dictionary of them only costs time and space.
        texts = [name for name in table.column_names if is_text(table[name])]
        return pyarrow.parquet.ParquetWriter(file, table.schema, use_dictionary=texts)
    return pa.ipc.new_file(file, table.schema)


def _defused(column: Any) -> pd.Series:
    cells = as_text(column)
    return cells.mask(cells.str.match(FORMULA_START) & ~cells.str.fullmatch(_SIGNED_NUMBER), "'" + cells)
