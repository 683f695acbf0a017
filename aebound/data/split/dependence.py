"""Find rows that are not independent draws: copies, and neighbours in time."""

import numpy as np

from aebound._util.blocks import row_blocks, sample_rows
from aebound.data.split.copies import by_first_appearance

_MIN_PAIRS = 9
_MIN_CORRELATION = 0.15
_MIN_STANDARD_ERRORS = 4.0


def distinct_row_ids(values: np.ndarray) -> np.ndarray:
    """An integer for each row, equal for identical rows, counting from 0 in order of first appearance."""
    return by_first_appearance(row_hashes(values))


def first_copies(values: np.ndarray) -> np.ndarray:
    """The numbers of the rows that repeat no earlier one, in order."""
    hashes = row_hashes(values)
    # A plain sort is many times faster than finding positions, and most data has no copies.
    if np.diff(np.sort(hashes)).all():
        return np.arange(len(values))
    return np.sort(np.unique(hashes, return_index=True)[1])


def rows_look_dependent(values: np.ndarray) -> bool:
    """Whether neighbouring rows are alike, as in a time series or a sorted file.

    The test is the correlation of a row with the next, averaged over the columns that vary. It must be both
    large enough to matter and too large to be chance.
    """
    values = np.asarray(values).reshape(len(values), -1)
    pairs = sample_rows(len(values) - 1, pair_count(values.shape[1]))
    return pairs_look_alike(values[np.stack([pairs, pairs + 1])])


def pair_count(features: int) -> int:
    """How many pairs of neighbours are enough."""
    return int(np.clip(2**20 // features, 200, 5000))


def pairs_look_alike(pairs: np.ndarray) -> bool:
    """The test of `rows_look_dependent`, on an array of shape (2, pairs, features)."""
    if pairs.shape[1] < _MIN_PAIRS:
        return False
    both = pairs[:, :, sample_rows(pairs.shape[2], 5000)].astype(np.float64)
    # Without this, one glitch would hide the pattern in its column.
    ordered = np.sort(both[0], axis=0)
    trim = max(1, len(ordered) // 100)
    low, high = ordered[trim], ordered[-1 - trim]
    varying = high > low
    if not varying.any():
        return False
    both = (np.clip(both, low, high) - low)[:, :, varying] / (high - low)[varying]
    both -= both.mean(axis=(0, 1))
    both /= both.std(axis=(0, 1))
    products = np.mean(both[0] * both[1], axis=1)
    chance = _MIN_STANDARD_ERRORS * products.std() / np.sqrt(len(products))
    return bool(products.mean() > max(_MIN_CORRELATION, chance))


def standard_error(row_errors: np.ndarray, units: np.ndarray | None = None) -> float:
    """The standard error of the mean of `row_errors`, where rows of one unit may depend on each other.

    This is the cluster-robust estimate, which is the usual one when each row is its own unit. A single unit
    says nothing of the spread between units, so its rows are then counted separately.
    """
    residuals = np.asarray(row_errors, np.float64)
    residuals = totals = residuals - residuals.mean()
    if units is not None and len(np.unique(units)) > 1:
        totals = np.bincount(np.unique(units, return_inverse=True)[1], residuals)
    return float(np.sqrt(np.sum(totals**2) * len(totals) / max(1, len(totals) - 1)) / len(residuals))


def row_hashes(values: np.ndarray) -> np.ndarray:
    """64 bits for each row. A collision would only keep two different rows on the same side."""
    row_bytes = values.shape[1] * values.dtype.itemsize
    word = np.dtype(f"u{np.gcd(row_bytes, 8)}")
    salts = np.random.default_rng(0).integers(2**64, size=row_bytes // word.itemsize, dtype=np.uint64)
    hashes = np.empty(len(values), np.uint64)
    for rows in row_blocks(values):
        # Adding zero turns -0.0 into 0.0.
        words = np.add(values[rows], values.dtype.type(0), order="C").view(word) + salts
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # The constants of SplitMix64.
            words ^= words >> np.uint64(31)
            words *= np.uint64(multiplier)
        hashes[rows] = (words ^ (words >> np.uint64(31))).sum(axis=1)
    return hashes
