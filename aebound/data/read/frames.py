"""Tables whose columns have types: DataFrames, and what is read through them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from aebound._util.wording import is_positional
from aebound.data import limits
from aebound.data.dataset import Dataset
from aebound.data.options import DEFAULT_OPTIONS, ReadOptions
from aebound.data.read.table import Table, as_text
from aebound.data.read.text.numerals import parse_columns
from aebound.errors import InputError


def frame_table(x: Any, options: ReadOptions) -> Table:
    """A pandas DataFrame, a record array, or a table with a ``to_pandas`` method."""
    if hasattr(x, "to_pandas") and hasattr(x, "__arrow_c_stream__"):
        x = pa.table(x).to_pandas(integer_object_nulls=True)  # As floats, long numbers would be rounded.
    frame = pd.DataFrame(x.to_pandas() if hasattr(x, "to_pandas") else x)
    if frame.empty:
        raise InputError(f"The data must have rows and columns, but its shape is {frame.shape}.")
    limits.check_columns(frame.shape[1])
    frame = _spread_vectors(frame)
    dtypes = frame.dtypes.tolist()
    if any(dtype.kind == "c" for dtype in dtypes):
        raise InputError("The data must be real numbers, but a column is complex.")
    numeric = [j for j, dtype in enumerate(dtypes) if dtype.kind in "biuf"]
    # Text that holds numbers is read as it would be in a CSV file.
    spelled = [j for j, dtype in enumerate(dtypes) if pd.api.types.is_string_dtype(dtype)]

    plain = all(isinstance(dtypes[j], np.dtype) for j in numeric)
    dtype = np.result_type(np.uint8, *{dtypes[j] for j in numeric}) if plain else np.dtype(np.float64)
    numbers = np.zeros(frame.shape, np.float64 if spelled else dtype)
    chosen = frame.iloc[:, numeric]
    places = slice(None) if len(numeric) == len(dtypes) else numeric  # A slice is several times faster.
    numbers[:, places] = chosen.to_numpy(dtype) if plain else chosen.to_numpy(dtype, na_value=np.nan)

    def cells(position: int) -> pa.ChunkedArray:
        return pa.chunked_array(pa.table({"cells": as_text(frame.iloc[:, position])})["cells"])

    unnamed = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    table = Table(numbers, None if unnamed else [str(name).strip() for name in frame.columns], cells)
    table.text_columns = set(range(table.width)) - {*numeric, *spelled}
    parse_columns(table, {j: cells(j) for j in spelled}, options)
    if numeric and table.text_columns >= set(spelled):
        table.numbers = numbers.astype(dtype, copy=False)
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name is not None:
        for level, name in enumerate(frame.index.names):
            label = str(name) if name is not None else "index" if level == 0 else f"index {level}"
            if label not in table.labels:
                table.beside[label] = frame.index.get_level_values(level)
    return table


def dataset_table(dataset: Dataset) -> Table:
    """A data set's features and ignored columns as one table again, so that they can be chosen anew."""
    values = dataset.values if dataset.filled is None else np.where(dataset.filled, np.nan, dataset.values)
    frame = pd.DataFrame(values, columns=[dataset.label(j) for j in range(values.shape[1])])
    if dataset.extras is not None:
        frame = pd.concat([dataset.extras, frame], axis=1)
    beside = {}
    if dataset.columns is None or all(map(is_positional, dataset.columns)):
        beside = {name: frame.pop(name) for name in list(frame) if not is_positional(name)}
        frame = frame[sorted(frame, key=lambda label: int(label.split()[1]))]
        frame.columns = pd.RangeIndex(frame.shape[1])
    return replace(frame_table(frame, DEFAULT_OPTIONS), beside=beside, lines=dataset.lines)


def _spread_vectors(frame: pd.DataFrame) -> pd.DataFrame:
    """Give each entry of a column of vectors, as embeddings are stored, a column of its own."""
    holders = [j for j, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]
    for position in reversed(holders):
        column = frame.iloc[:, position]
        present = column.dropna()
        first = present.iloc[0] if len(present) else None
        if (
            not isinstance(first, list | np.ndarray)
            or not len(first)
            or not isinstance(first[0], float | int | np.number)
        ):
            continue
        if any(np.shape(cell) != np.shape(first) for cell in present):
            raise InputError(f"The vectors in column {column.name!r} differ in length. Pad or remove them.")
        limits.check_columns(frame.shape[1] + len(first))
        entries = pd.DataFrame(np.stack(present.tolist()), index=np.flatnonzero(column.notna()))
        entries = entries.reindex(range(len(frame))).set_axis(frame.index)
        entries.columns = [f"{column.name}[{i}]" for i in range(len(first))]
        frame = pd.concat([frame.iloc[:, :position], entries, frame.iloc[:, position + 1 :]], axis=1)
    return frame
