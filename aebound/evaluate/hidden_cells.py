"""Hide some cells of held-out rows, and score a model on those cells alone.

A unit that carries what columns share helps to predict them. A unit that copies noise does harm.
"""

import numpy as np

from aebound._util.blocks import sample_rows
from aebound.models import Model
from aebound.models.pca import Pca

# One of so many groups of columns is hidden at a time. They are dealt several times, since columns that
# are hidden together cannot predict each other.
_GROUPS, _DEALS = 10, 8
_REFILLS = 5
_LEADING = 64
# The least that a component is held back by, where there is no noise.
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
        rng = np.random.default_rng(0)
        deals = np.array([rng.permutation(rows.shape[1]) % groups for _ in range(_DEALS)], np.int8)
        turn, group = np.divmod(np.arange(len(self._rows)), groups)
        chosen = deals[turn % _DEALS] == group[:, None]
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
        """At sizes 0 to `largest`, from the most probable code, given the visible cells.

        Plain least squares would blow up a component that lies mostly in the hidden cells.
        """
        errors = np.empty((largest + 1, len(self._rows)))
        basis, variances = self._pca.basis[:, :largest], self._pca.variances[:largest]
        absent = largest - len(variances)
        basis, ridge = np.pad(basis, ((0, 0), (0, absent))), np.pad(self._noise() / variances, (0, absent))
        alike: dict[bytes, list[int]] = {}
        for row, masks in enumerate(zip(self._hidden, self._scored, strict=True)):
            alike.setdefault(np.packbits(masks).tobytes(), []).append(row)
        for members in alike.values():
            visible, scored = ~self._hidden[members[0]], self._scored[members[0]]
            centred, seen = self._rows[members] - self._pca.mean, basis[visible]
            # With a triangular factor, each component adds its own term to the fit.
            factor = np.linalg.cholesky(seen.T @ seen + np.diag(ridge + _RIDGE))
            turned = np.linalg.inv(factor).T
            scores, terms = centred[:, visible] @ seen @ turned, basis[scored] @ turned
            residuals = centred[:, scored]
            errors[0, members] = np.vecdot(residuals, residuals)
            for size in range(largest):
                residuals -= np.outer(scores[:, size], terms[:, size])
                errors[size + 1, members] = np.vecdot(residuals, residuals)
        return self._by_row(errors)

    def _noise(self) -> float:
        """The rows' variance in each direction beyond the leading components."""
        columns = self._rows.shape[1]
        basis = self._pca.basis[:, : min(_LEADING, columns // 2)]
        centred = np.nan_to_num(self._rows[:: self._copies] - self._pca.mean)
        left = centred - centred @ basis @ basis.T
        return float(np.square(left).sum()) / len(left) / (columns - basis.shape[1])

    def _by_row(self, errors: np.ndarray) -> np.ndarray:
        return errors.reshape(*errors.shape[:-1], -1, self._copies).sum(axis=-1)
