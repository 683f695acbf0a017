"""Train codes to have the neighbours that their rows have.

Each row spreads a probability over the others in its batch, by their similarity, and the codes learn to give
the same. This is the loss of stochastic neighbour embedding (Hinton and Roweis, 2002).
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from aebound.methods.base import Batch, Method, Net
from aebound.models import Model
from aebound.models.search_start import ready_for_index

_GROUPS = 16
_TEMPERATURE = 0.8


@dataclass(frozen=True)
class Neighbours(Method):
    """The network gives the metric, and so this is not a method to choose."""

    name = "neighbours"
    geometric = True
    any_width = True

    def loss(self, net: Net, batch: Batch, key: jax.Array) -> jax.Array:
        metric, itself = net.network.architecture.metric, jnp.eye(len(batch.x), dtype=bool)
        true, coded = (_similarities(each, metric) for each in (batch.x, net.encode(batch.x)))
        sharpness: Any = net.network.apply(net.variables, method="sharpness")
        temperature = _temperatures(true, itself)
        wanted = jax.nn.softmax(true / temperature, where=~itself)
        coded *= sharpness / temperature
        return (jax.nn.logsumexp(coded, axis=1, where=~itself) - (wanted * coded).sum(axis=1)).mean()

    def finish(self, model: Model, rows: np.ndarray) -> Model:
        return ready_for_index(model, rows)


def _similarities(vectors: jax.Array, metric: str | None) -> jax.Array:
    if metric != "l2":
        return vectors @ vectors.T
    centred = vectors - vectors.mean(axis=0)
    return centred @ centred.T - jnp.square(centred).sum(axis=1) / 2


def _temperatures(similarities: jax.Array, itself: jax.Array) -> jax.Array:
    """For each row, the scale on which its nearest rows differ: how the best of a few groups vary."""
    count = len(similarities)
    groups = min(_GROUPS, count // 2)
    others = jnp.where(itself, -jnp.inf, similarities)[:, : count - count % groups]
    spread = others.reshape(count, groups, -1).max(axis=2).std(axis=1)
    # Where a row has many copies, its own figure is 0.
    return _TEMPERATURE * jnp.maximum(spread, spread.mean() / 10 + 1e-30)[:, None]
