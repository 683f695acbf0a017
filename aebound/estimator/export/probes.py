"""Made-up rows that exercise a model, since a saved model holds none of its training rows."""

import numpy as np

from aebound.data.scale.scaling import LARGEST_SCALED
from aebound.estimator.export.missing import MissingCells
from aebound.estimator.fitted import Saved

_ROWS, _LEAST_ROWS, _CELLS = 256, 32, 2**21
_ROWS_WITH_A_FAULT = 8
_FLOAT32_EPS = float(np.finfo(np.float32).eps)


def complete_rows(saved: Saved) -> np.ndarray:
    """Codes from the box's centre to its faces, decoded, with noise from faint to several times their spread.

    Rows that were only decoded would have next to no error, and rows of noise would saturate the codes.
    """
    model, scaling, rng = saved.model, saved.scaling, np.random.default_rng(0)
    count = int(np.clip(_CELLS // len(scaling.span), _LEAST_ROWS, _ROWS))
    centred = rng.uniform(-0.5, 0.5, (count, model.latent_dim)) * rng.random((count, 1)) * model.sides
    decoded = model.decode(model.as_codes(centred))
    spread = float(np.sqrt(decoded.var(axis=0, dtype=np.float64).mean())) or 1.0
    strengths = rng.permutation(np.geomspace(0.01, 4, count))[:, None]
    rows = scaling.invert(decoded + spread * strengths * rng.standard_normal(decoded.shape))
    # A scaling that compresses the tails expands them here, beyond anything that float32 holds.
    limit = LARGEST_SCALED * scaling.span
    rows = rows.clip(scaling.offset - limit, scaling.offset + limit)
    # Under some scalings a row's length or total is lost, and `invert` gives every row the same.
    stretches = rng.uniform(0.5, 2, (count, 1))
    scale = scaling.formula()
    if np.allclose(scale(rows.copy()), scale(rows * stretches), rtol=1e-9, atol=0):
        rows *= stretches
    # `invert` never moves a column that was constant in training.
    still = scaling.span == 0
    moves = rng.choice([-1, 1], (count, 1)) * np.geomspace(_FLOAT32_EPS / 100, 1, count)[:, None]
    moved = rng.random((count, int(still.sum()))) < 0.25 / max(1, still.sum()) ** 0.5
    rows[:, still] += moved * moves * np.where(scaling.offset == 0, 1, scaling.offset)[still]
    return rows


def unmarked(rows: np.ndarray, missing: MissingCells) -> np.ndarray:
    """A cell may equal a marker by chance, as a count of 0 does. It moves to the next number."""
    for number, features in missing.markers:
        rows = np.where((rows == number) & features, np.nextafter(rows, np.inf), rows)
    return rows


def faulty_rows(rows: np.ndarray, missing: MissingCells) -> list[np.ndarray]:
    """For each kind of cell that may be no measurement, a few of `rows` with some."""
    rows, rng = rows[:_ROWS_WITH_A_FAULT], np.random.default_rng(0)
    everywhere = np.ones(rows.shape[1], bool)
    batches = [np.full_like(rows, np.nan)]
    for number, features in ((np.nan, everywhere), (-np.inf, everywhere), *missing.markers):
        if features.any():
            luck = np.where(features, rng.random(rows.shape), np.inf)
            # Each row gets at least one, and keeps a measured cell.
            chosen = (luck == luck.min(axis=1, keepdims=True)) | (luck < 0.2)
            chosen &= (luck < luck.max(axis=1, keepdims=True)) | (rows.shape[1] == 1)
            batches.append(np.where(chosen, number, rows))
    return batches
