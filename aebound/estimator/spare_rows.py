"""Which rows calibrate a threshold: those that a fit leaves unused, or a file of normal ones."""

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


def with_spare_rows(rows: PreparedRows) -> PreparedRows:
    """The same training rows, with half of the validation rows left unused unless test rows already are."""
    if _has_own_test_rows(rows) or rows.split == "none":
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
    if _has_own_test_rows(rows):
        spare, units = np.arange(len(rows.rows), len(rows.own_rows)), rows.test_units
    else:
        validation = np.concatenate([held_out for _, held_out in rows.folds])
        spare = np.setdiff1d(np.arange(len(rows.training), len(rows.rows)), validation)
        units = rows.units[spare]
    return only_rows(rows.data, rows.positions[spare]), Dependence.of(units, rows.split, rows.drifts)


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
    return Dependence.of(choice.units, choice.kind)


def _has_own_test_rows(rows: PreparedRows) -> bool:
    return len(rows.own_rows) > len(rows.rows)
