"""Tell rows that were merely sorted by a column from rows whose order is that of time."""

import numpy as np

from aebound._util.blocks import row_blocks, sample_rows
from aebound.data.split.dependence import pair_count, pairs_look_alike

# The key's trend is a straight line within each of this many stretches of the file.
_STRETCHES, _FEWEST_PAIRS_PER_STRETCH = 16, 16
# Two successive gaps between sorted draws differ by half their sum, in the median; a clock's do not differ.
_LEAST_UNEVENNESS = 0.25
_LEAST_DISTINCT_SHARE = 0.9
_ROUNDING_SHARE = 1e-10


def merely_sorted(values: np.ndarray) -> bool:
    """Whether a sort by one column is all that makes neighbouring rows alike.

    That column must be in order, mostly distinct and no clock, and its trend must explain the likeness.
    """
    keys = [key for key in _ordered_columns(values) if np.ptp(values[[0, -1], key].astype(np.float64))]
    if any(_is_clock(values[:, key]) for key in keys):
        return False
    # Rows that tie may be one subject's, and the trend would then take out what they share.
    keys = [key for key in keys if np.mean(values[1:, key] != values[:-1, key]) >= _LEAST_DISTINCT_SHARE]
    return bool(keys) and trend_explains_likeness(values, keys[0])


def trend_explains_likeness(values: np.ndarray, key: int) -> bool:
    """Whether neighbours are unalike once the trend along `key`, which the rows follow, is taken out."""
    firsts = sample_rows(len(values) - 1, pair_count(values.shape[1]))
    pairs = values[np.stack([firsts, firsts + 1])].astype(np.float64)
    # As in the test itself. Otherwise a rare value would leave a trend in a column that has none.
    pairs = pairs.clip(*np.quantile(pairs[0], [0.01, 0.99], axis=0))
    stretches = np.array_split(
        pairs, np.clip(len(firsts) // _FEWEST_PAIRS_PER_STRETCH, 1, _STRETCHES), axis=1
    )
    return not pairs_look_alike(np.concatenate([_less_trend(part, key) for part in stretches], axis=1))


def _ordered_columns(values: np.ndarray) -> np.ndarray:
    """The columns that never fall, or never rise."""
    rises, falls = np.zeros((2, values.shape[1]), bool)
    for rows in row_blocks(values[1:]):
        rises |= (values[1:][rows] > values[:-1][rows]).any(axis=0)
        falls |= (values[1:][rows] < values[:-1][rows]).any(axis=0)
        if (rises & falls).all():
            break
    return np.flatnonzero(~(rises & falls))


def _is_clock(column: np.ndarray) -> bool:
    gaps = np.abs(np.diff(column.astype(np.float64)))
    sums = gaps[1:] + gaps[:-1]
    unevenness = np.abs(np.diff(gaps))[sums > 0] / sums[sums > 0]
    return not len(unevenness) or float(np.median(unevenness)) < _LEAST_UNEVENNESS


def _less_trend(pairs: np.ndarray, key: int) -> np.ndarray:
    rows = pairs.reshape(-1, pairs.shape[2])
    rows = rows - rows[0]
    rows -= rows.mean(axis=0)
    residuals = rows - rows[:, [key]] @ np.linalg.lstsq(rows[:, [key]], rows)[0]
    # A column that the key determines has nothing left but rounding.
    return (residuals * (residuals.var(axis=0) > _ROUNDING_SHARE * rows.var(axis=0))).reshape(pairs.shape)
