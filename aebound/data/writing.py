"""Write rows of numbers, with the identifiers that came with them."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from aebound._util.files import atomic_file
from aebound._util.wording import first_line, positional_label
from aebound.data.read.assembly import as_text
from aebound.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_SUFFIXES = (".csv", ".tsv", ".parquet", ".npy")
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first. Text that has such
# apostrophes already gets one more, so that the reader can always take one off.
FORMULA_START = r"'*(?:\s*[=+@-]|[\t\r])"
_SIGNED_NUMBER = r"[+-]\d+(?:\.\d+)?(?:[eE][+-]?\d+)?"


def check_table_path(path: str | Path) -> None:
    """Raise `InputError` if `write_table` would not know the format. Call it before the work starts."""
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: The name must end in {', '.join(_SUFFIXES[:-1])} or {_SUFFIXES[-1]}.")
    if Path(path).is_dir():
        raise InputError(f"{path}: This is a folder. Name a file.")


def write_table(
    path: str | Path,
    values: np.ndarray,
    columns: Sequence[str] | None = None,
    extras: pd.DataFrame | None = None,
) -> None:
    """Write atomically, in the format that the suffix names: `extras` first, as text, and then `values`.

    An ``.npy`` file holds only `values`, in their own shape.
    """
    with table_writer(path, columns) as add_rows:
        add_rows(values, extras)


@contextmanager
def table_writer(
    path: str | Path, columns: Sequence[str] | None = None
) -> Iterator[Callable[[np.ndarray, pd.DataFrame | None], None]]:
    """As `write_table`, a part at a time: yields `add_rows(values, extras)`."""
    check_table_path(path)
    suffix = Path(path).suffix.lower()
    try:
        with atomic_file(path) as draft, draft.open("wb") as file, ExitStack() as closing:
            yield _npy_rows(file) if suffix == ".npy" else _column_rows(file, suffix, columns, closing)
    except OSError as error:
        raise InputError(f"{path}: Cannot be written: {error.strerror or first_line(error)}.") from error


def _npy_rows(file: IO[bytes]) -> Callable[[np.ndarray, pd.DataFrame | None], None]:
    rows = 0

    def add_rows(values: np.ndarray, extras: pd.DataFrame | None) -> None:
        nonlocal rows
        values = np.ascontiguousarray(values)
        rows += len(values)
        # NumPy pads the header so that the number of rows can grow in place.
        header = np.lib.format.header_data_from_array_1_0(values) | {"shape": (rows, *values.shape[1:])}
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header)
        file.seek(0, os.SEEK_END)
        values.tofile(file)

    return add_rows


def _column_rows(
    file: IO[bytes], suffix: str, columns: Sequence[str] | None, closing: ExitStack
) -> Callable[[np.ndarray, pd.DataFrame | None], None]:
    import pyarrow.csv
    import pyarrow.parquet

    writer = None

    def add_rows(values: np.ndarray, extras: pd.DataFrame | None) -> None:
        nonlocal writer
        table = _arrow_table(suffix, np.asarray(values).reshape(len(values), -1), columns, extras)
        if writer is None and suffix == ".parquet":
            # Measured numbers seldom repeat, so a dictionary of them only costs time and space.
            texts = [] if extras is None else table.column_names[: extras.shape[1]]
            writer = closing.enter_context(
                pyarrow.parquet.ParquetWriter(file, table.schema, use_dictionary=texts)
            )
        elif writer is None:
            options = pyarrow.csv.WriteOptions(delimiter="\t" if suffix == ".tsv" else ",")
            writer = closing.enter_context(pyarrow.csv.CSVWriter(file, table.schema, write_options=options))
        writer.write_table(table)

    return add_rows


def _arrow_table(
    suffix: str, values: np.ndarray, columns: Sequence[str] | None, extras: pd.DataFrame | None
) -> pa.Table:
    import pyarrow as pa

    names = columns or map(positional_label, range(values.shape[1]))
    numbers = dict(zip(names, values.astype(np.promote_types(values.dtype, np.float32)).T, strict=True))
    texts = {}
    for name, cells in () if extras is None else extras.items():
        while name in numbers or name in texts:
            name = f"{name} (input)"
        texts[name] = as_text(cells) if suffix == ".parquet" else _defused(as_text(cells))
    table = pa.table(texts | numbers)
    # Arrow quotes all text, which also tells names that are numbers from a row of data.
    return (
        table
        if suffix == ".parquet"
        else table.rename_columns(_defused(as_text(table.column_names)).tolist())
    )


def _defused(cells: pd.Series) -> pd.Series:
    return cells.mask(cells.str.match(FORMULA_START) & ~cells.str.fullmatch(_SIGNED_NUMBER), "'" + cells)
