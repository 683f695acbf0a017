"""Rows as directions."""

import numpy as np


def unit_length(rows: np.ndarray) -> np.ndarray:
    """Each row divided by its length. A row of zeros stays as it is."""
    lengths = np.sqrt((rows * rows).sum(axis=-1, keepdims=True))
    return rows / (lengths + (lengths == 0))
