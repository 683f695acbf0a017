"""Nearest neighbours by matrix products, which round, and then by exact differences among the few left."""

import numpy as np

from aebound._util.blocks import row_blocks
from aebound._util.threads import in_threads

_QUERIES_PER_BLOCK = 128
_POINTS_PER_TILE = 2**14
_GROUP = 16
# How many more rows than were asked for may be too close to call.
_SPARE = 16


def screened_neighbours(
    points: np.ndarray, queries: np.ndarray, count: int, dtype: type[np.floating]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Distances, row numbers, and the mask of the queries for which `dtype` may have missed a nearer row.

    Rows are ranked by the score ‖p‖²/2 − q·p, which rounding moves by less than γ(‖p‖² + ‖q‖²/2).
    Every row that could be among the nearest within that error is measured exactly.
    """
    limits, kept = np.finfo(dtype), count + _SPARE
    centre, gamma = points.mean(axis=0), (points.shape[1] + 4) * float(limits.eps)
    # Rows of the highest score fill the last group.
    targets, norms = _centred(points, centre, dtype, -(-max(len(points), kept) // _GROUP) * _GROUP)
    probes, query_norms = _centred(queries, centre, dtype, len(queries))
    if not max(norms.max(), query_norms.max()) < limits.max / 16:
        shape = (len(queries), count)
        return np.full(shape, np.nan), np.zeros(shape, np.intp), np.ones(len(queries), bool)
    # With its own share of the error taken off each score, a far outlier widens no other row's margin.
    targets[:, -1] = (0.5 - gamma) * norms
    targets[len(points) :, -1] = limits.max / 2
    probes *= -1
    probes[:, -1] = 1

    def search(block: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        scores, rows = _lowest_scores(probes[block], targets, kept)
        sizes = query_norms[block] + 2 * norms[rows[:, :count]].max(axis=1) + limits.tiny / limits.eps
        possible = scores <= (scores[:, count - 1] + gamma * sizes)[:, None]
        rows = np.sort(rows[:, : possible.sum(axis=1).max()], axis=1)
        distances = _distances_to(points, queries[block], rows)
        distances, rows = _along(np.argsort(distances, axis=1, kind="stable")[:, :count], distances, rows)
        return distances, rows, possible[:, -1] & (distances[:, -1] > 0)

    starts = range(0, len(queries), _QUERIES_PER_BLOCK)
    found = in_threads(search, (slice(start, start + _QUERIES_PER_BLOCK) for start in starts))
    distances, rows, doubtful = map(np.concatenate, zip(*found, strict=True))
    return distances, rows, doubtful


def _centred(
    points: np.ndarray, centre: np.ndarray, dtype: type[np.floating], length: int
) -> tuple[np.ndarray, np.ndarray]:
    """The points less the centre, in `length` rows and with a spare column; and their squared norms."""
    centred = np.zeros((length, points.shape[1] + 1), dtype)
    with np.errstate(over="ignore"):
        np.subtract(points, centre, out=centred[: len(points), :-1])
        return centred, np.vecdot(centred, centred).astype(np.float64)


def _lowest_scores(probes: np.ndarray, targets: np.ndarray, count: int) -> list[np.ndarray]:
    """Each probe's `count` lowest products with the targets, in rising order, and the targets' numbers."""
    scores, rows = np.empty((len(probes), 0), probes.dtype), np.empty((len(probes), 0), np.intp)
    for start in range(0, len(targets), _POINTS_PER_TILE):
        tile = probes @ targets[start : start + _POINTS_PER_TILE].T
        groups = tile.shape[1] // _GROUP
        columns = np.broadcast_to(np.arange(tile.shape[1]), tile.shape)
        if groups > 2 * count:
            # The lowest scores lie in the groups with the lowest minima, which one quick pass finds.
            best = _lowest(tile.reshape(len(tile), _GROUP, groups).min(axis=1), count)
            columns = np.hstack([best + member * groups for member in range(_GROUP)])
            (tile,) = _along(columns, tile)
        scores, rows = np.hstack([scores, tile]), np.hstack([rows, start + columns])
        scores, rows = _along(_lowest(scores, count), scores, rows)
    return _along(np.argsort(scores, axis=1), scores, rows)


def _lowest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(values, min(count, values.shape[1]) - 1, axis=1)[:, :count]


def _along(columns: np.ndarray, *arrays: np.ndarray) -> list[np.ndarray]:
    """As `np.take_along_axis` on the rows of arrays of one shape, at a third of its cost."""
    flat = columns + np.arange(len(columns))[:, None] * arrays[0].shape[1]
    return [array.take(flat) for array in arrays]


def _distances_to(points: np.ndarray, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    squares = np.empty(rows.shape)
    for block in row_blocks(queries, rows.shape[1]):
        offsets = points[rows[block]]
        offsets -= queries[block, None]
        squares[block] = np.vecdot(offsets, offsets)
    return np.sqrt(squares)
