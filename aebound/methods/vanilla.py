"""Plain reconstruction."""

from dataclasses import dataclass

import jax

from aebound.methods.base import Batch, Method, Net


@dataclass(frozen=True)
class Vanilla(Method):
    """Minimise the squared error and nothing else."""

    name = "vanilla"
    any_width = True
    skips_gaps = True

    def loss(self, net: Net, batch: Batch, key: jax.Array) -> jax.Array:
        # Without units, so that Adam's squared gradients stay within float32 at any scale of the data.
        unit = net.network.feature_unit(net.variables)
        return net.errors(batch.x / unit, net.decode(net.encode(batch.x, key)) / unit).mean()
