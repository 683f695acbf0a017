"""An array that stays where it is, dense or sparse, until some of its rows are asked for."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from aebound.data import limits
from aebound.data.options import ReadOptions
from aebound.data.read.table import Parts, Table, array_table
from aebound.errors import InputError

_BLOCK_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Matrix:
    """
    Attributes:
        shape: With the rows first.
        blocks: Gives a range of rows as dense arrays, each of at most so many rows. If its last argument is
            true, the rows lie along the stored array's last axis.
        names, beside, notes, is_transposed, doubt: As in `Table`.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    blocks: Callable[[range, int, bool], Iterator[np.ndarray]]
    is_sparse: bool = False
    names: list[str] | None = None
    beside: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    is_transposed: bool = False
    doubt: str | None = None

    def turned_if(self, transpose: bool | None) -> Matrix:
        """With the last axis as the rows. Records are left to `transposed`, which knows about their names."""
        if not transpose or self.dtype.names:
            return self
        return replace(self, shape=(*self.shape[-1:], *self.shape[:-1]), is_transposed=True)

    def array(self) -> np.ndarray:
        """All the rows, if they fit in memory."""
        self._check_not_empty()
        limits.check_shape(self.shape, self.dtype.itemsize // len(self.dtype.names or "1"))
        count = self.shape[0]
        step = max(1, _BLOCK_CELLS // self.shape[1]) if self.is_sparse else count
        for number, block in enumerate(self.blocks(range(count), step, self.is_transposed)):
            if number == 0:
                whole = block if len(block) == count else np.empty(self.shape, block.dtype)
            if whole is not block:
                whole[number * step :][:step] = block
        return whole

    def table(self, options: ReadOptions) -> Table:
        return self._table(self.array(), 0, options)

    def parts(self, path: Path | None, options: ReadOptions) -> Parts | None:
        if self.dtype.kind not in "biuf":
            return None
        self._check_not_empty()
        limits.check_columns(math.prod(self.shape[1:]))

        def tables(rows: range, most: int) -> Iterator[Table]:
            start = rows.start
            for block in self.blocks(rows, most, self.is_transposed):
                yield self._table(block, start, options)
                start += len(block)

        size = math.prod(self.shape) * max(4, self.dtype.itemsize)
        return Parts(
            path, self.shape[0], size, tables, is_sparse=self.is_sparse, is_transposed=self.is_transposed
        )

    def _table(self, block: np.ndarray, start: int, options: ReadOptions) -> Table:
        if block.dtype.names:
            from aebound.data.read.tables.frames import frame_table  # noqa: PLC0415

            table = frame_table(block, options)
        else:
            table = replace(array_table(block), names=self.names)
        table.beside |= {name: cells[start : start + len(block)] for name, cells in self.beside.items()}
        table.notes += self.notes
        return replace(table, is_transposed=self.is_transposed, doubt=self.doubt)

    def _check_not_empty(self) -> None:
        if not self.shape or min(self.shape) < 1:
            raise InputError(f"The data must have rows and columns, but its shape is {self.shape}.")


def dense_matrix(array: Any) -> Matrix:
    """Anything that is sliced as NumPy's arrays are."""

    def blocks(rows: range, most: int, turned: bool) -> Iterator[np.ndarray]:
        for part in slices(rows, most):
            yield np.moveaxis(np.asarray(array[..., part]), -1, 0) if turned else np.asarray(array[part])

    return Matrix(array.shape, array.dtype, blocks)


def slices(rows: range, most: int) -> Iterator[slice]:
    return (slice(start, min(start + most, rows.stop)) for start in rows[::most])
