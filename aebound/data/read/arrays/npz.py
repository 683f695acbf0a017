"""NumPy's .npz archives, and SciPy's sparse matrices in them."""

import math
import zipfile
from pathlib import Path

import numpy as np

from aebound.data import limits
from aebound.data.options import ReadOptions
from aebound.data.read.arrays.matrix import Matrix
from aebound.data.read.arrays.named_arrays import choice_notes, choose_key
from aebound.data.read.arrays.npy import load_array, read_header
from aebound.data.read.binary import check_claim
from aebound.data.read.table import Parts, Table, array_table
from aebound.errors import InputError


def read(path: Path, options: ReadOptions) -> Table:
    """One array of an archive. Others with one value for each of its rows, such as labels, go beside it."""
    with zipfile.ZipFile(path) as archive:
        members = {
            m.filename.removesuffix(".npy"): m for m in archive.infolist() if m.filename.endswith(".npy")
        }
        if not members:
            raise InputError(
                "This archive is no workbook, and holds no NumPy arrays. Save a tensor with numpy.save; "
                "unpack any other archive first."
            )
        if matrix := _sparse(path, archive, options):
            return matrix.table(options)
        headers = {}
        for name, member in members.items():
            with archive.open(member) as file:
                headers[name] = read_header(file)[::2]

        def load(name: str) -> np.ndarray:
            with archive.open(members[name]) as file:
                return load_array(file, members[name].compress_size, members[name].file_size)

        key = choose_key({name: shape for name, (shape, _) in headers.items()}, options.key)
        table = array_table(load(key))
        one_column = ((len(table.numbers),), (len(table.numbers), 1))
        for name, (shape, dtype) in headers.items():
            if name != key and shape in one_column and dtype.kind in "biufUSM":
                table.beside[name] = load(name).ravel().astype(str)
    unused = [name for name in members if name != key and name not in table.beside]
    table.notes += choice_notes(key, options.key, unused)
    return table


def open_parts(path: Path, options: ReadOptions) -> Parts | None:
    with zipfile.ZipFile(path) as archive:
        matrix = _sparse(path, archive, options)
    return None if matrix is None else matrix.parts(path, options)


def _sparse(path: Path, archive: zipfile.ZipFile, options: ReadOptions) -> Matrix | None:
    """The matrix that `scipy.sparse.save_npz` wrote, if it did."""
    if not {"format.npy", "shape.npy", "data.npy"} <= set(archive.namelist()):
        return None
    from scipy.sparse import load_npz  # noqa: PLC0415

    from aebound.data.read.arrays.sparse import sparse_matrix  # noqa: PLC0415

    headers = {}
    for member in archive.infolist():
        with archive.open(member) as file:
            shape, _, dtype = headers[member.filename] = read_header(file)
            check_claim(shape[:1], dtype, file, member.compress_size, member.file_size)
    limits.check_unpacking(
        path.stat().st_size, sum(math.prod(h[0]) * h[2].itemsize for h in headers.values())
    )
    with archive.open("shape.npy") as file:
        shape = tuple(map(int, np.lib.format.read_array(file).flat))
    if len(shape) != 2:
        raise InputError(f"A sparse array must have rows and columns, but its shape is {shape}.")
    values, _, dtype = headers["data.npy"]
    return sparse_matrix(shape, dtype, math.prod(values), lambda: load_npz(path)).turned_if(options.transpose)
