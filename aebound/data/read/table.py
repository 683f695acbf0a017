"""A source as it was stored, before any column is chosen. Each format has one function that returns this."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from aebound._util.wording import positional_label, row_phrase
from aebound.data.limits import check_columns
from aebound.errors import InputError


@dataclass(eq=False)
class Table:
    """Every column of a source.

    Attributes:
        numbers: Shape ``(rows, columns)``, NaN where a cell is missing. Text columns hold no meaning here.
        names: The header, if there is one.
        cells: Gives a column as the source spelled it, where that is more than `numbers` can tell.
        text_columns: The positions of the columns that hold text, dates or nothing.
        faults: For a column of numbers that could not be read, the error to raise if it is used.
        declared_missing: For a column, the mask of the cells that hold a word named by `missing_value`.
        beside: What came with the rows but has no position: an index, labels, file names.
        feature_shape: Given for an array, whose columns are all features unless the user says otherwise.
        lines: Each row's line in a text file.
        notes: What was decided while reading.
        empty_rows: The numbers, among all the source's rows, of those that were skipped for holding nothing.
        is_transposed: Whether its reader has turned it round already.
        first_row: Where this table starts, if it is one part of a large file.
    """

    numbers: np.ndarray
    names: list[str] | None = None
    cells: Callable[[int], Any] | None = None
    text_columns: set[int] = field(default_factory=set)
    faults: dict[int, str] = field(default_factory=dict)
    declared_missing: dict[int, np.ndarray] = field(default_factory=dict)
    beside: dict[str, Any] = field(default_factory=dict)
    feature_shape: tuple[int, ...] | None = None
    lines: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    empty_rows: tuple[int, ...] = ()
    is_transposed: bool = False
    first_row: int | None = None

    @property
    def width(self) -> int:
        return self.numbers.shape[1]

    @property
    def source_rows(self) -> range:
        start = self.first_row or 0
        return range(start, start + len(self.numbers))

    @property
    def row_numbers(self) -> np.ndarray:
        """Each row's place among all the source's rows, the empty ones included."""
        rows = self.source_rows
        return np.delete(np.arange(rows.start, rows.stop + len(self.empty_rows)), list(self.empty_rows))

    @cached_property
    def labels(self) -> list[str]:
        """A distinct label for every column. A repeated name is numbered as pandas does it: x, x.1, x.2."""
        names = list(self.names or [""] * self.width)
        if self.names and not names[0] and any(names) and "index" not in names:
            names[0] = "index"
        labels, taken, repeats = [], set(names), Counter[str]()
        for position, name in enumerate(names):
            label = name = name or positional_label(position)
            while repeats[name] and label in taken:
                label = f"{name}.{repeats[name]}"
                repeats[name] += label in taken
            repeats[name] += 1
            taken.add(label)
            labels.append(label)
        return labels

    def column(self, position: int) -> Any:
        return self.numbers[:, position] if self.cells is None else self.cells(position)

    def describe_row(self, row: int) -> str:
        return row_phrase(int(self.row_numbers[row]), None if self.lines is None else int(self.lines[row]))


def array_table(x: Any) -> Table:
    """An array of shape ``(rows, ...)``, or whatever NumPy can make one of."""
    if hasattr(x, "toarray"):
        raise InputError("Sparse matrices are not supported: pass x.toarray().")
    try:
        array = np.asarray(x)
        # Neither JAX's bfloat16 nor Python's own numbers have a NumPy kind.
        if array.dtype.kind == "O" or (array.dtype.kind == "V" and np.can_cast(array.dtype, np.float32)):
            array = array.astype(np.float64 if array.dtype.kind == "O" else np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"The data must be numbers, in rows of one length: {error}") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"The data must be real numbers, but its dtype is {array.dtype}.")
    if array.ndim == 0 or array.size == 0:
        raise InputError(f"The data must have rows and columns, but its shape is {array.shape}.")
    check_columns(array[0].size)
    dtype = np.dtype(np.uint8) if array.dtype.kind == "b" else array.dtype.newbyteorder("=")
    array = array.astype(dtype if dtype.itemsize <= 8 else np.float64, copy=False)
    if np.ma.is_masked(x):
        array = np.where(np.ma.getmaskarray(x), np.nan, array)
    return Table(array.reshape(len(array), -1), feature_shape=array.shape[1:] or (1,))
