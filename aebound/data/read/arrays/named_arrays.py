"""A file of several named arrays: which one is the data, and which of the others describe its rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from aebound._util.spelling import option, read_option
from aebound._util.wording import listing, quoted
from aebound.data.columns.names import is_label
from aebound.data.options import ReadOptions, RememberedKey
from aebound.data.read.arrays.matrix import Matrix
from aebound.errors import InputError

_USUAL_KEYS = ("x", "x_train", "data", "images", "features", "codes")
_MOST_LISTED = 20
# A list of text under this name holds the names of the columns.
NAMES_KEY = "columns"


def choose_key(shapes: Mapping[str, tuple[int, ...]], key: str | None) -> str:
    """Which of several named arrays is the data."""
    if key is not None and key in shapes:
        return str(key)
    tables = [name for name, shape in shapes.items() if math.prod(shape[1:]) > 1] or list(shapes)
    if key is not None and not (isinstance(key, RememberedKey) and len(tables) == 1):
        raise no_such_key(key, list(shapes))
    usual = [name for name in tables if name.lower() in _USUAL_KEYS]
    if len(usual or tables) != 1:
        fix = f"Choose one with {read_option('key', 'NAME')}."
        raise InputError(f"Several arrays could be the data: {listing(tables, _MOST_LISTED)}. {fix}")
    return (usual or tables)[0]


def no_such_key(key: str, names: Sequence[str]) -> InputError:
    there = f"There are {listing(names, _MOST_LISTED)}."
    if isinstance(key, RememberedKey):
        return InputError(
            f"The training data was the array {key!r}, but none here has that name. {there} "
            f"Choose the one with the same kind of values, with {read_option('key', 'NAME')}."
        )
    return InputError(f"{option('key')} {key!r} names no array. {there}")


def choice_notes(key: str, wanted: str | None, unused: Sequence[str]) -> tuple[str, ...]:
    if wanted not in (None, key):
        return (f"The training data was the array {wanted!r}. This file has none, so {key!r} was read.",)
    note = f"Read the array {key!r}, and not {listing(unused)}. {read_option('key')} chooses another."
    return (note,) if unused else ()


def chosen_matrix(arrays: Mapping[str, Matrix], options: ReadOptions, unread: Sequence[str] = ()) -> Matrix:
    """The data, with each list of one value a row beside it. `unread` names what is no array."""
    numeric = {name: each for name, each in arrays.items() if each.dtype.kind in "biufcV"}
    if not numeric:
        held = f", only {listing([*arrays, *unread])}" if arrays or unread else ""
        raise InputError(f"The file holds no array of numbers{held}. Save the data as a plain matrix.")
    # MATLAB has no lists: it keeps labels and wavelengths as arrays of one row.
    key = choose_key(
        {name: (n,) if (n := _length(x)) else x.shape for name, x in numeric.items()}, options.key
    )
    matrix = arrays[key].turned_if(options.transpose)

    lists = {name: count for name, each in arrays.items() if name != key and (count := _length(each))}
    names = None if matrix.is_transposed else matrix.names
    if lists.get(NAMES_KEY) == math.prod(matrix.shape[1:]) and NAMES_KEY not in numeric:
        names = _cells(arrays[NAMES_KEY]).tolist()
        del lists[NAMES_KEY]
        arrays = {name: each for name, each in arrays.items() if name != NAMES_KEY}
    # Another group's list may have the same length, but it describes other rows.
    group = key.rpartition("/")[0]
    lists = {name: count for name, count in lists.items() if _are_related(group, name.rpartition("/")[0])}
    beside = {name: _cells(arrays[name]) for name, count in lists.items() if count == matrix.shape[0]}
    unused = [name for name in (*arrays, *unread) if name != key and name not in beside]

    doubt = None if beside else matrix.doubt
    for name, count in lists.items():
        if count == matrix.shape[-1] != matrix.shape[0] and _holds_labels(name):
            doubt = f"{quoted(name)} has a value for each of the {count:,} columns of {quoted(key)}"
    notes = choice_notes(key, options.key, unused)
    beside = beside if matrix.is_transposed else matrix.beside | beside
    return replace(matrix, names=names, beside=beside, notes=notes, doubt=doubt)


def _length(matrix: Matrix) -> int | None:
    """The number of values, if they form one row or one column."""
    is_list = len(matrix.shape) <= 2 and max(matrix.shape) == math.prod(matrix.shape)
    return max(matrix.shape) if is_list and matrix.dtype.kind not in "cV" else None


def _cells(matrix: Matrix) -> np.ndarray:
    """A list as text. MATLAB keeps whole numbers as floats, and a class 1 is not to become 1.0."""
    cells = matrix.turned_if(matrix.shape[0] == 1).array().ravel()
    if cells.dtype.kind != "f":
        return cells.astype(np.dtypes.StringDType()).astype(object)
    spelled = ["" if cell == "nan" else cell.removesuffix(".0") for cell in cells.astype(str).tolist()]
    return np.array(spelled, object)


def _are_related(group: str, other: str) -> bool:
    return f"{group}/".startswith(f"{other}/") or f"{other}/".startswith(f"{group}/") or not (group and other)


def _holds_labels(name: str) -> bool:
    name = name.rpartition("/")[2]
    return name in ("y", "Y") or is_label(name)
