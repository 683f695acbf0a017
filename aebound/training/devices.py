"""Data parallelism: every device holds all the weights, and works on its share of each batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from aebound.data.stream import hosts
from aebound.training.checkpoints import from_named, named_leaves


@dataclass(frozen=True)
class Devices:
    """The devices of a run, on all its hosts. With one there is no `mesh`, and nothing is added to a step.

    A loss is written for the whole batch, and XLA adds the sums and exchanges that it needs.
    """

    mesh: Mesh | None = None

    @classmethod
    def of(cls, devices: Sequence[Any] | None = None) -> Devices:
        """By default, all that JAX sees."""
        devices = jax.devices() if devices is None else devices
        return cls(Mesh(np.array(devices), ("rows",)) if len(devices) > 1 else None)

    def put(self, tree: Any) -> Any:
        """A copy on every device. Each host must pass the same values."""
        if self.mesh is None:
            return jax.device_put(tree)
        everywhere = NamedSharding(self.mesh, PartitionSpec())

        def copy(leaf: Any) -> jax.Array:
            if isinstance(leaf, jax.Array) and leaf.sharding.is_equivalent_to(everywhere, leaf.ndim):
                return leaf
            return jax.make_array_from_process_local_data(everywhere, np.asarray(leaf), np.shape(leaf))

        return jax.tree.map(copy, tree)

    def local(self, tree: Any) -> Any:
        """Arrays that one host can compute with on its own."""
        return tree if self.mesh is None else jax.device_get(tree)

    def from_first_host(self, tree: Any) -> Any:
        """The first host's values, on all of them."""
        if self.mesh is None or hosts.host_count() == 1:
            return tree
        return from_named(hosts.gather(named_leaves(tree))[0], like=tree)

    def split(self, rows: jax.Array) -> jax.Array:
        """Under `jit`: share the first axis between the devices. It need not divide evenly."""
        return self._constrained(rows, PartitionSpec("rows"))

    def whole(self, tree: Any) -> Any:
        """Under `jit`: give every device all of it."""
        return self._constrained(tree, PartitionSpec())

    def _constrained(self, tree: Any, spec: PartitionSpec) -> Any:
        return (
            tree
            if self.mesh is None
            else jax.lax.with_sharding_constraint(tree, NamedSharding(self.mesh, spec))
        )


ONE_DEVICE = Devices()
