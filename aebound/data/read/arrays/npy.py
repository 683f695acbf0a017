"""NumPy's .npy files, whole or in parts. Nothing is unpickled."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from aebound.data.options import ReadOptions
from aebound.data.read import binary
from aebound.data.read.table import Parts, Table, array_table
from aebound.errors import InputError


def read(path: Path, options: ReadOptions) -> Table:
    size = path.stat().st_size
    with binary.open_unpacked(path) as file:
        array = load_array(file, size, size)
    if array.dtype.names is None or array.ndim != 1:
        return array_table(array)
    from aebound.data.read.tables.frames import frame_table  # noqa: PLC0415

    return frame_table(array, options)


def open_parts(path: Path, options: ReadOptions) -> Parts | None:
    with path.open("rb") as file:
        shape, by_column, dtype = read_header(file)
        offset = file.tell()
    if dtype.kind not in "biuf" or not shape:
        return None
    binary.check_length(shape, dtype, path.stat().st_size - offset)
    size, width = math.prod(shape) * max(4, dtype.itemsize), math.prod(shape[1:])

    def tables(rows: range, most: int) -> Iterator[Table]:
        with path.open("rb", buffering=0) as file:
            for start in rows[::most]:
                part = np.empty((min(most, rows.stop - start), *shape[1:]), dtype, "F" if by_column else "C")
                if by_column:
                    for column, cells in enumerate(part.T.reshape(width, -1)):
                        binary.read_into(cells, file, offset + (column * shape[0] + start) * dtype.itemsize)
                else:
                    binary.read_into(part, file, offset + start * width * dtype.itemsize)
                yield array_table(part)

    return Parts(path, shape[0], size, tables, None if by_column else (offset, dtype))


def load_array(file: IO[bytes], packed: int, unpacked: int) -> np.ndarray:
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError(
            "The array holds pickled Python objects, which are never loaded, as they can run code. "
            "Save it as numbers: numpy.save(path, x.astype(float))."
        )
    binary.check_claim(shape, dtype, file, packed, unpacked)
    file.seek(0)
    return np.lib.format.read_array(file, allow_pickle=False)


def read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, whether the array is stored column by column, and the dtype."""
    major, _ = np.lib.format.read_magic(file)
    parse = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    return parse(file)
