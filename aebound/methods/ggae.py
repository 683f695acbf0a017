"""The graph geometry-preserving autoencoder (Lim, Kim, Lee, Jang and Park, 2024)."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np

from aebound.graphs import Geodesics
from aebound.methods.base import Batch, Net, Prepared
from aebound.methods.penalised import GraphPenalised, default_weight, limited, spread

_BANDWIDTH_ROWS = 256


def graph_distortion_penalty(
    codes: jax.Array, geodesics: jax.Array, bandwidth: jax.Array | float
) -> jax.Array:
    """The mean of tr H_i² − 2 tr H_i, which is least, −latent_dim, for an isometry.

    H_i = ½ Σ_j Λ_ij (z_j − z_i)(z_j − z_i)ᵀ estimates J Jᵀ for the encoder's Jacobian J along the data,
    from the graph Laplacian Λ of the kernel exp(−d² ÷ bandwidth).
    """
    kernel = jnp.exp(-(geodesics**2) / bandwidth)
    degrees = kernel.sum(axis=1)
    kernel /= degrees[:, None] * degrees
    walk = kernel / kernel.sum(axis=1, keepdims=True)
    offsets = codes - codes[:, None]
    stretch = 2 / bandwidth * jnp.einsum("ija,ijb->iab", walk[..., None] * offsets, offsets)
    return jnp.mean(jnp.sum(stretch**2, axis=(1, 2)) - 2 * jnp.trace(stretch, axis1=1, axis2=2))


@dataclass(frozen=True)
class Ggae(GraphPenalised):
    """Make the encoder a local isometry of the neighbour graph. The penalty is taken per latent unit.

    Attributes:
        reach: The share of pairs that lie within the kernel's bandwidth.
    """

    name = "ggae"

    weight: float = default_weight(1.0)
    reach: float = limited(0.05, low=0, high=1)

    def precompute(self, rows: np.ndarray, latent_dim: int, seed: int) -> Prepared:
        prepared = super().precompute(rows, latent_dim, seed)
        sample = np.random.default_rng(seed).permutation(len(rows))[:_BANDWIDTH_ROWS]
        distances = np.asarray(jax.jit(Geodesics.between)(prepared.context, sample)) / spread(rows)
        bandwidth = np.quantile(distances[distances > 0], self.reach) ** 2 if distances.any() else 1
        return replace(prepared, context=(prepared.context, np.float32(bandwidth)))

    def penalty(self, net: Net, batch: Batch, codes: jax.Array, key: jax.Array) -> jax.Array:
        unit, (geodesics, bandwidth) = batch.context.spread, batch.context.own
        distortion = graph_distortion_penalty(codes / unit, geodesics.between(batch.index) / unit, bandwidth)
        return 1 + distortion / codes.shape[1]
