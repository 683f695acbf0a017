"""MATLAB's files before version 7.3. Later ones are HDF5."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import matlab

from aebound._util.wording import first_line
from aebound.data import limits
from aebound.data.options import ReadOptions
from aebound.data.read.arrays.matlab_elements import unpacked_file
from aebound.data.read.arrays.matrix import Matrix, dense_matrix
from aebound.data.read.arrays.named_arrays import chosen_matrix
from aebound.data.read.arrays.sparse import held_matrix
from aebound.data.read.table import Parts, Table
from aebound.errors import InputError


def read(path: Path, options: ReadOptions) -> Table:
    return _matrix(path, options).table(options)


def open_parts(path: Path, options: ReadOptions) -> Parts | None:
    """A variable is loaded whole, so only a sparse one gains from being streamed."""
    with path.open("rb") as file, _faults():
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
    with unpacked_file(path) as file, _faults():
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
def _faults() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (matlab.MatReadError, OSError, TypeError, LookupError, ArithmeticError, NameError) as error:
        raise InputError(f"The file is truncated or damaged: {first_line(error)}.") from error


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
