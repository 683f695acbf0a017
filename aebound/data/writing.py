"""Write rows of numbers, with the identifiers that came with them."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from aebound._util.files import atomic_file
from aebound._util.wording import first_line, positional_label
from aebound.data.read.table import as_text
from aebound.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

type _AddRows = Callable[[np.ndarray, pd.DataFrame | None], None]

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
def table_writer(path: str | Path, columns: Sequence[str] | None = None) -> Iterator[_AddRows]:
    """As `write_table`, a part at a time: yields `add_rows(values, extras)`."""
    check_table_path(path)
    suffix = Path(path).suffix.lower()
    try:
        with atomic_file(path) as draft, draft.open("wb") as file, ExitStack() as closing:
            yield _npy_rows(file) if suffix == ".npy" else _column_rows(file, suffix, columns, closing)
    except OSError as error:
        raise InputError(f"{path}: Cannot be written: {error.strerror or first_line(error)}.") from error


def _npy_rows(file: IO[bytes]) -> _AddRows:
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
        file.write(values.data)  # `tofile` can lose its last bytes on a full disk, and say nothing.

    return add_rows


def _column_rows(file: IO[bytes], suffix: str, columns: Sequence[str] | None, closing: ExitStack) -> _AddRows:
    import pyarrow.csv  # noqa: PLC0415
    import pyarrow.parquet  # noqa: PLC0415

    writer = None

    def add_rows(values: np.ndarray, extras: pd.DataFrame | None) -> None:
        nonlocal writer
        cells = _columns(np.asarray(values).reshape(len(values), -1), columns, extras, suffix != ".parquet")
        table = pyarrow.table(cells)
        if writer is None and suffix == ".parquet":
            # Measured numbers seldom repeat, so a dictionary of them only costs time and space.
            texts = [] if extras is None else table.column_names[: extras.shape[1]]
            writer = closing.enter_context(
                pyarrow.parquet.ParquetWriter(file, table.schema, use_dictionary=texts)
            )
        elif writer is None:
            # Arrow quotes all text, which also tells names that are numbers from a row of data.
            options = pyarrow.csv.WriteOptions(delimiter="\t" if suffix == ".tsv" else ",")
            writer = closing.enter_context(pyarrow.csv.CSVWriter(file, table.schema, write_options=options))
        writer.write_table(table)

    return add_rows


def _columns(
    values: np.ndarray, names: Sequence[str] | None, extras: pd.DataFrame | None, defuse: bool
) -> dict[str, Any]:
    """`extras` as text and then `values`, under distinct names. With `defuse`, no text is a formula."""
    spelled = _defused if defuse else as_text
    labels = names or map(positional_label, range(values.shape[1]))
    numbers = dict(zip(labels, values.astype(np.promote_types(values.dtype, np.float32)).T, strict=True))
    texts = {}
    for name, cells in () if extras is None else extras.items():
        while name in numbers or name in texts:
            name = f"{name} (input)"
        texts[name] = spelled(cells)
    columns = texts | numbers
    return dict(zip(spelled(list(columns)), columns.values(), strict=True))


def _defused(column: Any) -> pd.Series:
    cells = as_text(column)
    return cells.mask(cells.str.match(FORMULA_START) & ~cells.str.fullmatch(_SIGNED_NUMBER), "'" + cells)
