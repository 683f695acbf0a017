"""HDF5 files: one array for the values, and one for each other column."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from aebound.data.read.named_arrays import NAMES_KEY
from aebound.data.write.part import AddPart, Destination, Part

_CHUNK_VALUES = 2**16


@contextmanager
def writer(to: Destination) -> Iterator[AddPart]:
    def add(part: Part) -> None:
        append(file, to.key, part.values)
        for name, cells in part.lists((to.key, NAMES_KEY)).items():
            append(file, plain_name(name), cells)

    with writing(to.path, "w") as file:
        if to.columns:
            append(file, NAMES_KEY, np.array(to.columns, object))
        yield add


@contextmanager
def writing(path: Path, mode: str) -> Iterator[h5py.File]:
    """Through Python's file, as HDF5's own cannot be closed once the disk is full."""
    with path.open(f"{mode[0]}+b") as stream, h5py.File(stream, mode) as file:
        yield file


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
