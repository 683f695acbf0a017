"""Sparse matrices and AnnData in Python. Whoever holds one has imported its library, so nothing else does."""

import sys
from typing import Any

from aebound.data.options import ReadOptions
from aebound.data.read.arrays.matrix import Matrix
from aebound.data.read.table import Parts, Table


def is_matrix(x: Any) -> bool:
    return _is_sparse(x) or ("anndata" in sys.modules and isinstance(x, sys.modules["anndata"].AnnData))


def matrix_table(x: Any, options: ReadOptions) -> Table:
    return _matrix(x, options).table(options)


def matrix_parts(x: Any, options: ReadOptions) -> Parts | None:
    """None for dense rows, which are in memory already."""
    matrix = _matrix(x, options)
    return matrix.parts(None, options) if matrix.is_sparse else None


def _matrix(x: Any, options: ReadOptions) -> Matrix:
    if _is_sparse(x):
        from aebound.data.read.arrays import sparse  # noqa: PLC0415

        return sparse.held_matrix(x).turned_if(options.transpose)
    from aebound.data.read.arrays import h5ad  # noqa: PLC0415

    return h5ad.held_matrix(x, options)


def _is_sparse(x: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(x)
