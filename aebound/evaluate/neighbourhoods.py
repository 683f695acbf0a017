"""Two signs of a set's dimension in the neighbourhoods of its points.

A smooth set has a gap between its tangent directions and the others. Neighbourhoods must be large enough
to outgrow the noise and small enough to be flat, so all sizes are tried.

In any set, the number of neighbours grows with distance. In k dimensions the mean of ln(r_b / r_a), for
the distances to neighbours a and b, is (ψ(b) − ψ(a)) / k. Edges and curvature lower that estimate, so it
is corrected by what cubes and spheres of known k give.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from aebound._util.threads import in_threads

_DISTANCES_PER_BLOCK = 2**19

_GAP_CENTRES = 96
_SMALLEST = 16
# A share of the rows, not a count, so that what passes for noise does not depend on how many there are.
_LARGEST_SHARE = 1 / 8
_ROWS_PER_SPECTRUM = 200
_LEAST_TANGENT_SHARE = 0.5
_STRONG_RATIO = 3
_LEAST_RATIO = 1.4
# A gap's logarithm exceeds those of the steps around it by this factor.
_PROMINENCE = 1.5
# Cutting a line of evenly spread rows in two explains 0.75 of their variance; two clusters give nearly 1.
_SPLIT_SHARE = 0.86
_FEW_CLUSTERS = 6

_GROWTH_CENTRES = 600
# Starting past the first neighbours keeps near copies of a row from counting.
_FINE_RANKS = np.array([4, 24])
_COARSER = 10
# With fewer rows the two scales are less than tenfold apart.
ROWS_FOR_BOTH_SCALES = 2 * _COARSER * int(_FINE_RANKS[1])
_SIMULATED_DIMS = 2 ** np.arange(8)


class Gap(NamedTuple):
    """Neighbourhoods vary `ratio` times as much along direction `dim` as along the next.

    Attributes:
        fades: It closes in smaller neighbourhoods with no noise to explain that, as when a factor is weak.
        wide: It shows only at twice the largest size, which outgrows heavy noise but also thin factors.
    """

    dim: int
    ratio: float
    fades: bool
    wide: bool


class _Spectrum(NamedTuple):
    """The typical neighbourhood of one size: its log steps down, and the share of variance before each."""

    size: int
    steps: np.ndarray
    held: np.ndarray


def tangent_gaps(points: np.ndarray, rng: np.random.Generator) -> list[Gap]:
    """The best gap at each dimension that has one, lowest first. The later ones may be curvature."""
    largest = max(2 * _SMALLEST, round(_LARGEST_SHARE * len(points)))
    sizes = [2 * largest >> halvings for halvings in range((2 * largest // _SMALLEST).bit_length())]
    spectra = list(_spectra(points, sizes[::-1], rng))
    gaps = []
    for dim in range(1, points.shape[1]):
        showing = [spectrum for spectrum in spectra if _has_gap(spectrum, dim)]
        local = [spectrum for spectrum in showing if spectrum.size <= largest]
        if showing:
            best = max(local or showing, key=lambda spectrum: spectrum.steps[dim - 1])
            ratio = math.exp(best.steps[dim - 1])
            fades = ratio <= _STRONG_RATIO and any(_has_faded(other, best, dim) for other in spectra)
            if local or ratio > _STRONG_RATIO:
                gaps.append(Gap(dim, ratio, fades, wide=not local))
    return gaps


def _spectra(points: np.ndarray, sizes: list[int], rng: np.random.Generator) -> Iterator[_Spectrum]:
    """For ascending sizes. Those that span a few clusters are left out: the way between is no factor."""
    nearest = _map_distances(np.argsort, points, _GAP_CENTRES)
    members = [nearest[:, rng.permutation(size)[:_ROWS_PER_SPECTRUM]] for size in sizes]
    analyses = in_threads(lambda rows: _local_pca(points[rows]), members)
    split_at = 0
    for size, (shares, positions) in zip(sizes, analyses, strict=True):
        whole = shares[_split_share(positions) < _SPLIT_SHARE]
        if len(whole) <= len(shares) / 2:
            split_at = size
        elif size > _FEW_CLUSTERS * split_at:
            steps, held = -np.diff(np.log(whole), axis=1), np.cumsum(whole, axis=1)
            yield _Spectrum(size, np.median(steps, axis=0), np.median(held, axis=0))


def _local_pca(neighbourhoods: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each neighbourhood's descending shares of variance, and its rows' positions along the first axis."""
    centred = neighbourhoods - neighbourhoods.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(centred.mT @ centred)
    shares = variances[:, ::-1] / np.maximum(variances.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    # A sample's last variances fall away whatever the data, so they show nothing.
    return np.maximum(shares[:, : centred.shape[1] // 2], 1e-12), (centred @ axes[..., -1:])[..., 0]


def _split_share(positions: np.ndarray) -> np.ndarray:
    """The share of each line's variance that the best cut into two groups explains."""
    count = positions.shape[1]
    below = np.arange(1, count)
    between = np.cumsum(np.sort(positions), axis=1)[:, :-1] ** 2 * count / (below * (count - below))
    return between.max(axis=1) / np.maximum(np.sum(positions**2, axis=1), np.finfo(float).tiny)


def _has_gap(spectrum: _Spectrum, dim: int) -> bool:
    if dim > len(spectrum.steps) or spectrum.held[dim - 1] < _LEAST_TANGENT_SHARE:
        return False
    before, step, after = spectrum.steps[: dim - 1], spectrum.steps[dim - 1], spectrum.steps[dim : dim + 2]
    if step > math.log(_STRONG_RATIO):
        return step > _PROMINENCE * before.max(initial=0)
    # Chance alone widens the last steps of a spectrum, and those of a small neighbourhood.
    if len(after) < 2 or spectrum.size < 6 * dim:
        return False
    return step > max(math.log(_LEAST_RATIO), _PROMINENCE * max(*before[-2:], *after))


def _has_faded(other: _Spectrum, best: _Spectrum, dim: int) -> bool:
    """Noise closes a gap too, but takes a larger share of the variance as it does."""
    return (
        10 * dim <= other.size < best.size
        and other.steps[dim - 1] < 0.75 * best.steps[dim - 1]
        and other.held[dim - 1] >= best.held[dim - 1]
    )


class Growth(NamedTuple):
    """Estimates in some leading `components`.

    Attributes:
        fine, coarse: From near neighbours, and from up to ten times as many. Each is midway between the
            corrections for a cube and for a sphere, since the set may or may not have edges.
        as_cube: The fine estimate for a set that has them, as one that fills its space must.
    """

    fine: float
    coarse: float
    as_cube: float
    components: int


def neighbour_growth(points: np.ndarray, dim: int) -> Growth:
    """The estimates in the leading 2 `dim` + 1 components.

    That many can hold a set of this dimension without folding it onto itself (Whitney). More would add noise
    and sharp edges, which both inflate the estimate.
    """
    leading = points[:, : 2 * dim + 1]
    raw = _raw_estimates(leading)
    as_cube, as_sphere = (_corrected(raw, len(points), shape) for shape in ("cube", "sphere"))
    fine, coarse = (as_cube + as_sphere) / 2
    return Growth(float(fine), float(coarse), float(as_cube[0]), leading.shape[1])


def settled_growth(points: np.ndarray) -> Growth:
    """The estimates for the least dimension that is no lower than its own estimate."""
    growth = neighbour_growth(points, 1)
    while growth.components < min(2 * round(growth.fine) + 1, points.shape[1]):
        growth = neighbour_growth(points, round(growth.fine))
    return growth


def _raw_estimates(points: np.ndarray) -> np.ndarray:
    factor = _COARSER * min(1, len(points) / ROWS_FOR_BOTH_SCALES)
    ranks = np.array([_FINE_RANKS, np.round(factor * _FINE_RANKS)], dtype=int)

    def at_ranks(distances: np.ndarray) -> np.ndarray:
        distances.partition(ranks.max(), axis=1)
        return np.sort(distances[:, : ranks.max() + 1], axis=1)[:, ranks]

    nearest = _map_distances(at_ranks, points, _GROWTH_CENTRES)
    logs = np.log(np.maximum(nearest, 1e-12 * points.var(axis=0).sum())).mean(axis=0) / 2
    return np.diff(digamma(ranks))[:, 0] / np.maximum(np.diff(logs)[:, 0], 1e-6)


def _corrected(raw: np.ndarray, rows: int, shape: str) -> np.ndarray:
    """At each scale, the dimension at which this shape gives the raw estimate."""
    simulated = []
    for dim in _SIMULATED_DIMS:
        simulated.append(_simulated_estimates(shape, int(dim), rows))
        if np.all(simulated[-1] >= raw):
            break
    dims, by_scale = np.log(_SIMULATED_DIMS[: len(simulated)]), np.log(simulated).T
    return np.exp([np.interp(*pair, dims) for pair in zip(np.log(raw), by_scale, strict=True)])


@lru_cache(maxsize=64)
def _simulated_estimates(shape: str, dim: int, rows: int) -> np.ndarray:
    rng = np.random.default_rng(dim)
    if shape == "cube":
        return _raw_estimates(rng.random((rows, dim)))
    directions = rng.normal(size=(rows, dim + 1))
    return _raw_estimates(directions / np.linalg.norm(directions, axis=1, keepdims=True))


def _map_distances(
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
