"""Find what makes a sample's entropy −∞ or beyond estimating: ties, collinearity, rounding, near-copies."""

import numpy as np
from scipy import linalg

from aebound._util.blocks import sample_rows
from aebound.data.split.copies import first_copies
from aebound.errors import InputError
from aebound.graphs.neighbours import nearest_neighbours

# Rounding makes a few rows of a continuous law coincide; more than this share points to atoms.
_ACCIDENTAL_REPEATS = 0.01
_ATOM_SHARE = 0.05

# Longer gaps say little, since the error of the step grows along them.
_MOST_STEPS = 50
_STEP_TOLERANCE = 0.1

_QUERIES, _MOST_NEIGHBOURS = 512, 256
# Larger groups than this are clusters, unless they are very tight.
_LARGEST_LOOSE_GROUP = 32
# By chance, one shell is this many times its mean about once in three million.
_EMPTY_SHELL = 15.0
_STANDARD_ERRORS = 10.0
_HARMLESS_NATS = 0.05


def varying_columns(rows: np.ndarray, min_variance: float | None) -> np.ndarray:
    """The columns whose variance is above `min_variance`. With None, no column may be constant."""
    constant = np.ptp(rows, axis=0) == 0
    if min_variance is None:
        if constant.any():
            raise InputError(
                f"The entropy is −∞, because of constant {name_columns(np.flatnonzero(constant))}: "
                "pass min_variance=0 for the entropy of the other columns."
            )
        return np.arange(rows.shape[1])
    columns = np.flatnonzero(~constant & (rows.var(axis=0) > min_variance))
    if not len(columns):
        raise InputError(f"No column has a variance above min_variance={min_variance:g}: lower it.")
    return columns


def without_repeats(rows: np.ndarray, *, rounded: bool) -> np.ndarray:
    """The distinct rows, if only a few are repeated. Many are kept if every column is `rounded`."""
    distinct = first_copies(rows)
    repeats = len(rows) - len(distinct)
    if repeats <= _ACCIDENTAL_REPEATS * len(rows):
        return rows[distinct] if repeats else rows
    if rounded:
        return rows
    raise InputError(
        f"{repeats} of the {len(rows)} rows are repeated, and a law with atoms has entropy −∞. If rounding "
        "made them equal, give more digits; if they are copies, drop them with np.unique(x, axis=0)."
    )


def tied_columns(rows: np.ndarray) -> np.ndarray:
    """A mask of the columns in which one value is too common for a continuous law."""
    ordered = np.sort(rows.T)
    run = int(_ATOM_SHARE * len(rows)) + 1
    return (ordered[:, run:] == ordered[:, :-run]).any(axis=1)


def correlation_root(
    standardised: np.ndarray, rounding: float, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A lower-triangular L and an order of the columns, in which their correlation matrix is L Lᵀ.

    Args:
        standardised: Rows whose columns have mean 0 and sample variance 1.
        rounding: The error with which those values were stored.
        columns: The columns' numbers in the caller's data.
    """
    count, dim = standardised.shape
    if count <= dim:
        raise InputError(
            f"{count} distinct rows lie in a flat of fewer than their {dim} dimensions, so they cannot show "
            "an entropy: give many more rows than columns, or fewer columns."
        )
    tolerance = 10 * max(dim * np.finfo(np.float64).eps, rounding**2)
    correlation = standardised.T @ standardised / (count - 1)
    root, pivots, rank, _ = linalg.lapack.dpstrf(correlation, tol=tolerance, lower=True)
    order = pivots - 1
    if rank < dim:
        raise InputError(
            f"The entropy is −∞, because the columns are collinear: "
            f"drop {name_columns(columns[order[rank:]])}, which the others determine."
        )
    return np.tril(root), order


def name_columns(columns: np.ndarray) -> str:
    first = ", ".join(map(str, np.sort(columns)[:5]))
    if len(columns) == 1:
        return f"column {first}"
    return f"columns {first}" + (f" and {len(columns) - 5} more" if len(columns) > 5 else "")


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
    on_grid = 2 * len(short) > len(gaps) and np.abs(short - short.round()).max() < _STEP_TOLERANCE
    return float(gaps.min()) if on_grid else 0.0


def refuse_near_copies(points: np.ndarray) -> None:
    """Raise if these whitened rows come in tight groups, whose width an estimate would measure.

    Under a density, k·ln(r[k+1] / r[k]) is exponential with the same mean for every k, where r[k] is the
    distance to a row's kth neighbour. Call it the kth shell. Past a row's last near-copy it is far too wide.
    """
    count = min(len(points) // 2, _MOST_NEIGHBOURS)
    if count < 4:
        return
    queries = points[sample_rows(len(points), _QUERIES)]
    distances = nearest_neighbours(points, count + 1, queries)[0][:, 1:]
    jumps = np.diff(np.log(np.maximum(distances, np.finfo(np.float64).eps)))
    if size := _even_group_size(jumps) or _tight_group_size(jumps, points.shape[1]):
        raise InputError(
            f"The rows have near-copies, in groups of about {size}, so the estimate would measure how much "
            'copies differ: keep one row of each group, or use method="gaussian" for an upper limit.'
        )


def _even_group_size(jumps: np.ndarray) -> int | None:
    """For groups of one size: over all rows, one shell is more than twice as wide as those that follow."""
    shells = np.arange(1, jumps.shape[1] + 1) * jumps.mean(axis=0)
    factor = 2 + _STANDARD_ERRORS / np.sqrt(len(jumps))
    ranks = range(1, min(_LARGEST_LOOSE_GROUP, len(shells)))
    peaks = [rank for rank in ranks if shells[rank - 1] > factor * shells[rank : 2 * rank + 2].mean()]
    return max(peaks, key=lambda rank: shells[rank - 1]) + 1 if peaks else None


def _tight_group_size(jumps: np.ndarray, dim: int) -> int | None:
    """For groups of any sizes: beyond a group of k rows, the next is over k times as far as the last."""
    ranks = np.arange(1, jumps.shape[1] + 1)
    shells = ranks * jumps
    gaps = (jumps > np.log(ranks + 1)) & (shells > _EMPTY_SHELL * np.median(shells) / np.log(2))
    grouped = gaps.any(axis=1)
    # One close pair can be chance, and a few do no harm.
    if grouped.sum() <= 2 or dim * jumps[gaps].sum() <= _HARMLESS_NATS * len(jumps):
        return None
    return int(np.median((jumps * gaps)[grouped].argmax(axis=1))) + 2
