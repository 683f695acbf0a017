"""Estimated floors, from a model of the data that the user named and no sample can vouch for."""

import warnings
from functools import cache

import numpy as np

from aebound._util.blocks import row_blocks
from aebound._util.threads import in_threads
from aebound.floors.sample import Sample, spectrum_of
from aebound.floors.sources import (
    NO_TRADEOFF,
    ROWS_CANNOT_SHOW,
    PairFn,
    Source,
    Tradeoff,
    fit_when_needed,
    gaussian_tradeoff,
    mean_lower_bound,
)
from aebound.graphs import nearest_neighbours

_CELL_AXES = 64
_CELL_ITERATIONS = 10
_CELL_LEVELS = 400

_NEIGHBOURS = 10
_FEWEST_ROWS = 40
_QUERIES = 2048
_MOST_PAIRS = 2**27
# A ball of neighbours is a wasteful cell, and the sizes of samples come in steps.
_NATS_MARGIN = 0.5
# The curve ends at this many close pairs, each of which is seen from both of its rows.
_FEWEST_PAIRS = 3
_STANDARD_ERRORS = 2.0
_VARIANCE_RISK = 0.01
_MOST_GROUPS = 8
_LEVEL_STRIDE = 10
# The constants of the decoders that may be shrunk, as multiples of the root of the total variance.
_SHRUNK_FROM = np.geomspace(0.01, 30, 128)


def gaussian_source(sample: Sample) -> Source:
    """The spectral floor for the sample's covariance, with no negentropy."""
    return Source(
        "gaussian",
        gaussian_tradeoff(sample.spectrum.variances).floors,
        note="It assumes, as asked, that the data is Gaussian.",
        why_zero="Even if the data is Gaussian, as assumed, such a decoder may reach all of it.",
    )


def local_gaussian_source(sample: Sample) -> Source:
    """The mean of the Gaussian floors of √N cells, which is a floor since each faces the same decoder.

    This takes curvature within a cell for noise, so it is far too high for a thinly sampled manifold.
    """
    cells = _cells(sample.coordinates) if len(sample.spectrum.variances) else []
    parts = [
        (len(rows) / sample.size, gaussian_tradeoff(spectrum_of(rows).variances, _CELL_LEVELS))
        for rows in cells
        if np.ptp(rows, axis=0).any()
    ]

    def floor_fn(latent_dims: np.ndarray, lipschitzes: np.ndarray) -> np.ndarray:
        floors = (share * tradeoff.floors(latent_dims, lipschitzes) for share, tradeoff in parts)
        return sum(floors, np.zeros(latent_dims.shape))

    return Source(
        "local-gaussian",
        floor_fn,
        note="It assumes, as asked, that the data is Gaussian within each small cell.",
        why_zero="Even if each small cell is Gaussian, as assumed, such a decoder may reach all of it.",
    )


def _cells(points: np.ndarray) -> list[np.ndarray]:
    from sklearn.cluster import KMeans  # noqa: PLC0415
    from sklearn.exceptions import ConvergenceWarning  # noqa: PLC0415

    leading = points[:, :_CELL_AXES]
    starts = np.unique(leading[: round(len(points) ** 0.5)], axis=0)
    # Repeated rows can leave cells empty, and any partition will do.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        labels = KMeans(len(starts), init=starts, n_init=1, max_iter=_CELL_ITERATIONS).fit_predict(leading)
    return [points[labels == label] for label in np.unique(labels)]


def neighbour_source(sample: Sample) -> Source:
    """The data's own curve of error against information, as far as close pairs trace it.

    To name a row's k nearest among n rows takes ln(n/k) nats, and leaves their variance as error.
    Fewer rows give the coarse end of that curve. The closest pairs among all rows extend it to about
    2·ln N nats. Nothing is extrapolated: past that point the error is taken to be 0.
    The floor is never above that of the Gaussian with the same covariance.
    """
    most_nats = np.log(min(sample.size**2, _MOST_PAIRS))
    floor_fn = fit_when_needed(sample.spectrum.variances, most_nats, lambda: _neighbour_tradeoff(sample))
    return Source(
        "neighbour",
        _allow_for_shrinking(floor_fn, np.sqrt(sample.spectrum.variances.sum()) * _SHRUNK_FROM),
        note="It assumes, as asked, that the spread of a row's neighbours shows the error of the best code.",
        why_zero=ROWS_CANNOT_SHOW,
    )


def _allow_for_shrinking(floor_fn: PairFn, wider: np.ndarray) -> PairFn:
    """Lower each floor to the error of a wider decoder that attains its own, shrunk towards the mean.

    A short unit still tells its two ends apart, which is more than its capacity. Data that sits at
    the ends, as bits do, makes use of that.
    """

    @cache
    def curve(size: float) -> tuple[float, np.ndarray]:
        floors = floor_fn(np.full(len(wider) + 1, size), np.append(0.0, wider))
        return floors[0], floors[1:]

    def lowered(latent_dims: np.ndarray, lipschitzes: np.ndarray) -> np.ndarray:
        floors = floor_fn(latent_dims, lipschitzes)
        for index in np.flatnonzero((floors > 0) & (lipschitzes < wider[-1])):
            variance, errors = curve(latent_dims[index])
            lost = 1 - lipschitzes[index] / wider
            floors[index] = np.min(
                errors + lost**2 * (variance - errors), where=lost > 0, initial=floors[index]
            )
        return floors

    return lowered


def _neighbour_tradeoff(sample: Sample) -> Tradeoff:
    if sample.size < _FEWEST_ROWS:
        return NO_TRADEOFF
    nats, errors = _error_curves(sample.coordinates)
    nats = np.maximum(nats - _NATS_MARGIN, 0.0)
    levels, gaussian_costs = gaussian_tradeoff(sample.spectrum.variances)
    coarse = levels[::-_LEVEL_STRIDE][::-1]
    # Each row spends what suits it, so neither outliers nor a mixture of dimensions can inflate the mean.
    row_costs = np.array([np.min(errors + 2 * level * nats[:, None], axis=0) for level in coarse])
    costs = row_costs.mean(axis=1) - _STANDARD_ERRORS * row_costs.std(axis=1) / np.sqrt(errors.shape[1])
    # The cost is concave in the level, so it lies above its chords.
    chords = np.interp(levels, np.append(0.0, coarse), np.append(0.0, costs))
    # Rows share their neighbours, so the standard errors above miss a sample that is wide by luck.
    return Tradeoff(levels, np.minimum(chords, gaussian_costs).clip(max=_least_variance(sample.coordinates)))


def _least_variance(points: np.ndarray) -> float:
    mean = points.mean(axis=0)
    centred = (points[rows] - mean for rows in row_blocks(points))
    return mean_lower_bound(np.concatenate([np.vecdot(block, block) for block in centred]), _VARIANCE_RISK)


def _error_curves(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rising amounts of information, and the error that each leaves for each of the first rows."""
    count = len(points)
    queries = np.arange(min(count, _QUERIES))
    sizes = [size for size in (16 << np.arange(16)).tolist() if 1.2 * size < count]
    errors = [_spread_among(points, queries, size) for size in sizes]

    distances, neighbours = _neighbours(points, np.arange(min(count, _MOST_PAIRS // count)), slice(0, count))
    finest = _spread(points, neighbours[queries])
    depths, shrinkages = _close_pairs(distances)
    # A close pair may differ by its noise alone, and then each row's error is half their squared distance.
    deeper = shrinkages[:, None] * np.minimum(finest, distances[queries, -1] ** 2 / 2)
    nats = np.log(np.array([*sizes, count]) / _NEIGHBOURS)
    return np.append(nats, nats[-1] + depths), np.vstack([*errors, finest, deeper])


def _spread_among(points: np.ndarray, queries: np.ndarray, size: int) -> np.ndarray:
    """The spread of neighbours among `size` rows. Each group of queries has its own, to even out luck."""
    groups = np.array_split(queries, min(len(points) // size, _MOST_GROUPS))

    def spread(index: int) -> np.ndarray:
        return _spread(points, _neighbours(points, groups[index], slice(index * size, (index + 1) * size))[1])

    return np.concatenate(in_threads(spread, range(len(groups))))


def _neighbours(points: np.ndarray, queries: np.ndarray, among: slice) -> tuple[np.ndarray, np.ndarray]:
    """Distances to the nearest other rows within a slice, and their row numbers."""
    distances, rows = nearest_neighbours(points[among], _NEIGHBOURS + 1, points[queries])
    rows = rows + among.start
    dropped = rows == queries[:, None]
    dropped[~dropped.any(axis=1), -1] = True
    return distances[~dropped].reshape(-1, _NEIGHBOURS), rows[~dropped].reshape(-1, _NEIGHBOURS)


def _spread(points: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    spreads = np.empty(len(neighbours))
    for rows in row_blocks(neighbours, points.shape[1]):
        cells = points[neighbours[rows]]
        cells -= cells.mean(axis=1, keepdims=True)
        spreads[rows] = np.vecdot(cells, cells).sum(axis=1)
    return spreads / (_NEIGHBOURS - 1)


def _close_pairs(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Further nats, and the factor by which each shrinks a squared radius, pooled over all rows."""
    apart = distances[distances[:, -1] > 0]
    ratios = np.sort((apart[:, :-1] / apart[:, -1:]).ravel()) ** 2
    ranks = (2 * _FEWEST_PAIRS) << np.arange(24)[::-1]
    ranks = ranks[ranks < len(ratios)]
    if not len(ranks):
        return np.zeros(1), np.zeros(1)
    # Close pairs are rare events, and a sample may by chance have fewer than its due.
    due = ranks + _STANDARD_ERRORS * np.sqrt(2 * ranks)
    return np.log(len(ratios) / due), np.append(ratios[ranks[:-1] - 1], 0.0)


MODELS = {"gaussian": gaussian_source, "local-gaussian": local_gaussian_source, "neighbour": neighbour_source}
