"""Choose the identifier whose rows must stay together."""

import numpy as np

from aebound._util.blocks import sample_rows
from aebound._util.wording import column_phrase
from aebound.data.dataset import Dataset
from aebound.data.split.clues import repeating_columns
from aebound.data.split.dependence import pairs_look_alike
from aebound.data.split.order import spread
from aebound.errors import InputError

_SAMPLE_PAIRS, _PAIRS_PER_VALUE = 5000, 20
_MOST_SPREAD_SHARE = 0.85


def repeating_identifiers(dataset: Dataset, points: np.ndarray) -> dict[str, np.ndarray]:
    """Each row's value in the columns that tell subjects apart, by their name or by their rows' likeness."""
    columns = repeating_columns(dataset)
    return {name: labels for name, labels, named in columns if named or _values_set_apart(points, labels)}


def find_groups(
    found: dict[str, np.ndarray], points: np.ndarray, in_time: np.ndarray | None, needed: int
) -> tuple[str, np.ndarray] | None:
    """The one to split by among these identifiers, and each row's group. A split takes `needed` groups.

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
            "data, or, if new rows will have these same values, give --split random, blocks or last."
        )
    # Whole sites keep their patients whole too.
    outermost = [
        a for a in usable if not any(counts[b] < counts[a] and _nests(found[a], found[b]) for b in usable)
    ]
    if not outermost:
        return None
    name = min(outermost, key=lambda name: spread(points, *_pairs_within(found[name])))
    return name, found[name]


def _nests(inner: np.ndarray, outer: np.ndarray) -> bool:
    return bool((outer[np.unique(inner, return_index=True)[1]][inner] == outer).all())


def _time_binds_more(points: np.ndarray, groups: np.ndarray, in_time: np.ndarray) -> bool:
    """Whether groups overlap in time, and a row is more like its neighbour from another than its own."""
    changes = np.flatnonzero(np.diff(groups[in_time]))
    if len(changes) <= groups.max():
        return False
    these, those = in_time[changes], in_time[changes + 1]
    own = spread(points, *_pairs_within(groups))
    return _look_alike(points, these, those) and spread(points, these, those) < own


def _values_set_apart(points: np.ndarray, labels: np.ndarray) -> bool:
    """Whether rows of one value are alike, and more so than rows of successive values, unlike an age's."""
    these, those = _pairs_within(labels)
    # A common value must not speak for all.
    places = np.arange(len(these)) - np.searchsorted(labels[these], labels[these])
    these, those, places = (each[places < _PAIRS_PER_VALUE] for each in (these, those, places))
    following = np.searchsorted(labels[these], labels[these], side="right") + places
    successive = spread(points, these, those[following % len(these)])
    return (
        _look_alike(points, these, those) and spread(points, these, those) < _MOST_SPREAD_SHARE * successive
    )


def _look_alike(points: np.ndarray, these: np.ndarray, those: np.ndarray) -> bool:
    pairs = sample_rows(len(these), _SAMPLE_PAIRS)
    return pairs_look_alike(points[np.stack([these[pairs], those[pairs]])])


def _pairs_within(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows that share a label, taken at random and listed in order of label."""
    order = np.lexsort((np.random.default_rng(0).permutation(len(labels)), labels))
    pairs = np.flatnonzero(np.diff(labels[order]) == 0)
    return order[pairs], order[pairs + 1]
