"""Floors for X = S + N, where the noise N is Gaussian and independent of the signal S, whatever S is.

Given S = s, the decoder g − s has the same constant and as many outputs as g, and its error on N is
g's error on X. So a floor for N alone is a floor for X. Noise beyond the stated variances counts as signal.
"""

import math

import jax.numpy as jnp
from jax import Array

from aebound.bounds._domain import LATENT_DIM, LIPSCHITZ, VARIANCES, at_least, bound
from aebound.bounds._spectral import spectral_floor


@bound(VARIANCES, LATENT_DIM, LIPSCHITZ, vectors=("variances",))
def noise_floor(variances: Array, latent_dim: Array, lipschitz: Array) -> Array:
    """The floor for K-Lipschitz decoders, where the columns hold independent noise of these variances."""
    return spectral_floor(variances, latent_dim, lipschitz)


@bound(VARIANCES, at_least("bits", 0, finite=False), vectors=("variances",))
def bits_floor(variances: Array, bits: Array) -> Array:
    """The floor for any decoder of a code with so many bits in all. Variances as for `noise_floor`.

    It is the noise's distortion-rate function: Σ min(λ, θ), at the level where Σ log₂⁺(λ/θ)/2 = bits.
    """
    finite = bits < jnp.inf
    falling = jnp.sort(variances, axis=-1, descending=True)
    # Logarithms of ratios stay small, so their sum keeps its digits in any units.
    largest = jnp.where(falling[..., :1] > 0, falling[..., :1], 1)
    ratios = falling / largest
    log_products = jnp.cumsum(jnp.log(jnp.where(ratios > 0, ratios, 1)), axis=-1)
    counts = jnp.arange(1, falling.shape[-1] + 1, dtype=falling.dtype)
    # The level if just the k largest share the bits. The true level is the highest of these.
    log_levels = (log_products - 2 * math.log(2) * jnp.where(finite, bits, 0)[..., None]) / counts
    level = largest * jnp.exp(jnp.where(ratios > 0, log_levels, -jnp.inf).max(-1, keepdims=True))
    return jnp.where(finite, jnp.where(falling <= level, falling, level).sum(-1), 0)
