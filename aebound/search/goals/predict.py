"""Codes that predict a column as well as all the features do."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from aebound._util.wording import column_phrase
from aebound.data import standard_error
from aebound.errors import InputError
from aebound.evaluate.prediction import Column
from aebound.jobs.request import Target
from aebound.models import Model
from aebound.report.scoring import Scoring
from aebound.search.folds import Folds
from aebound.search.goals.scored import ScoredGoal, reached

_FEWEST_ROWS, _MOST_CLASSES = 20, 1000
_MOST_OF_THE_GAIN = 0.25


class PredictGoal(ScoredGoal):
    """The score is the accuracy, or R² against the training mean.

    `cells` are the column's, for the rows of the data and then any test rows from elsewhere.
    """

    def __init__(self, folds: Folds, target: Target, cells: pd.Series) -> None:
        super().__init__(folds, target.metric)
        prepared, self._name = folds.prepared, str(cells.name)
        order = np.concatenate([prepared.positions, np.arange(len(prepared.positions), len(cells))])
        self._rows, self._units = folds.all_rows(), folds.all_units()
        self._column = Column(cells.iloc[order], self._units)
        self._measure = "accuracy" if self._column.classes else "R²"
        validation = list(range(len(folds.validation)))
        self._sides = {
            fold: [side[self._column.known[side]] for side in folds.sides(fold)]
            for fold in (*validation, None)
        }
        self._check_counts(asked := np.concatenate([self._sides[fold][1] for fold in validation]))
        self._features = self._rows if folds.pca.filler is None else folds.pca.filler.expected(self._rows)
        self._on_validation, self._on_test = self._bar(validation), self._bar([None])
        self._check_gain(self._on_validation)
        self.allow(self._on_validation.full + self._on_validation.tolerance, self._units[asked])

    def losses(self, model: Model, fold: int | None) -> np.ndarray:
        bar = self._on_test if fold is None else self._on_validation
        return self._column.losses(model.encode(self._rows), *self._sides[fold]) / bar.unit - 1

    def scoring(self, losses: np.ndarray | None) -> Scoring:
        bar = self._on_test
        return Scoring(
            self._measure,
            -float(bar.full.mean()) - bar.tolerance,
            **reached(losses, bar.units),
            metric=self.metric,
            least_on_validation=-self.limit,
            column=self._name,
            all_features=-float(bar.full.mean()),
        )

    def _bar(self, folds: Sequence[int | None]) -> _Bar:
        sides = [self._sides[fold] for fold in folds]
        constant, full = (
            np.concatenate([self._column.losses(features, *pair) for pair in sides])
            for features in (self._rows[:, :0], self._features)
        )
        unit = 1.0 if self._column.classes else float(constant.mean()) or 1.0
        units = self._units[np.concatenate([held_out for _, held_out in sides])]
        return _Bar(constant / unit - 1, full / unit - 1, units, unit)

    def _check_counts(self, asked: np.ndarray) -> None:
        name, classes = column_phrase(self._name), self._column.classes
        if len(asked) < _FEWEST_ROWS or any(len(side) < 2 for pair in self._sides.values() for side in pair):
            raise InputError(
                f"Too few rows have a value in {name}: it takes {_FEWEST_ROWS} validation rows, and some "
                f"test rows. There are {len(asked):,} validation rows."
            )
        if classes > min(_MOST_CLASSES, self._column.known.sum() / 2):
            raise InputError(
                f"With {classes:,} classes, {name} has too many to predict. Merge the rare ones."
            )

    def _check_gain(self, bar: _Bar) -> None:
        gains = bar.constant - bar.full
        # Chance gives an R² of about one over the number of rows, however heavy the column's tails are.
        correlated = not self._column.classes and gains.mean() > 9 / len(np.unique(bar.units))
        if not correlated and gains.mean() <= 2 * standard_error(gains, bar.units):
            full, constant = (
                Scoring(self._measure, 0.0).phrase(-each.mean()) for each in (bar.full, bar.constant)
            )
            raise InputError(
                f"The features do not predict {column_phrase(self._name)}, or the rows are too few to show "
                f"it: on held-out rows they give {full}, and a constant gives {constant}."
            )


class _Bar(NamedTuple):
    """The losses of a constant and of all the features on held-out rows, and what they were divided by."""

    constant: np.ndarray
    full: np.ndarray
    units: np.ndarray
    unit: float

    @property
    def tolerance(self) -> float:
        """The features' standard error, unless that would give away much of all that they gain."""
        gain = float((self.constant - self.full).mean())
        return max(0.0, min(standard_error(self.full, self.units), _MOST_OF_THE_GAIN * gain))
