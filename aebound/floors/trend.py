"""Tell a lasting rise of the validation error from noise, spikes and restarts.

Every window is a share of the run so far, and every threshold is measured on the curve. So the answer depends
little on how often it is validated, and not at all on its units. docs/research/your-own.md has the rates.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_LEAST_WINDOW, _WINDOW_SHARE = 5, 1 / 6
_MOST_POINTS = 240
_DEVIATIONS = 5.0
_LEAST_RISE = 0.05
# The median size of a second difference of white noise, in standard deviations.
_MEDIAN_BEND = 0.6745 * 6**0.5


class _Point(NamedTuple):
    epoch: int
    training: float
    validation: float
    alarm_above: float | None


class Trend:
    """The errors of one run, as they come."""

    def __init__(self) -> None:
        self._points: list[_Point] = []

    def add(self, epoch: int, training: float, validation: float) -> None:
        points = self._points
        # A run that goes back to a checkpoint leaves its later epochs behind.
        while points and points[-1].epoch > epoch:
            points.pop()
        # A loop may pass its last validation error at every step, until it has a new one.
        if points and points[-1].validation == validation:
            return
        level = points[-1].alarm_above if points else None
        if level is not None and validation <= level:
            level = None
        points.append(_Point(epoch, training, validation, level))
        stride = -(-len(points) // _MOST_POINTS)
        if level is None and len(points) % stride == 0:
            curves = np.array([(point.training, point.validation) for point in points[::-stride]])
            points[-1] = points[-1]._replace(alarm_above=_level_left_behind(*curves[::-1].T))

    @property
    def rising(self) -> bool:
        """True from the epoch at which the rise is clear, until the error is back at its best level."""
        return bool(self._points) and self._points[-1].alarm_above is not None


def _level_left_behind(training: np.ndarray, validation: np.ndarray) -> float | None:
    """The best level of the validation error, if it has since risen for good."""
    width = max(_LEAST_WINDOW, round(_WINDOW_SHARE * len(validation)))
    if len(validation) < 2 * width:
        return None
    levels = _running_medians(validation, width)
    best = int(levels[:-width].argmin())
    level, recent = float(levels[best]), validation[-width:]
    if recent.min() <= level:
        return None
    noise = _noise(validation, width)
    # A loss may have an offset, so its size alone could make every rise look slight. A negative one has.
    size = min(level, validation.max() - level) if level > 0 else levels.max() - level
    if np.quantile(recent, 0.25) - level <= max(_DEVIATIONS * noise, _LEAST_RISE * size):
        return None
    # After a spike or a restart, the error is on its way back down.
    earlier, later = np.array_split(recent, 2)
    if np.median(earlier) - np.median(later) > 2 * noise:
        return None
    # Where the training error rose too, the optimiser is at fault.
    training_levels = _running_medians(training, width)
    if training_levels[-1] - training_levels[best] > _noise(training, width):
        return None
    return level


def _running_medians(values: np.ndarray, width: int) -> np.ndarray:
    return np.median(sliding_window_view(values, width), axis=1)


def _noise(values: np.ndarray, width: int) -> float:
    """How far the mean of `width` values strays from a smooth curve. Correlated noise averages out less."""
    # The first descent bends so sharply that it would pass for noise, as would any curve over long spans.
    values = values[len(values) // 4 :]
    span = max(1, len(values) // 8)
    means = sliding_window_view(values, span).mean(axis=1)
    # One estimate from so few values is often too low. The last one sees slow wandering best.
    slow = _bend(values, max(1, round(len(values) / 6))) / span**0.25
    return max(_bend(values, 1) / width**0.5, _bend(means, span), slow)


def _bend(values: np.ndarray, lag: int) -> float:
    bends = values[2 * lag :] - 2 * values[lag:-lag] + values[: -2 * lag]
    return float(np.median(np.abs(bends))) / _MEDIAN_BEND
