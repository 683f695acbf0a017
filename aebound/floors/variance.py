"""The variance floor: a decoder with a small K cannot spread as widely as the data does."""

import numpy as np

from aebound._util.threads import in_threads
from aebound.floors.confidence import mean_lower_bound
from aebound.floors.sample import Sample
from aebound.floors.sources import ROWS_CANNOT_SHOW, Source


def variance_source(sample: Sample, own_variance: float, risk: float) -> Source:
    """(√variance − K√l/2)², with the variance bounded from below through disjoint pairs of rows.

    The bound never exceeds `own_variance`, that of all the rows, so the floor holds for them too.
    """
    halved_gaps = in_threads(lambda block: _halved_gaps(sample.take(*block)), sample.blocks())
    spread = np.sqrt(min(mean_lower_bound(np.concatenate(halved_gaps), risk), own_variance))

    def floor_fn(latent_dims: np.ndarray, lipschitzes: np.ndarray) -> np.ndarray:
        return np.maximum(spread - lipschitzes * np.sqrt(latent_dims) / 2, 0.0) ** 2

    return Source(
        "variance",
        floor_fn,
        note="Such a decoder cannot spread as widely as the data does.",
        why_zero=ROWS_CANNOT_SHOW,
    )


def _halved_gaps(rows: np.ndarray) -> np.ndarray:
    gaps = rows[:-1:2] - rows[1::2]
    return np.einsum("ij,ij->i", gaps, gaps) / 2
