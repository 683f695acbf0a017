"""What a search needs to know about its target."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from aebound.evaluate.signal import Signal
from aebound.report.findings import SizeResult
from aebound.search.curve import Curve
from aebound.search.folds import Folds
from aebound.search.points import Point, Tested

# The deviation of one network's error from seed to seed, as a share of it.
TRAINING_LUCK = 0.02


class Answer(NamedTuple):
    """The fields of `SizeFindings` that the validation rows decide."""

    latent_dim: int | None
    latent_dim_range: tuple[int, int] | None
    range_is_open: bool
    reason: str | None
    pca_latent_dim: int | None
    best_latent_dim: int | None


class Goal:
    """A size passes if the mean of its losses on the validation rows is at most `limit`.

    A goal only judges what was trained, so runs with different targets train the same networks.

    Attributes:
        allowance: Each loss's part of the limit.
        units: Losses with the same number depend on each other.
        name: Tells its losses from those of another goal, where they are not errors.
        by_error: Whether the losses are the rows' errors, about which floors and PCA's curve speak.
    """

    by_error: ClassVar[bool]
    name: str = ""
    folds: Folds
    allowance: np.ndarray
    units: np.ndarray
    limit: float

    def judged(self, point: Point) -> Point:
        """With its losses."""
        raise NotImplementedError

    def linear(self, size: int) -> Point:
        """Plain PCA, judged."""
        raise NotImplementedError

    def as_good(self, linear: Point, network: Point) -> bool:
        """Whether the simpler model is to be returned."""
        raise NotImplementedError

    def between(self, known: Sequence[int], losses: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
        """A guess at the losses of some sizes, from those of the `known` ones."""
        return np.interp(np.log(sizes), np.log(known), losses)

    def training_luck(self, point: Point) -> float:
        """The deviation of its loss from seed to seed."""
        raise NotImplementedError

    def linear_size(self, curve: Curve, sizes: Sequence[int]) -> int | None:
        """The size at which plain PCA passes."""
        raise NotImplementedError

    def answer(self, curve: Curve, sizes: Sequence[int], signal: Signal, why: Callable[[], str]) -> Answer:
        """`why` says why no size reaches an error."""
        by_pca = self.linear_size(curve, sizes)
        if (size := curve.answer) is None:
            return Answer(None, None, False, why(), by_pca, curve.closest() if curve.points else None)
        low, high = curve.plausible_range(size, sizes)
        return Answer(size, (low, high or sizes[-1]), high is None, None, by_pca, size)

    def on_test(
        self, curve: Curve, answer: Answer, models: Mapping[int, Tested], rows: Sequence[SizeResult]
    ) -> dict[str, Any]:
        """The fields of `SizeFindings` that say how the test rows bear the answer out, `sizes` among them."""
        raise NotImplementedError
