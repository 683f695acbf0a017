"""Calibration for few rows: each gets its error from a model that was fitted without it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from aebound.data.prepare import PreparedRows, RowOptions, prepare_rows
from aebound.data.split.sides import Split, split_rows
from aebound.estimator.calibration import Calibration, Dependence, calibration_errors, fingerprint
from aebound.estimator.spare_rows import as_draws, only_rows
from aebound.models import Model

_TRAINING_SHARE = 0.9


def out_of_fold(
    rows: PreparedRows,
    options: RowOptions,
    folds: int,
    fit: Callable[[PreparedRows, int], Model],
    ordered: bool,
) -> Calibration:
    """Each fold fits its own scaling, and validates on rows of its own. `fit` also gets the fold's number.

    In a series, the folds are the later half, and each is judged by a model of earlier rows.
    """
    data = rows.data
    sides = split_rows(
        rows.scale.compared(data), seed=options.seed, how=options.split, test_share=0, folds=folds
    )
    rng, errors = np.random.default_rng(options.seed), []
    for number, (others, held_out) in enumerate(sides.folds):
        # A fold with more rows than the model itself would have smaller errors.
        training = _first_units(others, sides, min(len(rows.training), _TRAINING_SHARE * len(others)), rng)
        fold = prepare_rows(
            only_rows(data, training),
            replace(options, keep_outliers=True),  # All the rows were checked together.
            scale=rows.scale,
            validation=only_rows(data, np.setdiff1d(others, training)),
            set_test_aside=False,
        )
        model = fit(replace(fold, data=data), number)  # The whole data's size decides the network.
        errors.append(calibration_errors(model, fold.scaling, only_rows(data, held_out), ordered))
    units = as_draws(sides.units, sides.kind)[np.concatenate([held_out for _, held_out in sides.folds])]
    dependence = Dependence.of(units, sides.kind, rows.drifts or sides.drifts)
    return Calibration.of(np.hstack(errors), dependence, fingerprint(data))


def _first_units(among: np.ndarray, sides: Split, most: float, rng: np.random.Generator) -> np.ndarray:
    """Up to `most` of these rows in whole units, the earliest or else random ones, but never all or none."""
    units, sizes = np.unique(sides.units[among], return_counts=True)
    order = np.arange(len(units)) if sides.forward else rng.permutation(len(units))
    count = max(1, int(np.searchsorted(np.cumsum(sizes[order]), most, side="right")))
    return among[np.isin(sides.units[among], units[order[:count]])]
