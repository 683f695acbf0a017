"""The rows that floors are computed from: a bounded random share of the data, and its principal axes."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from aebound._util.threads import in_threads

_MOST_ROWS = 2**16
_MOST_VALUES = 2**26
_VALUES_PER_BLOCK = 2**20
# The largest matrix that is diagonalised.
_MOST_RANK = 1536
# Distances use this many leading axes, or more where the rows are few.
_FEWEST_AXES = 256
_MOST_COORDINATES = 2**22
# Eigenvalues below this share of the largest may be rounding.
_RESOLVED_SHARE = 1e-12


class Spectrum(NamedTuple):
    """A covariance's eigenvalues that stand clear of rounding, largest first, and their axes as columns."""

    variances: np.ndarray
    axes: np.ndarray


class Sample:
    """Rows in random order, at a cost that is bounded however large the data is.

    They are drawn from the row numbers in `among`, or from all.
    Every figure is in float64 and relative to a central point, so a large offset loses nothing.
    """

    def __init__(self, rows: np.ndarray, rng: np.random.Generator, among: np.ndarray | None = None) -> None:
        among = np.arange(len(rows)) if among is None else among
        self._rows = rows
        self.input_dim = rows.shape[1]
        self.size = min(len(among), _MOST_ROWS, max(_MOST_VALUES // self.input_dim, 256))
        self.spectrum_rows = self.size if self.input_dim <= _MOST_RANK else min(self.size, _MOST_RANK)
        self._order = rng.choice(among, self.size, replace=False)
        # The median of a constant column is that constant exactly, which its mean need not be.
        self._origin = np.median(rows[self._order[:63]].astype(np.float64), axis=0)

    def take(self, start: int, stop: int) -> np.ndarray:
        """These of the shuffled rows."""
        rows = self._rows[self._order[start:stop]].astype(np.float64, copy=False)
        rows -= self._origin
        return rows

    def blocks(self, stop: int | None = None) -> list[tuple[int, int]]:
        """The ranges in which to take the first `stop` rows, an even number at a time."""
        stop = self.size if stop is None else stop
        step = 2 * max(1, _VALUES_PER_BLOCK // (2 * self.input_dim))
        return [(start, min(start + step, stop)) for start in range(0, stop, step)]

    @cached_property
    def spectrum(self) -> Spectrum:
        """That of the first `spectrum_rows` rows."""
        count = self.spectrum_rows
        if count <= self.input_dim:
            return spectrum_of(self.take(0, count))

        def moments(block: tuple[int, int]) -> np.ndarray:
            rows = self.take(*block)
            return np.vstack([rows.sum(axis=0), rows.T @ rows])

        totals = in_threads(moments, self.blocks(count), sum)
        sums, products = totals[0], totals[1:]
        return _diagonalise((products - np.outer(sums, sums / count)) / (count - 1))

    @property
    def leading_axes(self) -> np.ndarray:
        """The axes along which distances are measured. Dropping the others can only lower a floor."""
        return self.spectrum.axes[:, : max(_FEWEST_AXES, _MOST_COORDINATES // self.size)]

    @cached_property
    def coordinates(self) -> np.ndarray:
        """Every row along the leading axes."""
        axes = np.ascontiguousarray(self.leading_axes)
        points = np.empty((self.size, axes.shape[1]))

        def fill(block: tuple[int, int]) -> None:
            points[slice(*block)] = self.take(*block) @ axes

        in_threads(fill, self.blocks())
        return points


def spectrum_of(rows: np.ndarray) -> Spectrum:
    """The spectrum of two or more rows, through the smaller of their two Gram matrices."""
    centred = rows - rows.mean(axis=0)
    if len(rows) > rows.shape[1]:
        return _diagonalise(centred.T @ centred / (len(rows) - 1))
    variances, weights = _diagonalise(centred @ centred.T / (len(rows) - 1))
    return Spectrum(variances, np.linalg.qr(centred.T @ weights)[0])


def _diagonalise(matrix: np.ndarray) -> Spectrum:
    values, vectors = np.linalg.eigh(matrix)
    clear = np.flatnonzero(values > max(values[-1], 0.0) * _RESOLVED_SHARE)[::-1]
    return Spectrum(values[clear], vectors[:, clear])
