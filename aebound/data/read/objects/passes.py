"""Sources that are computed anew on each pass, and may then give their rows in another order."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from aebound.errors import InputError

SHUFFLED = (
    "The rows come shuffled, so they were put into a fixed order. "
    "If their order matters, as in a time series, turn the shuffling off."
)
VARYING = "The rows differ on each pass. One pass was read, so another run may give another result."

_CHANCE_OF_MISSING = 1e-4
_MOST_PASSES, _PASSES_WITH_NOTHING_NEW = 30, 3


def passes_to_compare(pieces: int) -> int:
    """How many more passes show a shuffle of so many pieces. A few may keep their order by chance."""
    return math.ceil(-math.log(_CHANCE_OF_MISSING) / math.lgamma(pieces + 1)) if pieces > 1 else 1


def in_lasting_order(
    rows: np.ndarray, later: Iterator[np.ndarray], batches: int, batch_size: int, *, shuffled: bool
) -> tuple[np.ndarray, tuple[str, ...]]:
    """The first pass, if the `later` ones repeat it. If they shuffle it, an order that the rows alone fix."""
    compared = islice(later, passes_to_compare(batches if batches > 1 else len(rows)))
    other = next((other for other in compared if not np.array_equal(rows, other, equal_nan=True)), None)
    if other is None:
        if not shuffled:
            return rows, ()
        other = rows
    seen, second = _counted(rows), _counted(other)
    new = (second - seen).total()
    if new >= min(batch_size, len(other)) or (other.dtype, other.shape) != (rows.dtype, rows.shape):
        return rows, (VARYING,)
    if new and not _completed(seen, second, later, len(rows) + batch_size):
        return rows, (VARYING,)
    # Sorted rows would look like a series.
    ordered = np.frombuffer(b"".join(sorted(seen.elements())), rows.dtype).reshape(-1, *rows.shape[1:])
    return np.random.default_rng(0).permutation(ordered), (SHUFFLED,)


def _counted(rows: np.ndarray) -> Counter[bytes]:
    return Counter(row.tobytes() for row in rows)


def _completed(seen: Counter[bytes], second: Counter[bytes], later: Iterator[np.ndarray], most: int) -> bool:
    """Add the rows that `seen` lost with a short last batch. A shuffle drops other ones on each pass."""
    seen |= second
    quiet = 0
    for rows in islice(later, _MOST_PASSES):
        before = seen.total()
        seen |= _counted(rows)
        quiet = quiet + 1 if seen.total() == before else 0
        if quiet == _PASSES_WITH_NOTHING_NEW or seen.total() >= most:
            break
    return quiet == _PASSES_WITH_NOTHING_NEW


def require_order(notes: Iterable[str]) -> None:
    """Refuse a source with these notes, where a result must be matched with each of its rows."""
    if {SHUFFLED, VARYING} & set(notes):
        raise InputError(
            "The rows are shuffled, or change on each pass, so results could not be matched with them. "
            "Turn off shuffling and augmentation, or sort the rows, or pass them as one array."
        )
