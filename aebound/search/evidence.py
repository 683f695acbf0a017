"""The evidence for an answer: each size's error and floor, other shares, and why a target is missed."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from aebound._util.wording import rounded_percent, size_ranges
from aebound.data.split.copies import first_copies
from aebound.evaluate.signal import Signal
from aebound.floors.policy import Reached, standing
from aebound.floors.results import KINDS, Floor, Kind
from aebound.floors.sample_floors import SampleFloors
from aebound.jobs.request import Target
from aebound.models import Model, initial_model
from aebound.models.pca import at_size
from aebound.report.findings import ROUNDING_SHARE, SizeForShare, SizeResult
from aebound.search.curve import Curve
from aebound.search.folds import Folds, Point
from aebound.search.given_limit import given_floors
from aebound.training import plan_architecture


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
) -> tuple[list[SizeResult], list[str], set[Kind]]:
    """A row for each model and, if floors had to be withdrawn, notes on that and their kinds."""
    constants = [enforced or each.model.lipschitz() for each in models.values()]
    reached, units, typical = [], curve.folds.units, curve.folds.prepared.split != "last"
    for (size, (_, errors)), constant in zip(models.items(), constants, strict=True):
        reached.append(Reached.on_rows(size, constant, curve.points[size].row_errors, units, typical=typical))
        # Test rows may be from elsewhere, and PCA's K is not known, so these speak only against estimates.
        least = min(errors.mean(), math.inf if enforced else at_size(pca_errors, size))
        reached.append(Reached(size, constant, float(least), standard_error=math.inf))
    found = floors.floors(list(models), constants) if models else []
    floor_sets, notes = standing(found, reached)
    withdrawn = {
        kind for kind in KINDS if found and getattr(found[0], kind) and not getattr(floor_sets[0], kind)
    }
    rows = [
        SizeResult(
            size,
            floor_set.best.value,
            floor_set.best.kind,
            floor_set.best.lipschitz,
            pca_error=float(at_size(pca_errors, size)),
            error=float(errors.mean()),
            validation_error=curve.points[size].error,
            model_kind=model.architecture.network,
        )
        for (size, (model, errors)), floor_set in zip(models.items(), floor_sets, strict=True)
    ]
    return rows, notes, withdrawn


def custom_rows(
    curve: Curve,
    models: Mapping[int, Tested],
    floors: SampleFloors,
    pca_errors: np.ndarray,
    given: float | None,
) -> tuple[list[SizeResult], list[str], set[Kind]]:
    """As `trained_rows`, for a user's network."""
    errors = {size: (float(each.errors.mean()), curve.points[size].error) for size, each in models.items()}
    found, notes = given_floors(floors, {size: min(pair) for size, pair in errors.items()}, given)
    rows = []
    for size, (model, _) in models.items():
        floor = (each.value, each.kind, each.lipschitz) if (each := found.get(size)) else (None, None, None)
        pca_error = float(at_size(pca_errors, size))
        rows.append(SizeResult(size, *floor, pca_error, *errors[size], model.architecture.network))
    return rows, notes, set(KINDS if given and not found else ())


class Answer(NamedTuple):
    """The fields of `SizeFindings` that the target decides."""

    latent_dim: int | None
    latent_dim_range: tuple[int, int] | None
    range_is_open: bool
    reason: str | None
    pca_latent_dim: int | None
    best_latent_dim: int | None


def signal_answer(signal: Signal) -> Answer:
    reason = signal.reason and f"The signal size cannot be told: {signal.reason}."
    return Answer(signal.dim, signal.span, False, reason, signal.pca_dim, signal.dim or None)


def error_answer(curve: Curve, sizes: Sequence[int], why: Callable[[], str]) -> Answer:
    by_pca = curve.folds.pca_size(curve.max_error)
    if (size := curve.answer) is None:
        return Answer(None, None, False, why(), by_pca, curve.closest() if curve.points else None)
    low, high = curve.plausible_range(size, sizes)
    return Answer(size, (low, high or sizes[-1]), high is None, None, by_pca, size)


def why_none(
    curve: Curve, rows: Sequence[SizeResult], signal: Signal, lipschitz: float | None, *, listed: bool
) -> str:
    """Why no size meets the target, and what came closest."""
    if not curve.points:
        lowest = min(rows, key=lambda row: row.floor or 0)
        sizes = size_ranges([row.latent_dim for row in rows])
        kinds = " or ".join(sorted({str(row.floor_kind) for row in rows}, reverse=True))
        return (
            f"With K ≤ {lipschitz:g}, a {kinds} floor rules out {sizes}"
            f": the error is at least {lowest.floor:.4g}. Nothing was trained."
        )
    folds, max_error, closest = curve.folds, curve.max_error, curve.points[curve.closest()]
    baseline = folds.pca_curve[0]
    best = f"an error of {closest.error:.4g}"
    if baseline:
        kept = rounded_percent(1 - closest.error / baseline, short_of=1 - max_error / baseline)
        best += f", keeping {kept},"
    best = f"The best on the validation rows was {best} at size {closest.size}."
    by_pca = folds.pca_size(max_error)
    if lipschitz is not None:
        return f"The limit of K ≤ {lipschitz:g} may be the cause: try a higher one. {best}"
    if by_pca is not None and (listed or not curve.with_pca):
        return f"PCA needs {by_pca}. {best}"
    training = folds.prepared.training
    count, features = len(first_copies(training)), training.shape[1]
    if max_error < ROUNDING_SHARE * baseline:
        return f"The target is below the rounding error of 32-bit numbers. {best}"
    if signal.unshared is not None and signal.unshared * baseline > max_error:
        return (
            f"{signal.unshared:.0%} of the variance could not be predicted from other columns. A code has to "
            f"copy that column by column, and {count:,} training rows do not teach it for {features:,} "
            f"columns. {best}"
        )
    if not folds.pca_is_whole:
        return f"For data this large, sizes above {folds.pca.rank:,} are not tried. {best}"
    if by_pca is None and folds.pca.rank < features:
        return (
            f"The rows are too few: {count:,} distinct training rows span only {folds.pca.rank:,} directions "
            f"among {features:,} columns, and new rows vary in others. {best}"
        )
    return f"The rows are too few: held-out rows vary in ways that the training rows do not. {best}"


def size_for_share(keep: float, curve: Curve) -> SizeForShare:
    max_error = Target.of(keep).error(curve.folds.pca_errors(0))
    by_pca = curve.folds.pca_size(max_error)
    enough = min(filter(None, (curve.smallest(max_error), curve.with_pca and by_pca)), default=None)
    return SizeForShare(keep, enough, by_pca, curve.below(enough or math.inf) + 1)
