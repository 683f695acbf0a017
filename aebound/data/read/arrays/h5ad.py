"""AnnData, in an .h5ad file or in memory. `obs` goes beside the rows, and `var_names` name the columns."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from aebound._util.extras import from_extra
from aebound.data import limits
from aebound.data.options import ReadOptions
from aebound.data.read.arrays import hdf5_arrays as h5
from aebound.data.read.arrays import sparse as sparse_reader
from aebound.data.read.arrays.matrix import Matrix, dense_matrix, slices
from aebound.data.read.arrays.named_arrays import choice_notes, choose_key, no_such_key
from aebound.errors import InputError

CODES_KEY = "obsm/X_aebound"
ROW_NAMES = "obs_names"


def held_matrix(adata: Any, options: ReadOptions) -> Matrix:
    arrays = {"X": adata.X, "raw/X": adata.raw and adata.raw.X}
    arrays |= {f"layers/{name}": each for name, each in adata.layers.items() if name is not None}
    arrays |= {f"obsm/{name}": each for name, each in adata.obsm.items() if hasattr(each, "dtype")}
    matrices = {name: _held(array) for name, array in arrays.items() if array is not None}
    key = _choose(matrices, options.key)
    var = adata.raw.var if key == "raw/X" else adata.var
    return _annotated(matrices, key, adata.obs, var, options)


def is_anndata(file: h5py.File, items: h5.Items) -> bool:
    if h5.text_attribute(file, "encoding-type") == "anndata":
        return True
    # Before AnnData 0.8, only its tables tell.
    return all(name in items and _is_frame(items[name]) for name in ("obs", "var"))


def stored_matrix(path: Path, items: h5.Items, options: ReadOptions, known: Sequence[str] | None) -> Matrix:
    matrices = {}
    for name, item in items.items():
        key = name.replace("raw.", "raw/", 1) if name.startswith("raw.") else name
        if key in ("X", "raw/X") or name.rpartition("/")[0] in ("layers", "obsm"):
            dense = isinstance(item, h5py.Dataset)
            if matrix := h5.dataset_matrix(path, item) if dense else h5.sparse_group(path, items, name):
                matrices[key] = matrix
    wants_codes = known and known[0] == "code_0" and CODES_KEY in matrices
    key = _choose(matrices, options.key or (CODES_KEY if wants_codes else None))
    var = "var" if key != "raw/X" else "raw/var" if "raw/var" in items else "raw.var"
    return _annotated(matrices, key, read_frame(path, items, "obs"), read_frame(path, items, var), options)


def read_frame(path: Path, items: h5.Items, name: str) -> pd.DataFrame:
    inside = [item for key, item in items.items() if f"{key}/".startswith(f"{name}/")]
    limits.check_unpacking(path.stat().st_size, sum(getattr(item, "nbytes", 0) for item in inside))
    read_elem = from_extra("anndata.io", "anndata").read_elem
    try:
        with warnings.catch_warnings(action="ignore"):  # That the file is old.
            frame = read_elem(items[name])
            if isinstance(frame, pd.DataFrame):
                return frame
            # Before AnnData 0.7, a table was an array of records, with its categories elsewhere.
            frame = pd.DataFrame(frame)
            for column in frame:
                if (categories := items.get(f"uns/{column}_categories")) is not None:
                    frame[column] = pd.Categorical.from_codes(frame[column], read_elem(categories))
            return frame.set_index(frame.columns[0]).rename_axis(None)
    except Exception as error:  # AnnData's own errors have no public class.
        raise ValueError(f"{name} cannot be read") from error


def _is_frame(item: h5py.HLObject) -> bool:
    return "_index" in item.attrs or (isinstance(item, h5py.Dataset) and item.dtype.names is not None)


def _held(array: Any) -> Matrix:
    if sparse.issparse(array):
        return sparse_reader.held_matrix(array)
    if not hasattr(array, "to_memory"):
        return dense_matrix(array)

    def blocks(rows: range, most: int, turned: bool) -> Iterator[np.ndarray]:
        """A sparse matrix that AnnData has left on disk."""
        for part in slices(rows, most):
            yield (array[:, part].T if turned else array[part]).toarray()

    return Matrix(array.shape, array.dtype, blocks, is_sparse=True)


def _choose(matrices: Mapping[str, Matrix], key: str | None) -> str:
    """A layer, or an entry of `obsm`, may be named without its group."""
    if not matrices:
        raise InputError("The AnnData has no X, no layer and nothing in obsm.")
    if key is None and "X" in matrices:
        return "X"
    meant = [name for name in matrices if name in (key, f"layers/{key}", f"obsm/{key}", f"{key}/X")]
    if key is not None and not meant:  # X cannot stand in for a layer, which is seldom in the same units.
        raise no_such_key(key, list(matrices))
    shapes = {name: matrix.shape for name, matrix in matrices.items()}
    return choose_key(shapes, meant[0] if len(meant) == 1 else key)


def _annotated(
    matrices: Mapping[str, Matrix], key: str, obs: pd.DataFrame, var: pd.DataFrame, options: ReadOptions
) -> Matrix:
    matrix, unused = matrices[key], [name for name in matrices if name != key]
    if key.startswith("obsm/"):
        var = pd.DataFrame(index=pd.RangeIndex(matrix.shape[-1]))
        var.index = "code_" + var.index.astype(str) if key == CODES_KEY else var.index
    elif matrix.shape[1:] != (len(var),):
        raise InputError(f"The data is damaged: {key} has shape {matrix.shape}, and var {len(var):,} rows.")
    if matrix.shape[0] != len(obs):
        raise InputError(f"The data is damaged: {key} has shape {matrix.shape}, and obs {len(obs):,} rows.")
    if options.transpose:
        obs, var = var, obs
    beside = {str(name): cells.array for name, cells in obs.items()}
    if _has_names(obs):
        # AnnData allows the index to be a column as well.
        beside = {str(obs.index.name or ROW_NAMES): obs.index.array} | beside
    return replace(
        matrix.turned_if(options.transpose),
        names=var.index.astype(str).tolist() if _has_names(var) and len(matrix.shape) == 2 else None,
        beside=beside,
        notes=choice_notes(key, None, unused) if options.key is None and key != CODES_KEY else (),
    )


def _has_names(frame: pd.DataFrame) -> bool:
    """AnnData numbers what has no names."""
    return not frame.index.astype(str).equals(pd.RangeIndex(len(frame)).astype(str))
