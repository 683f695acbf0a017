"""HDF5 files: one array for the values, and one for each other column."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from aebound.data.read.arrays.named_arrays import NAMES_KEY
from aebound.data.write.part import AddPart, Destination, Part

_CHUNK_VALUES = 2**16


@contextmanager
def writer(to: Destination) -> Iterator[AddPart]:
    def add(part: Part) -> None:
        append(file, to.key, part.values)
        for name, cells in part.lists((to.key, NAMES_KEY)).items():
            append(file, plain_name(name), cells)
        draft.check()

    with writing(to.path, "w") as (file, draft):
        if to.columns:
            append(file, NAMES_KEY, np.array(to.columns, object))
        yield add


class Draft(io.FileIO):
    """HDF5 can crash once a write has failed, as on a full disk. So it is not told, and `check` raises."""

    def __init__(self, path: Path, mode: str) -> None:
        super().__init__(path, mode)
        self._error: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def check(self) -> None:
        if self._error is not None:
            raise self._error

    def write(self, content: Any) -> int:
        start = self.tell()
        rest = whole = memoryview(content).cast("B")
        try:
            self.check()
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._error = error.with_traceback(None)
            self._unwritten.append((start, bytes(whole)))
        return len(whole)

    def readinto(self, buffer: Any) -> int:
        start, view = self.tell(), memoryview(buffer).cast("B")
        count = super().readinto(view) or 0
        view[count:] = bytes(len(view) - count)
        for place, content in self._unwritten:
            first, stop = max(start, place), min(start + len(view), place + len(content))
            if first < stop:
                view[first - start : stop - start] = content[first - place : stop - place]
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._error = error
            return size or 0


@contextmanager
def writing(path: Path, mode: str) -> Iterator[tuple[h5py.File, Draft]]:
    with Draft(path, f"{mode[0]}+") as draft:
        with h5py.File(draft, mode) as file:
            yield file, draft
        draft.check()


def append(file: h5py.File, name: str, rows: np.ndarray) -> None:
    if name not in file:
        dtype, row = h5py.string_dtype() if rows.dtype == object else rows.dtype, rows.shape[1:]
        chunk = max(1, min(len(rows), _CHUNK_VALUES // math.prod(row)))
        file.create_dataset(name, (0, *row), dtype, maxshape=(None, *row), chunks=(chunk, *row))
    stored = file[name]
    stored.resize(len(stored) + len(rows), axis=0)
    stored[len(stored) - len(rows) :] = rows


def plain_name(name: str) -> str:
    """A slash would make a group, so another sign that looks like it stands in."""
    return name.replace("/", "∕") if name.strip(".") else f"{name}_"
