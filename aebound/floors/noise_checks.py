"""Whether rows refute a stated noise: by too little variance, by clipping or by coarse rounding.

Rows can only refute it. A noise that passes may still be overstated, since signal can pass for noise.
"""

from collections.abc import Iterator
from typing import NamedTuple, NoReturn

import numpy as np
from scipy.special import bdtrc, chdtri, erf

from aebound._util.blocks import sample_rows
from aebound._util.spelling import option
from aebound._util.wording import column_phrase
from aebound.data import Dataset
from aebound.data.split.copies import Copies
from aebound.errors import InputError

# The chance that one test refuses a true noise. Tests of single columns share it.
_RISK = 1e-7
_FEWEST_ROWS, _MOST_ROWS, _MOST_VALUES = 256, 4096, 2**22
# A step of rounding is coarse beyond so many deviations, and it shows once so many values repeat.
_COARSE_STEP, _FEWEST_REPEATS = 2.0, 8
# Per deviation, the normal tail falls at most at this rate, as far out as any row lies.
_STEEPEST_TAIL = 6.0
_NEAR_AN_END = 16


def check_noise(data: Dataset, deviations: np.ndarray) -> np.ndarray:
    """Raise if the rows refute the noise. Else give each column's rounding error, as a root mean square."""
    rounding, noisy = np.zeros(len(deviations)), np.flatnonzero(deviations)
    count = np.clip(_MOST_VALUES // len(deviations), _FEWEST_ROWS, _MOST_ROWS)
    rows = data.values[sample_rows(len(data.values), int(count))]
    if not len(noisy) or len(rows) < 2:
        return rounding
    # Copies of a row share its noise.
    rows = rows[np.sort(np.unique(Copies.of(rows).families, return_index=True)[1])]
    precision = np.finfo(rows.dtype if rows.dtype.kind == "f" else float).eps
    rows = rows.astype(np.float64)
    for column in noisy:
        name, values = column_phrase(data.label(int(column))), rows[:, column]
        rounding[column] = _check_values(values, deviations[column], _RISK / len(noisy), name)
        rounding[column] += precision * np.abs(values).max()
    if len(rows) >= 4:
        _check_variances(rows, deviations, data)
    return rounding


def _refuse(evidence: str, remedy: str) -> NoReturn:
    raise InputError(f"The data refutes {option('noise')}: {evidence}. {remedy}.")


def _check_values(values: np.ndarray, deviation: float, risk: float, name: str) -> float:
    """Only rounding makes noisy values repeat. Give its error, or raise if it does not explain them."""
    distinct, counts = np.unique(values, return_counts=True)
    remedy = "Give 0 for such columns, or leave it out"
    if len(distinct) == 1:
        _refuse(f"{name} is constant", remedy)
    whole = float((distinct == np.round(distinct)).all())
    gaps = np.diff(distinct)
    if len(distinct) == len(values):
        # Values that never repeat may still lie on a grid, whose step is then at most their least gap.
        return max(whole / 2, min(gaps.min(), _COARSE_STEP * deviation) / np.sqrt(11))
    if gaps.min() > _COARSE_STEP * deviation and len(values) - len(distinct) >= _FEWEST_REPEATS:
        _refuse(
            f"{name} moves in steps of {gaps.min():.3g}, too coarse for a noise of {deviation:.3g}", remedy
        )

    for end, nearby in ((0, gaps[:_NEAR_AN_END]), (-1, gaps[-_NEAR_AN_END:])):
        # The chance that a value which reaches the last step goes no further.
        stays = -np.expm1(-_STEEPEST_TAIL * nearby.min() / deviation)
        if counts[end] > _FEWEST_REPEATS and stays ** (counts[end] - 1) < risk:
            _refuse(f"{name} looks clipped, as its values pile up at {distinct[end]:.6g}", remedy)
    below, above = np.append(gaps[0], gaps), np.append(gaps, gaps[-1])
    mode = counts.argmax()
    most_likely = erf(max(below[mode], above[mode]) / deviation / np.sqrt(8))
    if counts[mode] > _FEWEST_REPEATS and bdtrc(counts[mode] - 1, len(values), most_likely) < risk / len(
        gaps
    ):
        _refuse(f"{name} is exactly {distinct[mode]:.6g} in {counts[mode] / len(values):.0%} of rows", remedy)

    # Rounding to significant digits has a different step at each value.
    steps = np.where(counts > 1, np.minimum(below, above), gaps.min())
    # The error is at most half a step. Under noise it is all but uniform, with a variance of step²/12.
    variances = np.square(steps) / np.where(steps > _COARSE_STEP * deviation, 4, 11)
    return float(np.sqrt(np.average(variances, weights=counts)))


class _Directions(NamedTuple):
    """So many orthogonal directions, and each row's squared length along them, in units of the noise.

    `persistence` is the least number of rows that count as one draw.
    """

    number: int
    squares: np.ndarray
    persistence: float = 1.0

    @property
    def variance(self) -> float:
        return float(self.squares.mean() / self.number)

    def too_quiet(self, risk: float) -> bool:
        """Noise alone makes the sum of the squares chi-squared, and signal only adds to it."""
        rows = len(self.squares) / max(self.persistence, _rows_per_draw(self.squares))
        freedom = self.number * rows
        # The first few rows may also share their noise with the rows that chose the directions.
        return bool(self.variance < (1 - 4 / rows) * chdtri(freedom, 1 - risk) / freedom)


def _check_variances(rows: np.ndarray, deviations: np.ndarray, data: Dataset) -> None:
    """The earlier half of the rows chooses the quietest directions, and the later half measures them.

    A sample's own least eigenvalues are far too small, and 0 with more columns than rows. These are not.
    """
    noisy, half = np.flatnonzero(deviations), len(rows) // 2
    rows = rows - rows[:half].mean(axis=0)
    white = rows[:, noisy] / deviations[noisy]
    remedy = "Give a lower limit on its standard deviation, in the data's own units"

    column = np.square(white[half:]).mean(axis=0).argmin()
    quietest = _Directions(1, np.square(white[half:, column]), _persistence(white[half:]).mean())
    if quietest.too_quiet(max(_RISK / len(noisy), 1e-15)):
        name, stated = column_phrase(data.label(int(noisy[column]))), deviations[noisy[column]]
        _refuse(f"{name} varies by only {stated * quietest.variance**0.5:.3g}, not {stated:.3g}", remedy)

    views = [white]
    if (clean := rows[:, deviations == 0]).size:
        # The other columns are signal, so what they predict is no noise.
        views.append(white - clean @ np.linalg.lstsq(clean[:half], white[:half])[0])
    for view in views:
        if quiet := [each.variance for each in _quiet_directions(view, half) if each.too_quiet(_RISK)]:
            _refuse(
                f"in some directions it has only {min(quiet) ** 0.5:.1%} of the noise's own deviation",
                f"{remedy}, and none for noise that columns share",
            )


def _quiet_directions(white: np.ndarray, half: int) -> Iterator[_Directions]:
    """Those that the earlier rows do not span, and then with these their 1, 2, 4, ... least axes."""
    earlier, later = white[:half], white[half:]
    if unspanned := max(0, white.shape[1] - half):
        axes = np.linalg.svd(earlier, full_matrices=False).Vh[::-1].T
    else:
        axes = np.linalg.eigh(earlier.T @ earlier).eigenvectors
    scores, rest = later @ axes, np.zeros(len(later))
    if unspanned:
        rest = np.square(later - scores @ axes.T).sum(axis=1)
        yield _Directions(unspanned, rest)
    totals, persistence = np.square(scores).cumsum(axis=1), _persistence(scores)
    for count in {min(2**power, axes.shape[1]) for power in range(axes.shape[1].bit_length() + 1)}:
        yield _Directions(unspanned + count, rest + totals[:, count - 1], persistence[:count].mean())


def _persistence(scores: np.ndarray) -> np.ndarray:
    """For each column, how many times narrower its spectrum is than that of white noise."""
    power = np.square(np.abs(np.fft.fft(scores, axis=0)))
    shares = power / np.maximum(power.sum(axis=0), np.finfo(float).tiny)
    return len(scores) * np.square(shares).sum(axis=0) / 2


def _rows_per_draw(series: np.ndarray) -> float:
    """The integrated autocorrelation: about 1 unless neighbouring rows share their noise."""
    centred = series - series.mean()
    products = np.correlate(centred, centred, "full")[len(series) - 1 :]
    # Where all are alike to rounding, there is no noise for rows to share.
    if np.ptp(series) < 1e-12:
        return 1.0
    return float(2 * products[: np.argmax(products <= 0)].sum() / products[0] - 1)
