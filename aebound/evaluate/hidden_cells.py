"""Hide some cells of held-out rows, and score a model on those cells alone.

A unit that carries what columns share helps to predict them. A unit that copies noise does harm.
"""

import numpy as np

from aebound._util.blocks import sample_rows
from aebound.models import Model
from aebound.models.pca import Pca

# One of so many groups of columns is hidden at a time.
_GROUPS = 10
_REFILLS = 5
# Keeps a component that lies wholly in hidden columns from being infinite.
_RIDGE = 1e-9


class HiddenCells:
    """Each of some rows, several times over with other cells hidden. Errors are summed for each row.

    Args:
        pca: That of the training rows.
        budget: About how many copies to make. Few rows have every cell hidden once, and many are sampled.
    """

    def __init__(self, rows: np.ndarray, pca: Pca, budget: int) -> None:
        self.positions, self._pca = sample_rows(len(rows), budget), pca
        groups = min(_GROUPS, rows.shape[1])
        self._copies = min(groups, budget // len(self.positions))
        self._rows = np.repeat(rows[self.positions], self._copies, axis=0)
        group = np.random.default_rng(0).permutation(rows.shape[1]) % groups
        chosen = group == np.arange(len(self._rows))[:, None] % groups
        absent = np.isnan(self._rows)
        self._hidden, self._scored = chosen | absent, chosen & ~absent

    def network_errors(self, model: Model) -> np.ndarray:
        """The hidden cells start at the mean, and are refilled from the model's own output."""
        guess = self._pca.mean.astype(np.float32)
        for _ in range(_REFILLS):
            guess = model.decode(model.encode(np.where(self._hidden, guess, self._rows)))
        squares = np.square(guess - self._rows, dtype=np.float64)
        return self._by_row(squares.sum(axis=1, where=self._scored))

    def pca_errors(self, largest: int) -> np.ndarray:
        """At sizes 0 to `largest`, by least squares on the visible cells, where refilling would end."""
        errors = np.empty((largest + 1, len(self._rows)))
        basis = self._pca.basis[:, :largest]
        basis = np.pad(basis, ((0, 0), (0, largest - basis.shape[1])))
        alike: dict[bytes, list[int]] = {}
        for row, masks in enumerate(zip(self._hidden, self._scored, strict=True)):
            alike.setdefault(np.packbits(masks).tobytes(), []).append(row)
        for members in alike.values():
            visible, scored = ~self._hidden[members[0]], self._scored[members[0]]
            centred, seen = self._rows[members] - self._pca.mean, basis[visible]
            # Made orthonormal on the visible cells in turn, each component adds its own term to the fit.
            factor = np.linalg.cholesky(seen.T @ seen + _RIDGE * np.eye(largest))
            turned = np.linalg.inv(factor).T
            scores, terms = centred[:, visible] @ seen @ turned, basis[scored] @ turned
            residuals = centred[:, scored]
            errors[0, members] = np.vecdot(residuals, residuals)
            for size in range(largest):
                residuals -= np.outer(scores[:, size], terms[:, size])
                errors[size + 1, members] = np.vecdot(residuals, residuals)
        return self._by_row(errors)

    def _by_row(self, errors: np.ndarray) -> np.ndarray:
        return errors.reshape(*errors.shape[:-1], -1, self._copies).sum(axis=-1)
