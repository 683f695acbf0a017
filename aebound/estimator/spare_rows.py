"""Which rows calibrate a threshold: those that a fit leaves unused, or a file of normal ones."""

import math
from dataclasses import replace

import numpy as np

from aebound._util.wording import spellings
from aebound.data import Dataset
from aebound.data.prepare import PreparedRows
from aebound.data.scale.choice import ScaleChoice
from aebound.data.split.choice import choose_split, held_out_units
from aebound.data.split.copies import Copies
from aebound.estimator.calibration import Dependence

# Fewer could not give even a false-alarm rate of 10%, so they do more good as validation rows.
_FEWEST_SPARED = 9
_MANY_MORE_COPIES = 4


def with_spare_rows(rows: PreparedRows) -> PreparedRows:
    """The same training rows, with half of the validation rows left unused unless test rows already are."""
    if rows.has_own_test_rows or rows.split == "none":
        return rows
    training, held_out = rows.folds[0]
    distinct, units, sizes = np.unique(rows.units[held_out], return_inverse=True, return_counts=True)
    if rows.split == "last":
        spared = units >= len(distinct) // 2
    elif rows.split == "blocks":
        # Each block stands for its own stretch of a sorted file, so each gives its second half.
        places = np.argsort(np.argsort(units, stable=True)) - (np.cumsum(sizes) - sizes)[units]
        spared = places >= sizes[units] // 2
    else:
        spared = (len(distinct) - units) % 2 == 1
    if spared.all() or spared.sum() < _FEWEST_SPARED:
        return rows
    return replace(rows, folds=((training, held_out[~spared]),))


def spare_rows(rows: PreparedRows) -> tuple[Dataset, Dependence]:
    """The data's own rows that neither train nor validate. Test rows from elsewhere may not be normal."""
    if rows.has_own_test_rows:
        spare, units = np.arange(len(rows.rows), len(rows.own_rows)), rows.test_units
    else:
        validation = np.concatenate([held_out for _, held_out in rows.folds])
        spare = np.setdiff1d(np.arange(len(rows.training), len(rows.rows)), validation)
        units = rows.units[spare]
    if rows.split == "random":
        every = np.concatenate([rows.units, rows.test_units]) if rows.has_own_test_rows else rows.units
        spare, units = _with_due_repeats(spare, every)
    return only_rows(rows.data, rows.positions[spare]), Dependence.of(units, rows.split, rows.drifts)


def _with_due_repeats(spare: np.ndarray, families: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A split puts all of a recurring row's copies on one side. New rows will have their due share."""
    recurs = _recurring(families)
    spare = spare[~recurs[spare]]
    copies = np.flatnonzero(recurs)[np.argsort(families[recurs], stable=True)]
    due = math.ceil(len(copies) * len(spare) / np.count_nonzero(~recurs))
    spare = np.concatenate([spare, copies[np.arange(due) * len(copies) // max(1, due)]])
    return spare, as_draws(families)[spare]


def _recurring(families: np.ndarray) -> np.ndarray:
    """The rows with far more copies than is usual. They are a state, such as idling, that comes again."""
    _, family, sizes = np.unique(families, return_inverse=True, return_counts=True)
    return sizes[family] > _MANY_MORE_COPIES * np.median(sizes)


def as_draws(units: np.ndarray, split: str = "random") -> np.ndarray:
    """The units, but for each copy of a recurring row, which is a draw of its own."""
    return np.where(_recurring(units), -1 - np.arange(len(units)), units) if split == "random" else units


def only_rows(data: Dataset, chosen: np.ndarray) -> Dataset:
    """These rows' values and gaps."""
    filled = None if data.filled is None else data.filled[chosen]
    return Dataset(data.values[chosen], data.feature_shape, data.columns, filled=filled, masked=data.masked)


def dependence_within(data: Dataset, scale: str, split: str, group: str | int | None) -> Dependence:
    """Groups, copies and order in a file of normal rows, found as they are in training data."""
    if group is not None and set(spellings(str(group))) & set(data.ignored):
        return Dependence.of(held_out_units(data, group), "group")
    compared = ScaleChoice(scale, "").compared(data)
    choice = choose_split(compared, Copies.of(compared.values), split, needed=1)
    return Dependence.of(as_draws(choice.units, choice.kind), choice.kind)
