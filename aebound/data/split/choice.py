"""Which split suits the data, and why? `choose_split` is the whole decision."""

from dataclasses import dataclass

import numpy as np

from aebound._util.spelling import option
from aebound._util.wording import column_phrase, spellings
from aebound.data.dataset import Dataset
from aebound.data.split.copies import Copies, by_first_appearance, first_rows, joined
from aebound.data.split.independence import (
    categories_recur,
    look_alike,
    mean_squared_difference,
    merely_sorted,
    repeats_are_not_chance,
    rows_look_dependent,
)
from aebound.data.split.left_out_columns import (
    TimeColumn,
    class_runs,
    is_monotone,
    pairs_within,
    repeating_identifiers,
    row_times,
    time_columns,
)
from aebound.data.split.order import Order, find_order, runs_on, turning_directions
from aebound.errors import InputError

MAX_HELD_OUT_ROWS = 10_000
_BLOCKS = 100
# Past this, 100 blocks would be so long that the held-out rows came from only a few of them.
_MAX_BLOCK_ROWS = MAX_HELD_OUT_ROWS // 15
_SPLIT_FOR_ORDER = {"time": "last", "sorted": "blocks", "none": "random"}


@dataclass(frozen=True, eq=False)
class SplitChoice:
    """
    Attributes:
        kind: ``random``, ``blocks``, ``last`` or ``group``.
        units: Each row's unit, counted from 0. If `forward`, later units have larger numbers.
        forward: Whether the last units are the ones to hold out.
        dependent: Whether neighbouring rows are alike, in the file or in time.
        classes: Each row's class, if the file is sorted by class.
        identifier: The column that gave the groups, if the user named none.
        cuts_subjects: Whether an identifier repeats, though the rows are split in another way.
    """

    kind: str
    units: np.ndarray
    forward: bool
    dependent: bool
    classes: np.ndarray | None = None
    identifier: str | None = None
    cuts_subjects: bool = False


def choose_split(dataset: Dataset, copies: Copies, how: str, needed: int) -> SplitChoice:
    """`how` is the split that the user asked for, or ``auto``. Holding rows out takes `needed` units."""
    auto, stream, clocks = how == "auto", dataset.stream, time_columns(dataset)
    # Copies always stay together, so the first row of each family speaks for it.
    families, firsts = copies.families, first_rows(copies.families)
    points = copies.points[firsts]

    # 1. Are neighbours alike, in their values or in the directions in which they vary?
    dependent = rows_look_dependent(dataset.values, firsts) or (stream is not None and stream.dependent)
    if not dependent and (directions := turning_directions(points)) is not None:
        dependent, points = True, directions

    # 2. Are the rows in time order, sorted, or in no order?
    order = _order(dataset, clocks, points, firsts, dependent)
    if order.kind == "sorted" and stream is None and merely_sorted(dataset.values):
        # Such rows are independent draws, and only a random split keeps each side so, as floors need.
        order, dependent = Order("none"), False
    in_time = None
    if auto and order.times is not None and order.classes is None:
        in_time = np.argsort(order.times[families], stable=True)

    # 3. Groups are kept whole: the user's, or else those of an identifier that repeats.
    groups, identifier = dataset.groups, None
    identifiers = repeating_identifiers(dataset, copies.points) if groups is None else {}
    if auto and (identifier := _best_identifier(identifiers, copies.points, in_time, needed)) is not None:
        groups = _with_copies(identifiers[identifier], families)
    if groups is not None:
        units = by_first_appearance(groups)
        starts = first_rows(units)
        # Batches that follow each other in a log are a series too, and the latest are held out.
        serial, times = auto and rows_look_dependent(dataset.values, starts), None
        if in_time is not None and _is_one_log(copies.points[in_time], units[in_time]):
            times = np.unique(units[in_time], return_index=True)[1]
        elif serial:
            times = _order(dataset, clocks, copies.points[starts], starts, dependent=True).times
        if times is not None:
            units = _ranks(times)[units]
        elif identifier is None:
            units = np.unique(groups, return_inverse=True)[1]
        return SplitChoice("group", units, times is not None, dependent or serial, identifier=identifier)

    # 4. Otherwise a series gives its last rows, a sorted file interleaved blocks, and any other random rows.
    kind = _SPLIT_FOR_ORDER[order.kind] if auto else how
    if order.times is not None and not dependent:
        dependent = rows_look_dependent(points, np.argsort(order.times, stable=True))
    if not auto and order.classes is not None:
        order = Order("none")  # A split that was asked for takes the file whole, not class by class.
    if kind != "random":
        ranks = _ranks(order.times) if kind == "last" and order.times is not None else np.arange(copies.count)
        units = _blocks(dataset, firsts, ranks)[families]
    elif stream is None and categories_recur(dataset.values, families):
        units = np.arange(len(families))
    else:
        units = families
    classes = None if order.classes is None else order.classes[families]
    return SplitChoice(kind, units, kind == "last", dependent, classes, cuts_subjects=bool(identifiers))


def why_not_independent(rows: np.ndarray) -> str | None:
    """What shows that rows that are not split are not independent draws, if anything does."""
    if repeats_are_not_chance(rows):
        return "the rows repeat too seldom or too evenly for draws, as in a grid or once repeats are removed"
    copies = Copies.of(rows)
    turning = turning_directions(copies.points[first_rows(copies.families)]) is not None
    if (turning or rows_look_dependent(rows)) and not merely_sorted(rows):
        return "neighbouring rows are alike, so they seem to depend on each other"
    return "some rows are near-copies of others" if copies.radius else None


def held_out_units(given: Dataset, group: str | int | None) -> np.ndarray:
    """What standard errors are taken over in a file of test rows: its groups, its blocks or its rows."""
    if group is not None and given.extras is not None:
        for name in spellings(str(group)):
            if name in given.extras:
                return given.extras[name].str.strip().factorize()[0]
    families = Copies.of(given.values).families
    return _blocks_of(families) if rows_look_dependent(given.values, first_rows(families)) else families


def block_rows(rows: int) -> int:
    """The length of a block in a streamed file of so many rows."""
    return min(_MAX_BLOCK_ROWS, -(-rows // _BLOCKS))


def _blocks(dataset: Dataset, rows: np.ndarray | slice, ranks: np.ndarray) -> np.ndarray:
    """The block of each of these rows. Blocks are numbered in the order of the rows' `ranks`."""
    if dataset.stream is None:
        return _blocks_of(ranks)
    # Blocks of the file, not of the sample, so that a held-out row's neighbours can be kept out too.
    in_file = dataset.source_rows[rows] // block_rows(dataset.stream.rows)
    return np.unique(-in_file if ranks[0] > ranks[-1] else in_file, return_inverse=True)[1]


def _blocks_of(ranks: np.ndarray) -> np.ndarray:
    """Ranks from 0, cut into blocks of consecutive ones."""
    count = int(ranks.max()) + 1
    return ranks * min(count, max(_BLOCKS, -(-count // _MAX_BLOCK_ROWS))) // count


def _ranks(times: np.ndarray) -> np.ndarray:
    """Equal times keep the file's direction."""
    ties = np.arange(len(times)) * (-1 if times[0] > times[-1] else 1)
    return np.argsort(np.lexsort((ties, times)))


def _order(
    dataset: Dataset, clocks: list[TimeColumn], points: np.ndarray, rows: np.ndarray | slice, dependent: bool
) -> Order:
    """The order of these `rows` of the data, from their `points` and from the left-out columns."""
    classes = class_runs(dataset) if dependent else None
    if classes is not None:
        classes = by_first_appearance(classes[rows])
        classes = classes if 0 < classes[-1] < len(classes) / 3 else None
    order = find_order(points, dependent, row_times(clocks, points, rows, dependent), classes)
    if dataset.stream is None or order.times is None or is_monotone(order.times):
        return order
    # A stream can only hold out one end of the file.
    return Order("time", np.arange(len(order.times))) if order.classes is None else Order("sorted")


def _best_identifier(
    found: dict[str, np.ndarray], points: np.ndarray, in_time: np.ndarray | None, needed: int
) -> str | None:
    """The one to split by among these identifiers, if any. A split takes `needed` groups.

    If the rows are a series, `in_time` lists them from the earliest to the latest.
    """
    if in_time is not None:
        found = {name: each for name, each in found.items() if not _time_binds_more(points, each, in_time)}
    counts = {name: int(labels.max()) + 1 for name, labels in found.items()}
    # A few repeats among row numbers must not stand in for the identifier that really groups the rows.
    names = [name for name in found if counts[name] <= len(points) / 2] or list(found)
    usable = [name for name in names if counts[name] >= needed]
    if names and not usable:
        name = max(names, key=counts.__getitem__)
        raise InputError(
            f"Rows that share a value of {column_phrase(name)} must stay on one side of the split, but it "
            f"has only {counts[name]} values, and holding some out needs at least {needed}. Give it more "
            f"data, or, if new rows will have these same values, set {option('split')} to random, blocks "
            "or last."
        )
    # Whole sites keep their patients whole too.
    outermost = [
        a for a in usable if not any(counts[b] < counts[a] and _nests(found[a], found[b]) for b in usable)
    ]
    within = {name: mean_squared_difference(points, pairs_within(found[name])) for name in outermost}
    return min(within, key=within.__getitem__, default=None)


def _nests(inner: np.ndarray, outer: np.ndarray) -> bool:
    return bool((outer[np.unique(inner, return_index=True)[1]][inner] == outer).all())


def _time_binds_more(points: np.ndarray, groups: np.ndarray, in_time: np.ndarray) -> bool:
    """Whether groups overlap in time, and a row is more like its neighbour from another than its own."""
    changes = np.flatnonzero(np.diff(groups[in_time]))
    if len(changes) <= groups.max():
        return False
    neighbours = in_time[changes], in_time[changes + 1]
    own = mean_squared_difference(points, pairs_within(groups))
    return look_alike(points, neighbours) and mean_squared_difference(points, neighbours) < own


def _with_copies(groups: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Join groups that share a row, unless rows recur so often, as categories do, that most would join."""
    rows = np.arange(len(groups))
    if families.max() == rows[-1]:
        return groups
    merged = joined(groups, rows, rows[first_rows(families)][families])
    return merged if merged.max() >= max(groups.max() // 2, min(groups.max(), 5)) else groups


def _is_one_log(points: np.ndarray, groups: np.ndarray) -> bool:
    """Whether these rows, in time order, are one series that the groups cut into stretches."""
    unbroken = np.count_nonzero(np.diff(groups)) == groups.max()
    return bool(unbroken) and rows_look_dependent(points) and runs_on(points, groups)
