"""How many continuous factors vary in the data, noise aside: a number only where the rows support one."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from aebound.data import Dataset
from aebound.data.read.in_memory import dense
from aebound.data.split.copies import first_copies
from aebound.errors import InputError
from aebound.evaluate.neighbourhoods import (
    ROWS_FOR_BOTH_SCALES,
    Gap,
    neighbour_growth,
    settled_growth,
    tangent_gaps,
)
from aebound.models.pca import Pca

_LEAST_ROWS = 100
# A gap of this ratio is believed even where noise or curvature lifts the neighbours' estimate above it.
_TRUSTED_RATIO = 2
# How far the fine estimate may lie from the coarse one. A rise means that more factors are coming into view.
_MOST_RISE = 0.04
_MOST_FALL = 0.12
_NEGLIGIBLE_ERROR = 0.001
# Each statistic of the likelihood-ratio test, as a multiple of the gain in log-likelihood.
_STATISTICS = {"wilks": 2, "gain": 1}

# The sample is small enough to search many times.
_COMPONENTS = 64
_MOST_ROWS = 10_000
_MOST_FEATURES = 2**14
_MOST_VALUES = 2**24
# Wide rows' axes are fitted on fewer rows than are searched: they need only span the right space.
_FITTED_VALUES = 2**22
_SPARE_COMPONENTS = 10
# Rows arrive in float32, so a variance below this share of the largest is rounding.
_ROUNDING = 1e-10
_CLIFF = 4
_SIGNAL_SHARE = 0.9


@dataclass(frozen=True)
class IntrinsicDimension:
    """At most one of `dim` and `at_least` is set, and neither if the rows cannot tell. `note` says why."""

    dim: int | None
    at_least: int | None
    note: str

    def __str__(self) -> str:
        if self.dim is not None:
            return str(self.dim)
        return "unknown" if self.at_least is None else f"at least {self.at_least}"


def intrinsic_dimension(
    rows: ArrayLike | Dataset, errors: ArrayLike | None = None, *, seed: int = 0
) -> IntrinsicDimension:
    """How many continuous factors vary in scaled `rows`. One that holds very little variance counts as noise.

    A gap in the spectra of neighbourhoods decides, if there is one. Otherwise the growth of the number of
    neighbours with distance does, if it says the same at two scales. At most 10,000 rows are read.

    Args:
        errors: An ordered bottleneck's held-out errors at widths 0, 1, 2, …. They only rule answers out:
            no more factors are claimed than the least width that keeps 99.9% of the variance.
    """
    enough = None if errors is None else _sufficient_width(_as_error_curve(errors))
    rng = np.random.default_rng(seed)
    points = _leading_scores(rows.values if isinstance(rows, Dataset) else rows, rng)
    found = _from_neighbourhoods(points, rng)
    if enough and enough < (claimed := found.dim or found.at_least or 0):
        return _unknown(f"Neighbourhoods suggest {claimed}, but a width of {enough} keeps 99.9%.")
    return found


def likelihood_ratio_dimension(
    errors: ArrayLike,
    held_out_rows: int,
    *,
    statistic: str = "wilks",
    alpha: float = 0.05,
    total_variance: float | None = None,
) -> IntrinsicDimension:
    """The least width at which one more unit brings no significant gain in Gaussian log-likelihood.

    This is the test of Ho, Zhao and Wandelt (2023), on an ordered bottleneck's errors.
    Opening unit k + 1 gains Δ = N (errors[k] − errors[k + 1]) / 2V, which is compared with χ² of one degree
    of freedom. Δ grows with N, and so does the answer: `intrinsic_dimension` does not have that fault.

    Args:
        errors: The held-out error at widths 0, 1, 2, …, summed over features.
        held_out_rows: N, the number of rows that the errors are averaged over.
        statistic: `wilks` tests 2Δ. `gain` tests Δ itself, as the authors' notebooks do, which is stricter.
        total_variance: V, summed over features. By default the error at width 0.
    """
    curve = _as_error_curve(errors)
    variance = curve[0] if total_variance is None else total_variance
    if len(curve) < 2:
        raise InputError("The test needs the errors at widths 0 and 1 at least.")
    if statistic not in _STATISTICS:
        raise InputError(f"statistic must be one of {', '.join(_STATISTICS)}, not {statistic!r}.")
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, not {alpha}.")
    if not held_out_rows >= 1:
        raise InputError(f"held_out_rows must be at least 1, not {held_out_rows}.")
    if not 0 < variance < np.inf:
        raise InputError(f"The total variance must be finite and above 0, not {variance}.")

    gains = -np.diff(curve) * held_out_rows / (2 * variance)
    significant = _STATISTICS[statistic] * gains >= NormalDist().inv_cdf(alpha / 2) ** 2
    if significant.all():
        return IntrinsicDimension(None, len(gains), "Every unit brings a significant gain.")
    width = int(np.argmin(significant))
    return IntrinsicDimension(width, None, f"Unit {width + 1} is the first to bring no significant gain.")


def _as_error_curve(errors: ArrayLike) -> np.ndarray:
    curve = np.asarray(errors, dtype=np.float64)
    if curve.ndim != 1 or curve.size == 0 or not np.all(np.isfinite(curve) & (curve >= 0)):
        raise InputError("errors must be a list of finite errors, none below 0, for widths 0, 1 and on.")
    return curve


def _sufficient_width(errors: np.ndarray) -> int | None:
    widths = np.flatnonzero(errors <= _NEGLIGIBLE_ERROR * errors[0])
    return int(widths[0]) if len(widths) else None


def _from_neighbourhoods(points: np.ndarray, rng: np.random.Generator) -> IntrinsicDimension:
    if len(points) < _LEAST_ROWS:
        return _unknown(f"It takes at least {_LEAST_ROWS} distinct rows to tell.")
    gaps = sorted(tangent_gaps(points, rng), key=lambda gap: gap.wide)
    gap = next((gap for gap in gaps if _confirmed(gap, points)), None)
    if gap is None or gap.wide:
        found = _from_growth(points)
        if gap is None or found.dim:
            return found
    if gap.fades:
        return IntrinsicDimension(None, gap.dim, "Weaker factors show in the smallest neighbourhoods.")
    note = f"Neighbourhoods vary {gap.ratio:.1f} times as much along direction {gap.dim} as along the next."
    return IntrinsicDimension(gap.dim, None, note)


def _confirmed(gap: Gap, points: np.ndarray) -> bool:
    fine, coarse, _, _ = neighbour_growth(points, gap.dim)
    if fine < 0.85 * gap.dim:
        # The gap only marks the space that a smaller set curves in.
        return False
    return gap.ratio > _TRUSTED_RATIO or (min(fine, coarse) < 1.15 * gap.dim and fine < 1.15 * coarse)


def _from_growth(points: np.ndarray) -> IntrinsicDimension:
    fine, coarse, as_cube, components = settled_growth(points)
    few_rows = len(points) < ROWS_FOR_BOTH_SCALES
    fills = components == points.shape[1] and as_cube > 0.93 * components and coarse > 0.8 * components
    if fills and components < (math.log2(len(points)) if few_rows else _COMPONENTS):
        return IntrinsicDimension(components, None, "The rows fill the space of their principal components.")
    if few_rows:
        return _unknown(f"With no clear gap, it takes {ROWS_FOR_BOTH_SCALES} distinct rows to tell.")
    fine, coarse = min(fine, components), min(coarse, components)
    if coarse - fine > _MOST_FALL * fine:
        return _unknown("The estimate still falls as rows are added: they are too sparse for their shape.")
    if components == _COMPONENTS:
        reason = f"Only the leading {_COMPONENTS} principal components are searched."
    elif fine - coarse > max(0.25, _MOST_RISE * fine):
        reason = f"The estimate rises from {coarse:.1f} to {fine:.1f} with ten times the rows."
    else:
        note = f"Approximate: the distances between neighbours give {fine:.1f}."
        return IntrinsicDimension(round(fine), None, note)
    return IntrinsicDimension(None, round(0.9 * min(fine, coarse)), reason)


def _unknown(note: str) -> IntrinsicDimension:
    return IntrinsicDimension(None, None, note)


def _leading_scores(rows: ArrayLike, rng: np.random.Generator) -> np.ndarray:
    """Distinct rows in random order, as at most `_COMPONENTS` scores of descending variance."""
    rows = np.asarray(dense(rows))
    if rows.ndim < 2 or rows.size == 0 or rows.dtype.kind not in "biuf":
        raise InputError(f"rows must be numbers of shape (rows, features), not {rows.dtype} {rows.shape}.")
    rows = rows.reshape(len(rows), -1)
    features = min(rows.shape[1], _MOST_FEATURES)
    chosen = rng.choice(len(rows), min(len(rows), _MOST_ROWS, _MOST_VALUES // features), replace=False)
    if features < rows.shape[1]:
        sample = rows[np.ix_(chosen, np.sort(rng.choice(rows.shape[1], features, replace=False)))]
    else:
        sample = rows[chosen]
    if not np.isfinite(sample).all():
        raise InputError("The rows hold NaN or infinite values; drop or fill those rows.")
    sample = sample[first_copies(sample)]
    sample = np.subtract(sample, sample[0], dtype=np.result_type(sample, np.float32))
    reach = max(sample.max(), -sample.min())
    if reach == 0:
        return np.empty((1, 0))
    sample = (sample / reach).astype(np.float32, copy=False)
    sample -= sample.mean(axis=0)
    if features > 2 * _COMPONENTS:
        sample = sample @ _leading_axes(sample[: _FITTED_VALUES // features])
    pca = Pca.fit(sample)
    variances = pca.variances[pca.variances > _ROUNDING * pca.variances[0]]
    return (sample - pca.mean) @ pca.basis[:, : _signal_components(variances[:_COMPONENTS], variances.sum())]


def _leading_axes(rows: np.ndarray) -> np.ndarray:
    """Axes that roughly span the leading components, by two rounds of subspace iteration.

    On wide rows `Pca` takes up to thirty times as long, and loading scikit-learn longer than the estimate.
    """
    tall = rows if len(rows) >= rows.shape[1] else rows.T
    span = np.random.RandomState(0).normal(size=(tall.shape[1], _COMPONENTS + _SPARE_COMPONENTS))
    span = span.astype(rows.dtype)
    for _ in range(2):
        span = tall.T @ (tall @ span)
    basis = np.linalg.qr(tall @ span)[0]
    left, _, right = np.linalg.svd(basis.T @ tall, full_matrices=False)
    return (right.T if tall is rows else basis @ left)[:, :_COMPONENTS]


def _signal_components(variances: np.ndarray, total: float) -> int:
    """All of them, unless a cliff is followed by several that hold little: those are noise."""
    cliffs = (variances[:-1] > _CLIFF * variances[1:]) & (np.cumsum(variances[:-1]) > _SIGNAL_SHARE * total)
    # A spectrum that falls from cliff to cliff has no floor of noise.
    floors = variances[1:-3] < _CLIFF * variances[4:]
    found = np.flatnonzero(cliffs[: len(floors)] & floors)
    return int(found[-1]) + 1 if len(found) else len(variances)
