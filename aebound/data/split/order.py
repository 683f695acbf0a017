"""How do the rows change along the file: as a series in time, in steps between classes, or not at all?"""

import heapq
import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from aebound._util.blocks import sample_rows
from aebound.data.split.independence import (
    MIN_CORRELATION,
    mean_squared_difference,
    ordered_columns,
    sample_pairs,
    successive,
)

DRIFT = "The data drifts: later rows differ from earlier ones, so rows from later still may keep less."
# A column with fewer values orders too little to be a clock, or the key of a sort.
MIN_TIMES = 10

_SAMPLE_ROWS = 8000
_MOST_CUTS = 100
_MAIN_CUTS_SHARE = 0.8
# A step has an abruptness of 1, a random walk about a third, and a trend an eighth.
_MIN_ABRUPTNESS = 0.75
_STRETCHES = 20
_LONGEST_LAG = 20
_MOST_BREAK = 1 / 3
_MIN_TURNING, _MIN_TURNING_ROWS, _TURNING_AXES = 0.15, 100, 10
_PAIRS_PER_ROW = 2

_DRIFT_RATIO, _DRIFT_STRETCHES, _DRIFT_SAMPLE_ROWS = 1.5, 8, 4000
_MIN_STRETCH_ROWS = 3
# Of the variance. An error below it matters to no usual target.
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True, eq=False)
class Order:
    """
    Attributes:
        times: For rows in time order, a number for each that is larger for later rows.
        classes: For rows sorted by class, each row's class.
    """

    kind: Literal["none", "sorted", "time"]
    times: np.ndarray | None = None
    classes: np.ndarray | None = None


def find_order(
    points: np.ndarray, dependent: bool, times: np.ndarray | None, classes: np.ndarray | None
) -> Order:
    """The order of these points.

    Args:
        dependent: Whether neighbouring rows are alike.
        times: The rows' times, if left-out columns give them.
        classes: The values of a left-out column that each fill one unbroken run of rows, if there is one.
    """
    positions = np.arange(len(points))
    timed = times is not None
    if not dependent:
        return Order("time", times) if timed else Order("none")
    if classes is not None and runs_on(points, classes):
        classes = None
    steps = _steps(points)
    by_class = classes is not None and _neighbour_correlation(points, classes) < MIN_CORRELATION
    # Beside a column of times, the classes must also show as steps: any label of a period fits a trend.
    if timed and not (by_class and steps is not None):
        return Order("time", times)
    if by_class or (classes is not None and steps is not None):
        return Order("sorted", classes=classes)
    if steps is not None:
        return Order("sorted", classes=np.searchsorted(steps, positions, side="right"))
    if classes is not None:
        # Each class is a series of its own, so each gives its last rows.
        starts = np.searchsorted(classes, classes)
        return Order("time", (positions - starts + 0.5) / np.bincount(classes)[classes], classes)
    stretches = positions * min(_STRETCHES, len(points) // 5 + 1) // len(points)
    if _has_sorted_column(points) and _neighbour_correlation(points, stretches) < MIN_CORRELATION:
        return Order("sorted")
    return Order("time", positions)


def runs_on(points: np.ndarray, runs: np.ndarray) -> bool:
    """Whether rows go on from one run into the next much as they do within a run, as in one log.

    On a scale from rows within a run to rows at random, those across a cut must lie in the first third.
    """
    cuts = np.flatnonzero(np.diff(runs)) + 1
    if not len(cuts):
        return False
    lag = int(np.clip(np.median(np.diff(cuts, prepend=0, append=len(runs))) // 8, 1, _LONGEST_LAG))
    crossing = runs[lag:] != runs[:-lag]
    if crossing.all():
        return False
    across, within = np.flatnonzero(crossing), np.flatnonzero(~crossing)
    shuffled = np.arange(len(runs)), np.random.default_rng(0).permutation(len(runs))
    usual, at_cuts, at_random = (
        mean_squared_difference(points, pairs)
        for pairs in ((within, within + lag), (across, across + lag), shuffled)
    )
    return at_cuts - usual < _MOST_BREAK * (at_random - usual)


def ticks_evenly(column: np.ndarray) -> bool:
    """Whether a column that is in order moves as a clock does: by even steps, after even numbers of rows.

    Sorted draws rise by steps as uneven as an exponential variable's, or tie in runs of uneven length.
    """
    steps = np.diff(column)
    ticks = np.flatnonzero(steps)
    if len(ticks) < 2:
        return False
    shortest, longest = np.quantile(np.diff(ticks), [0.1, 0.9])
    return bool(longest - shortest <= 1 and steps[ticks].std() <= 0.8 * abs(steps[ticks].mean()))


def turning_directions(points: np.ndarray) -> np.ndarray | None:
    """Where the directions in which rows vary change along the file: features whose mean changes with them.

    The test is the squared cosine between rows within a tenth of the file, against that of rows at random.
    """
    if len(points) < _MIN_TURNING_ROWS:
        return None
    rng = np.random.default_rng(0)
    lags = rng.integers(1, len(points) // 10, min(_PAIRS_PER_ROW * len(points), _SAMPLE_ROWS))
    starts = rng.integers(len(points) - lags)
    mean = points[starts].mean(axis=0, dtype=np.float64)
    first, second = (_unit_length(points[side] - mean) for side in (starts, starts + lags))
    weights, axes = _principal_axes(first)
    usual = np.square(second @ axes) @ weights
    excess = np.vecdot(first, second) ** 2 - usual
    chance = 5 * float(excess.std()) / math.sqrt(len(excess))
    if float(excess.mean()) <= max(_MIN_TURNING * float(usual.mean()), chance):
        return None
    axes = axes[:, -_TURNING_AXES:]
    leading = _unit_length(points @ axes - mean @ axes).astype(np.float32)
    these, those = np.triu_indices(leading.shape[1])
    return leading[:, these] * leading[:, those]


def drifts(earlier: np.ndarray, later: np.ndarray) -> bool:
    """Whether PCA of the `earlier` points does clearly worse on the `later` ones, at any size from 0.

    The yardstick is its error on each eighth of the earlier points, when fitted to the other seven. The
    later error must be 1.5 times their median, and above all but the two at the ends, which drift too.
    """
    earlier, later = (
        side[sample_rows(len(side), _DRIFT_SAMPLE_ROWS)].astype(np.float64) for side in (earlier, later)
    )
    if min(len(earlier) // _DRIFT_STRETCHES, len(later)) < _MIN_STRETCH_ROWS:
        return False
    stretches = np.array_split(np.arange(len(earlier)), _DRIFT_STRETCHES)
    usual = np.array([_pca_errors(np.delete(earlier, rows, axis=0), earlier[rows]) for rows in stretches])
    typical = np.median(usual, axis=0)
    limit = np.maximum(_DRIFT_RATIO * typical, usual[1:-1].max(axis=0))
    return bool((_pca_errors(earlier, later) > limit + _NEGLIGIBLE * typical[0]).any())


def _pca_errors(fitted: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    mean = fitted.mean(axis=0)
    scores: np.ndarray = (held_out - mean) @ _principal_axes(fitted - mean)[1]
    return np.square(scores).mean(axis=0).cumsum()[::-1]


def _principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean squares of the rows along their principal axes, smallest first, and those axes as columns."""
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    return variances, axes


def _unit_length(points: np.ndarray) -> np.ndarray:
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-30)


def _steps(points: np.ndarray) -> np.ndarray | None:
    """The rows at which new classes start, or None if the rows change gradually, as a series does."""
    sampled = sample_rows(len(points), _SAMPLE_ROWS)
    points = points[sampled].astype(np.float64)
    # Without this, a few glitches would be all that changes.
    points = points.clip(*np.quantile(points, [0.002, 0.998], axis=0))
    points -= points.mean(axis=0)
    sums = np.vstack([np.zeros(points.shape[1]), points.cumsum(axis=0)])
    if not (gains := _cuts(sums)):
        return None
    # Enough cuts would follow any curve, so only the main ones are judged.
    explained = np.cumsum(list(gains.values()))
    main = int(np.searchsorted(explained, _MAIN_CUTS_SHARE * explained[-1])) + 1
    edges = np.array([0, *sorted(list(gains)[:main]), len(points)])
    rows = np.diff(edges)
    # A series with a short memory jumps too, but its neighbours tell more than its stretches do.
    remaining = _neighbour_correlation(points, np.repeat(np.arange(len(rows)), rows))
    share = explained[main - 1] / np.square(points).sum()
    if remaining * (1 - share) > share / 2 or _abruptness(sums, edges) < _MIN_ABRUPTNESS:
        return None
    return sampled[sorted(gains)]


def _abruptness(sums: np.ndarray, edges: np.ndarray) -> float:
    """The share of the change from one stretch to the next that the eighths beside their cut already show."""
    rows, cuts = np.diff(edges), edges[1:-1]

    def change(lengths: np.ndarray) -> np.ndarray:
        before, after = lengths[:-1], lengths[1:]
        later: np.ndarray = (sums[cuts + after] - sums[cuts]) / after[:, None]
        earlier: np.ndarray = (sums[cuts] - sums[cuts - before]) / before[:, None]
        return later - earlier

    whole, close = change(rows), change(np.maximum(rows // 8, 1))
    weights: np.ndarray = 1 / rows
    weighted: np.ndarray = whole / (weights[:-1] + weights[1:])[:, None]
    return float(np.vdot(weighted, close)) / float(np.vdot(weighted, whole))


def _cuts(sums: np.ndarray) -> dict[int, float]:
    """Where the mean changes by more than chance, and the sum of squares that each cut explains in turn.

    `sums` are the running totals of the rows.
    """
    differences = np.diff(sums, 2, axis=0)
    # The steps themselves are no noise.
    squares = np.vecdot(differences, differences)
    differences = differences[squares <= 10 * np.median(squares)]
    variances = _principal_axes(differences)[0] / 2
    noise, widest = float(variances.sum()), float(variances[-1])
    # What noise alone rarely exceeds at any of the rows (Laurent and Massart's bound for a sum of squares).
    odds = math.log(len(sums))
    chance = noise + 2 * math.hypot(*variances) * math.sqrt(odds) + 2 * widest * odds

    def best(start: int, stop: int) -> tuple[float, int, int, int]:
        if stop - start < 2:
            return 0.0, start, start, stop
        before, rows = np.arange(1, stop - start), stop - start
        expected: np.ndarray = np.outer(before / rows, sums[stop] - sums[start])
        excess: np.ndarray = sums[start + 1 : stop] - sums[start] - expected
        balance: np.ndarray = before * (rows - before) / rows
        gains: np.ndarray = np.vecdot(excess, excess) / balance
        return -gains.max(), start + 1 + int(gains.argmax()), start, stop

    cuts: dict[int, float] = {}
    waiting = [best(0, len(sums) - 1)]
    while -waiting[0][0] > chance and len(cuts) < _MOST_CUTS:
        loss, cut, start, stop = heapq.heappop(waiting)
        cuts[cut] = -loss
        for side in pairwise((start, cut, stop)):
            heapq.heappush(waiting, best(*side))
    return cuts


def _neighbour_correlation(points: np.ndarray, stretches: np.ndarray) -> float:
    """A row's correlation with the next, about the mean of their stretch. `stretches` count up from 0."""
    rows = np.bincount(stretches)
    means = np.add.reduceat(points, rows.cumsum() - rows, dtype=np.float64) / rows[:, None]
    pairs = sample_pairs(successive(np.arange(len(points))))
    first, second = points[pairs] - means[stretches[pairs]]
    variance = float(np.vdot(first, first) + np.vdot(second, second)) / 2
    return float(np.vdot(first, second)) / max(variance, 1e-30)


def _has_sorted_column(points: np.ndarray) -> bool:
    columns = (points[:, column] for column in ordered_columns(points))
    return any(np.count_nonzero(np.diff(each)) >= MIN_TIMES and not ticks_evenly(each) for each in columns)
