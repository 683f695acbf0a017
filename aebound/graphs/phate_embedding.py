"""PHATE (Moon et al., 2019): metric scaling of the distances between log diffusion probabilities."""

import numpy as np
from scipy import linalg, sparse, special
from scipy.sparse import csgraph

from aebound.graphs.diffusion import markov_matrix
from aebound.graphs.graph import NeighbourGraph

_BANDWIDTH_NEIGHBOUR = 5
_DECAY = 40
# Every edge, bridges included, keeps this weight.
_LEAST_WEIGHT = 1e-4
_LEAST_PROBABILITY = 1e-7
_MOST_STEPS = 100


def phate(graph: NeighbourGraph, dim: int, *, seed: int = 0, landmarks: int = 1000) -> np.ndarray:
    """PHATE coordinates of the graph's nodes, shape ``(nodes, dim)``, on their principal axes.

    On a graph of more than `landmarks` nodes the walk moves between the cells around that many random
    nodes, and each node is placed at the mean of the cells that it can step to.
    """
    if graph.nodes == 1:
        return np.zeros((1, dim))
    kernel = _adaptive_kernel(graph)
    if graph.nodes <= landmarks:
        return _embed(kernel.toarray(), dim)
    cells = _cells(graph, np.random.default_rng(seed).choice(graph.nodes, landmarks, replace=False))
    to_cells = markov_matrix(kernel) @ cells
    return to_cells @ _embed((cells.T @ kernel @ to_cells).toarray(), dim)


def diffusion_time(eigenvalues: np.ndarray) -> int:
    """The number of steps at the knee of the walk's von Neumann entropy, where noise has died away."""
    steps = np.arange(1, _MOST_STEPS + 1)
    powers = np.abs(eigenvalues) ** steps[:, None]
    entropy = special.entr(powers / powers.sum(axis=1, keepdims=True)).sum(axis=1)
    chord = np.linspace(entropy[0], entropy[-1], len(steps))
    return int(steps[np.argmax(chord - entropy)])


def _adaptive_kernel(graph: NeighbourGraph) -> sparse.csr_array:
    bandwidths = graph.nearest[:, :_BANDWIDTH_NEIGHBOUR][:, -1]
    kernel = sparse.coo_array(graph.lengths, copy=True)
    relative = np.minimum(kernel.data / bandwidths[kernel.row], 2)  # Beyond 2 the power could overflow.
    kernel.data = np.maximum(np.exp(-(relative**_DECAY)), _LEAST_WEIGHT)
    return sparse.csr_array((kernel + kernel.T) / 2 + sparse.eye_array(graph.nodes))


def _cells(graph: NeighbourGraph, centres: np.ndarray) -> sparse.csr_array:
    """Which centre each node is nearest to along the graph, as one-hot rows."""
    *_, nearest = csgraph.dijkstra(graph.lengths, indices=centres, min_only=True, return_predecessors=True)
    _, cell = np.unique(nearest, return_inverse=True)
    return sparse.csr_array((np.ones(graph.nodes), (np.arange(graph.nodes), cell)))


def _embed(kernel: np.ndarray, dim: int) -> np.ndarray:
    from sklearn.manifold import smacof
    from sklearn.metrics import euclidean_distances

    degrees = kernel.sum(axis=1)
    steps = diffusion_time(linalg.eigvalsh(kernel / np.sqrt(np.outer(degrees, degrees))))
    potentials = -np.log(np.linalg.matrix_power(kernel / degrees[:, None], steps) + _LEAST_PROBABILITY)

    found = min(dim, len(kernel) - 1)
    classical = _principal_coordinates(potentials, found)
    placed, _ = smacof(
        euclidean_distances(potentials), n_components=found, init=classical, n_init=1, max_iter=50, eps=1e-6
    )
    return np.pad(_principal_coordinates(placed, found), [(0, 0), (0, dim - found)])


def _principal_coordinates(points: np.ndarray, dim: int) -> np.ndarray:
    centred = points - points.mean(axis=0)
    features = centred.shape[1]
    _, axes = linalg.eigh(centred.T @ centred, subset_by_index=[features - dim, features - 1])
    return centred @ axes[:, ::-1]
