"""The validation rows of a search, and how PCA and the networks do on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aebound._util.blocks import row_blocks, sample_rows
from aebound.data.prepare import PreparedRows
from aebound.models import Model, in_proportion
from aebound.models.pca import Pca, at_size
from aebound.report.findings import ROUNDING_SHARE

_BOX_SAMPLE = 8000


@dataclass(frozen=True, eq=False)
class Point:
    """A size, with its error on each validation row.

    Attributes:
        network: The one that trained on all training rows, with the later units closed. None for plain PCA.
    """

    size: int
    row_errors: np.ndarray
    network: Model | None = None

    @property
    def error(self) -> float:
        return float(self.row_errors.mean())


class Folds:
    """The validation rows of all folds, side by side, and PCA's errors on them."""

    def __init__(self, prepared: PreparedRows) -> None:
        self.prepared = prepared
        self.pca = Pca.fit(prepared.training, masked=prepared.masked)
        self.crossed = len(prepared.folds) > 1
        self.pcas = [
            Pca.fit(prepared.rows[training], masked=prepared.masked) if self.crossed else self.pca
            for training, _ in prepared.folds
        ]
        self.validation = [prepared.rows[held_out] for _, held_out in prepared.folds]
        self.units = np.concatenate([prepared.units[held_out] for _, held_out in prepared.folds])
        self._pca_errors = [
            pca.row_errors(rows) for pca, rows in zip(self.pcas, self.validation, strict=True)
        ]

    def fits(self) -> Iterator[tuple[np.ndarray, Pca]]:
        """The rows for a box, and PCA: of each fold, if there are several, and last of all training rows."""
        if self.crossed:
            for (training, _), pca in zip(self.prepared.folds, self.pcas, strict=True):
                yield self.prepared.rows[training], pca
        yield self.box_rows, self.pca

    def measured(self, size: int, models: Sequence[Model], geometric: bool = False) -> Point:
        """Score a model for each of `fits`, in the tight box in which it would be returned."""
        if not geometric:
            models = [*models[:-1], in_proportion(models[-1], self.box_rows)]
        boxed = [model.tightened(rows) for model, (rows, _) in zip(models, self.fits(), strict=True)]
        errors = [model.row_errors(rows) for model, rows in zip(boxed, self.validation, strict=False)]
        return Point(size, np.concatenate(errors), boxed[-1])

    @cached_property
    def box_rows(self) -> np.ndarray:
        """The training rows that a box must hold: all, or of many a sample and those furthest out."""
        rows = self.prepared.training
        if len(rows) <= 2 * _BOX_SAMPLE:
            return rows
        mean = self.pca.mean.astype(rows.dtype)
        distances = [np.linalg.norm(np.nan_to_num(rows[block] - mean), axis=1) for block in row_blocks(rows)]
        furthest = np.argsort(np.concatenate(distances))[-_BOX_SAMPLE // 8 :]
        return rows[np.union1d(sample_rows(len(rows), _BOX_SAMPLE), furthest)]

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

    def pca_is_exact(self, size: int) -> bool:
        """Whether all that it leaves of the validation rows is rounding."""
        return bool(at_size(self.pca_curve, size) <= ROUNDING_SHARE * self.pca_curve[0])

    def pca_size(self, max_error: float) -> int | None:
        return first_size_within(self.pca_curve, max_error)


def first_size_within(errors: np.ndarray, max_error: float) -> int | None:
    """`errors` are at sizes 0, 1, 2 and on."""
    passing = np.flatnonzero(errors[1:] <= max_error)
    return int(passing[0]) + 1 if len(passing) else None
