"""The Gaussian kernel sums behind a kernel entropy estimate, in memory linear in the number of rows."""

from functools import partial, reduce

import numpy as np

from aebound._util.threads import in_threads

_BLOCK_ROWS = 512
# Terms this far below a sum's largest add nothing to it, and their subnormal exponentials are slow.
_NEGLIGIBLE = -80.0
# From this many columns the products are most of the work. Float32 halves it, if it loses few enough nats.
_WIDE, _MOST_ROUNDING = 128, 1e-3


def log_kernel_sums(points: np.ndarray) -> np.ndarray:
    """For each row i, ln Σ exp(−‖x_i − x_j‖²/2) over the other rows j. The points should be centred."""
    half_norms = np.einsum("ij,ij->i", points, points) / 2
    if points.shape[1] >= _WIDE and half_norms.max() * np.finfo(np.float32).eps < _MOST_ROUNDING:
        points, half_norms = points.astype(np.float32), half_norms.astype(np.float32)
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(points), _BLOCK_ROWS)]

    def band(position: int) -> np.ndarray:
        """The terms between one block of rows and all from it on. Each serves both of its rows."""
        rows, sums = blocks[position], np.full(len(points), -np.inf)
        for columns in blocks[position:]:
            exponents = points[rows] @ points[columns].T
            exponents -= half_norms[rows, None]
            exponents -= half_norms[columns]
            if rows == columns:
                np.fill_diagonal(exponents, -np.inf)
            else:
                sums[columns] = _log_sum_exp(exponents, axis=0)
            if exponents.size > 1:
                sums[rows] = np.logaddexp(sums[rows], _log_sum_exp(exponents, axis=1))
        return sums

    return in_threads(band, range(len(blocks)), partial(reduce, np.logaddexp))


def _log_sum_exp(exponents: np.ndarray, axis: int) -> np.ndarray:
    """As SciPy's, but the shifted exponentials are float32: several times faster, and good to 1e-7."""
    peaks = exponents.max(axis=axis, keepdims=True)
    shifted = np.subtract(exponents, peaks, out=np.empty(exponents.shape, np.float32), casting="same_kind")
    np.exp(shifted.clip(_NEGLIGIBLE, 0, out=shifted), out=shifted)
    return peaks.squeeze(axis) + np.log(shifted.sum(axis=axis), dtype=np.float64)
