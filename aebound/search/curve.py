"""The validation error at each measured size, and what it says about a target."""

import math
from collections.abc import Sequence

import numpy as np

from aebound.data import standard_error
from aebound.jobs.request import Target
from aebound.search.folds import Folds, Point

# The deviation of one network's error from seed to seed, as a share of it.
_TRAINING_LUCK = 0.02


class Curve:
    """`with_pca` says whether plain PCA may be a size's model. It may not when K is limited."""

    def __init__(self, folds: Folds, target: Target, *, with_pca: bool) -> None:
        self.folds, self.with_pca = folds, with_pca
        self.allowance = target.allowance(folds.pca_errors(0))
        self.max_error = target.error(folds.pca_errors(0))
        self.points: dict[int, Point] = {}

    def add(self, size: int, network: Point | None) -> None:
        pca = Point(size, self.folds.pca_errors(size))
        # Both start as the same function, so a tie within rounding goes to the simpler.
        simpler = network is None or (self.with_pca and pca.error <= network.error * (1 + 1e-4))
        self.points[size] = network if network and not simpler else pca

    def smallest(self, max_error: float) -> int | None:
        return min((size for size, point in self.points.items() if point.error <= max_error), default=None)

    @property
    def answer(self) -> int | None:
        return self.smallest(self.max_error)

    def below(self, size: float) -> int:
        """The largest measured size under `size`, or 0."""
        return max((other for other in self.points if other < size), default=0)

    def closest(self) -> int:
        """Where no size passes: the smallest that is about as good as the best."""
        best = min(self.points.values(), key=lambda point: point.error)
        return self.smallest(best.error + standard_error(best.row_errors, self.folds.units) / 4) or best.size

    def predicted(self, sizes: Sequence[int]) -> np.ndarray:
        """Errors between the measured sizes, where the curve is taken to follow the shape of PCA's."""
        known = sorted(self.points)
        errors = np.array([self.points[size].error for size in known])
        # Errors far below the target's are all alike, and their ratios would be noise.
        slack = self.max_error / 10 or 1.0
        pca = self.folds.pca_curve + slack
        gains = np.log((errors + slack) / pca.take(known, mode="clip"))
        guesses = (
            pca.take(sizes, mode="clip") * np.exp(np.interp(np.log(sizes), np.log(known), gains)) - slack
        )
        ends = np.array([math.inf, *errors, 0])
        left, right = ends[np.searchsorted(known, sizes, "right")], ends[np.searchsorted(known, sizes) + 1]
        return np.clip(guesses, np.minimum(left, right), np.maximum(left, right))

    def margin(self, size: int) -> float:
        """How far the luck of the rows and of training may move a size's error, 19 times in 20."""
        point, folds = self.points[size], self.folds
        rows = standard_error(point.row_errors - self.allowance, folds.units)
        luck = _TRAINING_LUCK * point.error / math.sqrt(len(folds.validation)) if point.network else 0
        # Both runs have their luck. Cross-validation already scores every row that another seed would.
        return 1.96 * math.sqrt((1 if folds.crossed else 2) * rows**2 + 2 * luck**2)

    def plausible_range(self, answer: int, sizes: Sequence[int]) -> tuple[int, int | None]:
        """From the first of `sizes` that could pass in another run to the first, if any, that should."""
        known, every = sorted(self.points), np.asarray(sizes)
        margins = np.interp(np.log(every), np.log(known), [self.margin(size) for size in known])
        excess = self.predicted(sizes) - self.max_error
        failing = every[(excess > margins) & (every < answer)].max(initial=0)
        passing = every[(excess <= -margins) & (every >= answer)]
        return int(every[every > failing][0]), int(passing[0]) if len(passing) else None

    def reached(self) -> np.ndarray:
        """At sizes 0, 1, 2 and on, the least error that a model of at most that size reached."""
        errors = self.folds.pca_curve.copy()
        for size, point in self.points.items():
            errors[size:].clip(max=point.error, out=errors[size:])
        return errors
