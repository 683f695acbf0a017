"""Estimates of differential entropy from samples. None is a bound, so none feeds a default floor."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, reduce
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, special

from aebound._util.threads import in_threads, one_blas_thread
from aebound._util.wording import rounded_percent
from aebound.data import Dataset, read_data
from aebound.data.read.in_memory import dense
from aebound.errors import InputError
from aebound.floors.entropy_checks import (
    correlation_root,
    name_columns,
    refuse_near_copies,
    rounding_steps,
    tied_columns,
    unrounded,
    varying_columns,
    without_repeats,
)
from aebound.graphs.neighbours import as_points, nearest_neighbours

_NEIGHBOURS = 4
_RELEASED_MIN_VARIANCE = 0.01
_NORMAL_ENTROPY = math.log(2 * math.pi * math.e) / 2

_BLOCK_ROWS = 512
# Terms this far below a sum's largest add nothing to it, and their subnormal exponentials are slow.
_NEGLIGIBLE = -80.0
# From this many columns the products are most of the work. Float32 halves it, if it loses few enough nats.
_WIDE, _MOST_ROUNDING = 128, 1e-3


@dataclass(frozen=True)
class EntropyEstimate:
    """A differential entropy, and how far to trust it.

    Attributes:
        nats: The joint entropy of `columns`, in the data's own units.
        method: The estimator.
        assumes: What must be true of the data for the estimate to be right.
        errs: Which way it is usually wrong. An entropy that is too high gives a false floor.
        caveats: What was seen in these rows that bears on the estimate.
        rows: How many rows were used.
        columns: The flattened columns that were used.
    """

    nats: float
    method: str
    assumes: str
    errs: str
    caveats: tuple[str, ...]
    rows: int
    columns: tuple[int, ...] = field(repr=False)

    @property
    def dim(self) -> int:
        """The ``input_dim`` that goes with this entropy in a floor."""
        return len(self.columns)

    def __str__(self) -> str:
        headline = f"{self.nats:.6g} nats in {self.dim} dimensions ({self.method}, {self.rows} rows)."
        return " ".join([headline, f"It assumes {self.assumes}, and errs {self.errs}.", *self.caveats])


def estimate_entropy(
    x: Any, method: str = "nearest-neighbour", *, min_variance: float | None = None
) -> EntropyEstimate:
    """Estimate the differential entropy of the law that the rows of x came from.

    No sample can certify an entropy, so a floor built on the result is only an estimate.

    Args:
        x: Shape ``(rows, ...)``, a `Dataset`, a path or a built-in name. It is taken as it is, unscaled,
            and the other axes are flattened.
        method: ``"nearest-neighbour"`` (Kozachenko and Leonenko's, whitened, and capped by the next);
            ``"gaussian"`` (the most that the covariance allows); ``"leave-one-out"`` (a kernel
            density, each row scored on the others); ``"paper"`` (Eqs. 18 to 20 of Venkatasubramanian
            et al., 2025); or ``"paper-released"`` (the recipe behind that paper's figure for MNIST).
        min_variance: Use only the columns whose variance is above this (that paper's Corollary 6.4).
            ``"paper-released"`` uses 0.01 unless told otherwise.

    Raises:
        InputError: If the rows show that the entropy is −∞, are near-copies, or are fewer than the columns.
    """
    if method not in _METHODS:
        raise InputError(f"method must be one of {', '.join(_METHODS)}, not {method!r}.")
    if min_variance is None and method == "paper-released":
        min_variance = _RELEASED_MIN_VARIANCE
    estimator = _METHODS[method]
    given = read_data(x).values if isinstance(x, Dataset | str | PathLike) else np.asarray(dense(x))
    if given.dtype.kind not in "biufV":
        raise InputError(f"x must hold real numbers, not values of type {given.dtype}.")
    points = as_points(given)
    if len(points) <= _NEIGHBOURS:
        raise InputError(f"An entropy needs more than {_NEIGHBOURS} rows, and x has {len(points)}.")

    columns = varying_columns(points, min_variance)
    rows = points.take(columns, axis=1)
    steps = np.zeros(len(columns)) if estimator.is_papers else rounding_steps(rows)
    rows = without_repeats(rows, rounded=bool(steps.all()))
    caveats = []
    if len(columns) < points.shape[1]:
        caveats.append(f"Only {len(columns)} of the {points.shape[1]} columns were used.")
    if len(rows) < len(points):
        caveats.append(f"{len(points) - len(rows)} repeated rows were left out.")
    if (tied := tied_columns(rows)).any():
        cause = f"The entropy is −∞, because many rows are tied in {name_columns(columns[tied])}"
        if not estimator.is_papers:
            raise InputError(
                f"{cause}. If coarse rounding tied them, add uniform noise as wide as its step; "
                "if they are discrete, drop them."
            )
        caveats.append(f"{cause}.")

    sample = _Sample(rows, columns, given.dtype)
    if steps.any():
        sample.require_wider_than(steps, columns)
        sample = _Sample(unrounded(rows, steps), columns, given.dtype)
        named = name_columns(columns[steps > 0])
        caveats.append(f"It is the entropy before the rounding of {named}.")
    nats, estimator_caveats = estimator.estimate(sample)
    return EntropyEstimate(
        nats=float(nats),
        method=method,
        assumes=estimator.assumes,
        errs=estimator.errs,
        caveats=(*caveats, *estimator_caveats),
        rows=len(rows),
        columns=tuple(columns.tolist()),
    )


class _Sample:
    """Rows of full rank, with the two changes of variables that the estimators use."""

    def __init__(self, rows: np.ndarray, columns: np.ndarray, stored_as: np.dtype) -> None:
        self.count, self.dim = rows.shape
        deviations = self._deviations = rows.std(axis=0, ddof=1)
        self.standardised = (rows - rows.mean(axis=0)) / deviations
        precision = np.finfo(stored_as if stored_as.kind == "f" else np.float64).eps
        rounding = float(precision * (np.abs(rows).max(axis=0) / deviations).max())
        self._root, self._order = correlation_root(self.standardised, rounding, columns)
        # What each change of variables takes from the entropy.
        self.log_standardising = float(np.log(deviations).sum())
        self.log_whitening = self.log_standardising + float(np.log(self._root.diagonal()).sum())

    def whitened(self) -> np.ndarray:
        ordered = self.standardised.take(self._order, axis=1)
        # SciPy's BLAS threads would spin on afterwards, and slow the search or the sums that follow.
        with one_blas_thread():
            return linalg.solve_triangular(self._root, ordered.T, lower=True, overwrite_b=True).T

    def require_wider_than(self, steps: np.ndarray, columns: np.ndarray) -> None:
        """Raise if rounding is most of what keeps a column from being a linear function of the others."""
        precisions = np.square(linalg.solve_triangular(self._root, np.eye(self.dim), lower=True)).sum(axis=0)
        coarse = (steps / self._deviations)[self._order] ** 2 * precisions > 1
        if coarse.any():
            named = name_columns(columns[self._order[coarse]])
            raise InputError(
                f"The rounding of {named} is coarser than what the other columns leave open, so it hides "
                "the entropy: give more digits, or fewer columns."
            )

    def too_sparse(self) -> list[str]:
        if math.log2(self.count) >= self.dim:
            return []
        return [f"{self.count} rows are too few to resolve {self.dim} dimensions, so it may be far too high."]


def _gaussian(sample: _Sample) -> tuple[float, list[str]]:
    # A sample covariance's log-determinant is too low, by a known amount for Gaussian rows (Wishart's law).
    freedom = sample.count - 1
    bias = np.sum(special.digamma((freedom - np.arange(sample.dim)) / 2) - math.log(freedom / 2))
    return sample.dim * _NORMAL_ENTROPY + sample.log_whitening - bias / 2, []


def _nearest_neighbour(sample: _Sample) -> tuple[float, list[str]]:
    whitened = sample.whitened()
    refuse_near_copies(whitened)
    distances, _ = nearest_neighbours(whitened, _NEIGHBOURS)
    log_unit_ball = sample.dim / 2 * math.log(math.pi) - math.lgamma(sample.dim / 2 + 1)
    log_volumes = log_unit_ball + sample.dim * np.log(distances[:, -1])
    whitened_entropy = special.digamma(sample.count) - special.digamma(_NEIGHBOURS) + log_volumes.mean()
    # No law has more entropy than the Gaussian with its covariance, though this estimate often does.
    negentropy = max(0.0, sample.dim * _NORMAL_ENTROPY - whitened_entropy)
    return _gaussian(sample)[0] - negentropy, sample.too_sparse()


def _leave_one_out(sample: _Sample) -> tuple[float, list[str]]:
    refuse_near_copies(sample.whitened())
    log_sums, log_kernel_volume = _silverman_kernel(sample)
    return math.log(sample.count - 1) + log_kernel_volume - log_sums.mean(), sample.too_sparse()


def _paper(sample: _Sample) -> tuple[float, list[str]]:
    return _with_own_kernel(*_silverman_kernel(sample))


def _paper_released(sample: _Sample) -> tuple[float, list[str]]:
    scott = sample.count ** (-1 / (sample.dim + 4))
    return _with_own_kernel(*_kernel(sample.whitened(), scott, sample.log_whitening))


def _silverman_kernel(sample: _Sample) -> tuple[np.ndarray, float]:
    silverman = (4 / (sample.dim + 2) / sample.count) ** (1 / (sample.dim + 4))
    return _kernel(sample.standardised, silverman, sample.log_standardising)


def _kernel(points: np.ndarray, bandwidth: float, log_scale: float) -> tuple[np.ndarray, float]:
    """The logarithms of each row's kernel sum over the others, and of the kernel's normaliser."""
    log_volume = points.shape[1] * math.log(math.sqrt(2 * math.pi) * bandwidth) + log_scale
    return log_kernel_sums(points / bandwidth), log_volume


def _with_own_kernel(log_sums: np.ndarray, log_kernel_volume: float) -> tuple[float, list[str]]:
    totals = np.logaddexp(log_sums, 0.0)
    own_share = np.exp(-totals).mean()
    caveat = (
        f"Each row's own kernel is {rounded_percent(own_share, 0)} of its density, "
        "so this measures the kernel, not the data."
    )
    return math.log(len(totals)) + log_kernel_volume - totals.mean(), [caveat] if own_share > 0.5 else []


class _Estimator(NamedTuple):
    estimate: Callable[[_Sample], tuple[float, list[str]]]
    assumes: str
    errs: str
    is_papers: bool = False  # The paper applies its recipes to pixels, ties and all.


_SMOOTH_AT_KERNEL = "a density that is smooth at the kernel's width"
_METHODS = {
    "nearest-neighbour": _Estimator(
        _nearest_neighbour, "a density that is level between a row and its neighbours", "upward"
    ),
    "gaussian": _Estimator(_gaussian, "Gaussian data", "upward"),
    "leave-one-out": _Estimator(_leave_one_out, _SMOOTH_AT_KERNEL, "upward"),
    "paper": _Estimator(_paper, _SMOOTH_AT_KERNEL, "either way", is_papers=True),
    "paper-released": _Estimator(_paper_released, _SMOOTH_AT_KERNEL, "either way", is_papers=True),
}


def log_kernel_sums(points: np.ndarray) -> np.ndarray:
    """For each row i, ln Σ exp(−‖x_i − x_j‖²/2) over the other rows j. The points should be centred.

    Memory is linear in the number of rows.
    """
    half_norms = np.einsum("ij,ij->i", points, points) / 2
    if points.shape[1] >= _WIDE and half_norms.max() * np.finfo(np.float32).eps < _MOST_ROUNDING:
        points, half_norms = points.astype(np.float32), half_norms.astype(np.float32)
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(points), _BLOCK_ROWS)]

    def band(position: int) -> np.ndarray:
        """The terms between one block of rows and all from it on. Each serves both of its rows."""
        rows, sums = blocks[position], np.full(len(points), -np.inf)
        for columns in blocks[position:]:
            exponents = points[rows] @ points[columns].T
            exponents -= half_norms[rows, None]
            exponents -= half_norms[columns]
            if rows == columns:
                np.fill_diagonal(exponents, -np.inf)
            else:
                sums[columns] = _log_sum_exp(exponents, axis=0)
            if exponents.size > 1:
                sums[rows] = np.logaddexp(sums[rows], _log_sum_exp(exponents, axis=1))
        return sums

    return in_threads(band, range(len(blocks)), partial(reduce, np.logaddexp))


def _log_sum_exp(exponents: np.ndarray, axis: int) -> np.ndarray:
    """As SciPy's, but the shifted exponentials are float32: several times faster, and good to 1e-7."""
    peaks = exponents.max(axis=axis, keepdims=True)
    shifted = np.subtract(exponents, peaks, out=np.empty(exponents.shape, np.float32), casting="same_kind")
    np.exp(shifted.clip(_NEGLIGIBLE, 0, out=shifted), out=shifted)
    return peaks.squeeze(axis) + np.log(shifted.sum(axis=axis), dtype=np.float64)
