"""Make small files count as large, so that they are streamed in many parts and windows."""

import numpy as np

from aebound.data import limits
from aebound.data.read import table
from aebound.data.stream import scan, windows

ROWS, SAMPLE, WINDOW = 4000, 400, 512


def shrink_limits(patch=setattr):
    patch(limits, "STREAMED_BYTES", 10_000)
    patch(table, "_MOST_PART_ROWS", 300)
    patch(scan, "_SAMPLE_ROWS", (SAMPLE, SAMPLE))
    patch(windows, "_WINDOW_ROWS", (WINDOW, WINDOW))
    patch(windows, "_RUNS", 128)


def arc(rows=ROWS, *, ordered=False):
    """Noisy points on a curve, all different."""
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 3, rows)
    angles = np.sort(angles) if ordered else angles
    curve = np.column_stack([np.cos(angles), np.sin(angles), np.cos(2 * angles), np.sin(2 * angles)])
    return (curve + rng.normal(0, 0.03, curve.shape)).astype(np.float32)
