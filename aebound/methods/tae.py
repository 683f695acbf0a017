"""The topological autoencoder (Moor, Horn, Rieck and Borgwardt, 2020)."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from aebound.methods.base import Batch, Net, Prepared
from aebound.methods.penalised import Penalised, default_weight, pairwise_distances


def spanning_tree(distances: jax.Array) -> jax.Array:
    """Each point's parent in a minimum spanning tree, by Prim's algorithm. Point 0 is its own parent."""
    points = jnp.arange(len(distances))

    def attach(_: int, state: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        outside, gaps, parents = state
        newest = jnp.argmin(jnp.where(outside, gaps, jnp.inf))
        outside &= points != newest
        closer = outside & (distances[newest] < gaps)
        return outside, jnp.where(closer, distances[newest], gaps), jnp.where(closer, newest, parents)

    return jax.lax.fori_loop(1, len(points), attach, (points > 0, distances[0], jnp.zeros_like(points)))[2]


def topological_penalty(row_distances: jax.Array, code_distances: jax.Array) -> jax.Array:
    """The squared differences of the two, summed over the edges of both spanning trees, for each row."""
    parents = jax.vmap(spanning_tree)(jax.lax.stop_gradient(jnp.stack([row_distances, code_distances])))
    differences = (row_distances - code_distances)[jnp.arange(1, len(row_distances)), parents[:, 1:]]
    return jnp.sum(differences**2) / len(row_distances)


@dataclass(frozen=True)
class Tae(Penalised):
    """Match the lengths at which the batch's rows, and its codes, merge into one cluster.

    Both are measured against the batch's largest distance, and the codes' scale is learned.
    """

    name = "tae"

    weight: float = default_weight(10.0)

    def precompute(self, rows: np.ndarray, latent_dim: int, seed: int) -> Prepared:
        return Prepared(extra={"log_scale": np.zeros((), np.float32)})

    def penalty(self, net: Net, batch: Batch, codes: jax.Array, key: jax.Array) -> jax.Array:
        unit = batch.context.spread
        rows = _distances_by_products(batch.x / unit)
        largest = jnp.where(rows.max() > 0, rows.max(), 1)
        scale = largest * jnp.exp(net.extra["log_scale"])
        return topological_penalty(rows / largest, pairwise_distances(codes / unit) / scale)


def _distances_by_products(rows: jax.Array) -> jax.Array:
    """Much faster than differences on wide rows, and no gradient is needed."""
    centred = rows - rows[0]
    products = jnp.matmul(centred, centred.T, precision="highest")
    norms = jnp.diagonal(products)
    return jnp.sqrt(jnp.maximum(norms[:, None] + norms - 2 * products, 0))
