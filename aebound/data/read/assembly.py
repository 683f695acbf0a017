"""Turn a table into a data set, once its features are chosen."""

from typing import TYPE_CHECKING, Any

import numpy as np

from aebound._util.wording import column_phrase, quoted
from aebound.data.columns.features import find_group
from aebound.data.dataset import Dataset
from aebound.data.options import ReadOptions
from aebound.data.read.missing import settle_missing
from aebound.data.read.table import Table
from aebound.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def assemble(
    table: Table, features: list[int], options: ReadOptions, means: np.ndarray | None = None
) -> Dataset:
    """Keep `features` as numbers and every other column as text."""
    for position in features:
        _check_readable(table, position)
    whole = features == list(range(table.width))
    values, kept, filled, gaps = settle_missing(table, features, options, means)
    is_part = table.first_row is not None
    rows = slice(None) if kept is None else kept
    others = sorted(set(range(table.width)) - set(features))
    ignored = table.beside | {table.labels[j]: table.column(j) for j in others}
    extras = as_text_frame(ignored).iloc[rows].reset_index(drop=True) if ignored else None

    groups = None
    if options.group is not None and extras is not None:
        group = find_group(table, options)
        names = extras[options.group if group is None else table.labels[group]]
        # The parts of a file must agree on a group's number.
        groups = text_hashes(names.str.strip()) if is_part else names.str.strip().factorize()[0]
    numbers = table.row_numbers
    dropped = [] if kept is None else np.delete(numbers, kept).tolist()
    return Dataset(
        values=np.ascontiguousarray(values),
        feature_shape=table.feature_shape if whole and table.feature_shape else (len(features),),
        columns=None if whole and table.names is None else tuple(table.labels[j] for j in features),
        ignored=tuple(ignored),
        extras=extras,
        notes=(*table.notes, *([] if is_part else gaps.notes(len(numbers), options))),
        groups=groups,
        row_numbers=numbers[rows] if is_part or table.empty_rows else kept,
        dropped_rows=tuple(sorted([*dropped, *table.empty_rows])),
        lines=None if table.lines is None else table.lines[rows],
        gaps=gaps,
        filled=filled,
    )


def text_hashes(names: pd.Series) -> np.ndarray:
    import pandas as pd

    return pd.util.hash_pandas_object(names, index=False).to_numpy()


def as_text_frame(columns: dict[str, Any]) -> pd.DataFrame:
    """Columns of any type as text, with an empty string for a missing cell."""
    import pandas as pd

    return pd.DataFrame({name: as_text(cells) for name, cells in columns.items()})


def as_text(cells: Any) -> pd.Series:
    import pandas as pd

    series = cells.to_pandas() if hasattr(cells, "to_pandas") else pd.Series(cells)
    return series.astype("string[pyarrow]").fillna("").reset_index(drop=True)


def _check_readable(table: Table, position: int) -> None:
    if position in table.faults:
        raise InputError(table.faults[position])
    if position in table.text_columns:
        example = quoted(as_text(table.column(position)[:1])[0])
        raise InputError(
            f"A feature must hold numbers, but {table.describe_row(0)}, "
            f"{column_phrase(table.labels[position])} holds {example}."
        )
