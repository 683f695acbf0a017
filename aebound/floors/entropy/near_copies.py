"""Find rows that come in tight groups, whose width an entropy from neighbours would measure.

Under a density, k·ln(r[k+1] / r[k]) is exponential with the same mean for every k, where r[k] is the distance
to a row's kth neighbour. Call it the kth shell. Beyond a row's last near-copy, the shell is far too wide.
"""

import numpy as np

from aebound._util.blocks import sample_rows
from aebound.errors import InputError
from aebound.graphs.neighbours import nearest_neighbours

_QUERIES, _MOST_NEIGHBOURS = 512, 256
# Larger groups than this are clusters, unless they are very tight.
_LARGEST_LOOSE_GROUP = 32
# By chance, one shell is this many times its mean about once in three million.
_EMPTY_SHELL = 15.0
_STANDARD_ERRORS = 10.0
_HARMLESS_NATS = 0.05


def refuse_near_copies(points: np.ndarray) -> None:
    """Raise if these whitened rows are near-copies of each other."""
    count = min(len(points) // 2, _MOST_NEIGHBOURS)
    if count < 4:
        return
    queries = points[sample_rows(len(points), _QUERIES)]
    distances = nearest_neighbours(points, count + 1, queries)[0][:, 1:]
    jumps = np.diff(np.log(np.maximum(distances, np.finfo(np.float64).eps)))
    if size := _even_group_size(jumps) or _tight_group_size(jumps, points.shape[1]):
        raise InputError(
            f"The rows have near-copies, in groups of about {size}, so the estimate would measure how much "
            'copies differ: keep one row of each group, or use method="gaussian" for an upper limit.'
        )


def _even_group_size(jumps: np.ndarray) -> int | None:
    """For groups of one size: over all rows, one shell is more than twice as wide as those that follow."""
    shells = np.arange(1, jumps.shape[1] + 1) * jumps.mean(axis=0)
    factor = 2 + _STANDARD_ERRORS / np.sqrt(len(jumps))
    ranks = range(1, min(_LARGEST_LOOSE_GROUP, len(shells)))
    peaks = [rank for rank in ranks if shells[rank - 1] > factor * shells[rank : 2 * rank + 2].mean()]
    return max(peaks, key=lambda rank: shells[rank - 1]) + 1 if peaks else None


def _tight_group_size(jumps: np.ndarray, dim: int) -> int | None:
    """For groups of any sizes: beyond a group of k rows, the next is over k times as far as the last."""
    ranks = np.arange(1, jumps.shape[1] + 1)
    shells = ranks * jumps
    gaps = (jumps > np.log(ranks + 1)) & (shells > _EMPTY_SHELL * np.median(shells) / np.log(2))
    grouped = gaps.any(axis=1)
    # One close pair can be chance, and a few do no harm.
    if grouped.sum() <= 2 or dim * jumps[gaps].sum() <= _HARMLESS_NATS * len(jumps):
        return None
    return int(np.median((jumps * gaps)[grouped].argmax(axis=1))) + 2
