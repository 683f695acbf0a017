"""Which features share a unit of measurement, and which are constant and so have none?

Sharing a scale wrongly loses whole columns, so it takes evidence: columns that are alike in size or in their
noise, or that trace a curve. The result is a number for each feature, equal where they share.
"""

import math
from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aebound._util.blocks import sample_rows

_CELLS, _LEAST_ROWS = 2**22, 256
# Beside two columns of three times its deviation, a third still holds the 5% that the usual target notices.
_ALIKE_RATIO = 3.0
_NEGLIGIBLE_SHARE = 0.05
_MANY_COLUMNS = 32
_CURVE_COLUMNS = 12
_NOISE_COLUMNS = 128
_REACH = 8  # Columns this far apart are no longer neighbours.
_SMOOTH = 0.7  # A peak whose standard deviation is one column has 0.78.
_CLIFF = 2 / 3  # The same peak's largest step is 0.47 of its height.

# It also covers the last of the seven digits that a float32 is printed with.
_ROUNDING = 32 * float(np.finfo(np.float32).eps)
_MOST_LEVELS = 9
_RESIDUE_BITS = 8
_ROUNDING_ROWS = 4096


@dataclass(frozen=True, eq=False)
class SharedUnits:
    """`groups` numbers the features' units from 0. `why` is the evidence, as a clause."""

    groups: np.ndarray
    why: str


def judged_rows(count: int, features: int) -> np.ndarray:
    """As many of `count` rows as a judgement needs."""
    return sample_rows(count, max(_LEAST_ROWS, _CELLS // features))


def find_shared_units(
    values: np.ndarray, feature_shape: tuple[int, ...], *, apart: bool = False
) -> SharedUnits:
    """With `apart`, the user has said that there are several units, and only their bounds are sought."""
    shape = tuple(length for length in feature_shape if length > 1)
    if len(feature_shape) > 1 and (len(shape) < 2 or (values.dtype.itemsize == 1 and not apart)):
        return SharedUnits(np.zeros(values.shape[1], int), "they are the values of one image or signal")
    values = values[judged_rows(*values.shape)]
    with np.errstate(all="ignore"):  # Values too large to square are refused when the scaling is fitted.
        return _channel_units(values, shape, apart) if len(shape) > 1 else _column_units(values, apart)


def _channel_units(values: np.ndarray, shape: tuple[int, ...], apart: bool) -> SharedUnits:
    """Channels lie along the first or the last axis, and are judged as the columns of a table are."""
    ends = sorted((len(shape) - 1, 0), key=shape.__getitem__)
    found = {}
    for axis in ends if len(shape) == 2 else ends[:1]:
        table = np.moveaxis(values.reshape(-1, *shape), axis + 1, -1).reshape(-1, shape[axis])
        if (groups := _column_units(table, apart=False).groups).any() and not _is_side_of_picture(table):
            found[axis] = groups
    # Channels would make only one side of a square uneven.
    if len(found) == 2 and shape[0] == shape[1]:
        found = {}
    if not found and not apart:
        return SharedUnits(np.zeros(values.shape[1], int), "no channel differs much in size from the others")
    axis, groups = next(iter(found.items()), (ends[0], np.arange(shape[ends[0]])))
    why = f"the {shape[axis]:,} channels along axis {axis + 1} differ in size, as different units do"
    return SharedUnits(groups[np.indices(shape)[axis].ravel()], why)


def _is_side_of_picture(table: np.ndarray) -> bool:
    """Whether the columns are a band of neighbours that move together, between two quiet margins."""
    spread = table.std(axis=0, dtype=np.float64)
    loud = np.flatnonzero(_ALIKE_RATIO * spread >= spread.max())
    if len(spread) < _REACH or len(loud) < 2 or np.ptp(loud) >= len(loud):
        return False
    if loud[0] == 0 or loud[-1] == len(spread) - 1:
        return False
    # A picture fades into its margins, where sensors in smaller units would drop away at once.
    margins = spread[[loud[0] - 1, loud[-1] + 1]]
    together = np.mean([np.corrcoef(table[:, j], table[:, j + 1])[0, 1] for j in loud[:-1]])
    return bool(together > 0.25 and _ALIKE_RATIO**3 * margins.min() >= spread.max())


def _column_units(values: np.ndarray, apart: bool) -> SharedUnits:
    low, high = values.min(axis=0).astype(np.float64), values.max(axis=0).astype(np.float64)
    varying = np.flatnonzero(~constant_columns(values, low, high))
    together = np.zeros(values.shape[1], int)
    if len(varying) < 2:
        return SharedUnits(together, "no two columns vary")
    centred = values[:, varying].astype(np.float64)
    level = centred.mean(axis=0)
    centred -= level
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    if not apart and _alike(level, spread, low[varying], high[varying]):
        return SharedUnits(together, "the columns are alike in size, as in one unit")
    curves = _curves(centred, level, spread)
    if curves == [slice(0, len(varying))]:
        return SharedUnits(together, "neighbouring columns trace a curve, as in a spectrum")
    if not apart and _tail_off(level, spread):
        return SharedUnits(together, "the columns tail off in size around zero, as in an embedding")
    if not apart and _are_counts(values[:, varying], level, spread):
        return SharedUnits(together, "the columns are all counts")
    if not apart and _share_noise(centred, spread):
        return SharedUnits(together, "the columns have one level of noise, as in one unit")
    groups = np.arange(values.shape[1])
    for curve in curves:
        groups[varying[curve.start] : varying[curve.stop - 1] + 1] = varying[curve.start]
    why = "the columns differ in size, as different units do"
    if curves:
        why += f", but {sum(curve.stop - curve.start for curve in curves):,} of them trace curves"
    return SharedUnits(np.unique(groups, return_inverse=True)[1], why)


def _alike(level: np.ndarray, spread: np.ndarray, low: np.ndarray, high: np.ndarray) -> bool:
    """Whether the deviations, and the means, agree within a ratio that grows with the number of columns.

    At a ratio of √d, one column holds as much variance as d of the quiet ones.
    """
    ratio, loud = _ratio(spread), spread.max()
    # Pixels and counts start from one value, and many seldom leave it. Flags beside amounts leave a gap.
    noise = 4 * spread.min() if len(spread) >= _MANY_COLUMNS else 0
    from_one_value = np.mean(low <= low.min() + noise) >= 1 - 2 * _NEGLIGIBLE_SHARE
    sparse = from_one_value and (_unbroken(spread, ratio) or np.mean(high >= high.max() - noise) > 0.5)
    quiet = np.median(spread) if sparse else _ranked(spread)[0]
    return bool(loud <= ratio * quiet and np.ptp(level) <= ratio * loud)


def _ratio(spread: np.ndarray) -> float:
    return max(_ALIKE_RATIO, math.sqrt(len(spread)))


def _ranked(sizes: np.ndarray) -> np.ndarray:
    """In rising order, without the negligible few."""
    return np.sort(sizes)[int(len(sizes) * _NEGLIGIBLE_SHARE) :]


def _unbroken(spread: np.ndarray, step: float) -> bool:
    """Whether there are many deviations, and none exceeds `step` times the next smaller."""
    ranked = _ranked(spread)
    return len(spread) >= _MANY_COLUMNS and bool((ranked[1:] <= step * ranked[:-1]).all())


def _tail_off(level: np.ndarray, spread: np.ndarray) -> bool:
    """Whether the quieter half is alike and the rest rise from it by degrees, all around zero."""
    alike = np.median(spread) <= _ALIKE_RATIO * _ranked(spread)[0]
    return bool(alike and (np.abs(level) <= spread).all()) and _unbroken(spread, _ALIKE_RATIO)


def _are_counts(values: np.ndarray, level: np.ndarray, spread: np.ndarray) -> bool:
    """Counting leaves a variance of at least the mean, and the steadiest columns have little more."""
    if len(spread) < _MANY_COLUMNS or values.min() < 0 or (values != np.floor(values)).any():
        return False
    flags = np.mean(values.max(axis=0) == 1) > _NEGLIGIBLE_SHARE
    steadiest = _ranked(spread**2 / level)[0]
    return bool(0.5 <= steadiest <= _ALIKE_RATIO) and (not flags or _unbroken(spread, _ratio(spread)))


def _share_noise(centred: np.ndarray, spread: np.ndarray) -> bool:
    """Whether the quietest columns are only noise, and the others leave as much unexplained."""
    count = min(len(spread), len(centred) // 2, _NOISE_COLUMNS)
    if count < _CURVE_COLUMNS or not np.isfinite(spread).all() or not spread.all():
        return False
    # The loudest are all taken, since they are the ones that could be in another unit.
    order, loud = np.argsort(-spread), count // 2
    others = np.linspace(loud, len(spread) - 1, count - loud).round().astype(int)
    chosen = np.concatenate([order[:loud], order[others]])
    standard = centred[:, chosen] / spread[chosen]
    correlation = standard.T @ standard / len(standard) + 1e-12 * np.eye(count)
    noise = spread[chosen] / np.sqrt(np.diag(np.linalg.inv(correlation)))
    noise /= math.sqrt(1 - count / len(centred))  # The prediction also fits some of the noise.
    only_noise = _ranked(spread)[0] <= 1.1 * np.median(noise)
    return bool(only_noise and noise.max() <= _ALIKE_RATIO * _ranked(noise)[0])


def _curves(centred: np.ndarray, level: np.ndarray, spread: np.ndarray) -> list[slice]:
    """The runs of columns that are smooth and have no cliff."""
    curves, runs = [], [slice(0, len(spread))]
    while runs:
        run = runs.pop()
        if run.stop - run.start < _CURVE_COLUMNS:
            continue
        if len(cliffs := _cliffs(level[run], spread[run])):
            # A large column hides the cliffs beside it, so each part is looked at again.
            bounds = [run.start, *(run.start + cliffs).tolist(), run.stop]
            runs += starmap(slice, pairwise(bounds))
        elif _smooth(centred[:, run], spread[run]):
            curves.append(run)
    return curves


def _cliffs(level: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The columns where mean and deviation make, in one step, most of the change that is seen nearby."""
    levels, spreads = (
        sliding_window_view(np.pad(profile, _REACH - 1, mode="edge"), 2 * _REACH)
        for profile in (level, spread)
    )
    nearby = np.hypot(np.ptp(levels, axis=1), spreads.max(axis=1))
    return 1 + np.flatnonzero(np.hypot(np.diff(level), np.diff(spread)) > _CLIFF * nearby)


def _smooth(centred: np.ndarray, spread: np.ndarray) -> bool:
    """Whether neighbours move together, and more so than columns further apart."""

    def correlations(lag: int) -> np.ndarray:
        products = np.einsum("ij,ij->j", centred[:, :-lag], centred[:, lag:]) / len(centred)
        return products / (spread[:-lag] * spread[lag:])

    near, far = correlations(1), correlations(min(_REACH, len(spread) // 3))
    if not near @ (spread[:-1] * spread[1:]) >= _SMOOTH * (spread @ spread):
        return False
    # Columns that merely follow one factor are as close in any order, and gain nothing on average.
    gain = np.log((1 + 1e-9 - far) / (1 + 1e-9 - near[: len(far)]))
    return bool(gain.mean() > 3 * gain.std() / math.sqrt(len(gain)))


def constant_columns(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The mask of the columns that are constant, or so but for rounding. `low` and `high` are the extremes.

    Stretching a rounding error would invent a feature.
    """
    magnitude, extent = np.maximum(np.abs(low), np.abs(high)), high - low
    constant = extent <= 16 * np.finfo(np.float64).eps * magnitude
    if values.dtype.kind != "f":
        return constant
    rows = sample_rows(len(values), _ROUNDING_ROWS)
    # A file does not say in what precision its numbers were computed, so the values must show it.
    rounding = max(_ROUNDING, 2 * float(np.finfo(values.dtype).eps))
    for j in np.flatnonzero(~constant & (extent <= rounding * magnitude)):
        constant[j] = _takes_last_digits(np.append(values[rows, j], (low[j], high[j])))
    for j in np.flatnonzero(~constant & (magnitude <= _ROUNDING * min(magnitude.max(), 16))):
        constant[j] = _is_residue(np.append(values[rows, j], (low[j], high[j])))
    return constant


def _takes_last_digits(column: np.ndarray) -> bool:
    """A small signal on a large offset takes many values, or whole ones, or ones that float32 confuses."""
    levels = np.unique(column)
    if len(levels) > _MOST_LEVELS or (levels == np.round(levels)).all():
        return False
    return len(np.unique(levels.astype(np.float32))) == len(levels)


def _is_residue(column: np.ndarray) -> bool:
    """What cancellation leaves of a zero has few significant bits. A measurement in tiny units has all."""
    mantissas = np.frexp(column[column != 0])[0].astype(np.float32) * 2**_RESIDUE_BITS
    return bool(np.mean(mantissas == np.round(mantissas)) > 0.5)
