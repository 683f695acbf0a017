"""Polars' and Arrow's tables, lazy frames, streams and single columns, as Arrow tables or arrays."""

import sys
from typing import Any

import numpy as np
import pyarrow as pa

from aebound._util.wording import first_line
from aebound.data import limits
from aebound.data.read.objects.passes import SHUFFLED, VARYING
from aebound.errors import InputError

_SAMPLE_ROWS = 1000
_NUMBER_BYTES = 8


def read_columnar(x: Any) -> tuple[pa.Table | np.ndarray, tuple[str, ...]]:
    """The rows, and notes."""
    notes: tuple[str, ...] = ()
    if isinstance(x, getattr(sys.modules.get("polars"), "LazyFrame", ())):
        x, notes = _collected(x)
    try:
        if hasattr(x, "count_rows"):
            scanner = x.scanner() if hasattr(x, "scanner") else x
            _check_size(scanner.count_rows(), scanner.head(_SAMPLE_ROWS))
            x = scanner.to_reader()
        rows = _chunked(x) if hasattr(x, "__len__") else _drained(x)
    except pa.ArrowException as error:
        raise InputError(f"Arrow cannot read this {type(x).__name__}: {first_line(error)}") from error
    if isinstance(rows, pa.Table):
        return rows, notes
    if pa.types.is_struct(rows.type):
        return pa.Table.from_struct_array(rows), notes
    return _column_rows(rows), notes


def _chunked(x: Any) -> pa.Table | pa.ChunkedArray:
    if hasattr(x, "columns"):
        return pa.table(x)
    return pa.chunked_array(x if hasattr(x, "__arrow_c_stream__") else [pa.array(x)])


def _column_rows(column: pa.ChunkedArray) -> np.ndarray:
    """A column of vectors has no names to match, so it is an array."""
    if isinstance(column.type, pa.FixedShapeTensorType) and not column.null_count:
        return column.combine_chunks().to_numpy_ndarray()
    cells = column.to_numpy()
    if cells.dtype != object or not any(isinstance(cell, np.ndarray) for cell in cells):
        return cells
    if len({np.shape(cell) for cell in cells}) > 1:
        raise InputError("The column's vectors differ in length, or some are missing. Pad or remove them.")
    return np.stack(list(cells))


def _drained(stream: Any) -> pa.Table:
    reader, batches, size = pa.RecordBatchReader.from_stream(stream), [], 0
    for batch in reader:
        size += max(batch.nbytes, _NUMBER_BYTES * batch.num_rows * batch.num_columns)
        limits.check_bytes(2 * size)
        batches.append(batch)
    return pa.Table.from_batches(batches, reader.schema)


def _check_size(count: int, head: pa.Table) -> None:
    limits.check_columns(head.num_columns)
    limits.check_bytes(count * max(head.nbytes // max(1, len(head)), _NUMBER_BYTES * head.num_columns))


def _collected(query: Any) -> tuple[Any, tuple[str, ...]]:
    """A join, a grouping or `unique` gives its rows in another order each time."""
    polars = sys.modules["polars"]
    try:
        count = query.select(polars.len()).collect(engine="streaming").item()
        _check_size(count, pa.table(query.head(_SAMPLE_ROWS).collect(engine="streaming")))
        frame, again = query.collect(), query.collect()
    except polars.exceptions.PolarsError as error:
        raise InputError(f"Polars cannot run this query: {first_line(error)}") from error
    if frame.equals(again):
        return frame, ()
    frame, again = (each[each.hash_rows().arg_sort()] for each in (frame, again))
    return frame, (SHUFFLED if frame.equals(again) else VARYING,)
