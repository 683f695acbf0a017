"""Training leaves each latent unit at a scale of its own. This gives them all the data's."""

import numpy as np

from aebound._util.blocks import sample_rows
from aebound.models.model import Model

_ROWS_FOR_TREND, _ROWS_FOR_SLOPE = 1024, 128
# As a share of the unit's deviation.
_STEP = 0.25
_LEAST_SCALE = 1e-3


def in_proportion(model: Model, rows: np.ndarray) -> Model:
    """The same function, with a step along any unit standing for as long a step among the rows.

    Call it before the box is tightened. A box that cannot be moved, and PCA's codes, are left as they are.
    """
    if model.architecture.constrained or model.architecture.network in ("sigmoid", "pca"):
        return model
    rows = rows[sample_rows(len(rows), _ROWS_FOR_TREND)]
    codes = model.encode(rows)
    units = np.flatnonzero(np.ptp(codes, axis=0))
    if not len(units):
        return model
    deviations = codes[:, units].std(axis=0, dtype=np.float64)
    standard = (codes[:, units] - codes[:, units].mean(axis=0)) / deviations
    trends = np.linalg.pinv(standard, rtol=1e-2).astype(rows.dtype) @ (rows - rows.mean(axis=0))
    probes = codes[sample_rows(len(codes), _ROWS_FOR_SLOPE)]
    slopes = [_slope(model, probes, int(unit), deviations[at]) for at, unit in enumerate(units)]
    # The decoder's slope is too low where it shrinks noise, and the straight trend where the data curves.
    reaches = np.maximum(slopes, np.linalg.norm(trends, axis=1))
    scales = np.ones(model.latent_dim, np.float32)
    scales[units] = np.maximum(reaches / (deviations * model.sides[units]), _LEAST_SCALE)
    return model.stretched(scales)


def _slope(model: Model, codes: np.ndarray, unit: int, deviation: float) -> float:
    """How far the decoded row typically moves for each deviation of one unit."""
    step = np.zeros(model.latent_dim, np.float32)
    step[unit] = _STEP * deviation
    above, below = np.split(model.decode(np.concatenate([codes + step, codes - step])), 2)
    return float(np.sqrt(np.square(above - below, dtype=np.float64).sum(axis=1).mean())) / (2 * _STEP)
