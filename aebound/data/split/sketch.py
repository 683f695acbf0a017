"""A narrow copy of the rows, in which distances do not hang on the columns' units."""

from dataclasses import dataclass

import numpy as np

from aebound._util.blocks import sample_rows

_WIDTH = 64
_FULL_WEIGHT_COLUMNS = 16
_SAMPLE_ROWS = 2000
_CELLS_PER_BLOCK = 2**21


@dataclass(frozen=True, eq=False)
class Sketch:
    """Standardises each column, and projects wide rows at random.

    `graded` counts the columns that have more than two values, or all if none has.
    """

    centre: np.ndarray
    weights: np.ndarray
    projection: np.ndarray | None
    graded: int

    @classmethod
    def fit(cls, values: np.ndarray) -> Sketch:
        sample = values[sample_rows(len(values), _SAMPLE_ROWS)]
        low, high = sample.min(axis=0), sample.max(axis=0)
        # Halves cannot overflow, and in units of the range no square can.
        reach: np.ndarray = high.astype(np.float64) / 2 - low.astype(np.float64) / 2
        centre: np.ndarray = low + reach
        unit: np.ndarray = np.where(reach > 0, reach, 1)
        spread: np.ndarray = ((sample - centre) / unit).std(axis=0) * reach
        # A rare yes in a yes/no column would otherwise set its rows far apart from all others.
        two_valued = ((sample == low) | (sample == high)).all(axis=0)
        spread = np.where(two_valued, 2 * reach, spread)
        widest = np.sort(spread[spread > 0])[::-1]
        # Faint columns, such as an image's margin, stay faint: stretched, their noise would drown the rest.
        least = widest[min(len(widest) // 2, _FULL_WEIGHT_COLUMNS - 1)] if len(widest) else 1.0
        projection = None
        if len(spread) > _WIDTH:
            projection = np.random.default_rng(0).standard_normal((len(spread), _WIDTH), np.float32)
        return cls(
            centre,
            1 / np.maximum(spread, max(least, 1e-300)),
            projection,
            int(np.sum(~two_valued)) or len(spread),
        )

    def apply(self, values: np.ndarray) -> np.ndarray:
        points = np.empty((len(values), min(_WIDTH, values.shape[1])), np.float32)
        step = max(1, _CELLS_PER_BLOCK // values.shape[1])
        dtype = np.result_type(values.dtype, np.float32)
        with np.errstate(over="ignore"):
            centre, weights = self.centre.astype(dtype), np.minimum(self.weights, np.finfo(dtype).max)
            for start in range(0, len(values), step):
                block = values[start : start + step] - centre
                block *= weights.astype(dtype)
                block = block.clip(-1e9, 1e9, out=block).astype(np.float32, copy=False)
                points[start : start + step] = block if self.projection is None else block @ self.projection
        return points
