"""From a data set to scaled training, validation and test rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from aebound._util.blocks import row_blocks
from aebound.data import Dataset, Scaling, as_dataset, check_glitches, split_rows
from aebound.data.scale.choice import ScaleChoice
from aebound.data.schema import Schema
from aebound.data.split.splits import held_out_units
from aebound.data.split.units import Copies
from aebound.data.stream.windows import Windows, training_windows
from aebound.errors import InputError

# With fewer rows than this, one validation split is too noisy to choose a size by.
_FEW_ROWS = 2000
_FOLDS = 5


@dataclass(frozen=True, eq=False)
class PreparedRows:
    """
    Attributes:
        own_rows: All the scaled rows of `data`, with any test rows last.
        rows: All of them but the test rows.
        folds: Pairs of training and validation positions in `rows`.
        training: The rows that the scaling was fitted on and that the final model trains on. Under
            cross-validation these are all of `rows`.
        units, test_units: Rows with the same number depend on each other.
        split: How the rows were split: `random`, `blocks`, `last` or `group`.
        drifts: Whether the held-out rows are later ones, and differ from the earlier.
        windows: For a streamed file, all its training rows. The arrays are then only a sample.
    """

    data: Dataset
    scaling: Scaling
    scale: ScaleChoice
    own_rows: np.ndarray
    rows: np.ndarray
    folds: tuple[tuple[np.ndarray, np.ndarray], ...]
    training: np.ndarray
    units: np.ndarray
    test: np.ndarray
    test_units: np.ndarray
    split: str
    independent: bool
    drifts: bool
    notes: tuple[str, ...]
    windows: Windows | None = None

    @property
    def validation(self) -> np.ndarray:
        """The first fold's validation rows."""
        return self.rows[self.folds[0][1]]


def prepare_rows(
    x: Any,
    *,
    test: Any = None,
    scale: ScaleChoice | str | None = None,
    split: str = "auto",
    keep_outliers: bool = False,
    cross_validate: bool = False,
    seed: int = 0,
) -> PreparedRows:
    """Check, split and scale. Without `test`, test rows are set aside. Only few rows are cross-validated."""
    data = as_dataset(x, stream=True)
    scale = scale if isinstance(scale, ScaleChoice) else ScaleChoice.of(data, scale)
    given = None if test is None else Schema.of(data).read_held_out(test)
    few = cross_validate and data.stream is None and len(data.values) < _FEW_ROWS
    sides = split_rows(
        data, seed=seed, how=split, test_share=0.15 if given is None else 0, folds=_FOLDS if few else 1
    )
    # Training rows come first, so that they are a view and not a second copy.
    order = np.delete(np.arange(len(data.values)), sides.test) if few else np.concatenate(sides.folds[0])
    position = np.empty(len(data.values), int)
    position[order] = np.arange(len(order))
    fitted = len(order) if few else len(sides.folds[0][0])
    scale = scale.settled(data, order[:fitted])
    if not keep_outliers:
        for checked in filter(None, (data, given)):
            check_glitches(checked, scale.kind)
    scaling = fit_scaling(data, order[:fitted], scale.kind)
    data, given = data.filled_with(scaling.mean), given and given.filled_with(scaling.mean)
    own_rows = scaling.apply(data.values, np.concatenate([order, sides.test]))
    rows = own_rows[: len(order)]
    if all((rows[:fitted][block] == rows[0]).all() for block in row_blocks(rows[:fitted])):
        raise InputError("The training rows are all the same, so there is nothing to encode.")

    notes = [*data.notes, *sides.notes]
    if given is None:
        test_rows, test_units = own_rows[len(order) :], sides.units[sides.test]
    else:
        test_rows, test_units = (
            scaling.apply(given.values),
            held_out_units(given, sides.identifier or data.reading.group),
        )
        ids = Copies.of(np.concatenate([data.values, given.values])).families
        if shared := np.count_nonzero(np.isin(ids[len(data.values) :], ids[: len(data.values)])):
            notes.append(
                f"{shared:,} of the {len(test_units):,} test rows are also in the data, or nearly so, "
                "which flatters the test error."
            )
        notes += [f"In the test rows: {note}" for note in given.notes if note not in notes]
    return PreparedRows(
        data=data,
        scaling=scaling,
        scale=scale,
        own_rows=own_rows,
        rows=rows,
        folds=tuple((position[train], position[validation]) for train, validation in sides.folds),
        training=rows[:fitted],
        units=sides.units[order],
        test=test_rows,
        test_units=test_units,
        split=sides.kind,
        independent=sides.independent,
        drifts=sides.drifts,
        notes=tuple(notes),
        windows=training_windows(data, scaling, sides, given),
    )


def fit_scaling(data: Dataset, training: np.ndarray | slice, scale: str) -> Scaling:
    """Fit on the `training` rows alone."""
    return Scaling.fit(data.values_alone(training), scale, data.feature_shape)
