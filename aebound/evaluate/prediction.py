"""How well a column can be predicted from some features, on held-out rows."""

import re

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
        predicted = np.tile(mean, (len(held_out), 1))
        if features.shape[1]:
            rows = features[np.concatenate([training, held_out])].astype(np.float64)
            fits = [_ridge(each, targets - mean) for each in _designs(rows, len(training))]
            predicted += min(fits, key=lambda fit: fit[0])[1]
        if self.classes:
            return (predicted.argmax(axis=1) != true).astype(float)
        return np.square(predicted[:, 0] - true)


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


def _ridge(design: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """The least leave-one-out error of any penalty, and its predictions for the rows past the targets.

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
    errors = [
        np.square((targets - scores @ (shrink[:, None] * products)) / (1 - leverage)[:, None]).sum()
        for shrink, leverage in zip(shrinks, leverages, strict=True)
    ]
    best = int(np.argmin(errors))
    return float(errors[best]), new @ axes @ (shrinks[best, :, None] * products)
