"""What do the columns that are not features say: whose rows are these, of which class, and taken when?"""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise, permutations
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from aebound._util.blocks import sample_rows
from aebound._util.wording import is_positional
from aebound.data.columns.names import is_identifier, is_label, is_time, may_be_time, may_number_rows
from aebound.data.dataset import Dataset
from aebound.data.read.table import text_hashes
from aebound.data.split.copies import MOST_CLASSES
from aebound.data.split.independence import (
    Pairs,
    look_alike,
    mean_squared_difference,
    rows_look_dependent,
    successive,
    trend_explains_likeness,
)
from aebound.data.split.order import MIN_TIMES, ticks_evenly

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
_PAIRS_PER_VALUE = 20
_MOST_DIFFERENCE_SHARE = 0.85

_DATE = re.compile(
    r"\d{4}[-/]\d\d?\b|\d{4}\.\d\d?\.\d|\d\d?[-/. ]\w+[-/. ]\d\d|\d{4}[- ]?[QMW]\d|\d\d?:\d\d|"
    r"(?i:(\w+,? )?(\d\d? )?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*,? .*\d{4})"
)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
_YEAR_FIRST = re.compile(r"\d{4}[-/.]\d")
_LARGEST_UNIT_FIRST = re.compile(r"\d{4}|\d\d:")
_SAMPLE_ROWS = 2000
_MOST_PERMUTED = 4


def repeating_identifiers(dataset: Dataset, points: np.ndarray) -> dict[str, np.ndarray]:
    """An integer for each row, from each column that tells subjects apart by its name or its rows' likeness.

    If the values are numbers, the integers follow their order.
    """
    found, unnamed = {}, _unnamed_subjects(dataset)
    for name, cells in _columns(dataset, _may_group).items():
        named = _may_identify(name) or name in unnamed
        if not named and _is_time(name, cells):
            continue
        # A few values under a name such as "site" are conditions, which new rows will have too.
        fewest = 2 if is_identifier(name) else _MIN_NUMBERED_SUBJECTS if named else MOST_CLASSES + 1
        labels, values = cells.where(cells != "").factorize()
        if not fewest <= len(values) < np.count_nonzero(labels >= 0):
            continue
        with suppress(ValueError):
            labels = np.where(labels < 0, labels, values.astype(float).argsort().argsort()[labels])
        # A row without an identifier stands alone.
        labels = np.where(labels < 0, len(values) + np.cumsum(labels < 0) - 1, labels)
        if named or _values_set_apart(points, labels):
            found[name] = labels
    return found


def group_hashes(dataset: Dataset) -> dict[str | None, np.ndarray]:
    """Numbers on which a file's parts agree: for the user's groups (under None), or else for each column
    that could give groups. An empty cell has 0.
    """
    if dataset.groups is not None:
        return {None: dataset.groups}
    columns = _columns(dataset, _may_group)
    return {name: np.where(cells != "", text_hashes(cells), np.uint64(0)) for name, cells in columns.items()}


def pairs_within(labels: np.ndarray) -> Pairs:
    """Pairs of rows that share a label, taken at random and listed in order of label."""
    order = np.lexsort((np.random.default_rng(0).permutation(len(labels)), labels))
    pairs = np.flatnonzero(np.diff(labels[order]) == 0)
    return order[pairs], order[pairs + 1]


def _may_identify(name: str) -> bool:
    return is_identifier(name) or (may_number_rows(name) and not _COUNTER_NAME.search(name))


def _may_group(name: str) -> bool:
    if is_label(name) or _CATEGORY_NAME.fullmatch(name):
        return False
    return _may_identify(name) or not (may_number_rows(name) or is_time(name))


def _unnamed_subjects(dataset: Dataset) -> set[str]:
    """Without a header: each column whose value changes just where a counter beside it starts again."""
    columns = _columns(dataset, is_positional) if dataset.stream is None else {}
    return {
        name
        for (name, cells), (_, counter) in pairwise(columns.items())
        if (cells != cells.shift(fill_value="")).equals(counter == counter.iloc[0])
    }


def _values_set_apart(points: np.ndarray, labels: np.ndarray) -> bool:
    """Whether rows of one value are alike, and more so than rows of successive values, unlike an age's."""
    these, those = pairs_within(labels)
    # A common value must not speak for all.
    places = np.arange(len(these)) - np.searchsorted(labels[these], labels[these])
    these, those, places = (each[places < _PAIRS_PER_VALUE] for each in (these, those, places))
    following = np.searchsorted(labels[these], labels[these], side="right") + places
    within = mean_squared_difference(points, (these, those))
    between = mean_squared_difference(points, (these, those[following % len(these)]))
    return look_alike(points, (these, those)) and within < _MOST_DIFFERENCE_SHARE * between


def class_runs(dataset: Dataset) -> np.ndarray | None:
    """The finest left-out column in which each value fills one unbroken run of several rows."""
    found = []
    for name, cells in _columns(dataset).items():
        if not _is_time(name, cells):
            labels, values = cells.factorize()
            if 1 < len(values) <= len(labels) / 3 and (np.diff(labels) >= 0).all():
                found.append(labels)
    return max(found, key=np.max, default=None)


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


def time_columns(dataset: Dataset) -> list[TimeColumn]:
    """The left-out columns of times, as numbers."""
    found = []
    for name, cells in _columns(dataset).items():
        if _is_time(name, cells) and (times := _as_times(cells)) is not None:
            dated = _holds_dates(cells)
            cyclic = _TIME_OF_DAY.match(cells.iloc[len(cells) // 2]) if dated else _CYCLIC_NAME.search(name)
            found.append(TimeColumn(times, not (dated or is_time(name)), cyclic is not None))
    return found


def row_times(
    columns: list[TimeColumn], points: np.ndarray, rows: np.ndarray | slice, dependent: bool
) -> np.ndarray | None:
    """A number for each of `points` that is larger for later ones, or None if the columns add nothing.

    The columns are tried alone and together, as a date and an hour are. The order in which neighbours are
    most alike is taken, and the file's own order is among those tried.

    Args:
        rows: The rows of the columns that `points` stand for.
        dependent: Whether neighbours are alike in the file.
    """
    columns = [replace(column, times=column.times[rows]) for column in columns]
    columns = [column for column in columns if _may_be_clock(column, points)]
    if not columns:
        return None
    readings: list[tuple[TimeColumn, ...]] = [(column,) for column in columns]
    if len(columns) > 1:
        readings += [(*first, *columns[_MOST_PERMUTED:]) for first in permutations(columns[:_MOST_PERMUTED])]
    sampled = sample_rows(len(points), _SAMPLE_ROWS)
    least, best, followed = mean_squared_difference(points, successive(sampled)), None, []
    for reading in readings:
        times = _combined(reading, sampled)
        if times.max() + 1 < MIN_TIMES:
            continue
        if is_monotone(times):
            followed.append((times.max(), reading))
        elif not (dependent and reading[0].cyclic):
            found = mean_squared_difference(points, successive(sampled[np.argsort(times, stable=True)]))
            if found < least:
                least, best = found, reading
    if best is not None:
        times = _combined(best, slice(None))
        if rows_look_dependent(points, np.argsort(times, stable=True)):
            return times
    return _combined(max(followed, key=itemgetter(0))[1], slice(None)) if followed else None


def _may_be_clock(column: TimeColumn, points: np.ndarray) -> bool:
    """A name such as "survival time" could also be a measurement's, along which the rows merely trend."""
    if column.times.min() == column.times.max():
        return False
    if not column.vague or is_monotone(column.times):
        return True
    order = np.argsort(column.times, stable=True)
    times = column.times[order]
    return ticks_evenly(times) or not trend_explains_likeness(np.column_stack([times, points[order]]), 0)


def _combined(columns: tuple[TimeColumn, ...], rows: np.ndarray | slice) -> np.ndarray:
    """Ranks by the first column, then by the second, and so on. Equal times share a rank."""
    ranks = np.unique(columns[0].times[rows], return_inverse=True)[1]
    for column in columns[1:]:
        values, finer = np.unique(column.times[rows], return_inverse=True)
        ranks = np.unique(ranks * len(values) + finer, return_inverse=True)[1]
    return ranks


def is_monotone(column: np.ndarray) -> bool:
    steps = np.diff(column)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_time(name: str, cells: pd.Series) -> bool:
    return is_time(name) or may_be_time(name) or _holds_dates(cells)


def _holds_dates(cells: pd.Series) -> bool:
    return _DATE.match(cells.iloc[len(cells) // 2]) is not None


def _as_times(cells: pd.Series) -> np.ndarray | None:
    import pandas as pd  # noqa: PLC0415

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


def _columns(dataset: Dataset, wanted: Callable[[str], bool] = lambda name: True) -> dict[str, pd.Series]:
    if dataset.extras is None:
        return {}
    return {str(name): cells.str.strip() for name, cells in dataset.extras.items() if wanted(str(name))}
