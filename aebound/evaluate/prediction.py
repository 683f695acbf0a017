"""How well a column can be predicted from some features, on held-out rows."""

import re
from operator import itemgetter

import numpy as np
import pandas as pd

from aebound._util.blocks import sample_rows

_MOST_CLASSES = 20
_CLASS_NAME = re.compile("class|label|categor", re.IGNORECASE)
_MOST_ROWS, _CENTRES = 5000, 300
# Ridge penalties, as shares of the features' mean variance.
_PENALTIES = 10.0 ** np.arange(-6, 4.5, 0.5)
# The widths of the Gaussian kernel, as shares of the mean squared distance between rows.
_WIDTHS = (1.0, 0.2)


class Column:
    """Text is classes, as are whole numbers that are few or are named so. A cell may be empty.

    Attributes:
        classes: How many there are, or 0 for a quantity.
    """

    def __init__(self, cells: pd.Series) -> None:
        numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        self.known = (cells.notna() & (cells.astype(str).str.strip() != "")).to_numpy()
        numeric = np.isfinite(numbers[self.known]).all()
        labels, values = pd.factorize(numbers if numeric else cells.where(self.known))
        named = cells.dtype == "category" or _CLASS_NAME.search(str(cells.name))
        quantity = numeric and ((values % 1).any() or (len(values) > _MOST_CLASSES and not named))
        self.classes = 0 if quantity else len(values)
        self.values = labels if self.classes else numbers

    def losses(self, features: np.ndarray, training: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        """For each held-out row: 1 for a wrong class, or the squared error. With no features, a constant.

        The predictor is a ridge regression, linear or with a Gaussian kernel: whichever does best when each
        training row is left out in turn.
        """
        training = training[sample_rows(len(training), _MOST_ROWS)]
        known, true = self.values[training], self.values[held_out]
        targets = (known[:, None] == np.arange(self.classes)) if self.classes else known[:, None]
        mean = targets.mean(axis=0)
        if not features.shape[1]:
            return self._losses(mean.argmax() if self.classes else mean[0], true)
        rows = features[np.concatenate([training, held_out])].astype(np.float64)
        candidates = []
        for design in _designs(rows, len(training)):
            fitted, *others = _ridge(design, targets - mean)
            left_out, new = (
                _classify(each, fitted, targets) if self.classes else each[:, 0] + mean for each in others
            )
            candidates.append((self._losses(left_out, known).mean(), new))
        return self._losses(min(candidates, key=itemgetter(0))[1], true)

    def _losses(self, predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
        return (predicted != true).astype(float) if self.classes else np.square(predicted - true)


def _classify(scores: np.ndarray, fitted: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Linear discriminant analysis of a regression's outputs (Hastie, Tibshirani and Buja, 1994).

    Taking the largest output would never choose a class that lies between two others.
    """
    counts = members.sum(axis=0)
    centres = members.T @ fitted / np.maximum(counts, 1)[:, None]
    spread, axes = np.linalg.eigh(fitted.T @ fitted)
    axes = axes[:, spread > 1e-10 * spread[-1]] / np.sqrt(spread[spread > 1e-10 * spread[-1]])
    centres, within = centres @ axes, (fitted - members @ centres) @ axes
    weights = np.linalg.solve(within.T @ within + 1e-6 * np.eye(axes.shape[1]), centres.T) * len(fitted)
    priors = np.log(counts, out=np.full(len(counts), -np.inf), where=counts > 0)
    return (scores @ axes @ weights - np.vecdot(centres, weights.T) / 2 + priors).argmax(axis=1)


def _designs(rows: np.ndarray, count: int) -> list[np.ndarray]:
    """The first `count` rows are for training."""
    rows = rows - rows[:count].mean(axis=0)
    deviations = rows[:count].std(axis=0)
    if not deviations.any():
        return [rows]
    standard = rows / np.maximum(deviations, 1e-6 * deviations.max())
    centres, lengths = sample_rows(count, _CENTRES), np.vecdot(rows, rows)
    distances = lengths[:, None] - 2 * rows @ rows[centres].T + lengths[centres]
    distances /= distances[:count].mean()
    return [standard, *(np.exp(-distances / width) for width in _WIDTHS)]


def _ridge(design: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Predictions for the targets' rows, for each of those when it is left out, and for the later rows.

    The penalty is the one that does best on rows that are left out.
    scikit-learn's `RidgeCV` gives the same in four to nine times as long, and a search fits hundreds.
    """
    count = len(targets)
    known, new = np.split(design - design[:count].mean(axis=0), [count])
    if known.shape[1] > count:
        squares, mixes = np.linalg.eigh(known @ known.T)
        axes = known.T @ (mixes / np.sqrt(squares.clip(1e-12 * squares.max() or 1)))
    else:
        squares, axes = np.linalg.eigh(known.T @ known)
    scores, squares = known @ axes, squares.clip(0)
    shrinks = 1 / (squares + (squares.mean() or 1) * _PENALTIES[:, None])
    leverages, products = shrinks @ np.square(scores).T + 1 / count, scores.T @ targets

    def left_out(penalty: int) -> np.ndarray:
        residuals = targets - scores @ (shrinks[penalty, :, None] * products)
        return residuals / (1 - leverages[penalty, :, None])

    best = min(range(len(_PENALTIES)), key=lambda penalty: np.square(left_out(penalty)).sum())
    weights = shrinks[best, :, None] * products
    return scores @ weights, targets - left_out(best), new @ axes @ weights
