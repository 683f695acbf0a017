"""Empty cells, NaN, infinities, and the values that the user says mean "missing"."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from aebound._util.blocks import row_blocks
from aebound._util.wording import column_phrase, counted
from aebound.data.columns.features import find_columns
from aebound.data.options import ReadOptions
from aebound.data.read.table import Table
from aebound.errors import InputError

_FEW_FILLED = 0.05  # A share of the rows.


@dataclass(frozen=True)
class Gaps:
    """How many cells are missing, in how many rows, and where the first is. A file's parts add up."""

    cells: int = 0
    rows: int = 0
    first: str = ""

    def __add__(self, later: Gaps) -> Gaps:
        return Gaps(self.cells + later.cells, self.rows + later.rows, self.first or later.first)

    def as_arrays(self) -> dict[str, np.ndarray]:
        return {"gap counts": np.array([self.cells, self.rows]), "first gap": np.array(self.first)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Gaps:
        cells, rows = arrays["gap counts"].tolist()
        return cls(cells, rows, str(arrays["first gap"]))

    def notes(self, rows: int, options: ReadOptions) -> list[str]:
        """What was done about them in a source of so many `rows`."""
        if not self.cells:
            return []
        if options.missing == "mean":
            cells = counted(self.cells, "missing value")
            note = f"Filled {cells} with the column's mean, the first at {self.first}."
            if self.rows > max(1, _FEW_FILLED * rows):
                note += f" They count as measured, so they can raise the error of {self.rows:,} rows."
            return [note]
        if self.rows == rows:
            raise InputError(
                f"Every row has a missing value, the first at {self.first}. Use --missing mean, or --drop "
                "the columns that are mostly empty."
            )
        return [f"Left out {self.rows:,} of {rows:,} rows for missing values, the first at {self.first}."]


def settle_missing(
    table: Table, features: list[int], options: ReadOptions, means: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None, Gaps]:
    """The features as finite values, the rows kept (None for all), the cells filled, and what was missing."""
    values, absent = find_missing(table, features, options)
    if absent is None:
        return values, None, None, Gaps()
    incomplete = absent.any(axis=1)
    gaps = Gaps(int(absent.sum()), int(incomplete.sum()), _describe_cell(table, features, *_first(absent)))
    if options.missing != "mean":
        kept = np.flatnonzero(~incomplete)
        return values[kept], kept, None, gaps
    if means is None:
        sums = values.sum(axis=0, where=~absent, dtype=np.float64)
        means = column_means(sums, len(values) - absent.sum(axis=0), table, features)
    values = np.where(absent, means.astype(np.result_type(values.dtype, np.float32)), values)
    return values, None, absent, gaps


def find_missing(
    table: Table, features: list[int], options: ReadOptions
) -> tuple[np.ndarray, np.ndarray | None]:
    """The features as they are, and the mask of the cells to fill or drop, if there are any."""
    values = table.numbers if features == list(range(table.width)) else table.numbers.take(features, axis=1)
    finite = values.dtype.kind != "f" or all(np.isfinite(values[rows]).all() for rows in row_blocks(values))
    if finite and not options.missing_words:
        return values, None
    declared = _declared(table, features, values, options)
    absent = ~np.isfinite(values) & ~declared
    if options.missing not in ("drop", "mean") and absent.any():
        count = "at least " * (table.first_row is not None) + counted(int(absent.sum()), "missing value")
        raise InputError(
            f"The data has {count} (empty, NaN or infinite), the first at "
            f"{_describe_cell(table, features, *_first(absent))}. Use --missing drop to leave out those "
            "rows, or --missing mean to fill the cells."
        )
    absent |= declared
    return values, absent if absent.any() else None


def column_means(sums: np.ndarray, present: np.ndarray, table: Table, features: list[int]) -> np.ndarray:
    if not present.all():
        place = _describe_cell(table, features, 0, int(present.argmin()))
        raise InputError(f"Every value is missing from {place} down. Leave it out with --drop.")
    return sums / present


def _describe_cell(table: Table, features: list[int], row: int, feature: int) -> str:
    return f"{table.describe_row(row)}, {column_phrase(table.labels[features[feature]])}"


def _declared(table: Table, features: list[int], values: np.ndarray, options: ReadOptions) -> np.ndarray:
    """The mask of the cells that `missing_value` names. Its words were found when the text was parsed."""
    declared = np.zeros(values.shape, bool)
    for feature, position in enumerate(features):
        if position in table.declared_missing:
            declared[:, feature] = table.declared_missing[position]
    for word in options.missing_words:
        column, _, number = word.rpartition("=")
        try:
            with np.errstate(over="ignore"):  # Rounded as the data was.
                found = values == (values.dtype.type(number) if values.dtype.kind == "f" else float(number))
        except ValueError:
            continue
        if column:
            found &= np.isin(features, find_columns(table, column, "--missing-value"))
        declared |= found
    return declared


def _first(mask: np.ndarray) -> tuple[int, int]:
    return divmod(int(mask.argmax()), mask.shape[1])
