"""What Gaussian data costs at each noise level. No other data with the same covariance costs more."""

from collections.abc import Callable
from functools import cache

import numpy as np

from aebound.floors.sources import NO_TRADEOFF, PairFn, Tradeoff


def gaussian_tradeoff(variances: np.ndarray, level_count: int = 2000) -> Tradeoff:
    """Σ min(λ, θ) + θ·Σ ln⁺(λ/θ), for positive variances in falling order: the spectral floor, on a grid."""
    if not len(variances):
        return NO_TRADEOFF
    levels = variances.sum() * np.geomspace(1e-14, 1, level_count)
    above = np.searchsorted(-variances, -levels)
    tails = np.append(np.cumsum(variances[::-1])[::-1], 0.0)
    log_heads = np.append(0.0, np.cumsum(np.log(variances)))
    return Tradeoff(levels, tails[above] + levels * (above * (1 - np.log(levels)) + log_heads[above]))


def fit_when_needed(variances: np.ndarray, most_nats: float, fit: Callable[[], Tradeoff]) -> PairFn:
    """The floors of `fit()`, which is not run while every decoder in question can carry `most_nats`."""
    levels, costs = gaussian_tradeoff(variances)
    ceiling = Tradeoff(levels, np.minimum(costs, 2 * levels * most_nats))
    fitted = cache(fit)

    def floor_fn(latent_dims: np.ndarray, lipschitzes: np.ndarray) -> np.ndarray:
        ceilings = ceiling.floors(latent_dims, lipschitzes)
        return np.minimum(fitted().floors(latent_dims, lipschitzes), ceilings) if ceilings.any() else ceilings

    return floor_fn
