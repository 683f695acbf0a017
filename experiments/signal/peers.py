"""Other ways to count a table's factors."""

from importlib.util import find_spec

import numpy as np
from scipy.special import gammaln

_LARGEST = 64
_MOST_ROWS_FOR_NEIGHBOURS = 2000


def linear_counts(x):
    x = x - x.mean(axis=0)
    tall = x if len(x) >= x.shape[1] else x.T
    squares = np.linalg.eigvalsh(tall.T @ tall)[::-1]
    # Values within rounding of 0 would otherwise count as a spectrum of their own.
    squares = np.maximum(squares, 1e-10 * squares[0])
    # Centring takes one direction from a wide table.
    squares = squares if tall is x else squares[:-1]
    return {
        "Minka": minka(squares / len(tall), len(tall)),
        "Gavish and Donoho": gavish_donoho(np.sqrt(squares), len(tall)),
        "bi-cross-validation": bi_cross_validation(x),
    }


def minka(variances, rows):
    """The size of greatest evidence, by Laplace's approximation (Minka, 2000)."""
    columns, evidence = len(variances), []
    for size in range(min(_LARGEST, columns - 1) + 1):
        noise, free = variances[size:].mean(), columns * size - size * (size + 1) / 2
        halves = (columns - np.arange(size)) / 2
        prior = np.sum(gammaln(halves) - halves * np.log(np.pi)) - size * np.log(2)
        fitted = np.concatenate([variances[:size], np.full(columns - size, noise)])
        i, j = np.triu_indices(size, 1, columns)
        curvature = (variances[i] - variances[j]) * (1 / fitted[j] - 1 / fitted[i]) * rows
        if (curvature <= 0).any():
            break
        likelihood = -rows / 2 * np.log(fitted).sum()
        volume = (free + size) / 2 * np.log(2 * np.pi) - np.log(curvature).sum() / 2 - size / 2 * np.log(rows)
        evidence.append(prior + likelihood + volume)
    return int(np.argmax(evidence))


def gavish_donoho(singular, rows):
    """The singular values above the optimal hard threshold for unknown noise (Gavish and Donoho, 2014)."""
    ratio = len(singular) / rows
    return int(np.sum(singular > np.polyval([0.56, -0.95, 1.82, 1.43], ratio) * np.median(singular)))


def bi_cross_validation(x):
    """Each quarter of the table is predicted from the other three (Owen and Perry, 2009)."""
    rng = np.random.default_rng(0)
    rows, columns = (np.array_split(rng.permutation(count), 2) for count in x.shape)
    largest = min(_LARGEST, min(x.shape) // 2)
    errors = np.zeros(largest + 1)
    for held_rows, other_rows in (rows, rows[::-1]):
        for held_columns, other_columns in (columns, columns[::-1]):
            left, singular, right = np.linalg.svd(x[np.ix_(other_rows, other_columns)], full_matrices=False)
            singular = np.where(singular > 1e-5 * singular[0], singular, np.inf)
            scores = x[np.ix_(held_rows, other_columns)] @ right[:largest].T / singular[:largest]
            loadings = left[:, :largest].T @ x[np.ix_(other_rows, held_columns)]
            residuals = x[np.ix_(held_rows, held_columns)]
            errors[0] += np.square(residuals).sum()
            for size in range(largest):
                residuals -= np.outer(scores[:, size], loadings[size])
                errors[size + 1] += np.square(residuals).sum()
    return int(errors.argmin())


def neighbour_counts(x):
    """scikit-dimension's estimates, if it is installed."""
    if not find_spec("skdim"):
        return {}
    from skdim import id as estimators

    rows = x[:_MOST_ROWS_FOR_NEIGHBOURS]
    names = ("TwoNN", "MLE", "MOM", "CorrInt", "lPCA", "FisherS")
    found = {name: float(getattr(estimators, name)().fit(rows).dimension_) for name in names}
    return {name: round(value) if np.isfinite(value) else None for name, value in found.items()}
