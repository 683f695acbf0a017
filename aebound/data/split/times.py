"""Choose the left-out columns that tell when each row was taken."""

from dataclasses import replace
from itertools import permutations
from operator import itemgetter

import numpy as np

from aebound._util.blocks import sample_rows
from aebound.data.split.clues import TimeColumn
from aebound.data.split.dependence import rows_look_dependent
from aebound.data.split.order import MIN_TIMES, is_monotone, spread, ticks_evenly
from aebound.data.split.sorting import trend_explains_likeness

_SAMPLE_ROWS = 2000
_MOST_PERMUTED = 4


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
    least, best, followed = _neighbour_spread(points, sampled), None, []
    for reading in readings:
        times = _combined(reading, sampled)
        if times.max() + 1 < MIN_TIMES:
            continue
        if is_monotone(times):
            followed.append((times.max(), reading))
        elif not (dependent and reading[0].cyclic):
            found = _neighbour_spread(points, sampled[np.argsort(times, stable=True)])
            if found < least:
                least, best = found, reading
    if best is not None:
        times = _combined(best, slice(None))
        if rows_look_dependent(points[np.argsort(times, stable=True)]):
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


def _neighbour_spread(points: np.ndarray, order: np.ndarray) -> float:
    return spread(points, order[:-1], order[1:])
