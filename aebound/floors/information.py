"""How much a noisy copy of a row reveals about which row it was."""

import numpy as np

from aebound._util.threads import in_threads

_VALUES_PER_BLOCK = 2**22
_VALUES_IN_CACHE = 2**17
# The most that rounding may move a log-likelihood, and a generous allowance for its effect, in nats.
_LOGIT_TOLERANCE = 2e-4
ROUNDING_ALLOWANCE = 0.01
# Rows this unlikely change nothing, and exp is slow on its way to underflow.
_LOWEST_LOGIT = -60.0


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
