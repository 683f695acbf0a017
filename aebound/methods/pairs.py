"""Pieces of the penalties that compare pairs of rows."""

import jax
import jax.numpy as jnp

# In units of the data's spread. It keeps gradients and logarithms finite where two codes coincide.
_LEAST_DISTANCE = 1e-6


def pairwise_distances(points: jax.Array) -> jax.Array:
    """The square matrix of Euclidean distances, for points of size near 1."""
    # Coordinates first: a sum over a short last axis does not vectorise.
    differences = points.T[:, :, None] - points.T[:, None]
    return jnp.sqrt(jnp.sum(differences**2, axis=0) + _LEAST_DISTANCE**2)


def masked_mean(values: jax.Array, mask: jax.Array, axis: int | None = None) -> jax.Array:
    """The mean where `mask` holds, or 0 if it holds nowhere."""
    return jnp.where(mask, values, 0).sum(axis) / jnp.maximum(mask.sum(axis), 1)


def masked_variance(values: jax.Array, mask: jax.Array) -> jax.Array:
    """The unbiased variance along the last axis where `mask` holds, or 0 if that is at most once."""
    deviations = jnp.where(mask, values - masked_mean(values, mask, axis=-1)[..., None], 0)
    return jnp.sum(deviations**2, axis=-1) / jnp.maximum(mask.sum(axis=-1) - 1, 1)
