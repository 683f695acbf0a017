"""The checked rows of a large file, on disk, in a form from which any of them can be read."""

import os
import tempfile
import weakref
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
        try:
            self._file.write(records.data)
            self._file.flush()
        except OSError as error:
            with suppress(OSError):
                self._file.close()  # Or it would try its last bytes again as the program ends.
            raise InputError(
                f"Streaming it needs {len(self.rows) * self.record.itemsize / 2**30:,.1f} GiB in "
                f"{tempfile.gettempdir()}: {error.strerror or first_line(error)}. Set TMPDIR to another disk."
            ) from error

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


@dataclass(frozen=True, eq=False)
class Stream:
    """A file that is too large to hold, and what one pass over all of it found.

    Attributes:
        rows, kept_rows: How many rows it has, and how many were not left out for missing values.
        extremes, extreme_rows: Each feature's least and greatest value and their rows, shape (2, features).
        dependent: Whether neighbouring rows are alike.
        version: Its size and the time of its last change.
    """

    stored: StoredRows
    rows: int
    kept_rows: int
    extremes: np.ndarray
    extreme_rows: np.ndarray
    dependent: bool
    version: tuple[int, int]
