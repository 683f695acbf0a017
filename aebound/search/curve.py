"""The loss on the validation rows at each measured size, and what it says about a goal."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from aebound.data import standard_error
from aebound.search.points import Point

if TYPE_CHECKING:
    from aebound.search.goals import Goal


class Curve:
    """`with_pca` says whether plain PCA may be a size's model. It may not when K is limited."""

    def __init__(self, goal: Goal, *, with_pca: bool) -> None:
        self.goal, self.folds, self.with_pca = goal, goal.folds, with_pca
        self.points: dict[int, Point] = {}

    def add(self, size: int, network: Point | None) -> None:
        if network is None:
            self.points[size] = self.goal.linear(size)
            return
        network = self.goal.judged(network)
        simpler = self.with_pca and self.goal.as_good(self.goal.linear(size), network)
        self.points[size] = self.goal.linear(size) if simpler else network

    def smallest(self, limit: float) -> int | None:
        return min((size for size, point in self.points.items() if point.loss <= limit), default=None)

    @property
    def answer(self) -> int | None:
        return self.smallest(self.goal.limit)

    def excess(self, size: int) -> float:
        return self.points[size].loss - self.goal.limit

    def below(self, size: float) -> int:
        """The largest measured size under `size`, or 0."""
        return max((other for other in self.points if other < size), default=0)

    def closest(self) -> int:
        """Where no size passes: the smallest that is about as good as the best."""
        best = min(self.points.values(), key=lambda point: point.loss)
        return self.smallest(best.loss + standard_error(best.judged, self.goal.units) / 4) or best.size

    def predicted(self, sizes: Sequence[int]) -> np.ndarray:
        """Losses between the measured sizes."""
        known = sorted(self.points)
        losses = np.array([self.points[size].loss for size in known])
        ends = np.array([math.inf, *losses, -math.inf])
        left, right = ends[np.searchsorted(known, sizes, "right")], ends[np.searchsorted(known, sizes) + 1]
        guesses = self.goal.between(known, losses, sizes)
        return np.clip(guesses, np.minimum(left, right), np.maximum(left, right))

    def margin(self, size: int) -> float:
        """How far the luck of the rows and of training may move a size's loss, 19 times in 20."""
        point, folds = self.points[size], self.folds
        rows = standard_error(point.judged - self.goal.allowance, self.goal.units)
        luck = self.goal.training_luck(point) / math.sqrt(len(folds.validation))
        # Both runs have their luck. Cross-validation already scores every row that another seed would.
        return 1.96 * math.sqrt((1 if folds.crossed else 2) * rows**2 + 2 * luck**2)

    def plausible_range(self, answer: int, sizes: Sequence[int]) -> tuple[int, int | None]:
        """From the first of `sizes` that could pass in another run to the first, if any, that should."""
        known, every = sorted(self.points), np.asarray(sizes)
        margins = np.interp(np.log(every), np.log(known), [self.margin(size) for size in known])
        excess = self.predicted(sizes) - self.goal.limit
        failing = every[(excess > margins) & (every < answer)].max(initial=0)
        passing = every[(excess <= -margins) & (every >= answer)]
        return int(every[every > failing][0]), int(passing[0]) if len(passing) else None

    def reached(self) -> np.ndarray:
        """At sizes 0, 1, 2 and on, the least error that a model of at most that size reached."""
        errors = self.folds.pca_curve.copy()
        for size, point in self.points.items():
            errors[size:].clip(max=point.error, out=errors[size:])
        return errors
