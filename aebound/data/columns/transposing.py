"""Turn a table round, so that each of its columns becomes a row."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from aebound._util.wording import listing
from aebound.data import limits
from aebound.data.columns.orientation import find_row_names
from aebound.data.options import ReadOptions
from aebound.data.read.table import Table, array_table
from aebound.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

_CELLS_TO_JUDGE = 200
_ROWS_TO_JUDGE = 30


def transposed(table: Table) -> Table:
    """An array or a typed table, turned round. The rows' names become the header."""
    if table.feature_shape is not None:
        if len(table.feature_shape) > 1:
            raise InputError(f"--transpose needs a table, but each row has shape {table.feature_shape}.")
        turned = array_table(table.numbers.T)
        turned.notes = table.notes
        return turned
    corner, row_names = find_row_names(table)
    others = [j for j, label in enumerate(table.labels) if row_names is None or label != corner]
    kept = [j for j in others if j not in table.text_columns]
    if not kept:
        raise InputError(f"No column of numbers is left among {listing(table.labels)}.")
    if faulty := table.faults.keys() & kept:
        raise InputError(table.faults[min(faulty)])
    turned = Table(array_table(table.numbers[:, kept].T).numbers, row_names, notes=table.notes)
    if table.names is not None and "index" not in turned.labels:
        turned.beside["index"] = [table.labels[j] for j in kept]
    if words := [table.labels[j] for j in others if j in table.text_columns]:
        turned.notes.append(_skipped(words))
    return turned


def transposed_cells(
    columns: list[pa.ChunkedArray],
    top: list[str],
    options: ReadOptions,
    known: Sequence[str] | None,
    notes: list[str],
) -> tuple[list[pa.ChunkedArray], list[str] | None]:
    """The new columns and names of a text table whose first row is `top`. It adds to `notes`.

    Cells are turned before they are read as numbers, since each feature has its own way of writing them.
    """
    import pyarrow as pa

    from aebound.data.read.text.header import first_row_is_header
    from aebound.data.read.text.numerals import is_missing, rough_number

    def start(position: int) -> list[str]:
        return [top[position], *map(str.strip, columns[position][:_CELLS_TO_JUDGE].to_pylist())]

    def is_wordy(position: int) -> bool:
        cells = [cell for cell in start(position)[1:] if not is_missing(cell)]
        return bool(cells) and all(rough_number(cell) is None for cell in cells)

    # A blank first column is a margin, not an observation.
    while len(columns) > 1 and not any(start(0)):
        columns, top = columns[1:], top[1:]
    width = len(columns[0]) + 1
    limits.check_columns(width)
    wordy = [j for j in range(1, len(columns)) if is_wordy(j)]
    kept = [j for j in range(len(columns)) if j not in wordy]
    if wordy:
        notes.append(_skipped([top[j] for j in wordy]))
    has_header = options.has_header
    if has_header is None:
        body = [start(j) for j in kept[1:_ROWS_TO_JUDGE]]
        try:
            has_header = first_row_is_header(start(0), body, line=1, quoted_alone=False, known=known)
        except InputError as error:
            raise InputError(
                "The first column could be the features' names, or data. Use --header yes or --header no."
            ) from error
    if not (kept := kept[options.header_rows or has_header :]):
        raise InputError("The file holds no column of numbers to transpose.")
    cells = pa.concat_arrays(
        [part.cast(pa.large_string()) for j in kept for part in (pa.array([top[j]]), *columns[j].chunks)]
    )
    cells = cells.take(np.arange(len(cells)).reshape(len(kept), width).T.ravel())
    turned = [pa.chunked_array([cells.slice(j * len(kept), len(kept))]) for j in range(width)]
    return turned, [top[0], *map(str.strip, columns[0].to_pylist())] if has_header else None


def _skipped(labels: list[str]) -> str:
    return f"Skipped {listing(labels)} before transposing, for holding no numbers."
