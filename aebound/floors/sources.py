"""What every way of finding a floor provides, and the form that most of them share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

# Latent sizes and Lipschitz constants, of one shape, to one number for each pair.
PairFn = Callable[[np.ndarray, np.ndarray], np.ndarray]

ROWS_CANNOT_SHOW = (
    "As far as this many rows can show, a decoder of this size and K may reach all of the data."
)


@dataclass(frozen=True)
class Source:
    """One way to a floor, fitted to a sample.

    Attributes:
        method: Its name in reports.
        floor_fn: Its floors, which never rise with the size or with K.
        note: What a positive floor rests on.
        why_zero: Why it can be 0.
    """

    method: str
    floor_fn: PairFn
    note: str
    why_zero: str

    def cut_to(self, share: float) -> Source:
        """The floors for a population, where these are for a part that holds this share of it."""
        return replace(self, floor_fn=lambda sizes, constants: share * self.floor_fn(sizes, constants))


class Tradeoff(NamedTuple):
    """The least that the data costs in error + 2θ·information, at each noise level θ.

    A decoder carries at most C(θ) = l·ln(1 + K/√(2πθ)) nats, so its error is at least
    cost − 2θ·C(θ) at every level. Nothing here depends on l or K, which is why one confidence
    covers them all.
    """

    levels: np.ndarray
    costs: np.ndarray

    def floors(self, latent_dims: np.ndarray, lipschitzes: np.ndarray) -> np.ndarray:
        capacities = latent_dims[:, None] * np.log1p(lipschitzes[:, None] / np.sqrt(2 * np.pi * self.levels))
        return np.max(self.costs - 2 * self.levels * capacities, axis=1, initial=0.0)


NO_TRADEOFF = Tradeoff(np.empty(0), np.empty(0))
