"""Find near-copies: small families of rows that are far closer to each other than to any other row."""

import math

import numpy as np

from aebound._util.blocks import sample_rows

_PROBES = 512
_PROBED_PATCH_ROWS, _LINKED_PATCH_ROWS = 2048, 256
# So many kinds of row are classes, from which new rows will come too, as with the ten digits.
MOST_CLASSES = 10
# How many times further than a row's copies the next row is: at least, in a large family, and if only
# rounding tells them apart.
_GAP, _LARGE_FAMILY_GAP, _ROUNDING_GAP = 2.0, 8.0, 1000.0
_CHANCE = 1e-4
_MIN_SHARE, _MIN_FAMILIES = 0.02, 5
_MOST_PASSES = 16


def near_copies(points: np.ndarray, most_dimensions: int) -> tuple[np.ndarray, float]:
    """Each of these distinct points' family, and the distance that joins them: 0 if there are no copies."""
    alone = np.arange(len(points))
    found = _radius_and_size(points, most_dimensions)
    if found is None:
        return alone, 0.0
    radius, largest = found
    rng, families = np.random.default_rng(0), alone
    counts = [len(points)]
    for _ in range(_MOST_PASSES):
        # A cut between patches can part two copies, so the passes go on until two find next to nothing.
        links = [_links(points, patch, radius) for patch in _patches(points, _LINKED_PATCH_ROWS, rng)]
        families = joined(families, *np.hstack(links))
        counts.append(int(families.max()) + 1)
        if len(counts) > 2 and counts[-3] - counts[-1] <= len(points) // 10_000:
            break
    # A crowded region links up too, and is no family.
    crowded = np.bincount(families)[families] > max(2 * largest, math.isqrt(len(points)))
    families = by_first_appearance(np.where(crowded, len(points) + alone, families))
    return families, radius if families.max() < alone[-1] else 0.0


def joined(labels: np.ndarray, these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """The labels, made equal wherever a position in `these` is paired with one in `those`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = int(labels.max()) + 1
    graph = coo_array((np.ones(len(these), bool), (labels[these], labels[those])), shape=(count, count))
    return connected_components(graph, directed=False)[1][labels]


def by_first_appearance(labels: np.ndarray) -> np.ndarray:
    """The same sets, numbered from 0 in order of first appearance."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _radius_and_size(points: np.ndarray, most_dimensions: int) -> tuple[float, int] | None:
    """A distance inside the gap that follows a row's copies, and the size of the largest family."""
    if len(points) < 2 * _MIN_FAMILIES:
        return None
    distances = _probed_distances(points)
    half = distances.shape[1] // 2
    # Fewer families than each has rows are clusters, unless they are tight and many.
    most = min(half, math.isqrt(len(points)) - 1)
    gaps = distances[:, 1 : half + 1] / distances[:, :half]
    gaps[:, most:][gaps[:, most:] < _LARGE_FAMILY_GAP] = 1
    gaps[:, max(most, len(points) // MOST_CLASSES) :] = 1
    copies, probes = gaps.argmax(axis=1) + 1, np.arange(len(gaps))
    gap = gaps.max(axis=1)

    # In m dimensions, chance leaves a gap of g after the j-th neighbour with probability g ** -(j m).
    near = np.minimum(np.maximum(2 * copies, 8), half)
    ratios: np.ndarray = distances[probes, 2 * near - 1] / distances[probes, near - 1]
    logs: np.ndarray = np.log(ratios)
    growth = float(np.median(logs))
    dimension = np.clip(math.log(2) / max(growth, 1e-9), 1, most_dimensions)
    has_copies = (gap >= _GAP) & (copies * dimension * np.log(gap) > -math.log(_CHANCE))
    share_of_family = len(points) / len(gaps) / (copies + 1)
    if round(share_of_family @ has_copies) <= MOST_CLASSES:
        has_copies &= (copies <= most) | (gap >= _ROUNDING_GAP)
    families = share_of_family @ has_copies
    by_rounding = np.mean(has_copies & (gap >= _ROUNDING_GAP)) >= _MIN_SHARE
    if not by_rounding and (has_copies.mean() < _MIN_SHARE or round(families) < _MIN_FAMILIES):
        return None
    inner = np.quantile(distances[probes, copies - 1][has_copies], 0.95)
    outer = np.quantile(distances[probes, copies][has_copies], 0.05)
    return math.sqrt(inner * outer), int(copies[has_copies].max()) + 1


def _probed_distances(points: np.ndarray) -> np.ndarray:
    """For some points, the distances to the others of their patch, in ascending order."""
    patches = _patches(points, _PROBED_PATCH_ROWS, np.random.default_rng(0))
    patches = [patches[n] for n in sample_rows(len(patches), 64)]
    width, found = min(map(len, patches)), []
    for patch in patches:
        squares = _squared_distances(points[patch], sample_rows(len(patch), _PROBES // len(patches)))
        found.append(np.sort(squares, axis=1)[:, 1:width])
    squares = np.concatenate(found)
    # Below this, distances are the sketch's own rounding.
    return np.sqrt(np.maximum(squares, 1e-12 * np.median(squares[:, -width // 4]) + 1e-30))


def _patches(points: np.ndarray, most: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Sets of at most `most` points that lie near each other, by halving along random directions."""
    patches = [rng.permutation(len(points))]
    while len(patches[0]) > most:
        heights = points @ rng.standard_normal(points.shape[1:], np.float32)
        ordered = (patch[np.argpartition(heights[patch], len(patch) // 2)] for patch in patches)
        patches = [half for patch in ordered for half in np.array_split(patch, 2)]
    return patches


def _links(points: np.ndarray, patch: np.ndarray, radius: float) -> np.ndarray:
    """Pairs each point with the first in its patch that is within `radius`."""
    close = _squared_distances(points[patch], slice(None)) <= radius**2
    np.fill_diagonal(close, True)
    return np.stack([patch, patch[close.argmax(axis=1)]])


def _squared_distances(points: np.ndarray, probes: np.ndarray | slice) -> np.ndarray:
    points = points - np.median(points[:9], axis=0).astype(np.float64)
    norms = np.vecdot(points, points)
    squares = -2 * points[probes] @ points.T
    squares += norms
    squares += norms[probes, None]
    return squares
