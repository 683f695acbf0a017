"""The sharp floor of `aebound.bounds`, in NumPy.

JAX starts all its backends at its first computation, even one on the CPU, and the GPU's then takes three
quarters of that memory. The monitor runs inside other people's training loops, so floors do without JAX.
"""

import numpy as np
from scipy.special import expit

# A width below e^-400 has a floor that underflows.
_LOG_REACH, _BISECTIONS = 400.0, 48


def sharp_floors(
    input_dim: int, latent_dims: np.ndarray, lipschitzes: np.ndarray, entropy: float
) -> np.ndarray:
    """The largest G = u²·f/π over the width u, where f = h − d·ln u − l·ln(1 + K/u); or 0.

    Every u gives a true floor, so the search can only err downward.
    """
    with np.errstate(all="ignore"):  # K may be 0 or infinite.
        log_constants, spare = np.log(lipschitzes), input_dim - latent_dims

        def nats(log_width: np.ndarray) -> np.ndarray:
            return entropy - spare * log_width - latent_dims * np.logaddexp(log_width, log_constants)

        high = np.full(np.shape(spare), entropy / input_dim)
        low = np.minimum(high, 0) - _LOG_REACH
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            slope = latent_dims * expit(log_constants - middle) - input_dim
            # f is concave in ln u. The peak lies beyond f's own, where 2f + f′ falls through 0.
            before_peak = (slope > 0) | (2 * nats(middle) + slope > 0)
            low, high = np.where(before_peak, middle, low), np.where(before_peak, high, middle)
        return np.where(nats(low) > 0, np.exp(2 * low) * nats(low) / np.pi, 0.0)
