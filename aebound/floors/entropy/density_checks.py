"""Find what makes a sample's differential entropy −∞, or beyond estimating, and name the cause."""

import numpy as np
from scipy import linalg

from aebound.data.split.dependence import first_copies
from aebound.errors import InputError

# Rounding makes a few rows of a continuous law coincide; more than this share points to atoms.
_ACCIDENTAL_REPEATS = 0.01
_ATOM_SHARE = 0.05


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
