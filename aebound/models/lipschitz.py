"""Our decoders' Lipschitz constants on the unit box: enforced while training, and bounded afterwards."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from aebound.models.architecture import Architecture
from aebound.models.chain_bound import lipschitz_bound
from aebound.models.dense_chain import SLOPES

# After k squarings the norm is overestimated by at most rank ** 2 ** -(k + 2): 2% at rank 256.
_SQUARINGS = 6
# Covers float32 rounding in the enforced bound.
_SAFETY = 1 + 1e-4


class Path(NamedTuple):
    """A chain of kernels with an activation between each two. A decoder is a sum of such paths."""

    factor: Any
    kernels: list
    activation: str


def enforced_gain(paths: list[Path], lipschitz: jax.Array) -> jax.Array:
    """The factor, at most 1, that makes the decoder `lipschitz`-Lipschitz.

    It is part of the forward pass and rests on upper bounds alone, so every iterate obeys the limit and
    the gradient knows what each weight costs.
    """
    bound = jnp.zeros(())
    for factor, kernels, activation in paths:
        norms = jnp.stack([_norm_from_above(kernel) for kernel in kernels])
        bound += factor * SLOPES[activation].steepest ** (len(kernels) - 1) * jnp.prod(norms)
    return lipschitz / jnp.maximum(_SAFETY * bound, lipschitz)


def _norm_from_above(kernel: jax.Array) -> jax.Array:
    """A Schatten norm of high order, by squaring the Gram matrix. Power iteration would err downward."""
    # A convolution reads each input once for every tap.
    taps = np.prod(kernel.shape[:-2])
    matrix = kernel.reshape(-1, kernel.shape[-1])
    matrix = matrix if matrix.shape[0] < matrix.shape[1] else matrix.T
    size = jax.lax.stop_gradient(jnp.max(jnp.abs(matrix))) + 1e-20
    # The ridge keeps the bound and its gradient finite for a kernel of zeros.
    gram = jnp.matmul(matrix / size, matrix.T / size, precision="highest") + 1e-12 * jnp.eye(len(matrix))
    power, log_norm = jax.lax.stop_gradient(gram), jnp.zeros(())
    for squarings in range(_SQUARINGS + 1):
        frobenius = jnp.linalg.norm(power)
        log_norm += jnp.log(frobenius) / 2 ** (squarings + 1)
        power = jnp.matmul(power / frobenius, power / frobenius, precision="highest")
    # The last power picks out the top directions. That gives the gradient, with no way back through the loop.
    along_top = jnp.log(jnp.sum(gram * power)) / 2
    return size * jnp.exp(log_norm + (along_top - jax.lax.stop_gradient(along_top))) * np.sqrt(taps)


def proved_bound(architecture: Architecture, paths: list[Path]) -> float:
    """An upper bound on the Lipschitz constant of a sum of paths, from float64 weights."""
    bound = 0.0
    for factor, kernels, activation in paths:
        dense = [kernel for kernel in kernels if kernel.ndim == 2]
        convolutions = kernels[len(dense) :]
        chain = lipschitz_bound(dense, [activation] * (len(dense) - 1) + ["identity"], layout="in_out")
        for depth, kernel in enumerate(convolutions):
            height, width, _ = architecture.image_shape(len(convolutions) - depth)
            chain *= SLOPES[activation].steepest * _convolution_norm(kernel, height, width)
        bound += float(factor) * chain
    return bound


def _convolution_norm(kernel: np.ndarray, height: int, width: int) -> float:
    """A zero-padded convolution is part of a circular one on a larger grid, which Fourier diagonalises."""
    grid = (height + kernel.shape[0], width + kernel.shape[1])
    spectrum = np.fft.rfft2(kernel, grid, axes=(0, 1))
    return float(np.linalg.matrix_norm(spectrum, ord=2).max()) * (1 + 1e-9)
