"""The dimension of any set, from how fast the number of neighbours grows with distance.

In k dimensions the mean of ln(r_b / r_a), for the distances to neighbours a and b, is (ψ(b) − ψ(a)) / k.
Edges and curvature lower that estimate, so it is corrected by what cubes and spheres of known k give.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from aebound.evaluate.dimension.cloud import map_distances

_CENTRES = 600
# Starting past the first neighbours keeps near copies of a row from counting.
_FINE_RANKS = np.array([4, 24])
_COARSER = 10
# With fewer rows the two scales are less than tenfold apart.
ROWS_FOR_BOTH_SCALES = 2 * _COARSER * int(_FINE_RANKS[1])
_SIMULATED_DIMS = 2 ** np.arange(8)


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

    nearest = map_distances(at_ranks, points, _CENTRES)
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
