"""MATLAB's files before version 7.3. Later ones are HDF5."""

import math
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy import sparse
from scipy.io import matlab

from aebound._util.wording import first_line
from aebound.data import limits
from aebound.data.options import ReadOptions
from aebound.data.read.matrix import Matrix, dense_matrix
from aebound.data.read.named_arrays import chosen_matrix
from aebound.data.read.sparse import held_matrix
from aebound.data.read.table import Parts, Table
from aebound.errors import InputError

_HEADER_BYTES = 128
_COMPRESSED = 15


def read(path: Path, options: ReadOptions) -> Table:
    return _matrix(path, options).table(options)


def open_parts(path: Path, options: ReadOptions) -> Parts | None:
    """A variable is loaded whole, so only a sparse one gains from being streamed."""
    with _opened(path) as file:
        cells = [math.prod(shape) for _, shape, kind in matlab.whosmat(file) if kind in ("sparse", "logical")]
    if 8 * max(cells, default=0) <= limits.streaming_bytes():
        return None
    return _matrix(path, options).parts(path, options)


def with_doubt(matrix: Matrix) -> Matrix:
    """MATLAB's own habit is to stack images along the last axis."""
    if len(matrix.shape) < 3 or matrix.shape[-1] <= matrix.shape[0]:
        return matrix
    return replace(matrix, doubt=f"its shape is {matrix.shape}, and MATLAB stacks along the last axis")


def _matrix(path: Path, options: ReadOptions) -> Matrix:
    with _opened(path) as file:
        variables = matlab.loadmat(file, spmatrix=False)
    found = {
        name: _as_matrix(value)
        for top, variable in variables.items()
        if not top.startswith("__")
        for name, value in _fields(top, variable)
    }
    arrays = {name: with_doubt(matrix) for name, matrix in found.items() if matrix is not None}
    return chosen_matrix(arrays, options, [name for name in found if name not in arrays])


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    size = path.stat().st_size
    with path.open("rb") as file:
        limits.check_unpacking(size, _unpacked_size(file, size))
        file.seek(0)
        try:
            with warnings.catch_warnings(action="ignore"):
                yield file
        except (matlab.MatReadError, OSError, TypeError, LookupError, ArithmeticError, NameError) as error:
            raise InputError(f"The file is truncated or damaged: {first_line(error)}.") from error


def _unpacked_size(file: IO[bytes], size: int) -> int:
    """Each variable starts with its length. SciPy tells no sizes of structs, cells and sparse matrices."""
    header = file.read(_HEADER_BYTES)
    if 0 in header[:4]:  # Version 4 has no compression.
        return size
    tag, total = struct.Struct("<II" if header.endswith(b"IM") else ">II"), 0
    while (start := file.tell()) < size:
        kind, length = tag.unpack(file.read(tag.size))
        if (end := start + tag.size + length) > size:
            raise InputError("The file ends within a variable. It is truncated: copy or save it again.")
        if kind == _COMPRESSED:
            _, length = tag.unpack(zlib.decompressobj().decompress(file.read(2**12), tag.size))
        elif not length:
            raise InputError("The file is damaged: a variable has no length.")
        total += length
        file.seek(end)
    return total


def _fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A struct's fields are named as version 7.3 names them."""
    if type(value) is np.ndarray and value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _fields(f"{name}/{field}", value[field].item())
    else:
        yield name, value


def _as_matrix(value: Any) -> Matrix | None:
    if sparse.issparse(value):
        return held_matrix(value)
    if type(value) is not np.ndarray or not value.size or value.dtype.names:
        return None
    if value.dtype.kind == "U":
        value = np.strings.rstrip(value)  # The rows of a char matrix are padded.
    elif value.dtype.kind == "O":
        if not all(type(cell) is np.ndarray and cell.dtype.kind == "U" for cell in value.flat):
            return None
        value = np.array(["".join(cell.flat) for cell in value.flat], object).reshape(value.shape)
    return dense_matrix(value)
