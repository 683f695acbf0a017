"""Exact nearest neighbours, in memory linear in the number of points."""

import numpy as np
from numpy.typing import ArrayLike

from aebound._util.threads import in_threads
from aebound.errors import InputError
from aebound.graphs.screening import screened_neighbours

# Above this many features a tree visits nearly every point, and matrix products are faster.
_TREE_FEATURES = 15
# Above this many it often does, so products are used while they take a fraction of a second.
_FEW_FEATURES, _FEW_PAIRS = 8, 2**29
# ‖a‖² − 2a·b + ‖b‖² keeps six digits of a squared distance that is this share of ‖a‖².
_RESOLVED_SHARE = 1e-9
_QUERIES_PER_BLOCK = 1024


def nearest_neighbours(
    points: ArrayLike, count: int, queries: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The `count` nearest of `points` to each query, by Euclidean distance.

    Args:
        points: Shape ``(rows, ...)``; the other axes are flattened.
        count: How many neighbours each query gets.
        queries: The points themselves by default, each left out of its own list. Its copies stay in.

    Returns:
        Distances (float64) and row numbers in `points`, both ``(queries, count)``, nearest first.
        Distances come from differences of coordinates, so a copy is at exactly 0.
    """
    points = as_points(points)
    if queries is not None:
        queries = as_points(queries)
        if queries.shape[1] != points.shape[1]:
            raise InputError(f"The queries have {queries.shape[1]} features, not {points.shape[1]}.")
    available = len(points) - (queries is None)
    if not 1 <= count <= available:
        raise InputError(f"Cannot find {count} neighbours among {available} rows; use fewer, or more rows.")
    if queries is not None:
        return _search(points, queries, count)

    distances, indices = _search(points, points, count + 1)
    own = indices == np.arange(len(points))[:, None]
    own[~own.any(axis=1), -1] = True  # Copies can crowd a point out of its own list.
    return distances[~own].reshape(-1, count), indices[~own].reshape(-1, count)


def as_points(values: ArrayLike) -> np.ndarray:
    """Finite float64 rows, with the other axes flattened."""
    points = np.asarray(values, dtype=np.float64)
    if points.ndim == 0 or points.size == 0:
        raise InputError(f"Points need at least one row and one feature, but their shape is {points.shape}.")
    if not np.isfinite(points).all():
        raise InputError("The points hold NaN or infinite values; drop or fill those rows.")
    return points.reshape(len(points), -1)


def _search(points: np.ndarray, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    if points.shape[1] <= (_FEW_FEATURES if len(points) * len(queries) <= _FEW_PAIRS else _TREE_FEATURES):
        return _search_tree(points, queries, count)
    distances, indices, doubtful = screened_neighbours(points, queries, count, np.float32)
    again = np.flatnonzero(doubtful)
    if len(again):
        distances[again], indices[again], doubtful = screened_neighbours(
            points, queries[again], count, np.float64
        )
        # What is still in doubt is a tie, unless the rows are too close together for products to resolve.
        squared_norms = np.square(queries[again] - points.mean(axis=0)).sum(axis=1)
        again = again[doubtful & ~(distances[again, -1] ** 2 >= _RESOLVED_SHARE * squared_norms)]
    if len(again):
        distances[again], indices[again] = _search_tree(points, queries[again], count)
    return distances, indices


def _search_tree(points: np.ndarray, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    from scipy.spatial import KDTree

    tree = KDTree(points, leafsize=32)
    # In the tree's own order, one query finds in the cache what the last one used.
    order = tree.indices if queries is points else np.arange(len(queries))
    distances, indices = np.empty((len(queries), count)), np.empty((len(queries), count), np.intp)

    def search(block: np.ndarray) -> None:
        distances[block], indices[block] = tree.query(queries[block], range(1, count + 1))

    in_threads(search, np.array_split(order, -(-len(order) // _QUERIES_PER_BLOCK)))
    return distances, indices
