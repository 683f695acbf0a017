"""HDF5 files. MATLAB's version 7.3 and AnnData are HDF5 too, and have their own files here."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import h5py

from aebound._util.spelling import read_option
from aebound.data.options import ReadOptions
from aebound.data.read.arrays import h5ad, matlab_hdf5
from aebound.data.read.arrays import hdf5_arrays as h5
from aebound.data.read.arrays.matrix import Matrix
from aebound.data.read.arrays.named_arrays import chosen_matrix
from aebound.data.read.table import Parts, Table
from aebound.errors import InputError


def read(path: Path, options: ReadOptions, known: Sequence[str] | None) -> Table:
    return _matrix(path, options, known).table(options)


def open_parts(path: Path, options: ReadOptions) -> Parts | None:
    return _matrix(path, options, None).parts(path, options)


def _matrix(path: Path, options: ReadOptions, known: Sequence[str] | None) -> Matrix:
    if options.key:
        options = replace(options, key=type(options.key)(options.key.removeprefix("/")))
    with h5.opened(path) as file:
        items, elsewhere = h5.contents(file)
        is_anndata = h5ad.is_anndata(file, items)
        # Unless the user has chosen, what lies elsewhere may well be the data.
        if elsewhere and (is_anndata or options.key not in items):
            fix = "" if is_anndata else f", or choose one of its own arrays with {read_option('key', 'NAME')}"
            raise InputError(f"{h5.refusal_of(elsewhere)} Save a copy that holds its data{fix}.")
        if is_anndata:
            return h5ad.stored_matrix(path, items, options, known)
        if any("pandas_type" in item.attrs for item in items.values()):
            raise InputError(
                "The file holds a pandas DataFrame, whose text is pickled. Save it with to_parquet instead."
            )
        if matlab_hdf5.is_matlab(path):
            arrays, unread = matlab_hdf5.variables(path, items)
            return chosen_matrix(arrays, options, unread)
        return chosen_matrix(_arrays(path, items), options)


def _arrays(path: Path, items: h5.Items) -> dict[str, Matrix]:
    arrays: dict[str, Matrix] = {}
    sparse_groups: tuple[str, ...] = ()
    for name, item in items.items():
        if name.startswith(sparse_groups):
            continue
        if isinstance(item, h5py.Group):
            if matrix := h5.sparse_group(path, items, name) or _cell_ranger(path, items, name):
                arrays[name], sparse_groups = matrix, (*sparse_groups, f"{name}/")
        elif item.shape and item.size and not h5py.check_ref_dtype(item.dtype):
            arrays[name] = h5.dataset_matrix(path, item)
    if {"row_attrs", "col_attrs"} <= items.keys() and "matrix" in arrays:
        doubt = "a Loom file has a column for each cell"
        return {
            name: replace(matrix, doubt=doubt) for name, matrix in arrays.items() if "row_attrs" not in name
        }
    return arrays


def _cell_ranger(path: Path, items: h5.Items, name: str) -> Matrix | None:
    """10x Genomics' counts. Genes × cells, stored by columns, is cells × genes by rows."""
    datasets = [items.get(f"{name}/{part}") for part in ("data", "indices", "indptr", "barcodes")]
    genes = items.get(f"{name}/features/name", items.get(f"{name}/gene_names"))
    if genes is None or any(dataset is None for dataset in datasets):
        return None
    names, barcodes = (h5.dataset_matrix(path, each).array() for each in (genes, datasets.pop()))
    matrix = h5.compressed_matrix(path, (len(barcodes), len(names)), datasets, by_rows=True)
    return replace(matrix, names=names.tolist(), beside={"barcode": barcodes})
