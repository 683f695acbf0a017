"""The arrays in an HDF5 file, dense or sparse. No other file is read, whatever this one points to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import sparse

from aebound._util.wording import first_line, listing, quoted
from aebound.data import limits
from aebound.data.read.arrays.matrix import Matrix, slices
from aebound.data.read.arrays.sparse import check_density, checked, sparse_matrix
from aebound.errors import InputError

type Items = dict[str, h5py.Group | h5py.Dataset]


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path) as file:
            yield file
    except BlockingIOError as error:
        raise InputError("Another program is writing the file. Close it there first.") from error
    except (OSError, RuntimeError, SystemError, LookupError, TypeError) as error:
        raise InputError(f"The file is truncated or damaged: {first_line(error)}.") from error


def contents(file: h5py.File) -> tuple[Items, list[str]]:
    """What the file itself holds, by name, and the names that stand for something in other files."""
    links: dict[str, Any] = {}
    file.visititems_links(links.__setitem__)
    items: Items = {}
    elsewhere = [name for name, link in links.items() if isinstance(link, h5py.ExternalLink)]
    for name, link in links.items():
        if isinstance(link, h5py.HardLink):
            item = file[name]
            if isinstance(item, h5py.Dataset) and (item.external or item.is_virtual):
                elsewhere.append(name)
            elif isinstance(item, h5py.Dataset | h5py.Group):
                items[name] = item
    return items, elsewhere


def refusal_of(elsewhere: list[str]) -> str:
    return f"The file points to other files for {listing(elsewhere)}, and those are never read."


def dataset_matrix(path: Path, dataset: h5py.Dataset, *, reverse: bool = False) -> Matrix:
    """With `reverse`, the axes are stored in reverse order, as MATLAB stores them."""
    name, order = dataset.name, -1 if reverse else 1

    def blocks(rows: range, most: int, turned: bool) -> Iterator[np.ndarray]:
        with opened(path) as file:
            stored = readable(file[name], path)
            last = turned != reverse
            for run in _whole_chunks(stored, -1 if last else 0, rows, most):
                block = _decoded(stored, (..., run) if last else run)
                block = block.T if reverse else block
                block = np.moveaxis(block, -1, 0) if turned else block
                yield from (block[part] for part in slices(range(len(block)), most))

    shape = dataset.shape[::order]
    is_text = h5py.check_string_dtype(dataset.dtype) is not None
    dtype = np.dtype(object) if is_text else dataset.dtype
    return Matrix((*shape, len(dtype.names)) if dtype.names else shape, dtype, blocks)


def compressed_matrix(
    path: Path, shape: tuple[int, ...], datasets: list[h5py.Dataset], *, by_rows: bool
) -> Matrix:
    """A sparse matrix from its values, their places, and where each row starts, or else each column."""
    names, count = [dataset.name for dataset in datasets], len(datasets[0])
    dtype = datasets[0].dtype
    lines, width = shape if by_rows else shape[::-1]
    if len(datasets[1]) != count or len(datasets[2]) != lines + 1:
        raise InputError("The sparse matrix is damaged: its indices do not fit its shape.")

    def some_lines(file: h5py.File, part: slice) -> sparse.csr_array:
        values, places, starts = (readable(file[name], path) for name in names)
        starts = starts[part.start : part.stop + 1].astype(np.int64)
        run = slice(starts[0], starts[-1])
        limits.check_bytes(16 * int(starts[-1] - starts[0]))
        # SciPy has neither 16-bit floats nor another byte order.
        own = np.dtype(np.float32) if dtype == np.float16 else dtype.newbyteorder("=")
        stored = (values[run].astype(own, copy=False), places[run], starts - starts[0])
        return checked(sparse.csr_array(stored, shape=(len(starts) - 1, width)))

    def load() -> sparse.sparray:
        with opened(path) as file:
            matrix = some_lines(file, slice(0, lines))
        return matrix if by_rows else matrix.T

    loaded = sparse_matrix(shape, dtype, count, load)

    def blocks(rows: range, most: int, turned: bool) -> Iterator[np.ndarray]:
        if turned == by_rows:  # Each row has a part in every line.
            yield from loaded.blocks(rows, most, turned)
            return
        check_density(shape, count)
        with opened(path) as file:
            yield from (some_lines(file, part).toarray() for part in slices(rows, most))

    return Matrix(shape, dtype, blocks, is_sparse=True)


def sparse_group(path: Path, items: Items, name: str) -> Matrix | None:
    """A sparse matrix as AnnData stores it, if that is what the group holds."""
    attributes = items[name].attrs
    layout = text_attribute(items[name], "encoding-type") or text_attribute(items[name], "h5sparse_format")
    if not layout.startswith(("csr", "csc")):
        return None
    shape = tuple(map(int, attributes.get("shape", attributes.get("h5sparse_shape"))))
    datasets = [items[f"{name}/{part}"] for part in ("data", "indices", "indptr")]
    return compressed_matrix(path, shape, datasets, by_rows=layout.startswith("csr"))


def text_attribute(item: h5py.HLObject, name: str) -> str:
    value = item.attrs.get(name, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def readable(dataset: h5py.Dataset, path: Path) -> h5py.Dataset:
    limits.check_expansion(path.stat().st_size, dataset.nbytes)
    if not all(map(h5py.h5z.filter_avail, dataset.filter_ids)):
        raise InputError(
            f"{quoted(dataset.name)} is compressed by a plugin that is not installed. "
            "Set HDF5_PLUGIN_PATH to its folder, or save the array with gzip."
        )
    return dataset


def _whole_chunks(dataset: h5py.Dataset, axis: int, rows: range, most: int) -> Iterator[slice]:
    """Runs of rows that are long enough for no chunk to be unpacked many times over."""
    chunk = dataset.chunks[axis] if dataset.chunks else 1
    fitting = limits.streaming_bytes() * dataset.shape[axis] // dataset.nbytes
    return slices(rows, most * max(1, min(chunk, fitting) // most))


def _decoded(dataset: h5py.Dataset, part: Any) -> np.ndarray:
    """Text as text, and numbers in their true units, by the attributes that netCDF made usual."""
    if h5py.check_string_dtype(dataset.dtype):
        return dataset.asstr("utf-8", "replace")[part]
    values = stored = dataset[part]
    if stored.dtype.kind not in "iuf":
        return stored
    attributes = dataset.attrs
    if "scale_factor" in attributes or "add_offset" in attributes:
        values = stored * np.float64(attributes.get("scale_factor", 1)) + attributes.get("add_offset", 0)
    if "_FillValue" in attributes and (absent := stored == attributes["_FillValue"]).any():
        values = np.where(absent, np.nan, values)
    return values
