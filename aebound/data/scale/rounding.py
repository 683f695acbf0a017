"""Find the columns that are constant but for rounding. Stretching that error would invent a feature."""

import numpy as np

from aebound._util.blocks import sample_rows

_FLOAT32_EPS = float(np.finfo(np.float32).eps)
_ROUNDING = 32 * _FLOAT32_EPS  # Also covers the last of the seven digits that a float32 is printed with.
_MOST_LEVELS = 9
_RESIDUE_BITS = 8
_ROWS = 4096


def constant_columns(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The mask of such columns, and of those that are exactly constant. `low` and `high` are the extremes."""
    magnitude, extent = np.maximum(np.abs(low), np.abs(high)), high - low
    constant = extent <= 16 * np.finfo(np.float64).eps * magnitude
    if values.dtype.kind != "f":
        return constant
    rows = sample_rows(len(values), _ROWS)
    # A file does not say in what precision its numbers were computed, so the values must show it.
    rounding = max(_ROUNDING, 2 * float(np.finfo(values.dtype).eps))
    for j in np.flatnonzero(~constant & (extent <= rounding * magnitude)):
        constant[j] = _takes_last_digits(np.append(values[rows, j], (low[j], high[j])))
    for j in np.flatnonzero(~constant & (magnitude <= _ROUNDING * min(magnitude.max(), 16))):
        constant[j] = _is_residue(np.append(values[rows, j], (low[j], high[j])))
    return constant


def _takes_last_digits(column: np.ndarray) -> bool:
    """A small signal on a large offset takes many values, or whole ones, or ones that float32 confuses."""
    levels = np.unique(column)
    if len(levels) > _MOST_LEVELS or (levels == np.round(levels)).all():
        return False
    return len(np.unique(levels.astype(np.float32))) == len(levels)


def _is_residue(column: np.ndarray) -> bool:
    """What cancellation leaves of a zero has few significant bits. A measurement in tiny units has all."""
    mantissas = np.frexp(column[column != 0])[0].astype(np.float32) * 2**_RESIDUE_BITS
    return bool(np.mean(mantissas == np.round(mantissas)) > 0.5)
