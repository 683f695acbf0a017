"""How well a column can be predicted from some features, on held-out rows."""

import re
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from aebound._util.blocks import sample_rows
from aebound._util.threads import one_blas_thread

_MOST_CLASSES = 20
_GROUP_FOLDS = 3
_CLASS_NAME = re.compile("class|label|categor", re.IGNORECASE)
_MOST_ROWS, _CENTRES = 5000, 300
# Ridge penalties, as shares of the features' mean variance.
_PENALTIES = 10.0 ** np.arange(-6, 4.5, 0.5)
# The widths of the Gaussian kernel, as shares of the mean squared distance between rows.
_WIDTHS = (1.0, 0.2)


class Column:
    """Text is classes, as are whole numbers that are few or are named so. Numbers come as floats.

    Rows with the same number in `units` depend on each other.

    Attributes:
        classes: How many there are, or 0 for a quantity.
    """

    def __init__(self, cells: pd.Series, units: np.ndarray) -> None:
        self._units, self.known = units, cells.notna().to_numpy()
        labels, values = pd.factorize(cells.to_numpy())
        quantity = cells.dtype.kind == "f" and (
            (values % 1).any() or (len(values) > _MOST_CLASSES and not _CLASS_NAME.search(str(cells.name)))
        )
        self.classes = 0 if quantity else len(values)
        self.values = labels if self.classes else cells.to_numpy(float)

    @one_blas_thread()  # The products are small, and threads would only wait for each other.
    def losses(self, features: np.ndarray, training: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        """For each held-out row: 1 for a wrong class, or the squared error. With no features, a constant.

        The predictor is a ridge regression, linear or with a Gaussian kernel: whichever does best on training
        rows that are left out in turn.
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
            fitted, *others = _ridge(design, targets - mean, self._units[training])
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


def _ridge(design: np.ndarray, targets: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, ...]:
    """Predictions for the targets' rows, for each of those when its unit is left out, and for the later rows.

    The penalty is the one that does best on rows that are left out.
    """
    known, new = np.split(design, [len(targets)])
    whole, (distinct, ranks) = _Ridges(known, targets), np.unique(units, return_inverse=True)
    if len(distinct) in (1, len(units)):
        left_out = whole.leaving_each_out()
    else:
        left_out = np.empty((len(_PENALTIES), *targets.shape))
        for held in (ranks % _GROUP_FOLDS == fold for fold in range(min(_GROUP_FOLDS, len(distinct)))):
            left_out[:, held] = _Ridges(known[~held], targets[~held]).predict(known[held])
    best = np.square(left_out - targets).sum(axis=(1, 2)).argmin()
    return whole.predict(known, best), left_out[best], whole.predict(new, best)


class _Ridges:
    """A ridge regression at every penalty. scikit-learn's takes several times as long."""

    def __init__(self, rows: np.ndarray, targets: np.ndarray) -> None:
        self._rows, self._targets, self._centre, self._mean = (
            rows,
            targets,
            rows.mean(axis=0),
            targets.mean(axis=0),
        )
        rows = rows - self._centre
        if rows.shape[1] > len(rows):
            squares, mixes = np.linalg.eigh(rows @ rows.T)
            self._axes = rows.T @ (mixes / np.sqrt(squares.clip(1e-12 * squares.max() or 1)))
        else:
            squares, self._axes = np.linalg.eigh(rows.T @ rows)
        self._shrinks = 1 / (squares.clip(0) + (squares.mean() or 1) * _PENALTIES[:, None])
        products = self._axes.T @ (rows.T @ (targets - self._mean))
        self._weights = self._axes @ (self._shrinks[:, :, None] * products)

    def predict(self, rows: np.ndarray, penalty: Any = slice(None)) -> np.ndarray:
        return self._mean + (rows - self._centre) @ self._weights[penalty]

    def leaving_each_out(self) -> np.ndarray:
        leverages = self._shrinks @ np.square((self._rows - self._centre) @ self._axes).T + 1 / len(
            self._rows
        )
        return self._targets - (self._targets - self.predict(self._rows)) / (1 - leverages[:, :, None])
