"""Exact nearest neighbours, in memory linear in the number of points."""

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import get_cached_controller

from aebound._util.blocks import row_blocks
from aebound._util.threads import in_threads, one_blas_thread
from aebound.data.read.in_memory import dense
from aebound.errors import InputError

# Above this many features a tree visits nearly every point, and matrix products are faster.
_TREE_FEATURES = 15
# Above this many it often does, so products are used while they take a fraction of a second.
_FEW_FEATURES, _FEW_PAIRS = 8, 2**29
# ‖a‖² − 2a·b + ‖b‖² keeps six digits of a squared distance that is this share of ‖a‖².
_RESOLVED_SHARE = 1e-9
# So many more rows than were asked for are found, since rounding may have misplaced some.
_SPARE = 16
_QUERIES_PER_BLOCK = 512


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
    points = np.asarray(dense(values), dtype=np.float64)
    if points.ndim == 0 or points.size == 0:
        raise InputError(f"Points need at least one row and one feature, but their shape is {points.shape}.")
    if not np.isfinite(points).all():
        raise InputError("The points hold NaN or infinite values; drop or fill those rows.")
    return points.reshape(len(points), -1)


def _search(points: np.ndarray, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    if points.shape[1] <= (_FEW_FEATURES if len(points) * len(queries) <= _FEW_PAIRS else _TREE_FEATURES):
        return _search_tree(points, queries, count)
    distances, indices, unresolved = _search_by_products(points, queries, count)
    if unresolved.any():
        distances[unresolved], indices[unresolved] = _search_tree(points, queries[unresolved], count)
    return distances, indices


def _search_tree(points: np.ndarray, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """SciPy's tree is faster than scikit-learn's, and loads in a twentieth of the time."""
    from scipy.spatial import KDTree  # noqa: PLC0415

    tree = KDTree(points, leafsize=32)
    # In the tree's own order, one query finds in the cache what the last one used.
    order = tree.indices if queries is points else np.arange(len(queries))
    distances, indices = np.empty((len(queries), count)), np.empty((len(queries), count), np.intp)

    def search(block: np.ndarray) -> None:
        distances[block], indices[block] = tree.query(queries[block], range(1, count + 1))

    in_threads(search, _in_blocks(order))
    return distances, indices


def _search_by_products(
    points: np.ndarray, queries: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Distances, row numbers, and the mask of the queries whose neighbours are too close to rank this way.

    scikit-learn ranks rows by ‖p‖² − 2p·q + ‖q‖², which rounds in proportion to the norms. So it gets
    centred rows and only proposes candidates, which are then measured exactly.
    """
    from sklearn.neighbors import NearestNeighbors  # noqa: PLC0415

    centre = points.mean(axis=0)
    index = NearestNeighbors(n_neighbors=min(count + _SPARE, len(points)), algorithm="brute")
    index.fit(np.subtract(points, centre, order="C"))
    openmp = get_cached_controller().select(user_api="openmp")

    def search(block: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        own = queries[block]
        centred = own - centre
        # On several threads, scikit-learn would break ties differently for each number of cores.
        with one_blas_thread(), openmp.limit(limits=1):
            rough, candidates = index.kneighbors(centred)
        with np.errstate(over="ignore", invalid="ignore"):
            resolution = _RESOLVED_SHARE * np.vecdot(centred, centred)
            close = ~(rough**2 > (rough[:, count - 1] ** 2 * (1 + _RESOLVED_SHARE) + resolution)[:, None])
            distances, rows = _nearest_of(points, own, candidates[:, : close.sum(axis=1).max()], count)
            farthest = distances[:, -1]
            resolved = np.isfinite(resolution) & ((farthest == 0) | (farthest**2 >= resolution))
        return distances, rows, close[:, -1] & ~resolved

    found = in_threads(search, _in_blocks(np.arange(len(queries))))
    distances, rows, unresolved = map(np.concatenate, zip(*found, strict=True))
    return distances, rows, unresolved


def _nearest_of(
    points: np.ndarray, queries: np.ndarray, candidates: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The `count` nearest of each query's candidates, by exact differences. The earlier row wins a tie."""
    squares = np.empty(candidates.shape)
    for block in row_blocks(queries, candidates.shape[1]):
        offsets = points[candidates[block]]
        offsets -= queries[block, None]
        squares[block] = np.vecdot(offsets, offsets)
    distances = np.sqrt(squares)
    nearest = np.lexsort((candidates, distances))[:, :count]
    return np.take_along_axis(distances, nearest, axis=1), np.take_along_axis(candidates, nearest, axis=1)


def _in_blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, -(-len(rows) // _QUERIES_PER_BLOCK))
