"""Point out features that look like identifiers or classes, but have no name to say so."""

import numpy as np

from aebound.data.blocks import sample_rows
from aebound.data.table import Table
from aebound.data.wording import column_argument, column_phrase

_MIN_ROWS = 12
_MAX_CLASSES = 20
_SCREENED_ROWS = 4096
_LONG_NUMBER = 10**9  # As in account numbers, or times in seconds.
# Past this, whole numbers of that kind are what the data is made of: indicators, ratings, running totals.
_MAX_SUSPECTS = 5


def suspect_notes(table: Table, features: list[int]) -> list[str]:
    """One sentence for each suspect column, with the option that leaves it out."""
    if len(table.numbers) < _MIN_ROWS or len(features) < 2 or len(table.feature_shape or ()) > 1:
        return []
    head = table.numbers[:256, features].astype(np.float64)
    whole = np.all((head == np.rint(head)) | np.isnan(head), axis=0)
    among_measurements = whole.mean() <= 0.5
    candidates = np.asarray(features)[whole].tolist()
    if not among_measurements:
        # In a table of counts or pixels, identifiers stand at either end.
        candidates = sorted({*candidates[:3], *candidates[-3:]})

    notes = []
    for position in _still_suspect(table.numbers, sorted({features[0], *candidates})):
        if finding := _finding(table.numbers[:, position], bool(among_measurements)):
            what, could_group = finding
            label = table.labels[position]
            argument = column_argument(label, position)
            if argument in table.labels and argument != label:
                argument = f"{position}-{position}"
            advice = f"leave it out with --drop {argument}"
            if could_group:
                advice += f", or use --group {argument} to keep each value's rows on one side of the split"
            notes.append(
                f"The values of {column_phrase(label)} are {what}. If it is no measurement, {advice}."
            )
    return notes if len(notes) <= _MAX_SUSPECTS else []


def _still_suspect(numbers: np.ndarray, positions: list[int]) -> list[int]:
    """A few rows clear most columns: those with a fraction, and a step that does not rise."""
    sample = numbers[sample_rows(len(numbers), _SCREENED_ROWS)[:, None], positions].astype(np.float64)
    sample[np.isinf(sample)] = np.nan
    cleared = (sample > np.floor(sample)).any(axis=0) & (sample[1:] <= sample[:-1]).any(axis=0)
    return np.asarray(positions)[~cleared].tolist()


def _finding(column: np.ndarray, among_measurements: bool) -> tuple[str, bool] | None:
    """What is odd about a column, and whether it could name groups."""
    column = column[np.isfinite(column)].astype(np.float64)
    steps = np.diff(column)
    if (column % 1).any():
        return (
            ("always rising, like a time", False) if len(steps) >= _MIN_ROWS and (steps > 0).all() else None
        )
    distinct = np.unique(column)
    if len(distinct) < 2:
        return None
    # A single step at the very edge is a sparse column, not a sorted one.
    varied = np.mean(column == np.median(column)) < 0.95
    if varied and ((steps >= 0).all() or (steps <= 0).all()):
        return "sorted whole numbers, like an identifier or a class", 10 <= len(distinct) <= len(column) / 2
    if np.mean(steps == 1) >= 0.5 and np.mean((steps == 1) | (column[1:] == distinct[0])) >= 0.95:
        return "a counter that restarts", False
    dense_or_long = distinct[-1] - distinct[0] < 2 * len(column) or distinct[0] >= _LONG_NUMBER
    if len(distinct) == len(column) >= 30 and dense_or_long:
        return "whole numbers that never repeat, like an identifier", False
    if len(distinct) >= 5 and np.count_nonzero(steps) == len(distinct) - 1 <= len(column) / 3:
        return "whole numbers in unbroken runs, like an identifier", True
    few = len(distinct) <= min(_MAX_CLASSES, len(column) / 3)
    if among_measurements and few and abs(distinct[0]) <= 1:
        return f"{len(distinct)} whole numbers among measurements, like a class", False
    return None
