"""MNIST's format: two zero bytes, a type, the number of axes, their lengths, and big-endian values."""

import math
import struct
from pathlib import Path

import numpy as np

from aebound.data.options import ReadOptions
from aebound.data.read.binary import check_claim, mismatch, open_unpacked
from aebound.data.read.table import Table, array_table

_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def read(path: Path, options: ReadOptions) -> Table:
    return array_table(read_idx(path))


def read_idx(path: Path) -> np.ndarray:
    size = path.stat().st_size
    with open_unpacked(path) as file:
        _, _, code, axes = file.read(4)
        shape, dtype = struct.unpack(f">{axes}I", file.read(4 * axes)), np.dtype(_DTYPES[code])
        check_claim(shape, dtype, file, size, size)
        claimed = math.prod(shape) * dtype.itemsize
        # Asking for one byte more finds surplus data, and makes gzip verify its checksum.
        data = file.read(claimed + 1)
    if len(data) != claimed:
        raise mismatch(shape, "less" if len(data) < claimed else "more")
    return np.frombuffer(data, dtype).reshape(shape).copy()
