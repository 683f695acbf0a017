"""The least Lipschitz constant that a floor leaves possible."""

from collections.abc import Callable

import numpy as np


def least_constants(
    ruled_out: Callable[[np.ndarray], np.ndarray], count: int, reach: float, bisections: int
) -> np.ndarray:
    """For each of `count` sizes, the largest K from 1/`reach` to `reach` that was seen to be ruled out, or 0.

    `ruled_out` takes one K for each size. Floors never rise with K, so every lower K is ruled out too.
    """
    edge = np.log(reach)
    low, high = np.full(count, -edge), np.full(count, edge)
    for _ in range(bisections):
        middle = (low + high) / 2
        excluded = ruled_out(np.exp(middle))
        low, high = np.where(excluded, middle, low), np.where(excluded, high, middle)
    return np.where(low > -edge, np.exp(low), 0.0)
