"""Training states on disk, so that the same work run again resumes to the same result."""

import hashlib
import logging
import math
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from aebound._util.files import atomic_file
from aebound._util.wording import first_line, printable

_SECONDS_BETWEEN_SAVES = 10
_SECONDS_BETWEEN_WARNINGS = 600
_CHECKSUM = "checksum"
_warned_at = -math.inf


def named_leaves(tree: Any) -> dict[str, np.ndarray]:
    return {str(position): np.array(leaf, order="C") for position, leaf in enumerate(jax.tree.leaves(tree))}


def from_named[State](leaves: dict[str, np.ndarray], like: State) -> State:
    return jax.tree.unflatten(
        jax.tree.structure(like), [leaves[str(position)] for position in range(len(leaves))]
    )


def without_values[State](tree: State) -> State:
    """The same structure, for the part of a state that is no longer needed."""
    return jax.tree.map(lambda leaf: np.empty(0, leaf.dtype), tree)


def write_progress(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """A failure is only logged: the run is worth more than the means to resume it."""
    global _warned_at
    try:
        with atomic_file(path) as draft:
            draft.write_bytes(save(arrays | {_CHECKSUM: _checksum(path, arrays)}))
    except OSError as error:
        if time.monotonic() - _warned_at > _SECONDS_BETWEEN_WARNINGS:
            _warned_at = time.monotonic()
            logging.getLogger("aebound").warning(
                "Training goes on, but its progress cannot be saved in %s: %s.",
                printable(str(path.parent)),
                error.strerror or first_line(error),
            )


def read_progress(path: Path) -> dict[str, np.ndarray] | None:
    """None if the file is missing or damaged. That work is then done again, and the file replaced."""
    try:
        arrays = load(path.read_bytes())
        written = arrays.pop(_CHECKSUM)
    except OSError, SafetensorError, KeyError:
        return None
    return arrays if np.array_equal(written, _checksum(path, arrays)) else None


def _checksum(path: Path, arrays: dict[str, np.ndarray]) -> np.ndarray:
    digest = hashlib.sha256(path.name.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.tobytes())
    return np.frombuffer(digest.digest(), np.uint8)


class Checkpoint:
    """One run's file in a folder. It is named after all that the run depends on, so no other run finds it."""

    def __init__(self, folder: str | Path, *inputs: Any) -> None:
        digest = hashlib.sha256()
        for leaf in jax.tree.leaves(inputs):
            is_array = isinstance(leaf, np.ndarray | jax.Array)
            digest.update(np.asarray(leaf).tobytes() if is_array else repr(leaf).encode())
        self.path = Path(folder) / f"{digest.hexdigest()[:32]}.safetensors"
        self._saved_at = time.monotonic()

    def restore[State](self, start: State) -> State:
        """The saved state, or `start` if there is no sound one."""
        leaves = read_progress(self.path)
        return start if leaves is None else from_named(leaves, like=start)

    def save(self, state: Any, *, now: bool) -> None:
        if now or time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            write_progress(self.path, named_leaves(state))
            self._saved_at = time.monotonic()
