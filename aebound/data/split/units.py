"""Which rows belong together, and so how they must be split."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aebound.data.dataset import Dataset
from aebound.data.split.clues import TimeColumn, class_runs, time_columns
from aebound.data.split.copies import by_first_appearance, joined, near_copies
from aebound.data.split.dependence import distinct_row_ids, rows_look_dependent
from aebound.data.split.groups import find_groups, repeating_identifiers
from aebound.data.split.order import Order, find_order, runs_on, turning_directions
from aebound.data.split.repeats import categories_recur
from aebound.data.split.sketch import Sketch
from aebound.data.split.sorting import merely_sorted
from aebound.data.split.times import row_times

MAX_HELD_OUT_ROWS = 10_000
_BLOCKS = 100
# Past this, 100 blocks would be so long that the held-out rows came from only a few of them.
_MAX_BLOCK_ROWS = MAX_HELD_OUT_ROWS // 15


@dataclass(frozen=True, eq=False)
class Copies:
    """
    Attributes:
        points: The rows, through `sketch`.
        families: An integer for each row, shared by its copies and near-copies, in order of first appearance.
        radius: The distance between points that makes them near-copies; 0 if only exact copies were found.
    """

    sketch: Sketch
    points: np.ndarray
    families: np.ndarray
    radius: float

    @classmethod
    def of(cls, values: np.ndarray) -> Copies:
        sketch, ids = Sketch.fit(values), distinct_row_ids(values)
        points = sketch.apply(values)
        families, radius = near_copies(points[_firsts(ids)], sketch.graded)
        return cls(sketch, points, families[ids], radius)

    @property
    def count(self) -> int:
        return int(self.families.max()) + 1

    def near(self, rows: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """A function that marks, among other values, the near-copies of these rows."""
        from scipy.spatial import KDTree

        tree, sketch, radius = KDTree(self.points[rows]), self.sketch, self.radius
        # Copies lie well inside the radius, so a quick, approximate search finds them.
        return lambda values: np.isfinite(
            tree.query(sketch.apply(values), eps=1, distance_upper_bound=radius)[0]
        )


@dataclass(frozen=True, eq=False)
class Units:
    """Sets of rows that a split never cuts.

    Attributes:
        labels: Each row's unit, counted from 0. If `forward`, later units have larger numbers.
        kind: ``random``, ``blocks``, ``last`` or ``group``.
        forward: Whether the last units are the ones to hold out.
        dependent: Whether neighbouring rows are alike, in the file or in time.
        classes: Each row's class, if the file is sorted by class.
        identifier: The column that gave the groups, if the user named none.
        related: Whether an identifier repeats, though the rows are split in another way.
    """

    labels: np.ndarray
    kind: str
    forward: bool
    dependent: bool
    copies: Copies
    classes: np.ndarray | None = None
    identifier: str | None = None
    related: bool = False


def find_units(dataset: Dataset, how: str, needed: int) -> Units:
    """`how` is the user's choice of split, which takes `needed` units."""
    copies, stream = Copies.of(dataset.values), dataset.stream
    families, firsts = copies.families, _firsts(copies.families)
    dependent = rows_look_dependent(dataset.values[firsts]) or (stream is not None and stream.dependent)

    clocks, points = time_columns(dataset), copies.points[firsts]
    if not dependent and (directions := turning_directions(points)) is not None:
        dependent, points = True, directions
    order = _order(dataset, clocks, points, firsts, dependent)
    if order.kind == "sorted" and stream is None and merely_sorted(dataset.values):
        # Such rows are independent draws, and only a random split keeps each side so, as floors need.
        order, dependent = Order("none"), False

    in_time = None
    if how == "auto" and order.times is not None and order.classes is None:
        in_time = np.argsort(order.times[families], stable=True)
    identifier, groups = None, dataset.groups
    identifiers = repeating_identifiers(dataset, copies.points) if groups is None else {}
    if how == "auto" and (found := find_groups(identifiers, copies.points, in_time, needed)):
        identifier, groups = found[0], _with_copies(found[1], families)
    if groups is not None:
        groups = by_first_appearance(groups)
        starts = _firsts(groups)
        # Batches that follow each other in a log are a series too.
        serial = how == "auto" and rows_look_dependent(dataset.values[starts])
        if in_time is not None and _is_one_log(copies.points[in_time], groups[in_time]):
            order = Order("time", np.unique(groups[in_time], return_index=True)[1])
        else:
            order = (
                _order(dataset, clocks, copies.points[starts], starts, serial) if serial else Order("none")
            )
        if order.times is not None:
            groups = _ranks(order.times)[groups]
        elif identifier is None:
            groups = np.unique(np.asarray(dataset.groups), return_inverse=True)[1]
        return Units(groups, "group", order.kind == "time", dependent or serial, copies, None, identifier)

    kind = how if how != "auto" else {"none": "random", "sorted": "blocks", "time": "last"}[order.kind]
    if order.times is not None and not dependent:
        dependent = rows_look_dependent(points[np.argsort(order.times, stable=True)])
    if how != "auto":
        order = order if order.classes is None else Order("none")
    labels = families
    if kind == "random" and stream is None and categories_recur(dataset.values, families):
        labels = np.arange(len(families))
    if kind != "random":
        ranks = _ranks(order.times) if kind == "last" and order.times is not None else np.arange(copies.count)
        labels = blocks_of(ranks)[families]
        if stream is not None:
            # Blocks of the file, not of the sample, so that a held-out row's neighbours can be kept out too.
            in_file = dataset.source_rows[firsts] // block_rows(stream.rows)
            labels = np.unique(in_file * (-1 if ranks[0] > ranks[-1] else 1), return_inverse=True)[1][
                families
            ]
    classes = order.classes[families] if order.classes is not None else None
    return Units(labels, kind, kind == "last", dependent, copies, classes, related=bool(identifiers))


def blocks_of(ranks: np.ndarray) -> np.ndarray:
    """Ranks from 0, cut into blocks of consecutive ones."""
    count = int(ranks.max()) + 1
    return ranks * min(count, max(_BLOCKS, -(-count // _MAX_BLOCK_ROWS))) // count


def block_rows(rows: int) -> int:
    """The length of a block in a streamed file of so many rows."""
    return min(_MAX_BLOCK_ROWS, -(-rows // _BLOCKS))


def _is_one_log(points: np.ndarray, groups: np.ndarray) -> bool:
    """Whether these rows, in time order, are one series that the groups cut into stretches."""
    unbroken = np.count_nonzero(np.diff(groups)) == groups.max()
    return bool(unbroken) and rows_look_dependent(points) and runs_on(points, groups)


def _order(
    dataset: Dataset, clocks: list[TimeColumn], points: np.ndarray, rows: np.ndarray | slice, dependent: bool
) -> Order:
    classes = class_runs(dataset) if dependent else None
    if classes is not None:
        classes = by_first_appearance(classes[rows])
        classes = classes if 0 < classes[-1] < len(classes) / 3 else None
    order = find_order(points, dependent, row_times(clocks, points, rows, dependent), classes)
    if (
        dataset.stream is not None
        and order.times is not None
        and len(set(np.sign(np.diff(order.times))) - {0}) > 1
    ):
        # A stream can only hold out one end of the file.
        return Order("time", np.arange(len(order.times))) if order.classes is None else Order("sorted")
    return order


def _with_copies(groups: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Join groups that share a row, unless rows recur so often, as categories do, that most would join."""
    rows = np.arange(len(groups))
    if families.max() == rows[-1]:
        return groups
    merged = joined(groups, rows, rows[_firsts(families)][families])
    return merged if merged.max() >= max(groups.max() // 2, min(groups.max(), 5)) else groups


def _firsts(labels: np.ndarray) -> np.ndarray | slice:
    """The first row of each label, for labels in order of first appearance."""
    return slice(None) if labels[-1] == len(labels) - 1 else np.unique(labels, return_index=True)[1]


def _ranks(times: np.ndarray) -> np.ndarray:
    """Equal times keep the file's direction."""
    ties = np.arange(len(times)) * (-1 if times[0] > times[-1] else 1)
    return np.argsort(np.lexsort((ties, times)))
