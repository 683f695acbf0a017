"""Which size to train next, where every training is costly.

A user's curve tends to have the shape of ours or of PCA's. Against such a guide it is nearly a straight
line, so the secant method finds the target in a few steps.
"""

import math
from collections.abc import Sequence

import numpy as np

from aebound.search.curve import Curve

# After so many calls, neighbours that differ by no more than luck are not told apart.
_ENOUGH_CALLS = 4
_CALLS_BEFORE_BISECTING = 6
# A guess beyond the measured sizes goes no further than this factor.
_FURTHEST = 4
_CLEARLY_SMALLER = 0.8
# With no error to aim at, the search starts where our own model loses this share of the variance.
_USUAL_LOSS = 0.1


def next_size(curve: Curve, sizes: Sequence[int], own: np.ndarray) -> int | None:
    """One of the ascending `sizes`, or None once the answer is settled. `own` is indexed by size."""
    passing = curve.answer
    failing = curve.below(passing or math.inf)
    untried = np.array([size for size in sizes if failing < size < (passing or math.inf)])
    goal, calls = curve.goal, len(curve.points)
    if calls and (below := _second_opinion(curve, sizes, own, settled=not len(untried))):
        return below
    if not len(untried):
        return None
    if not calls:
        limit = goal.limit if goal.by_error else _USUAL_LOSS * own[0]
        return _first(untried, own.take(untried, mode="clip") <= max(limit, own.min()))
    if passing and failing:
        gap = curve.excess(failing) - curve.excess(passing)
        if calls >= _ENOUGH_CALLS and gap <= goal.training_luck(curve.points[passing]):
            return None
        if calls >= _CALLS_BEFORE_BISECTING:
            return int(untried[len(untried) // 2])
        nearest = [failing, passing]
    else:
        nearest = sorted(curve.points, reverse=not passing)[:2]
        reach = np.abs(np.log(untried / nearest[0]))
        untried = untried[reach <= max(math.log(_FURTHEST), reach.min())]
    return _first(untried, _on_secant(curve, nearest, untried, own) <= 0)


def _second_opinion(curve: Curve, sizes: Sequence[int], own: np.ndarray, *, settled: bool) -> int | None:
    """A size below all that were tried, where a failure may not speak for the smaller sizes."""
    least, *others = sorted(curve.points)
    smaller = np.array([size for size in sizes if size < least])
    if not len(smaller) or not others or curve.excess(least) <= 0:
        return None
    if curve.answer is None:
        # The model does worse with more units, so it may do better with fewer.
        worsens = settled and curve.excess(least) < min(map(curve.excess, others))
        return _first(smaller, smaller >= least / math.sqrt(2)) if worsens else None
    if curve.answer != others[0] or not curve.goal.by_error:
        return None
    # The only failure may be a run that went wrong, if the next size passes with much to spare.
    passes = _on_secant(curve, [curve.answer], smaller, own) <= 0
    size = _first(smaller, passes)
    return size if passes.any() and size <= _CLEARLY_SMALLER * least else None


def _first(sizes: np.ndarray, passes: np.ndarray) -> int:
    """The first that should pass or, if none should, the last."""
    return int(sizes[passes.argmax() if passes.any() else -1])


def _on_secant(curve: Curve, known: Sequence[int], sizes: np.ndarray, own: np.ndarray) -> np.ndarray:
    """How far each of `sizes` is expected to be from passing, going by one or two `known` sizes."""
    goal, every = curve.goal, np.concatenate([known, sizes])
    losses = np.array([curve.points[size].loss for size in known])
    if not goal.by_error:
        guide, heights = -np.log(every), losses - goal.limit
        slope = abs(heights[0]) / math.log(2) or 1.0
    else:

        def level(errors: np.ndarray | float) -> np.ndarray:
            # Errors far below the target's are all alike, and their ratios would be noise.
            return np.log(errors + (goal.limit / 10 or 1.0))

        ours, linear = (level(each.take(every, mode="clip")) for each in (own, curve.folds.pca_curve))
        lag = linear[0] - ours[0]
        toward_pca = np.clip((level(losses[0]) - ours[0]) / lag, 0, 1) if lag > 0 else 0
        # A slight fall with the size keeps the guide from lying flat where our own model is exact.
        guide = ours + toward_pca * (linear - ours) - 0.1 * np.log(every)
        heights, slope = level(losses) - level(goal.limit), 1.0
    if len(known) > 1:
        slope = max(0.0, (heights[1] - heights[0]) / (guide[1] - guide[0]))
    return heights[0] + slope * (guide[len(known) :] - guide[0])
