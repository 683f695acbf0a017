"""A sample of the rows in their leading principal components, small enough to search many times."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from aebound._util.threads import in_threads
from aebound.data.split.dependence import first_copies
from aebound.errors import InputError

COMPONENTS = 64
_MOST_ROWS = 10_000
_MOST_FEATURES = 2**14
_MOST_VALUES = 2**24
# The components are fitted on fewer rows than are searched: they need only span the right space.
_FITTED_VALUES = 2**22
# Rows arrive in float32, so a variance below this share of the largest is rounding.
_ROUNDING = 1e-10
_SPARE_COMPONENTS = 10
_CLIFF = 4
_SIGNAL_SHARE = 0.9
_DISTANCES_PER_BLOCK = 2**19


def leading_scores(rows: ArrayLike, rng: np.random.Generator) -> np.ndarray:
    """Distinct rows in random order, as at most `COMPONENTS` scores of descending variance."""
    rows = np.asarray(rows)
    if rows.ndim < 2 or rows.size == 0 or rows.dtype.kind not in "biuf":
        raise InputError(f"rows must be numbers of shape (rows, features), not {rows.dtype} {rows.shape}.")
    rows = rows.reshape(len(rows), -1)
    features = min(rows.shape[1], _MOST_FEATURES)
    chosen = rng.choice(len(rows), min(len(rows), _MOST_ROWS, _MOST_VALUES // features), replace=False)
    if features < rows.shape[1]:
        sample = rows[np.ix_(chosen, np.sort(rng.choice(rows.shape[1], features, replace=False)))]
    else:
        sample = rows[chosen]
    if not np.isfinite(sample).all():
        raise InputError("The rows hold NaN or infinite values; drop or fill those rows.")
    sample = sample[first_copies(sample)]
    sample = np.subtract(sample, sample[0], dtype=np.result_type(sample, np.float32))
    reach = max(sample.max(), -sample.min())
    if reach == 0:
        return np.empty((1, 0))
    sample = (sample / reach).astype(np.float32, copy=False)
    sample -= sample.mean(axis=0)
    if features > 2 * COMPONENTS:
        sample = sample @ _leading_axes(sample[: _FITTED_VALUES // features])
    scores = sample - sample.mean(axis=0, dtype=np.float64)
    scatter, axes = np.linalg.eigh(scores.T @ scores)
    scatter = scatter[scatter > _ROUNDING * scatter[-1]][::-1]
    return scores @ axes[:, ::-1][:, : _signal_components(scatter[:COMPONENTS], scatter.sum())]


def _leading_axes(rows: np.ndarray) -> np.ndarray:
    """By two rounds of subspace iteration. Loading scikit-learn's would take longer than the estimate."""
    tall = rows if len(rows) >= rows.shape[1] else rows.T
    span = np.random.RandomState(0).normal(size=(tall.shape[1], COMPONENTS + _SPARE_COMPONENTS))
    span = span.astype(rows.dtype)
    for _ in range(2):
        span = tall.T @ (tall @ span)
    basis = np.linalg.qr(tall @ span)[0]
    left, _, right = np.linalg.svd(basis.T @ tall, full_matrices=False)
    return (right.T if tall is rows else basis @ left)[:, :COMPONENTS]


def _signal_components(variances: np.ndarray, total: float) -> int:
    """All of them, unless a cliff is followed by several that hold little: those are noise."""
    cliffs = (variances[:-1] > _CLIFF * variances[1:]) & (np.cumsum(variances[:-1]) > _SIGNAL_SHARE * total)
    # A spectrum that falls from cliff to cliff has no floor of noise.
    floors = variances[1:-3] < _CLIFF * variances[4:]
    found = np.flatnonzero(cliffs[: len(floors)] & floors)
    return int(found[-1]) + 1 if len(found) else len(variances)


def map_distances(
    function: Callable[[np.ndarray], np.ndarray], points: np.ndarray, centres: int
) -> np.ndarray:
    """What `function` makes of the squared distances from each of the first `centres` points to all."""
    norms = np.einsum("ij,ij->i", points, points)
    ones = np.ones(len(points))
    # One product gives ‖a‖² − 2a·b + ‖b‖², with no further pass over the result.
    left = np.column_stack([-2 * points[:centres], norms[:centres], ones[:centres]])
    right = np.vstack([points.T, ones, norms])
    blocks = np.array_split(left, -(-len(left) * len(points) // _DISTANCES_PER_BLOCK))
    return np.concatenate(in_threads(lambda block: function(block @ right), blocks))
