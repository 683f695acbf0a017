"""Arrays on disk: .npy, .npz and IDX. Headers are checked before data is read, and nothing is unpickled."""

import gzip
import math
import struct
import zipfile
from io import RawIOBase
from pathlib import Path
from typing import IO, cast

import numpy as np

from aebound._util.wording import listing
from aebound.data import limits
from aebound.data.read.table import Table, array_table
from aebound.errors import InputError

GZIP_MAGIC = b"\x1f\x8b"
NPY_MAGIC = b"\x93NUMPY"
IDX_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_USUAL_KEYS = ("x", "x_train", "data", "images", "features")
_MAX_DEFLATE_RATIO = 1032


def open_unpacked(path: Path) -> IO[bytes]:
    """The bytes of a file, through gzip if it is compressed."""
    with path.open("rb") as file:
        compressed = file.read(2) == GZIP_MAGIC
    return cast(IO[bytes], gzip.open(path)) if compressed else path.open("rb")


def is_parquet(start: bytes) -> bool:
    """A text table may also start with these letters, as the name of a column."""
    return start.startswith(b"PAR1") and not start[4:5].isalnum() and start[4:5] not in b",;\t "


def read_into(array: np.ndarray, file: IO[bytes], offset: int) -> None:
    """Fill a contiguous array. Unlike a memory map, this leaves no other part of the file resident."""
    file.seek(offset)
    if cast(RawIOBase, file).readinto(array.reshape(-1).view(np.uint8).data) != array.nbytes:
        raise InputError("The file became shorter while it was being read. Start again.")


def read_npy(path: Path) -> np.ndarray:
    with open_unpacked(path) as file:
        return _load(
            file, path.stat().st_size, None if isinstance(file, gzip.GzipFile) else path.stat().st_size
        )


def read_npz(path: Path, key: str | None) -> Table:
    """One array of an archive. Others with one value for each of its rows, such as labels, go beside it."""
    with zipfile.ZipFile(path) as archive:
        members = {
            m.filename.removesuffix(".npy"): m for m in archive.infolist() if m.filename.endswith(".npy")
        }
        if not members:
            raise InputError(
                "This archive holds no NumPy arrays. Save a spreadsheet as CSV, or a tensor with numpy.save; "
                "unpack any other archive first."
            )
        if {"indices", "indptr", "format"} <= members.keys():
            raise InputError("This is a sparse matrix. Save it with numpy.save(path, matrix.toarray()).")
        headers = {}
        for name, member in members.items():
            with archive.open(member) as file:
                headers[name] = npy_header(file)[::2]

        def load(name: str) -> np.ndarray:
            with archive.open(members[name]) as file:
                return _load(file, members[name].compress_size, members[name].file_size)

        key = choose_key({name: shape for name, (shape, _) in headers.items()}, key)
        table = array_table(load(key))
        for name, (shape, dtype) in headers.items():
            if (
                name != key
                and shape in ((len(table.numbers),), (len(table.numbers), 1))
                and dtype.kind in "biufUSM"
            ):
                table.beside[name] = load(name).ravel().astype(str)
    if unused := [name for name in members if name != key and name not in table.beside]:
        table.notes.append(f"Read the array {key!r}, and not {listing(unused)}. --key chooses another.")
    return table


def choose_key(shapes: dict[str, tuple[int, ...]], key: str | None) -> str:
    """Which of several named arrays is the data."""
    if key is not None:
        if key not in shapes:
            raise InputError(f"--key {key!r} names no array. There are {listing(list(shapes))}.")
        return key
    tables = [name for name, shape in shapes.items() if math.prod(shape[1:]) > 1] or list(shapes)
    usual = [name for name in tables if name.lower() in _USUAL_KEYS]
    if len(usual or tables) != 1:
        raise InputError(f"Several arrays could be the data: {listing(tables)}. Choose one with --key NAME.")
    return (usual or tables)[0]


def read_idx(path: Path) -> np.ndarray:
    """MNIST's format: two zero bytes, a type, the number of axes, their lengths, and big-endian values."""
    size = path.stat().st_size
    with open_unpacked(path) as file:
        _, _, code, axes = file.read(4)
        shape, dtype = struct.unpack(f">{axes}I", file.read(4 * axes)), np.dtype(IDX_DTYPES[code])
        _check_claim(shape, dtype, size, None if isinstance(file, gzip.GzipFile) else size - file.tell())
        claimed = math.prod(shape) * dtype.itemsize
        # Asking for one byte more finds surplus data, and makes gzip verify its checksum.
        data = file.read(claimed + 1)
    if len(data) != claimed:
        raise _mismatch(shape, "less" if len(data) < claimed else "more")
    return np.frombuffer(data, dtype).reshape(shape).copy()


def _load(file: IO[bytes], packed: int, unpacked: int | None) -> np.ndarray:
    shape, _, dtype = npy_header(file)
    if dtype.hasobject:
        raise InputError(
            "The array holds pickled Python objects, which are never loaded, as they can run code. "
            "Save it as numbers: numpy.save(path, x.astype(float))."
        )
    _check_claim(shape, dtype, packed, None if unpacked is None else unpacked - file.tell())
    file.seek(0)
    return np.lib.format.read_array(file, allow_pickle=False)


def npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, whether the array is stored column by column, and the dtype."""
    major, _ = np.lib.format.read_magic(file)
    read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    return read_header(file)


def check_length(shape: tuple[int, ...], dtype: np.dtype, available: int) -> None:
    if math.prod(shape) * dtype.itemsize > available:
        raise _mismatch(shape, "less")
    limits.check_columns(math.prod(shape[1:]))


def _check_claim(shape: tuple[int, ...], dtype: np.dtype, packed: int, available: int | None) -> None:
    check_length(shape, dtype, packed * _MAX_DEFLATE_RATIO if available is None else available)
    limits.check_unpacking(packed, math.prod(shape) * dtype.itemsize)


def _mismatch(shape: tuple[int, ...], amount: str) -> InputError:
    return InputError(
        f"The header claims an array of shape {shape}, but the file holds {amount} data than that. "
        "It is truncated or damaged: copy or save it again."
    )
