"""safetensors files, whole or in parts."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np
from safetensors import SafetensorError, safe_open

from aebound._util.wording import first_line, quoted
from aebound.data import limits
from aebound.data.options import ReadOptions
from aebound.data.read.arrays.named_arrays import choice_notes, choose_key
from aebound.data.read.binary import read_into
from aebound.data.read.table import Parts, Table, array_table
from aebound.errors import InputError

_DTYPES = {
    "BOOL": np.dtype(bool),
    "BF16": np.dtype(ml_dtypes.bfloat16),
    "F8_E4M3": np.dtype(ml_dtypes.float8_e4m3fn),
    "F8_E5M2": np.dtype(ml_dtypes.float8_e5m2),
    **{f"{kind}{8 * size}": np.dtype(f"<{kind.lower()}{size}") for kind in "IU" for size in (1, 2, 4, 8)},
    **{f"F{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}


class _Tensor(NamedTuple):
    shape: tuple[int, ...]
    kind: str
    offset: int


def read(path: Path, options: ReadOptions) -> Table:
    parts = open_parts(path, options)
    limits.check_bytes(parts.size)
    return next(parts.read(range(parts.rows), parts.rows))


def open_parts(path: Path, options: ReadOptions) -> Parts:
    """One tensor. Others with one value for each of its rows, such as labels, go beside it."""
    tensors = _tensors(path)
    key = choose_key({name: tensor.shape for name, tensor in tensors.items()}, options.key)
    shape, kind, offset = tensors[key]
    if kind not in _DTYPES or not shape or not math.prod(shape):
        raise InputError(
            f"The tensor {quoted(key)} must have rows of real numbers, but is {kind} of shape {shape}."
        )
    limits.check_columns(math.prod(shape[1:]))
    one_column = (shape[:1], (shape[0], 1))
    beside = [n for n, t in tensors.items() if n != key and t.shape in one_column and t.kind in _DTYPES]
    unused = [name for name in tensors if name != key and name not in beside]

    def tables(rows: range, most: int) -> Iterator[Table]:
        for start in rows[::most]:
            part = range(start, min(start + most, rows.stop))
            table = array_table(_load(path, tensors[key], part))
            table.beside = {name: _load(path, tensors[name], part).ravel().astype(str) for name in beside}
            table.notes = [*choice_notes(key, options.key, unused)]
            yield table

    dtype = _DTYPES[kind]
    in_place = not beside and not _is_small_float(kind)
    size = math.prod(shape) * max(4, dtype.itemsize)
    return Parts(path, shape[0], size, tables, (offset, dtype) if in_place else None)


def _tensors(path: Path) -> dict[str, _Tensor]:
    """The library checks the header against the file, but does not tell where a tensor starts."""
    try:
        with safe_open(path, "numpy") as checked:
            names = checked.keys()
    except SafetensorError as error:
        raise InputError(f"The safetensors file is truncated or damaged: {first_line(error)}.") from error
    if not names:
        raise InputError("The safetensors file holds no tensors.")
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        start = file.tell()
    return {
        name: _Tensor(
            tuple(header[name]["shape"]), header[name]["dtype"], start + header[name]["data_offsets"][0]
        )
        for name in names
    }


def _load(path: Path, tensor: _Tensor, rows: range) -> np.ndarray:
    array = np.empty((len(rows), *tensor.shape[1:]), _DTYPES[tensor.kind])
    with path.open("rb") as file:
        read_into(array, file, tensor.offset + rows.start * array[:1].nbytes)
    return array.astype(np.float32) if _is_small_float(tensor.kind) else array


def _is_small_float(kind: str) -> bool:
    """Whether NumPy lacks the type."""
    return kind.startswith(("BF", "F8"))
