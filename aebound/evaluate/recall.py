"""How many of a query's true neighbours a search among codes finds."""

from typing import Any

import numpy as np

from aebound._util.blocks import row_blocks
from aebound._util.threads import in_threads
from aebound.data.scale.lengths import unit_length

NEIGHBOURS = 10
_SCORES_AT_ONCE = 2**22
_RUN = 64


class Queries:
    """Rows that search an index, exhaustively and in float32, and their true neighbours there.

    Args:
        positions: Those of the queries in `rows`.
        index_size: So many rows, from the first, are searched.
        units: A number for each row. A query never finds the rows that share its own, as new rows would not
            find themselves or their copies.
    """

    def __init__(
        self, rows: np.ndarray, positions: np.ndarray, index_size: int, units: np.ndarray, metric: str
    ) -> None:
        self.positions, self._rows, self._metric = positions, rows, metric
        self._order = np.argsort(units[:index_size], stable=True)
        indexed, own = units[self._order], units[positions]
        self._own = np.column_stack([indexed.searchsorted(own), indexed.searchsorted(own, "right")])
        true = self._similarities(self._search(rows, np.float64))
        self._least = true.min(axis=1) - 1e-12 * np.abs(true).max(axis=1)

    @property
    def fewest_searched(self) -> int:
        return len(self._order) - int(np.ptp(self._own, axis=1).max())

    def recalls(self, codes: np.ndarray) -> np.ndarray:
        """Each query's recall, given a code for every row. A row that ties with a true neighbour is one."""
        return (self._similarities(self._search(codes)) >= self._least[:, None]).mean(axis=1)

    def _search(self, vectors: np.ndarray, dtype: Any = np.float32) -> np.ndarray:
        index, queries = (vectors[each].astype(dtype, copy=False) for each in (self._order, self.positions))
        if self._metric == "cosine":
            index = unit_length(index)
        if self._metric == "l2":
            # −½‖q − b‖² is q·b − ½‖b‖², less a term that the query alone decides.
            centre = index.mean(axis=0, dtype=np.float64).astype(dtype)
            index = index - centre
            index = np.column_stack([index, -0.5 * np.vecdot(index, index)])
            queries = np.column_stack([queries - centre, np.ones(len(queries), dtype)])
        padded = np.pad(index, ((0, max(-len(index) % _RUN, NEIGHBOURS * _RUN - len(index))), (0, 0)))

        def best(block: slice) -> np.ndarray:
            scores = queries[block] @ padded.T
            scores[:, len(index) :] = -np.inf
            for row, (start, stop) in zip(scores, self._own[block], strict=True):
                row[start:stop] = -np.inf
            return _highest(scores)

        step = max(_RUN, _SCORES_AT_ONCE // len(padded))
        blocks = [slice(start, start + step) for start in range(0, len(queries), step)]
        return self._order.take(np.concatenate(in_threads(best, blocks)), mode="clip")

    def _similarities(self, found: np.ndarray) -> np.ndarray:
        """Of the original rows, exactly."""
        queries, similarities = self._rows[self.positions], np.empty(found.shape)
        for block in row_blocks(queries, NEIGHBOURS):
            own, others = (
                each.astype(np.float64) for each in (queries[block, None], self._rows[found[block]])
            )
            others = unit_length(others) if self._metric == "cosine" else others
            similarities[block] = (
                -np.vecdot(own - others, own - others) if self._metric == "l2" else np.vecdot(own, others)
            )
        return similarities


def plainly_rounded(rows: np.ndarray, bits: int) -> np.ndarray:
    """The rows as an index would hold them with so many bits for each value, and no encoder."""
    if bits == 16:
        largest = np.finfo(np.float16).max
        return rows.clip(-largest, largest).astype(np.float16)
    if bits == 1:
        mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
        return mean + np.copysign(np.abs(rows - mean).mean(axis=0), rows - mean)
    low, step = rows.min(axis=0), np.ptp(rows, axis=0) / (2**bits - 1)
    return low + step * np.rint((rows - low) / np.where(step, step, 1))


def _highest(scores: np.ndarray) -> np.ndarray:
    """The places of each row's highest scores. They lie in the runs with the highest maxima."""
    runs = scores.reshape(len(scores), _RUN, -1)
    chosen = np.argpartition(runs.max(axis=1), -NEIGHBOURS)[:, None, -NEIGHBOURS:]
    places = (chosen + runs.shape[2] * np.arange(_RUN)[:, None]).reshape(len(scores), -1)
    best = np.argpartition(np.take_along_axis(scores, places, 1), -NEIGHBOURS)[:, -NEIGHBOURS:]
    return np.take_along_axis(places, best, 1)
