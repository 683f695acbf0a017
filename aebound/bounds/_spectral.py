"""The spectral floor, which sharpens G* with the eigenvalues λ of the covariance.

With the negentropy J = Σ ln(2πe·λ)/2 − h and ln⁺ = max(ln, 0), for every θ > 0,

    MSE ≥ B(θ) = Σ min(λ, θ) + θ·Σ ln⁺(λ/θ) − 2θ·(J + C(θ)).

Between the k-th and the next eigenvalue, B is G(θ) for the top k directions plus the variance of the
rest. Each such piece has at most one peak, and any piece may hold the highest.

The variance floor needs only the sum of the eigenvalues, and no entropy.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from aebound.bounds._domain import LATENT_DIM, LIPSCHITZ, THETA, VARIANCES, at_least, bound
from aebound.bounds._root import largest_root
from aebound.bounds._sharp import LOG_2PI, log_width_of, peak_equation, peak_log_width, unit_capacity

_DOMAIN = (VARIANCES, LATENT_DIM, LIPSCHITZ, at_least("negentropy", 0, finite=False))
_BLOCK_ENTRIES = 2**17


@bound(THETA, *_DOMAIN, vectors=("variances",))
def spectral_bound(
    theta: Array, variances: Array, latent_dim: Array, lipschitz: Array, negentropy: Array | float = 0.0
) -> Array:
    """B(θ), a lower bound on the error for every θ. It may be negative. Arguments as for `spectral_floor`."""
    level = theta[..., None]
    above = variances > level
    log_excess = jnp.log(jnp.where(above, variances, level)) - jnp.log(level)
    filled = jnp.where(above, level * (1 + log_excess), variances).sum(-1)
    return filled - 2 * theta * (negentropy + latent_dim * unit_capacity(log_width_of(theta), lipschitz))


@bound(*_DOMAIN, vectors=("variances",))
def spectral_floor(
    variances: Array, latent_dim: Array, lipschitz: Array, negentropy: Array | float = 0.0
) -> Array:
    """The largest B(θ), or 0. Never below the sharp floor for the same entropy.

    Args:
        variances: The eigenvalues of the covariance, in any order, along the last axis. Zeros are
            left out, so they can pad spectra of different lengths. The other axes broadcast.
        latent_dim: l.
        lipschitz: K.
        negentropy: J, in nats, over the directions whose variance is not 0. The default is true
            only of Gaussian data, and too small a value gives a false floor.
    """
    live = (lipschitz < jnp.inf) & (negentropy < jnp.inf) & (variances > 0).any(-1)
    lipschitz = jnp.where(lipschitz < jnp.inf, lipschitz, 1)
    negentropy = jnp.where(negentropy < jnp.inf, negentropy, 0)
    problem = _split(variances), latent_dim, lipschitz, negentropy
    best = _best_piece(*jax.lax.stop_gradient(problem))
    floor = _piece_peak(problem[0].take(best), *problem[1:])
    return jnp.where(live & (floor > 0), floor, 0)


@bound(at_least("total_variance", 0), LATENT_DIM, LIPSCHITZ)
def variance_floor(total_variance: Array, latent_dim: Array, lipschitz: Array) -> Array:
    """max(0, √V − K√l/2)², for data of any law whose variances sum to V.

    Codes in the unit box have a total variance of at most l/4, so the reconstructions have at most K²l/4.
    """
    positive = jnp.sqrt(total_variance) > lipschitz * jnp.sqrt(latent_dim) / 2
    spread = jnp.sqrt(jnp.where(positive, total_variance, 1))
    reach = jnp.where(positive, lipschitz, 0) * jnp.sqrt(latent_dim) / 2
    return jnp.where(positive, jnp.square(spread - reach), 0)


class _Pieces(NamedTuple):
    """Along the last axis, the piece low ≤ θ ≤ high, on which `size` eigenvalues are at least θ."""

    size: Array
    low: Array
    high: Array
    gaussian_entropy: Array
    rest: Array

    def take(self, index: Array) -> _Pieces:
        def pick(field: Array) -> Array:
            field = jnp.expand_dims(field, range(index.ndim + 1 - field.ndim))
            return jnp.take_along_axis(field, index[..., None], axis=-1)[..., 0]

        return _Pieces(*map(pick, self))

    def bound_at(self, log_width: Array, latent_dim: Array, lipschitz: Array, negentropy: Array) -> Array:
        nats = self.gaussian_entropy - self.size * log_width - negentropy
        nats -= latent_dim * unit_capacity(log_width, lipschitz)
        return self.rest + 2 * jnp.exp(2 * log_width - LOG_2PI) * nats


def _split(variances: Array) -> _Pieces:
    high = jnp.sort(variances, axis=-1, descending=True)
    low = _next(high)
    size = jnp.broadcast_to(jnp.arange(1, high.shape[-1] + 1, dtype=high.dtype), high.shape)
    gaussian_entropy = jnp.cumsum(_log_width(high) + 0.5, axis=-1)
    return _Pieces(size, low, high, gaussian_entropy, jax.lax.cumsum(low, axis=low.ndim - 1, reverse=True))


def _next(values: Array) -> Array:
    """Each piece's value at its low end, from the values at the high ends. The last piece ends at θ = 0."""
    return jnp.concatenate([values[..., 1:], jnp.zeros_like(values[..., :1])], axis=-1)


def _log_width(variance: Array) -> Array:
    """ln √(2πλ), with a finite stand-in for λ = 0."""
    return log_width_of(jnp.where(variance > 0, variance, 1))


def _piece_peak(piece: _Pieces, latent_dim: Array, lipschitz: Array, negentropy: Array) -> Array:
    """B at the peak of one piece, or at one of its ends if it has none. Either way, a lower bound."""
    arguments = piece.size, latent_dim, lipschitz, piece.gaussian_entropy - negentropy
    equation = peak_equation(*arguments)
    z = largest_root(equation, jnp.array(-jnp.inf, latent_dim.dtype))
    found = z > -jnp.inf
    log_width = peak_log_width(jnp.where(found, z, 0), *arguments)
    lowest, highest = jnp.where(piece.low > 0, _log_width(piece.low), -jnp.inf), _log_width(piece.high)
    log_width = jnp.where(log_width < lowest, lowest, jnp.where(log_width > highest, highest, log_width))
    return piece.bound_at(log_width, latent_dim, lipschitz, negentropy)


def _best_piece(pieces: _Pieces, latent_dim: Array, lipschitz: Array, negentropy: Array) -> Array:
    """The index of the piece with the highest peak, for every floor asked for. Blocks bound the memory."""
    *spectra, width = pieces.high.shape
    pieces = _Pieces(*(field.reshape(-1, width) for field in pieces))
    rows = jnp.arange(math.prod(spectra)).reshape(spectra)
    queries = jnp.broadcast_arrays(rows, latent_dim, lipschitz, negentropy)
    shape, count = queries[0].shape, queries[0].size
    if count == 0:
        return queries[0]
    block = min(count, max(1, _BLOCK_ENTRIES // width))
    blocks = [
        jnp.pad(query.ravel(), (0, -count % block), mode="edge").reshape(-1, block) for query in queries
    ]
    log_high = _log_width(pieces.high)
    # B is −k·θ·ln θ plus a convex function, so it rises above its chord by no more than that term does.
    span = pieces.high - pieces.low
    bulge = jnp.where(
        span > 0, pieces.size * span * (span / (math.e * pieces.high + 4 * pieces.low)), -jnp.inf
    )
    filled = pieces.rest + 2 * pieces.high * (pieces.gaussian_entropy - pieces.size * log_high)

    def search(queries: list[Array]) -> Array:
        rows, *decoder = queries
        latent_dim, lipschitz, negentropy = (value[:, None] for value in decoder)
        nats = negentropy + latent_dim * unit_capacity(log_high[rows], lipschitz)
        at_high = filled[rows] - 2 * pieces.high[rows] * nats
        ceilings = jnp.maximum(at_high, _next(at_high)) + bulge[rows]

        def peak_fn(index: Array) -> Array:
            return _piece_peak(_Pieces(*(field[rows, index] for field in pieces)), *decoder)

        return _branch_and_bound(peak_fn, ceilings)

    return jax.lax.map(search, blocks).ravel()[:count].reshape(shape)


def _branch_and_bound(peak_fn: Callable[[Array], Array], ceilings: Array) -> Array:
    """In each row, the index where `peak_fn` is highest, trying only those whose ceiling allows it."""

    def highest_below(limit: Array) -> tuple[Array, Array]:
        ceiling = jnp.where(ceilings < limit[:, None], ceilings, -jnp.inf).max(-1)
        # On a CPU, this second maximum is quicker than an argmax.
        indices = jnp.arange(ceilings.shape[-1], dtype=jnp.int32)
        return jnp.where(ceilings == ceiling[:, None], indices, 0).max(-1), ceiling

    def visit(state: tuple[Array, ...]) -> tuple[Array, ...]:
        best, best_value, index, ceiling = state
        value = peak_fn(index)
        better = (value > best_value) & (ceiling > best_value)
        return jnp.where(better, index, best), jnp.where(better, value, best_value), *highest_below(ceiling)

    def undecided(state: tuple[Array, ...]) -> Array:
        _, best_value, _, ceiling = state
        return jnp.any(ceiling > best_value)

    zero = jnp.zeros_like(ceilings[:, 0])
    index, ceiling = highest_below(zero + jnp.inf)
    start: tuple[Array, ...] = index, zero, index, ceiling
    return jax.lax.while_loop(undecided, visit, start)[0]
