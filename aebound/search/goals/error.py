"""Targets for the reconstructions: a share of the variance, an error, or the signal size."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from aebound.evaluate.signal import Signal
from aebound.floors.policy import lenient_target
from aebound.jobs.request import SIGNAL, Target
from aebound.jobs.rows import row_variances
from aebound.report.findings import SizeForShare, SizeResult
from aebound.search.curve import Curve
from aebound.search.folds import Folds, first_size_within
from aebound.search.goals.base import TRAINING_LUCK, Answer, Goal
from aebound.search.points import Point, Tested

_SHARES = (0.9, 0.95, 0.99, 0.999)


class ErrorGoal(Goal):
    by_error = True

    def __init__(self, folds: Folds, target: Target) -> None:
        self.folds, self.target, self.units = folds, target, folds.units
        self.allowance, self.limit = target.allowance(folds.pca_errors(0)), target.error(folds.pca_errors(0))

    @cached_property
    def lenient(self) -> float:
        """The error that floors rule out against.

        A few rare rows can hold much of the variance, and the validation rows alone may miss them.
        """
        prepared = self.folds.prepared
        on_all = lenient_target(self.target.allowance(row_variances(prepared.rows)), prepared.units)
        return max(on_all, lenient_target(self.allowance, self.units))

    @cached_property
    def limit_on_test(self) -> float:
        return self.target.error(self.folds.pca_on_test[0])

    def judged(self, point: Point) -> Point:
        return point

    def linear(self, size: int) -> Point:
        return Point(size, self.folds.pca_errors(size))

    def as_good(self, linear: Point, network: Point) -> bool:
        # Both start as the same function, so a tie within rounding goes to the simpler.
        return linear.error <= network.error * (1 + 1e-4)

    def between(self, known: Sequence[int], losses: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
        return self.along(self.folds.pca_curve, known, losses, sizes)

    def along(
        self, shape: np.ndarray, known: Sequence[int], errors: np.ndarray, sizes: Sequence[int]
    ) -> np.ndarray:
        """As `between`, where the curve follows the `shape` of another, which is indexed by size."""
        # Errors far below the target's are all alike, and their ratios would be noise.
        slack = self.limit / 10 or 1.0
        shape = shape + slack
        gains = super().between(known, np.log((errors + slack) / shape.take(known, mode="clip")), sizes)
        return (shape.take(sizes, mode="clip") * np.exp(gains) - slack).clip(0)

    def training_luck(self, point: Point) -> float:
        return TRAINING_LUCK * point.error * point.trained

    def linear_size(self, curve: Curve, sizes: Sequence[int]) -> int | None:
        return self.folds.pca_size(self.limit)

    def on_test(
        self, curve: Curve, answer: Answer, models: Mapping[int, Tested], rows: Sequence[SizeResult]
    ) -> dict[str, Any]:
        pca = self.folds.pca_on_test
        limit, size = self.limit_on_test, answer.latent_dim
        return {
            "keep": self.target.keep,
            "max_error": limit,
            "met_on_test": bool(models[size].errors.mean() <= limit) if size else None,
            "pca_test_latent_dim": first_size_within(pca.mean(axis=1), limit),
            "sizes": tuple(rows),
            "sizes_for": _sizes_for_shares(curve),
        }


class SignalGoal(ErrorGoal):
    """No error is low enough, so every rung is measured. The hidden cells then give the answer."""

    def answer(self, curve: Curve, sizes: Sequence[int], signal: Signal, why: Callable[[], str]) -> Answer:
        reason = signal.reason and f"The signal size cannot be told: {signal.reason}."
        return Answer(signal.dim, signal.span, False, reason, signal.pca_dim, signal.dim or None)

    def on_test(
        self, curve: Curve, answer: Answer, models: Mapping[int, Tested], rows: Sequence[SizeResult]
    ) -> dict[str, Any]:
        return {"keep": SIGNAL, "sizes": tuple(rows), "sizes_for": _sizes_for_shares(curve)}


def size_for_share(keep: float, curve: Curve) -> SizeForShare:
    max_error = Target.of(keep).error(curve.folds.pca_errors(0))
    by_pca = curve.folds.pca_size(max_error)
    enough = min(filter(None, (curve.smallest(max_error), curve.with_pca and by_pca)), default=None)
    return SizeForShare(keep, enough, by_pca, curve.below(enough or np.inf) + 1)


def _sizes_for_shares(curve: Curve) -> tuple[SizeForShare, ...]:
    return tuple(size_for_share(keep, curve) for keep in _SHARES)
