"""What the left-out columns say about the rows: whose they are, when they were taken, and of which class."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from aebound._util.wording import is_positional
from aebound.data.columns.names import is_identifier, is_label, is_time, may_be_time, may_number_rows
from aebound.data.dataset import Dataset
from aebound.data.read.assembly import text_hashes
from aebound.data.split.copies import MOST_CLASSES

if TYPE_CHECKING:
    import pandas as pd

# These number the rows within a subject, and not the subjects.
_COUNTER_NAME = re.compile("index|idx|row|level|trial|replicate", re.IGNORECASE)
# New rows will have these same values, even if the name goes on with "id".
_CATEGORY_NAME = re.compile(
    r"(\w*[\W_])?(sub)?(class|label|target|category|cat|type|kind|gender|sex|race|ethnicity|species|genre|topic|"
    r"diagnosis|status|condition|treatment|outcome|activity|digit|letter)(e?s)?[\W_]?(id|code|name|no|num)?",
    re.IGNORECASE,
)
_CYCLIC_NAME = re.compile("month|week|day|doy|hour|minute|quarter", re.IGNORECASE)
_MIN_NUMBERED_SUBJECTS = 10
_DATE = re.compile(
    r"\d{4}[-/]\d\d?\b|\d{4}\.\d\d?\.\d|\d\d?[-/. ]\w+[-/. ]\d\d|\d{4}[- ]?[QMW]\d|\d\d?:\d\d|"
    r"(?i:(\w+,? )?(\d\d? )?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*,? .*\d{4})"
)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
_YEAR_FIRST = re.compile(r"\d{4}[-/.]\d")
_LARGEST_UNIT_FIRST = re.compile(r"\d{4}|\d\d:")


@dataclass(frozen=True, eq=False)
class TimeColumn:
    """
    Attributes:
        vague: Whether it could also hold durations.
        cyclic: Whether it could come round again, as an hour does.
    """

    times: np.ndarray
    vague: bool
    cyclic: bool


def repeating_columns(dataset: Dataset) -> Iterator[tuple[str, np.ndarray, bool]]:
    """Each column that could tell subjects apart, an integer for each row, and whether it is an identifier.

    If the values are numbers, the integers follow their order.
    """
    unnamed = _unnamed_subjects(dataset)
    for name, cells in _columns(dataset, _may_group).items():
        named = _may_identify(name) or name in unnamed
        if not named and _is_time(name, cells):
            continue
        # A few values under a name such as "site" are conditions, which new rows will have too.
        fewest = 2 if is_identifier(name) else _MIN_NUMBERED_SUBJECTS if named else MOST_CLASSES + 1
        labels, values = cells.where(cells != "").factorize()
        if fewest <= len(values) < np.count_nonzero(labels >= 0):
            with suppress(ValueError):
                labels = np.where(labels < 0, labels, values.astype(float).argsort().argsort()[labels])
            # A row without an identifier stands alone.
            yield name, np.where(labels < 0, len(values) + np.cumsum(labels < 0) - 1, labels), named


def group_hashes(dataset: Dataset) -> dict[str | None, np.ndarray]:
    """Numbers on which a file's parts agree: for the user's groups (under None), or else for each column
    that could give groups. An empty cell has 0.
    """
    if dataset.groups is not None:
        return {None: dataset.groups}
    found: dict[str | None, np.ndarray] = {}
    for name, cells in _columns(dataset, _may_group).items():
        found[name] = np.where(cells != "", text_hashes(cells), np.uint64(0))
    return found


def time_columns(dataset: Dataset) -> list[TimeColumn]:
    """The left-out columns of times, as numbers."""
    found = []
    for name, cells in _columns(dataset).items():
        if _is_time(name, cells) and (times := _as_times(cells)) is not None:
            dated = _holds_dates(cells)
            cyclic = _TIME_OF_DAY.match(cells.iloc[len(cells) // 2]) if dated else _CYCLIC_NAME.search(name)
            found.append(TimeColumn(times, not (dated or is_time(name)), cyclic is not None))
    return found


def class_runs(dataset: Dataset) -> np.ndarray | None:
    """The finest left-out column in which each value fills one unbroken run of several rows."""
    found = []
    for name, cells in _columns(dataset).items():
        if not _is_time(name, cells):
            labels, values = cells.factorize()
            if 1 < len(values) <= len(labels) / 3 and (np.diff(labels) >= 0).all():
                found.append(labels)
    return max(found, key=np.max, default=None)


def _columns(dataset: Dataset, wanted: Callable[[str], bool] = lambda name: True) -> dict[str, pd.Series]:
    if dataset.extras is None:
        return {}
    return {str(name): cells.str.strip() for name, cells in dataset.extras.items() if wanted(str(name))}


def _may_identify(name: str) -> bool:
    return is_identifier(name) or (may_number_rows(name) and not _COUNTER_NAME.search(name))


def _may_group(name: str) -> bool:
    if is_label(name) or _CATEGORY_NAME.fullmatch(name):
        return False
    return _may_identify(name) or not (may_number_rows(name) or is_time(name))


def _unnamed_subjects(dataset: Dataset) -> dict[str, pd.Series]:
    """Without a header: a column whose value changes just where a counter beside it starts again."""
    columns = _columns(dataset, is_positional) if dataset.stream is None else {}
    return {
        name: cells
        for (name, cells), (_, counter) in pairwise(columns.items())
        if (cells != cells.shift(fill_value="")).equals(counter == counter.iloc[0])
    }


def _is_time(name: str, cells: pd.Series) -> bool:
    return is_time(name) or may_be_time(name) or _holds_dates(cells)


def _holds_dates(cells: pd.Series) -> bool:
    return _DATE.match(cells.iloc[len(cells) // 2]) is not None


def _as_times(cells: pd.Series) -> np.ndarray | None:
    import pandas as pd

    cells = cells.where(cells != "").ffill().bfill().fillna("")
    with suppress(ValueError):
        return cells.str.replace(",", ".").astype("float64[pyarrow]").to_numpy(np.float64)
    if not _DATE.match(cells.iloc[0]):
        return None
    readings = []
    with warnings.catch_warnings(action="ignore"):  # pandas warns of the order that it was told to try.
        layouts = {
            pd.tseries.api.guess_datetime_format(cells.iloc[0], dayfirst=first) for first in (False, True)
        }
    # "May" does not show whether months are written in full.
    layouts |= {layout.replace("%B", "%b") for layout in layouts if layout}
    for layout in ["ISO8601"] if _YEAR_FIRST.match(cells.iloc[0]) else sorted(filter(None, layouts)):
        with suppress(ValueError):
            readings.append(pd.to_datetime(cells, format=layout, utc=True).factorize(sort=True)[0])
    if not readings and cells.str.len().nunique() == 1 and _LARGEST_UNIT_FIRST.match(cells.iloc[0]):
        return cells.factorize(sort=True)[0]
    # Of month first and day first, the right reading is the one that jumps about less.
    return min(readings, key=lambda ranks: np.abs(np.diff(ranks)).sum(), default=None)
