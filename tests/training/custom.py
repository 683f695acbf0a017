"""Small networks as users write them, and rows for them."""

import flax.linen as nn
import numpy as np

_RNG = np.random.default_rng(0)
# Exactly of rank 2, so PCA is exact from size 2 on.
PLANE = (_RNG.random((2600, 2)) @ _RNG.random((2, 4)) / 2).astype(np.float32)


class Encoder(nn.Module):
    size: int

    @nn.compact
    def __call__(self, x, train):
        x = nn.relu(nn.BatchNorm(use_running_average=not train)(nn.Dense(16)(x)))
        return nn.Dense(self.size)(nn.Dropout(0.05, deterministic=not train)(x)) + 30


def make(size, activation=nn.relu):
    return Encoder(size), nn.Sequential([nn.Dense(16), nn.BatchNorm(), activation, nn.Dense(4)])


def linear(size):
    return nn.Dense(size), nn.Dense(4)


def following(size):
    return nn.Sequential([nn.Dense(3 * size), nn.Dense(size)]), nn.Dense(4)
