"""Whether later rows differ from earlier ones."""

import numpy as np

from aebound._util.blocks import sample_rows

DRIFT = "The data drifts: later rows differ from earlier ones, so rows from later still may keep less."
_STRETCHES = 8
_RATIO = 1.5
_SAMPLE_ROWS = 4000
_MIN_STRETCH_ROWS = 3
# Of the variance. An error below it matters to no usual target.
_NEGLIGIBLE = 1e-3


def drifts(earlier: np.ndarray, later: np.ndarray) -> bool:
    """Whether PCA of the `earlier` points does clearly worse on the `later` ones, at any size from 0.

    The yardstick is its error on each eighth of the earlier points, when fitted to the other seven. The
    later error must be 1.5 times their median, and above all but the two at the ends, which drift too.
    """
    earlier, later = (
        side[sample_rows(len(side), _SAMPLE_ROWS)].astype(np.float64) for side in (earlier, later)
    )
    if min(len(earlier) // _STRETCHES, len(later)) < _MIN_STRETCH_ROWS:
        return False
    stretches = np.array_split(np.arange(len(earlier)), _STRETCHES)
    usual = np.array([_pca_errors(np.delete(earlier, rows, axis=0), earlier[rows]) for rows in stretches])
    typical = np.median(usual, axis=0)
    limit = np.maximum(_RATIO * typical, usual[1:-1].max(axis=0))
    return bool((_pca_errors(earlier, later) > limit + _NEGLIGIBLE * typical[0]).any())


def _pca_errors(fitted: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    mean = fitted.mean(axis=0)
    centred: np.ndarray = fitted - mean
    axes = np.linalg.eigh(centred.T @ centred)[1]
    scores: np.ndarray = (held_out - mean) @ axes
    return np.square(scores).mean(axis=0).cumsum()[::-1]
