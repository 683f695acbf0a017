"""The bound of Venkatasubramanian, Moushegian, Aloui and Tarokh (TMLR, 2025), for data in [0, 1]^d.

With α = d/(2πe), β = exp(2h/d), γ = 2K√(ld), r = l/d and z = ln(4s), their Theorem 3.5 reads

    MSE ≥ F = αβ·sigmoid(z)^r − (γ/2)·exp(z/2).

The maximiser s* underflows long before it stops mattering, so everything here is computed from z.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from aebound.bounds._domain import INPUT_DIM, LATENT_DIM, LIPSCHITZ, Rule, at_least, bound, unit_cube_entropy
from aebound.bounds._level import level
from aebound.bounds._root import PeakEquation, positive_peak

_DOMAIN = (INPUT_DIM, LATENT_DIM, LIPSCHITZ, unit_cube_entropy("entropy"))
_BELOW_HALF = Rule(
    ("latent_dim", "input_dim"),
    lambda latent_dim, input_dim: 2 * latent_dim < input_dim,
    "must be below half of input_dim for the closed form (paper_argmax and paper_floor take any)",
)
_LOG_4 = math.log(4)
_LOG_CRITICAL_LIPSCHITZ = -math.log(math.pi * math.e * math.sqrt(2))


@bound(at_least("s", 0, finite=False), *_DOMAIN)
def paper_bound(s: Array, input_dim: Array, latent_dim: Array, lipschitz: Array, entropy: Array) -> Array:
    """F(s) = αβ·(s/(s + 1/4))^(l/d) − γ√s, a floor for every noise variance s (Theorem 3.5).

    It may be negative. At s = 0 it is 0, and so are its derivatives, though the true slope in s is unbounded.
    """
    inside = (s > 0) & (s < jnp.inf)
    finite_s = jnp.where(inside, s, 1)
    has_density = entropy > -jnp.inf
    log_gain = _log_ceiling(input_dim, jnp.where(has_density, entropy, 0))
    log_gain += jnp.where(inside, latent_dim / input_dim * jax.nn.log_sigmoid(jnp.log(finite_s) + _LOG_4), 0)
    gain = jnp.where(has_density, jnp.exp(log_gain), 0)
    unbounded = (lipschitz == jnp.inf) | ((s == jnp.inf) & (lipschitz > 0))
    cost = jnp.where(unbounded, 0, lipschitz) * (2 * jnp.sqrt(latent_dim * input_dim) * jnp.sqrt(finite_s))
    return jnp.where(s == 0, 0, jnp.where(unbounded, -jnp.inf, gain - cost))


@bound(*_DOMAIN)
def paper_floor(input_dim: Array, latent_dim: Array, lipschitz: Array, entropy: Array) -> Array:
    """F*, the largest F(s). Positive for l < d/2; beyond that, only for K below 1/(πe√2) (Theorem 4.5)."""
    return jnp.exp(_log_floor(input_dim, latent_dim, lipschitz, entropy))


@bound(*_DOMAIN)
def log_paper_floor(input_dim: Array, latent_dim: Array, lipschitz: Array, entropy: Array) -> Array:
    """ln F*, which does not underflow. It is −inf, with zero derivatives, only where F* is exactly 0."""
    return _log_floor(input_dim, latent_dim, lipschitz, entropy)


@bound(*_DOMAIN)
def paper_argmax(input_dim: Array, latent_dim: Array, lipschitz: Array, entropy: Array) -> Array:
    """s*, where F is largest. It is 0 where F* = 0, and inf where K = 0."""
    return _noise(_peak(input_dim, latent_dim, lipschitz, entropy).log_noise)


@bound(*_DOMAIN)
def log_paper_argmax(input_dim: Array, latent_dim: Array, lipschitz: Array, entropy: Array) -> Array:
    """ln s*."""
    return _peak(input_dim, latent_dim, lipschitz, entropy).log_noise


@bound(*_DOMAIN, _BELOW_HALF)
def paper_floor_approx(input_dim: Array, latent_dim: Array, lipschitz: Array, entropy: Array) -> Array:
    """F̂* = max(0, F(ŝ)) ≤ F*, for l < d/2: the floor in the paper's Table 1 (Theorem 4.6)."""
    return jnp.exp(_approximate_peak(input_dim, latent_dim, lipschitz, entropy).log_floor)


@bound(*_DOMAIN, _BELOW_HALF)
def log_paper_floor_approx(input_dim: Array, latent_dim: Array, lipschitz: Array, entropy: Array) -> Array:
    """ln F̂*."""
    return _approximate_peak(input_dim, latent_dim, lipschitz, entropy).log_floor


@bound(*_DOMAIN, _BELOW_HALF)
def paper_argmax_approx(input_dim: Array, latent_dim: Array, lipschitz: Array, entropy: Array) -> Array:
    """ŝ = (γd / (2αβ·4^(l/d)·l))^(2d/(2l − d)), for l < d/2 (Eq. 71). Near s* if ŝ ≪ 1/4 − l/(2d)."""
    return _noise(_approximate_peak(input_dim, latent_dim, lipschitz, entropy).log_noise)


@bound(*_DOMAIN, _BELOW_HALF)
def log_paper_argmax_approx(input_dim: Array, latent_dim: Array, lipschitz: Array, entropy: Array) -> Array:
    """ln ŝ."""
    return _approximate_peak(input_dim, latent_dim, lipschitz, entropy).log_noise


class _Point(NamedTuple):
    """F at one noise variance s, as its first term (the gain) times a factor in (0, 1]."""

    log_noise: Array
    log_gain: Array
    factor: Array
    positive: Array

    @property
    def log_floor(self) -> Array:
        return jnp.where(self.positive, self.log_gain + jnp.log(self.factor), -jnp.inf)


def _log_ceiling(input_dim: Array, entropy: Array) -> Array:
    """ln(αβ)."""
    return jnp.log(input_dim / (2 * math.pi * math.e)) + 2 * entropy / input_dim


def _noise(log_noise: Array) -> Array:
    """exp, with a zero derivative at overflow in place of inf·0."""
    huge = log_noise > math.log(jnp.finfo(log_noise.dtype).max) - 1e-5
    return jnp.where(huge, jnp.inf, jnp.exp(jnp.where(huge, 0, log_noise)))


def _equation(input_dim: Array, latent_dim: Array, lipschitz: Array, entropy: Array) -> PeakEquation:
    """F′ = 0, as (1/2 − r)·z + (1 + r)·softplus(z) = ln(4αβr/γ). Limiting K and h get stand-ins."""
    ratio = latent_dim / input_dim
    lipschitz = jnp.where((lipschitz > 0) & (lipschitz < jnp.inf), lipschitz, 1)
    entropy = jnp.where(entropy > -jnp.inf, entropy, 0)
    slope = (input_dim - 2 * latent_dim) / (2 * input_dim)
    # ln(2r), exact near r = 1/2 and free of cancellation far from it.
    side = jnp.where(slope > 0, -1, 1)
    log_twice_ratio = side * jnp.log1p(
        side * (2 * latent_dim - input_dim) / jnp.where(slope > 0, 2 * latent_dim, input_dim)
    )
    target = level(2 * entropy, input_dim, lipschitz, _LOG_CRITICAL_LIPSCHITZ) + log_twice_ratio / 2
    return PeakEquation(slope, target, 1.5, target, bend=1 + ratio, rise=0.0)


def _point(
    z: Array, factor: Array, input_dim: Array, latent_dim: Array, lipschitz: Array, entropy: Array
) -> _Point:
    """The point at z, or its limit: F is 0 at best if h = −inf or K = inf, and rises to αβ if K = 0."""
    live = (entropy > -jnp.inf) & (lipschitz < jnp.inf)
    rigid = lipschitz == 0
    log_gain = _log_ceiling(input_dim, jnp.where(live, entropy, 0))
    log_gain += jnp.where(rigid, 0, latent_dim / input_dim * jax.nn.log_sigmoid(z))
    positive = live & (rigid | (factor > 0))
    log_noise = jnp.where(live, jnp.where(rigid, jnp.inf, z - _LOG_4), -jnp.inf)
    return _Point(log_noise, log_gain, jnp.where(positive & ~rigid, factor, 1), positive)


def _peak(input_dim: Array, latent_dim: Array, lipschitz: Array, entropy: Array) -> _Point:
    equation = _equation(input_dim, latent_dim, lipschitz, entropy)
    z, factor, positive = positive_peak(equation, 2 * jnp.asarray(equation.left_slope))
    point = _point(z, jnp.where(positive, factor, 0), input_dim, latent_dim, lipschitz, entropy)
    return point._replace(log_noise=jnp.where(point.positive, point.log_noise, -jnp.inf))


def _approximate_peak(input_dim: Array, latent_dim: Array, lipschitz: Array, entropy: Array) -> _Point:
    """Eq. 14 drops the softplus from the equation. The exact F there has the factor 1 − 2r·(1 + 4ŝ)^r."""
    equation = _equation(input_dim, latent_dim, lipschitz, entropy)
    z = jnp.divide(equation.left_level, equation.left_slope)
    ratio = latent_dim / input_dim
    # The factor is negative long before the cap, which only keeps expm1 finite.
    growth = jnp.expm1(jnp.minimum(ratio * jax.nn.softplus(z), 40))
    factor = 2 * (equation.left_slope - ratio * growth)
    return _point(z, jnp.asarray(factor), input_dim, latent_dim, lipschitz, entropy)


@jax.custom_jvp
def _log_floor(input_dim: Array, latent_dim: Array, lipschitz: Array, entropy: Array) -> Array:
    return _peak(input_dim, latent_dim, lipschitz, entropy).log_floor


@_log_floor.defjvp
def _envelope(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    """Differentiate F with s held at s*. The chain rule through s* would cancel when l ≪ d."""
    input_dim, latent_dim, lipschitz, entropy = primals
    d_input, d_latent, d_lipschitz, d_entropy = tangents
    peak = _peak(*primals)
    regular = peak.positive & (lipschitz > 0)
    z = jnp.where(regular, peak.log_noise, 0) + _LOG_4
    ratio = latent_dim / input_dim
    gain_share = jnp.where(peak.positive, 1 / peak.factor, 0)
    cost_share = jnp.where(regular, 2 * ratio * jax.nn.sigmoid(-z) * gain_share, 0)
    log_retained = jnp.where(regular, jax.nn.log_sigmoid(z), 0)
    exponent = 2 * jnp.where(peak.positive, entropy, 0) / input_dim + ratio * log_retained
    d_log_gain = ((1 - exponent) * d_input + log_retained * d_latent + 2 * d_entropy) / input_dim
    d_log_cost = (
        d_lipschitz / jnp.where(regular, lipschitz, 1) + (d_input / input_dim + d_latent / latent_dim) / 2
    )
    return peak.log_floor, gain_share * d_log_gain - cost_share * d_log_cost


# Lipschitz constants of a whole class of sigmoid decoders (the paper's Section 5.1).
_MAX_NORM = at_least("max_norm", 0)
_LAYERS = at_least("layers", 1)


@bound(_MAX_NORM, _LAYERS)
def sigmoid_lipschitz(max_norm: Array, layers: Array) -> Array:
    """K = (M/4)^L for L sigmoid layers whose weights have Frobenius norm at most M.

    This is Theorem 5.2, corrected. Rank-one weights attain it.
    """
    return (max_norm / 4) ** layers


@bound(_MAX_NORM, _LAYERS)
def paper_lipschitz(max_norm: Array, layers: Array) -> Array:
    """M^(2L)/16^L, Theorem 5.2 as printed. Only to reproduce the paper: it is K², too small for M < 4."""
    return sigmoid_lipschitz(max_norm, layers) ** 2


@bound(INPUT_DIM, _LAYERS)
def log_unproved_lipschitz(input_dim: Array, layers: Array) -> Array:
    """ln K for Theorem 5.3's K = (10^18·d/4)^L, which overflows float32.

    Unproved: it supposes that 64-bit rounding keeps every weight below 10^18, and nothing enforces that.
    """
    return layers * (18 * math.log(10) + jnp.log(input_dim / 4))
