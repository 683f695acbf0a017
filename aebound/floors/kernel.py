"""The kernel floor: noisy copies of the rows reveal more about them than a decoder can carry.

For any law, and Gaussian noise of covariance θ·Σ that reveals I(θ) nats,

    MSE ≥ 2θ·(I(θ) − KL(N(0, Σ) ‖ N(0, 1)) − C(θ)).

On average a sample's own I(θ) is below the population's, which is what lets it be certified.
"""

import numpy as np
from scipy.special import entr

from aebound.floors.confidence import mean_lower_bound
from aebound.floors.information import ROUNDING_ALLOWANCE, finest_level, revealed_nats
from aebound.floors.sample import Sample, spectrum_of
from aebound.floors.sources import NO_TRADEOFF, ROWS_CANNOT_SHOW, Source, Tradeoff
from aebound.floors.spectral import fit_when_needed

_MOST_ROWS = 2**15
_FEWEST_PILOT_ROWS, _MOST_PILOT_ROWS = 4, 1024
_MOST_DRAWS = 2048
_TRIAL_DRAWS = 48
# Noise levels, as shares of the pilot rows' variance. The confidence covers all of them.
_GRID = 2.0 ** (-np.arange(64) / 2)
_MOST_LEVELS = 8
# Along the data's main axes the noise is weaker by up to this share, since the data adds its own.
_MOST_WEAKENING = 0.3
_MOST_WEAKENED_AXES = 64


def kernel_source(sample: Sample, risk: float, rng: np.random.Generator) -> Source:
    """The kernel floor. With chance 1 − `risk` it holds for every size and K."""
    most_nats = np.log(min(sample.size, _MOST_ROWS))
    return Source(
        "kernel",
        fit_when_needed(sample.spectrum.variances, most_nats, lambda: _kernel_tradeoff(sample, risk, rng)),
        note="The rows hold more information than such a decoder can carry.",
        why_zero=ROWS_CANNOT_SHOW,
    )


def _kernel_tradeoff(sample: Sample, risk: float, rng: np.random.Generator) -> Tradeoff:
    # The noise must be chosen without seeing the rows that it is added to.
    pilot_size = min(sample.size // 10, _MOST_PILOT_ROWS)
    if pilot_size < _FEWEST_PILOT_ROWS:
        return NO_TRADEOFF
    variances, axes = spectrum_of(sample.take(0, pilot_size))
    if not len(variances):
        return NO_TRADEOFF
    unit = variances.sum()
    points = sample.coordinates[pilot_size : pilot_size + _MOST_ROWS]

    weakening = _weakening(variances / unit, pilot_size, len(points))
    divergence = -np.sum(weakening + np.log1p(-weakening)) / 2
    weakened = sample.leading_axes.T @ axes[:, : len(weakening)]
    root = np.linalg.cholesky(np.eye(len(weakened)) - (weakened * weakening) @ weakened.T)
    points = points @ (np.linalg.inv(root).T / np.sqrt(unit))

    levels, nats = certified_information(points, risk, rng)
    if not len(levels):
        return NO_TRADEOFF
    # I is concave in 1/θ, so it lies above these chords.
    fine = np.union1d(np.geomspace(levels[-1], levels[0], 256), levels)
    chords = np.interp(1 / fine, 1 / levels, nats)
    return Tradeoff(unit * fine, 2 * unit * fine * (chords - divergence))


def certified_information(
    points: np.ndarray, risk: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Falling levels θ, and lower bounds on the population's I(θ) that all hold with chance 1 − `risk`."""
    count = len(points)
    # One row moves the sample's I(θ) by at most the entropy of "is it that row?" (McDiarmid).
    influence = entr(1 / count) + entr(1 - 1 / count)
    slack = influence * np.sqrt(count / 2 * np.log(2 * len(_GRID) / risk)) + ROUNDING_ALLOWANCE

    levels = _useful_levels(points, slack, rng)
    if not len(levels):
        return levels, levels
    draws = revealed_nats(points, levels, min(_MOST_DRAWS, 2 * count), rng)
    nats = np.array([mean_lower_bound(row, risk / (2 * len(levels))) for row in draws]) - slack
    return levels, np.maximum.accumulate(nats)


def _useful_levels(points: np.ndarray, slack: float, rng: np.random.Generator) -> np.ndarray:
    """The levels that a short trial finds best, for capacities from 0 to all that the rows can show."""
    grid = _GRID[finest_level(points) <= _GRID]
    if not len(grid):
        return grid
    nats = revealed_nats(points, grid, _TRIAL_DRAWS, rng).mean(axis=1) - slack
    if nats.max() <= 0:
        return grid[:0]
    capacities = np.linspace(0.1, 0.93, _MOST_LEVELS - 1) * nats.max()
    best = np.argmax(grid * (nats - capacities[:, None]), axis=1)
    return grid[np.unique([max(best[0] - 2, 0), *best])]


def _weakening(variances: np.ndarray, pilot_size: int, count: int) -> np.ndarray:
    """By what share to weaken the noise along each of the pilot rows' leading axes."""
    # Few rows exaggerate the leading variances, and weakening where the data has none only costs.
    trusted = variances * max(0.0, 1 - variances.sum() ** 2 / (pilot_size * np.sum(variances**2)))
    gaussian_nats = np.log1p(variances / _GRID[:, None]).sum(axis=1) / 2
    middle_level = _GRID[np.argmin(np.abs(gaussian_nats - np.log(count) / 2))]
    return np.minimum(trusted[:_MOST_WEAKENED_AXES] / middle_level, _MOST_WEAKENING)
