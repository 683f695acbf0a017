"""The one way in: files, folders, built-in names and objects in memory all become a `Dataset`."""

import re
import struct
import sys
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from aebound._util.wording import first_line, listing
from aebound.data.columns.features import check_features, choose_features, match_features
from aebound.data.columns.measurements import measurements
from aebound.data.columns.orientation import check_orientation
from aebound.data.columns.transposing import transposed
from aebound.data.dataset import Dataset
from aebound.data.options import DEFAULT_OPTIONS, ReadOptions
from aebound.data.read import binary
from aebound.data.read.assembly import as_text_frame, assemble
from aebound.data.read.missing import Gaps
from aebound.data.read.table import Table, array_table
from aebound.data.stream.large import LargeFile, open_large
from aebound.data.stream.scan import scan
from aebound.errors import InputError

_DAMAGE = (ValueError, EOFError, struct.error, tokenize.TokenError, zipfile.BadZipFile, zlib.error)
_UNSUPPORTED = {
    rb"\x80[\x02-\x05]": "a pickle, which is never loaded, as it can run code",
    rb"\x89HDF|MATLAB \d": "an HDF5 or MATLAB file",
    rb"\xd0\xcf\x11\xe0": "a spreadsheet",
    rb"ARROW1": "a Feather file",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed, and not with gzip",
    rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[\[{])': "JSON",
}


def read_data(source: Any, options: ReadOptions = DEFAULT_OPTIONS, *, stream: bool = False) -> Dataset:
    """Read a file, a folder of images, ``tfds:NAME``, a built-in name or data in memory: see `as_dataset`."""
    return as_dataset(source, options, stream=stream)


def as_dataset(x: Any, options: ReadOptions = DEFAULT_OPTIONS, *, stream: bool = False) -> Dataset:
    """Take an array, a DataFrame, a list of rows, or anything that `read_data` reads.

    A `Dataset` has been read already, and is returned as it is. With `stream`, a large .npy or Parquet file
    is checked in parts, and the result holds a sample of its rows and a `stream` of the rest.
    """
    if isinstance(x, Dataset):
        return x
    with _naming(x), _naming_options(x):
        file = _large_file(x, options) if stream else None
        if file is None:
            table, facts = _load(x, options, None)
            features = _checked_features(table, options)
            dataset = assemble(table, features, options)
        else:
            with _file_faults():
                table, facts = file.head, {}
                features = _checked_features(table, options)
                dataset = scan(file, features, options)
    if len(features) != table.width or dataset.dropped_rows:
        facts.pop("entropy", None)  # It was the entropy of the whole distribution.
    return replace(dataset, reading=options, **facts)


def as_given(x: Any) -> Dataset:
    """Data in memory with nothing guessed: rows are rows, and every column of numbers is a feature.

    Features that look like identifiers, times or labels are also among the `extras`, to guide the split.
    """
    with _naming_options(x):
        table = _memory_table(x, DEFAULT_OPTIONS)
        features = choose_features(table, DEFAULT_OPTIONS, as_given=True)
        dataset = assemble(table, features, DEFAULT_OPTIONS)
    if not table.names or not (others := sorted({*features} - {*measurements(table, features)})):
        return dataset
    note = (
        f"Every column of numbers is a feature, even {listing([table.labels[j] for j in others])}. "
        "To leave out identifiers, times and labels, pass aebound.read_data(frame)."
    )
    extras = as_text_frame({table.labels[j]: table.column(j) for j in others})
    extras = extras if dataset.extras is None else dataset.extras.join(extras)
    return replace(dataset, extras=extras, notes=(*dataset.notes, note))


def read_matching(
    source: Any,
    columns: Sequence[str] | None,
    feature_count: int,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    means: np.ndarray | None = None,
) -> Dataset:
    """Read a second source, of any kind, for features that a first file or a saved model has settled.

    Prefer this to `match_columns` after `read_data`: nothing is guessed from the second source's values,
    and gaps in columns that are not needed do no harm.

    Args:
        source: Whatever `as_dataset` takes.
        columns: The first data set's `columns`. They are found by name where both sides have names.
        feature_count: Its number of features, by which they are matched otherwise.
        options: The first data set's options may be passed again.
        means: What ``missing="mean"`` fills in, in place of this source's own column means.
    """
    if isinstance(source, Dataset):
        return match_columns(source, columns, feature_count)
    with _naming(source):
        table, facts = _load(source, options, columns or ())
        features = match_features(table, columns, feature_count, options)
        dataset = assemble(table, features, replace(options, group=None), means)
    return replace(dataset, default_scale=facts.get("default_scale", dataset.default_scale))


def read_matching_parts(
    source: Any,
    columns: Sequence[str] | None,
    feature_count: int,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    means: np.ndarray | None = None,
) -> Iterator[Dataset] | None:
    """As `read_matching`, a part at a time, if the source is large enough to stream; otherwise None.

    A part may have no rows left. The last one holds the notes on the whole file. If the options can drop
    rows, every part has `row_numbers`.
    """
    with _naming(source):
        file = _large_file(source, options)
    if file is None:
        return None
    options = replace(options, group=None)

    def parts() -> Iterator[Dataset]:
        with _naming(source), _file_faults():
            features, gaps = match_features(file.head, columns, feature_count, options), Gaps()
            for table in file.parts(range(file.rows)):
                part = assemble(table, features, options, means)
                gaps += part.gaps
                last = table.source_rows.stop == file.rows
                notes = tuple(gaps.notes(file.rows, options) if last else ())
                yield replace(part, notes=notes, row_numbers=part.row_numbers if options.drops_rows else None)

    return parts()


def match_columns(dataset: Dataset, columns: Sequence[str] | None, feature_count: int) -> Dataset:
    """Give a data set the features of another: by name where both have names, and otherwise by count.

    Columns that are not needed move to `extras`, and needed ones that were ignored come back from there.
    """
    same_names = dataset.columns is None or columns is None or tuple(columns) == dataset.columns
    if same_names and dataset.values.shape[1] == feature_count:
        return dataset
    from aebound.data.read.frames import dataset_table

    # Filled cells become gaps again, so that the result knows where they are.
    table = dataset_table(dataset.filled_with(np.array(np.nan)))
    options = ReadOptions(missing="error" if dataset.filled is None else "mean")
    matched = assemble(table, match_features(table, columns, feature_count, options), options)
    return replace(
        matched,
        notes=dataset.notes,
        groups=dataset.groups,
        default_scale=dataset.default_scale,
        row_numbers=dataset.row_numbers,
        dropped_rows=dataset.dropped_rows,
        gaps=dataset.gaps,
    )


def _checked_features(table: Table, options: ReadOptions) -> list[int]:
    features = choose_features(table, options)
    if options.transpose is None:
        check_orientation(table, features)
    check_features(table, features, options)
    return features


def _load(x: Any, options: ReadOptions, known: Sequence[str] | None) -> tuple[Table, dict[str, Any]]:
    """A source's table, and the fields of `Dataset` that only a built-in set has."""
    table, facts = _stored_table(x, options, known)
    return (transposed(table), {}) if options.transpose and not table.is_transposed else (table, facts)


def _stored_table(x: Any, options: ReadOptions, known: Sequence[str] | None) -> tuple[Table, dict[str, Any]]:
    if not isinstance(x, str | Path):
        return _memory_table(x, options), {}
    path = Path(x).expanduser()
    # A built-in name wins over a folder, which may well hold the results of an earlier run.
    if isinstance(x, str) and not path.is_file():
        from aebound.data import synthetic

        if x == "digits":
            return _digits()
        if x.startswith("tfds:"):
            from aebound.data.read.tfds import read_tfds

            return read_tfds(x.removeprefix("tfds:"), options.key), {}
        if (sample := synthetic.builtin(x)) is not None:
            return array_table(sample.values), {"entropy": sample.entropy, "default_scale": "none"}
        if not x or not path.exists():
            names = ", ".join(dict.fromkeys(["digits", *synthetic.BUILTIN_NAMES]))
            raise InputError(f"No such file or folder. The built-in names are {names}.")
    with _file_faults():
        return _path_table(path, options, known), {}


def _large_file(x: Any, options: ReadOptions) -> LargeFile | None:
    if options.transpose:
        return None
    with _file_faults():
        return open_large(Path(x).expanduser(), options) if isinstance(x, str | Path) else None


@contextmanager
def _file_faults() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot be read: {error.strerror or first_line(error)}.") from error
    except _DAMAGE as error:
        raise InputError(f"The file is truncated or damaged: {first_line(error)}.") from error


def _path_table(path: Path, options: ReadOptions, known: Sequence[str] | None) -> Table:
    """Tell the format from the first bytes, as extensions often lie."""
    if path.is_dir():
        from aebound.data.read.images import read_images

        return read_images(path)
    if path.exists() and not path.is_file():
        raise InputError("This is a pipe or a device. Save the data to a file first.")
    with binary.open_unpacked(path) as file:
        start = file.read(64)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return binary.read_npz(path, options.key)
    if start.startswith(binary.NPY_MAGIC):
        return _memory_table(binary.read_npy(path), options)
    if start.startswith(b"\0\0") and len(start) >= 4 and start[2] in binary.IDX_DTYPES:
        return array_table(binary.read_idx(path))
    if binary.is_parquet(start):
        from aebound.data.read.parquet import read_parquet

        return read_parquet(path, options)
    if start.startswith((b"\x89PNG", b"\xff\xd8\xff")):
        raise InputError("The file is a single image. Give the folder that holds it.")
    for magic, what in _UNSUPPORTED.items():
        if re.match(magic, start):
            raise InputError(f"The file is {what}. Save the data as CSV, Parquet or .npy.")
    if path.suffix.lower() in (".npy", ".npz", ".parquet"):
        raise InputError(f"The file does not begin as {path.suffix} files do. It is damaged or misnamed.")
    from aebound.data.read.text.delimited import read_text

    return read_text(path, options, known)


def _memory_table(x: Any, options: ReadOptions) -> Table:
    records = isinstance(x, np.ndarray) and x.dtype.names is not None and x.ndim == 1
    is_pandas = "pandas" in sys.modules and isinstance(x, sys.modules["pandas"].DataFrame)
    if not (records or is_pandas or hasattr(x, "to_pandas")):
        return array_table(x)
    from aebound.data.read.frames import frame_table

    return frame_table(x, options)


def _digits() -> tuple[Table, dict[str, Any]]:
    from sklearn.datasets import load_digits

    pixels, classes = load_digits(return_X_y=True)
    return array_table(pixels.astype(np.uint8)), {"classes": classes}


@contextmanager
def _naming(source: Any) -> Iterator[None]:
    """Start each message with the file's name, as a command may read two."""
    try:
        yield
    except InputError as error:
        if isinstance(source, str | Path):
            raise InputError(f"{source}: {error}") from error
        raise


@contextmanager
def _naming_options(source: Any) -> Iterator[None]:
    """Data in memory comes from Python, where there is no command line to put an option on."""
    try:
        yield
    except InputError as error:
        if isinstance(source, str | Path) or not re.search(" --[a-z]", str(error)):
            raise
        how = "In Python, pass aebound.read_data(x, aebound.ReadOptions(...)), whose fields have these names."
        raise InputError(f"{error} {how}") from error
