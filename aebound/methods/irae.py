"""The isometrically regularised autoencoder (Lee, Yoon, Son and Park, 2022)."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp

from aebound.methods.base import Batch, Net
from aebound.methods.jacobians import true_decoder
from aebound.methods.penalised import Penalised, default_weight, limited


def relaxed_distortion_penalty(
    decode: Callable[[jax.Array], jax.Array], codes: jax.Array, probes: jax.Array
) -> jax.Array:
    """E[tr G²] ÷ E[tr G]² for G = JᵀJ, from one standard normal probe a code.

    It is least, 1 ÷ latent_dim, when the decoder is an isometry up to one scale.
    """
    _, push = jax.linearize(decode, codes)
    pushed = push(probes)
    (pulled,) = jax.linear_transpose(push, codes)(pushed)
    return jnp.sum(pulled**2, axis=1).mean() / jnp.maximum(jnp.sum(pushed**2, axis=1).mean(), 1e-9) ** 2


@dataclass(frozen=True)
class Irae(Penalised):
    """Make the decoder a scaled isometry on the lines between codes. The penalty is 0 at its least.

    Attributes:
        overshoot: How far those lines extend past their ends, as a share of their length.
    """

    name = "irae"

    weight: float = default_weight(0.1)
    overshoot: float = limited(0.2, low=0)

    def penalty(self, net: Net, batch: Batch, codes: jax.Array, key: jax.Array) -> jax.Array:
        mix_key, probe_key = jax.random.split(key)
        rows, latent_dim = codes.shape
        share = jax.random.uniform(mix_key, (rows, 1), minval=-self.overshoot, maxval=1 + self.overshoot)
        # The batch is shuffled, so the next row is a random partner.
        mixed = share * codes + (1 - share) * jnp.roll(codes, 1, axis=0)
        probes = jax.random.normal(probe_key, codes.shape, codes.dtype)
        return latent_dim * relaxed_distortion_penalty(true_decoder(net), mixed, probes) - 1
