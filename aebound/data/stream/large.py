"""Files that are too large to hold, as a series of tables of bounded size."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from aebound.data import limits
from aebound.data.options import ReadOptions
from aebound.data.read import binary
from aebound.data.read.table import Table, array_table
from aebound.errors import InputError

_PART_BYTES = 2**24
_MOST_PART_ROWS = 2**17
_HEAD_ROWS = 2**12


@dataclass(frozen=True)
class LargeFile:
    """
    Attributes:
        size: The bytes that its rows would take in memory, at 4 or more for each value.
        read: Gives the tables that cover a range of rows, each of at most so many rows.
        stored: If whole rows follow each other in the file: the byte at which they start, and their dtype.
    """

    path: Path
    rows: int
    size: int
    read: Callable[[range, int], Iterator[Table]]
    stored: tuple[int, np.dtype] | None = None

    def rows_in(self, size: int) -> int:
        """How many rows take `size` bytes."""
        return max(1, size * self.rows // self.size)

    @cached_property
    def head(self) -> Table:
        """The first rows, from which the features are chosen."""
        return next(self._parts(range(min(self.rows, _HEAD_ROWS))))

    def parts(self, rows: range) -> Iterator[Table]:
        for table in self._parts(rows):
            if table.names != self.head.names:
                raise InputError(
                    f"From {table.describe_row(0)} on, the vectors in a column differ in length from the "
                    "first ones, or are all missing. Pad or remove them."
                )
            yield table

    def _parts(self, rows: range) -> Iterator[Table]:
        start = rows.start
        for table in self.read(rows, min(self.rows_in(_PART_BYTES), _MOST_PART_ROWS)):
            yield replace(table, first_row=start)
            start += len(table.numbers)


def open_large(path: Path, options: ReadOptions) -> LargeFile | None:
    """None unless this is a .npy or Parquet file that is large enough to stream."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(binary.NPY_MAGIC):
        return _open_npy(path)
    if binary.is_parquet(start):
        from aebound.data.read.parquet import measure_parquet, read_parquet_parts

        rows, size = measure_parquet(path)
        if size > limits.streaming_bytes():
            return LargeFile(path, rows, size, partial(read_parquet_parts, path, options))
    return None


def _open_npy(path: Path) -> LargeFile | None:
    with path.open("rb") as file:
        shape, by_column, dtype = binary.npy_header(file)
        offset = file.tell()
    size, width = math.prod(shape) * max(4, dtype.itemsize), math.prod(shape[1:])
    if dtype.kind not in "biuf" or size <= limits.streaming_bytes():
        return None
    binary.check_length(shape, dtype, path.stat().st_size - offset)

    def read(rows: range, most: int) -> Iterator[Table]:
        with path.open("rb", buffering=0) as file:
            for start in rows[::most]:
                part = np.empty((min(most, rows.stop - start), *shape[1:]), dtype, "F" if by_column else "C")
                if by_column:
                    for column, cells in enumerate(part.T.reshape(width, -1)):
                        binary.read_into(cells, file, offset + (column * shape[0] + start) * dtype.itemsize)
                else:
                    binary.read_into(part, file, offset + start * width * dtype.itemsize)
                yield array_table(part)

    return LargeFile(path, shape[0], size, read, None if by_column else (offset, dtype))
