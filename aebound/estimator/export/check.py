"""The file against the model that it was made from."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from aebound.errors import InputError
from aebound.estimator.export.function import OUTPUTS
from aebound.estimator.export.missing import MissingCells, as_table
from aebound.estimator.export.probes import faulty_rows

if TYPE_CHECKING:
    from aebound.estimator.autoencoder import Autoencoder

TOLERANCE = 1e-4
# How far rounding may move a scaled cell. A column that the codes pass over still counts in the error.
_HARMLESS_BLUR = 0.01


def blurred_by_float32(model: Autoencoder, rows: np.ndarray) -> bool:
    """Whether rows like these give other results once they are rounded to float32."""
    if np.abs(rows).max() > np.finfo(np.float32).max:
        return True
    scaling, varies = model.scaling_, model.scaling_.span > 0
    exact = scaling.apply(rows)
    # A constant column tolerates rounding, but has a step where its tolerance ends.
    rounded = np.where(varies, scaling.apply(rows.astype(np.float32)), exact)
    shifts = model.model_.encode(rounded) - model.model_.encode(exact)
    return bool(np.abs(shifts).max() > TOLERANCE / 2 or np.abs(rounded - exact).max() > _HARMLESS_BLUR)


def checked_differences(
    model: Autoencoder,
    run: Callable[[np.ndarray], Sequence[np.ndarray]],
    rows: np.ndarray,
    missing: MissingCells,
) -> dict[str, float]:
    """Each output's largest difference from the model's, on `rows`, on one alone and on some with faults."""
    scaling = model.scaling_
    size = float(np.abs(scaling.apply(rows)).max(axis=1).mean())
    worst = dict.fromkeys(OUTPUTS, 0.0)
    for batch in (rows, rows[:1], *faulty_rows(rows, missing)):
        codes, reconstruction, errors = run(batch)
        true_codes, true_reconstruction, true_errors = _expected(model, batch, missing)
        # Codes have no unit. The others are judged in the scaled rows' size, or in their own if it is larger.
        reach = size * scaling.span + np.abs(true_reconstruction - scaling.offset)
        rounding = np.finfo(rows.dtype).eps * np.abs(true_reconstruction) / TOLERANCE
        distances = np.sqrt(true_errors)
        differences = (
            _difference(codes, true_codes, 1.0),
            _difference(reconstruction, true_reconstruction, reach + rounding),
            _difference(np.sqrt(errors), distances, size + distances),
        )
        worst = {name: max(worst[name], each) for name, each in zip(OUTPUTS, differences, strict=True)}
    for name, difference in worst.items():
        if difference > TOLERANCE:
            raise InputError(
                f"In onnxruntime, the file's {name!r} differs from the model's by {difference:.2g}, where "
                f"{TOLERANCE:g} is allowed, so nothing was written. Use this model through aebound."
            )
    return worst


def _expected(model: Autoencoder, rows: np.ndarray, missing: MissingCells) -> list[np.ndarray]:
    """What the public methods give, and NaN for what they refuse."""
    table = as_table(model._saved.schema, rows)
    try:
        codes = np.asarray(model.transform(table))
    except InputError:
        if np.isfinite(rows).all() and not any(number in rows for number, _ in missing.markers):
            raise
        shapes = ((len(rows), model.model_.latent_dim), rows.shape, (len(rows),))
        return [np.full(shape, np.nan) for shape in shapes]
    errors = model.row_errors(table)
    if missing.treatment == "mask" and (gaps := model.read(table).filled) is not None:
        errors[gaps.any(axis=1)] = np.nan
    with np.errstate(over="ignore"):
        return [codes, model.inverse_transform(codes).reshape(rows.shape).astype(rows.dtype), errors]


def _difference(found: np.ndarray, true: np.ndarray, unit: np.ndarray | float) -> float:
    """In this unit. A NaN where a number is due, or the reverse, is infinitely far off."""
    if found.shape != true.shape:
        return np.inf
    same = (found == true) | (np.isnan(found) & np.isnan(true))
    with np.errstate(all="ignore"):
        gaps = np.where(same, 0, np.abs(found - true) / unit)
    return float(np.where(np.isnan(gaps), np.inf, gaps).max())
