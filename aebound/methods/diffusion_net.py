"""The diffusion net (Mishne, Shaham, Cloninger and Cohen, 2019)."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from aebound.graphs import diffusion_map, neighbour_graph
from aebound.methods.base import Batch, Net, Prepared, squared_errors
from aebound.methods.penalised import GraphPenalised, default_weight, limited, spread

_FULL_BATCH_ROWS = 2048


class Walk(NamedTuple):
    """A sparse Markov matrix M by its entries, and one of its eigenvalues for each latent unit."""

    starts: Any
    ends: Any
    probabilities: Any
    eigenvalues: Any


def eigenvector_penalty(codes: jax.Array, walk: Walk) -> jax.Array:
    """Σ_a ‖(M − μ_a I) Z_a‖² ÷ N, for the codes Z of all N nodes in order."""
    stepped = jax.ops.segment_sum(walk.probabilities[:, None] * codes[walk.ends], walk.starts, len(codes))
    return squared_errors(stepped, walk.eigenvalues * codes).mean()


@dataclass(frozen=True)
class DiffusionNet(GraphPenalised):
    """Match the codes to diffusion coordinates, and make each unit an eigenvector of the random walk.

    The second term needs every row's code at every step. Above 2,048 rows it is left out, and training
    uses ordinary batches; the diffusion coordinates minimise both terms, so the goal is the same.

    Attributes:
        eigenvector_weight: The weight of the second term, relative to the first.
    """

    name = "diffusion-net"

    weight: float = default_weight(0.3)
    eigenvector_weight: float = limited(1.0, low=0)

    def precompute(self, rows: np.ndarray, latent_dim: int, seed: int) -> Prepared:
        graph = neighbour_graph(rows, self.neighbours)
        found = diffusion_map(graph, latent_dim)
        targets = (found.coordinates * spread(rows) / math.sqrt(latent_dim)).astype(np.float32)
        walk, notes = None, graph.notes
        if len(rows) <= _FULL_BATCH_ROWS:
            entries = sparse.coo_array(found.walk)
            walk = Walk(entries.row, entries.col, entries.data.astype("f4"), found.eigenvalues.astype("f4"))
        else:
            notes += (
                f"With over {_FULL_BATCH_ROWS:,} rows the diffusion net trains in batches, on the diffusion "
                "coordinates alone, without its full-batch eigenvector term.",
            )
        context = (graph.node_of_row.astype(np.int32), targets, walk)
        return Prepared(context, notes=notes, code_radius=float(np.abs(targets).max()))

    def batch_size(self, rows: int, planned: int) -> int:
        return rows if rows <= _FULL_BATCH_ROWS else super().batch_size(rows, planned)

    def penalty(self, net: Net, batch: Batch, codes: jax.Array, key: jax.Array) -> jax.Array:
        node_of_row, targets, walk = batch.context.own
        codes, targets = codes / batch.context.spread, jnp.asarray(targets) / batch.context.spread
        nodes = node_of_row[batch.index]
        mismatch = squared_errors(codes, targets[nodes]).mean()
        if walk is None:
            return mismatch
        # Should the caller choose a smaller batch, absent nodes stand at their targets.
        return mismatch + self.eigenvector_weight * eigenvector_penalty(targets.at[nodes].set(codes), walk)
