"""What was measured at one size."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from aebound.models import Model


class Tested(NamedTuple):
    """A size's model as it is returned, with its error on each test row.

    A trainer's model is not one of ours, and is None if an earlier run measured it. So its `losses` on the
    test rows are kept too.
    """

    model: Any
    kind: str
    errors: np.ndarray
    losses: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Point:
    """A size, with its error on each validation row.

    Attributes:
        network: The one that trained on all training rows, with the later units closed. It may be None for
            plain PCA.
        per_fold: Each fold's own model, until the goal has judged them.
        losses: What the goal makes of them, if that is not `row_errors`. Lower is better.
        tested: For a trainer's model, which is tested at once.
    """

    size: int
    row_errors: np.ndarray
    network: Model | None = None
    per_fold: tuple[Any, ...] = ()
    losses: np.ndarray | None = None
    tested: Tested | None = None

    @property
    def error(self) -> float:
        return float(self.row_errors.mean())

    @property
    def judged(self) -> np.ndarray:
        return self.row_errors if self.losses is None else self.losses

    @property
    def loss(self) -> float:
        return float(self.judged.mean())

    @property
    def trained(self) -> bool:
        return self.tested is not None or (self.network is not None and not self.network.network.linear)
