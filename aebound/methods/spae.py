"""The structure-preserving autoencoder, as Zhan et al. (2026) state it."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp

from aebound.methods.base import Batch, Net
from aebound.methods.penalised import GraphPenalised, default_weight, masked_variance, pairwise_distances


def log_ratio_penalty(codes: jax.Array, geodesics: jax.Array) -> jax.Array:
    """The mean over i of the unbiased variance over j of ln(‖z_i − z_j‖ ÷ d_ij), leaving out copies of i."""
    apart = geodesics > 0
    ratios = jnp.log(pairwise_distances(codes) / jnp.where(apart, geodesics, 1))
    return masked_variance(ratios, apart).mean()


@dataclass(frozen=True)
class Spae(GraphPenalised):
    """Make distances between codes proportional to distances along the data."""

    name = "spae"

    weight: float = default_weight(1.0)

    def penalty(self, net: Net, batch: Batch, codes: jax.Array, key: jax.Array) -> jax.Array:
        unit = batch.context.spread
        return log_ratio_penalty(codes / unit, batch.context.own.between(batch.index) / unit)
