"""Does a table look like raw counts, and what should its reader be told?"""

import numpy as np

from aebound._util.blocks import sample_rows
from aebound._util.spelling import option
from aebound.data.dataset import Dataset

_MOST_ROWS, _MOST_COLUMNS = 2000, 1000
_FEWEST_COLUMNS, _FEWEST_REPEATS = 10, 10
_LEAST_ZERO_SHARE = 0.05
LEAST_TAIL_RATIO = 1.25


def tail_ratio(data: Dataset) -> float:
    """F₁F₃ ÷ F₂² in the median column, where Fₖ is the mean of x(x − 1)…(x − k + 1). 0 for no counts.

    For Poisson counts, Fₖ is the mean of the rate to the power k. So the ratio is 1 at a fixed rate, and
    grows as rates vary between rows. A ceiling or a steady level keeps it near 1. Zeros have no say in it.
    """
    if len(data.feature_shape) > 1:
        return 0.0
    count, width = data.values.shape
    rows, columns = sample_rows(count, _MOST_ROWS), sample_rows(width, _MOST_COLUMNS)
    # Most data is ruled out by its first rows, at no cost.
    if not _are_whole(_cells(data, rows[:8], columns)) or not _are_whole(x := _cells(data, rows, columns)):
        return 0.0
    zeros = np.count_nonzero(x == 0)
    if data.filled is not None:
        zeros -= np.count_nonzero(data.filled[np.ix_(rows, columns)])
    telling = (x > 1).sum(axis=0) >= _FEWEST_REPEATS
    if telling.sum() < _FEWEST_COLUMNS or zeros < _LEAST_ZERO_SHARE * x.size:
        return 0.0
    x = x[:, telling].astype(np.float64)
    pairs = x * (x - 1)
    triples = pairs * (x - 2)
    return float(np.median(x.sum(axis=0) * triples.sum(axis=0) / pairs.sum(axis=0) ** 2))


def looks_like_counts(data: Dataset) -> bool:
    return tail_ratio(data) >= LEAST_TAIL_RATIO


def count_notes(data: Dataset, scale: str) -> list[str]:
    """That counts have another scaling or, if they have theirs, that some rows are empty."""
    if scale != "counts":
        note = (
            "The values look like raw counts, so the rows' totals and the largest counts may decide the "
            f"result. {option('scale', 'counts')} brings each row to a common depth and takes logarithms."
        )
        return [note] * looks_like_counts(data)
    empty = np.flatnonzero(~data.values.any(axis=1))
    if not len(empty):
        return []
    rows = "rows" if data.stream is None else "sampled rows"
    return [
        f"There are no counts in {len(empty):,} of {len(data.values):,} {rows}, the first at "
        f"{data.describe_row(int(empty[0]))}. They stay 0 and are modelled with the rest, so remove them if "
        "they are failed samples."
    ]


def _cells(data: Dataset, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """With 0 in the gaps."""
    chosen = np.ix_(rows, columns)
    return (
        data.values[chosen] if data.filled is None else np.where(data.filled[chosen], 0, data.values[chosen])
    )


def _are_whole(x: np.ndarray) -> bool:
    return bool(x.min() >= 0 and float(x.max()) <= 2**53 and (x.dtype.kind != "f" or (x == np.rint(x)).all()))
