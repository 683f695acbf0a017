"""Coordinates from a random walk on a neighbour graph: diffusion maps and PHATE."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse, special
from scipy.sparse import csgraph
from scipy.sparse.linalg import ArpackNoConvergence, eigsh

from aebound.graphs.graph import NeighbourGraph

# Bridges and outliers keep these weights, or the walk would never cross to them.
_LEAST_MAP_WEIGHT, _LEAST_PHATE_WEIGHT = 0.01, 1e-4
_DENSE_NODES = 500
_MOST_RESTARTS = 50

# PHATE's settings.
_BANDWIDTH_NEIGHBOUR = 5
_DECAY = 40
_LEAST_PROBABILITY = 1e-7
_MOST_STEPS = 100


@dataclass(frozen=True, eq=False)
class DiffusionMap:
    """A random walk on a graph's nodes, and its slowest modes.

    Attributes:
        walk: The Markov matrix M.
        eigenvalues: M's largest eigenvalues μ below the trivial one, in falling order.
        coordinates: μ_a ψ_a for each node, with each eigenvector ψ_a at unit stationary variance.
            Columns that a tiny graph cannot supply are 0.
    """

    walk: sparse.csr_array
    eigenvalues: np.ndarray
    coordinates: np.ndarray


def diffusion_map(graph: NeighbourGraph, dim: int) -> DiffusionMap:
    """The first `dim` diffusion coordinates (Coifman and Lafon, 2006).

    The kernel is exp(−‖x − y‖²/r²) on the edges, where r is the median distance to the last neighbour.
    Dividing it by its row and column sums removes the effect of uneven sampling.
    """
    if graph.nodes == 1:
        return DiffusionMap(sparse.csr_array([[1.0]]), np.zeros(dim), np.zeros((1, dim)))
    kernel = graph.lengths.copy()
    reach = np.median(graph.nearest[:, -1])
    kernel.data = np.maximum(np.exp(-((kernel.data / reach) ** 2)), _LEAST_MAP_WEIGHT)
    kernel = _scale_both_sides(kernel, 1 / kernel.sum(axis=1))
    degrees = kernel.sum(axis=1)

    found = min(dim, graph.nodes - 1)
    values, vectors = _largest_eigenpairs(_scale_both_sides(kernel, degrees**-0.5), found + 1)
    eigenvalues, coordinates = np.zeros(dim), np.zeros((graph.nodes, dim))
    eigenvalues[:found] = values[1:]
    coordinates[:, :found] = values[1:] * vectors[:, 1:] * np.sqrt(degrees.sum() / degrees)[:, None]
    return DiffusionMap(_markov_matrix(kernel), eigenvalues, coordinates)


def _markov_matrix(weights: sparse.sparray) -> sparse.csr_array:
    """The weights, with each row scaled to sum to 1."""
    return sparse.csr_array(sparse.diags_array(1 / weights.sum(axis=1)) @ weights)


def _scale_both_sides(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    diagonal = sparse.diags_array(factors)
    return sparse.csr_array(diagonal @ matrix @ diagonal)


def _largest_eigenpairs(symmetric: sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    nodes = symmetric.shape[0]
    if nodes <= max(_DENSE_NODES, 4 * count):
        values, vectors = np.linalg.eigh(symmetric.toarray())
    else:
        start = np.random.default_rng(0).normal(size=nodes)
        try:
            # The tolerance stays at machine precision, or one of a ring's twin eigenvalues is missed.
            basis = max(2 * count + 1, 40)
            values, vectors = eigsh(symmetric, count, which="LA", v0=start, ncv=basis, maxiter=_MOST_RESTARTS)
        except ArpackNoConvergence:
            # Eigenvalues crowd near 1 on long, thin graphs, and those are the cheap ones to factorise.
            values, vectors = eigsh(symmetric.tocsc(), count, sigma=1 + 1e-9, v0=start)
    largest = np.argsort(values)[::-1][:count]
    return values[largest], vectors[:, largest]


def phate(graph: NeighbourGraph, dim: int, *, seed: int = 0, landmarks: int = 1000) -> np.ndarray:
    """PHATE coordinates of the graph's nodes, shape ``(nodes, dim)``, on their principal axes.

    They are a metric scaling of the distances between log diffusion probabilities (Moon et al., 2019).
    On a graph of more than `landmarks` nodes the walk moves between the cells around that many random
    nodes, and each node is placed at the mean of the cells that it can step to.
    """
    if graph.nodes == 1:
        return np.zeros((1, dim))
    kernel = _adaptive_kernel(graph)
    if graph.nodes <= landmarks:
        return _embed(kernel.toarray(), dim)
    cells = _cells(graph, np.random.default_rng(seed).choice(graph.nodes, landmarks, replace=False))
    to_cells = _markov_matrix(kernel) @ cells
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
    kernel.data = np.maximum(np.exp(-(relative**_DECAY)), _LEAST_PHATE_WEIGHT)
    return sparse.csr_array((kernel + kernel.T) / 2 + sparse.eye_array(graph.nodes))


def _cells(graph: NeighbourGraph, centres: np.ndarray) -> sparse.csr_array:
    """Which centre each node is nearest to along the graph, as one-hot rows."""
    *_, nearest = csgraph.dijkstra(graph.lengths, indices=centres, min_only=True, return_predecessors=True)
    _, cell = np.unique(nearest, return_inverse=True)
    return sparse.csr_array((np.ones(graph.nodes), (np.arange(graph.nodes), cell)))


def _embed(kernel: np.ndarray, dim: int) -> np.ndarray:
    from sklearn.manifold import smacof  # noqa: PLC0415
    from sklearn.metrics import euclidean_distances  # noqa: PLC0415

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
