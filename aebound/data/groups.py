"""Choose the identifier whose rows must stay together."""

import numpy as np

from aebound.data.blocks import sample_rows
from aebound.data.clues import repeating_identifiers
from aebound.data.dataset import Dataset
from aebound.data.wording import column_phrase
from aebound.errors import InputError


def find_groups(dataset: Dataset, points: np.ndarray, needed: int) -> tuple[str, np.ndarray] | None:
    """The name of the identifier that repeats, and each row's group. A split takes `needed` groups."""
    found = repeating_identifiers(dataset)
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
    name = min(outermost, key=lambda name: _spread_within(points, found[name]))
    return name, found[name]


def _nests(inner: np.ndarray, outer: np.ndarray) -> bool:
    return bool((outer[np.unique(inner, return_index=True)[1]][inner] == outer).all())


def _spread_within(points: np.ndarray, labels: np.ndarray) -> float:
    """The mean squared distance between two rows of a group, which are taken at random."""
    order = np.lexsort((np.random.default_rng(0).permutation(len(labels)), labels))
    pairs = np.flatnonzero(np.diff(labels[order]) == 0)
    pairs = pairs[sample_rows(len(pairs), 5000)]
    return float(np.square(points[order[pairs]] - points[order[pairs + 1]], dtype=np.float64).mean())
