"""The file against the model that it was made from."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from aebound.errors import InputError
from aebound.estimator.autoencoder import Autoencoder, restored
from aebound.estimator.export.function import OUTPUTS
from aebound.estimator.export.missing import MissingCells, as_table
from aebound.estimator.export.probes import faulty_rows, unmarked
from aebound.estimator.fitted import Saved

TOLERANCE = 1e-4
# How far rounding may move a scaled cell. A column that the codes pass over still counts in the error.
_HARMLESS_BLUR = 0.01


def blurred_by_float32(saved: Saved, rows: np.ndarray) -> bool:
    """Whether rows like these give other results once they are rounded to float32."""
    if np.abs(rows).max() > np.finfo(np.float32).max:
        return True
    scaling, varies = saved.scaling, saved.scaling.span > 0
    exact = scaling.apply(rows)
    # A constant column tolerates rounding, but has a step where its tolerance ends.
    rounded = np.where(varies, scaling.apply(rows.astype(np.float32)), exact)
    codes = saved.model.encode(exact)
    shift = _difference(saved.model.encode(rounded), codes, np.abs(codes).max())
    return bool(shift > TOLERANCE / 2 or np.abs(rounded - exact).max() > _HARMLESS_BLUR)


def checked_differences(
    saved: Saved,
    run: Callable[[np.ndarray], Sequence[np.ndarray]],
    rows: np.ndarray,
    missing: MissingCells,
) -> dict[str, float]:
    """Each output's largest difference from the model's, on `rows`, on one alone and on some with faults."""
    model, scaling, rows = restored(saved), saved.scaling, unmarked(rows, missing)
    size = float(np.median(np.abs(scaling.apply(rows)).max(axis=1)))
    complete = _results(model, as_table(saved.schema, rows))
    cases = [(rows, complete), (rows[:1], [each[:1] for each in complete])]
    for batch in faulty_rows(rows, missing):
        try:
            cases.append((batch, _results(model, as_table(saved.schema, batch))))
        except InputError:
            cases.append((batch, [np.full_like(each[: len(batch)], np.nan) for each in complete]))
    worst, largest_code = dict.fromkeys(OUTPUTS, 0.0), np.abs(complete[0]).max()
    for batch, (true_codes, true_reconstruction, true_errors) in cases:
        codes, reconstruction, errors = run(batch)
        with np.errstate(over="ignore"):
            true_reconstruction = true_reconstruction.astype(rows.dtype)
        # Float32 rounds in proportion to the scaled rows' size, or to a result's own if that is larger.
        reach = size * scaling.span + np.abs(true_reconstruction - scaling.offset)
        rounding = np.finfo(rows.dtype).eps * np.abs(true_reconstruction) / TOLERANCE
        distances = np.sqrt(true_errors)
        differences = (
            _difference(codes, true_codes, largest_code),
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


def _results(model: Autoencoder, table: Any) -> list[np.ndarray]:
    """What the public methods give, but for the errors of rows with masked cells."""
    codes, errors, data = np.asarray(model.transform(table)), model.row_errors(table), model.read(table)
    if data.masked and data.filled is not None:
        errors[data.filled.any(axis=1)] = np.nan
    return [codes, model.inverse_transform(codes).reshape(len(codes), -1), errors]


def _difference(found: np.ndarray, true: np.ndarray, unit: np.ndarray | float) -> float:
    """In this unit. A NaN where a number is due, or the reverse, is infinitely far off."""
    if found.shape != true.shape:
        return np.inf
    same = (found == true) | (np.isnan(found) & np.isnan(true))
    with np.errstate(all="ignore"):
        gaps = np.where(same, 0, np.abs(found - true) / unit)
    return float(np.where(np.isnan(gaps), np.inf, gaps).max())
