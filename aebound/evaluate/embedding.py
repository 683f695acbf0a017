"""How well codes keep the shape of the data.

Distances along the data are shortest paths on its neighbour graph, bridged where it falls apart. Paths run
through every row, but only those among `max_rows` random rows are scored, which bounds the memory.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special
from scipy.spatial.distance import pdist, squareform

from aebound.errors import InputError
from aebound.graphs import as_points, neighbour_graph

_RECALL_COUNTS = range(5, 50, 5)


class ManifoldDistances:
    """The graph distances among some rows. Pass one in place of the rows to reuse it across metrics.

    Attributes:
        points: All the rows.
        scored: The row numbers that are compared, in random order, so that ties favour no neighbour.
        notes: Says so if the graph had to be bridged.
    """

    def __init__(self, points: ArrayLike, *, neighbours: int = 10, max_rows: int = 2000) -> None:
        self.points = as_points(points)
        self.neighbours, self.max_rows = neighbours, max_rows
        if min(len(self.points), max_rows) < 2:
            raise InputError("Comparing distances needs at least 2 rows.")
        self.scored = np.random.default_rng(0).permutation(len(self.points))[:max_rows]
        self._graph = neighbour_graph(self.points, neighbours)
        self.notes = self._graph.notes

    @cached_property
    def matrix(self) -> np.ndarray:
        nodes = self._graph.node_of_row[self.scored]
        return self._graph.path_lengths(nodes, nodes)

    @cached_property
    def ranking(self) -> np.ndarray:
        """For each scored row, the others from nearest to farthest."""
        others = np.where(np.eye(len(self.scored), dtype=bool), np.inf, self.matrix)
        return np.argsort(others, axis=1, kind="stable")[:, :-1]


Rows = ArrayLike | ManifoldDistances


@dataclass(frozen=True)
class BiLipschitzConstants:
    """The least and the greatest of ‖z_i − z_j‖ ÷ d(x_i, x_j) that were observed."""

    lower: float
    upper: float

    @property
    def kappa(self) -> float:
        """The least κ with every ratio in [1/κ, κ]."""
        return max(self.upper, 1 / self.lower) if self.lower > 0 else np.inf

    @property
    def distortion(self) -> float:
        """Upper ÷ lower, which does not depend on the codes' scale."""
        return self.upper / self.lower if self.lower > 0 else np.inf


def knn_recall(x: Rows, codes: Rows, counts: Sequence[int] = _RECALL_COUNTS) -> float:
    """The share of each row's k nearest that are among its code's k nearest, averaged over k in `counts`.

    Both sides use their own graph distances. Counts that would take in every other row are left out.
    """
    x, codes = _paired(x, codes)
    rows = len(x.scored)
    usable = [count for count in counts if 0 < count < rows - 1]
    if not usable:
        raise InputError(f"With {rows} rows, counts must include one from 1 to {rows - 2}.")
    place_among_codes = np.empty((rows, rows), dtype=int)
    np.put_along_axis(place_among_codes, codes.ranking, np.arange(rows - 1), axis=1)
    places = np.take_along_axis(place_among_codes, x.ranking[:, : max(usable)], axis=1)
    return float(np.mean([np.mean(places[:, :count] < count) for count in usable]))


def density_kl(x: Rows, codes: Rows, sigma: float = 0.1) -> float:
    """KL_σ, the divergence in nats of the codes' density from the rows' (Moor et al., 2020).

    On each side p_i ∝ Σ_j exp(−(d_ij ÷ max d)² ÷ σ). A small σ judges detail, and a large one the layout.
    """
    if not sigma > 0:
        raise InputError(f"sigma must be positive, got {sigma}.")

    def density(side: ManifoldDistances) -> np.ndarray:
        mass = np.exp(-((side.matrix / (side.matrix.max() or 1)) ** 2) / sigma).sum(axis=1)
        return mass / mass.sum()

    x, codes = _paired(x, codes)
    return float(special.rel_entr(density(x), density(codes)).sum())


def reconstruction_error(x: ArrayLike, reconstructions: ArrayLike) -> float:
    """Squared error, summed over features and averaged over rows."""
    x, reconstructions = as_points(x), as_points(reconstructions)
    if x.shape != reconstructions.shape:
        raise InputError(f"The rows have shape {x.shape}, but the reconstructions {reconstructions.shape}.")
    return float(np.sum((x - reconstructions) ** 2) / len(x))


def bi_lipschitz_constants(x: Rows, codes: Rows, delta: float = 0.0) -> BiLipschitzConstants:
    """The range of straight distance between codes ÷ graph distance between rows.

    Only distinct rows at least `delta` apart count. Unseen pairs may fall outside the range, so this
    describes an encoder and proves nothing.
    """
    x, codes = _paired(x, codes)
    along_data = squareform(x.matrix, checks=False)
    apart = (along_data >= delta) & (along_data > 0)
    if not apart.any():
        raise InputError(f"No two distinct rows are {delta:g} apart; the farthest are {along_data.max():g}.")
    ratios = pdist(codes.points[codes.scored])[apart] / along_data[apart]
    return BiLipschitzConstants(float(ratios.min()), float(ratios.max()))


def separation(x: Rows, codes: Rows, delta: float) -> float:
    """The ε below which these codes are (δ, ε)-separated (Zhan et al., 2026).

    Rows at least δ apart along the data have codes at least ε times as far apart. An encoder is injective
    exactly when every δ > 0 has an ε > 0; a fold shows as ε near 0 at a large δ.
    """
    return bi_lipschitz_constants(x, codes, delta).lower


def chart_r2(codes: ArrayLike, chart: ArrayLike) -> float:
    """The share of a known chart's variance that the codes match, after the best isometry and one scale."""
    codes, chart = as_points(codes), as_points(chart)
    _require_same_rows(chart, codes)
    codes, chart = codes - codes.mean(axis=0), chart - chart.mean(axis=0)
    sizes = np.sum(codes**2) * np.sum(chart**2)
    return float(linalg.svdvals(codes.T @ chart).sum() ** 2 / sizes) if sizes else 0.0


def _paired(x: Rows, codes: Rows) -> tuple[ManifoldDistances, ManifoldDistances]:
    if not isinstance(x, ManifoldDistances):
        x = _measured_like(x, codes) if isinstance(codes, ManifoldDistances) else ManifoldDistances(x)
    if not isinstance(codes, ManifoldDistances):
        codes = _measured_like(codes, x)
    _require_same_rows(x.points, codes.points)
    if len(x.scored) != len(codes.scored):
        raise InputError("The rows and the codes must be measured with the same max_rows.")
    return x, codes


def _measured_like(points: ArrayLike, other: ManifoldDistances) -> ManifoldDistances:
    return ManifoldDistances(points, neighbours=other.neighbours, max_rows=other.max_rows)


def _require_same_rows(x: np.ndarray, codes: np.ndarray) -> None:
    if len(x) != len(codes):
        raise InputError(f"There are {len(x)} rows but {len(codes)} codes; give one code for each row.")
