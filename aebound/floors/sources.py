"""What every way of finding a floor provides, and the arithmetic that several of them share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp

# Latent sizes and Lipschitz constants, of one shape, to one number for each pair.
PairFn = Callable[[np.ndarray, np.ndarray], np.ndarray]

ROWS_CANNOT_SHOW = (
    "As far as this many rows can show, a decoder of this size and K may reach all of the data."
)

_STAKES = np.array([0.95, 0.7, 0.4, 0.2, 0.1, 0.05, 0.02, 0.005])
_SMALLEST_SHARE_OF_MEAN = 1e-30


@dataclass(frozen=True)
class Source:
    """One way to a floor, fitted to a sample.

    Attributes:
        method: Its name in reports.
        floor_fn: Its floors, which never rise with the size or with K.
        note: What a positive floor rests on.
        why_zero: Why it can be 0.
    """

    method: str
    floor_fn: PairFn
    note: str
    why_zero: str

    def for_share(self, share: float) -> Source:
        """The floors for a population, where these are for a part that holds this share of it."""
        return replace(self, floor_fn=lambda sizes, constants: share * self.floor_fn(sizes, constants))


class Tradeoff(NamedTuple):
    """The least that the data costs in error + 2θ·information, at each noise level θ.

    A decoder carries at most C(θ) = l·ln(1 + K/√(2πθ)) nats, so its error is at least
    cost − 2θ·C(θ) at every level. Nothing here depends on l or K, which is why one confidence
    covers them all.
    """

    levels: np.ndarray
    costs: np.ndarray

    def floors(self, latent_dims: np.ndarray, lipschitzes: np.ndarray) -> np.ndarray:
        capacities = latent_dims[:, None] * np.log1p(lipschitzes[:, None] / np.sqrt(2 * np.pi * self.levels))
        return np.max(self.costs - 2 * self.levels * capacities, axis=1, initial=0.0)


NO_TRADEOFF = Tradeoff(np.empty(0), np.empty(0))


def gaussian_tradeoff(variances: np.ndarray, level_count: int = 2000) -> Tradeoff:
    """Σ min(λ, θ) + θ·Σ ln⁺(λ/θ), for positive variances in falling order: the spectral floor, on a grid.

    This is what Gaussian data costs. No other data with the same covariance costs more.
    """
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


def least_constants(
    ruled_out: Callable[[np.ndarray], np.ndarray], count: int, reach: float, bisections: int
) -> np.ndarray:
    """For each of `count` sizes, the largest K from 1/`reach` to `reach` that was seen to be ruled out, or 0.

    `ruled_out` takes one K for each size. Floors never rise with K, so every lower K is ruled out too.
    """
    edge = np.log(reach)
    low, high = np.full(count, -edge), np.full(count, edge)
    for _ in range(bisections):
        middle = (low + high) / 2
        excluded = ruled_out(np.exp(middle))
        low, high = np.where(excluded, middle, low), np.where(excluded, high, middle)
    return np.where(low > -edge, np.exp(low), 0.0)


def mean_lower_bound(values: np.ndarray, risk: float) -> float:
    """A number that exceeds the mean of these i.i.d. non-negative values with chance at most `risk`.

    At the true mean μ, the product of 1 + stake·(value/μ − 1) has expectation 1 for any stake in
    [0, 1], so by Markov's inequality its average over the stakes rarely reaches 1/risk. It falls
    as μ grows, so every μ at which it does is too small. Heavy tails only make the bound lower.
    """
    if not values.any():
        return 0.0
    mean = float(values.mean(dtype=np.float64))
    relative = values.astype(np.float64) / mean

    def evidence(log_share: float) -> float:
        gains = np.log1p(_STAKES[:, None] * (relative * np.exp(-log_share) - 1)).sum(axis=1)
        return float(logsumexp(gains) + np.log(risk / len(_STAKES)))

    lowest = np.log(_SMALLEST_SHARE_OF_MEAN)
    if evidence(lowest) <= 0:
        return 0.0
    return mean * float(np.exp(brentq(evidence, lowest, 0.0, xtol=1e-10)))
