"""SciPy's sparse matrices and arrays, which are made dense a block of rows at a time."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from aebound._util.wording import counted
from aebound.data import limits
from aebound.data.read.arrays.matrix import Matrix, slices
from aebound.errors import InputError

# Every cell is visited, so without this a few bytes could claim hours of zeros.
MAX_CELLS_PER_VALUE = 100_000
# A value with its place, as it is stored and again by rows.
_BYTES_PER_VALUE = 28


def held_matrix(matrix: Any) -> Matrix:
    if matrix.ndim != 2:
        raise InputError(f"A sparse array must have rows and columns, but its shape is {matrix.shape}.")
    return sparse_matrix(matrix.shape, matrix.dtype, matrix.nnz, lambda: matrix, held=True)


def sparse_matrix(
    shape: tuple[int, ...], dtype: np.dtype, values: int, load: Callable[[], Any], *, held: bool = False
) -> Matrix:
    """A matrix of so many stored `values`. `load` gives it, and takes no new memory if it is `held`."""

    @cache
    def by_rows(turned: bool) -> sparse.csr_array:
        check_density(shape, values)
        if not held:
            limits.check_bytes(_BYTES_PER_VALUE * values + 8 * max(shape))
        matrix = checked(load())
        return sparse.csr_array(matrix.T if turned else matrix)

    def blocks(rows: range, most: int, turned: bool) -> Iterator[np.ndarray]:
        for part in slices(rows, most):
            yield by_rows(turned)[part].toarray()

    return Matrix(shape, dtype, blocks, is_sparse=True)


def check_density(shape: tuple[int, ...], values: int) -> None:
    if math.prod(shape) > max(limits.ALWAYS_UNPACKED_BYTES // 4, MAX_CELLS_PER_VALUE * values):
        raise InputError(
            f"The matrix has shape {shape} and only {counted(values, 'value')}. The limit is "
            f"{MAX_CELLS_PER_VALUE:,} cells for each value. Remove its empty rows and columns."
        )


def checked(matrix: Any) -> Any:
    """SciPy trusts a matrix's indices, and a damaged one would make it write outside its memory."""
    if hasattr(matrix, "indptr"):
        width = matrix.shape[matrix.format != "csc"] // getattr(matrix, "blocksize", (1, 1))[1]
        starts, places = matrix.indptr, matrix.indices
        in_order = starts[0] == 0 and starts[-1] <= len(places) and (starts[1:] >= starts[:-1]).all()
        if not in_order or (len(places) and not 0 <= places.min() <= places.max() < width):
            raise InputError("The sparse matrix is damaged: its indices do not fit its shape.")
    return matrix
