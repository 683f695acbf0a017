"""The data sets of Ho, Zhao and Wandelt (2023), with the largest width and geometric rate of each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from aebound.data import synthetic

# Four fifths train, which makes the paper's 10,000. A tenth stops training, and a tenth is reported.
ROWS = 12_500


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows in random order and in their own units. `separate` lists the sizes that get their own network."""

    label: str
    values: np.ndarray
    width: int
    rate: float
    separate: tuple[int, ...]
    true_dim: int | None = None
    disk_counts: np.ndarray | None = None

    def split(self, values: np.ndarray | None = None) -> list[np.ndarray]:
        """The training, validation and test parts of the rows, or of anything with one entry a row."""
        rows = len(self.values)
        return np.split(self.values if values is None else values, [rows * 8 // 10, rows * 9 // 10])


def s_curve(rows: int, seed: int) -> Problem:
    return Problem("S-curve", synthetic.s_curve(rows, seed).values, 4, 0.95, (1, 2, 3), 2)


def disks(rows: int, seed: int, count: int) -> Problem:
    values = synthetic.disks(rows, seed, count).values
    return Problem(f"{count}-Disk", values, 16, 1 / 3, (2 * count, 3 * count), 3 * count)


def mixed_disks(rows: int, seed: int) -> Problem:
    sample = synthetic.mixed_disks(rows, seed)
    counts = np.count_nonzero(sample.factors[:, 2::3], axis=1)
    return Problem("1 to 4 disks", sample.values, 16, 1 / 3, (6, 12), disk_counts=counts)


def sprites(rows: int, seed: int, dsprites: Path | None = None) -> Problem:
    """Four factors are continuous; the shape is not."""
    if dsprites is None:
        label, values = "Sprites (stand-in)", synthetic.sprites(rows, seed).values
    else:
        with np.load(dsprites) as archive:
            images = archive["imgs"]
        label, values = "dSprites", shuffled(images, rows, seed)
    return Problem(label, values, 8, 1 / 3, (2, 4), 4)


def shuffled(values: np.ndarray, most: int, seed: int) -> np.ndarray:
    return values[np.random.default_rng(seed).permutation(len(values))[:most]].astype(np.float32)


def catalogue(dsprites: Path | None = None) -> dict[str, Callable[[int, int], Problem]]:
    """Each problem by name, to be called with a number of rows and a seed."""
    return {
        "s-curve": s_curve,
        **{f"disks-{count}": partial(disks, count=count) for count in range(1, 5)},
        "disks-mixed": mixed_disks,
        "sprites": partial(sprites, dsprites=dsprites),
    }
