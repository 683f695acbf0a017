"""Training states on disk, so that the same work run again resumes to the same result."""

import hashlib
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
from safetensors.numpy import load_file, save

from aebound._util.files import atomic_file

_SECONDS_BETWEEN_SAVES = 10


def named_leaves(tree: Any) -> dict[str, np.ndarray]:
    return {str(position): np.array(leaf, order="C") for position, leaf in enumerate(jax.tree.leaves(tree))}


def from_named[State](leaves: dict[str, np.ndarray], like: State) -> State:
    return jax.tree.unflatten(
        jax.tree.structure(like), [leaves[str(position)] for position in range(len(leaves))]
    )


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
        """The saved state, or `start` if there is none."""
        if not self.path.exists():
            return start
        return from_named(load_file(self.path), like=start)

    def save(self, state: Any, *, now: bool) -> None:
        if now or time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_file(self.path) as draft:
                draft.write_bytes(save(named_leaves(state)))
            self._saved_at = time.monotonic()
