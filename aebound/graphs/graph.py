"""A connected graph of nearest neighbours, which stands in for the data's manifold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph

from aebound.data.split.copies import distinct_row_ids
from aebound.graphs.neighbours import as_points, nearest_neighbours

_DISTANCES_PER_CHUNK = 2**23


@dataclass(frozen=True, eq=False)
class NeighbourGraph:
    """One node for each distinct row, so that copies cannot use up a row's neighbours.

    Attributes:
        lengths: The symmetric matrix of Euclidean edge lengths between nodes.
        node_of_row: Each row's node.
        nearest: Each node's distances to its nearest others, shape ``(nodes, neighbours)``.
        pieces: How many connected components there were before bridging.
    """

    lengths: sparse.csr_array
    node_of_row: np.ndarray
    nearest: np.ndarray
    pieces: int

    @property
    def nodes(self) -> int:
        return self.lengths.shape[0]

    @property
    def notes(self) -> tuple[str, ...]:
        if self.pieces == 1:
            return ()
        return (
            f"The graph of {self.nearest.shape[1]} nearest neighbours had {self.pieces} separate pieces, "
            "which were bridged at their closest rows. Distances between pieces run through those bridges.",
        )

    def path_lengths(self, sources: np.ndarray, targets: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Shortest paths between two lists of nodes, shape ``(sources, targets)``."""
        step = max(1, _DISTANCES_PER_CHUNK // self.nodes)
        chunks = (sources[start : start + step] for start in range(0, len(sources), step))
        return np.vstack([csgraph.dijkstra(self.lengths, indices=chunk)[:, targets] for chunk in chunks])


def neighbour_graph(points: ArrayLike, neighbours: int | None = None) -> NeighbourGraph:
    """Join each distinct row to its nearest ones, then bridge the pieces by their shortest links.

    Too many neighbours jump between the folds of a sparse sample, and too few leave cracks in a large one.
    The default is therefore 5, and one more for each doubling beyond 1,024 rows.
    """
    points = as_points(points)
    node_of_row = distinct_row_ids(points)
    nodes = int(node_of_row.max()) + 1
    if nodes < len(points):
        points = points[np.unique(node_of_row, return_index=True)[1]]
    if nodes == 1:
        return NeighbourGraph(sparse.csr_array((1, 1)), node_of_row, np.zeros((1, 1)), pieces=1)

    if neighbours is None:
        neighbours = 5 + (nodes // 2048).bit_length()
    nearest, indices = nearest_neighbours(points, min(neighbours, nodes - 1))
    starts = np.repeat(np.arange(nodes), indices.shape[1])
    lengths = _edges(nodes, starts, indices.ravel(), nearest.ravel())
    pieces, piece_of_node = csgraph.connected_components(lengths)
    while piece_of_node.any():  # Borůvka's rounds: each at least halves the pieces outside the largest.
        lengths = lengths.maximum(_shortest_exits(points, piece_of_node))
        _, piece_of_node = csgraph.connected_components(lengths)
    return NeighbourGraph(lengths, node_of_row, nearest, pieces)


def _edges(nodes: int, starts: np.ndarray, ends: np.ndarray, lengths: np.ndarray) -> sparse.csr_array:
    positive = np.maximum(lengths, np.finfo(float).tiny)  # A sparse matrix reads 0 as no edge.
    one_way = sparse.csr_array((positive, (starts, ends)), shape=(nodes, nodes))
    return one_way.maximum(one_way.T)


def _shortest_exits(points: np.ndarray, piece_of_node: np.ndarray) -> sparse.csr_array:
    """The shortest edge out of every piece but the largest, which others will reach."""
    leaving = piece_of_node != np.bincount(piece_of_node).argmax()
    lengths, ends = np.full(len(points), np.inf), np.zeros(len(points), dtype=int)
    # Two pieces' numbers differ in some bit, so one search across each bit finds every nearest outsider.
    for bit in range(int(piece_of_node.max()).bit_length()):
        side = (piece_of_node >> bit) & 1
        for own in np.unique(side[leaving]):
            inside, outside = np.flatnonzero(leaving & (side == own)), np.flatnonzero(side != own)
            found, nearest = (each[:, 0] for each in nearest_neighbours(points[outside], 1, points[inside]))
            closer = found < lengths[inside]
            lengths[inside[closer]], ends[inside[closer]] = found[closer], outside[nearest[closer]]

    by_length = np.flatnonzero(leaving)[np.argsort(lengths[leaving], kind="stable")]
    starts = by_length[np.unique(piece_of_node[by_length], return_index=True)[1]]
    return _edges(len(points), starts, ends[starts], lengths[starts])
