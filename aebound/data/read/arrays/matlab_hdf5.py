"""MATLAB's version 7.3: HDF5, with every array's axes in reverse order."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from scipy import sparse

from aebound.data import limits
from aebound.data.read.arrays import hdf5_arrays as h5
from aebound.data.read.arrays.matlab import with_doubt
from aebound.data.read.arrays.matrix import Matrix, dense_matrix
from aebound.data.read.arrays.sparse import held_matrix

_NUMBERS = ("", "double", "single", "logical", *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)))


def is_matlab(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(6) == b"MATLAB"


def variables(path: Path, items: h5.Items) -> tuple[dict[str, Matrix], list[str]]:
    """The arrays, and the names of the other variables, such as tables."""
    arrays: dict[str, Matrix] = {}
    unread = []
    for name, item in items.items():
        kind = h5.text_attribute(item, "MATLAB_class")
        is_struct = isinstance(item, h5py.Group) and "MATLAB_sparse" not in item.attrs
        if name.startswith("#") or "MATLAB_sparse" in item.parent.attrs or is_struct:
            continue
        if isinstance(item, h5py.Group):
            arrays[name] = _sparse(path, items, name)
        elif "MATLAB_empty" in item.attrs or not item.shape:
            unread.append(name)
        elif kind in _NUMBERS and item.dtype.kind in "biuf":
            arrays[name] = with_doubt(h5.dataset_matrix(path, item, reverse=True))
        elif kind in ("char", "cell") and (text := _text(path, item)):
            arrays[name] = text
        else:
            unread.append(name)
    return arrays, unread


def _sparse(path: Path, items: h5.Items, name: str) -> Matrix:
    shape = (int(items[name].attrs["MATLAB_sparse"]), len(items[f"{name}/jc"]) - 1)
    if f"{name}/data" not in items:
        return held_matrix(sparse.coo_array(shape))
    datasets = [items[f"{name}/{part}"] for part in ("data", "ir", "jc")]
    return h5.compressed_matrix(path, shape, datasets, by_rows=False)


def _text(path: Path, dataset: h5py.Dataset) -> Matrix | None:
    """A char matrix or a list of cells, if the first one holds text. It is read only when it is needed."""
    is_cell = h5py.check_ref_dtype(dataset.dtype) is not None
    if dataset.ndim != 2 or (
        is_cell and (min(dataset.shape) != 1 or not _is_char(dataset.file[dataset[0, 0]]))
    ):
        return None
    name, count = dataset.name, dataset.size if is_cell else dataset.shape[1]

    def blocks(rows: range, most: int, turned: bool) -> Iterator[np.ndarray]:
        with h5.opened(path) as file:
            cells = (
                [file[each] for each in h5.readable(file[name], path)[:].flat] if is_cell else [file[name]]
            )
            lines = [line for cell in cells for line in _lines(path, cell)[: 1 if is_cell else None]]
        yield from dense_matrix(np.array(lines, object)).blocks(rows, most, turned)

    return Matrix((count,), np.dtype(object), blocks)


def _is_char(item: h5py.HLObject) -> bool:
    return h5.text_attribute(item, "MATLAB_class") == "char"


def _lines(path: Path, item: h5py.HLObject) -> list[str]:
    if not _is_char(item) or "MATLAB_empty" in item.attrs or item.external or item.is_virtual:
        return [""]
    limits.check_bytes(item.nbytes)
    rows = h5.readable(item, path)[:].T.astype("<u2")
    return [row.tobytes().decode("utf-16-le", "replace").rstrip() for row in rows]
