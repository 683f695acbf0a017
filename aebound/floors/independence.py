"""Whether rows can be taken for independent draws, as a certified floor needs."""

import numpy as np

from aebound.data import rows_look_dependent
from aebound.data.split.repeats import repeats_are_not_chance
from aebound.data.split.sorting import merely_sorted
from aebound.data.split.units import Copies

DEPENDENT = "the rows depend on each other"


def why_not_independent(rows: np.ndarray) -> str | None:
    """What shows that these rows are not independent draws, if anything does."""
    if repeats_are_not_chance(rows):
        return "the rows repeat too seldom or too evenly for draws, as in a grid or once repeats are removed"
    if rows_look_dependent(rows) and not merely_sorted(rows):
        return "neighbouring rows are alike, so they seem to depend on each other"
    if Copies.of(rows).radius:
        return "some rows are near-copies of others"
    return None
