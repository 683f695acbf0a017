"""The checked rows of a large file, on disk, in a form from which any of them can be read."""

import os
import tempfile
import weakref
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from aebound._util.wording import first_line
from aebound.data.read.binary import read_into
from aebound.errors import InputError


class StoredRows:
    """One record for each of this host's `rows`: its `values` and, in a copy, `kept` and `groups`.

    In a copy, a missing value that is to be filled is NaN. `groups` has a hash for each of `group_hashes`.
    """

    checksum = 0  # A file has its own version.

    def __init__(self, file: IO[bytes], offset: int, record: np.dtype, rows: range) -> None:
        self._file, self._offset, self.record, self.rows = file, offset, record, rows
        self._original = self._version() if record.names == ("values",) else None
        weakref.finalize(self, file.close)

    @classmethod
    def in_place(cls, path: Path, offset: int, dtype: np.dtype, width: int, rows: range) -> StoredRows:
        record = np.dtype([("values", dtype, (width,))])
        return cls(path.open("rb", buffering=0), offset + rows.start * record.itemsize, record, rows)

    @classmethod
    def copy(cls, dtype: np.dtype, width: int, groupings: int, rows: range) -> StoredRows:
        """A temporary file for `add` to fill. It has no name, so it goes when the program ends."""
        record = np.dtype(
            [("values", dtype, (width,)), ("groups", np.uint64, (groupings,)), ("kept", bool)], align=True
        )
        return cls(tempfile.TemporaryFile(), 0, record, rows)

    def add(
        self, rows: range, kept_rows: np.ndarray, values: np.ndarray, groups: Iterable[np.ndarray]
    ) -> None:
        """Store what was kept of the next `rows` of the source."""
        records, kept = np.zeros(len(rows), self.record), kept_rows - rows.start
        records["values"][kept], records["kept"][kept] = values, True
        for position, hashes in enumerate(groups):
            records["groups"][kept, position] = hashes
        _append(self._file, records, len(self.rows) * self.record.itemsize)

    def read(self, starts: Iterable[int], length: int) -> tuple[np.ndarray, np.ndarray]:
        """The kept rows' records and numbers, in runs of `length`, as far as this host has them."""
        if self._original is not None and self._original != self._version():
            raise InputError(f"{self._file.name} changed while it was being streamed. Start again.")
        runs = [range(max(start, self.rows.start), min(start + length, self.rows.stop)) for start in starts]
        runs = list(filter(None, runs))
        count = sum(map(len, runs))
        records, numbers, done = np.empty(count, self.record), np.empty(count, np.int64), 0
        for run in runs:
            place = slice(done, done := done + len(run))
            offset = self._offset + (run.start - self.rows.start) * self.record.itemsize
            read_into(records[place], self._file, offset)
            numbers[place] = np.arange(run.start, run.stop)
        kept = slice(None) if self._original is not None else records["kept"]
        return records[kept], numbers[kept]

    def _version(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns


class SparseRows:
    """As a copy in `StoredRows`, without the zeros, which could take a hundred times the room."""

    def __init__(self, dtype: np.dtype, width: int, groupings: int, rows: range) -> None:
        self._record = np.dtype([("values", dtype, (width,)), ("groups", np.uint64, (groupings,))])
        self._entry = np.dtype([("column", np.int32), ("value", dtype)])
        # For each row, where its entries start and stop.
        self._spans = StoredRows.copy(np.dtype(np.int64), 2, groupings, rows)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._count = self.checksum = 0
        self.rows = rows
        weakref.finalize(self, self._file.close)

    def add(
        self, rows: range, kept_rows: np.ndarray, values: np.ndarray, groups: Iterable[np.ndarray]
    ) -> None:
        places = np.flatnonzero(values != 0)
        entries = np.empty(len(places), self._entry)
        entries["column"], entries["value"] = places % values.shape[1], values.ravel()[places]
        starts = self._count + np.searchsorted(places, np.arange(len(values) + 1) * values.shape[1])
        self._count += len(entries)
        self.checksum = zlib.crc32(entries.tobytes() + starts.tobytes(), self.checksum)
        share = (rows.stop - self.rows.start) / len(self.rows)
        _append(self._file, entries, self._count * self._entry.itemsize / share)
        self._spans.add(rows, kept_rows, np.column_stack([starts[:-1], starts[1:]]), groups)

    def read(self, starts: Iterable[int], length: int) -> tuple[np.ndarray, np.ndarray]:
        spans, numbers = self._spans.read(starts, length)
        first, stop = spans["values"].T
        ends = np.cumsum(stop - first)
        entries = np.empty(ends[-1] if len(ends) else 0, self._entry)
        # The entries of successive rows follow each other, and are read together.
        for run in np.split(np.arange(len(spans)), np.flatnonzero(first[1:] != stop[:-1]) + 1):
            if len(run):
                end, offset = ends[run[-1]], first[run[0]]
                place = slice(end - (stop[run[-1]] - offset), end)
                read_into(entries[place], self._file, offset * self._entry.itemsize)
        records = np.zeros(len(spans), self._record)
        records["values"][np.repeat(np.arange(len(spans)), stop - first), entries["column"]] = entries[
            "value"
        ]
        records["groups"] = spans["groups"]
        return records, numbers


def _append(file: IO[bytes], records: np.ndarray, needed: float) -> None:
    """`needed` is about how many bytes the file will have in the end."""
    try:
        file.write(records.data)
        file.flush()
    except OSError as error:
        with suppress(OSError):
            file.close()  # Or it would try its last bytes again as the program ends.
        raise InputError(
            f"Streaming it needs {needed / 2**30:,.1f} GiB in {tempfile.gettempdir()}: "
            f"{error.strerror or first_line(error)}. Set TMPDIR to another disk."
        ) from error


@dataclass(frozen=True, eq=False)
class Stream:
    """A file that is too large to hold, and what one pass over all of it found.

    Attributes:
        rows, kept_rows: How many rows it has, and how many were not left out for missing values.
        extremes, extreme_rows: Each feature's least and greatest value and their rows, shape (2, features).
        dependent: Whether neighbouring rows are alike.
        version: Its size and the time of its last change or, for a matrix in memory, a checksum.
    """

    stored: StoredRows | SparseRows
    rows: int
    kept_rows: int
    extremes: np.ndarray
    extreme_rows: np.ndarray
    dependent: bool
    version: tuple[int, int]
