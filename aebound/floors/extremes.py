"""Rows that were scaled by each column's least and greatest value among them.

Such rows depend on each other. But given the few that hold those values, the others are independent
draws from a part of the population, and that part is large if the few are few.
"""

import numpy as np
from scipy.special import gammaln

# The shares of the rows that the bound in `inner_share` may imagine away. The risk covers them all.
_LEFT_OUT = np.geomspace(0.005, 0.9, 12)


def inner_rows(rows: np.ndarray) -> np.ndarray:
    """The numbers of the rows that are not the first to hold any column's least or greatest value."""
    return np.setdiff1d(np.arange(len(rows)), [rows.argmin(axis=0), rows.argmax(axis=0)])


def inner_share(count: int, inner: int, risk: float) -> float:
    """The share of the population that `inner` of `count` rows stand for; too high with chance `risk`.

    It is 0 unless there are at least two.
    """
    gaps = np.maximum(np.round(count * _LEFT_OUT), 2)
    gaps = gaps[gaps <= inner]
    # The chance that so many rows, chosen at random, are all inner ones.
    log_chances = (
        gammaln(inner + 1) - gammaln(inner - gaps + 1) - gammaln(count + 1) + gammaln(count - gaps + 1)
    )
    return float(np.exp((log_chances + np.log(risk / len(_LEFT_OUT))) / gaps).max(initial=0.0))
