"""The validation rows of a search, and how PCA does on them."""

from functools import cached_property

import numpy as np

from aebound.estimate.pca import Pca, at_size
from aebound.estimator.rows import PreparedRows


class Folds:
    """The validation rows of all folds, side by side, and PCA's errors on them."""

    def __init__(self, prepared: PreparedRows) -> None:
        self.prepared = prepared
        self.pca = Pca.fit(prepared.training, on_all_hosts=True)
        self.crossed = len(prepared.folds) > 1
        self.pcas = [
            Pca.fit(prepared.rows[training]) if self.crossed else self.pca for training, _ in prepared.folds
        ]
        self.validation = [prepared.rows[held_out] for _, held_out in prepared.folds]
        self.units = np.concatenate([prepared.units[held_out] for _, held_out in prepared.folds])
        self._pca_errors = [
            pca.row_errors(rows) for pca, rows in zip(self.pcas, self.validation, strict=True)
        ]

    def pca_errors(self, size: int) -> np.ndarray:
        """Each validation row's error. Size 0 predicts the mean."""
        return np.concatenate([at_size(errors, size) for errors in self._pca_errors])

    @cached_property
    def pca_curve(self) -> np.ndarray:
        """The mean validation error at sizes 0 to the rank."""
        return np.array([self.pca_errors(size).mean() for size in range(self.pca.rank + 1)])

    @cached_property
    def pca_is_whole(self) -> bool:
        """False for data so large in both directions that only the leading components were found."""
        errors = self.pca.row_errors(self.prepared.training[:100]).sum(axis=1)
        return bool(errors[-1] <= 1e-6 * errors[0])

    def pca_size(self, max_error: float) -> int | None:
        passing = np.flatnonzero(self.pca_curve[1:] <= max_error)
        return int(passing[0]) + 1 if len(passing) else None
