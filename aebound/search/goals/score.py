"""A score of the user's own."""

import inspect
import math
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from aebound._util.spelling import option
from aebound.data.read.objects.passes import require_order
from aebound.errors import InputError
from aebound.evaluate.signal import Signal
from aebound.jobs.request import Score, Target
from aebound.report.scoring import Scoring
from aebound.search.curve import Curve
from aebound.search.folds import Folds
from aebound.search.goals.base import Answer
from aebound.search.goals.scored import ScoredGoal
from aebound.search.points import Point


class ScoreGoal(ScoredGoal):
    """One loss for each fold. `as_returned` makes of a model what the report would hand to the user."""

    def __init__(
        self, folds: Folds, target: Target, score: Score, as_returned: Callable[[Any], Any] | None
    ) -> None:
        super().__init__(folds, target.metric, with_linear=as_returned is not None)
        require_order(folds.prepared.data.notes)
        self._least, self._score, self._as_returned = target.least, score, as_returned
        self.name = _source(score)
        self.allow(np.full(len(folds.validation), -target.least), np.arange(len(folds.validation)))

    def losses(self, model: Any, fold: int | None) -> np.ndarray:
        prepared = self.folds.prepared
        in_source = prepared.data.source_rows[prepared.positions]
        given = self._score(
            self._as_returned(model) if self._as_returned else model,
            *(np.sort(in_source[side]) for side in self.folds.sides(fold)),
        )
        try:
            value = float(given)
        except TypeError, ValueError:
            value = math.nan
        if not math.isfinite(value):
            found = repr(given) if np.ndim(given) == 0 else f"{np.size(given):,} values"
            raise InputError(
                f"{option('score')} must return one finite number, but gave {found} at size "
                f"{model.latent_dim}."
            )
        return np.array([-value])

    def training_luck(self, point: Point) -> float:
        return 0.0  # It is among the differences between the folds.

    def answer(self, curve: Curve, sizes: Sequence[int], signal: Signal, why: Callable[[], str]) -> Answer:
        answer = super().answer(curve, sizes, signal, why)
        # One number says nothing of its own luck.
        return answer if self.folds.crossed else answer._replace(latent_dim_range=None, range_is_open=False)

    def scoring(self, losses: np.ndarray | None) -> Scoring:
        reached = None if losses is None else -float(losses[0])
        return Scoring("score", self._least, reached, least_on_validation=self._least, metric=self.metric)


def _source(function: Score) -> str:
    """What tells it from another score, or from itself before an edit. With no source, nothing matches."""
    try:
        return inspect.getsource(function) + repr(getattr(function, "__defaults__", None))
    except OSError, TypeError:
        return uuid.uuid4().hex
