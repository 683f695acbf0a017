"""Where the loop gets its rows."""

import copy
import hashlib
import threading
from functools import cached_property
from typing import Any

import jax
import numpy as np

from aebound.data.stream.windows import Windows
from aebound.errors import InputError


class RowSource:
    """Rows held on the device, served in shuffled epochs.

    The batches depend only on the seed and the step, so a run can resume anywhere.
    """

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = jax.device_put(np.asarray(rows, np.float32))
        self.members = np.arange(len(rows), dtype=np.int32)
        self._latest_order: tuple[tuple[int, int], np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self.members)

    def subset(self, members: np.ndarray) -> RowSource:
        """Some of the rows. The array is shared, so folds of any size run the same compiled step."""
        subset = copy.copy(self)
        subset.members, subset._latest_order = members.astype(np.int32), None
        return subset

    def chunk(self, seed: int, first_step: int, most: int, batch_size: int) -> tuple[Any, np.ndarray]:
        """An array of rows, and the positions in it of the next 1 to `most` batches."""
        return self.rows, self.batches(seed, first_step, most, batch_size)

    def batches(self, seed: int, first_step: int, count: int, batch_size: int) -> np.ndarray:
        """Row numbers of shape (count, batch_size). A batch may run over the end of an epoch."""
        start, stop = first_step * batch_size, (first_step + count) * batch_size
        parts = [
            self._order(seed, epoch)[max(0, start - epoch * len(self)) : stop - epoch * len(self)]
            for epoch in range(start // len(self), -(-stop // len(self)))
        ]
        return np.concatenate(parts).reshape(count, batch_size)

    def _order(self, seed: int, epoch: int) -> np.ndarray:
        # Read once, since runs in other threads may share this source.
        latest = self._latest_order
        if latest is None or latest[0] != (seed, epoch):
            order = np.random.default_rng([seed, epoch]).permutation(self.members)
            latest = self._latest_order = (seed, epoch), order
        return latest[1]

    @property
    def identity(self) -> tuple:
        """All that decides the rows."""
        return self._fingerprint, self.members

    @cached_property
    def _fingerprint(self) -> str:
        return hashlib.sha256(np.asarray(self.rows).data).hexdigest()


class StreamSource:
    """The rows of a large file, served from one shuffled window at a time.

    Every window lasts the same number of steps, so here too a run can resume anywhere. Some of its rows are
    served twice, in the place of those that are held out. Positions are in the window, so a method that
    looks rows up by their number cannot use this source.
    """

    def __init__(self, windows: Windows) -> None:
        self._windows, self.identity = windows, windows.identity
        self._latest: tuple[tuple[int, int], jax.Array, np.ndarray] | None = None
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return self._windows.count * self._windows.size

    def chunk(self, seed: int, first_step: int, most: int, batch_size: int) -> tuple[Any, np.ndarray]:
        """As `RowSource.chunk`. It ends with its window."""
        steps = -(-self._windows.size // batch_size)
        number, done = divmod(first_step, steps)
        with self._lock:
            if self._latest is None or self._latest[0] != (seed, number):
                self._latest = None  # Frees the last window first.
                self._latest = (seed, number), *self._load(seed, number)
            _, rows, order = self._latest
        slots = np.arange(done * batch_size, min(steps, done + most) * batch_size)
        return rows, order[slots % len(order)].reshape(-1, batch_size)

    def _load(self, seed: int, number: int) -> tuple[jax.Array, np.ndarray]:
        # A window may hold nothing but copies of held-out rows. Twice `count` windows span a whole epoch.
        for later in range(2 * self._windows.count):
            rows, count = self._windows.read(seed, number + later)
            if count:
                order = np.random.default_rng([seed, number, 1]).permutation(count).astype(np.int32)
                return jax.device_put(rows), order
        raise InputError("Every row of the data is also a held-out row, so none is left to train on.")


Source = RowSource | StreamSource
