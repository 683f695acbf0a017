"""What the readers of files share: gzip, reading in place, and checks of what a header claims."""

import gzip
import math
from io import RawIOBase
from pathlib import Path
from typing import IO, cast

import numpy as np

from aebound.data import limits
from aebound.errors import InputError

_GZIP_MAGIC = b"\x1f\x8b"
_MAX_DEFLATE_RATIO = 1032


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == _GZIP_MAGIC


def open_unpacked(path: Path) -> IO[bytes]:
    """The bytes of a file, through gzip if it is compressed."""
    return cast(IO[bytes], gzip.open(path)) if is_gzipped(path) else path.open("rb")


def read_into(array: np.ndarray, file: IO[bytes], offset: int) -> None:
    """Fill a contiguous array. Unlike a memory map, this leaves no other part of the file resident."""
    file.seek(offset)
    if cast(RawIOBase, file).readinto(array.reshape(-1).view(np.uint8).data) != array.nbytes:
        raise InputError("The file became shorter while it was being read. Start again.")


def check_claim(shape: tuple[int, ...], dtype: np.dtype, file: IO[bytes], packed: int, unpacked: int) -> None:
    """Check an array's header, at whose end `file` stands, before the memory is taken."""
    # A gzip file does not reliably state its unpacked size.
    available = packed * _MAX_DEFLATE_RATIO if isinstance(file, gzip.GzipFile) else unpacked - file.tell()
    check_length(shape, dtype, available)
    limits.check_unpacking(packed, math.prod(shape) * dtype.itemsize)


def check_length(shape: tuple[int, ...], dtype: np.dtype, available: int) -> None:
    if math.prod(shape) * dtype.itemsize > available:
        raise mismatch(shape, "less")
    limits.check_columns(math.prod(shape[1:]))


def mismatch(shape: tuple[int, ...], amount: str) -> InputError:
    return InputError(
        f"The header claims an array of shape {shape}, but the file holds {amount} data than that. "
        "It is truncated or damaged: copy or save it again."
    )
