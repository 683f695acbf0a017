"""The search: go down the ladder, then measure between two rungs until the answer has a failing neighbour."""

from collections.abc import Sequence
from itertools import count, groupby

from aebound.search.curve import Curve
from aebound.search.ladder import Ladder
from aebound.training.plan import ladder_top, rungs

# A list that is no longer than this is measured whole.
_SHORT_LIST = 16
# A step down that raises the network's error by this factor is no luck: it has run short of units.
_CLEAR_RISE = 1.2
_GUESSES_BEFORE_BISECTING = 3


def descend(curve: Curve, ladder: Ladder, sizes: Sequence[int], *, listed: bool, answer_only: bool) -> None:
    """Fill `curve`, so that its answer is the smallest of the ascending `sizes` that meets the target."""

    def measure(size: int) -> None:
        curve.add(size, ladder.at(size))
        ladder.release(but_below=[size, curve.answer or size])

    def clearly_fails(size: int, above: int) -> bool:
        own, upper = ladder.at(size), ladder.at(above)
        rose = own is None or (upper is not None and own.error > _CLEAR_RISE * upper.error)
        return (rose or not curve.goal.by_error) and curve.excess(size) > curve.margin(size)

    shown = sizes if listed and len(sizes) <= _SHORT_LIST else _one_for_each_rung(sizes, ladder.widest)
    for _, group in groupby(shown, ladder_top):
        downward = sorted(group, reverse=True)
        ladder.expect(downward)
        for above, size in zip([0, *downward], downward, strict=False):
            measure(size)
            if answer_only and above and clearly_fails(size, above):
                break
        if curve.answer and (answer_only or not listed):
            break

    for attempt in count():
        answer = curve.answer or 0
        between = [size for size in sizes if curve.below(answer) < size < answer]
        if not between:
            return
        failing = int((curve.predicted(between) > curve.goal.limit).sum())
        guess = max(0, failing - 1) if attempt < _GUESSES_BEFORE_BISECTING else len(between) // 2
        measure(between[guess])


def _one_for_each_rung(sizes: Sequence[int], widest: int) -> list[int]:
    """For each rung, the largest size that it or a branch from it gives."""

    def rung_over(size: int) -> int:
        return min((rung for rung in rungs(size, widest) if rung >= size), default=0)

    return [max(group) for _, group in groupby(sizes, rung_over)]
