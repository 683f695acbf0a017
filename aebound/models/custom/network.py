"""A user's modules as a `Network`. Their codes are shifted and scaled into a box, and back."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from aebound.models.architecture import CUSTOM, Architecture
from aebound.models.custom.modules import Make, Modules
from aebound.models.networks import Network

BOX = "aebound_box"


@dataclass(frozen=True, kw_only=True)
class CustomArchitecture(Architecture):
    """`latent_dim` is the modules' own size, unless an ordered model was narrowed."""

    modules: Modules

    @classmethod
    def of(cls, make: Make, size: int, feature_shape: tuple[int, ...]) -> CustomArchitecture:
        return cls(CUSTOM, feature_shape, size, activation="", modules=Modules(make, size, feature_shape))

    @property
    def multiply_adds(self) -> int:
        return sum(leaf.size for leaf in jax.tree.leaves(self.modules.shapes["params"]))

    @property
    def most_inputs(self) -> int:
        """Of any one unit. Flax keeps a kernel's outputs on its last axis."""
        return max(math.prod(leaf.shape[:-1]) for leaf in jax.tree.leaves(self.modules.shapes["params"]))


class CustomNetwork(Network):
    """`encode` and `decode` are always in evaluation mode."""

    architecture: CustomArchitecture

    def setup(self) -> None:
        pass

    def encode(self, x: jax.Array, noise: tuple[jax.Array, jax.Array] | None = None) -> jax.Array:
        box, shape = self.variables[BOX], self.architecture
        z = shape.modules.evaluated("encoder", self.variables, x)[..., : shape.latent_dim]
        return jnp.clip((z - box["centre"]) * box["scale"], -box["half_width"], box["half_width"])

    def decode(self, z: jax.Array, training: bool = False) -> jax.Array:
        box, modules = self.variables[BOX], self.architecture.modules
        closed = jnp.zeros((*z.shape[:-1], modules.size - z.shape[-1]), z.dtype)
        z = jnp.concatenate([z / box["scale"] + box["centre"], closed], axis=-1)
        return modules.evaluated("decoder", self.variables, z)

    @property
    def convolutional(self) -> bool:
        return "conv_general_dilated" in self.architecture.modules.program

    @property
    def paddable(self) -> bool:
        return False

    @nn.nowrap
    def sides(self, variables: Any) -> Any:
        return 2 * variables[BOX]["half_width"]

    @nn.nowrap
    def with_sides(self, variables: Any, sides: np.ndarray) -> Any:
        return {**variables, BOX: {**variables[BOX], "half_width": sides / 2}}

    @nn.nowrap
    def with_units(self, variables: Any, change: Callable[[np.ndarray, int], np.ndarray]) -> Any:
        """Only the box changes. The modules keep their weights, and all their units."""
        box = variables[BOX]
        scale = change(box["scale"], -1)
        kept = {"centre": box["centre"][: len(scale)], "half_width": change(box["half_width"], 0)}
        return {**variables, BOX: {**kept, "scale": scale}}

    @nn.nowrap
    def ready_to_narrow(self, variables: Any, width: int, gain: float) -> Any:
        return variables


def open_box(size: int) -> dict[str, np.ndarray]:
    """The box that leaves codes as the encoder gives them."""
    values = {"centre": 0, "scale": 1, "half_width": math.inf}
    return {name: np.full(size, value, np.float32) for name, value in values.items()}
