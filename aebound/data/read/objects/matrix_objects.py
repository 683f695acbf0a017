"""Sparse matrices and AnnData in Python. Whoever holds one has imported its library, so nothing else does."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from aebound.data.options import ReadOptions
from aebound.data.read.table import Parts, Table


def is_matrix(x: Any) -> bool:
    return _is_sparse(x) or ("anndata" in sys.modules and isinstance(x, sys.modules["anndata"].AnnData))


def matrix_table(x: Any, options: ReadOptions) -> Table:
    reader = _reader(x)
    return reader.sparse_table(x) if _is_sparse(x) else reader.anndata_table(x, options)


def matrix_parts(x: Any, options: ReadOptions) -> Parts | None:
    """None for dense rows, which are in memory already."""
    if _is_sparse(x):
        return _reader(x).held_matrix(x).turned_if(options.transpose).parts(None, options)
    matrix = _reader(x).held_matrix(x, options)
    return matrix.parts(None, options) if matrix.is_sparse else None


def _reader(x: Any) -> ModuleType:
    return import_module(f"aebound.data.read.arrays.{'sparse' if _is_sparse(x) else 'h5ad'}")


def _is_sparse(x: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(x)
