"""The theorems, as pure functions of `jax.numpy`.

Every function broadcasts, follows its arguments' dtype, and works under `jit`, `vmap` and `grad`.
An argument outside the domain raises `InputError` if its value is known, and gives NaN under tracing.

Errors are squared and summed over features. Entropy is in nats. `lipschitz` is the decoder's constant
on the unit box; for a latent box of side w, multiply it by w.
"""

from aebound.bounds._noise import bits_floor, noise_floor
from aebound.bounds._paper import (
    log_paper_argmax,
    log_paper_argmax_approx,
    log_paper_floor,
    log_paper_floor_approx,
    log_unproved_lipschitz,
    paper_argmax,
    paper_argmax_approx,
    paper_bound,
    paper_floor,
    paper_floor_approx,
    paper_lipschitz,
    sigmoid_lipschitz,
)
from aebound.bounds._sharp import capacity, log_sharp_floor, sharp_argmax, sharp_bound, sharp_floor
from aebound.bounds._spectral import spectral_bound, spectral_floor, variance_floor
from aebound.bounds._subsets import paper_subset_floor, paper_varying_floor, sharp_subset_floor

__all__ = [
    "bits_floor",
    "capacity",
    "log_paper_argmax",
    "log_paper_argmax_approx",
    "log_paper_floor",
    "log_paper_floor_approx",
    "log_sharp_floor",
    "log_unproved_lipschitz",
    "noise_floor",
    "paper_argmax",
    "paper_argmax_approx",
    "paper_bound",
    "paper_floor",
    "paper_floor_approx",
    "paper_lipschitz",
    "paper_subset_floor",
    "paper_varying_floor",
    "sharp_argmax",
    "sharp_bound",
    "sharp_floor",
    "sharp_subset_floor",
    "sigmoid_lipschitz",
    "spectral_bound",
    "spectral_floor",
    "variance_floor",
]
