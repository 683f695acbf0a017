"""NumPy's .npy files, which hold only the values, in their own shape."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from aebound.data.write.part import AddPart, Destination, Part


@contextmanager
def writer(to: Destination) -> Iterator[AddPart]:
    rows = 0

    def add(part: Part) -> None:
        nonlocal rows
        values = np.ascontiguousarray(part.values)
        rows += len(values)
        # NumPy pads the header so that the number of rows can grow in place.
        header = np.lib.format.header_data_from_array_1_0(values) | {"shape": (rows, *values.shape[1:])}
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header)
        file.seek(0, os.SEEK_END)
        file.write(values.data)  # `tofile` can lose its last bytes on a full disk, and say nothing.

    with to.path.open("wb") as file:
        yield add
