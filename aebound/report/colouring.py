"""The column that colours a picture of the latent space."""

from dataclasses import dataclass

import numpy as np

from aebound._util.wording import listing, quoted, spellings
from aebound.data import Dataset
from aebound.errors import InputError


@dataclass(frozen=True, eq=False)
class Colouring:
    """A column's name, and its text or number for each row."""

    name: str
    values: np.ndarray


def colouring(data: Dataset, column: str) -> Colouring:
    """Find a column, ignored or not, by its name or, if it has none, its position.

    The classes of a built-in set are its `label`.
    """
    features = [data.label(feature) for feature in range(data.values.shape[1])]
    for name in spellings(column):
        if data.extras is not None and name in data.ignored:
            return Colouring(name, data.extras[name].to_numpy(object))
        if name in features:
            return Colouring(name, data.values[:, features.index(name)])
    if data.classes is not None and column == "label":
        return Colouring(column, data.classes[data.source_rows])
    names = [*["label"] * (data.classes is not None), *data.ignored, *features]
    raise InputError(f"--color {quoted(column)} names no column. The columns are {listing(names)}.")
