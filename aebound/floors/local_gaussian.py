"""The floor for data that is assumed to be Gaussian within each of √N cells."""

import warnings

import numpy as np

from aebound.floors.sample import Sample, spectrum_of
from aebound.floors.sources import Source
from aebound.floors.spectral import gaussian_tradeoff

_CELL_AXES = 64
_ITERATIONS = 10
_LEVELS = 400


def local_gaussian_source(sample: Sample) -> Source:
    """Every cell faces the same decoder, so the mean of the cells' spectral floors is a floor.

    This takes curvature within a cell for noise, so it is far too high for a thinly sampled manifold.
    """
    cells = _cells(sample.coordinates) if len(sample.spectrum.variances) else []
    parts = [
        (len(rows) / sample.size, gaussian_tradeoff(spectrum_of(rows).variances, _LEVELS))
        for rows in cells
        if np.ptp(rows, axis=0).any()
    ]

    def floor_fn(latent_dims: np.ndarray, lipschitzes: np.ndarray) -> np.ndarray:
        floors = (share * tradeoff.floors(latent_dims, lipschitzes) for share, tradeoff in parts)
        return sum(floors, np.zeros(latent_dims.shape))

    return Source(
        "local-gaussian",
        floor_fn,
        note="It assumes, as asked, that the data is Gaussian within each small cell.",
        why_zero="Even if each small cell is Gaussian, as assumed, such a decoder may reach all of it.",
    )


def _cells(points: np.ndarray) -> list[np.ndarray]:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    leading = points[:, :_CELL_AXES]
    starts = np.unique(leading[: round(len(points) ** 0.5)], axis=0)
    # Repeated rows can leave cells empty, and any partition will do.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        labels = KMeans(len(starts), init=starts, n_init=1, max_iter=_ITERATIONS).fit_predict(leading)
    return [points[labels == label] for label in np.unique(labels)]
