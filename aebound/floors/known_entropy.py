"""The proved floor for a given entropy, and the check that the sample does not contradict it."""

import numpy as np
from scipy.special import digamma, polygamma

from aebound.errors import InputError
from aebound.floors.sample import Sample
from aebound.floors.sources import NO_TRADEOFF, Source

_MOST_ROWS = 4096
_MOST_COLUMNS = 1024
_DEVIATIONS = 6.0
# A K above e to this power, in the units below, gets a floor of 0.
_LOG_RANGE = 69.0


def entropy_source(input_dim: int, entropy: float) -> Source:
    """The sharp floor G*."""

    def floor_fn(latent_dims: np.ndarray, lipschitzes: np.ndarray) -> np.ndarray:
        import jax

        from aebound.bounds import log_sharp_floor

        # Units in which the entropy is 0 serve at any scale of the data.
        log_unit = entropy / input_dim
        with np.errstate(divide="ignore"):
            log_constants = np.log(lipschitzes) - log_unit
        constants = np.exp(np.clip(log_constants, -_LOG_RANGE, _LOG_RANGE))
        # Some data attains this floor, and float32 can round it up in the fifth digit.
        with jax.enable_x64():
            logs = np.asarray(log_sharp_floor(float(input_dim), latent_dims, constants, 0.0))
        return np.where(log_constants <= _LOG_RANGE, np.exp(logs + 2 * log_unit), 0.0)

    return Source(
        "sharp",
        floor_fn if entropy > -np.inf else NO_TRADEOFF.floors,
        note=f"It follows from the given entropy of {entropy:.6g} nats.",
        why_zero="The given entropy leaves such a decoder free to reach the data exactly.",
    )


def check_entropy(sample: Sample, entropy: float) -> None:
    """Raise if the entropy is plainly above that of the Gaussian with the sample's covariance.

    No law has more than that. Entropy is subadditive, so where the rows are too few for the whole
    covariance, groups of columns are bounded separately.
    """
    rows = sample.take(0, _MOST_ROWS)
    count = len(rows)
    if entropy == -np.inf:
        return
    rows -= rows.mean(axis=0)
    groups = -(-sample.input_dim // min(count // 2, _MOST_COLUMNS))
    most = margin = 0.0
    for columns in np.array_split(rows, groups, axis=1):
        # Wishart moments give the bias and the spread of a sample's log-determinant.
        halves = (count - 1 - np.arange(columns.shape[1])) / 2
        with np.errstate(divide="ignore"):
            logs = 2 * np.log(np.abs(np.diag(np.linalg.qr(columns, mode="r"))))
        most += np.sum(logs + np.log(np.pi * np.e) - digamma(halves)) / 2
        margin += _DEVIATIONS * np.sqrt(polygamma(1, halves).sum()) / 2
    if most == -np.inf:
        raise InputError(
            f"The entropy cannot be {entropy:.6g} nats: some columns are constant or repeated, which "
            "makes it −∞. Drop those columns, or leave the entropy out."
        )
    if entropy > most + margin:
        raise InputError(
            f"The entropy cannot be {entropy:.6g} nats: data with this covariance has at most about "
            f"{most:.6g}. Give it in nats for the unscaled data, or leave it out."
        )
