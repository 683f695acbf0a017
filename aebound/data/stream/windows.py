"""The training rows of a streamed file, a window at a time."""

from collections.abc import Sequence

import numpy as np

from aebound.data.dataset import Dataset
from aebound.data.scale.counts import root_shares
from aebound.data.scale.scaling import Scaling
from aebound.data.split.choice import block_rows
from aebound.data.split.copies import row_hashes
from aebound.data.split.left_out_columns import group_hashes
from aebound.data.split.sides import Split
from aebound.data.stream import hosts

_WINDOW_VALUES = 2**25
_WINDOW_ROWS = (2**8, 2**18)
_RUNS = 2**10
_READS = 16


class Windows:
    """Every row of the file but those held out, scaled, in `count` windows of at most `size` rows.

    The file is cut into equal stretches, and a window takes one short run of rows from each of them. So every
    window is a cross-section of the file, however that is sorted.

    Args:
        data: A sample with a `stream`.
        split: The sample's split. A row that it would put with the held-out rows is left out.
        given: Held-out rows from elsewhere. Their copies are left out too.
    """

    def __init__(
        self, data: Dataset, scaling: Scaling, split: Split | None, given: Sequence[Dataset]
    ) -> None:
        assert data.stream is not None
        self._stream, self._scaling, self._dtype = data.stream, scaling, data.values.dtype
        self.features = data.values.shape[1]
        # A power of two, so that the usual batches fill it exactly.
        self.size = 1 << int(np.log2(np.clip(_WINDOW_VALUES // self.features, *_WINDOW_ROWS)))
        self.count = -(-self._stream.rows // self.size)

        self._kind = None if split is None else split.kind
        held = np.arange(0) if split is None else np.union1d(split.test, split.folds[0][1])
        hashes, firsts = np.unique(row_hashes(data.values[held]), return_index=True)
        # The first of several copies decides their side.
        self._held_rows = data.source_rows[held[firsts]]
        self._fills = data.filled is not None
        self._held_groups, self._near_held = None, None
        if split is not None and split.kind == "group":
            groupings = group_hashes(data)
            self._grouping = list(groupings).index(split.identifier)
            groups = np.unique(groupings[split.identifier][held])
            # Rows without an identifier are no group.
            self._held_groups = groups if split.identifier is None else groups[groups != 0]
        elif split is not None and split.copies.radius:
            self._near_held = split.copies.near(held)
        # A file may have its latest rows first.
        self._holds_start = split is not None and split.units[0] > split.units[-1]
        self._held_hashes = hashes[:0] if data.groups is not None and split is not None else hashes
        for other in given:
            with np.errstate(over="ignore", invalid="ignore"):
                self._held_hashes = np.union1d(
                    self._held_hashes, row_hashes(other.values.astype(self._dtype))
                )

    @property
    def identity(self) -> tuple:
        """All that decides the rows."""
        held = (self._kind, self._held_rows, self._held_groups, self._held_hashes)
        scaling = (self._scaling.kind, self._scaling.offset, self._scaling.span, self._scaling.mean)
        return self._stream.version, self._stream.kept_rows, self.size, held, scaling

    def read(self, seed: int, number: int) -> tuple[np.ndarray, int]:
        """An array of `size` rows, and how many at its start are real. Each `count` windows are an epoch.

        Each host reads the rows in its own stretch of the file, and is sent the others.
        """
        epoch, position = divmod(number, self.count)
        rng, runs = np.random.default_rng([seed, epoch]), min(_RUNS, self.size)
        turns = (rng.permutation(self.count)[position] + rng.integers(self.count, size=runs)) % self.count
        length = self.size // runs
        starts = (np.arange(runs) * self.count + turns) * length

        window, filled = np.zeros((self.size, self.features), np.float32), 0
        for some in np.array_split(starts, _READS):
            records, numbers = self._stream.stored.read(some.tolist(), length)
            values = records["values"].astype(self._dtype, copy=False)
            if self._fills:
                values = self._scaling.fill(values, np.isnan(values))
            values = values[~self._is_held_out(values, records, numbers)]
            window[filled : (filled := filled + len(values))] = self._scaling.apply(values)
        if hosts.host_count() > 1:
            shares = [share["rows"] for share in hosts.gather({"rows": window[:filled]})]
            np.concatenate(shares, out=window[: (filled := sum(map(len, shares)))])
        return window, filled

    def _is_held_out(self, values: np.ndarray, records: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        held = _among(row_hashes(values), self._held_hashes)
        if self._near_held is not None:
            held |= self._near_held(values if self._scaling.counts is None else root_shares(values))
        if self._held_groups is not None:
            held |= _among(records["groups"][:, self._grouping], self._held_groups)
        elif self._kind == "blocks":
            length = block_rows(self._stream.rows)
            held |= np.isin(numbers // length, self._held_rows // length)
        elif self._kind == "last":
            held |= (
                numbers <= self._held_rows.max() if self._holds_start else numbers >= self._held_rows.min()
            )
        return held


def _among(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """`np.isin`, without sorting the second array again."""
    return np.searchsorted(ordered, values, side="right") > np.searchsorted(ordered, values)
