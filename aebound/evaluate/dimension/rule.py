"""The intrinsic dimension that the report gives: a number only where the rows support one."""

import math

import numpy as np
from numpy.typing import ArrayLike

from aebound.data import Dataset
from aebound.evaluate.dimension.cloud import COMPONENTS, leading_scores
from aebound.evaluate.dimension.growth import ROWS_FOR_BOTH_SCALES, neighbour_growth, settled_growth
from aebound.evaluate.dimension.likelihood import as_error_curve
from aebound.evaluate.dimension.result import IntrinsicDimension
from aebound.evaluate.dimension.tangents import Gap, tangent_gaps

_LEAST_ROWS = 100
# A gap of this ratio is believed even where noise or curvature lifts the neighbours' estimate above it.
_TRUSTED_RATIO = 2
# How far the fine estimate may lie from the coarse one. A rise means that more factors are coming into view.
_MOST_RISE = 0.04
_MOST_FALL = 0.12
_NEGLIGIBLE_ERROR = 0.001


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
    enough = None if errors is None else _sufficient_width(as_error_curve(errors))
    rng = np.random.default_rng(seed)
    found = _from_neighbourhoods(leading_scores(rows.values if isinstance(rows, Dataset) else rows, rng), rng)
    if enough and enough < (claimed := found.dim or found.at_least or 0):
        return _unknown(f"Neighbourhoods suggest {claimed}, but a width of {enough} keeps 99.9%.")
    return found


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
    if fills and components < (math.log2(len(points)) if few_rows else COMPONENTS):
        return IntrinsicDimension(components, None, "The rows fill the space of their principal components.")
    if few_rows:
        return _unknown(f"With no clear gap, it takes {ROWS_FOR_BOTH_SCALES} distinct rows to tell.")
    fine, coarse = min(fine, components), min(coarse, components)
    if coarse - fine > _MOST_FALL * fine:
        return _unknown("The estimate still falls as rows are added: they are too sparse for their shape.")
    if components == COMPONENTS:
        reason = f"Only the leading {COMPONENTS} principal components are searched."
    elif fine - coarse > max(0.25, _MOST_RISE * fine):
        reason = f"The estimate rises from {coarse:.1f} to {fine:.1f} with ten times the rows."
    else:
        note = f"Approximate: the distances between neighbours give {fine:.1f}."
        return IntrinsicDimension(round(fine), None, note)
    return IntrinsicDimension(None, round(0.9 * min(fine, coarse)), reason)


def _unknown(note: str) -> IntrinsicDimension:
    return IntrinsicDimension(None, None, note)
