"""The fields of `SizeFindings` that are the same for every kind of target."""

from typing import Any

import numpy as np

from aebound.data import standard_error
from aebound.data.gaps import complete_rows
from aebound.estimator.trainer_model import TrainerModel
from aebound.evaluate import intrinsic_dimension
from aebound.evaluate.signal import Signal
from aebound.jobs.rows import top_columns, what_was_tested
from aebound.report.findings import ROUNDING_SHARE, HiddenShare
from aebound.search.curve import Curve
from aebound.search.folds import Folds
from aebound.search.points import Tested


def about_rows(curve: Curve, signal: Signal, seed: int, *, with_dimension: bool) -> dict[str, Any]:
    """`curve` is that of our own models."""
    folds, prepared = curve.folds, curve.folds.prepared
    dim = at_least = None
    if with_dimension:
        found = intrinsic_dimension(complete_rows(prepared.training), curve.reached(), seed=seed)
        # Noise adds dimensions of its own, so a lower limit above the signal size would only count those.
        only_noise = signal.dim is not None and (found.at_least or 0) > signal.dim
        dim, at_least = found.dim, None if only_noise else found.at_least
    return {
        "folds": len(prepared.folds),
        "total_variance": _variance(folds),
        "intrinsic_dim": dim,
        "intrinsic_dim_at_least": at_least,
        "signal_dim": signal.dim,
        "signal_reason": signal.reason,
        "unshared_variance": signal.unshared,
        "signal_curve": tuple(HiddenShare(size, 1 - error) for size, error in signal.curve),
        "variance_columns": top_columns(prepared, prepared.test - folds.pca.mean),
    }


def about_model(folds: Folds, best: Tested | None) -> dict[str, Any]:
    """How the returned model does on the test rows."""
    prepared, variance = folds.prepared, _variance(folds)
    residuals = None if best is None else _residuals(best, prepared.test, variance)
    return what_was_tested(prepared, residuals) | {
        "model_kind": best and best.kind,
        "error": best and float(best.errors.mean()),
        "error_se": best and standard_error(best.errors, prepared.test_units),
        "kept": float(1 - best.errors.mean() / variance) if best and variance else None,
        "error_columns": () if residuals is None else top_columns(prepared, residuals),
    }


def _variance(folds: Folds) -> float:
    return float(folds.pca_on_test[0].mean())


def _residuals(best: Tested, rows: np.ndarray, variance: float) -> np.ndarray | None:
    """None where they would be only rounding."""
    if (model := best.model) is None or best.errors.mean() <= ROUNDING_SHARE * variance:
        return None
    return rows - (
        model.reconstructed(rows) if isinstance(model, TrainerModel) else model.decode(model.encode(rows))
    )
