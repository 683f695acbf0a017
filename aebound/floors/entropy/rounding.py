"""Undo rounding, as far as an entropy is concerned."""

import numpy as np

# Longer gaps say little, since the error of the step grows along them.
_MOST_STEPS = 50
_TOLERANCE = 0.1


def rounding_steps(rows: np.ndarray) -> np.ndarray:
    """Each column's step, if it has ties and lies on an even grid; otherwise 0."""
    return np.array([_step(gaps) for gaps in np.diff(np.sort(rows.T))])


def unrounded(rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each value spread over its step, which restores a density that is level within a step."""
    return rows + steps * np.random.default_rng(0).uniform(-0.5, 0.5, rows.shape)


def _step(gaps: np.ndarray) -> float:
    if gaps.all():
        return 0.0
    gaps = gaps[gaps > 0]
    multiples = gaps / gaps.min()
    short = multiples[multiples < _MOST_STEPS]
    on_grid = 2 * len(short) > len(gaps) and np.abs(short - short.round()).max() < _TOLERANCE
    return float(gaps.min()) if on_grid else 0.0
