"""A lower confidence bound on a mean, with no range and no scale to fix beforehand."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp

_STAKES = np.array([0.95, 0.7, 0.4, 0.2, 0.1, 0.05, 0.02, 0.005])
_SMALLEST_SHARE = 1e-30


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

    lowest = np.log(_SMALLEST_SHARE)
    if evidence(lowest) <= 0:
        return 0.0
    return mean * float(np.exp(brentq(evidence, lowest, 0.0, xtol=1e-10)))
