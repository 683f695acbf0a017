"""Codes that predict a column as well as all the features do."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aebound._util.spelling import option, read_option
from aebound._util.wording import column_phrase, listing
from aebound.data import Dataset, ReadOptions, read_data, standard_error
from aebound.data.read.objects.passes import require_order
from aebound.data.read.objects.tensors import to_numpy
from aebound.data.schema import Schema
from aebound.errors import InputError
from aebound.evaluate.prediction import Column
from aebound.jobs.request import Target
from aebound.models import Model
from aebound.report.findings import Scoring
from aebound.search.folds import Folds
from aebound.search.goals.scored import ScoredGoal, reached

_FEWEST_ROWS = 20


def read_with_column(x: Any, test: Any, predict: Any, *, stream: bool) -> tuple[Dataset, Any, pd.Series]:
    """The data and any test rows, with the column left out of the features, and its cells in both."""
    if not isinstance(predict, str):
        data, cells = read_data(x, stream=stream), _one_for_each_row(predict)
        require_order(data.notes)
        rows = data.row_count + len(data.dropped_rows)
        if len(cells) != rows or test is not None:
            found = (
                f"{option('test')} has none"
                if test is not None
                else f"there are {len(cells):,} for {rows:,} rows"
            )
            raise InputError(
                f"{option('predict')} takes a column's name or a value for each row, but {found}."
            )
        return data, test, cells.iloc[data.source_rows]
    data = x if isinstance(x, Dataset) else read_data(x, ReadOptions(drop=[predict]), stream=stream)
    test = None if test is None else Schema.of(data).read_held_out(test)
    cells = pd.concat([_cells(each, predict) for each in (data, test) if each is not None])
    # Under its own name it could pass for an identifier or a time, and be kept to one side of the split.
    assert data.extras is not None
    others = data.extras.drop(columns=[cells.name])
    return replace(data, extras=others.assign(label=data.extras[cells.name])), test, cells


def _one_for_each_row(values: Any) -> pd.Series:
    if isinstance(values, pd.Series):
        return values
    array = np.asarray(to_numpy(values))
    if array.shape[1:] not in ((), (1,)) or not array.ndim:
        raise InputError(f"{option('predict')} takes a column's name or one value for each row.")
    return pd.Series(array.ravel())


def _cells(data: Dataset, name: str) -> pd.Series:
    if data.extras is not None:
        for candidate in (name, f"column {name}"):
            if candidate in data.extras:
                return data.extras[candidate]
    if name in (data.columns or ()):
        raise InputError(f"{name!r} is one of the features. Leave it out with {read_option('drop', name)}.")
    others = f" Those that are not features: {listing(data.ignored)}." * bool(data.ignored)
    raise InputError(f"{option('predict')} takes one column, and {name!r} is none in this data.{others}")


class PredictGoal(ScoredGoal):
    """The score is the accuracy, or R² against the training mean. The features' own may be missed by its
    standard error. `cells` are the column's, for the rows of the data and then any test rows from elsewhere.
    """

    def __init__(self, folds: Folds, target: Target, cells: pd.Series) -> None:
        super().__init__(folds, target.metric)
        prepared, self._name = folds.prepared, str(cells.name or "y")
        order = np.concatenate([prepared.positions, np.arange(len(prepared.positions), len(cells))])
        self._column, self._rows = Column(cells.iloc[order]), folds.all_rows()
        validation = range(len(folds.validation))
        self._sides = {
            fold: [side[self._column.known[side]] for side in folds.sides(fold)]
            for fold in (*validation, None)
        }
        asked = np.concatenate([self._sides[fold][1] for fold in validation])
        if len(asked) < _FEWEST_ROWS or not all(
            len(side) > 1 for pair in self._sides.values() for side in pair
        ):
            raise InputError(
                f"Too few rows have a value in {column_phrase(self._name)}: it takes {_FEWEST_ROWS} "
                f"validation rows, and some test rows. There are {len(asked):,} validation rows."
            )
        constant = {fold: self._column.losses(self._rows[:, :0], *pair) for fold, pair in self._sides.items()}
        pooled = np.concatenate([constant[fold] for fold in validation])
        self._worst = {fold: 1.0 for fold in constant}
        if not self._column.classes:
            self._worst = {
                fold: (each if fold is None else pooled).mean() or 1.0 for fold, each in constant.items()
            }
        self._features = self._rows if folds.pca.filler is None else folds.pca.filler.expected(self._rows)
        full = np.concatenate([self._losses(self._features, fold) for fold in validation])
        units = folds.all_units()[asked]
        gains = pooled / self._worst[0] - 1 - full
        if gains.mean() <= 2 * standard_error(gains, units):
            scoring = Scoring("accuracy" if self._column.classes else "R²", 0.0)
            raise InputError(
                f"The features do not predict {column_phrase(self._name)} on held-out rows: they give "
                f"{scoring.phrase(-full.mean())}, and a constant gives "
                f"{scoring.phrase(1 - pooled.mean() / self._worst[0])}. So any size would do as well."
            )
        self.allow(full + standard_error(full, units), units)

    def losses(self, model: Model, fold: int | None) -> np.ndarray:
        return self._losses(model.encode(self._rows), fold)

    def scoring(self, losses: np.ndarray | None) -> Scoring:
        full, units = self._losses(self._features, None), self.folds.all_units()[self._sides[None][1]]
        return Scoring(
            "accuracy" if self._column.classes else "R²",
            -float(full.mean()) - standard_error(full, units),
            **reached(losses, units),
            metric=self.metric,
            column=self._name,
            all_features=-float(full.mean()),
        )

    def _losses(self, features: np.ndarray, fold: int | None) -> np.ndarray:
        return self._column.losses(features, *self._sides[fold]) / self._worst[fold] - 1
