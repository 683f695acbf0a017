"""The checked rows of a large file, on disk, in a form from which any of them can be read."""

import os
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import numpy as np

from aebound._util.wording import first_line
from aebound.data.dataset import Dataset
from aebound.data.read.binary import read_into
from aebound.data.split.clues import group_hashes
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

    def add(self, part: Dataset, rows: range) -> None:
        """Store what was kept of the next `rows` of the source."""
        if self._original is not None:
            return
        records, kept = np.zeros(len(rows), self.record), part.source_rows - rows.start
        records["values"][kept], records["kept"][kept] = part.values, True
        if part.filled is not None:
            records["values"][kept] = np.where(part.filled, np.nan, part.values)
        for position, hashes in enumerate(group_hashes(part).values()):
            records["groups"][kept, position] = hashes
        try:
            self._file.write(records.data)
            self._file.flush()
        except OSError as error:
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
