"""Certified floors, from independent rows and no model.

With chance 1 − `risk`, each holds at every size and K.
"""

import numpy as np
from scipy.special import entr

from aebound._util.threads import in_threads
from aebound.floors.sample import Sample, spectrum_of
from aebound.floors.sources import (
    NO_TRADEOFF,
    ROWS_CANNOT_SHOW,
    Source,
    Tradeoff,
    fit_when_needed,
    mean_lower_bound,
)

_MOST_KERNEL_ROWS = 2**15
_FEWEST_PILOT_ROWS, _MOST_PILOT_ROWS = 4, 1024
_MOST_DRAWS = 2048
_TRIAL_DRAWS = 48
# Noise levels, as shares of the pilot rows' variance. The confidence covers all of them.
_GRID = 2.0 ** (-np.arange(64) / 2)
_MOST_LEVELS = 8
# Along the data's main axes the noise is weaker by up to this share, since the data adds its own.
_MOST_WEAKENING = 0.3
_MOST_WEAKENED_AXES = 64

_VALUES_PER_BLOCK = 2**22
_VALUES_IN_CACHE = 2**17
# The most that rounding may move a log-likelihood, and a generous allowance for its effect, in nats.
_LOGIT_TOLERANCE = 2e-4
ROUNDING_ALLOWANCE = 0.01
# Rows this unlikely change nothing, and exp is slow on its way to underflow.
_LOWEST_LOGIT = -60.0


def variance_source(sample: Sample, own_variance: float, risk: float) -> Source:
    """The variance floor, (√variance − K√l/2)², with the variance bounded below through pairs of rows.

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


def kernel_source(sample: Sample, risk: float, rng: np.random.Generator) -> Source:
    """The kernel floor: noisy copies of the rows reveal more about them than a decoder can carry.

    For any law, and Gaussian noise of covariance θ·Σ that reveals I(θ) nats,

        MSE ≥ 2θ·(I(θ) − KL(N(0, Σ) ‖ N(0, 1)) − C(θ)).

    On average a sample's own I(θ) is below the population's, which is what lets it be certified.
    """
    most_nats = np.log(min(sample.size, _MOST_KERNEL_ROWS))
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
    points = sample.coordinates[pilot_size : pilot_size + _MOST_KERNEL_ROWS]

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


def finest_level(points: np.ndarray, dtype: type[np.floating] = np.float64) -> float:
    """The least noise variance at which this precision still resolves the distances between the points."""
    return float(np.einsum("ij,ij->i", points, points).max() * np.finfo(dtype).eps / _LOGIT_TOLERANCE)


def revealed_nats(points: np.ndarray, levels: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """Independent, non-negative, unbiased draws of I(θ) for a row chosen uniformly from `points`.

    Each draw adds noise of variance θ to one row, and gives ln N less the entropy of the posterior
    over which row that was.

    Returns:
        Shape ``(levels, draws)``. The levels share their rows and their noise.
    """
    if levels.min() >= finest_level(points, np.float32):
        points = points.astype(np.float32)
    halved_norms = np.einsum("ij,ij->i", points, points) / 2
    step = max(1, _VALUES_PER_BLOCK // len(points))
    batches = []
    for start in range(0, draws, step):
        chosen = rng.integers(len(points), size=min(step, draws - start))
        batches.append((chosen, rng.standard_normal((len(chosen), points.shape[1])).astype(points.dtype)))

    def entropies(batch: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        chosen, noise = batch
        closeness, pull = np.split(np.vstack([points[chosen], noise]) @ points.T, 2)
        closeness -= halved_norms
        # Relative to the chosen row, whose own log-likelihood becomes exactly 0.
        for terms in (closeness, pull):
            terms -= terms[np.arange(len(chosen)), chosen][:, None]
        closeness, pull = (terms.astype(np.float32, copy=False) for terms in (closeness, pull))
        return _posterior_entropies(closeness, pull, levels)

    return np.maximum(np.log(len(points)) - np.concatenate(in_threads(entropies, batches), axis=1), 0.0)


def _posterior_entropies(closeness: np.ndarray, pull: np.ndarray, levels: np.ndarray) -> np.ndarray:
    entropies = np.empty((len(levels), len(pull)))
    step = max(1, _VALUES_IN_CACHE // pull.shape[1])

    def fill(start: int) -> None:
        rows = slice(start, start + step)
        for index, level in enumerate(levels.tolist()):
            # −r²/(2θ) + r·z/√θ is at most z²/2 for a normal z, so the exponential cannot overflow.
            logits = closeness[rows] * level**-0.5
            logits += pull[rows]
            logits *= level**-0.5
            logits.clip(_LOWEST_LOGIT, np.inf, out=logits)  # Three times as fast as np.maximum.
            weights = np.exp(logits)
            totals = weights.sum(axis=1)
            entropies[index, rows] = np.log(totals) - np.vecdot(weights, logits) / totals

    in_threads(fill, range(0, len(pull), step))
    return entropies
