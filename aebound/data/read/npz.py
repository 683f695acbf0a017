"""NumPy's .npz archives."""

import math
import zipfile
from pathlib import Path

import numpy as np

from aebound._util.spelling import option, read_option
from aebound._util.wording import listing
from aebound.data.options import ReadOptions
from aebound.data.read.npy import load_array, read_header
from aebound.data.read.table import Table, array_table
from aebound.errors import InputError

_USUAL_KEYS = ("x", "x_train", "data", "images", "features")


def read(path: Path, options: ReadOptions) -> Table:
    """One array of an archive. Others with one value for each of its rows, such as labels, go beside it."""
    with zipfile.ZipFile(path) as archive:
        members = {
            m.filename.removesuffix(".npy"): m for m in archive.infolist() if m.filename.endswith(".npy")
        }
        if not members:
            raise InputError(
                "This archive holds no NumPy arrays. Save a spreadsheet as CSV, or a tensor with numpy.save; "
                "unpack any other archive first."
            )
        if {"indices", "indptr", "format"} <= members.keys():
            raise InputError("This is a sparse matrix. Save it with numpy.save(path, matrix.toarray()).")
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
    if unused := [name for name in members if name != key and name not in table.beside]:
        table.notes.append(
            f"Read the array {key!r}, and not {listing(unused)}. {read_option('key')} chooses another."
        )
    return table


def choose_key(shapes: dict[str, tuple[int, ...]], key: str | None) -> str:
    """Which of several named arrays is the data."""
    if key is not None:
        if key not in shapes:
            raise InputError(f"{option('key')} {key!r} names no array. There are {listing(list(shapes))}.")
        return key
    tables = [name for name, shape in shapes.items() if math.prod(shape[1:]) > 1] or list(shapes)
    usual = [name for name in tables if name.lower() in _USUAL_KEYS]
    if len(usual or tables) != 1:
        fix = f"Choose one with {read_option('key', 'NAME')}."
        raise InputError(f"Several arrays could be the data: {listing(tables)}. {fix}")
    return (usual or tables)[0]
