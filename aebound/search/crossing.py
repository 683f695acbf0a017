"""Which sizes to fine-tune, so as to find the smallest that meets a target in few runs."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence

import numpy as np

# Before any evidence: fine-tuning leaves about this share of the ordered run's error.
_USUAL_GAIN = 0.65
# An error falls about as this power of the steps, so a shorter ordered run leaves more to gain.
_GAIN_PER_LENGTH = 0.2
# Where the curve is flat that share says little, but fine-tuning seldom divides the size by more than this.
_MOST_SHRINKING = 2.5
# A run that continues another leaves about this share of its error, so the next size can be bolder.
_FURTHER_GAIN = 0.95
# After this many runs the curve has proved a poor guide, and doubling strides take over.
_GUIDED_RUNS = 4
# A size that missed by less gets another run: after its neighbour's, or once right after its own.
_NEAR_MISS, _VERY_NEAR_MISS = 1.03, 1.01


def predicted_errors(
    sizes: Sequence[int], ordered: Mapping[int, float], tuned: Mapping[int, float]
) -> np.ndarray:
    """What fine-tuning would reach: the ordered run's curve, scaled to pass through the tuned errors."""

    def log_curve(at: Sequence[int], errors: Mapping[int, float]) -> np.ndarray:
        known = sorted(errors)
        return np.interp(at, known, np.log([max(errors[size], 1e-300) for size in known]))

    if not tuned:
        return _USUAL_GAIN * np.exp(log_curve(sizes, ordered))
    anchors = sorted(tuned)
    gains = log_curve(anchors, tuned) - log_curve(anchors, ordered)
    return np.exp(log_curve(sizes, ordered) + np.interp(sizes, anchors, gains))


def find_crossing(
    sizes: Sequence[int],
    ordered: Mapping[int, float],
    known_to_pass: int | None,
    max_error: float,
    tune: Callable[[int], float],
    ordered_share: float = 1.0,
) -> dict[int, float]:
    """Call `tune` until a size that passes stands next to one that fails even when tuned.

    Args:
        sizes: The ascending candidates.
        ordered: The ordered run's errors, at some or all of them.
        known_to_pass: The smallest candidate that passes already, if any does.
        ordered_share: The length of the ordered run, as a share of a fine-tuning's.

    Returns:
        The error at each size that was tuned.
    """
    tuned: dict[int, float] = {}
    low, high = 0, len(sizes) if known_to_pass is None else bisect_left(sizes, known_to_pass)
    tried: list[int] = []
    passed = False

    def next_position() -> int:
        if len(tuned) >= _GUIDED_RUNS:
            stride, middle = 2 ** (len(tuned) - _GUIDED_RUNS), (low + high) // 2
            return max(middle, high - stride) if passed else min(middle, low + stride - 1)
        hope = (_FURTHER_GAIN if passed else 1) if tuned else ordered_share**_GAIN_PER_LENGTH
        promising = hope * predicted_errors(sizes[low:high], ordered, tuned) <= max_error
        if not tuned:
            enough = min((size for size, error in ordered.items() if error <= max_error), default=0)
            promising &= _MOST_SHRINKING * np.array(sizes[low:high]) >= enough
        return low + int(promising.argmax()) if promising.any() else high - 1

    def deserves_another_run(size: int) -> bool:
        # Runs build on each other, so a size that was tried before its neighbour had less training than it.
        if size != tried[-1]:
            return tuned[size] <= _NEAR_MISS * max_error
        return tried.count(size) == 1 and tuned[size] <= _VERY_NEAR_MISS * max_error

    while low < high or (high > 0 and deserves_another_run(sizes[high - 1])):
        position = next_position() if low < high else high - 1
        tried.append(size := sizes[position])
        tuned[size] = min(tuned.get(size, np.inf), tune(size))
        passed = tuned[size] <= max_error
        high = position if passed else high
        failed = [bisect_left(sizes, other) + 1 for other, error in tuned.items() if error > max_error]
        low = max((after for after in failed if after <= high), default=0)
    return tuned
