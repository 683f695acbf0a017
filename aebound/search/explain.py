"""The parts of a size report that put the answer in context."""

import math
from collections.abc import Sequence

import numpy as np

from aebound._util.wording import rounded_percent, size_ranges
from aebound.data.prepare import PreparedRows
from aebound.data.split.dependence import first_copies
from aebound.jobs.target import Target
from aebound.report.size import ColumnShare, SizeForShare, SizeResult
from aebound.search.curve import Curve

_TOP_COLUMNS = 5


def why_none(curve: Curve, rows: Sequence[SizeResult], lipschitz: float | None, *, listed: bool) -> str:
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
    if by_pca is not None and listed:
        return f"PCA needs {by_pca}. {best}"
    training = folds.prepared.training
    count, features = len(first_copies(training)), training.shape[1]
    if max_error < 1e-10 * baseline:
        return f"The target is below the rounding error of 32-bit numbers. {best}"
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


def top_columns(prepared: PreparedRows, residuals: np.ndarray) -> tuple[ColumnShare, ...]:
    """The columns that hold the largest shares of the squared `residuals`."""
    totals = np.square(residuals).sum(axis=0, dtype=np.float64)
    largest = np.argsort(-totals, kind="stable")[:_TOP_COLUMNS]
    return tuple(
        ColumnShare(prepared.data.label(column), float(totals[column] / totals.sum()))
        for column in largest
        if totals[column] > 0
    )


def given_up_columns(prepared: PreparedRows, residuals: np.ndarray) -> tuple[str, ...]:
    """The columns whose test `residuals` are over half of what predicting the training mean leaves."""
    mean = prepared.scaling.apply(prepared.scaling.mean[None])[0]
    error, variance = (
        np.square(each).mean(axis=0, dtype=np.float64) for each in (residuals, prepared.test - mean)
    )
    varies = variance > np.square(4 * np.finfo(np.float32).eps * mean)
    return tuple(prepared.data.label(int(j)) for j in np.flatnonzero(varies & (error > variance / 2)))
