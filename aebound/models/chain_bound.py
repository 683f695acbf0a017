"""Upper bounds on the Lipschitz constant of a chain of dense layers. Proofs: docs/research/lipschitz.md."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from aebound._util.threads import in_threads, one_blas_thread
from aebound.errors import InputError
from aebound.models.dense_chain import Activation, Slopes, read_kernels, read_slopes

_EPSILON = float(np.finfo(np.float64).eps)
# Far above the relative rounding error of a largest eigenvalue, or of a well-conditioned solve.
_ROUND_UP = 1e-10


def lipschitz_bound(
    kernels: Iterable[Any], activations: Iterable[Activation], *, layout: str, method: str = "tightest"
) -> float:
    """A number K with ‖g(y) − g(y')‖ ≤ K‖y − y'‖ for all y and y', whatever the biases.

    The network g must be a plain chain of dense layers and elementwise activations: no skips,
    normalisation or softmax. The work is done in float64, and the result is rounded up.

    Args:
        kernels: Each layer's weight matrix, first layer first, as NumPy, JAX or PyTorch arrays.
        activations: What follows each layer, the last included: a name such as ``"relu"``,
            ``None``, or the ``(least, greatest)`` slope of any other elementwise function.
        layout: ``"in_out"`` (or ``"flax"``, ``"keras"``) or ``"out_in"`` (or ``"torch"``,
            ``"pytorch"``). There is no default, because square matrices fit both.
        method: ``"frobenius"`` or ``"spectral"`` for the product of those norms; ``"eclipse"`` for
            ECLipsE-Fast (Xu and Sivaranjani, 2024); ``"balanced"`` for the same with a multiplier
            for each unit; ``"tightest"`` for the least of them.
    """
    if method not in (*_LOG_BOUNDS, "tightest"):
        raise InputError(f"method must be one of {', '.join(_LOG_BOUNDS)}, tightest, not {method!r}.")
    matrices = read_kernels(kernels, layout)
    slopes = read_slopes(activations, len(matrices))

    # Every bound is homogeneous in each layer, so scale the layers to keep squares within range.
    peaks = [float(np.abs(matrix).max()) for matrix in matrices]
    steepest = [slope.steepest for slope in slopes]
    if 0.0 in peaks + steepest:
        return 0.0
    matrices = [matrix / peak for matrix, peak in zip(matrices, peaks, strict=True)]
    # The matrices are small, and NumPy's and SciPy's thread pools would only wait for each other.
    with one_blas_thread():
        # Only lengths matter after the last layer, so its triangular factor serves, whatever its outputs.
        matrices[-1] = np.asarray(np.linalg.qr(matrices[-1], mode="r"))
    relative = [Slopes(slope.low / slope.steepest, slope.high / slope.steepest) for slope in slopes]

    def log_bound_by(name: str) -> float:
        with one_blas_thread():
            return _LOG_BOUNDS[name](matrices, relative)

    names = _TIGHTEST if method == "tightest" else [method]
    log_bound = sum(map(math.log, peaks + steepest)) + in_threads(log_bound_by, names, min)
    with np.errstate(over="ignore", under="ignore"):
        return math.nextafter(float(np.exp(log_bound + _ROUND_UP)), math.inf)


def _log_frobenius(matrices: list[np.ndarray], slopes: list[Slopes]) -> float:
    return sum(math.log(linalg.norm(matrix)) for matrix in matrices)


def _log_spectral(matrices: list[np.ndarray], slopes: list[Slopes]) -> float:
    wide = [matrix if len(matrix) <= len(matrix.T) else matrix.T for matrix in matrices]
    return sum(math.log(_top_eigenvalue(matrix @ matrix.T)) for matrix in wide) / 2


def _log_eclipse(matrices: list[np.ndarray], slopes: list[Slopes], *, balanced: bool) -> float:
    """Carry a matrix through the layers that dominates J Jᵀ for every Jacobian J so far."""
    log_scale = 0.0
    envelope = _through_layer(np.eye(matrices[0].shape[1]), matrices[0])
    for slope, matrix in zip(slopes, matrices[1:], strict=False):
        units = _unit_scales(envelope, matrix) if balanced else np.ones(len(envelope))
        envelope = _through_layer(
            _through_activation(envelope / np.outer(units, units), slope), matrix * units
        )
        scale = envelope.diagonal().max()
        envelope /= scale
        log_scale += math.log(scale)
    return (log_scale + math.log(_top_eigenvalue(envelope))) / 2


def _through_layer(envelope: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    image = matrix @ envelope @ matrix.T
    # The product can cancel, so its rounding error is bounded from the sizes of its terms, and added.
    terms = np.abs(matrix) @ np.sqrt(envelope.diagonal())
    image[np.diag_indices_from(image)] += 2 * _EPSILON * matrix.size * terms**2 + np.finfo(np.float64).tiny
    return image


def _through_activation(envelope: np.ndarray, slope: Slopes) -> np.ndarray:
    """A matrix that dominates D B D, for B = envelope and every diagonal D within the slopes."""
    centre, radius = abs(slope.high + slope.low) / 2, (slope.high - slope.low) / 2
    if radius == 0:
        return centre**2 * envelope
    top = _top_eigenvalue(envelope) * np.eye(len(envelope))
    if centre < 1e-3 * radius:  # The solve below would be ill-conditioned, and gain nothing.
        return slope.steepest**2 * top
    # Any multiplier above the top eigenvalue is valid. This one minimises the result's top eigenvalue.
    multiplier = (1 + centre / radius) * top
    root = linalg.solve_triangular(linalg.cholesky(multiplier - envelope, lower=True), envelope, lower=True)
    return centre**2 * (envelope + root.T @ root) + radius**2 * multiplier


def _unit_scales(envelope: np.ndarray, next_matrix: np.ndarray) -> np.ndarray:
    """Scales that make what reaches each unit as large as what leaves it. Any positive scales are valid."""
    incoming, outgoing = envelope.diagonal(), np.square(next_matrix).sum(axis=0)
    return (incoming.clip(_EPSILON**2 * incoming.max()) / outgoing.clip(_EPSILON**2)) ** 0.25


def _top_eigenvalue(symmetric: np.ndarray) -> float:
    # A full solve: power iteration and Lanczos approach the answer from below, so they prove nothing.
    return float(np.linalg.eigvalsh(symmetric)[-1])


_LOG_BOUNDS: dict[str, Callable[[list[np.ndarray], list[Slopes]], float]] = {
    "frobenius": _log_frobenius,
    "spectral": _log_spectral,
    "eclipse": partial(_log_eclipse, balanced=False),
    "balanced": partial(_log_eclipse, balanced=True),
}
# The norm products are never below ECLipsE-Fast.
_TIGHTEST = ["eclipse", "balanced"]
