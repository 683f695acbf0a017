"""Tell the repeats of independent draws from those of a table that was copied, or had its repeats removed."""

import numpy as np

from aebound._util.blocks import sample_rows
from aebound.data.split.dependence import row_hashes, rows_look_dependent

_MOST_ROWS = 2**16
_HALVINGS = 5
# Where this many repeats are due, draws have none with a chance of about 1 in 1,000.
_DUE_REPEATS = 7
# Among this many distinct rows, chance seldom gives every count a common factor.
_FEWEST_DISTINCT = 10
_MOST_LONE_SHARE = 0.01
_PROBES = 20
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def repeats_are_not_chance(values: np.ndarray) -> bool:
    """Whether the table was copied whole, or is a grid, or had its repeats removed."""
    rows = values if len(values) <= _MOST_ROWS else values[sample_rows(len(values), _MOST_ROWS)]
    counts = np.unique(row_hashes(rows), return_counts=True)[1]
    if len(counts) < len(rows):
        return len(counts) >= _FEWEST_DISTINCT and bool(np.gcd.reduce(counts) > 1)
    return _due_repeats(rows, np.zeros(len(rows), np.uint64), _HALVINGS) >= _DUE_REPEATS


def categories_recur(values: np.ndarray, ids: np.ndarray) -> bool:
    """Whether rows repeat as draws from a few categories do, so that new rows will repeat them too.

    `ids` are equal for equal rows.
    """
    counts = np.bincount(ids)
    # The share of rows that are seen once is the chance that a new row is unseen (Good, 1953).
    if len(counts) < 2 or np.count_nonzero(counts == 1) > _MOST_LONE_SHARE * len(ids):
        return False
    distinct = values[np.unique(ids, return_index=True)[1]]
    # Copies of measured rows differ from all other rows in most columns, and a category in one or two.
    for row in distinct[sample_rows(len(distinct), _PROBES)]:
        if np.count_nonzero(np.count_nonzero(distinct != row, axis=1) <= 2) < 2:
            return False
    levels = 1 + np.count_nonzero(np.diff(np.sort(distinct, axis=0), axis=0), axis=0)
    if levels.max() > max(2, len(distinct) // 2):
        return False
    return not (repeats_are_not_chance(values) or rows_look_dependent(values))


def _due_repeats(block: np.ndarray, outside: np.ndarray, halvings: int) -> float:
    """The most repeats that a half of these columns, or a half of that, shows to be due.

    Two draws that agree outside some columns, and hold one of m patterns inside them, are the same row with
    chance at least 1/m. `outside` is a hash of each row's columns that are not in `block`.
    """
    if block.shape[1] < 2 or not halvings:
        return 0.0
    halves = np.array_split(block, 2, axis=1)
    hashes = [row_hashes(half) for half in halves]
    due = 0.0
    for half, inside, sibling in zip(halves, hashes, hashes[::-1], strict=True):
        rest = outside * _MIXER + sibling
        paired = _is_shared(rest)
        # A pattern that is seen once may be one of endlessly many.
        common = paired & _is_shared(inside)
        if common.any():
            counts = np.unique(rest[common], return_counts=True)[1]
            due = max(due, np.sum(counts * (counts - 1) / 2) / len(np.unique(inside[common])))
        if paired.any() and due < _DUE_REPEATS:
            due = max(due, _due_repeats(half[paired], rest[paired], halvings - 1))
    return due


def _is_shared(hashes: np.ndarray) -> np.ndarray:
    _, inverse, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    return counts[inverse] > 1
