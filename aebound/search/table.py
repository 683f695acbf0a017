"""The report's row for each size: test errors, certified constants, and the floors that go with them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aebound.data import standard_error
from aebound.errors import InputError
from aebound.floors.results import Floor
from aebound.floors.sample_floors import SampleFloors
from aebound.models import Model, initial_model
from aebound.models.pca import at_size
from aebound.report.size import SizeResult
from aebound.search.curve import Curve
from aebound.search.folds import Folds, Point
from aebound.training import plan_architecture

# How far a held-out error may fall below a proved floor by chance.
_STANDARD_ERRORS = 6


class Tested(NamedTuple):
    """A size's model as it is returned, with its error on each test row."""

    model: Model
    errors: np.ndarray


def tested(point: Point, folds: Folds) -> Tested:
    prepared, model = folds.prepared, point.network
    if model is None:
        linear = plan_architecture("pca", prepared.data.row_count, prepared.data.feature_shape, point.size)
        model = initial_model(linear, folds.box_rows, seed=0, pca=folds.pca).tightened(folds.box_rows)
    return Tested(model.first_units(point.size), model.row_errors(prepared.test))


def removed_rows(removed: Mapping[int, Floor], pca_errors: np.ndarray) -> list[SizeResult]:
    return [
        SizeResult(
            size, floor.value, floor.kind, floor.lipschitz, float(at_size(pca_errors, size)), removed=True
        )
        for size, floor in removed.items()
    ]


def trained_rows(
    curve: Curve,
    models: Mapping[int, Tested],
    floors: SampleFloors,
    pca_errors: np.ndarray,
    enforced: float | None,
) -> tuple[list[SizeResult], list[str]]:
    """A row for each model, and a note if a floor had to be withdrawn."""
    constants = [enforced or each.model.lipschitz() for each in models.values()]
    floor_sets = floors.floors(list(models), constants) if models else []
    rows, refuted = [], []
    for (size, (model, errors)), floor_set in zip(models.items(), floor_sets, strict=True):
        point, error, best = curve.points[size], float(errors.mean()), floor_set.best
        pca_error = float(at_size(pca_errors, size))
        kind = model.architecture.network
        rows.append(
            SizeResult(size, best.value, best.kind, best.lipschitz, pca_error, error, point.error, kind)
        )
        _check_entropy(floor_set.proved, point.row_errors, curve.folds.units)
        # Under a limit on K, PCA is outside the class that the floor speaks of.
        reached = min(error, point.error, np.inf if enforced else pca_error)
        if floor_set.estimated and floor_set.estimated.value > reached:
            refuted.append(size)
    if not refuted:
        return rows, []
    # One model of the data lies behind all the estimates, so one refutation discredits them all.
    sound = [floor_set.sound for floor_set in floor_sets]
    rows = [
        replace(row, floor=floor.value if floor else None, floor_kind=floor.kind if floor else None)
        for row, floor in zip(rows, sound, strict=True)
    ]
    return rows, [
        f"The estimated floors are withdrawn: held-out rows reached a lower error at size {refuted[0]}."
    ]


def _check_entropy(proved: Floor | None, errors: np.ndarray, units: np.ndarray) -> None:
    reached = errors.mean() + _STANDARD_ERRORS * standard_error(errors, units)
    if proved and len(errors) >= 30 and proved.value > reached:
        raise InputError(
            f"--entropy is too high for this data: it implies an error of at least {proved.value:.4g} at "
            f"size {proved.latent_dim}, and a model reached {errors.mean():.4g} on held-out rows."
        )
